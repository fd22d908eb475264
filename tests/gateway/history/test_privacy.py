"""Who can read a conversation, and how long it is kept. tests/postgres runs these too."""

import asyncio
import time
from dataclasses import replace

import openai
import pytest

from errata.resources import Review
from errata.resources import model_source as model_sources
from errata_gateway import history
from errata_gateway.history import tables
from errata_gateway.review import retention
from tests.gateway.gateway import get, post
from tests.gateway.reviewing import add, item, lease, records, review, stored
from tests.support.asking import MOON, user

DAY = 86_400
HOLD_ALL = {"rules": [{"name": "all", "pattern": "."}], "holds": {"enabled": True}}
NOW = {"extra_headers": {"Prefer": "respond-async"}}


@pytest.fixture
def audits_all_by_default(monkeypatch):
    default = Review(logprobs=False, audit_rate=1, seeded_share=0, double_review_share=0)
    monkeypatch.setattr(model_sources, "AUDITS_ONLY", default)


async def expire(gateway, days):
    later = time.time() + days * DAY
    await gateway.services.history.query(lambda database: retention.expire(database, 365, later))


async def training_data(gateway):
    found = await get(gateway.admin, "/models/chat/decisions")
    return [decision["messages"][-1]["content"] for decision in found["data"]]


async def test_the_shared_key_fetches_by_id_and_cannot_list(gateway):
    completion, headers = await gateway.ask("Private", user="sam")
    assert (await get(gateway.client, f"/history/{completion.id}"))["question"] == "Private"
    filters = {"request_id": headers["x-request-id"], "user": "sam", "after": completion.id}
    for query in ({}, {"owner": "client"}, *({name: value} for name, value in filters.items())):
        with pytest.raises(openai.PermissionDeniedError, match="its own key"):
            await get(gateway.client, "/history", **query)
        if "owner" not in query:
            assert (await get(gateway.other, "/history", **query))["data"] == []


async def test_a_ticket_is_not_logged_and_does_not_follow_from_the_request_id(gateway, caplog):
    caplog.set_level("DEBUG", "errata_gateway")
    gateway.set_review(**HOLD_ALL)
    held, headers = await gateway.ask("Private", **NOW)
    await gateway.decide("approve")
    assert (await get(gateway.client, f"/tickets/{held.id}"))["choices"]
    await get(gateway.client, f"/history/{held.id}")
    random_part = held.id.removeprefix("chatcmpl-")
    assert len(random_part) == 32
    assert random_part not in headers["x-request-id"] + caplog.text


async def test_entries_are_found_by_either_id_of_their_user(gateway):
    async def questions(client, user):
        return [entry["question"] for entry in (await get(client, "/history", user=user))["data"]]

    await gateway.ask("One", gateway.other, user="sam@example.org")
    await gateway.ask("Two", gateway.other, safety_identifier="sam@example.org")
    both, _ = await gateway.ask("Three", user="sam@example.org", safety_identifier="a\x00語")
    await gateway.ask("Four", user=7)
    assert await questions(gateway.reviewer, "sam@example.org") == ["Three", "Two", "One"]
    assert await questions(gateway.other, "sam@example.org") == ["Two", "One"]
    assert await questions(gateway.reviewer, "a\x00語") == ["Three"]
    assert await questions(gateway.reviewer, "7") == ["Four"]
    entry = await get(gateway.client, f"/history/{both.id}")
    assert (entry["user"], entry["safety_identifier"]) == ("sam@example.org", "a\x00語")
    assert "example.org" not in str(await get(gateway.admin, "/review/access"))


@pytest.mark.parametrize(
    "field", [{"store": "false"}, {"user": {"id": 1}}, {"safety_identifier": "x" * 1001}]
)
async def test_a_field_that_could_not_be_honoured_is_refused(gateway, field):
    with pytest.raises(openai.BadRequestError, match=f"`{next(iter(field))}` must be"):
        await gateway.ask("Private", extra_body=field)


@pytest.mark.usefixtures("audits_all_by_default")
async def test_store_false_leaves_nothing_and_takes_no_feedback(gateway, monkeypatch):
    monkeypatch.setattr(history, "_REPLICA_SECONDS", 0)
    completion, _ = await gateway.ask("Private", store=False, user="sam")
    stream, _ = await gateway.ask("Private", store=False, stream=True)
    assert [chunk async for chunk in stream]
    for attempt in (get(gateway.admin, f"/history/{completion.id}"), gateway.flag(completion)):
        with pytest.raises(openai.NotFoundError, match="store: false"):
            await attempt
    assert await lease(gateway.reviewer) is None
    assert "Private" not in await stored(gateway)


@pytest.mark.parametrize("spec", [HOLD_ALL, {"auditRate": 1}])
async def test_store_false_is_no_way_round_a_configured_review(gateway, spec):
    gateway.set_review(**spec, doubleReviewShare=1)
    completion, _ = await gateway.ask("Private", store=False, **NOW)
    with pytest.raises(openai.BadRequestError, match="not-stored"):
        await review(gateway.reviewer, "edit", text="Better", repair=True)
    (leased,) = (await get(gateway.reviewer, "/review/leases"))["data"]
    assert (leased["messages"], leased["unfit"]) == (user("Private"), "not-stored")
    decision = {"token": leased["token"], "verdict": "edit", "text": "Better"}
    await post(gateway.reviewer, f"/review/tasks/{leased['id']}/decision", decision)
    await review(gateway.admin, "reject")
    if "holds" in spec:
        assert "Better" in str(await get(gateway.client, f"/tickets/{completion.id}"))
    assert (await get(gateway.admin, "/history"))["data"] == await training_data(gateway) == []
    assert await gateway.services.history.query(lambda db: db.read(tables.seeds.select())) == []
    await expire(gateway, 29)
    assert len(await records(gateway)) == 1
    await expire(gateway, 31)
    assert "Private" not in await stored(gateway)


@pytest.mark.usefixtures("audits_all_by_default")
async def test_without_a_review_an_audit_goes_with_its_entry_and_is_not_trained_on(gateway):
    for question in ("Crowded out", "Too old"):
        await gateway.ask(question)
        await gateway.decide("approve")
    gateway.set_review(auditRate=1)
    await gateway.ask("Reviewed")
    await gateway.decide("approve")
    assert await training_data(gateway) == ["Reviewed"]

    first = tables.completions.delete().where(tables.completions.c.number == 1)
    await gateway.services.history.query(lambda database: database.write(first))
    await expire(gateway, 1)
    assert ("Crowded" in await stored(gateway), len(await records(gateway))) == (False, 2)
    await expire(gateway, 31)
    assert [record["messages"] for record in await records(gateway)] == [user("Reviewed")]


@pytest.mark.parametrize("has_review", [False, True])
async def test_the_audits_that_version_1_drew_by_default_are_recognised(gateway, has_review):
    if has_review:  # First, since the gateway also sorts audits in the background.
        gateway.set_review()
        await gateway.services.reviews.sort_old_audits()  # It queues behind a pass that has begun.
    by_default = {"cause": "audit", "probability": 0.005, "risk": None, "retention": None}
    for question, changes in (
        ("Default", {}),
        ("Scored", {"risk": 0.1}),
        ("Pilot", {"cause": "pilot"}),
    ):
        add(gateway, messages=user(question), **by_default | changes)
        await review(gateway.reviewer, "approve")
    assert await training_data(gateway) == ["Scored", "Pilot"]
    await expire(gateway, 31)
    assert len(await records(gateway)) == 2 + has_review


@pytest.mark.parametrize("ending", ["approval", "time limit", "collection"])
async def test_a_held_answer_is_not_released_once_its_repair_is_gone(gateway, ending):
    holds = {"enabled": True, "onTimeLimit": "failOpen"}
    gateway.set_review(**HOLD_ALL | {"holds": holds})
    held, _ = await gateway.ask(MOON["question"], **NOW)
    if ending == "collection":
        await gateway.decide("approve")
    gateway.cache.drop(gateway.cache.requests["moon"])
    if ending == "approval":
        await gateway.decide("approve")
    elif ending == "time limit":
        past = tables.items.update().values(deadline=1)
        await gateway.services.history.query(lambda database: database.write(past))
    with pytest.raises(openai.ConflictError, match="was undone"):
        await get(gateway.client, f"/tickets/{held.id}")
    if ending != "collection":
        entry = await get(gateway.client, f"/history/{held.id}")
        assert (entry["review"], entry["answer"]) == ("withdrawn", "")


async def test_a_waiting_client_is_told_to_ask_again_when_its_repair_is_withdrawn(gateway):
    gateway.set_review(**HOLD_ALL)
    asking = asyncio.create_task(gateway.ask(MOON["question"]))
    while not await gateway.services.reviews.tasks("reviewer"):
        await asyncio.sleep(0.02)
    request = gateway.cache.requests["moon"].model_copy(deep=True)
    request.spec.withdrawn = True
    gateway.cache.put(request)
    with pytest.raises(openai.ConflictError, match="Ask again"):
        await asking
    assert (await gateway.services.reviews.backlog()).held == 0


async def test_queue_rows_show_the_question_and_do_not_tell_a_seed(gateway):
    add(gateway, messages=user("Why? " * 100), seed_share=1, created=time.time() - 100)
    real, seeded = (await get(gateway.reviewer, "/review/queue"))["data"]
    assert (real["question"][:9], len(real["question"])) == ("Why? Why?", 200)
    leased = await lease(gateway.reviewer, task=seeded["id"])
    assert seeded["question"] == leased["question"] == leased["messages"][-1]["content"]
    logged = (await get(gateway.admin, "/review/access", actor="reviewer"))["data"]
    assert logged[-1]["action"] == "read queue"


async def test_a_receipt_says_whether_the_client_still_waited(gateway):
    reviews = gateway.services.reviews
    for seconds, late in ((600, False), (-1, True)):
        made = replace(item(owner="client-shop"), request_id=f"req-{late}")
        await reviews.hold(made, b"{}", time.time() + seconds, fail_open=False)
        leased = await lease(gateway.reviewer)
        decision = {"token": leased["token"], "verdict": "edit", "text": "Better"}
        path = f"/review/tasks/{leased['id']}/decision"
        receipts = [await post(gateway.reviewer, path, decision) for _ in range(2)]
        assert ([receipt["late"] for receipt in receipts], leased["application"]) == (
            [late] * 2,
            "shop",
        )
