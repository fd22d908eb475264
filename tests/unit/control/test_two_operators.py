"""One story, with a crash after each of its actions, or a second operator stalled before each."""

from datetime import timedelta

import pytest

from tests.support.lifecycle.watched import Watched
from tests.support.lifecycle.world import HARMFUL

STORY = (
    lambda world: (world.apply("a", "P?", "one"), world.apply("b", "Q?", note="two")),
    lambda world: world.apply("c", "R?", HARMFUL),
    lambda world: world.apply("a", "P?", "three"),
    lambda world: world.requests.pop("b"),
    lambda world: world.apply_model("hf://org/other"),
)


def passes(world):
    """Tell the story. It pauses before each pass that has something to do."""
    for event in STORY:
        event(world)
        idle = 0
        while idle < 3:
            world.now += timedelta(seconds=2)
            busy = bool(world.plan().actions)
            if busy:
                yield
            world.reconcile()
            world.run_jobs()
            world.roll_engine()
            idle = 0 if busy else idle + 1


def outcome(world):
    world.converge()
    return world.phases(), sorted((r.repair.name, r.repair.answer) for r in world.routes())


def ready():
    world = Watched()
    world.apply_model()
    world.settle()
    return world


def test_a_crash_after_every_action_changes_nothing_but_the_time():
    world, calm = ready(), ready()
    for event in STORY:
        event(calm), event(world)
        for _ in range(1000):
            done = len(world.done)
            world.now += timedelta(seconds=2)
            world.crash(1, halfway=True)
            before = dict(world.jobs), world.engines
            world.run_jobs()
            world.roll_engine()
            if (done, before) == (len(world.done), (world.jobs, world.engines)):
                break
        assert outcome(world) == outcome(calm)
        assert world.record.last_revision <= calm.record.last_revision


@pytest.mark.parametrize("lag", [0, 1, 5, 1000])
@pytest.mark.parametrize("written", [False, True])
def test_a_second_operator_that_lags_by_some_passes_changes_nothing(lag, written):
    """If it has `written` its statuses before it stalls, no conflict stops the rest of its pass."""
    world, calm, waiting = ready(), ready(), []
    for _ in passes(calm):
        pass
    for _ in passes(world):
        waiting.append(stalled := world.stall())
        if written:
            world.resume(stalled, sum(hasattr(each, "resource") for each in stalled.actions))
        if len(waiting) > lag:
            world.resume(waiting.pop(0))
    for stalled in waiting:
        world.resume(stalled)
        world.converge()
    assert outcome(world) == outcome(calm)
    assert world.record.last_revision == calm.record.last_revision


def test_files_that_a_late_operator_removes_are_made_again():
    """Names are digests, so what it planned to remove can be in use again by then."""
    world, late = ready(), []

    def forget():
        world.requests.clear()
        world.model = None

    def again():
        world.apply_model()
        world.apply("a", "P?", "one")

    for event in (again, lambda: world.apply_model("hf://org/other"), forget):
        event()
        for _ in range(40):
            world.now += timedelta(seconds=2)
            late.append(stalled := world.stall())
            world.resume(stalled, sum(hasattr(each, "resource") for each in stalled.actions))
            world.reconcile()
            world.run_jobs()
            world.roll_engine()
    again()
    for stalled in (each for each in late if each.actions):
        world.converge()
        world.resume(stalled)
        assert outcome(world) == ({"a": "Accepted"}, [("a", "one")])
    assert world.harmed
