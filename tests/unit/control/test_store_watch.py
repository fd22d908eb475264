"""What the reconciler is shown of a directory store with damaged files, or with no room."""

import asyncio
import errno
import hashlib
import os
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest

from errata.control.store_watch import StoreWatch
from errata.engines.state import EngineFiles, EngineState, Replica
from errata.lifecycle.state import Observed, StepFiles
from errata.resources import ModelSource
from errata.resources.record import Record
from errata.steps import Failure, StepError
from errata.store import ADAPTER_GGUF, Store, directory, faults, manifest, stored_models
from errata.store.inspection import Inspector
from tests.store.samples import RESULT, publish, step

DIGEST = hashlib.sha256(b"weights").hexdigest()
FILES = {ADAPTER_GGUF: b"weights", "adapter_config.json": b"{}"}
MODEL = ModelSource.model_validate(
    {"metadata": {"name": "chat"}, "spec": {"source": {"uri": "hf://org/model"}}}
)


@pytest.fixture
def store(tmp_path):
    publish(store := Store(tmp_path, "chat"), "adapters", DIGEST, FILES)
    store.remove("steps", "any")
    return store


@pytest.fixture
def watch(store, tmp_path):
    return StoreWatch(tmp_path, "chat")


def failing(number):
    def fail(*_):
        raise OSError(number, os.strerror(number))

    return fail


def replace_by_another(path):
    (path / ADAPTER_GGUF).write_bytes(b"other")
    (path / "manifest.json").write_text(manifest.Manifest.of(path).model_dump_json())


HARM = {
    "flipped": lambda path: (path / ADAPTER_GGUF).write_bytes(b"weighty"),
    "cut": lambda path: (path / ADAPTER_GGUF).write_bytes(b"we"),
    "file missing": lambda path: (path / "adapter_config.json").unlink(),
    "manifest missing": lambda path: (path / "manifest.json").unlink(),
    "manifest garbled": lambda path: (path / "manifest.json").write_text("{"),
    "emptied": lambda path: (shutil.rmtree(path), path.mkdir()),
    "another adapter": replace_by_another,
}


@pytest.mark.parametrize("watched", [True, False])
@pytest.mark.parametrize("harm", HARM)
async def test_damage_is_found_by_the_next_look_or_the_first(store, watch, harm, watched):
    assert not (watched and watch.look())
    HARM[harm](store.path("adapters", DIGEST))
    assert watch.look()
    observed = await watch.observe(Observed("chat", MODEL))
    assert (observed.adapters, [*observed.damaged]) == (set(), [("adapters", DIGEST)])

    store.remove("adapters", DIGEST)
    publish(store, "adapters", DIGEST, FILES)
    observed = await watch.observe(Observed("chat", MODEL))
    assert (observed.adapters, observed.damaged) == ({DIGEST}, {})


def test_only_the_scrub_reads_what_has_not_been_written_to(store, monkeypatch):
    now = 0
    inspector = Inspector(store, lambda: now)
    inspector.look()
    inspector.scrub()
    monkeypatch.setattr(manifest, "sha256", lambda _: "0" * 64)
    assert not inspector.look()
    assert not inspector.scrub()[0]
    now = 24 * 3600
    assert inspector.scrub()[0]
    assert [*inspector.damaged()] == [("adapters", DIGEST)]


async def test_an_adapter_that_an_engine_failed_on_is_read_at_once(store, watch):
    HARM["flipped"](path := store.path("adapters", DIGEST))
    trouble = Failure(reason="Crashed", message=f"{path} does not match its manifest.")
    engine = EngineState(replicas=(Replica(EngineFiles(fingerprint="f" * 64), trouble=trouble),))
    assert (await watch.observe(Observed("chat", MODEL, engines=(engine,)))).damaged


def test_a_read_that_fails_or_is_wrong_once_is_not_damage(store, monkeypatch):
    inspector, sha256, wrong = Inspector(store), manifest.sha256, ["0" * 64]
    (store.path("adapters", DIGEST) / ADAPTER_GGUF).touch()
    monkeypatch.setattr(manifest, "sha256", failing(errno.EIO))
    assert not inspector.look()
    monkeypatch.setattr(manifest, "sha256", lambda path: wrong.pop() if wrong else sha256(path))
    assert not inspector.look()
    assert not wrong


@pytest.mark.parametrize("content", [b"", b'{"version": 1, "na', b"\xff\x00", b"[]"])
async def test_a_garbled_file_stops_nothing(store, watch, tmp_path, content):
    for name, file in ("a", "input.json"), ("b", "result.json"):
        store.write_step(step(name))
        store.write_result(name, RESULT)
        (store.path("steps", name) / file).write_bytes(content)
    (tmp_path / "v1/chat/record.json").write_bytes(content)
    observed = await watch.observe(Observed("chat", MODEL))
    assert (observed.store_failure, observed.record) == (None, Record())
    assert observed.steps["a"] == StepFiles(None)
    assert observed.steps["b"].result.failure.reason == "ResultCorrupt"


async def test_what_a_file_browser_leaves_is_no_part_of_the_store(watch, tmp_path):
    for folder in ("v1", "v1/chat/adapters", "v1/chat/steps"):
        (tmp_path / folder / ".DS_Store").write_bytes(b"Bud1")
    observed = await watch.observe(Observed("chat", MODEL))
    assert (observed.store_failure, observed.steps, observed.adapters) == (None, {}, {DIGEST})
    assert stored_models(tmp_path) == ["chat"]


async def test_a_look_that_hangs_leaves_the_loop_its_threads(watch, monkeypatch):
    loop, begun, freed = asyncio.get_running_loop(), asyncio.Event(), threading.Event()
    loop.set_default_executor(ThreadPoolExecutor(1))

    def hang(_):
        loop.call_soon_threadsafe(begun.set)
        freed.wait(5)
        freed.set()

    monkeypatch.setattr(faults, "require_room", hang)
    watching = asyncio.create_task(watch.run(lambda: None))
    await begun.wait()
    waited = await asyncio.to_thread(freed.is_set)
    watching.cancel()
    freed.set()
    assert not waited


async def test_a_newer_record_is_not_written_over(watch, tmp_path):
    (tmp_path / "v1/chat/record.json").write_text('{"version": 2}')
    observed = await watch.observe(Observed("chat", MODEL))
    assert observed.store_unreadable
    assert "newer release" in observed.store_failure.message


@pytest.mark.parametrize(
    ("number", "reason"),
    [(errno.ENOSPC, "StoreFull"), (errno.EDQUOT, "StoreFull"), (errno.EROFS, "StoreReadOnly")],
)
async def test_a_failed_write_is_shown_until_one_works(store, watch, monkeypatch, number, reason):
    store.write_record(Record(last_revision=1))
    with monkeypatch.context() as patch:
        patch.setattr(directory, "flush", failing(number))
        patch.setattr(faults, "try_writing", failing(number))
        with pytest.raises(StepError, match="cannot be written"):
            await watch.write(lambda store: store.write_record(Record(last_revision=2)))
        assert not watch.look()
        observed = await watch.observe(Observed("chat", MODEL))
    assert (observed.store_failure.reason, observed.record.last_revision) == (reason, 1)
    assert watch.look()
    assert (await watch.observe(Observed("chat", MODEL))).store_failure is None


@pytest.mark.parametrize("engine", ["engine", None])
async def test_only_the_result_of_a_step_that_asks_the_engine_is_news(store, watch, engine):
    store.write_step(step("work-1").model_copy(update={"engine": engine}))
    await watch.observe(Observed("chat", MODEL))
    await asyncio.to_thread(watch.look)
    store.write_result("work-1", RESULT)
    news = asyncio.Event()
    watching = asyncio.create_task(watch.run(news.set))
    with suppress(TimeoutError):
        await asyncio.wait_for(news.wait(), 10 if engine else 0.3)
    watching.cancel()
    assert news.is_set() == bool(engine)
