"""The limits on what piles up behind answers that are released at once."""

import asyncio
import time

import pytest
import pytest_asyncio
from aiohttp import web

from tests.limits.gateway import chat, running

pytestmark = pytest.mark.asyncio(loop_scope="module")

# One process cannot be sent the default of 2,000 a second.
RATE = 1200


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def gateway(tmp_path_factory):
    review = {"logprobs": False, "verifier": {"model": "chat"}}
    directory = tmp_path_factory.mktemp("gateway")
    async with running(directory, review=review, requests_per_minute=RATE) as gateway:
        yield gateway
        await gateway.routes()


async def test_a_key_s_requests_are_bounded_in_rate(gateway):
    for _ in range(RATE):
        assert (await gateway.call("/v1/models", key="reviewer")).status == 200
    async with asyncio.timeout(200):
        while (reply := await gateway.call("/v1/models", key="reviewer")).status == 200:
            pass
    reply.refuses(429, f"{RATE} requests")


async def test_a_key_s_flags_past_200_are_queued(gateway):
    statuses = []
    for number in range(201):
        made = (await gateway.ask(chat(f"Who is {number}?"), key="client")).json["id"]
        flag = {"completion_id": made, "rating": "down", "note": "\U0001f600" * 8000}
        statuses.append((await gateway.call("/v1/feedback", flag, "client")).json["status"])
    assert statuses == ["flagged"] * 200 + ["queued"]


async def test_the_history_keeps_the_newest_million_entries(gateway):
    def held():
        return gateway.execute("SELECT count(*), sum(owner = 'copy') FROM errata_completions")

    await gateway.call("/v1/history?limit=1")  # Nothing is then yet to be written.
    row = dict.fromkeys(("owner", "model", "weights", "reason"), "'copy'")
    row |= {"id": "printf('%07d', i)", "created": time.time(), "document": "'{}'"}
    gateway.fill("completions", 1_000_001, row)
    async with asyncio.timeout(200):
        while held() != [(1_000_000, 1_000_000)]:
            await asyncio.sleep(2)


async def test_the_later_stages_are_left_out_past_256_answers(gateway):
    async def never():
        await asyncio.Event().wait()
        yield b""

    def stall_the_verifier(body, adapter):
        return web.Response(body=never()) if body.get("top_logprobs") else usual(body, adapter)

    usual, gateway.engine.say, sent = gateway.engine.say, stall_the_verifier, 0
    async with asyncio.timeout(200):
        while "too many answers are waiting" not in gateway.log():
            assert (await gateway.ask(chat("a" * 30_000))).status == 200
            sent += 1
    assert sent > 256
