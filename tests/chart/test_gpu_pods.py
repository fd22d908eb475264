"""A pod uses the GPUs that it holds or fails, and it takes no others."""

import json
import os
import subprocess

import pytest
import yaml

from errata.engines.state import ON_THE_CPU, SETUP_VARIABLE
from errata.steps import GPU_VARIABLE
from errata_cli import programs
from errata_operator import diagnosis
from errata_operator.settings import Settings
from tests.chart.rendering import CHART, render, settings
from tests.chart.test_operator_pods import GPU, engine, job, model, parts


@pytest.fixture(scope="module")
def gke():
    return Settings.model_validate(settings(render("values-gke.yaml")))


def variables(container):
    return {variable["name"]: variable.get("value") for variable in container["env"]}


def of_engine(given, **runtime):
    return variables(parts(engine(given, **runtime))[1])


def with_gpu_settings(given, **changes):
    return given.model_copy(update={"gpu": given.gpu.model_copy(update=changes)})


def ended(given, name, words):
    state = {"terminated": {"exitCode": 1, "message": words}}
    pod = {"status": {"containerStatuses": [{"name": name, "state": state}]}}
    return diagnosis.trouble(given, pod, "spec.runtime.resources")


def test_only_a_step_that_holds_a_gpu_is_told_so(gke):
    assert GPU_VARIABLE in variables(parts(job(gke, model()))[1])
    assert GPU_VARIABLE not in variables(parts(job(gke, model(), gpu=False))[1])
    without = model(steps={"train": {"resources": {"limits": {GPU: 0}}}})
    assert GPU_VARIABLE not in variables(parts(job(gke, without))[1])


def test_llama_server_does_not_start_without_its_gpu_and_the_status_says_why(gke):
    _, container = parts(engine(gke, resources={"limits": {GPU: 2}}))
    env = variables(container)
    assert env["LLAMA_ARG_DEVICE"] == "CUDA0,CUDA1"
    assert env["LD_LIBRARY_PATH"].startswith("/usr/local/nvidia/lib64:")
    done = subprocess.run(
        [programs.llama_server(), *container["args"]],
        env=os.environ | {"LLAMA_ARG_DEVICE": env["LLAMA_ARG_DEVICE"], "CUDA_VISIBLE_DEVICES": ""},
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert done.returncode
    # The kubelet keeps this much of the log.
    assert ended(gke, "engine", done.stderr[-2048:]).reason == "GpuUnusable"


def test_the_sidecar_is_told_of_the_gpu_and_its_refusal_is_explained(gke):
    def told(given, **runtime):
        (sidecar,) = parts(engine(given, engine="ollama", **runtime))[0]["initContainers"]
        return json.loads(variables(sidecar)[SETUP_VARIABLE])["gpu"]

    assert told(gke)
    assert not told(gke, resources={"limits": {GPU: 0}})
    assert not told(with_gpu_settings(gke, required=False))
    assert ended(gke, "sidecar", ON_THE_CPU).reason == "GpuUnusable"


def test_a_user_may_name_the_device_or_allow_the_cpu(gke):
    assert "LLAMA_ARG_DEVICE" not in of_engine(gke, args=["--device", "Vulkan0"])
    lenient = with_gpu_settings(gke, required=False)
    assert "LLAMA_ARG_DEVICE" not in of_engine(lenient)
    assert GPU_VARIABLE not in variables(parts(job(lenient, model()))[1])


@pytest.mark.parametrize(
    ("limits", "visible"),
    [({GPU: 1}, None), ({GPU: 0}, "void"), ({GPU: 0, "nvidia.com/mig-1g.10gb": 1}, None)],
)
def test_an_engine_that_asks_for_no_gpu_sees_none(gke, limits, visible):
    env = of_engine(gke, engine="ollama", resources={"limits": limits})
    assert env.get("NVIDIA_VISIBLE_DEVICES") == visible


def test_engines_on_a_gpu_keep_what_they_compile_in_the_claim(gke):
    given = with_gpu_settings(gke, compile_cache_claim="kernels")
    pod, container = parts(engine(given))
    assert {"name": "compiled", "persistentVolumeClaim": {"claimName": "kernels"}} in pod["volumes"]
    kept = {m["mountPath"] for m in container["volumeMounts"] if m["name"] == "compiled"}
    assert kept == {f"{variables(container)['HOME']}/{folder}" for folder in (".nv", ".cache")}
    assert "kernels" not in str(engine(given, resources={"limits": {GPU: 0}}))


def test_the_gke_values_are_the_nvidia_values_with_its_label_and_its_route():
    gke, nvidia = (
        yaml.safe_load((CHART / f"values-{name}.yaml").read_text()) for name in ("gke", "nvidia")
    )
    nvidia["store"]["nodeSelector"] = {"cloud.google.com/gke-gpu": "true"}
    assert gke == nvidia | {"gateway": {"httpRoute": {"gke": True}}}


def test_gke_gets_a_route_without_a_timeout_and_policies_in_its_place():
    route = {"enabled": True, "parentRefs": [{"name": "public"}]}
    manifests = render("values-gke.yaml", gateway={"httpRoute": route})
    assert "timeouts" not in manifests["HTTPRoute/errata-gateway"]["spec"]["rules"][0]
    backend, health = (
        manifests[f"{kind}/errata-gateway"]["spec"]
        for kind in ("GCPBackendPolicy", "HealthCheckPolicy")
    )
    assert backend["default"]["timeoutSec"] == 3600
    assert health["default"]["config"]["httpHealthCheck"]["requestPath"] == "/readyz"
    assert backend["targetRef"]["name"] == health["targetRef"]["name"] == "errata-gateway"


def test_the_trainer_s_image_looks_where_gke_mounts_the_driver():
    dockerfile = (CHART.parents[1] / "trainer_image/Dockerfile").read_text()
    assert "ENV LD_LIBRARY_PATH=/usr/local/nvidia/lib64:" in dockerfile


def test_the_cpu_values_hold_the_default_cache_of_a_small_model():
    requests = settings(render("values-cpu.yaml"))["engines"]["resources"]["requests"]
    # Qwen3-0.6B: 28 blocks of 8 heads of 128, keys and values, 16 bits, 4 slots of 8,192.
    cache, weights = 28 * 8 * 128 * 2 * 2 * 4 * 8192, 640e6
    assert int(requests["memory"].removesuffix("Gi")) << 30 > cache + weights
