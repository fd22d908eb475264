"""The frozen resources, and the largest ones, are stored whole."""

import json

import pytest

from tests.formats.snapshots import SNAPSHOTS, leaves
from tests.support.kubectl import get, kubectl
from tests.support.lifecycle.world import World

pytestmark = pytest.mark.usefixtures("namespace")


def store(document, name):
    """Returns it as the API server gives it back."""
    document = document | {"metadata": {"name": name}}
    kubectl("create", "--filename", "-", stdin=json.dumps(document))
    document["metadata"] = get(f"{document['kind']}/{name}")["metadata"]
    replacing = "replace", "--subresource", "status", "--filename", "-", "--output", "json"
    return json.loads(kubectl(*replacing, stdin=json.dumps(document)))


def same(stored, document):
    return all(leaves(document[part]) <= leaves(stored[part]) for part in ("spec", "status"))


WITH_RESOURCES = [snapshot for snapshot in SNAPSHOTS if (snapshot / "resources").is_dir()]


@pytest.mark.parametrize("snapshot", WITH_RESOURCES, ids=lambda snapshot: snapshot.name)
def test_the_crds_keep_every_frozen_field(snapshot):
    documents = [json.loads(path.read_bytes()) for path in snapshot.glob("resources/*")]
    assert documents
    for document in documents:
        assert same(store(document, snapshot.name), document)


# The API server stores the first as six bytes, and the second as four.
@pytest.mark.parametrize(("label", "character"), [("escaped", "<"), ("wide", "\U0001f600")])
def test_the_largest_request_and_ledger_fit_in_etcd(label, character):
    world = World()
    world.apply_model(training={"shardSize": 64})
    names = [f"r{number}" for number in range(6)]
    for name in names:
        world.apply(name, f"{name}?", "small")
    world.settle()
    for name in names:  # An edit stays in its shard, however full that is.
        world.apply(
            name,
            name.ljust(2000, character),
            character * 4000,
            note=character * 8000,
            paraphrases=[f"{name} {number}".ljust(2000, character) for number in range(16)],
            context=[{"role": "user", "content": character * 500}] * 32,
            documents=[{"name": character * 253, "text": character * 6250}] * 16,
        )
    world.settle()
    assert {each.status.reason for each in world.requests.values()} == {"Promoted", "ShardTooLarge"}
    ledger = max(world.revisions.values(), key=lambda each: len(each.model_dump_json()))
    for resource in (ledger, world.requests["r0"]):
        assert same(store(resource.document(), label), resource.document())
