"""Chat goes on where policy allows, the status says why, and it all recovers unaided."""

import asyncio
import time
from contextlib import AsyncExitStack

import openai
import psycopg
import pytest

from tests.gateway.gateway import get, until
from tests.gateway.history.test_history import questions
from tests.gateway.reviewing import decide, lease
from tests.support.asking import MOON

CAUSES = {"stopped": "it cannot be reached", "frozen": "it does not answer"}
TICKET = {"extra_headers": {"Prefer": "respond-async"}}
outages = pytest.mark.parametrize("outage", CAUSES)


async def status(gateway):
    ready = await get(gateway.client, f"{gateway.url}/readyz")
    assert ready["status"] == "ok"
    return ready["history"]


async def says(gateway, wanted):
    began = time.monotonic()
    async with asyncio.timeout(60):
        while await status(gateway) != wanted:
            await asyncio.sleep(0.05)
    print(f"The status said {wanted!r} after {time.monotonic() - began:.1f} s")


def gate(gateway, policy):
    rules = [{"name": "dose", "phrases": ["dose"], "where": "question"}]
    gateway.set_review(rules=rules, holds={"enabled": True, "onTimeLimit": policy})


@outages
async def test_an_outage_loses_nothing_that_was_acknowledged(gateway, postgres, outage):
    before, _ = await gateway.ask("Before")
    await gateway.flag(before, rating="up", note="Kept")
    gate(gateway, "failClosed")
    tickets = [(await gateway.ask(f"Which dose {n}?", **TICKET))[0].id for n in range(2)]
    decided, leased = await lease(gateway.reviewer), await lease(gateway.reviewer)
    await decide(gateway.reviewer, decided, "edit", text="Decided before")
    assert await status(gateway) == "ok"

    with getattr(postgres, outage)():
        # These begin before the gateway has noticed. Only the gated one waits for that.
        gated = asyncio.create_task(gateway.ask("A dose?"))
        during, headers = await gateway.ask(MOON["question"])
        assert headers["x-errata-repair"] == "moon"
        if outage == "frozen":
            assert (gated.done(), await status(gateway)) == (False, "ok")
        with pytest.raises(openai.InternalServerError, match="is withheld"):
            await gated
        await says(gateway, CAUSES[outage])

        gate(gateway, "failOpen")
        assert (await gateway.ask("Any dose?"))[1]["x-errata-review"] == "released"
        for call in (
            gateway.flag(during, answer="Her"),
            get(gateway.reviewer, "/history"),
            get(gateway.client, f"/tickets/{tickets[0]}"),
            get(gateway.reviewer, "/review/queue"),
            decide(gateway.reviewer, leased, "edit", text="Decided after"),
        ):
            with pytest.raises(openai.InternalServerError, match=CAUSES[outage]) as raised:
                await call
            assert (raised.value.status_code, raised.value.code) == (503, "history_unavailable")

    await says(gateway, "ok")
    await decide(gateway.reviewer, leased, "edit", text="Decided after")
    collected = [await get(gateway.client, f"/tickets/{each}") for each in tickets]
    texts = [each["choices"][0]["message"]["content"] for each in collected]
    assert texts == ["Decided before", "Decided after"]
    assert (await get(gateway.client, f"/history/{before.id}"))["feedback"][0]["note"] == "Kept"
    assert (await gateway.flag(during, answer="Her"))["status"] == "flagged"
    assert (await questions(gateway.reviewer))[:2] == ["Any dose?", MOON["question"]]
    assert (await lease(gateway.reviewer))["messages"][0]["content"] == "Any dose?"


@outages
async def test_a_gateway_starts_and_stops_without_its_database(start, postgres, outage):
    async with asyncio.timeout(90), AsyncExitStack() as afterwards, start() as first:
        await questions(first.reviewer)
        afterwards.enter_context(getattr(postgres, outage)())
        async with start() as second:
            assert (await second.ask(MOON["question"]))[1]["x-errata-repair"] == "moon"
            await says(second, CAUSES[outage])
        await first.ask("Still answered")


async def test_a_gateway_that_began_without_a_database_takes_it_up(start, server, history_url):
    def run(statement):
        with psycopg.connect(f"{server}/postgres", autocommit=True) as connection:
            connection.execute(statement.format(history_url.rpartition("/")[2]))

    run("DROP DATABASE {}")
    async with start() as gateway:
        # The second time, it has lost its tables, as on a new volume.
        for question in ("One", "Two"):
            await says(gateway, "its database, user or tables do not exist")
            await until(lambda: gateway.services.history._away)
            await gateway.ask(question)
            run("CREATE DATABASE {}")
            await says(gateway, "ok")
            assert await questions(gateway.reviewer) == [question]
            run("DROP DATABASE {} WITH (FORCE)")
