"""Finding and erasing a person's conversations. tests/postgres runs these on PostgreSQL too."""

import threading
import time

import alembic.command
import openai
import pytest
import sqlalchemy as sa

from errata_gateway import history
from errata_gateway.history import erasures, tables
from errata_gateway.history.database import Database
from errata_gateway.review.erasure import search
from errata_gateway.web.errors import HttpError
from tests.gateway.gateway import FOUND, get, post, until
from tests.gateway.reviewing import add, item, review, stored

FEE = "What is the fee for a parcel?"


async def erase(gateway, **erasure):
    return await post(gateway.admin, "/review/erasures", erasure)


async def find(gateway, **wanted):
    """The questions on every page."""
    questions, after = [], {}
    while True:
        page = await post(gateway.admin, "/review/erasures/search", wanted | after)
        questions += [row["question"] for row in page["data"]]
        if not page["next"]:
            return questions
        after = {"after": page["next"]}


async def logged_erasures(gateway):
    log = (await get(gateway.admin, "/review/access"))["data"]
    return [entry["detail"] for entry in log if entry["action"] == "erase"]


async def write(gateway, statement):
    await gateway.services.history.query(lambda database: database.write(statement))


async def test_a_user_is_erased_from_the_history_and_from_review_as_previewed(gateway):
    gateway.set_review(pilot=True)
    outlived, _ = await gateway.ask("Private one?", user="sam@example.org")
    await gateway.decide("approve")
    await write(gateway, tables.completions.delete().where(tables.completions.c.id == outlived.id))
    completion, _ = await gateway.ask("Private two?", safety_identifier="sam@example.org")
    name = (await gateway.flag(completion, answer="Private too"))["repair"]
    await gateway.ask("Kim's?", user="kim")
    await gateway.ask("A namesake's?", gateway.other, user="sam@example.org")

    erasure = {"user": "sam@example.org", "owner": "client"}
    preview = await post(gateway.admin, "/review/erasures/preview", erasure)
    assert "Private one" in await stored(gateway)
    assert (
        await erase(gateway, **erasure) == preview == {"entries": 1, "items": 2, "repairs": [name]}
    )
    assert ("Private" in await stored(gateway), gateway.flagged()) == (False, [])
    assert await logged_erasures(gateway) == ["1 entry, 2 review items, 1 repair"]

    assert await find(gateway) == ["A namesake's?", "Kim's?"]
    await erase(gateway, user="sam@example.org")
    assert "example.org" not in await stored(gateway)
    await gateway.ask("Back again?", user="sam@example.org")
    assert await find(gateway) == ["Back again?", "Kim's?"]


@pytest.mark.parametrize("owner_of_second", ["the same key", "another key"])
async def test_erasing_one_of_two_merged_flags_leaves_the_other(gateway, owner_of_second):
    second_client = gateway.client if owner_of_second == "the same key" else gateway.other
    first, _ = await gateway.ask(FEE.upper(), user="sam")
    second, _ = await gateway.ask(FEE, second_client, user="kim")
    name = (await gateway.flag(first, answer="Five euros", note="Sam Roe paid that."))["repair"]
    gateway.report(name, "AwaitingApproval", **FOUND | {"quote": "Sam Roe paid that."})
    await gateway.flag(second, second_client, answer="Five euros", note="Kim says so.")

    await erase(gateway, user="sam")
    (left,) = gateway.flagged()
    assert (left.spec.question, left.spec.note, left.spec.approved) == (FEE, "Kim says so.", False)
    (rating,) = (await get(gateway.admin, f"/history/{second.id}"))["feedback"]
    assert rating["repair"] == left.name
    everything = await stored(gateway) + str(left)
    assert [text for text in ("Sam Roe", "PARCEL", first.id) if text in everything] == []


async def test_a_flag_that_a_fuller_one_replaced_returns_when_that_is_erased(gateway):
    await gateway.flag((await gateway.ask(FEE, user="kim"))[0])
    await gateway.flag((await gateway.ask(FEE, user="sam"))[0], note="Sam Roe paid five euros.")
    assert len(gateway.flagged()) == 1
    await erase(gateway, user="sam")
    assert [(left.spec.question, left.spec.note) for left in gateway.flagged()] == [(FEE, None)]


async def test_erasing_the_flag_that_joined_changes_nothing_for_the_first(gateway):
    completions = [(await gateway.ask(FEE, user=name))[0] for name in ("sam", "kim")]
    for completion in completions:
        name = (await gateway.flag(completion, note="It is Her."))["repair"]
    gateway.report(name, "AwaitingApproval", **FOUND)
    before = gateway.flagged()
    assert (await erase(gateway, user="kim"))["repairs"] == []
    (rating,) = (await get(gateway.admin, f"/history/{completions[0].id}"))["feedback"]
    assert (gateway.flagged(), rating["evidence"]["quote"]) == (before, FOUND["quote"])


async def test_evidence_from_an_erased_note_does_not_stay_with_a_flag_that_joined(gateway):
    first, second = [(await gateway.ask(FEE, user=name))[0] for name in ("sam", "kim")]
    name = (await gateway.flag(first, note="Sam Roe paid five euros."))["repair"]
    gateway.report(name, "AwaitingApproval", **FOUND | {"quote": "Sam Roe paid five euros."})
    await gateway.flag(second)
    gateway.services.writer.delete(gateway.cache.requests[name])
    await erase(gateway, user="sam")
    assert ("Sam Roe" in await stored(gateway), gateway.flagged()) == (False, [])


@pytest.mark.parametrize(("approved_answer", "stays"), [("Five euros", True), ("Six euros", False)])
async def test_the_other_flag_is_approved_only_if_its_own_answer_was(
    gateway, approved_answer, stays
):
    for name in ("sam", "kim"):
        flag = await gateway.flag((await gateway.ask(FEE, user=name))[0], answer="Five euros")
    await post(gateway.reviewer, f"/repairs/{flag['repair']}/approve", {"answer": approved_answer})
    await erase(gateway, user="sam")
    assert [(left.spec.answer, left.spec.approved) for left in gateway.flagged()] == [
        ("Five euros", stays)
    ]


async def test_a_reviewer_s_edit_that_joined_an_erased_request_stays(gateway):
    gateway.set_review(pilot=True)
    completions = []
    for name in ("sam", "kim"):
        completions.append((await gateway.ask(FEE, user=name))[0])
        await review(gateway.reviewer, "edit", text="Five euros", repair=True)
        while await gateway.services.history.query(lambda db: db.read(tables.outbox.select())):
            pass
    assert len((await erase(gateway, user="sam"))["repairs"]) == 1
    await until(gateway.flagged)
    (left,) = gateway.flagged()
    assert (left.spec.approved, completions[1].id in str(left.metadata)) == (True, True)


async def test_an_erasure_that_was_interrupted_still_keeps_the_other_flag(gateway, monkeypatch):
    async def fail(_):
        raise HttpError(503, "history_unavailable", "Away.")

    for name in ("sam", "kim"):
        await gateway.flag((await gateway.ask(FEE, user=name))[0], answer="Five euros")
    with monkeypatch.context() as broken:
        broken.setattr(gateway.services.reviews.erasures, "keep_others_flags", fail)
        with pytest.raises(openai.InternalServerError):
            await erase(gateway, user="sam")
    assert await logged_erasures(gateway) == ["unfinished"]
    await erase(gateway, user="sam")
    assert [left.spec.answer for left in gateway.flagged()] == ["Five euros"]


async def test_what_another_replica_had_yet_to_write_is_dropped(gateway):
    late = item("Private")
    await erase(gateway, completions=[late.entry.id, "chatcmpl-unknown"])
    gateway.services.history.record(late.entry)
    gateway.services.reviews.add(late)
    assert (await find(gateway), "Private" in await stored(gateway)) == ([], False)


@pytest.mark.parametrize("seconds", [60, 0])
async def test_conversations_are_found_by_text_user_key_and_time(gateway, monkeypatch, seconds):
    monkeypatch.setattr(search, "SECONDS", seconds)
    monkeypatch.setattr(search, "_WINDOW", 2)
    gateway.set_review(pilot=True)
    asked = ['I am "Sam" Roe', "Я Ива\u0301н ПЕТРОВ", "Is 50% off_peak?", "Noted", "Ünal Çelik"]
    completions = [(await gateway.ask(text, user=f"u{n}"))[0] for n, text in enumerate(asked)]
    await gateway.flag(completions[3], rating="up", note="Written by Sam Roe.")
    await write(gateway, tables.completions.delete().where(tables.completions.c.number == 1))
    then = time.time()
    await gateway.ask("Later", gateway.other)

    assert await find(gateway, text="roe SAM") == ["Noted", asked[0]]
    assert await find(gateway, text='"sam"') == await find(gateway, user="u0") == [asked[0]]
    assert await find(gateway, text="петров") == [asked[1]]
    assert await find(gateway, text="0% off_") == await find(gateway, text="%") == [asked[2]]
    assert await find(gateway, text="u\u0308nal çELIK") == [asked[4]]
    assert await find(gateway, text="messages") == await find(gateway, text="\x00") == []
    assert await find(gateway, owner="client-other") == await find(gateway, since=then) == ["Later"]
    assert await find(gateway, until=then, limit=2) == asked[::-1]
    assert "петров" not in str(await get(gateway.admin, "/review/access"))


@pytest.mark.parametrize("prefix", ["resp_", "msg_"])
async def test_a_completion_is_also_known_by_another_api_s_id_for_it(gateway, prefix):
    completion, _ = await gateway.ask(FEE)
    named = prefix + completion.id
    await post(gateway.client, "/feedback", {"completion_id": named, "rating": "up"})
    assert len((await get(gateway.client, f"/history/{named}"))["feedback"]) == 1
    assert await find(gateway, completion=named) == [FEE]
    assert (await erase(gateway, completions=[named]))["entries"] == 1


async def test_only_an_admin_searches_and_previews(gateway):
    add(gateway)
    for path in ("search", "preview"):
        with pytest.raises(openai.PermissionDeniedError):
            await post(gateway.reviewer, f"/review/erasures/{path}", {"owner": "client"})
    for erasure in ({"user": " "}, {"completions": []}, {"user": "sam", "completion": "a"}):
        with pytest.raises(openai.BadRequestError):
            await erase(gateway, **erasure)


def test_the_migration_keeps_the_erasures_that_version_1_logged(history_url, monkeypatch):
    database, upgrade = Database(history_url, 30, 9), alembic.command.upgrade
    with monkeypatch.context() as earlier:
        earlier.setattr(alembic.command, "upgrade", lambda config, _: upgrade(config, "1"))
        database.migrate()
    logged = sa.text(
        "INSERT INTO errata_accesses (created, actor, action, subject)"
        " VALUES (100, 'admin', :action, :subject)"
    )
    subjects = [
        ("erase", '{"owner":"client-shop"}'),
        ("erase", "{cut"),
        ("lease", '{"owner":"client"}'),
    ]
    database.write(logged, [{"action": action, "subject": text} for action, text in subjects])
    database.migrate()
    with database.engine.connect() as connection:
        record = erasures.Record.read(connection)
    database.engine.dispose()
    cases = [(99, "client-shop"), (101, "client-shop"), (99, "client")]
    covered = [record.covers(at, completion="a", request_id=None, owner=key) for at, key in cases]
    assert covered == [True, False, False]


async def test_a_long_migration_holds_up_neither_probes_nor_chat(start, monkeypatch):
    migrate, may_end, runs = Database.migrate, threading.Event(), []
    monkeypatch.setattr(
        Database, "migrate", lambda db: (runs.append(may_end.wait(60)), migrate(db))
    )
    monkeypatch.setattr(history, "_QUERY_SECONDS", 0.05)
    async with start() as gateway:
        try:
            await until(lambda: gateway.services.history.trouble)
            ready = await gateway.client.get(f"{gateway.url}/readyz", cast_to=object)
            assert ready == {"status": "ok", "history": "its tables are being upgraded"}
            await gateway.ask("Meanwhile?")
        finally:
            monkeypatch.setattr(history, "_QUERY_SECONDS", 20)
            may_end.set()
        await until(lambda: not gateway.services.history.trouble)
        assert (await find(gateway), runs) == (["Meanwhile?"], [True])
