"""The history. tests/postgres runs these on PostgreSQL too."""

import asyncio
import time
from concurrent.futures import ThreadPoolExecutor

import openai
import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from errata_gateway import history
from errata_gateway.history import spool, tables
from errata_gateway.history.database import Database, Lookup
from tests.gateway.gateway import FOUND, get, until
from tests.support.asking import MOON, user


@pytest.fixture
def database(history_url):
    database = Database(history_url, days=30, most_entries=3)
    yield database
    database.engine.dispose()


async def questions(client, **query):
    found = await get(client, "/history", **query)
    return [entry["messages"][-1]["content"] for entry in found["data"]]


async def test_an_entry_holds_what_was_asked_answered_and_decided(gateway):
    thinking = {"chat_template_kwargs": {"enable_thinking": True}}
    completion, _ = await gateway.ask(MOON["question"].lower(), extra_body=thinking)
    expected = {
        "owner": "client",
        "model": "chat",
        "messages": user(MOON["question"].lower()),
        "answer": "Buzz Aldrin",
        "finish_reason": "stop",
        "thinking": {"requested": True, "effective": False},
        "weights": "chat-r1",
        "repair": "moon",
        "scope": MOON["question"],
        "reason": "exact",
    }
    assert expected.items() <= (await get(gateway.client, f"/history/{completion.id}")).items()


async def test_any_text_comes_back_as_it_was(gateway):
    question = "a\x00b'); DROP TABLE errata_completions; -- 語 %s \\u0000"
    completion, _ = await gateway.ask(question)
    assert (await gateway.flag(completion, note=question))["status"] == "flagged"
    assert await questions(gateway.reviewer) == [question]
    with pytest.raises(openai.BadRequestError):
        await get(gateway.reviewer, "/history", model="\x00")


async def test_files_and_huge_conversations_are_not_kept(gateway):
    await gateway.ask([{"type": "image_url", "image_url": {"url": "data:image/png;base64,AA"}}])
    await gateway.ask("word " * 300_000)
    huge, image = (await get(gateway.reviewer, "/history"))["data"]
    assert (huge["messages"], huge["unfit"], huge["answer"]) == (None, "too-long", "Base.")
    assert image["messages"] == user([{"type": "image_url"}])


async def test_it_is_paged_and_filtered(gateway):
    for question in ("One", "Two", MOON["question"], "Four"):
        await gateway.ask(question)
    first = await get(gateway.reviewer, "/history", limit=3)
    rest = await get(gateway.reviewer, "/history", limit=3, after=first["last_id"])
    assert [(len(page["data"]), page["has_more"]) for page in (first, rest)] == [
        (3, True),
        (1, False),
    ]
    assert await questions(gateway.reviewer, weights="base") == ["Four", "Two", "One"]
    assert await questions(gateway.reviewer, repair="moon") == [MOON["question"]]
    assert await questions(gateway.reviewer, since=time.time() + 60) == []


async def test_a_client_sees_only_its_own(gateway, monkeypatch):
    monkeypatch.setattr(history, "_REPLICA_SECONDS", 0)
    mine, _ = await gateway.ask("Mine")
    await gateway.ask("Theirs", gateway.other)
    await gateway.flag(mine, gateway.reviewer, note="For staff only")
    assert await questions(gateway.other) == ["Theirs"]
    assert await questions(gateway.reviewer) == ["Theirs", "Mine"]
    assert await questions(gateway.reviewer, owner="client") == ["Mine"]
    assert (await get(gateway.client, f"/history/{mine.id}"))["feedback"] == []
    with pytest.raises(openai.PermissionDeniedError):
        await questions(gateway.other, owner="client")
    for attempt in (get(gateway.other, f"/history/{mine.id}"), gateway.flag(mine, gateway.other)):
        with pytest.raises(openai.NotFoundError):
            await attempt


async def evidence(client, completion):
    (given,) = (await get(client, f"/history/{completion.id}"))["feedback"]
    return given["evidence"]


async def test_evidence_outlives_its_request_and_only_reviewers_see_it(start, database):
    reading = {"source": "https://example.org/", "excerpt": "It is\x00 Her.", "sure": True}
    found = FOUND | {"query": "Who?", "readings": [reading], "errors": ["One search failed."]}
    async with start() as one, start() as other:
        first, merged, later = [(await one.ask("Who?", one.other))[0] for _ in range(3)]
        name = (await one.flag(first, one.other))["repair"]
        assert await evidence(one.reviewer, first) is None
        one.report(name, "AwaitingApproval", kind="web", outcome="Inconclusive")
        assert (await evidence(one.reviewer, first))["outcome"] == "Inconclusive"
        await one.flag(merged, one.other)
        one.report(name, "AwaitingApproval", **found)
        one.services.writer.delete(one.cache.requests[name])
        assert (await one.flag(later, one.other))["repair"] == name

        assert not database.expire()
        shown = [await evidence(other.reviewer, each) for each in (first, merged, later)]
        assert shown == [found, found, None]
        for path in ("/history", f"/history/{first.id}"):
            assert "Her" not in str(await get(other.other, path))

    with database.engine.begin() as connection:
        connection.execute(tables.completions.update().values(created=0))
    database.expire()
    with database.engine.connect() as connection:
        assert connection.execute(sa.select(tables.evidence)).all() == []


def test_a_gateway_that_lags_does_not_bring_back_older_evidence(database):
    database.migrate()
    for generation, document in [(1, "a"), (2, "b"), (2, "c"), (1, "a")]:
        database.add_evidence([Lookup("uid", generation, document)])
    with database.engine.connect() as connection:
        assert connection.scalars(sa.select(tables.evidence.c.document)).all() == ["c"]


async def test_feedback_finds_an_answer_that_another_replica_has_just_given(start):
    async with start() as one, start() as other:
        for _ in range(3):
            completion, _ = await one.ask("Hello")
            assert (await other.flag(completion, rating="up"))["status"] == "recorded"


async def test_stopping_writes_the_queue(start):
    async with start() as gateway:
        await asyncio.gather(*(gateway.ask(str(number)) for number in range(30)))
    async with start() as gateway:
        assert len(await questions(gateway.reviewer, limit=100)) == 30


async def test_entries_go_when_too_old_or_too_many(gateway, database):
    completions = [(await gateway.ask(question))[0] for question in "12345"]
    await gateway.flag(completions[3], rating="up")
    with database.engine.begin() as connection:
        fourth = tables.completions.update().where(tables.completions.c.id == completions[3].id)
        connection.execute(fourth.values(created=time.time() - 31 * 86_400))
    assert await questions(gateway.reviewer) == ["5", "3", "2", "1"]

    assert not database.expire()
    assert await questions(gateway.reviewer) == ["5", "3"]
    with database.engine.connect() as connection:
        assert connection.scalar(sa.select(sa.func.count()).select_from(tables.feedback)) == 0


async def test_chat_goes_on_while_the_database_fails_and_its_queue_is_bounded(
    gateway, database, monkeypatch, caplog
):
    def rename(old, new):
        with database.engine.begin() as connection:
            connection.exec_driver_sql(f"ALTER TABLE {old} RENAME TO {new}")

    await questions(gateway.reviewer)
    await gateway.services.history.query(Database.expire)
    monkeypatch.setattr(spool, "MOST_BYTES", 1500)
    rename("errata_completions", "away")
    for question in ("Private", "x" * 2000):
        assert (await gateway.ask(question))[0].choices[0].message.content == "Base."
    with pytest.raises(openai.InternalServerError, match="history database"):
        await questions(gateway.reviewer)
    await until(lambda: "1 entries were dropped" in caplog.text)

    rename("away", "errata_completions")
    await until(lambda: not gateway.services.history.trouble)
    assert await questions(gateway.reviewer) == ["Private"]
    assert "Private" not in caplog.text


def test_the_migrations_make_the_tables(database):
    database.migrate()
    database.migrate()
    with database.engine.connect() as connection:
        context = MigrationContext.configure(connection, opts={"version_table": "errata_version"})
        assert compare_metadata(context, tables.metadata) == []


def test_gateways_can_open_a_new_database_together(history_url):
    databases = [Database(history_url, days=30, most_entries=3) for _ in range(4)]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(Database.migrate, databases)) == [None] * 4
    for database in databases:
        database.engine.dispose()
