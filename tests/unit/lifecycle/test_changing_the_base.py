"""A new source.uri, and sources that cannot be repaired."""

import pytest

from errata.engines.state import EngineState, Replica
from errata.lifecycle import state
from errata.resources import RETRY_ANNOTATION, Unrepairable
from errata.steps import Failure
from tests.support.lifecycle.world import HARMFUL, succeed

OLD, NEW = "hf://org/model", "hf://org/other"
NO_ROOM = Failure(reason="Unschedulable", message="Insufficient nvidia.com/gpu.")


@pytest.fixture
def world(world):
    world.repair("a", "Q?", "A")
    world.repair("b", "R?", note="B")
    return world


def serving(world):
    return world.model.status.base.uri


def condition(world, kind):
    return next(each for each in world.model.status.conditions if each.type == kind)


def without_a_gap(world):
    """Both repairs are routed, to a ready engine that holds their adapter."""
    fingerprint = world.model.status.base.fingerprint
    ready = [r.files for engine in world.engines for r in engine.replicas if r.url]
    (files,) = (each for each in ready if each.fingerprint == fingerprint)
    assert (world.answer("Q?"), world.answer("R?")) == ("A", "B")
    if world.model.spec.runtime.restarts_to_load:
        assert {route.digest for route in world.routes()} <= set(files.adapters)


def midway(world):
    """With one of the two repairs through."""
    world.apply_model(NEW, training={"shardSize": 1})
    world.settle(until=lambda: getattr(world.model.status.successor, "active_revisions", None))
    assert serving(world) == OLD


def preparing(world, **fields):
    def perform(step):
        output = succeed(step)
        if step.task.kind == "prepare":
            output.base = output.base.model_copy(update=fields)
        return output

    world.perform = perform


def test_the_old_base_serves_until_the_repairs_are_through_on_the_new(world):
    old = set(world.adapters)
    for uri in (NEW, OLD):
        world.apply_model(uri)
        world.settle(until=lambda: without_a_gap(world))
        assert (serving(world), world.model.status.successor) == (uri, None)
        assert world.phases() == {"a": "Accepted", "b": "Accepted"}
        assert (len(world.bases), sum(bool(each.spec) for each in world.engines)) == (1, 1)
        assert uri == OLD or not old & world.adapters
    assert len(world.tasks("evidence")) == 1


def test_settings_that_come_with_the_source_leave_the_old_engine_alone(world):
    world.done.clear()
    runtime = {"engine": "vllm", "args": ["--tensor-parallel-size=2"], "thinking": True}
    world.apply_model(NEW, runtime=runtime, training={"recipe": "classic"})
    world.settle(until=lambda: without_a_gap(world))
    assert {each.engine_index for each in world.done if isinstance(each, state.RunEngine)} == {1}
    assert world.second.spec.runtime.engine == "vllm"


def test_an_old_engine_that_starts_afresh_keeps_its_settings(world):
    before, world.engine = world.engine.spec.runtime, EngineState()
    world.apply_model(NEW, runtime={"engine": "ollama", "contextSize": 512})
    world.reconcile()
    assert world.engine.spec.runtime == before


def test_an_old_engine_that_is_down_is_not_said_to_serve(world):
    midway(world)
    spec = world.engine.spec
    world.engine = EngineState(spec, (Replica(spec.files, trouble=NO_ROOM, placed=False),))
    world.reconcile()
    assert world.model.status.message.startswith("The old base is down.")


@pytest.mark.parametrize(
    "edit", [{"answer": HARMFUL}, {"answer": "B", "approved": False}, {"note": "Perhaps?"}]
)
def test_an_answer_that_is_served_despite_an_edit_ends_only_if_the_user_says_so(world, edit):
    world.repair("a", "Q?", **edit)
    world.apply_model(NEW)
    world.settle(until=lambda: without_a_gap(world))
    assert (serving(world), world.model.status.reason) == (OLD, "RepairsWouldBeLost")
    assert ": a (" in world.model.status.message

    world.apply_model(NEW, baseChange="replace")
    world.reconcile()
    assert (serving(world), world.answer("Q?"), world.answer("R?")) == (NEW, None, "B")


def test_a_withdrawn_edit_is_served_on_neither_base(world):
    world.repair("a", "Q?", "Wrong")
    world.repair("b", "R?", "Later")
    midway(world)
    world.withdraw("chat-r3")
    world.settle()
    assert world.answer("Q?") != "Wrong"
    world.apply_model(NEW, baseChange="replace")
    world.settle()
    assert (world.answer("Q?"), world.answer("R?")) == (None, "Later")


def test_withdrawing_a_revision_of_the_old_base_still_rolls_its_repair_back(world):
    world.apply_model(NEW)
    world.settle()
    world.withdraw("chat-r1")
    assert world.answer("Q?") is None
    world.settle()
    assert world.phases() == {"a": "RolledBack", "b": "Accepted"}


def test_an_edit_meanwhile_cannot_take_another_repair_s_question(world):
    world.apply_model(NEW)
    world.settle(until=lambda: world.model.status.successor)
    assert world.repair("b", "Q?", "Newest").reason == "ScopeConflict"
    without_a_gap(world)


def test_without_room_it_says_so_and_only_the_user_chooses_downtime(world):
    first = world.model.status.base.fingerprint
    world.engine_trouble = lambda spec: (
        NO_ROOM if spec.files.fingerprint != first and world.engine.replicas else None
    )
    world.apply_model(NEW)
    world.settle(until=lambda: without_a_gap(world))
    assert (serving(world), condition(world, "Stalled").reason) == (OLD, "NoRoomForBoth")
    assert "spec.baseChange" in world.model.status.message

    world.apply_model(NEW, baseChange="replace")
    world.reconcile()
    assert (serving(world), world.routes(), world.engine.spec) == (NEW, [], None)
    world.settle()
    world.settle()
    without_a_gap(world)


def test_going_back_midway_needs_no_training(world):
    midway(world)
    trained = world.started("train")
    world.apply_model(OLD)
    world.settle(until=lambda: without_a_gap(world))
    assert (world.started("train"), world.second.spec, len(world.bases)) == (trained, None, 1)
    assert set(world.phases().values()) == {"Accepted"}


def test_what_is_new_or_edited_meanwhile_is_accepted_only_once_it_is_served(world):
    def accepted_is_served():
        for request in world.requests.values():
            if request.phase == "Accepted":
                assert world.answer(request.spec.question) == request.answer
        assert world.answer("Q?") in ("A", "Edited")

    midway(world)
    world.apply("a", "Q?", "Edited")
    world.apply("c", "S?", "C")
    world.settle(until=accepted_is_served)
    assert [world.answer(question) for question in ("Q?", "R?", "S?")] == ["Edited", "B", "C"]


def test_what_is_undone_meanwhile_does_not_come_back(world):
    midway(world)
    world.withdraw("chat-r1")
    world.settle()
    assert (serving(world), world.answer("Q?")) == (NEW, None)
    assert world.phases() == {"a": "RolledBack", "b": "Accepted"}


def test_a_skipped_duplicate_does_not_take_its_original_s_place(world):
    world.repair("c", "S?", "C")
    assert world.repair("twin", "S?", "known").reason == "AlreadyCorrect"
    world.apply_model(NEW)
    world.settle(until=lambda: serving(world) == NEW)
    assert world.answer("S?") == "C"


@pytest.mark.parametrize("change", ["overlap", "replace"])
def test_the_wordings_that_a_repair_took_over_go_with_it(world, change):
    world.repair("a", "Q?", "A", paraphrases=["Q, reworded?"])
    world.repair("newer", "Q?", "Newer")
    world.apply_model(NEW, baseChange=change)
    world.settle()
    assert world.answer("Q, reworded?") == "Newer"


def test_a_failed_step_holds_the_takeover_back(world):
    broken = Failure(reason="OutOfMemory", message="No.", permanent=True)
    world.perform = lambda step: broken if step.task.kind == "train" else succeed(step)
    world.apply_model(NEW)
    world.settle(until=lambda: without_a_gap(world))
    assert (serving(world), world.model.status.reason) == (OLD, "RepairsWouldBeLost")
    assert world.requests["a"].status.message.endswith("still served on the old base.")

    world.perform = succeed
    world.apply_model(NEW, annotations={RETRY_ANNOTATION: "1"})
    world.settle(until=lambda: without_a_gap(world))
    assert serving(world) == NEW


def test_a_base_that_cannot_be_repaired_serves_but_ends_no_repair_unasked(world):
    preparing(world, unrepairable=Unrepairable(reason="Quantised", message="It is quantised."))
    world.apply_model(NEW)
    world.settle(until=lambda: without_a_gap(world))
    assert world.model.status.reason == "RepairsWouldBeLost"

    world.apply_model(NEW, baseChange="replace")
    world.settle()
    repairable = condition(world, "Repairable")
    assert (repairable.status, repairable.reason) == ("False", "Quantised")
    assert condition(world, "Ready").status == "True"
    assert not world.second.spec.files.repairable
    assert {each.status.reason for each in world.requests.values()} == {"NotRepairable"}


def test_an_engine_that_cannot_load_the_base_is_not_started(world):
    preparing(world, engines=["vllm"])
    world.apply_model(NEW, runtime={"engine": "vllm"})
    world.settle()
    world.apply_model(NEW, runtime={"engine": "ollama"})
    world.settle()
    assert condition(world, "Stalled").reason == "EngineCannotLoad"
    assert world.second.spec.runtime.engine == "vllm"


def test_a_base_whose_files_are_lost_is_fetched_at_its_commit(world):
    preparing(world, commit="abc123")
    world.apply_model(NEW)
    world.settle()
    trained = world.started("train")
    world.bases.clear()
    world.settle()
    assert [task.commit for task in world.tasks("prepare")] == [None, None, "abc123"]
    assert (world.answer("Q?"), world.started("train")) == ("A", trained)
