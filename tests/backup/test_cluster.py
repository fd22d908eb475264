"""The rarer ways of a restore, on a real API server under a running operator."""

import pytest

from tests.apiserver.conftest import control_plane, installation, namespace
from tests.apiserver.pod_exec import pods, resources
from tests.support import backups
from tests.support.backups import PHASES, refusal, rows, served, served_from, stored, succeeds
from tests.support.kubectl import apply, get, kubectl, names, patch, reaches
from tests.support.waiting import eventually

__all__ = ["control_plane", "installation", "namespace", "pods"]
pytestmark = pytest.mark.usefixtures("pods")


@pytest.fixture(scope="module")
def origin(tmp_path_factory):
    source = {"uri": "hf://org/model", "tokenSecret": "hub"}
    world = backups.eventful_world(source=source, evidence={"library": {"configMaps": ["faq"]}})
    state = backups.write_state(world, tmp_path_factory.mktemp("origin"))
    backups.write_history(f"sqlite:///{state}/history.db", world.requests["edited"])
    succeeds("backup", state / "backup", "--state", state)
    return state


def test_a_restore_is_finished_whatever_came_before_and_between(installation, origin, monkeypatch):
    # As a GitOps tool would have made it: the same as the backup's, and waiting for its model.
    apply("RepairRequest", "undone", {"model": "chat", "question": "Undone?", "answer": "other"})
    assert "undone exists, and differs" in refusal("restore", origin / "backup")
    assert not names("modelsources")
    patch("repair/undone", {"answer": "wrong", "paraphrases": ["Other words?"]})

    with monkeypatch.context() as broken:
        broken.setenv("LOST_CALL", "annotate")
        assert "connection lost" in refusal("restore", origin / "backup", "--no-history")
    kubectl("delete", "repair/kept")  # The revisions that name it must be made again.
    assert not names("jobs")

    said = succeeds("restore", origin / "backup")
    assert "Secret hub" in said
    assert "ConfigMap faq" in said
    installation.roll_out("chat")
    reaches("ms/chat", "Serving")
    found = resources()
    assert served(found) == served_from(origin)
    assert {each.name: each.phase for each in found if each.kind == "RepairRequest"} == PHASES
    assert stored(installation.store) == stored(origin / "store")
    assert not names("jobs")
    events = get("events", "--field-selector", "involvedObject.kind!=ModelSource")["items"]
    assert {each["reason"] for each in events} <= {"ModelNotFound"}
    joined = "SELECT request, generation FROM errata_feedback JOIN errata_evidence USING (request)"
    uid = get("repair/edited")["metadata"]["uid"]
    assert rows(installation.store.parent / "history.db", joined) == [(uid, 1)]


def test_a_cluster_is_backed_up_and_restored_on_a_machine(origin, namespace, tmp_path):
    kubectl("create", "configmap", "faq", "--from-literal", "faq.md=Grüße")
    file, state = tmp_path / "backup", tmp_path / "state"
    assert "Secret hub" in succeeds("backup", file, "--namespace", namespace)
    succeeds("restore", file, "--state", state, "--no-history")
    assert served_from(state) == served_from(origin)
    assert stored(state / "store") == stored(origin / "store")
    assert "ModelSource chat exists" in refusal("restore", file)

    kubectl("delete", "errata,configmaps", "--all", "--wait=false")
    assert "The history and the reviews are restored" in succeeds("restore", file)
    assert get("configmap/faq")["data"] == {"faq.md": "Grüße"}
    assert served(resources()) == served_from(origin)


def test_repairs_whose_model_is_deleted_are_served_when_it_is_made_again(installation, tmp_path):
    before, file = served(resources()), tmp_path / "backup"
    kubectl("delete", "ms/chat")
    reaches("repair/kept", "ModelNotFound")
    assert "no ModelSource" in succeeds("backup", file, "--no-history")
    kubectl("delete", "errata", "--all", "--wait=false")
    succeeds("restore", file)
    assert not names("modelsources")
    assert "restored before" in succeeds("restore", file)

    kubectl("delete", "deployment/errata-engine-chat", "--ignore-not-found")
    apply("ModelSource", "chat", {"source": {"uri": "hf://org/model"}})
    eventually(lambda: names("jobs") or served(resources()), "the model to be prepared")
    if names("jobs"):  # Its base is removed once the old engine has gone.
        installation.finish("chat", "prepare")
    eventually(lambda: served(resources()) == before, "the repairs to be served", 60)
