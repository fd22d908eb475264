"""The reconciler on an S3 store: its requests, its sweeps, and outages."""

import asyncio
import threading
from contextlib import asynccontextmanager
from datetime import timedelta

import pytest

from errata.control.custody import Home
from errata.control.ownership import Installation
from errata.control.reconciler import Reconciler
from errata.engines.state import EngineState
from errata.lifecycle.state import Job
from errata.resources import ModelSource
from tests.store.relay import Reply
from tests.store.samples import NOW, RESULT, publish, step
from tests.support.lifecycle.installed import HERE, installed

DELETED = b'{"installation": "here", "deleted": true}'
DIGEST = "a" * 64


class Platform:
    """One ModelSource, whose Jobs start and never end."""

    def __init__(self):
        document = {"metadata": {"name": "chat"}, "spec": {"source": {"uri": "hf://org/model"}}}
        self.model, self.events, self.running = ModelSource.model_validate(document), [], {}

    async def resources(self, name):
        return self.model if name == "chat" else None, [], []

    async def write_status(self, resource):
        self.model = resource

    async def announce(self, resource, kind, reason, message):
        self.events.append((resource.name, kind, reason))

    async def jobs(self, name, model):
        return dict(self.running) if model else {}

    async def start_job(self, model, step):
        self.running[step.name] = Job()

    async def stand_by(self, model, upcoming):
        pass

    async def engine(self, name, model, place):
        return EngineState()


@pytest.fixture
def platform():
    return Platform()


@pytest.fixture
def reconciler(platform, s3_store, tmp_path):
    return Reconciler(platform, tmp_path / "operator", Home(HERE))


@asynccontextmanager
async def running(reconciler):
    async with asyncio.TaskGroup() as tasks, asyncio.timeout(30):
        task = tasks.create_task(reconciler.run())
        reconciler.notice("chat")
        yield
        task.cancel()


async def until(check):
    while not check():
        await asyncio.sleep(0.02)


async def test_a_pass_asks_no_more_for_more_adapters(reconciler, s3_store, relay):
    s3_store.write_step(step("a"))
    for name in range(10):
        publish(s3_store, "adapters", str(name), {"adapter.gguf": b"weights"})
    relay.requests.clear()
    assert len((await reconciler.observe("chat")).adapters) == 10
    assert len(relay.requests) == 5 + 2


async def test_an_outage_at_the_start_is_announced_once_and_outlived(
    reconciler, platform, relay, objects, caplog
):
    objects.put("v1/deleted/record.json", b'{"lastRevision": 1}')
    objects.put("v1/deleted/owner.json", DELETED)
    relay.answer = lambda _: Reply(503)
    async with running(reconciler):
        await until(lambda: caplog.text.count("Reconciling chat failed") >= 2)
        assert "Listing the store failed" in caplog.text
        assert platform.events == [("chat", "Warning", "StoreUnreachable")]
        assert not platform.running
        relay.mend()
        await until(lambda: platform.running and "v1/deleted/record.json" not in objects.listing())


async def test_a_store_that_hangs_does_not_hold_the_event_loop(reconciler, platform, relay):
    freed, waits = threading.Event(), []

    def hang(request):
        waits.append(freed.wait(5))
        return relay.forward(request)

    relay.answer = hang
    async with running(reconciler):
        await until(lambda: len(relay.requests) >= 2)
        freed.set()
        await until(lambda: platform.running)
    assert all(waits)


async def test_leftovers_are_swept_only_while_no_step_runs(reconciler, platform, s3_store, objects):
    leftover, later = f"v1/chat/bases/{DIGEST}/model.gguf", NOW + timedelta(minutes=11)
    await reconciler.reconcile("chat", NOW)
    objects.put(leftover, b"weights")
    await reconciler.reconcile("chat", later)
    assert leftover in objects.listing()

    (name,) = platform.running
    s3_store.write_result(name, RESULT)
    platform.running[name] = Job(ended=True)
    await reconciler.reconcile("chat", later)
    assert leftover not in objects.listing()


async def test_a_deleted_model_with_only_leftovers_is_swept(reconciler, objects):
    objects.put(leftover := f"v1/deleted/bases/{DIGEST}/model.gguf", b"weights")
    assert await reconciler.reconcile("deleted", NOW) is None
    assert objects.listing() == [leftover], "it may be another installation's upload"

    objects.put("v1/deleted/owner.json", DELETED)
    assert await reconciler.reconcile("deleted", NOW) is None
    assert objects.listing() == []


async def test_two_namespaces_on_one_prefix_leave_each_other_alone(s3_store, objects, tmp_path):
    elsewhere = Installation("other", "namespace other")
    with (
        installed(tmp_path / "one.db", tmp_path / "one") as one,
        installed(tmp_path / "two.db", tmp_path / "two", elsewhere) as two,
    ):
        await one.add_model()
        await one.repair("a", "one")
        before = objects.listing()
        await two.settle()
        await two.add_model()
        assert two.cache.models["chat"].status.reason == "StoreNotOwned"
        await two.database.delete_model(two.cache.models["chat"])
        await two.settle()
        assert "namespace here" in two.home.unexplained["chat"]
        assert objects.listing() == before

        objects.put("v1/chat/adapters/mine/notes.txt", b"mine")
        await one.database.delete_model(one.cache.models["chat"])
        await one.settle()
        assert objects.listing() == ["v1/chat/adapters/mine/notes.txt", "v1/chat/owner.json"]


async def test_a_sweep_that_is_refused_holds_nothing_up(reconciler, platform, relay, caplog):
    relay.spoil("GET", "?uploads", lambda _: Reply(403))
    await reconciler.reconcile("chat", NOW)
    assert platform.running
    assert "refused ListMultipartUploads" in caplog.text
