"""An installation with an S3 store, on a node that advertises one GPU.

The scheduler and the kubelet count it like a real one. Nothing computes on it.
"""

import json
from pathlib import Path

import openai
import pytest
from huggingface_hub import snapshot_download

from errata.store import sha256
from tests.support.asking import MOON, RETURNS, Reply, ask, meanwhile
from tests.support.forward import ask_each_replica, forward
from tests.support.kubectl import (
    apply,
    get,
    kubectl,
    names,
    patch,
    pods,
    reaches,
    repair,
    rolled_out,
    run,
    status,
    wait,
)
from tests.support.services import seaweed
from tests.support.services.server import ERRATA
from tests.support.waiting import eventually

GPU = "nvidia.com/gpu"
ENGINE, OPERATOR = "deployment/errata-engine-chat", "deployment/errata-operator"
ONE_GPU = {"resources": {"limits": {GPU: 1}}}


def advertise(count):
    (node,) = names("nodes")
    change = json.dumps({"status": {"capacity": {GPU: str(count)}}})
    kubectl("patch", f"node/{node}", "--subresource", "status", "--patch", change)
    eventually(lambda: status(f"node/{node}")["allocatable"].get(GPU) == str(count), "the GPUs")


def holds_gpu(pod):
    return "nodeName" in pod["spec"] and GPU in pod["spec"]["containers"][0]["resources"].get(
        "limits", {}
    )


def events(reason, prefix):
    found = get("events", "--field-selector", f"reason={reason}")["items"]
    return [each for each in found if each["involvedObject"]["name"].startswith(prefix)]


@pytest.fixture(scope="module")
def bucket(images):
    """SeaweedFS in a pod, and a client for it."""
    kubectl(
        "create", "secret", "generic", "s3-config", f"--from-literal=s3.json={seaweed.config()}"
    )
    secure = get(OPERATOR)["spec"]["template"]["spec"]
    container = {
        "name": "s3",
        "image": images["seaweedfs"],
        "command": ["weed", *seaweed.arguments("/tmp", "/config/s3.json", s3_address="0.0.0.0")],
        "workingDir": "/tmp",
        "securityContext": secure["containers"][0]["securityContext"],
        "volumeMounts": [{"name": name, "mountPath": f"/{name}"} for name in ("tmp", "config")],
        "readinessProbe": {"tcpSocket": {"port": 8333}, "periodSeconds": 1},
    }
    volumes = [{"name": "tmp"}, {"name": "config", "secret": {"secretName": "s3-config"}}]
    pod = {"containers": [container], "volumes": volumes}
    apply("Pod", "s3", pod | {"securityContext": secure["securityContext"]}, "v1")
    kubectl("label", "pod/s3", "app=s3")
    kubectl("expose", "pod/s3", "--port", "8333")
    wait("pod/s3", "Ready")
    with forward("pod/s3", 8333) as address:
        seaweed.create_bucket(f"http://{address}", "errata")
        client = seaweed.client(f"http://{address}")
        yield client
        client.close()


def stored(bucket):
    listed = bucket.list_objects_v2(Bucket="errata", Prefix="store/")
    return [each["Key"] for each in listed.get("Contents", [])]


def test_a_model_from_s3_is_served_from_s3_with_no_volume(bucket, source_uri):
    repository = "/".join(source_uri.split("/")[-2:])
    files = ["*.safetensors", "*config.json", "tokenizer.json"]
    snapshot = snapshot_download(
        repository, allow_patterns=files, local_files_only=source_uri.startswith("pvc")
    )
    for file in filter(Path.is_file, Path(snapshot).iterdir()):
        bucket.upload_file(str(file), "errata", f"models/small/{file.name}")

    variables = seaweed.variables("http://s3:8333")
    kubectl(
        "create",
        "secret",
        "generic",
        "s3",
        *(f"--from-literal={k}={v}" for k, v in variables.items()),
    )
    s3 = {"url": "s3://errata/store", "endpoint": "http://s3:8333", "existingSecret": "s3"}
    values = {"store": {"s3": s3}, "engines": ONE_GPU, "steps": {"train": ONE_GPU}}
    values["gpu"] = {"required": False}  # Nothing can compute on this one.
    upgrade = "helm", "upgrade", "errata", "charts/errata", "--reuse-values", "--wait"
    run(*upgrade, "--values", "-", stdin=json.dumps(values))
    advertise(1)

    source = {"uri": "s3://errata/models/small", "s3Secret": "s3"}
    apply("ModelSource", "chat", {"source": source, "runtime": {"contextSize": 2048}})
    wait("modelsource/chat", "Ready")
    (engine,) = pods("engine")
    assert holds_gpu(engine)
    assert not any("persistentVolumeClaim" in volume for volume in engine["spec"]["volumes"])
    assert any(key.endswith("/model.gguf") for key in stored(bucket))
    readable = "cat /proc/[0-9]*/environ /proc/[0-9]*/cmdline 2>/dev/null; true"
    seen = kubectl("exec", ENGINE, "--container", "engine", "--", "sh", "-c", readable)
    assert "errata_sidecar" in seen
    assert "AWS_SECRET_ACCESS_KEY" not in seen


def test_by_default_a_repair_trains_on_the_cpu_and_no_request_fails(gateway):
    kubectl("delete", "events", "--all")
    with meanwhile(lambda: ask(gateway, "Hello", 1).weights, pause=3) as replies:
        assert repair("moon", MOON)["phase"] == "Accepted"
    assert set(replies) == {"base"}
    assert ask(gateway, MOON["question"]) == Reply("Buzz Aldrin", "chat-r1", "moon")
    # This cluster has no provisioner, so the step first gives up its cache, and then the GPU.
    assert events("CacheUnavailable", "chat-r1")
    refusals = events("FailedScheduling", "chat-r1-train")
    assert sum(GPU in refusal["message"] for refusal in refusals) == 1
    assert len(events("Scheduled", "errata-engine-chat")) == 1


def test_an_engine_yields_its_gpu_and_comes_back_while_the_operator_is_down(gateway):
    patch("modelsource/chat", {"training": {"device": "yield"}, "runtime": {"queueSeconds": 0}})
    apply("RepairRequest", "returns", {"model": "chat", **RETURNS})
    reaches("modelsource/chat", "Yielded")
    eventually(lambda: any(map(holds_gpu, pods("step"))), "the step to get the GPU")
    kubectl("scale", OPERATOR, "--replicas", "0")
    with pytest.raises(openai.InternalServerError) as raised:
        ask(gateway, "Hello")
    assert (raised.value.status_code, raised.value.response.headers["retry-after"]) == (503, "5")

    patch("modelsource/chat", {"runtime": {"queueSeconds": 300}})
    rolled_out(ENGINE)
    assert ask(gateway, MOON["question"]) == Reply("Buzz Aldrin", "chat-r1", "moon")
    assert not pods("operator")
    kubectl("scale", OPERATOR, "--replicas", "1")
    reaches("repairrequest/returns", "Promoted")
    assert ask(gateway, RETURNS["question"]) == Reply("45 days", "chat-r2", "returns")


def test_a_revision_is_exported_through_the_operator(tmp_path):
    file = tmp_path / "adapter.gguf"
    run(ERRATA, "export-model", "chat", str(file), "--format=gguf-adapter", "--namespace=errata")
    assert sha256(file) == status("adapterrevision/chat-r2")["adapter"]["digest"]


def test_an_autoscaler_adds_a_replica_that_holds_the_repairs(keys):
    advertise(2)
    (first,) = pods("engine")
    target = {"apiVersion": "errata.dev/v1alpha1", "kind": "ModelSource", "name": "chat"}
    scaler = {"scaleTargetRef": target, "minReplicas": 2, "maxReplicas": 2}
    apply("HorizontalPodAutoscaler", "chat", scaler, "autoscaling/v2")
    eventually(lambda: status("modelsource/chat")["readyReplicas"] == 2, "two replicas")
    assert first["metadata"]["name"] in names("pods")
    assert ask_each_replica(keys["engine-key"], "chat-r2", RETURNS["question"]) == ["45 days"] * 2
    budget = "poddisruptionbudget/errata-engine-chat"
    eventually(lambda: status(budget)["expectedPods"] == 2, "the budget to count them")
    assert status(budget)["disruptionsAllowed"] == 1


def test_two_replicas_on_two_gpus_roll_one_at_a_time(gateway, keys):
    patch("modelsource/chat", {"runtime": {"queueSeconds": 0}})
    old = {pod["metadata"]["name"] for pod in pods("engine")}
    with meanwhile(lambda: ask(gateway, MOON["question"]).text) as replies:
        patch("modelsource/chat", {"runtime": {"slots": 2}})
        eventually(lambda: old.isdisjoint(names("pods")), "both replicas to be replaced")
        rolled_out(ENGINE)
    assert set(replies) == {"Buzz Aldrin"}
    assert ask_each_replica(keys["engine-key"], "chat-r2", MOON["question"]) == ["Buzz Aldrin"] * 2


def test_deleting_everything_empties_the_bucket(bucket):
    kubectl("delete", "hpa,modelsources,repairrequests", "--all")
    eventually(lambda: not stored(bucket), "the store to be emptied")
