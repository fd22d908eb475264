"""The commands that change one repair, on a real API server."""

import json

import pytest

from tests.apiserver.installation import set_status
from tests.support.kubectl import kubectl, names
from tests.support.lifecycle.world import World
from tests.support.suites import looking_after


@pytest.fixture
def errata(namespace, monkeypatch):
    """On a copy of a simulated lifecycle's resources, with the UIDs that the server gives."""
    world, uids = World(), {}
    world.apply_model()
    looking_after.fill(world)
    for resource in (*reversed(world.requests.values()), *world.revisions.values(), world.model):
        text = json.dumps(resource.document())
        for old, new in uids.items():
            text = text.replace(f'"{old}"', f'"{new}"')
        metadata = {"name": resource.name, "annotations": resource.metadata.annotations}
        document = json.loads(text) | {"metadata": metadata}
        made = kubectl("create", "--filename=-", "--output=json", stdin=json.dumps(document))
        uids[resource.metadata.uid] = json.loads(made)["metadata"]["uid"]
        set_status(f"{resource.kind}/{resource.name}", document["status"])
    monkeypatch.delenv("ERRATA_API_KEY", raising=False)
    yield looking_after.Command(monkeypatch, "kubectl-errata")
    kubectl("delete", "repairs,rev,ms", "--all", "--wait=false")


@pytest.mark.parametrize("scenario", looking_after.SCENARIOS)
def test_looking_after_a_repair(errata, scenario):
    scenario(errata)


def test_what_a_cluster_cannot_do_says_where_to_do_it(errata):
    assert "kubectl delete modelsource chat" in errata("delete", "model/chat", "--cascade").stderr
    assert names("ms") == ["chat"]
    assert errata.json("describe", "shop")["hits"] is None
    for command in ("matches", "flagged"):
        assert "Set ERRATA_URL" in errata(command).stderr
