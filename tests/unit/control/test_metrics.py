"""What the lifecycle and the API's client measure."""

import asyncio
import socket

import pytest
from aiohttp import web
from kubernetes.aio.client import ApiClient, Configuration
from prometheus_client import REGISTRY

from errata.control.metrics import Meter
from errata.kubernetes.api import Api, Kind
from errata.lifecycle.state import Observed
from errata.steps import Failure
from tests.support.lifecycle.world import KNOWN, UNLEARNABLE, UNREADABLE, World, succeed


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


@pytest.mark.parametrize("restarted", [False, True])
def test_failures_are_not_counted_again_after_the_store_could_not_be_read(world, restarted):
    crash = Failure(reason="Crashed", message="No.")
    world.perform = lambda step: crash if step.task.kind == "train" else succeed(step)
    world.apply("moon", "Who?", "Aldrin")
    world.settle(until=lambda: world.phases()["moon"] == "Failed")
    if restarted:
        world.meter = Meter()
    for world.trouble in (UNREADABLE, None):
        world.reconcile()
    assert value("step_failures_total", stage="train") == 3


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


async def test_a_view_is_stale_from_a_failure_until_the_next_list(caplog):
    seen, listed = [], asyncio.Event()

    async def answer(request):
        if "watch" in request.query:
            seen.append(api.stale_seconds())
            listed.set()
            await asyncio.sleep(60)
        seen.append(api.stale_seconds())
        if len(seen) == 1:
            return web.Response(status=503, text="Away")
        return web.json_response({"items": [], "metadata": {"resourceVersion": "1"}})

    runner = web.ServerRunner(web.Server(answer, handler_cancellation=True), shutdown_timeout=0.1)
    await runner.setup()
    await web.SockSite(runner, listener := socket.create_server(("127.0.0.1", 0))).start()
    host = f"http://127.0.0.1:{listener.getsockname()[1]}"
    async with ApiClient(Configuration(host=host)) as client, asyncio.TaskGroup() as tasks:
        api = Api(client, "team")
        following = tasks.create_task(api.follow(Kind("v1", "pods"), dict, print, print))
        await listed.wait()
        following.cancel()
    await runner.cleanup()
    assert [each > 0 for each in seen] == [False, True, False]
    assert "Cannot follow pods" in caplog.text
