"""A restore adds to the history that is there, and leaves out what has been erased since."""

import asyncio
import io
import time

import pytest

from errata_gateway.history import erasures, tables, transfer
from errata_gateway.history.database import Database
from tests.gateway.gateway import get, post


async def dumped(gateway):
    await gateway.services.history.catch_up()
    stream = io.BytesIO()
    await gateway.services.history.query(lambda database: transfer.dump(database, stream))
    return stream.getvalue()


async def load(gateway, content, name="backup"):
    history = gateway.services.history
    await history.query(lambda database: transfer.load(database, name, io.BytesIO(content)))


async def questions(gateway):
    return [entry["question"] for entry in (await get(gateway.admin, "/history"))["data"]]


async def reviewed(gateway, question, verdict="approve", **more):
    reply, _ = await gateway.ask(question, **more)
    await gateway.decide(verdict)
    return reply


def rows(content, table):
    return [line for line in content.splitlines() if line.startswith(f'["{table.name}"'.encode())]


@pytest.fixture
async def earlier(start, tmp_path):
    async with start(history=f"sqlite:///{tmp_path}/earlier.db") as gateway:
        gateway.set_review(rules=[{"name": "all", "pattern": "."}])
        first = await reviewed(gateway, "First?", client=gateway.other)
        await gateway.flag(first, gateway.other, answer="Flagged")
        await reviewed(gateway, "Second?")
        return await dumped(gateway)


async def test_chats_that_came_before_the_restore_stay_the_newest(earlier, gateway):
    gateway.set_review(rules=[{"name": "all", "pattern": "."}])
    await reviewed(gateway, "Third?")
    await load(gateway, earlier)
    await reviewed(gateway, "Fourth?")
    assert await questions(gateway) == ["Fourth?", "Third?", "Second?", "First?"]
    entries = (await get(gateway.admin, "/history"))["data"]
    assert entries[-1]["feedback"][0]["answer"] == "Flagged"

    def pairs(database: Database):
        joined = tables.items.join(tables.texts).join(tables.decisions)
        return database.read(
            joined.select().with_only_columns(tables.items.c.completion, tables.texts.c.document)
        )

    decided = await gateway.services.history.query(pairs)
    assert sorted(completion for completion, _ in decided) == sorted(e["id"] for e in entries)
    assert all(completion in text for completion, text in decided)


async def test_what_the_history_has_already_is_not_doubled_or_reopened(gateway):
    gateway.set_review(rules=[{"name": "all", "pattern": "."}])
    await gateway.ask("First?")
    async with asyncio.timeout(20):
        while not rows(waiting := await dumped(gateway), tables.tasks):
            await asyncio.sleep(0.05)
    await gateway.decide("approve")
    before = await dumped(gateway)
    await load(gateway, waiting)
    await load(gateway, before, "another")
    after = await dumped(gateway)
    for table in (tables.completions, tables.items, tables.tasks, tables.decisions):
        assert len(rows(after, table)) == len(rows(before, table)), table.name
    assert len(rows(after, tables.accesses)) == len(rows(before, tables.accesses)) + 2


@pytest.mark.parametrize("field", ["completion", "owner", "user"])
async def test_what_was_erased_since_does_not_return(gateway, field):
    gateway.set_review(rules=[{"name": "all", "pattern": "."}])
    secret = await reviewed(gateway, "I am Sam Roe?", client=gateway.other, user="sam")
    flagged = (await gateway.flag(secret, gateway.other, answer="Order 7"))["repair"]
    await reviewed(gateway, "Harmless?")
    request, backup = gateway.cache.requests[flagged], await dumped(gateway)
    named = {"completion": secret.id, "owner": "client-other", "user": "sam"}
    await post(gateway.admin, "/review/erasures", {field: named[field]})
    await gateway.ask("Since?", gateway.other, user="sam")

    await load(gateway, backup)
    assert await questions(gateway) == ["Since?", "Harmless?"]
    after = await dumped(gateway)
    assert b"Sam Roe" not in after
    assert b"Order 7" not in after

    made = request.metadata.creation_timestamp.timestamp()
    entry = {"completion": secret.id, "sender": "client-other", "users": [erasures.digest("sam")]}
    origins = [
        transfer.Origin(uid="on another cluster", made=made, **entry),
        transfer.Origin(uid="later", made=time.time(), **entry | {"completion": "other"}),
    ]
    found = await gateway.services.history.query(lambda db: transfer.erased(db, origins))
    assert found == ["on another cluster"]
