"""Requests that give no answer: approving, deleting and repeating them."""

import openai
import pytest

from errata_gateway.web.errors import HttpError
from tests.gateway.gateway import FOUND, post
from tests.gateway.repairs.test_feedback import flag
from tests.support.asking import MOON, REWORDED

WAITS = "AwaitingApproval"
NOTHING = {"kind": "document", "outcome": "NotFound"}


async def request(gateway, question="Who?", **spec):
    made = await post(gateway.admin, "/repairs", {"model": "chat", "question": question} | spec)
    return made["metadata"]["name"]


async def approve(gateway, name, **body):
    spec = (await post(gateway.reviewer, f"/repairs/{name}/approve", body))["spec"]
    assert spec["approved"]
    return spec.get("answer"), spec.get("lookup")


async def test_a_flag_s_question_is_looked_up_only_if_its_approver_says_so(gateway):
    assert gateway.cache.requests[await request(gateway, "Why?")].spec.lookup is None
    for client in (gateway.client, gateway.admin):
        name = (await flag(gateway, client))["repair"]
        with pytest.raises(openai.BadRequestError, match="`lookup: true`"):
            await approve(gateway, name)
        assert not gateway.cache.requests[name].spec.lookup
    assert await approve(gateway, name, lookup=True) == (None, True)


async def test_a_found_answer_keeps_its_evidence_and_an_uncertain_one_must_be_sent(gateway):
    found, unsure, wrong = [(await flag(gateway, note=note))["repair"] for note in "ABC"]
    gateway.report(found, WAITS, "ApprovalRequired", **FOUND)
    for name in (unsure, wrong):
        gateway.report(name, WAITS, "AnswerUncertain", **FOUND | {"outcome": "Uncertain"})
    assert [await approve(gateway, found) for _ in range(2)] == [(None, False)] * 2
    with pytest.raises(openai.BadRequestError, match='"Her" is uncertain'):
        await approve(gateway, unsure, lookup=True)
    assert await approve(gateway, unsure, answer="Her") == ("Her", False)
    assert await approve(gateway, wrong, answer="Him") == ("Him", False)


async def test_without_an_answer_approval_needs_a_source_that_could_still_give_one(gateway):
    model, documents = gateway.cache.models["chat"], [{"text": "It is Her."}]
    cases = [
        ({"note": "Her", "lookup": False}, {}, True, True),
        ({"documents": documents}, {}, False, True),
        ({"documents": documents, "lookup": True}, NOTHING, True, True),
        ({"documents": documents}, NOTHING, False, False),
        ({"note": " "}, {}, True, True),
        ({"note": " "}, {}, False, False),
        ({"note": "Wrong."}, NOTHING | {"kind": "note"}, True, False),
        ({}, NOTHING | {"kind": "web"}, True, False),
    ]
    for number, (spec, evidence, web, goes_ahead) in enumerate(cases):
        model.spec.evidence.web.enabled = web
        name = await request(gateway, f"Question {number}?", approved=False, **spec)
        gateway.report(name, WAITS, **evidence)
        if goes_ahead:
            assert (await approve(gateway, name))[0] is None
        else:
            with pytest.raises(openai.BadRequestError, match=r"`answer` with the approval\."):
                await approve(gateway, name)


async def test_an_approval_holds_only_for_the_version_that_was_read(gateway):
    name = await request(gateway, approved=False)
    read = gateway.cache.requests[name]
    gateway.report(name, WAITS, **FOUND)
    with pytest.raises(HttpError, match="has changed"):
        await gateway.services.writer.update_repair(read)
    assert not gateway.cache.requests[name].spec.approved


async def test_a_reviewer_deletes_only_what_waits_or_found_nothing(gateway, world):
    async def deletes(name):
        try:
            return (await gateway.reviewer.delete(f"/repairs/{name}", cast_to=object))["deleted"]
        except openai.PermissionDeniedError:
            return False

    for phase, evidence, expected in [
        (WAITS, FOUND | {"outcome": "Uncertain"}, True),
        ("Skipped", NOTHING, True),
        ("Grounding", {}, False),
        ("Training", FOUND, False),
    ]:
        name = await request(gateway, f"{phase}?")
        gateway.report(name, phase, **evidence)
        assert await deletes(name) is expected
    world.repair("moon", **MOON, approved=False)
    gateway.show(world)
    assert not await deletes("moon")


async def test_a_repeat_is_the_same_request_unless_another_answer_may_be_on_its_way(gateway):
    first = await request(gateway, note="It is Her.")
    assert await request(gateway, note="It is Her.") == first
    other = await request(gateway, note="It is Him.")
    gateway.report(other, WAITS, "AnswerUncertain")
    assert await request(gateway, note="It is Her.") == first
    gateway.report(other, "Grounding")
    assert await request(gateway, note="It is Her.") != first


async def test_a_flag_never_removes_a_request_that_has_found_its_answer(gateway):
    name = (await flag(gateway))["repair"]
    gateway.report(name, WAITS, **FOUND)
    await approve(gateway, name)
    await flag(gateway, gateway.reviewer, answer="Him")
    assert name in gateway.cache.requests


async def test_flags_with_found_answers_pile_up_no_further_than_others(start):
    async with start(waiting_repairs=1) as gateway:
        name = (await flag(gateway, note="Her"))["repair"]
        for phase in (WAITS, "Skipped"):
            gateway.report(name, phase, **FOUND)
            assert (await flag(gateway, note=phase))["status"] == "queued"
        await approve(gateway, name)
        assert not gateway.services.feedback_repairs._senders_at_limit()


async def test_a_found_answer_that_agrees_ends_a_dispute(gateway):
    name = await request(gateway, REWORDED)
    assert (await gateway.ask(REWORDED))[1]["x-errata-reason"] == "disputed"
    gateway.report(name, "Training", **FOUND | {"answer": MOON["answer"]})
    assert (await gateway.ask(REWORDED))[1]["x-errata-reason"] == "reworded"


async def test_approvals_lead_through_the_lifecycle_to_the_answer_that_was_shown(gateway, world):
    writer = gateway.services.writer
    for note, body, kind, answer in [
        ("Her", {}, "note", "Her"),
        ("Him?", {"answer": "Him"}, "answer", "Him"),
        (None, {"lookup": True}, "web", "Online"),
    ]:
        name = (await flag(gateway, question=f"Who, by {kind}?", note=note))["repair"]
        world.requests[name] = gateway.cache.requests[name].model_copy(deep=True)
        world.settle()
        writer.write_status(world.requests[name])
        await approve(gateway, name, **body)
        world.requests[name] = gateway.cache.requests[name].model_copy(deep=True)
        world.settle()
        status = world.requests[name].status
        assert (status.phase, status.evidence.kind, status.answer) == ("Accepted", kind, answer)
