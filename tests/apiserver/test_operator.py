"""The operator on a real API server. Steps do not run: the test writes their results."""

import re
import time
from contextlib import suppress
from urllib.request import urlopen

import openai
import pytest

from tests.apiserver.installation import KEY, run_pod
from tests.support.asking import MOON, RETURNS, client_of
from tests.support.kubectl import apply, get, kubectl, names, patch, reaches, status
from tests.support.waiting import eventually

LISTS = "paraphrases", "exclusions", "context", "documents", "applications"
EMPTY = {name: [] for name in LISTS} | {"withdrawn": False}


def source(name):
    apply("ModelSource", name, {"source": {"uri": "hf://org/model"}})


def container(**state):
    return {"containerStatuses": [{"name": "step", "image": "trainer:typo", "state": state}]}


def test_requests_wait_for_their_model_and_share_a_revision(installation):
    apply("RepairRequest", "moon", {"model": "chat", **MOON})
    apply("RepairRequest", "returns", {"model": "chat", **RETURNS})
    assert reaches("repair/returns", "ModelNotFound")["phase"] == "Pending"

    source("chat")
    installation.finish("chat", "prepare")
    installation.roll_out("chat")
    installation.finish("chat", "ground")
    installation.job("chat-r1-train")
    installation.operator.kill()
    installation.finish("chat", "r1-train")
    installation.operator.start()
    installation.roll_out("chat")
    installation.finish("chat", "r1-validate")

    for name in ("moon", "returns"):
        assert reaches(f"repair/{name}", "Promoted")["revision"] == "chat-r1"
    assert names("adapterrevisions") == ["chat-r1"]
    assert status("ms/chat")["activeRevisions"] == [{"shard": 0, "revision": "chat-r1"}]
    installation.finish("chat", "exam")
    eventually(lambda: not names("jobs"), "finished Jobs to go")
    assert status("ms/chat")["judge"]["reason"] == "Judging"


def test_kubectl_shows_how_it_went(installation):
    header, row = kubectl("get", "repair/moon").splitlines()
    assert header.split() == ["NAME", "MODEL", "PHASE", "REASON", "REVISION", "AGE"]
    assert row.split()[:5] == ["moon", "chat", "Accepted", "Promoted", "chat-r1"]
    kubectl("wait", "repair/moon", "--for", "condition=Accepted", "--timeout", "5s")
    events = get("events", "--field-selector", "involvedObject.name=moon")["items"]
    assert {"ModelNotFound", "Grounding", "Training", "Promoted"} <= {e["reason"] for e in events}


def test_an_idle_operator_writes_nothing(installation):
    def versions():
        items = get("errata,deployments,services,events")["items"]
        return [item["metadata"]["resourceVersion"] for item in items]

    before = versions()
    kubectl("annotate", "pod/chat-engine-2", "wake=up")
    time.sleep(2)
    assert versions() == before


def test_the_gateway_writes_resources_and_outlives_the_api_server(installation, control_plane):
    def models():
        with suppress(openai.APIError):
            return [model.id for model in client.models.list()]

    installation.operator.kill()
    installation.gateway.start()
    with client_of(installation.address, KEY) as client:
        assert eventually(models, "the gateway") == ["chat"]
        body = {"model": "absent", "question": MOON["question"], "approved": False}
        name = client.post("/repairs", body=body, cast_to=object)["metadata"]["name"]
        client.post(f"/repairs/{name}/approve", body={"answer": "Him"}, cast_to=object)
        assert get(f"repair/{name}")["spec"] == body | {"answer": "Him", "approved": True} | EMPTY

        control_plane.server.kill()
        try:
            assert models() == ["chat"]
            assert client.get("/revisions/chat-r1", cast_to=object)["status"]["phase"] == "Active"
            with pytest.raises(openai.InternalServerError, match="did not take the change"):
                client.delete(f"/repairs/{name}", cast_to=object)
        finally:
            control_plane.start_server()
            installation.operator.start()

        source("later")
        eventually(lambda: models() == ["chat", "later"], "the gateway to watch again")
        kubectl("delete", "ms/later")
        client.delete(f"/repairs/{name}", cast_to=object)
    assert names("repairs") == ["moon", "returns"]
    installation.gateway.kill()


def test_a_second_operator_waits_until_the_first_lets_go(installation):
    def holder():
        return get("lease/errata-operator")["spec"].get("holderIdentity")

    first, second = installation.operator, installation.second_operator.start()
    port = second.env["ERRATA_LISTEN_PORT"]

    def leads():
        with suppress(OSError), urlopen(f"http://127.0.0.1:{port}/metrics") as response:
            return re.search(r"^errata_operator_leader (\d)", response.read().decode(), re.M)[1]

    assert eventually(leads, "the second operator") == "0"
    assert holder() == "first"
    first.process.terminate()
    assert first.process.wait(30) == 0
    assert holder() != "first"
    apply("RepairRequest", "later", {"model": "absent", **MOON})
    reaches("repair/later", "ModelNotFound")
    assert (holder(), leads()) == ("second", "1")

    kubectl("delete", "repair/later")
    second.process.terminate()
    second.process.wait(30)
    first.start()


def test_lost_status_is_recovered_from_the_store(installation):
    before = status("ms/chat")["activeRevisions"]
    remove = '[{"op": "remove", "path": "/status"}]'
    for resource in ("rev/chat-r1", "ms/chat", "repair/moon"):
        kubectl("patch", resource, "--subresource", "status", "--type", "json", "--patch", remove)
    reaches("repair/moon", "Promoted")
    assert status("ms/chat")["activeRevisions"] == before
    assert names("adapterrevisions") == ["chat-r1"]


def test_withdrawing_rolls_back_and_deleting_leaves_nothing(installation):
    patch("rev/chat-r1", {"withdrawn": True})
    assert reaches("repair/moon", "RevisionWithdrawn")["phase"] == "RolledBack"
    assert status("ms/chat")["activeRevisions"] == []

    kubectl("delete", "ms/chat")
    eventually(lambda: "errata-engine-chat" not in names("deployments,services"), "no engine")
    assert names("repairs") == ["moon", "returns"]
    kubectl("delete", "repairs,pods", "--all")
    eventually(lambda: not names("errata"), "the revisions to be purged")
    eventually(lambda: not (installation.store / "v1/chat").exists(), "the store to be emptied")


UNSCHEDULABLE = {
    "type": "PodScheduled",
    "status": "False",
    "reason": "Unschedulable",
    "message": "0/1 nodes are available: 1 Insufficient nvidia.com/gpu.",
}


@pytest.mark.parametrize(
    ("reason", "pod", "words"),
    [
        ("Unschedulable", {"conditions": [UNSCHEDULABLE]}, "Insufficient nvidia.com/gpu"),
        ("ImagePullFailed", container(waiting={"reason": "ImagePullBackOff"}), "trainer:typo"),
        (
            "OutOfMemory",
            container(terminated={"reason": "OOMKilled", "exitCode": 137}) | {"phase": "Failed"},
            "spec.steps",
        ),
        ("Evicted", {"phase": "Failed", "reason": "Evicted", "message": "Low on disk."}, "disk"),
    ],
)
def test_a_failing_pod_s_cause_reaches_status(installation, reason, pod, words):
    name = reason.lower()
    source(name)
    run_pod(installation.job(f"{name}-prepare"), name, pod)
    assert words in reaches(f"ms/{name}", reason, 60)["message"]
    kubectl("delete", f"ms/{name}")
    eventually(lambda: not names("jobs"), "its Jobs to go")


def test_a_model_scales_through_its_subresource(installation):
    source("scaled")
    installation.finish("scaled", "prepare")
    installation.roll_out("scaled")
    reaches("ms/scaled", "Serving")
    kubectl("scale", "ms/scaled", "--replicas", "3")
    engine = "deployment/errata-engine-scaled"
    eventually(lambda: get(engine)["spec"]["replicas"] == 3, "the Deployment to follow")
    scale = get("ms/scaled", "--subresource", "scale")["status"]
    assert scale["replicas"] == len(get("pods", "--selector", scale["selector"])["items"]) == 1
    assert get("pdb/errata-engine-scaled")["spec"]["maxUnavailable"] == 1


@pytest.mark.parametrize("toleration", [{"operator": "Maybe"}, {"kee": "misspelt"}])
def test_pod_settings_that_kubernetes_refuses_reach_status_and_stop_nothing(
    installation, toleration
):
    before = get("deployment/errata-engine-scaled")["spec"]
    patch("ms/scaled", {"runtime": {"tolerations": [toleration]}})
    assert "tolerations" in reaches("ms/scaled", "InvalidPodSettings", 60)["message"]
    assert get("deployment/errata-engine-scaled")["spec"] == before
    patch("ms/scaled", {"runtime": {"tolerations": None}})
    reaches("ms/scaled", "Serving", 60)

    steps = {"prepare": {"tolerations": [toleration]}}
    apply("ModelSource", "typo", {"source": {"uri": "hf://org/model"}, "steps": steps})
    assert "tolerations" in reaches("ms/typo", "InvalidPodSettings", 60)["message"]
    kubectl("delete", "ms/typo")


def test_a_library_is_mounted_for_the_step_that_reads_it(installation):
    patch("ms/scaled", {"evidence": {"library": {"configMaps": ["a.b"]}}})
    installation.roll_out("scaled")
    spec = {"model": "scaled", "question": "Who?", "documents": [{"text": "Him"}]}
    apply("RepairRequest", "flag", spec | {"approved": False})
    pod = installation.job("scaled-evidence")["spec"]["template"]["spec"]
    assert pod["volumes"][-1]["configMap"]["name"] == "a.b"
    assert pod["containers"][0]["volumeMounts"][-1]["mountPath"] == "/library/a.b"
    installation.finish("scaled", "evidence")
    found = reaches("repair/flag", "ApprovalRequired")
    assert (found["answer"], found["evidence"]["kind"]) == ("Him", "document")


def test_a_new_base_gets_a_deployment_of_its_own_and_takes_the_service_over(installation):
    patch("ms/scaled", {"source": {"uri": "hf://org/other-GGUF@v2/q4/other.Q4_K_M.gguf"}})
    installation.finish("scaled", "prepare")
    found = reaches("ms/scaled", "ChangingBase")
    assert (found["base"]["uri"], found["readyReplicas"]) == ("hf://org/model", 1)
    installation.roll_out("scaled", "engine2")
    found = reaches("ms/scaled", "Serving")
    assert found["base"]["uri"].endswith(".gguf")
    assert kubectl("get", "pods", "-oname", "-l", found["selector"]) == "pod/scaled-engine2-1\n"
    eventually(lambda: "errata-engine-scaled" not in names("deployments"), "the old one to go")
    assert "errata-engine-scaled" in names("services")
