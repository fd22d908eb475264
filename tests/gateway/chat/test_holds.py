"""Holds, as their clients see them."""

import asyncio
import json
import math

import httpx
import ollama
import openai
import pytest
import sqlalchemy as sa

from errata_gateway.scoring import triage
from errata_gateway.web.limits import MemoryBudget
from tests.gateway.engine import error
from tests.gateway.gateway import get, until
from tests.support.asking import MOON, user

SECRET = "\N{SECTION SIGN}"
"""One character, so that no stream can cut it in two."""
DRAFT = f"Draft {SECRET}."
RULES = [{"name": "marked", "pattern": SECRET}]
CALL = {"id": "c", "type": "function", "function": {"name": "pay", "arguments": f'"{SECRET}"'}}
NOW = {"Prefer": "respond-async"}
both = pytest.mark.parametrize("stream", [False, True])


def hold(gateway, limit=900, **holds):
    gateway.set_review(rules=RULES, holds={"enabled": True} | holds, timeLimitSeconds=limit)


@pytest.fixture(autouse=True)
def _drafts(engine):
    engine.say = lambda *_: DRAFT


async def raw(gateway, path, body=None, key=None, **headers):
    headers["Authorization"] = f"Bearer {(key or gateway.client).api_key}"
    async with httpx.AsyncClient(trust_env=False, verify=False, timeout=20) as client:
        method = "POST" if body else "GET"
        return await client.request(method, gateway.url + path, json=body, headers=headers)


def leaks(response):
    wire = response.text + str(response.headers)
    return SECRET in wire or json.dumps(SECRET)[1:-1] in wire


async def said(gateway, stream, **more):
    """The text, and the label that came with it."""
    reply, _ = await gateway.ask("Hello", stream=stream, **more)
    if not stream:
        return reply.choices[0].message.content, getattr(reply, "review", None)
    chunks = [chunk async for chunk in reply]
    text = "".join(each.delta.content or "" for chunk in chunks for each in chunk.choices)
    return text, getattr(chunks[-1], "review", None)


def break_database(gateway):
    def away(*_):
        raise sa.exc.OperationalError("", None, OSError("away"))

    sa.event.listen(gateway.services.history._database.engine, "engine_connect", away)


@both
async def test_a_waiting_client_gets_what_the_reviewer_decided(gateway, stream):
    hold(gateway)

    async def after(*decision):
        asking = asyncio.create_task(said(gateway, stream))
        assert (await gateway.decide(*decision)).draft == DRAFT
        return await asking

    text, label = await after("approve")
    assert (text, label["status"]) == (DRAFT, "approved")
    text, label = await after("edit", "Better.")
    assert (text, label["status"], label["author"]) == ("Better.", "edited", "reviewer")
    with pytest.raises(openai.APIError, match="A reviewer rejected"):
        await after("reject")


async def test_an_answer_that_is_not_held_comes_whole_or_as_a_stream(gateway, engine):
    hold(gateway)
    call = CALL | {"function": {"name": "pay", "arguments": "{}"}}
    engine.say = lambda *_: {"content": "Fine.", "reasoning_content": "Hm.", "tool_calls": [call]}
    whole, headers = await gateway.ask("Hello", n=2)
    assert "x-errata-review" not in headers
    assert [each.logprobs for each in whole.choices] == [None, None]
    asked = {"model": "chat", "messages": user("Hello"), "n": 2, "logprobs": True}
    async with gateway.client.chat.completions.stream(**asked) as stream:
        streamed = await stream.get_final_completion()
    for choice in streamed.choices:
        assert (choice.message.content, choice.message.reasoning_content) == ("Fine.", "Hm.")
        assert (choice.message.tool_calls[0].function.arguments, choice.finish_reason) == (
            "{}",
            "stop",
        )
        assert len(choice.logprobs.content) == 5
    assert (await get(gateway.client, f"/history/{streamed.id}"))["answer"] == "Fine."


async def test_a_risky_answer_is_held_and_a_pilot_or_an_audit_holds_nothing(gateway, engine):
    gateway.set_review(holds={"enabled": True, "waitSeconds": 0}, pilot=True, auditRate=1)
    engine.say = lambda _, adapter: MOON["answer"] if adapter else "Base."
    assert await said(gateway, False) == ("Base.", None)
    engine.logprob = lambda *_: math.log(0.1)
    # On llama-server, a stream with tools would have had no logprobs.
    tools = [{"type": "function", "function": {"name": "pay"}}]
    assert (await said(gateway, True, tools=tools))[1]["status"] == "held"
    assert (await gateway.ask(MOON["question"]))[0].review["status"] == "held"
    causes = [task.cause for task in await gateway.services.reviews.tasks("reviewer")]
    assert sorted(causes) == ["pilot", "risk", "risk"]


@pytest.mark.parametrize("decision", [("reject",), ("edit", "Better.")])
async def test_no_route_shows_a_draft_that_was_not_approved(gateway, engine, decision):
    hold(gateway)
    asked = {"model": "chat", "messages": user("Hello"), "logprobs": True}
    requests = [
        ({"content": DRAFT}, "/v1/chat/completions", asked | {"stream": True, "n": 2}),
        ({"content": "A", "reasoning_content": DRAFT}, "/v1/chat/completions", asked),
        ({"content": "", "tool_calls": [CALL]}, "/api/chat", asked),
        ({"content": DRAFT}, "/api/generate", {"model": "chat", "prompt": "Hi", "stream": False}),
    ]
    seen = []
    for message, path, body in requests:
        engine.say = lambda *_, message=message: message
        seen.append(await raw(gateway, path, body, **NOW))
    tickets = [response.headers["x-errata-ticket"] for response in seen]

    async def look():
        seen.append(await raw(gateway, "/v1/history", key=gateway.reviewer))
        assert len(seen[-1].json()["data"]) == len(tickets)
        for ticket in tickets:
            seen.append(await raw(gateway, f"/v1/tickets/{ticket}"))
            seen.append(await raw(gateway, f"/v1/history/{ticket}"))
            flag = {"completion_id": ticket, "rating": "down"}
            seen.append(await raw(gateway, "/v1/feedback", flag))

    await look()
    for _ in tickets:
        await gateway.decide(*decision)
    await look()
    assert not any(map(leaks, seen))


async def test_an_engine_s_error_does_not_quote_the_draft(gateway, engine):
    hold(gateway)
    asked = {"model": "chat", "messages": user("Hello")}
    forced = {"tool_choice": "required", "tools": [{"function": {"name": "pay"}}]}
    for status, more in ((500, {}), (400, forced)):
        engine.say = lambda *_, status=status: error(status, f"Failed to parse: {DRAFT}")
        response = await raw(gateway, "/v1/chat/completions", asked | more)
        assert (response.status_code, leaks(response)) == (status, False)
    engine.say = lambda *_: error(400, "The prompt is too long.")
    assert "too long" in (await raw(gateway, "/v1/chat/completions", asked)).text


async def test_a_client_that_leaves_during_scoring_finds_nothing_in_the_history(gateway, engine):
    gateway.set_review(holds={"enabled": True}, logprobs=False, selfConsistency={})
    engine.say = lambda *_: engine.gate.clear() or DRAFT
    asking = asyncio.create_task(gateway.ask("Hello"))
    await until(lambda: len(engine.received) == 2)
    assert (await get(gateway.reviewer, "/history"))["data"] == []
    asking.cancel()
    await asyncio.wait_for(engine.abandoned.wait(), 20)
    assert (await get(gateway.reviewer, "/history"))["data"] == []


async def test_a_ticket_is_its_owner_s_and_survives_a_restart(start, engine):
    async with start() as gateway:
        hold(gateway)
        retrying = gateway.client.with_options(max_retries=2)
        notice, headers = await gateway.ask("Hello", retrying, extra_headers=NOW, logprobs=True)
        assert notice.choices[0].finish_reason == "content_filter"
        path = headers["location"]
        assert path == notice.review["url"]
        assert path in notice.choices[0].message.content
    async with start() as gateway:
        assert (await raw(gateway, path)).status_code == 202
        polling = asyncio.create_task(raw(gateway, path, Prefer="wait=20"))
        await gateway.decide("approve")
        (choice,) = (await polling).json()["choices"]
        assert (choice["message"]["content"], "logprobs" in choice) == (DRAFT, True)
        for key in (gateway.other, gateway.admin):
            assert (await raw(gateway, path, key=key)).status_code == 404
        assert (await raw(gateway, "/v1/tickets/no%00such")).status_code == 404
    assert len(engine.received) == 1


async def test_a_stream_is_kept_alive_until_it_gets_a_ticket(gateway, monkeypatch):
    monkeypatch.setattr("errata_gateway.chat.holds.KEEP_ALIVE_SECONDS", 0.05)
    hold(gateway, waitSeconds=1)
    asked = {"model": "chat", "messages": user("Hello"), "stream": True}
    headers = {"Authorization": f"Bearer {gateway.client.api_key}"}

    async def by_ollama():
        async with ollama.AsyncClient(gateway.url, headers=headers, trust_env=False) as client:
            return [piece async for piece in await client.chat(**asked)]

    wire, pieces = await asyncio.gather(raw(gateway, "/v1/chat/completions", asked), by_ollama())
    assert wire.text.count(": held for review\n\n") > 1
    assert wire.text.endswith("data: [DONE]\n\n")
    assert wire.headers["x-errata-ticket"] in wire.text
    assert [piece.message.content for piece in pieces[:2]] == ["", ""]
    assert "/v1/tickets/" in "".join(piece.message.content for piece in pieces)
    assert pieces[-1].done


async def test_ollama_s_api_labels_an_edit_and_refuses_in_its_own_shape(gateway):
    hold(gateway)
    asked = {"model": "chat", "messages": user("Hello"), "stream": False}
    edited, _ = await asyncio.gather(
        raw(gateway, "/api/chat", asked), gateway.decide("edit", "Better.")
    )
    assert edited.json()["message"]["content"] == "Better."
    assert edited.json()["review"]["author"] == "reviewer"
    rejected, _ = await asyncio.gather(raw(gateway, "/api/chat", asked), gateway.decide("reject"))
    assert (rejected.status_code, "rejected" in rejected.json()["error"]) == (422, True)


async def test_a_client_gets_its_ticket_before_its_library_would_ask_again(gateway, engine):
    hold(gateway)
    hasty = {"X-Stainless-Read-Timeout": "0.2"}
    assert (await said(gateway, False, extra_headers=hasty))[1]["status"] == "held"
    assert len(engine.received) == 1


async def test_past_the_time_limit_a_hold_fails_closed_and_is_not_asked_again(gateway, engine):
    hold(gateway, limit=1)
    with pytest.raises(openai.UnprocessableEntityError, match="in time") as refused:
        await gateway.ask("Hello", gateway.client.with_options(max_retries=2))
    await gateway.decide("approve")
    late = await raw(gateway, f"/v1/tickets/{refused.value.response.headers['x-errata-ticket']}")
    assert (late.status_code, leaks(late), len(engine.received)) == (422, False, 1)


async def test_failing_open_leaves_the_item_queued_and_raises_the_audit_rate(
    gateway, engine, monkeypatch
):
    monkeypatch.setattr(triage, "draw", lambda _: 0.2)
    hold(gateway, limit=1, onTimeLimit="failOpen", raisedAuditRate=0.25)
    text, label = await said(gateway, True)
    assert (text, label["status"]) == (DRAFT, "released")
    await gateway.decide("reject")
    await until(lambda: gateway.services.reviews.last_lapse("chat"))
    engine.say = lambda *_: "Fine."
    await gateway.ask("Hello")
    await gateway.decide("approve")
    labels = await gateway.services.reviews.labels("chat")
    assert [(each.cause, each.probability) for each in labels] == [("audit", 0.25), ("rule", 1)]


@pytest.mark.parametrize("off", [False, True])
async def test_the_same_policy_applies_without_a_database(start, engine, off):
    async with start(**{"history": "off"} if off else {}) as gateway:
        if not off:
            break_database(gateway)
        hold(gateway)
        with pytest.raises(openai.InternalServerError, match="cannot be queued"):
            await gateway.ask("Hello", gateway.client.with_options(max_retries=2))
        assert len(engine.received) == 1
        hold(gateway, onTimeLimit="failOpen")
        assert await said(gateway, True) == (DRAFT, {"status": "released"})
        engine.say = lambda *_: "Fine."
        hold(gateway)
        assert await said(gateway, False) == ("Fine.", None)


async def test_the_time_limit_holds_when_the_database_goes_away_during_a_wait(gateway):
    hold(gateway, limit=1, onTimeLimit="failOpen")
    stream, _ = await gateway.ask("Hello", stream=True)
    break_database(gateway)
    assert DRAFT in [chunk.choices[0].delta.content async for chunk in stream]


async def test_waiting_takes_no_capacity_is_bounded_and_ends_with_a_ticket_at_a_stop(gateway):
    hold(gateway)
    services = gateway.services
    services.holds._waiting_memory, free = MemoryBudget(2 * 2**16), services.memory._free
    waiting = [asyncio.create_task(said(gateway, stream)) for stream in (False, True)]
    await until(lambda: not services.holds._waiting_memory.fits(0))
    assert (services.memory._free, services.engines.load) == (free, {})
    assert (await said(gateway, False))[1]["status"] == "held"
    assert not any(each.done() for each in waiting)
    gateway.server.should_exit = True
    assert [label["status"] for _, label in await asyncio.gather(*waiting)] == ["held", "held"]


async def test_a_rule_that_cannot_be_read_holds_every_answer(gateway, caplog):
    """Kubernetes checks a pattern with RE2, which accepts this one."""
    rules = [{"name": "quoted", "pattern": r"\Qnever said\E"}]
    gateway.set_review(rules=rules, holds={"enabled": True, "waitSeconds": 0})
    assert (await said(gateway, False))[1]["status"] == "held"
    assert "rule quoted cannot be read" in caplog.text


async def test_a_task_header_is_no_way_round_a_hold(gateway):
    gateway.set_review(
        rules=RULES, holds={"enabled": True, "waitSeconds": 0}, backgroundKeys=["client-other"]
    )
    task = {"extra_headers": {"X-Errata-Task": "title_generation"}}
    assert (await said(gateway, False, **task))[1]["status"] == "held"
    assert await said(gateway, False, client=gateway.other, **task) == (DRAFT, None)


async def test_no_way_of_asking_for_logprobs_hides_them_from_the_score(gateway, engine):
    gateway.set_review(holds={"enabled": True, "waitSeconds": 0})
    engine.logprob = lambda *_: math.log(0.1)
    # With each of these as it stands, llama-server or vLLM gives no logprobs.
    for fields in (
        *({"logprobs": True, "top_logprobs": top} for top in (None, -1, 0.5, 2**32)),
        {"logprobs": "false"},
        {"logprobs": True, "post_sampling_probs": True},
        {"n_probs": 2**32},
    ):
        _, label = await said(gateway, False, extra_body=fields)
        sent = engine.received[-1]
        assert (sent["logprobs"], sent.get("top_logprobs", 1)) == (True, 1)
        assert (label["status"], bool(sent.get("post_sampling_probs"))) == ("held", False)


async def test_a_reviewer_sees_all_that_an_approval_releases(gateway, engine):
    hold(gateway, waitSeconds=0)
    engine.say = lambda *_: {"content": "Fine.", "reasoning_content": "Hm.", "tool_calls": [CALL]}
    await gateway.ask("Hello", n=2)
    (second,) = (await gateway.decide("approve")).other_drafts
    assert all(part in second for part in ("Fine.", "Hm.", SECRET))


async def test_a_held_stream_is_kept_alive_within_its_client_s_timeout(gateway):
    hold(gateway, waitSeconds=1)
    asked = {"model": "chat", "messages": user("Hello"), "stream": True}
    wire = await raw(gateway, "/v1/chat/completions", asked, **{"X-Stainless-Read-Timeout": "0.5"})
    assert wire.text.count(": held for review\n\n") > 1
