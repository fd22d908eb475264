"""The forecast of an urgent repair's next steps."""

from dataclasses import replace

import pytest

from errata.engines.state import Replica
from errata.lifecycle.state import Job, StartStep
from errata.resources import BULK_LABELS
from errata.steps import Failure
from tests.support.lifecycle.world import KNOWN, succeed


def passes(world):
    """Returns each plan until the world has settled."""
    plans, reconcile = [], world.reconcile

    def recorded():
        plans.append(reconcile())
        return plans[-1]

    world.reconcile = recorded
    world.settle()
    return plans


@pytest.mark.parametrize("engine", ["llama.cpp", "vllm", "ollama"])
def test_a_step_is_foreseen_without_a_gap_until_it_starts(world, engine):
    world.apply_model(runtime={"engine": engine})
    world.repair("a", "Q?", "A")
    world.apply("b", "R?", "B")
    expected, foreseen = set(), []
    for plan in passes(world):
        started = {action.step.name for action in plan.actions if isinstance(action, StartStep)}
        now = {step.name for step in plan.upcoming}
        assert expected <= now | started
        assert not now & started
        foreseen += sorted(now - expected)
        expected = now
    assert not expected
    # This world's engine is ready as soon as it has a replica, which leaves no time to wait in.
    validate = [] if engine == "llama.cpp" else ["chat-r2-validate-1"]
    assert foreseen == ["chat-r2-train-1", *validate]
    assert world.answer("R?") == "B"


def test_validation_is_foreseen_once_a_replica_starts_with_the_candidate(world):
    world.repair("a", "Q?", "A")
    world.apply("b", "R?", "B")
    world.settle(until=lambda: len(world.engine.spec.files.adapters) == 2)
    assert not world.plan().upcoming
    starting = Replica(world.engine.spec.files)
    world.engine = replace(world.engine, replicas=(*world.engine.replicas, starting))
    assert [step.name for step in world.plan().upcoming] == ["chat-r2-validate-1"]


def test_a_skipped_request_leaves_no_forecast(world):
    world.repair("a", "Q?", KNOWN)
    assert not world.plan().upcoming


def test_bulk_work_is_not_foreseen(world):
    world.apply("a", "Q?", "A")
    world.requests["a"].metadata.labels = BULK_LABELS
    assert not any(plan.upcoming for plan in passes(world))
    assert world.answer("Q?") == "A"


@pytest.mark.parametrize("trouble", [None, Failure(reason="Unschedulable", message="No room.")])
def test_nothing_is_foreseen_while_a_step_is_held_up(world, trouble):
    world.perform = lambda step: (
        Job(trouble=trouble) if step.task.kind == "ground" else succeed(step)
    )
    world.apply("a", "Q?", "A")
    world.settle(until=lambda: world.started("ground"))
    world.run_jobs()
    assert bool(world.plan().upcoming) == (trouble is None)
