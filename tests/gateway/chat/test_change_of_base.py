"""Replicas of two checkpoints under one model's name, each behind a real sidecar."""

import asyncio

import openai
import pytest

from errata.engines.sidecar import OTHER_BASE, Client
from errata.resources import ActiveRevision
from tests.gateway.engine import BASE, KEY, Engine
from tests.gateway.gateway import get, until
from tests.support.asking import MOON

QUESTION = MOON["question"]
NEW_BASE, NEW_ADAPTER = "b" * 64, "a" * 64


@pytest.fixture
async def successor(gateway):
    made = await Engine([NEW_ADAPTER], NEW_BASE).start()
    made.say = lambda _, adapter: MOON["answer"] if adapter else "New base."
    gateway.cache.engines["chat"].insert(0, made.url)
    yield made
    await made.stop()


def take_over(gateway):
    cache = gateway.cache
    revision = cache.revisions["chat-r1"].model_copy(deep=True)
    revision.metadata.name, revision.spec.base_fingerprint = "chat-r2", NEW_BASE
    revision.status.adapter.digest = revision.status.verdict.digest = NEW_ADAPTER
    cache.put(revision)
    model = cache.models["chat"].model_copy(deep=True)
    model.status.base.fingerprint = NEW_BASE
    model.status.active_revisions = [ActiveRevision(shard=0, revision="chat-r2")]
    cache.put(model)


async def said(gateway, question):
    completion, headers = await gateway.ask(question)
    return completion.choices[0].message.content, headers["x-errata-weights"]


async def test_only_replicas_of_the_served_base_answer(gateway, engine, successor):
    assert await said(gateway, "word " * 300_000) == ("Base.", "base")
    assert await said(gateway, QUESTION) == (MOON["answer"], "chat-r1")
    take_over(gateway)
    assert await said(gateway, "Hello") == ("New base.", "base")
    assert await said(gateway, QUESTION) == (MOON["answer"], "chat-r2")
    assert (len(engine.received), len(successor.received)) == (2, 2)
    assert (await get(gateway.admin, "/repairs/moon"))["status"]["phase"] == "Accepted"


async def test_another_base_s_replica_is_neither_ready_nor_lacking(gateway, engine, successor):
    digest, model = engine.adapters[1], gateway.cache.models["chat"]
    engine.keeper.held.remove(digest)
    assert (await gateway.ask(QUESTION))[1]["x-errata-reason"] == "adapter-not-loaded"
    successor.keeper.held.add(digest)
    assert not await gateway.services.engines.has_adapter(model, digest)

    model.spec.runtime.queue_seconds, gateway.cache.engines["chat"] = 0, [successor.url]
    with pytest.raises(openai.InternalServerError, match="No engine of chat is ready"):
        await gateway.ask(QUESTION)


async def test_a_replica_that_is_loading_says_that_it_has_another_base(gateway, successor):
    successor.keeper.ready = False
    client = Client(gateway.services.engines.session, successor.url, KEY)
    async with await client.chat(b"{}", None, BASE) as response:
        assert response.status == OTHER_BASE


async def test_queued_requests_are_decided_again(gateway, successor):
    gateway.cache.engines["chat"] = [successor.url]
    asking = asyncio.gather(said(gateway, QUESTION), said(gateway, "Hello"))
    await until(lambda: gateway.services.engines._other_base_until)
    take_over(gateway)
    assert await asking == [(MOON["answer"], "chat-r2"), ("New base.", "base")]


@pytest.mark.parametrize("ending", ["answers", "is wrong", "is stopped"])
async def test_a_request_at_the_old_adapter_is_decided_again(gateway, engine, successor, ending):
    gateway.cache.models["chat"].spec.runtime.queue_seconds = 0
    engine.gate.clear()
    asking = asyncio.create_task(said(gateway, QUESTION))
    await until(lambda: engine.received)
    take_over(gateway)
    if ending == "is stopped":
        await engine.stop()
    elif ending == "is wrong":
        engine.say = lambda *_: "Neil"
    engine.gate.set()
    assert await asking == (MOON["answer"], "chat-r2")
    assert len(engine.received) == 1
