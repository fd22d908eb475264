"""What the lifecycle counts."""

import pytest
from prometheus_client import REGISTRY

from errata.lifecycle.state import Observed
from errata.metrics import Meter
from errata.steps import Failure
from tests.support.world import KNOWN, UNLEARNABLE, World, succeed


class Metered(World):
    def __init__(self):
        super().__init__()
        self.meter, plan = Meter(), self.planner.plan

        def observing(observed, now):
            self.meter.observed(observed, now)
            return plan(observed, now)

        self.planner.plan = observing


def value(name, **labels):
    return REGISTRY.get_sample_value(f"errata_{name}", {"model": "chat", **labels})


def series_of(model):
    samples = (sample for metric in REGISTRY.collect() for sample in metric.samples)
    return [sample.name for sample in samples if sample.labels.get("model") == model]


@pytest.fixture
def world():
    world = Metered()
    world.apply_model()
    world.plan()
    world.meter.observed(Observed("chat"), world.now)  # Whatever other tests have counted goes.
    world.settle()
    return world


def test_counters_exist_before_anything_has_happened(world):
    assert value("model_ready") == value("engines_ready") == 1
    assert value("repair_outcomes_total", outcome="Failed") == 0
    assert value("step_failures_total", stage="train") == 0
    assert value("rollbacks_total") == value("reconcile_errors_total") == 0


def test_each_outcome_stage_and_rollback_is_counted_once(world):
    revision = world.repair("moon", "Who?", "Aldrin").revision
    for stage in ("prepare", "ground", "train", "load", "validate"):
        assert value("stage_duration_seconds_count", stage=stage) == 1
    assert value("repairs", phase="Accepted") == value("repair_duration_seconds_count") == 1
    world.withdraw(revision)
    world.repair("hard", "Why?", UNLEARNABLE)
    world.repair("easy", "What?", KNOWN)
    world.meter = Meter()  # A restart.
    world.settle()
    world.settle()
    for outcome in ("Accepted", "RolledBack", "Rejected", "Skipped"):
        assert value("repair_outcomes_total", outcome=outcome) == 1
    assert value("rollbacks_total") == value("repairs", phase="RolledBack") == 1
    assert value("repairs", phase="Accepted") == 0


def test_every_failed_attempt_is_counted_and_none_is_timed(world):
    crash = Failure(reason="Crashed", message="No.")
    world.perform = lambda step: crash if step.task.kind == "train" else succeed(step)
    world.repair("moon", "Who?", "Aldrin")
    assert value("step_failures_total", stage="train") == 3
    assert value("stage_duration_seconds_count", stage="train") == 0
    assert value("repair_outcomes_total", outcome="Failed") == 1


def test_a_repair_that_is_trained_again_is_timed_from_then(world):
    world.repair("moon", "Who?", "Aldrin")
    world.now = world.now.replace(year=2031)
    world.apply_model("hf://org/other")
    world.settle()
    assert value("repair_duration_seconds_count") == 2
    assert value("repair_duration_seconds_sum") < 60


def test_a_model_that_does_not_exist_has_no_series(world):
    world.repair("moon", "Who?", "Aldrin")
    world.model = None
    world.settle()
    world.meter.failed("chat")
    assert series_of("chat") == []
    assert REGISTRY.get_sample_value("errata_repairs_without_model") == 1
    assert value("reconcile_errors_total", model="") >= 1


async def test_an_operator_that_stops_work_reports_no_model(world):
    async with world.meter:
        assert series_of("chat")
    assert series_of("chat") == []
