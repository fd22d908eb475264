"""One GPU is enough."""

from datetime import timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from errata.lifecycle import state
from errata.lifecycle.state import Job
from errata.steps import Failure
from tests.support.asking import MOON, RETURNS
from tests.support.lifecycle.gpu_world import EnginePod, GpuWorld
from tests.support.lifecycle.world import HARMFUL, succeed

ON_CPU, ON_SPARE, ON_THE_ENGINE_S = (False, True), (True, True), (True, False)


def world_with(gpus, device="auto", engine="llama.cpp"):
    world = GpuWorld(gpus)
    world.apply_model(training={"device": device}, runtime={"engine": engine})
    world.settle()
    world.starts = 0
    return world


def yields(world):
    return sum(isinstance(action, state.YieldGpu) for action in world.done)


def hang_training(world):
    world.perform = lambda step: world.jobs[step.name] if "train" in step.name else succeed(step)
    world.apply("moon", **MOON)
    world.settle(until=lambda: world.ran)


@pytest.mark.parametrize(
    ("gpus", "device", "where"),
    [
        (1, "auto", ON_CPU),
        (2, "auto", ON_SPARE),
        (2, "cpu", ON_CPU),
        (2, "gpu", ON_SPARE),
        (2, "yield", ON_SPARE),
        (1, "yield", ON_THE_ENGINE_S),
    ],
)
def test_where_training_runs(gpus, device, where):
    world = world_with(gpus, device)
    assert world.repair("moon", **MOON).phase == "Accepted"
    assert world.ran == [where]
    assert world.model.status.reason == "Serving"


def test_with_no_spare_gpu_a_batch_takes_one_restart_and_a_rejection_no_other():
    world = world_with(1)
    world.apply("moon", **MOON)
    world.apply("returns", **RETURNS)
    world.settle()
    assert (set(world.phases().values()), world.starts) == ({"Accepted"}, 1)

    world.apply_model(training={"shardSize": 2})
    assert world.repair("harmful", "Why?", HARMFUL).phase == "Rejected"
    assert world.starts == 2


def test_with_a_spare_gpu_the_old_replica_serves_until_the_new_one_does():
    world = world_with(2)
    world.repair("moon", **MOON)
    assert not any(
        each.spec.unavailable for each in world.done if isinstance(each, state.RunEngine)
    )


def test_replicas_that_never_had_a_gpu_do_not_hold_a_rollout_up():
    world = world_with(1)
    world.apply_model(runtime={"replicas": 3})
    world.repair("moon", **MOON)
    allowed = [each.spec.unavailable for each in world.done if isinstance(each, state.RunEngine)]
    assert allowed[-3:] == [0, 3, 0]


@pytest.mark.parametrize("engine", ["vllm", "ollama"])
def test_the_other_engines_do_not_restart(engine):
    world = world_with(1, engine=engine)
    assert (world.repair("moon", **MOON).phase, world.starts) == ("Accepted", 0)


def test_a_candidate_that_cannot_load_restores_the_earlier_engine():
    world = world_with(1)
    world.repair("moon", **MOON)
    before = world.engine.spec.files
    crash = Failure(reason="Crashed", message="No memory.", permanent=True)
    world.engine_trouble = lambda pod: crash if len(pod.files.adapters) > 1 else None
    assert world.repair("returns", **RETURNS).phase == "Failed"
    assert (world.engine.spec.files, world.engine.settled) == (before, True)


def test_a_step_that_fails_on_the_gpu_is_tried_on_the_cpu():
    world = world_with(2)
    failure = Failure(reason="OutOfMemory", message="CUDA.")
    world.perform = lambda step: failure if step.gpu and "train" in step.name else succeed(step)
    assert world.repair("moon", **MOON).phase == "Accepted"
    assert world.ran == [ON_SPARE, ON_CPU]


@pytest.mark.parametrize("device", ["auto", "gpu"])
def test_a_step_gives_way_to_an_engine_that_has_lost_its_gpu(device):
    world = world_with(2, device)
    hang_training(world)
    world.gpus, world.pods = 1, [EnginePod(world.engine.spec.files)]
    world.roll_engine()
    started = world.now
    world.settle(until=lambda: world.engine.urls)
    assert world.engine.urls
    assert world.now == started


def test_waiting_for_a_gpu_ends_at_the_deadline_and_never_stops_the_engine():
    world = world_with(1, "gpu")
    status = world.repair("moon", **MOON)
    assert (status.phase, status.reason, world.starts) == ("Failed", "Unschedulable", 0)


def test_a_yielded_engine_says_so_and_returns_with_no_operator():
    world = world_with(1, "yield")
    hang_training(world)
    world.reconcile()
    assert (world.model.status.reason, world.engine.urls) == ("Yielded", [])
    world.now += timedelta(hours=1)
    world.jobs = {name: Job(ended=True) for name in world.jobs}
    for _ in range(2):
        world.roll_engine()
    assert world.engine.urls


@pytest.mark.parametrize(("wins", "phase", "count"), [(1, "Accepted", 2), (9, "Failed", 3)])
def test_an_engine_yields_again_if_it_got_the_gpu_back_but_not_for_ever(wins, phase, count):
    world = world_with(1, "yield")
    world.engine_wins = wins
    assert (world.repair("moon", **MOON).phase, yields(world)) == (phase, count)
    assert world.engine.settled


@given(
    st.integers(1, 2),
    st.sampled_from(["auto", "cpu", "yield"]),
    st.sampled_from(["llama.cpp", "vllm"]),
    st.lists(st.one_of(st.integers(0, 4), st.sampled_from(["jobs", "engine"])), max_size=60),
)
def test_it_converges_however_crashes_and_scheduling_interleave(gpus, device, engine, turns):
    world = world_with(gpus, device, engine)
    world.apply("moon", **MOON)
    for turn in turns:
        world.now += timedelta(seconds=1)
        if turn == "jobs":
            world.run_jobs()
        elif turn == "engine":
            world.roll_engine()
        else:
            world.reconcile(crash_after=turn or None)
    world.settle()
    assert world.answer(MOON["question"]) == MOON["answer"]
    assert world.engine.settled
    assert device == "yield" or not yields(world)
