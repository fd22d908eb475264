"""The pods that the operator makes from the chart's settings and a ModelSource."""

from datetime import UTC, datetime, timedelta

import pytest

from errata.engines.state import EngineFiles, EngineSpec
from errata.resources import ModelSource, Steps
from errata.steps import PrepareTask, Step, TrainTask
from errata_operator import deployments, jobs, replicas, sidecar_build
from errata_operator.settings import Settings
from tests.chart.rendering import render, settings

GPU = "nvidia.com/gpu"
FILES = EngineFiles(fingerprint="f" * 64)
TRAIN = TrainTask(fingerprint=FILES.fingerprint, lessons=[])
SPOT = {"key": "spot", "operator": "Exists"}


@pytest.fixture(scope="module")
def nvidia():
    chart = render("values-nvidia.yaml", gpu={"pod": {"runtimeClassName": "nvidia"}})
    return Settings.model_validate(settings(chart))


def model(**spec):
    spec["source"] = {"uri": "hf://org/model"}
    return ModelSource.model_validate({"metadata": {"name": "chat"}, "spec": spec})


def job(given, source, task=TRAIN, gpu=True):
    now = datetime.now(UTC)
    step = Step(name="step", started_at=now, deadline=now + timedelta(hours=1), task=task, gpu=gpu)
    return jobs.job(given, source, step)


def engine(given, **runtime):
    source = model(runtime=runtime)
    spec = EngineSpec(files=FILES, runtime=source.spec.runtime)
    return deployments.deployment(given, source, spec, 0)


def parts(owner):
    pod = owner["spec"]["template"]["spec"]
    return pod, pod["containers"][0]


def test_a_step_on_the_cpu_loses_its_gpu_and_what_goes_with_one(nvidia):
    pod, container = parts(job(nvidia, model()))
    assert (pod["runtimeClassName"], container["resources"]["limits"]) == ("nvidia", {GPU: 1})
    pod, container = parts(job(nvidia, model(), gpu=False))
    assert ("runtimeClassName" in pod, container["resources"]["limits"]) == (False, {})
    assert {"name": "CUDA_VISIBLE_DEVICES", "value": ""} in container["env"]


@pytest.mark.parametrize(("device", "limits"), [("auto", None), ("gpu", {GPU: 1})])
def test_a_device_that_is_named_adds_a_gpu(nvidia, device, limits):
    bare = nvidia.model_copy(update={"steps": Steps()})
    made = job(bare, model(training={"device": device}), PrepareTask(uri="hf://org/model"))
    assert parts(made)[1]["resources"].get("limits") == limits
    assert made["spec"]["activeDeadlineSeconds"] == 3600


def test_a_model_s_settings_lie_over_the_chart_s(nvidia):
    queue = {"kueue.x-k8s.io/queue-name": "team"}
    zone = {"nodeAffinity": {"preferredDuringSchedulingIgnoredDuringExecution": []}}
    train = {
        "image": "mine",
        "resources": {"requests": {"memory": "9Gi"}},
        "labels": queue | {"app.kubernetes.io/component": "engine"},
        "nodeSelector": {"pool": "big"},
        "tolerations": [SPOT],
        "affinity": zone,
        "priorityClassName": "batch",
        "imagePullSecrets": [{"name": "login"}],
    }
    made = job(nvidia, model(steps={"train": train}))
    pod, container = parts(made)
    for metadata in (made["metadata"], made["spec"]["template"]["metadata"]):
        assert (
            metadata["labels"].items() >= (queue | {"app.kubernetes.io/component": "step"}).items()
        )
    assert (container["image"], pod["priorityClassName"]) == ("mine", "batch")
    assert container["resources"]["requests"] == {"cpu": 1, "memory": "9Gi"}
    assert pod["nodeSelector"] == {"pool": "big", "nvidia.com/gpu.present": "true"}
    assert [each["key"] for each in pod["tolerations"]] == [GPU, "spot"]
    assert set(pod["affinity"]) == {"nodeAffinity", "podAffinity"}
    assert pod["imagePullSecrets"] == [{"name": "login"}]


def test_with_a_shared_volume_pods_go_anywhere():
    shared = Settings.model_validate(settings(render(store={"accessMode": "ReadWriteMany"})))
    assert all("affinity" not in parts(each)[0] for each in (engine(shared), job(shared, model())))


def test_a_user_s_arguments_reach_vllm_as_text(nvidia):
    arguments = ["--tensor-parallel-size=2", "--chat-template=$(VLLM_API_KEY)"]
    _, container = parts(engine(nvidia, engine="vllm", args=arguments))
    assert {arguments[0], "--chat-template=$$(VLLM_API_KEY)"} <= set(container["args"])
    assert container["image"].startswith("vllm/vllm-openai:")


def test_what_only_the_gateway_or_an_autoscaler_sets_restarts_no_engine(nvidia):
    changed = engine(nvidia, replicas=3, queueSeconds=0, maxTokens=9)
    assert changed["spec"]["template"] == engine(nvidia)["spec"]["template"]


@pytest.mark.parametrize(
    ("old", "new", "cause", "crowded"),
    [
        ({GPU: 1}, {GPU: 1}, f"1 Insufficient {GPU}.", True),
        ({GPU: 1}, {GPU: 1, "memory": "9Gi"}, f"1 Insufficient {GPU}.", True),
        ({GPU: 0}, {GPU: 0, "memory": "3Gi"}, "1 Insufficient memory", True),
        ({GPU: 1}, {GPU: 1, "memory": "400Gi"}, f"Insufficient memory, Insufficient {GPU}", False),
        ({GPU: 1}, {GPU: 8}, f"1 Insufficient {GPU}", False),
        ({GPU: 1}, {GPU: 1}, f"1 node(s) had untolerated taint {{{GPU}: present}}", False),
        ({GPU: 0}, {GPU: 0, "cpu": 900}, "1 Insufficient cpu", False),
        ({GPU: 1}, {GPU: 1}, "1 node(s) didn't match Pod's node affinity/selector", False),
    ],
)
def test_an_old_replica_makes_room_only_for_one_that_fits_there(nvidia, old, new, cause, crowded):
    before, after = (
        engine(nvidia, resources={"limits": each, "requests": each}) for each in (old, new)
    )
    running, waiting = (each["spec"]["template"] for each in (before, after))
    running["spec"]["nodeName"] = "node"
    refused = {"type": "PodScheduled", "status": "False", "reason": "Unschedulable"}
    waiting["status"] = {"conditions": [refused | {"message": cause}]}
    after["metadata"]["generation"] = 2
    after["status"] = {"replicas": 2, "updatedReplicas": 1}
    assert replicas.state(nvidia, after, [running, waiting]).crowded == crowded


def test_thousands_of_adapters_fit_and_are_read_back(nvidia):
    files = FILES.model_copy(update={"adapters": [f"{number:064x}" for number in range(4000)]})
    spec = EngineSpec(files=files, runtime=model().spec.runtime)
    deployment = deployments.deployment(nvidia, model(), spec, 0)
    pod = deployment["spec"]["template"]
    for container in (*pod["spec"]["containers"], *pod["spec"]["initContainers"]):
        assert max(len(str(each)) for each in (*container["args"], *container["env"])) < 2**16
        assert all(digest in " ".join(container["args"]) for digest in files.adapters[::500])
    assert len(str([each["metadata"] for each in (deployment, pod)])) < 2**14
    deployment["metadata"]["generation"], pod["status"] = 1, {}
    found = replicas.state(nvidia, deployment, [pod])
    assert (found.spec, found.replicas[0].files) == (spec, files)


def test_a_replica_s_ipv6_address_makes_a_url(nvidia):
    pod = engine(nvidia)["spec"]["template"]
    pod["status"] = {"podIP": "fd00::7", "conditions": [{"type": "Ready", "status": "True"}]}
    assert replicas.state(nvidia, None, [pod]).urls == ["http://[fd00::7]:8080"]


def test_a_new_image_of_the_same_sidecar_waits_for_the_next_restart(nvidia, monkeypatch):
    def made(given, running, **runtime):
        source = model(runtime=runtime)
        spec = EngineSpec(files=FILES, runtime=source.spec.runtime)
        return deployments.deployment(given, source, spec, 0, running)

    def image(deployment):
        return deployment["spec"]["template"]["spec"]["initContainers"][0]["image"]

    running, upgraded = engine(nvidia), nvidia.model_copy(update={"sidecar_image": "later"})
    assert made(upgraded, None)["metadata"] == running["metadata"]
    assert made(upgraded, running, replicas=2)["spec"]["template"] == running["spec"]["template"]
    assert image(made(upgraded, running, slots=2)) == "later"
    assert image(made(upgraded.model_copy(update={"sidecar_pinned": True}), running)) == "later"
    monkeypatch.setattr(sidecar_build, "own_build", lambda: "other code")
    assert made(upgraded, None)["metadata"] != running["metadata"]
    assert image(made(upgraded, running)) == "later"


@pytest.mark.parametrize(
    ("claim", "user", "shared", "sidecar_user"),
    [
        ("store", 7, True, None),
        ("store", None, True, None),
        (None, 7, True, 8),
        (None, None, None, None),
    ],
)
def test_an_engine_never_sees_a_sidecar_of_its_own_user_that_has_the_stores_keys(
    nvidia, claim, user, shared, sidecar_user
):
    changed = {"store_claim": claim, "pod_security_context": {"runAsUser": user} if user else {}}
    pod, _ = parts(engine(nvidia.model_copy(update=changed)))
    assert pod.get("shareProcessNamespace") == shared
    assert pod["initContainers"][0]["securityContext"].get("runAsUser") == sidecar_user
