"""From a thumbs-down to a RepairRequest. tests/postgres runs these on PostgreSQL too."""

import asyncio

import openai
import pytest

from errata_gateway.web.errors import HttpError, unavailable
from tests.gateway.gateway import get, post, until
from tests.support.asking import MOON, user


async def flag(gateway, client=None, question="Who?", **more):
    return await gateway.flag((await gateway.ask(question, client))[0], client, **more)


def claims(gateway):
    return {(each.spec.answer, each.spec.note, each.spec.approved) for each in gateway.flagged()}


async def test_a_client_s_flag_waits_and_holds_only_its_question(gateway):
    messages = [{"role": "developer", "content": "You sell boots."}, *user("Your hours?")]
    completion, _ = await gateway.ask(None, gateway.other, messages=messages)
    name = (await gateway.flag(completion, gateway.other, answer=" 9 to 5 ", note=""))["repair"]
    spec = gateway.cache.requests[name].spec
    assert (spec.question, spec.answer, spec.approved) == ("Your hours?", "9 to 5", False)
    assert (spec.context, spec.applications) == ([], ["other"])
    (given,) = (await get(gateway.other, f"/history/{completion.id}"))["feedback"]
    assert (given["rating"], given["repair"]) == ("down", name)

    assert (await post(gateway.reviewer, f"/repairs/{name}/approve"))["spec"]["approved"]


async def test_a_flag_without_an_answer_is_approved_with_one(gateway):
    name = (await flag(gateway, note=" \u200b"))["repair"]
    with pytest.raises(openai.BadRequestError, match="has no answer"):
        await post(gateway.reviewer, f"/repairs/{name}/approve")
    await post(gateway.reviewer, f"/repairs/{name}/approve", {"answer": "Her"})
    assert claims(gateway) == {("Her", None, True)}


async def test_each_note_is_read_since_each_may_hold_another_answer(gateway):
    for note in ("That is wrong.", "No, it is her.", "No, it is her. ", None):
        await flag(gateway, note=note)
    assert claims(gateway) == {(None, "That is wrong.", False), (None, "No, it is her.", False)}


async def test_sending_it_again_changes_nothing_even_after_it_was_declined(gateway):
    completion, _ = await gateway.ask("Who?")
    results = await asyncio.gather(*(gateway.flag(completion, answer="Her") for _ in range(4)))
    (name,) = {result["repair"] for result in results}
    await gateway.reviewer.delete(f"/repairs/{name}", cast_to=object)
    assert await gateway.flag(completion, answer="Her") == results[0]
    assert gateway.flagged() == []


async def test_repeats_merge_and_a_fuller_flag_replaces_a_bare_one(gateway):
    assert (await flag(gateway))["repair"] == (await flag(gateway, question="who"))["repair"]
    for answer in ("Her", " Her", None):
        await flag(gateway, answer=answer)
    assert [request.spec.answer for request in gateway.flagged()] == ["Her"]
    await flag(gateway, answer="HER")
    assert claims(gateway) == {("Her", None, False), ("HER", None, False)}


async def test_a_reviewer_approves_only_what_the_reviewer_said(gateway):
    await flag(gateway, answer="Her")
    await flag(gateway, answer="Him")
    await flag(gateway, gateway.reviewer)
    assert claims(gateway) == {("Her", None, False), ("Him", None, False), (None, None, True)}
    await flag(gateway, gateway.reviewer, answer="Her")
    assert claims(gateway) == {("Her", None, True), ("Him", None, False)}


async def test_a_client_cannot_change_what_is_served(gateway):
    await flag(gateway, question=MOON["question"], answer="Nobody")
    assert claims(gateway) == {("Nobody", None, False)}
    assert (await gateway.ask(MOON["question"], gateway.other))[1]["x-errata-repair"] == "moon"


@pytest.mark.parametrize(
    ("said", "body", "why"),
    [
        ({"reasoning_content": "Hm", "content": ""}, {}, "malformed"),
        ("<think>Hm", {}, "malformed"),
        ("{}", {"response_format": {"type": "json_object"}}, "constrained-output"),
        ("Fine.", {"messages": user("a" * 2001)}, "too-long"),
    ],
)
async def test_an_unfit_answer_keeps_its_rating_and_makes_no_request(
    gateway, engine, said, body, why
):
    engine.say = lambda *_: said
    completion, _ = await gateway.ask("Who?", **body)
    result = await gateway.flag(completion, gateway.admin, answer="Her")
    assert (result["status"], result["repair"], gateway.flagged()) == ("unfit", None, [])
    assert why in result["message"]
    assert len((await get(gateway.admin, f"/history/{completion.id}"))["feedback"]) == 1


async def test_a_flood_waits_in_the_database_and_blocks_nobody_else(start):
    async with start(waiting_repairs=2) as gateway:
        results = [await flag(gateway, question=f"Question {number}?") for number in range(4)]
        assert [each["status"] for each in results] == ["flagged"] * 2 + ["queued"] * 2
        assert (await flag(gateway, gateway.other))["status"] == "flagged"
        assert len(gateway.flagged()) == 3

        await gateway.reviewer.delete(f"/repairs/{results[0]['repair']}", cast_to=object)
        await until(lambda: len(gateway.flagged()) == 3)
        assert gateway.flagged()[-1].spec.question == "Question 2?"


async def test_feedback_outlives_a_cluster_outage_and_a_restart(start, monkeypatch):
    async def refuse(_):
        raise unavailable("cluster_unavailable", "It is down.")

    async with start() as gateway:
        monkeypatch.setattr(gateway.services.writer, "create_repair", refuse)
        assert (await flag(gateway, answer="Her"))["status"] == "queued"
    async with start() as gateway:
        await until(gateway.flagged)
        assert claims(gateway) == {("Her", None, False)}


async def test_without_history_chat_works_and_feedback_says_why_it_cannot(start):
    async with start(history="off") as gateway:
        with pytest.raises(openai.NotFoundError, match="History is turned off"):
            await flag(gateway)


async def test_changing_an_answer_back_makes_a_newer_request(gateway):
    for answer in ("Right", "Wrong", "Right"):
        await flag(gateway, gateway.reviewer, answer=answer)
        await post(gateway.admin, "/repairs", {"model": "chat", "question": "Q?", "answer": answer})
    for question in ("Who?", "Q?"):
        specs = [each.spec for each in gateway.cache.requests.values()]
        assert [each.answer for each in specs if each.question == question][1:] == [
            "Wrong",
            "Right",
        ]


async def test_a_client_cannot_remove_another_s_flag(gateway):
    await flag(gateway)
    await flag(gateway, gateway.other, answer="Junk")
    assert claims(gateway) == {(None, None, False), ("Junk", None, False)}


async def test_a_flag_that_the_cluster_finds_invalid_leaves_the_queue(gateway, monkeypatch):
    async def refuse(_):
        raise HttpError(422, "refused", "It is invalid.")

    monkeypatch.setattr(gateway.services.writer, "create_repair", refuse)
    assert (await flag(gateway))["status"] == "unfit"
    assert await gateway.services.history.query(lambda database: database.queued((), 9)) == []
