"""The claim in which train Jobs keep a checkpoint of an S3 store, on a real API server."""

import os

import pytest

from errata.store import URL_VARIABLE
from tests.apiserver.installation import Installation, run_pod
from tests.store.conftest import forget_clients
from tests.support.asking import MOON
from tests.support.kubectl import apply, get, kubectl, names
from tests.support.services import seaweed
from tests.support.waiting import eventually

URL = "s3://errata/store"
ELSEWHERE = {
    "type": "PodScheduled",
    "status": "False",
    "reason": "Unschedulable",
    "message": "0/2 nodes are available: 1 node(s) had volume node affinity conflict.",
}


@pytest.fixture
def on_s3(control_plane, namespace, tmp_path, monkeypatch):
    (tmp_path / "s3").mkdir()
    with seaweed.Seaweed(tmp_path / "s3") as server:
        seaweed.create_bucket(server.endpoint, "errata")
        files = dict.fromkeys(["AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE"], os.devnull)
        more = {URL_VARIABLE: URL, "no_proxy": "127.0.0.1"}
        for name, value in (seaweed.variables(server.endpoint) | files | more).items():
            monkeypatch.setenv(name, value)
        forget_clients()
        installed = Installation(control_plane, namespace, tmp_path, f"--set=store.s3.url={URL}")
        try:
            installed.operator.start()
            yield installed
        finally:
            installed.operator.kill()
            forget_clients()


def claims(job):
    volumes = job["spec"]["template"]["spec"]["volumes"]
    return [v["persistentVolumeClaim"]["claimName"] for v in volumes if "emptyDir" not in v]


def test_a_train_job_gets_the_claim_and_does_without_if_no_node_can_mount_it(on_s3):
    apply("ModelSource", "chat", {"source": {"uri": "hf://org/model"}})
    apply("RepairRequest", "moon", {"model": "chat", **MOON})
    assert not claims(on_s3.job("chat-prepare"))
    # An earlier base's claim, and somebody else's.
    size = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
    for name in ("earlier", "other"):
        apply("PersistentVolumeClaim", name, size, "v1")
    own = "app.kubernetes.io/managed-by=errata-operator", "app.kubernetes.io/component=cache"
    kubectl("label", "pvc/earlier", "errata.dev/model=chat", *own)
    on_s3.finish("chat", "prepare")
    on_s3.roll_out("chat")
    on_s3.finish("chat", "ground")

    first = on_s3.job("chat-r1-train")
    (name,) = claims(first)
    claim = get(f"pvc/{name}")
    assert claim["spec"]["resources"]["requests"] == {"storage": "2Gi"}
    assert claim["metadata"]["ownerReferences"][0]["uid"] == get("ms/chat")["metadata"]["uid"]
    assert "earlier" not in names("pvc") or get("pvc/earlier")["metadata"]["deletionTimestamp"]
    assert "deletionTimestamp" not in get("pvc/other")["metadata"]

    def replaced():
        others = [
            j for j in get("jobs")["items"] if j["metadata"]["uid"] != first["metadata"]["uid"]
        ]
        return next((j for j in others if j["metadata"]["name"] == first["metadata"]["name"]), None)

    run_pod(first, "waiting", {"conditions": [ELSEWHERE]})
    second = eventually(replaced, "a Job without the claim", 60)
    (container,) = second["spec"]["template"]["spec"]["containers"]
    assert (claims(second), container["resources"]["requests"]) == (
        [],
        {"ephemeral-storage": "2Gi"},
    )
