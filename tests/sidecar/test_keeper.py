"""The sidecar on a socket, with a real store and an engine that fails on demand."""

import asyncio
import json
import secrets
import shutil
import socket
from contextlib import AsyncExitStack

import aiohttp
import pytest

from errata.engines import fusing
from errata.engines.endpoint import Endpoint, EngineError
from errata.engines.interface import BASE, Engine
from errata.engines.sidecar import (
    ADAPTER_HEADER,
    ALONE,
    IN_TURN,
    JUDGE_HEADER,
    NOT_HELD,
    NOT_READY,
    STEP_HEADER,
    TOGETHER,
    Client,
)
from errata.engines.state import EngineFiles, Setup
from errata.resources import Serving
from errata.steps import StepError
from errata.store import ADAPTER_PEFT, Store
from errata_sidecar import keeper as keeping
from errata_sidecar.server import serve
from tests.gateway.gateway import until

FINGERPRINT = "f" * 64


class Faulty(Engine):
    base_files = ()

    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.loaded, self.refused, self.gate = {BASE}, set(), asyncio.Event()
        self.gate.set()

    def arguments(self):
        return []

    async def held(self, api):
        return set(self.loaded)

    async def load(self, api, weights):
        await self.gate.wait()
        if weights in self.refused:
            raise EngineError(500, "The rank is too high.")
        self.loaded.add(weights)

    async def unload(self, api, weights):
        self.loaded.remove(weights)

    async def request(self, api, body, weights):
        raise EngineError(418, f"Asked {weights}.")

    async def render(self, api, body):
        return None


class Rig:
    def __init__(self, root):
        self.root, self.store = root, Store(root, "chat")
        files = EngineFiles(fingerprint=FINGERPRINT)
        setup = Setup(model="chat", files=files, serving=Serving(engine="vllm"))
        self.engine = Faulty(setup, self.store, root, 0)
        self.keeper = keeping.Keeper(self.engine, Endpoint(None, "", ""))

    def publish(self, base=FINGERPRINT):
        staged = self.root / (digest := secrets.token_hex(32))
        staged.mkdir()
        (staged / "adapter_config.json").write_text(json.dumps({"base_model_name_or_path": base}))
        (staged / ADAPTER_PEFT).write_text(digest)
        self.store.publish(staged, "adapters", digest)
        return digest

    async def status(self, digest):
        async with await self.client.chat(b'{"messages": []}', digest) as response:
            return response.status

    async def outcome(self, digest):
        async with asyncio.timeout(20):
            while (holding := await self.client.holding(digest)).state == "loading":
                await asyncio.sleep(0.02)
        return holding


@pytest.fixture
async def rig(tmp_path, monkeypatch):
    monkeypatch.setattr(keeping, "_POLL_SECONDS", 0.1)
    rig = Rig(tmp_path)
    async with AsyncExitStack() as stack:
        listener = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
        await stack.enter_async_context(serve(rig.keeper, "key", listener))
        rig.url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        rig.session = await stack.enter_async_context(aiohttp.ClientSession())
        rig.client = Client(rig.session, rig.url, "key")
        rig.running = asyncio.create_task(rig.keeper.run())
        stack.callback(rig.running.cancel)
        await until(lambda: rig.keeper.ready)
        yield rig


async def test_it_follows_the_store_but_unloads_nothing_that_is_in_use(rig):
    digest = rig.publish()
    assert (await rig.outcome(digest)).state == "held"
    with rig.keeper.using(digest):
        rig.store.remove("adapters", digest)
        await asyncio.sleep(0.4)
        assert digest in rig.engine.loaded
    await until(lambda: rig.engine.loaded == {BASE})
    assert await rig.status(digest) == NOT_HELD


async def test_an_engine_that_forgot_is_not_ready_until_it_has_everything_again(rig):
    digest = rig.publish()
    await rig.outcome(digest)
    rig.engine.gate.clear()
    rig.engine.loaded = {BASE}
    await until(lambda: not rig.keeper.ready)
    assert [await rig.status(each) for each in (digest, None)] == [NOT_READY] * 2
    rig.engine.gate.set()
    await until(lambda: rig.keeper.ready)
    assert await rig.status(digest) == 418


async def test_bad_adapters_fail_with_the_cause_and_spoil_nothing(rig):
    rig.engine.gate.clear()
    good = rig.publish()
    await asyncio.sleep(0.3)
    refused, foreign, corrupt = rig.publish(), rig.publish("e" * 64), rig.publish()
    rig.engine.refused = {refused}
    (rig.store.path("adapters", corrupt) / ADAPTER_PEFT).write_text("0" * 64)
    rig.engine.gate.set()
    outcomes = [await rig.outcome(digest) for digest in (refused, foreign, corrupt)]
    assert [each.reason for each in outcomes] == ["LoadFailed", "OtherBase", "FileCorrupt"]
    assert "rank is too high" in outcomes[0].message
    assert (rig.engine.loaded, rig.keeper.ready) == ({BASE, good}, True)
    assert await rig.status(corrupt) == NOT_HELD


async def test_an_adapter_that_is_damaged_later_is_unloaded_until_it_is_made_again(
    rig, monkeypatch
):
    monkeypatch.setattr(keeping, "_RETRY_SECONDS", 0.2)
    await rig.outcome(digest := rig.publish())
    (file := rig.store.path("adapters", digest) / ADAPTER_PEFT).write_text("damaged")
    assert await rig.status(digest) == NOT_HELD
    await until(lambda: rig.engine.loaded == {BASE})
    assert await rig.status(None) == 418
    file.write_text(digest)
    await until(lambda: digest in rig.keeper.held)
    assert await rig.status(digest) == 418


async def test_a_failed_load_is_tried_again(rig, monkeypatch):
    monkeypatch.setattr(keeping, "_RETRY_SECONDS", 0.2)
    rig.engine.refused = {digest := rig.publish()}
    assert (await rig.outcome(digest)).state == "failed"
    rig.engine.refused = set()
    await until(lambda: digest in rig.keeper.held)


async def test_a_store_outage_changes_nothing_even_if_the_engine_restarts(rig, monkeypatch):
    def unreachable(_):
        raise StepError("StoreUnreachable", "No route.")

    digest = rig.publish()
    await rig.outcome(digest)
    monkeypatch.setattr(rig.store, "names", unreachable)
    await asyncio.sleep(0.4)
    assert await rig.status(digest) == 418
    rig.engine.loaded = {BASE}
    await until(lambda: digest in rig.engine.loaded)


async def test_a_base_that_does_not_load_ends_it(rig):
    rig.engine.loaded, rig.engine.refused = set(), {BASE}
    with pytest.raises(StepError, match="rank is too high"):
        await asyncio.wait_for(rig.running, 20)


async def test_only_its_own_routes_answer_and_only_probes_need_no_key(rig):
    async def status(method, path, key):
        headers = {"Authorization": f"Bearer {key}"}
        async with rig.session.request(method, rig.url + path, headers=headers) as response:
            return response.status

    for path in ("/v1/load_lora_adapter", "/invocations", "/api/create", "/lora-adapters"):
        assert await status("POST", path, "key") == 404
    for path in ("/v1/chat/completions", "/render"):
        assert await status("POST", path, "wrong") == 401
    assert await status("GET", f"/adapters/{FINGERPRINT}", "") == 401
    assert [await status("GET", path, "") for path in ("/alive", "/ready")] == [200, 200]


async def test_free_space_is_checked_before_anything_is_written(tmp_path):
    base, workspace = tmp_path / "base", tmp_path / "workspace"
    base.mkdir()
    workspace.mkdir()
    with (base / "model.gguf").open("wb") as sparse:
        sparse.truncate(shutil.disk_usage(tmp_path).free * 2 // 3)
    with pytest.raises(StepError, match="GiB free"):
        await fusing.fused(base, tmp_path, workspace).__aenter__()
    (base / "model.gguf").unlink()
    assert list(workspace.iterdir()) == []


@pytest.mark.parametrize(
    ("headers", "adapted", "fields"),
    [
        ({}, False, {}),
        ({}, True, {"reuse": False}),
        ({JUDGE_HEADER: "1"}, False, {"reuse": True}),
        ({JUDGE_HEADER: "1"}, True, {"reuse": False}),
        ({STEP_HEADER: ALONE}, False, {"reuse": False}),
        ({STEP_HEADER: ALONE}, True, {"reuse": False}),
        ({STEP_HEADER: IN_TURN}, True, {"reuse": True}),
        ({STEP_HEADER: TOGETHER}, True, {"reuse": True}),
    ],
)
async def test_only_a_client_of_the_base_follows_the_prompt_cache_setting(
    rig, monkeypatch, headers, adapted, fields
):
    sent = []

    async def request(api, body, weights):
        return {}

    async def post_chat(body, path):
        sent.append(json.loads(body))
        raise EngineError(418, "Asked.")

    monkeypatch.setattr(rig.engine, "request", request)
    monkeypatch.setattr(Faulty, "reusing_prompt", {"reuse": True})
    monkeypatch.setattr(rig.keeper.api, "post_chat", post_chat)
    monkeypatch.setattr(rig.engine, "fresh_prompt", lambda: {"reuse": False})
    if adapted:
        headers = headers | {ADAPTER_HEADER: rig.publish()}
    await rig.outcome(headers.get(ADAPTER_HEADER, BASE))
    async with await rig.client.post_chat(b"{}", headers):
        assert sent == [fields]
