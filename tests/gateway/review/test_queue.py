"""The review queue through its API. tests/postgres runs these on PostgreSQL too."""

import asyncio
import random
import time
from collections import Counter

import openai
import pytest
import sqlalchemy as sa

from errata_gateway.history import tables
from errata_gateway.review import items, queue
from errata_gateway.web.errors import HttpError, unavailable
from tests.gateway.gateway import get, post, until
from tests.gateway.reviewing import act, add, decide, hold, item, lease, records, review, stored
from tests.support.asking import user


async def test_a_record_keeps_the_whole_review_and_a_retry_changes_nothing(gateway):
    text = "a\x00b'); DROP TABLE errata_review_items; -- <b>語</b> %s"
    completion = add(gateway, text, user(text), cause="audit", probability=0.005, trainable=False)
    leased = await lease(gateway.reviewer)
    assert (leased["messages"], leased["draft"]) == (user(text), text)
    edit = {"text": f"{text}!", "reasons": ["wrong-fact", "style"], "seconds": 86_400}
    began = leased["leased"]
    receipt = await decide(gateway.reviewer, leased, "edit", **edit)
    assert receipt["seconds"] <= time.time() - began
    assert await decide(gateway.reviewer, leased, "edit", **edit) == receipt
    with pytest.raises(openai.ConflictError, match="already has a decision"):
        await decide(gateway.reviewer, leased, "approve")

    (record,) = await records(gateway)
    expected = {
        **{"completion": completion, "request_id": f"req-{completion}", "version": "v1"},
        **{"weights": "base", "route_reason": "no-match", "probability": 0.005},
        **{"messages": user(text), "draft": text, "verdict": "edit", "final": f"{text}!"},
        **{"reasons": ["style", "wrong-fact"], "reviewer": "reviewer", "trainable": False},
        **{"seconds": receipt["seconds"], "given": "released"},
    }
    assert expected.items() <= record.items()
    assert (await get(gateway.client, f"/history/{completion}"))["answer"] == text
    (label,) = await gateway.services.reviews.labels("chat", "v1")
    assert (label.wrong, label.probability) == (True, 0.005)
    assert await gateway.services.reviews.label_counts("chat") == {"v1": 1}


async def test_holds_come_first_by_deadline_and_a_skipped_task_goes_to_others(gateway):
    add(gateway, "old")
    add(gateway, "new", model="other")
    await hold(gateway, "late", seconds=900)
    await hold(gateway, "soon", seconds=300)
    head = await get(gateway.reviewer, "/review/queue")
    assert (head["waiting"], head["held"], head["ages"][0]["tasks"]) == (4, 2, 4)
    await act(gateway.reviewer, await lease(gateway.reviewer), "release", skip=True)
    assert (await lease(gateway.reviewer, model="other"))["draft"] == "new"
    assert [(await lease(gateway.reviewer))["draft"] for _ in range(2)] == ["late", "old"]
    assert await lease(gateway.reviewer) is None
    assert len((await get(gateway.reviewer, "/review/leases"))["data"]) == 3
    assert (await lease(gateway.admin, task=head["data"][0]["id"]))["draft"] == "soon"
    with pytest.raises(openai.ConflictError, match="is taken"):
        await lease(gateway.reviewer, task=head["data"][0]["id"])


async def test_a_lease_that_ran_out_is_good_until_it_is_taken_over(gateway):
    settings = gateway.services.settings
    add(gateway)
    settings.review_lease_seconds = 0
    first = await lease(gateway.reviewer)
    await act(gateway.reviewer, first, "renew")
    settings.review_lease_seconds = 300
    second = await lease(gateway.admin)
    for attempt in (
        act(gateway.reviewer, first, "renew"),
        decide(gateway.reviewer, first, "reject"),
    ):
        with pytest.raises(openai.ConflictError, match="taken over"):
            await attempt
    await act(gateway.reviewer, first, "release")
    await decide(gateway.admin, second, "approve")
    assert [record["reviewer"] for record in await records(gateway)] == ["admin"]


async def test_bad_requests_are_refused_and_lose_nothing(gateway):
    add(gateway)
    add(gateway, unfit="constrained-output")
    fit, unfit = await lease(gateway.reviewer), await lease(gateway.reviewer)
    for leased, verdict, more, cause in [
        (fit, "maybe", {}, "verdict"),
        (fit, "edit", {"text": " "}, "needs `text`"),
        (fit, "edit", {"text": "Draft."}, "Approve it"),
        (fit, "approve", {"repair": True}, "only an edit"),
        (fit, "reject", {"reasons": ["a,b"]}, "reasons"),
        (fit, "reject", {"seconds": -1}, "seconds"),
        (fit, "edit", {"text": "x" * 4001, "repair": True}, "too long for a repair"),
        (unfit, "edit", {"text": "Her", "repair": True}, "constrained-output"),
    ]:
        with pytest.raises(openai.BadRequestError, match=cause):
            await decide(gateway.reviewer, leased, verdict, **more)
    with pytest.raises(openai.NotFoundError):
        await decide(gateway.reviewer, fit | {"id": "%00"}, "approve")
    for attempt in (
        lease(gateway.client),
        get(gateway.client, "/review/quality"),
        *(get(gateway.reviewer, f"/review/{path}") for path in ("records", "access", "seeds")),
        post(gateway.reviewer, "/review/erasures", {"owner": "client"}),
    ):
        with pytest.raises(openai.PermissionDeniedError):
            await attempt
    await decide(gateway.reviewer, fit, "approve")
    await get(gateway.reviewer, "/history", owner="client")
    log = (await get(gateway.admin, "/review/access", actor="reviewer"))["data"]
    assert [each["action"] for each in log[:3]] == ["read history", "approve", "refused erase"]
    assert [each["action"] for each in log[-2:]] == ["lease", "lease"]


async def test_an_edit_of_a_draft_that_was_cut_short_can_become_a_repair(gateway, engine):
    gateway.set_review(pilot=True)
    engine.say = lambda *_: {"content": "It was", "finish_reason": "length"}
    await gateway.ask("Who?")
    assert (await review(gateway.reviewer, "edit", text="Her", repair=True))["unfit"] is None
    await until(gateway.flagged)
    assert [(each.spec.question, each.answer) for each in gateway.flagged()] == [("Who?", "Her")]
    await gateway.ask("", messages=[{"role": "tool", "content": "1"}])
    assert (await lease(gateway.reviewer))["unfit"] == "no-question"


async def test_an_edit_becomes_one_repair_even_if_the_api_server_is_away(gateway, monkeypatch):
    attempts = []

    async def away(request):
        attempts.append(request)
        raise unavailable("away", "The API server is away.")

    context = [{"role": "system", "content": "Be brief."}]
    add(gateway, "Him", context + user("Who leads?"))
    leased, edit = await lease(gateway.reviewer), {"text": "It is Her.", "answer": "Her"}
    with monkeypatch.context() as patch:
        patch.setattr(gateway.services.writer, "create_repair", away)
        await decide(gateway.reviewer, leased, "edit", repair=True, **edit)
        await until(lambda: attempts)
    await decide(gateway.reviewer, leased, "edit", repair=True, **edit)
    async with asyncio.timeout(20):
        while not (name := (await records(gateway))[0]["repair"]):
            await asyncio.sleep(0.05)
    (request,) = gateway.flagged()
    spec = request.spec.model_dump()
    expected = {"question": "Who leads?", "answer": "Her", "context": [], "thinking": False}
    assert (expected | {"approved": True, "lookup": False}).items() <= spec.items()

    gateway.services.writer.delete(gateway.cache.requests[name])
    await decide(gateway.reviewer, leased, "edit", repair=True, **edit)
    assert (await gateway.services.history.query(queue.unsent), gateway.flagged()) == ([], [])


async def test_a_second_review_is_blind_and_does_not_overrule_the_first(gateway):
    completion = await hold(gateway, double_share=1)
    first = await review(gateway.reviewer, "approve")
    assert (await gateway.services.reviews.outcome(completion)).given == "approved"
    assert await lease(gateway.reviewer) is None
    second = await review(gateway.admin, "edit", text="Her", repair=True)
    differing = {name for name in first if first[name] != second[name]}
    assert differing == {"id", "token", "reviewer", "leased", "expires", "deadline"}
    await until(gateway.flagged)
    assert not gateway.flagged()[0].spec.approved
    (record,) = await records(gateway)
    assert (record["final"], record["second_verdict"], record["disputed"]) == (
        "Draft.",
        "edit",
        True,
    )

    for verdict in ("approve", "reject"):
        add(gateway, double_share=1)
        await review(gateway.reviewer, verdict)
        await review(gateway.admin, verdict)
    team = await get(gateway.reviewer, "/review/team")
    assert (team["pairs"], team["disputed"], team["kappa"]) == (3, 1, 0.5)
    assert [each["name"] for each in team["reviewers"]] == ["reviewer"]


async def test_about_one_item_in_twenty_is_doubled_and_one_in_a_hundred_seeded(
    gateway, monkeypatch
):
    monkeypatch.setattr(items, "chance", random.Random(0))
    batch = [item(double_share=0.05, seed_share=0.01) for _ in range(3000)]
    query, count = gateway.services.history.query, sa.select(sa.func.count())
    await query(lambda database: items.add(database, batch, 3000))
    for which, share in ((tables.items.c.twice, 0.05), (tables.tasks.c.item.is_(None), 0.01)):
        ((found,),) = await query(lambda database, which=which: database.read(count.where(which)))
        assert found / 3000 == pytest.approx(share, rel=0.4)
    assert (await gateway.services.reviews.backlog()).waiting == 3000


async def test_the_statistics_weigh_audits_and_a_full_queue_is_counted(gateway):
    reviews = gateway.services.reviews
    assert (await get(gateway.reviewer, "/review/quality"))["released_error"]["rate"] is None
    gateway.services.settings.review_waiting, gateway.services.settings.review_holds = 5, 1
    for _ in range(400):
        reviews.count("chat", 0.01)
    for _ in range(4):
        add(gateway, cause="audit", probability=0.01, risk=0.29)
    for draft in ("Queued", "Dropped"):
        reviews.count("chat", 1)
        add(gateway, draft)
    for verdict in ("approve", "approve", "approve", "reject", "reject"):
        await review(gateway.reviewer, verdict)
    assert await lease(gateway.reviewer) is None

    quality = await get(gateway.reviewer, "/review/quality", model="chat")
    error = quality["released_error"]
    assert (error["rate"], error["unreviewed"]) == (pytest.approx(102 / 402), 1)
    assert [(each["start"], each["error"]["rate"]) for each in quality["bins"]] == [
        (0.2, 0.25),
        (0.9, 1),
    ]
    hold_rates = [quality["thresholds"][percent]["hold_rate"] for percent in (29, 30, 90, 91)]
    assert hold_rates == pytest.approx([1, 2 / 402, 2 / 402, 0])
    capacity = await get(gateway.reviewer, "/review/capacity", review_seconds=30)
    assert capacity["plan"]["answers_a_day"] == 402
    assert capacity["review_share"] == pytest.approx(6 / 402)

    first = await get(gateway.admin, "/review/records", limit=3)
    assert (first["has_more"], len(await records(gateway, after=first["last_id"]))) == (True, 2)
    await hold(gateway)
    with pytest.raises(HttpError, match="Too many"):
        await hold(gateway)


async def test_concurrent_reviewers_on_two_gateways_lose_and_duplicate_nothing(start, monkeypatch):
    monkeypatch.setattr(items, "SEED_DELAY", (0, 0))
    taken = []

    async def work(here, there):
        while leased := await lease(here):
            taken.append(leased["id"])
            edit = {"text": f"Not {leased['draft']}"}
            # As if a reply were lost, and the retry went to the other gateway.
            twice = (decide(each, leased, "edit", **edit) for each in (here, there))
            first, second = await asyncio.gather(*twice)
            assert first == second

    async with start() as one, start() as other:
        drafts = [f"{kind} {number}" for kind in ("held", "released") for number in range(20)]
        held = [await hold(one, draft, double_share=1) for draft in drafts[:20]]
        for draft in drafts[20:]:
            add(other, draft, seed_share=1)
        assert (await other.services.reviews.backlog()).waiting == 60
        waiting = asyncio.gather(*(other.services.reviews.wait(each, 60) for each in held))
        pairs = [(one.reviewer, other.reviewer), (one.admin, other.admin)]
        pairs += [pair[::-1] for pair in pairs]
        for _ in range(2):  # A second review can arrive after its only taker has stopped.
            await asyncio.gather(*(work(*pair) for pair in pairs * 2))

        assert len(taken) == len(set(taken)) == 80
        assert [each.text for each in await waiting] == [f"Not {each}" for each in drafts[:20]]
        found = await records(one)
        assert Counter(record["draft"] for record in found) == Counter(drafts)
        twice = [each for each in found if each["second_reviewer"] not in (None, each["reviewer"])]
        assert len(twice) == 20


async def test_sessions_and_calibrations_hold_across_replicas(start):
    async with start() as one, start() as other:
        here, there = one.services.reviews, other.services.reviews
        token, old = [await here.sessions.open({"name": "admin"}, seconds) for seconds in (60, 0)]
        assert [await there.sessions.find(each) for each in (token, old)] == [
            {"name": "admin"},
            None,
        ]
        assert token not in await stored(one)
        await there.sessions.close(token)
        assert await here.sessions.find(token) is None
        for slope in (1, 2):
            await here.save_calibration("another", "v1", {"slope": slope})
        assert [each.numbers for each in await there.calibrations("another")] == [{"slope": 2}]
