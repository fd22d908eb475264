"""Files that are damaged before llama.cpp starts, or under it."""

import asyncio
import hashlib
import json
import os

import pytest

from errata.engines.interface import BASE
from errata.engines.llama_cpp import LlamaCpp
from errata.engines.state import EngineFiles, Setup
from errata.resources import Serving
from errata.steps import StepError
from errata.store import ADAPTER_GGUF, BASE_GGUF, Store, manifest
from errata_sidecar import keeper as keeping
from errata_sidecar.keeper import Keeper
from tests.store.samples import publish

FINGERPRINT, DIGEST = "f" * 64, hashlib.sha256(b"weights").hexdigest()


@pytest.fixture
def engine(tmp_path):
    store, config = Store(tmp_path, "chat"), json.dumps({"base_model_name_or_path": FINGERPRINT})
    publish(store, "bases", FINGERPRINT)
    files = {"adapter_config.json": config.encode(), ADAPTER_GGUF: b"weights"}
    publish(store, "adapters", DIGEST, files)
    held = EngineFiles(fingerprint=FINGERPRINT, adapters=[DIGEST])
    return LlamaCpp(Setup(model="chat", files=held, serving=Serving()), store, tmp_path, 0)


@pytest.fixture
async def keeper(engine):
    await (keeper := Keeper(engine, Process(engine))).fetch()
    await restart(keeper)
    return keeper


class Process:
    """The API of an engine that can be stopped and started."""

    def __init__(self, engine):
        self.running, self.adapters = True, [{"id": 0, "path": str(adapter(engine))}]

    async def call(self, *_):
        if not self.running:
            raise TimeoutError
        return self.adapters


async def restart(keeper):
    for keeper.api.running in (False, True):
        await keeper.look()
    await keeper.catch_up()


def adapter(engine):
    return engine.store.path("adapters", DIGEST) / ADAPTER_GGUF


async def test_an_adapter_is_hashed_again_only_after_a_change(engine, monkeypatch):
    sha256, hashed, checked = manifest.sha256, [], {}
    monkeypatch.setattr(manifest, "sha256", lambda path: hashed.append(path.name) or sha256(path))
    for _ in range(2):
        await Keeper(engine, None, checked).fetch()
    assert hashed.count(ADAPTER_GGUF) == 1
    adapter(engine).write_text("damaged!")
    with pytest.raises(StepError, match="does not match"):
        await Keeper(engine, None, checked).fetch()


async def test_it_does_not_start_on_a_base_that_was_written_to(engine):
    (engine.base / BASE_GGUF).write_text("weighty")
    with pytest.raises(StepError, match="does not match"):
        await Keeper(engine, None).fetch()


async def test_the_next_request_does_not_get_an_adapter_that_was_damaged(engine, keeper):
    adapter(engine).touch()
    assert (await keeper.holding(DIGEST)).state == "held"
    adapter(engine).write_text("damaged!")
    assert (await keeper.holding(DIGEST)).reason == "FileCorrupt"
    assert (await keeper.holding(BASE)).state == "held"


async def test_what_was_loaded_serves_on_when_its_files_are_removed(engine, keeper):
    engine.store.remove_all()
    assert [(await keeper.holding(each)).state for each in (BASE, DIGEST)] == ["held"] * 2


async def test_nothing_is_answered_once_the_mapped_base_has_changed(engine, keeper):
    (engine.base / BASE_GGUF).write_text("damaged!")
    engine.store.remove_all()
    assert [(await keeper.holding(each)).state for each in (BASE, DIGEST)] == ["loading"] * 2


async def test_a_damaged_adapter_that_was_loaded_is_not_cured_by_mending_its_file(engine, keeper):
    adapter(engine).write_text("damaged!")
    await restart(keeper)
    adapter(engine).write_text("weights")
    assert (await keeper.holding(DIGEST)).reason == "FileCorrupt"
    await restart(keeper)
    assert (await keeper.holding(DIGEST)).state == "held"


async def test_a_restart_between_two_polls_clears_a_spoiled_base(engine, keeper, monkeypatch):
    monkeypatch.setattr(keeping, "_POLL_SECONDS", 3600)
    os.utime(engine.base / BASE_GGUF, (0, 0))
    assert keeper.spoiled
    running = asyncio.create_task(keeper.run())
    await asyncio.sleep(0.1)
    keeper.api.running = False
    assert await keeper.until(lambda: not keeper.up, 10)
    keeper.api.running = True
    assert await keeper.until(lambda: keeper.ready and not keeper.spoiled, 10)
    running.cancel()
