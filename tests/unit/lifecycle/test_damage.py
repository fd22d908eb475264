"""Adapters and bases that are corrupt or missing, and a store that is full or cannot be read."""

from datetime import timedelta

import pytest

from errata import steps
from errata.lifecycle import cleanup, state
from errata.lifecycle.state import StepFiles
from errata.resources import Adapter, Finding, Verdict
from errata.steps import Failure
from tests.support.lifecycle.world import FIGURES, FULL, UNREADABLE, World, sha, succeed

HARM = {"corrupt": "AdapterCorrupt", "lose": "AdapterMissing"}


def repeatably(step):
    """As real training is: the same lessons give the same digest."""
    if not isinstance(step.task, steps.TrainTask):
        return succeed(step)
    digest = sha(repr(step.task.lessons))
    return steps.Trained(adapter=Adapter(digest=digest, peft_digest=digest), figures=FIGURES)


@pytest.fixture(params=["llama.cpp", "vllm"])
def world(request, monkeypatch):
    """Shard 0 has a and b, in r1 and r2. Shard 1 has c."""
    monkeypatch.setattr(cleanup, "HISTORY", 4)
    world = World()
    world.compares, world.perform = True, repeatably
    world.apply_model(training={"shardSize": 2}, runtime={"engine": request.param})
    world.repair("a", "A?", note="one", paraphrases=["Ah?"])
    world.repair("b", "B?", "two")
    world.repair("c", "C?", "three")
    world.done.clear()
    return world


def answers(world):
    return [world.answer(question) for question in ("Ah?", "B?", "C?")]


def warnings(world):
    writes = (each for each in world.done if isinstance(each, state.WriteStatus))
    return {(w.resource.name, w.resource.status.reason) for w in writes if w.event == "Warning"}


def truthful(world):
    served = {route.repair.name for route in world.routes()}
    assert {name for name, phase in world.phases().items() if phase == "Accepted"} <= served


@pytest.mark.parametrize("harm", HARM)
def test_a_shard_is_rebuilt_as_a_new_revision_while_the_rest_serves(world, harm):
    damaged = world.revisions["chat-r2"]
    getattr(world, harm)(damaged.digest)
    world.reconcile()
    assert answers(world) == ["one", None, "three"]
    assert world.phases() == {"a": "Accepted", "b": "Training", "c": "Accepted"}
    assert warnings(world) == {(name, HARM[harm]) for name in ("chat", "chat-r2", "b")}
    assert damaged.digest not in world.engine.spec.files.adapters

    def unrouted_until_validated():
        truthful(world)
        assert world.answer("B?") is None or world.revisions["chat-r4"].validated

    world.settle(until=unrouted_until_validated)
    rebuilt = world.revisions["chat-r4"]
    assert (rebuilt.digest, rebuilt.spec.repairs) == (damaged.digest, damaged.spec.repairs)
    assert [route.revision for route in world.routes()] == ["chat-r4", "chat-r4", "chat-r3"]
    assert world.started("validate") == ["chat-r4-validate-1"]
    assert not world.started("evidence") + world.started("ground")
    assert set(world.phases().values()) == {"Accepted"}
    assert world.model.status.reason == "Serving"


def test_falling_back_does_not_revive_a_replaced_answer(world):
    world.repair("newer", "B?", "deux")
    world.corrupt(world.revisions["chat-r4"].digest)
    world.reconcile()
    assert answers(world) == ["one", None, "three"]
    world.settle()
    assert answers(world) == ["one", "deux", "three"]
    assert world.phases()["b"] == "Superseded"


def test_a_rollback_to_a_damaged_revision_rebuilds_that(world):
    world.repair("newer", "B?", "deux")
    world.corrupt(world.revisions["chat-r2"].digest)
    world.settle()
    assert answers(world) == ["one", "deux", "three"]
    assert ("chat-r2", "AdapterCorrupt") in warnings(world)
    world.withdraw("chat-r4")
    assert answers(world) == [None, None, "three"]
    world.settle(until=lambda: truthful(world))
    assert answers(world) == ["one", "two", "three"]


def test_an_edit_waits_for_the_rebuild_before_it_is_asked(world):
    lost = world.revisions["chat-r3"].digest
    world.lose(lost)
    world.apply("c", "C?", "trois")
    world.settle(until=lambda: world.started("ground"))
    assert world.answer("C?") == "three"
    world.settle()
    assert world.answer("C?") == "trois"


def test_files_that_come_back_in_time_serve_again(world):
    world.apply_model(**world.model.spec.model_dump(exclude={"source"}) | {"suspend": True})
    world.lose(digest := world.revisions["chat-r3"].digest)
    world.settle()
    assert world.answer("C?") is None
    world.adapters.add(digest)
    world.settle()
    assert (world.answer("C?"), world.started("train")) == ("three", [])


def test_a_shard_that_is_rejected_whole_is_trained_request_by_request(world):
    def perform(step):
        if isinstance(step.task, steps.ValidateTask) and not step.task.trials:
            findings = [Finding(reason="ControlBroken", message="No.")]
            verdict = Verdict(digest=step.task.adapter.digest, accepted=False, findings=findings)
            return steps.Validated(verdict=verdict)
        return repeatably(step)

    world.perform = perform
    world.corrupt(world.revisions["chat-r2"].digest)
    world.settle(until=lambda: truthful(world))
    assert world.revisions["chat-r4"].status.phase == "Rejected"
    assert answers(world) == ["one", "two", "three"]
    assert not world.started("evidence")


@pytest.mark.parametrize(("times", "phase"), [(1, "Accepted"), (3, "Failed")])
def test_a_damaged_candidate_is_trained_again_but_not_for_ever(world, times, phase):
    world.apply("d", "D?", "four")
    for number in range(4, 4 + times):
        name = f"chat-r{number}"
        world.settle(until=lambda n=name: n in world.revisions and world.revisions[n].digest)
        world.corrupt(world.revisions[name].digest)
    world.settle()
    assert world.revisions["chat-r4"].status.reason == "AdapterCorrupt"
    assert world.phases()["d"] == phase


@pytest.mark.parametrize(("harm", "reason"), [("corrupt", "BaseCorrupt"), ("lose", "BaseMissing")])
def test_a_base_is_prepared_again_at_its_commit_while_the_engine_serves(world, harm, reason):
    world.model.status.base.commit = "abc"
    world.settle()
    getattr(world, harm)(world.model.fingerprint)
    world.reconcile()
    assert (world.model.status.reason, world.model.status.ready_replicas) == (reason, 1)
    assert answers(world) == ["one", "two", "three"]
    world.settle()
    assert [task.commit for task in world.tasks("prepare")] == ["abc"]
    assert (world.model.status.reason, world.started("train")) == ("Serving", [])


def test_everything_comes_back_after_the_whole_store_is_lost(world):
    world.apply("d", "D?", "four")
    world.settle(until=lambda: world.started("train"))
    world.wipe_store()
    world.settle(until=lambda: truthful(world))
    assert [*answers(world), world.answer("D?")] == ["one", "two", "three", "four"]
    assert not world.started("evidence")


@pytest.mark.parametrize("stage", ["ground", "train", "validate"])
def test_a_full_store_is_waited_for_however_long(world, stage):
    world.apply("d", "D?", "four")
    world.settle(until=lambda: world.started(stage))
    world.trouble = FULL
    world.apply("e", "E?", "five")
    for _ in range(5):
        world.now += timedelta(hours=1)
        world.settle()
    waiting = world.model, world.requests["d"], world.requests["e"]
    assert {each.status.reason for each in waiting} == {"StoreFull"}
    assert answers(world) == ["one", "two", "three"]
    world.trouble = None
    world.settle()
    assert set(world.phases().values()) == {"Accepted"}
    assert world.model.status.reason == "Serving"


def test_rollback_and_deletion_free_a_full_store(world):
    world.trouble = FULL
    world.withdraw("chat-r2")
    del world.requests["c"]
    world.settle()
    assert answers(world) == ["one", None, None]
    assert world.phases() == {"a": "Accepted", "b": "RolledBack"}
    assert world.adapters == {world.revisions["chat-r1"].digest}
    world.trouble = None
    world.settle()
    assert world.requests["b"].metadata.uid in world.record.retired


def test_a_step_that_finds_no_room_is_not_an_attempt(world):
    world.perform = lambda step: (
        Failure(reason="StoreFull", message="No room.")
        if step.task.kind == "train"
        else succeed(step)
    )
    world.apply("d", "D?", "four")
    world.settle(until=lambda: len(world.started("train")) > 4)
    world.run_jobs()
    world.reconcile()
    assert {world.model.status.reason, world.requests["d"].status.reason} == {"StoreFull"}
    world.perform = succeed
    world.settle()
    assert world.answer("D?") == "four"


def test_an_unreadable_store_changes_statuses_only(world):
    world.trouble = UNREADABLE
    world.withdraw("chat-r2")
    world.settle()
    assert answers(world) == ["one", None, "three"]
    assert (world.model.status.reason, world.phases()["b"]) == ("StoreUnreachable", "RolledBack")
    assert {type(each) for each in world.done} == {state.WriteStatus}


def test_a_status_that_is_lost_meanwhile_is_not_made_up(world):
    world.trouble = UNREADABLE
    world.lose_status()
    world.settle()
    assert world.model.status.reason == "StoreUnreachable"
    world.trouble = None
    world.settle()
    assert (answers(world), world.started("train")) == (["one", "two", "three"], [])


def test_a_step_with_a_damaged_input_is_made_anew(world):
    world.apply("d", "D?", "four")
    world.settle(until=lambda: world.started("train"))
    world.steps["chat-r4-train-1"] = StepFiles(None)
    world.settle()
    assert (world.answer("D?"), world.started("train")) == ("four", ["chat-r4-train-1"] * 2)


def test_an_outage_does_not_take_the_place_of_why_a_source_failed(world):
    world.perform = lambda _: Failure(reason="SourceNotFound", message="No.", permanent=True)
    world.apply_model("hf://org/typo")
    for world.trouble in (None, UNREADABLE, None):
        world.settle()
    assert world.model.status.reason == "SourceNotFound"
