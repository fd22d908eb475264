"""What the client of a held answer gets. tests/postgres runs these on PostgreSQL too."""

import asyncio

import pytest

from errata_gateway.web.errors import HttpError
from tests.gateway.gateway import get, post, until
from tests.gateway.reviewing import hold, review


async def test_one_key_cannot_take_every_hold(gateway):
    gateway.services.settings.review_holds = 4
    for owner, share in (("client", 2), ("client-other", 1), ("client-third", 1), ("admin", 0)):
        for _ in range(share):
            await hold(gateway, owner=owner)
        with pytest.raises(HttpError, match="Too many"):
            await hold(gateway, owner=owner)


async def test_a_hold_that_commits_after_it_has_failed_open_is_recorded_as_released(
    gateway, monkeypatch
):
    commit = gateway.services.reviews.hold

    async def late(*args, **more):
        await commit(*args, **more)
        raise HttpError(503, "history_unavailable", "No answer in time.")

    monkeypatch.setattr(gateway.services.reviews, "hold", late)
    holds = {"enabled": True, "onTimeLimit": "failOpen"}
    gateway.set_review(rules=[{"name": "all", "pattern": "."}], holds=holds)
    reply, _ = await gateway.ask("Who?")
    assert (await review(gateway.reviewer, "edit", text="Her"))["deadline"] is None
    (record,) = (await get(gateway.admin, "/review/records"))["data"]
    entry = await get(gateway.client, f"/history/{reply.id}")
    assert (record["given"], entry["answer"]) == ("released", reply.choices[0].message.content)


async def test_the_client_of_a_hold_gets_only_what_was_decided_on_any_replica(start):
    async def seen(completion):
        flag = {"completion_id": completion, "rating": "down"}
        replies = [
            await post(other.client, "/feedback", flag),
            await get(other.reviewer, "/history"),
        ]
        entry = await get(other.client, f"/history/{completion}")
        return entry, str([*replies, entry, await reviews.outcome(completion), other.flagged()])

    async with start() as one, start() as other:
        reviews = other.services.reviews
        for verdict, more, given, text in [
            ("reject", {}, "rejected", None),
            ("edit", {"text": "Better."}, "edited", "Better."),
            ("approve", {}, "approved", "Secret"),
        ]:
            completion = await hold(one, "Secret")
            assert "Secret" not in (await seen(completion))[1]
            assert (await reviews.wait(completion, 0)).given == "waiting"
            waiting = asyncio.create_task(reviews.wait(completion, 20))
            await review(one.reviewer, verdict, **more)
            outcome, (entry, everything) = await waiting, await seen(completion)
            assert (outcome.given, outcome.text) == (given, text)
            assert (entry["review"], entry["answer"]) == (given, text or "")
            assert outcome.reply == (b"the reply" if verdict == "approve" else None)
            assert ("Secret" in everything) == (verdict == "approve")


async def test_the_time_limit_applies_after_a_restart_and_the_item_stays_queued(start):
    async with start() as gateway:
        closed = await hold(gateway, "Closed", seconds=0)
        opened = await hold(gateway, "Open", seconds=0, fail_open=True)
        patient = await hold(gateway, "Patient")
    async with start() as gateway:
        reviews = gateway.services.reviews
        await until(lambda: reviews.last_lapse("chat"))
        assert (await reviews.outcome(patient)).given == "waiting"
        for _ in range(3):
            await review(gateway.reviewer, "edit", text="Too late.")
        assert (await reviews.outcome(closed)).given == "expired"
        assert [(await reviews.outcome(each)).text for each in (closed, opened)] == [None, "Open"]
        entries = (await get(gateway.reviewer, "/history"))["data"]
        assert [entry["answer"] for entry in entries] == ["Too late.", "Open", ""]
