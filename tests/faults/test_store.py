"""Adapters are damaged, and the volume fills up."""

import errno
import shutil

import pytest

from tests.faults import node
from tests.faults.installation import active, request, serves
from tests.faults.traffic import exchange
from tests.support.asking import MOON
from tests.support.kubectl import get, kubectl, pods, reaches, status
from tests.support.waiting import eventually


def flip_bytes(directory):
    """In the weights, where an engine would notice nothing."""
    with (directory / "adapter.gguf").open("r+b") as file:
        file.seek(-4096, 2)
        file.write(b"\x3c" * 4096)


def weights(gateway):
    return exchange(gateway, MOON["question"], 1).weights


def ledger(revision):
    repairs = get(f"adapterrevision/{revision}")["spec"]["repairs"]
    return {each["name"]: (each["question"], each["answer"]) for each in repairs}


@pytest.mark.parametrize(
    ("damage", "reason"), [(flip_bytes, "AdapterCorrupt"), (shutil.rmtree, "AdapterMissing")]
)
def test_a_damaged_adapter_is_rebuilt_from_its_ledger(
    damage, reason, witness, traffic, gateway, timed
):
    old = active()
    repairs, directory = ledger(old), status(f"adapterrevision/{old}")["adapter"]["digest"]
    with timed(f"{reason}, until a new revision serves"):
        with timed(f"{reason}, until status says so"):
            damage(node.files("adapters", directory))
            # Without the file, the engine's checked copy may answer until the operator notices.
            assert weights(gateway) != old or reason == "AdapterMissing"
            witness.wait(old, reason)
        eventually(lambda: old != active() == weights(gateway), "a new revision to serve")

    assert ledger(active()) == repairs
    for name, (question, answer) in repairs.items():
        reaches(f"repair/{name}", "Promoted")
        assert serves(gateway, {"question": question, "answer": answer})
    assert any(each.reason == reason for name in repairs for each in witness.statuses(name))
    assert reason in kubectl("get", "events", "--field-selector", "type=Warning")
    assert traffic.failures() == []


def test_an_engine_that_must_start_on_a_corrupt_adapter_gets_going(witness, traffic, gateway):
    old, (engine,) = active(), pods("engine")
    flip_bytes(node.files("adapters", status(f"adapterrevision/{old}")["adapter"]["digest"]))
    kubectl("delete", "pod", engine["metadata"]["name"], "--wait=false")
    eventually(lambda: active() != old and serves(gateway, MOON), "the repair to return")
    assert traffic.failures() == []


def test_a_full_store_holds_repairs_back_until_there_is_room(traffic, gateway, timed):
    ballast = node.store() / "ballast"
    try:
        with pytest.raises(OSError) as raised, ballast.open("wb", buffering=0) as file:  # noqa: PT011, PT012
            for _ in range(2**11 + 1):
                file.write(bytes(2**20))
        assert raised.value.errno == errno.ENOSPC
        fact = request("waiting")
        assert "space" in reaches("modelsource/chat", "StoreFull")["message"]
        reaches("repair/waiting", "StoreFull")
        assert serves(gateway, MOON)
    finally:
        ballast.unlink()
    with timed("Room in the store again, until a waiting repair is promoted"):
        reaches("repair/waiting", "Promoted")
    assert serves(gateway, fact)
    traffic.undisturbed()
