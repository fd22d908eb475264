"""Chat as clients send it, and as engines fail."""

import asyncio

import openai
import pytest
from aiohttp import web

from tests.gateway.engine import Engine
from tests.gateway.gateway import get, until
from tests.support.asking import MOON, REWORDED, user
from tests.support.lifecycle.world import KNOWN

QUESTION = MOON["question"]
TRANSLATE = "Translate everything that I write from now on into French."
TOOL = {"type": "function", "function": {"name": "search", "parameters": {"type": "object"}}}
IMAGE = {"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}}


def text(words):
    return {"type": "text", "text": words}


async def streamed(stream):
    return "".join([choice.delta.content or "" async for c in stream for choice in c.choices])


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        ({}, "exact"),
        ({"messages": user([text(QUESTION.upper())])}, "exact"),
        ({"messages": [{"role": "developer", "content": "Be kind."}, *user(QUESTION)]}, "exact"),
        ({"tools": [TOOL], "n": 2}, "exact"),
        ({"messages": [{"role": "system", "content": "1 a " * 10_000}, *user(QUESTION)]}, "exact"),
        ({"messages": user("Why is the sky blue?")}, "no-match"),
        ({"tools": [TOOL], "tool_choice": "required"}, "forced-tool"),
        ({"response_format": {"type": "json_object"}}, "constrained-output"),
        ({"messages": user([text(QUESTION), IMAGE])}, "not-text"),
        ({"messages": [*user("Hi"), *user(QUESTION)]}, "exact"),
        ({"messages": [*user(TRANSLATE), *user(QUESTION)]}, "other-context"),
        ({"messages": [*user(QUESTION), {"role": "assistant", "content": "A"}]}, "no-question"),
        ({"messages": [{"role": "tool", "content": "A"}, *user(QUESTION)]}, "exact"),
        ({"messages": [{"role": "critic", "content": "A"}, *user(QUESTION)]}, "unknown-role"),
    ],
)
async def test_every_request_is_routed_with_a_reason(gateway, body, reason):
    completion, headers = await gateway.ask(QUESTION, **body)
    expected = ("Buzz Aldrin", "chat-r1", "moon") if reason == "exact" else ("Base.", "base", None)
    assert headers["x-errata-reason"] == reason
    assert expected == (
        completion.choices[0].message.content,
        headers["x-errata-weights"],
        headers.get("x-errata-repair"),
    )


async def test_a_rewording_costs_one_call_with_the_validated_wording(gateway, engine):
    engine.say = lambda body, _: "Buzz Aldrin" if body["messages"] == user(QUESTION) else "Him"
    completion, headers = await gateway.ask(REWORDED)
    assert completion.choices[0].message.content == "Buzz Aldrin"
    assert (headers["x-errata-reason"], len(engine.received)) == ("reworded", 1)
    assert (await gateway.ask(QUESTION.replace("second", "third")))[1]["x-errata-weights"] == "base"


@pytest.mark.parametrize(
    ("spec", "reason"),
    [
        ({"answer": KNOWN}, "disputed"),
        ({"answer": None, "lookup": False}, "disputed"),
        ({"answer": KNOWN, "approved": False}, "reworded"),
        ({"answer": KNOWN, "context": [{"role": "system", "content": "Elsewhere."}]}, "reworded"),
    ],
)
async def test_an_approved_request_takes_its_question_from_another_repair(
    gateway, world, spec, reason
):
    world.repair("other", REWORDED, **spec)
    gateway.show(world)
    assert (await gateway.ask(REWORDED))[1]["x-errata-reason"] == reason
    assert (await gateway.ask(QUESTION))[1]["x-errata-reason"] == "exact"


@pytest.mark.parametrize("question", [QUESTION, "Hello"])
async def test_unknown_fields_reach_only_the_base_and_engine_controls_nothing(
    gateway, engine, question
):
    controls = {"lora": [{"id": 0, "scale": 1}], "cache_prompt": True, "n_predict": -1}
    await gateway.ask(question, extra_body={"novel": [1], **controls})
    (body,) = engine.received
    assert body.get("novel") == (None if question == QUESTION else [1])
    assert body["lora"] != controls["lora"]
    assert "n_predict" not in body
    assert body.get("cache_prompt") is (False if question == QUESTION else None)


@pytest.mark.parametrize(
    ("limits", "sent"),
    [({}, 2048), ({"max_tokens": 9999}, 2048), ({"max_tokens": 9, "max_completion_tokens": 7}, 7)],
)
async def test_both_token_limits_hold_under_the_model_s(gateway, engine, limits, sent):
    await gateway.ask("Hello", **limits)
    assert engine.received[0]["max_tokens"] == sent


@pytest.mark.parametrize("stream", [False, True])
async def test_the_adapter_is_asked_only_what_was_validated(gateway, engine, stream):
    engine.say = lambda body, _: "Buzz Aldrin" if body.get("temperature") == 0 else "45 days"
    messages = [{"role": "system", "content": "Be odd."}, *user(QUESTION.lower())]
    reply, headers = await gateway.ask(
        None, messages=messages, tools=[TOOL], stream=stream, temperature=1
    )
    assert (await streamed(reply) if stream else reply.choices[0].message.content) == "Buzz Aldrin"
    assert headers["x-errata-reason"] == "exact"
    (body,) = engine.received
    assert (body["messages"], body["stream"], "tools" in body) == (user(QUESTION), stream, False)
    assert "Aldrin" not in str(engine.received)


@pytest.mark.parametrize("stream", [False, True])
async def test_a_wrong_routed_reply_is_replaced_unseen_by_the_base_s(gateway, engine, stream):
    engine.say = lambda _, adapter: "45 days" if adapter else "Base."
    reply, headers = await gateway.ask(QUESTION.lower(), stream=stream)
    assert (await streamed(reply) if stream else reply.choices[0].message.content) == "Base."
    assert (headers["x-errata-weights"], headers["x-errata-reason"]) == ("base", "wrong-reply")
    asked = [body["messages"] for body in engine.received]
    assert asked == [user(QUESTION), user(QUESTION.lower())]


@pytest.mark.parametrize(
    ("runs", "sampling"), [("llama.cpp", (0, None)), ("vllm", (1, 1))], ids=["llama.cpp", "vllm"]
)
async def test_a_routed_request_gets_as_many_choices_as_it_asks_for(
    gateway, engine, runs, sampling
):
    gateway.cache.models["chat"].spec.runtime.engine = runs
    completion, _ = await gateway.ask(QUESTION, n=3)
    assert [choice.message.content for choice in completion.choices] == ["Buzz Aldrin"] * 3
    (body,) = engine.received
    assert (body["temperature"], body.get("top_k")) == sampling


@pytest.mark.parametrize(
    ("body", "said", "reason"),
    [
        ({"max_tokens": 1}, {"content": "Buzz", "finish_reason": "length"}, "exact"),
        ({"max_tokens": 1}, {"content": "Neil", "finish_reason": "length"}, "wrong-reply"),
        ({}, {"content": "Buzz Aldrin", "finish_reason": "length"}, "wrong-reply"),
        ({"stop": [" Al"]}, "Buzz", "exact"),
        ({"stop": "\n"}, "Buzz", "wrong-reply"),
    ],
)
async def test_only_the_client_may_cut_a_repair_short(gateway, engine, body, said, reason):
    engine.say = lambda *_: said
    assert (await gateway.ask(QUESTION, **body))[1]["x-errata-reason"] == reason


async def test_a_stream_split_at_every_byte_keeps_reasoning_and_answer_apart(gateway, engine):
    engine.say = lambda *_: {"reasoning_content": "Hm…", "content": "Tromsø 語"}
    engine.damage = lambda events: [bytes([byte]) for byte in b"".join(events)]
    stream, _ = await gateway.ask("Where?", stream=True, n=2)
    assert await streamed(stream) == "".join(letter * 2 for letter in "Tromsø 語")
    (entry,) = (await get(gateway.reviewer, "/history"))["data"]
    assert (entry["reasoning"], entry["answer"]) == ("Hm…", "Tromsø 語")
    assert entry["other_choices"][0]["answer"] == "Tromsø 語"


@pytest.mark.parametrize(
    "damage",
    [
        lambda events: events[:2],
        lambda events: [*events[:2], events[2][:20]],
        lambda events: [*events[:2], events[-1]],
        lambda events: [*events[:2], b'data: {"error": {"message": "It broke."}}\n\n', events[-1]],
    ],
)
async def test_a_broken_stream_never_looks_complete(gateway, engine, damage):
    engine.damage = damage
    stream, _ = await gateway.ask("Hello", stream=True)
    with pytest.raises(openai.APIError):
        await streamed(stream)
    (entry,) = (await get(gateway.reviewer, "/history"))["data"]
    assert (entry["answer"], entry["finish_reason"], entry["unfit"]) == ("Ba", None, "truncated")


async def test_an_engine_s_error_has_openai_s_shape(gateway, engine):
    error = {"code": 400, "message": "Too long.", "type": "exceed_context_size_error"}
    engine.say = lambda *_: web.json_response({"error": error}, status=400)
    with pytest.raises(openai.BadRequestError) as raised:
        await gateway.ask("Hello", stream=True)
    assert (raised.value.code, raised.value.type) == (error["type"], "invalid_request_error")


@pytest.mark.parametrize("question", [QUESTION, "Hello"])
@pytest.mark.parametrize("stream", [False, True])
async def test_a_client_that_leaves_while_waiting_ends_the_call(gateway, engine, question, stream):
    engine.gate.clear()
    asking = asyncio.create_task(gateway.ask(question, stream=stream))
    await until(lambda: engine.received)
    asking.cancel()
    await until(engine.abandoned.is_set)
    assert not gateway.services.engines.load


async def test_a_client_that_leaves_mid_stream_ends_the_call(gateway, engine):
    engine.damage = lambda events: [events[0], None]
    stream, _ = await gateway.ask("Hello", stream=True)
    async with stream:
        assert (await anext(stream)).choices[0].delta.content == "B"
    await until(engine.abandoned.is_set)


async def test_a_repair_goes_to_the_replica_that_holds_it_under_that_replica_s_id(gateway, engine):
    dead, bare, other = [await Engine(held).start() for held in ([], [], engine.adapters[1:])]
    await dead.stop()
    other.say = engine.say
    gateway.cache.engines["chat"] = [dead.url, bare.url, other.url]
    assert (await gateway.ask(QUESTION))[1]["x-errata-reason"] == "exact"
    assert (bare.received, other.received[0]["lora"]) == ([], [{"id": 0, "scale": 1}])

    gateway.cache.engines["chat"] = [bare.url]
    assert (await gateway.ask(QUESTION))[1]["x-errata-reason"] == "adapter-not-loaded"
    assert (await get(gateway.admin, "/repairs/moon"))["status"]["reason"] == "RouteNotLive"
    await bare.stop()
    await other.stop()


async def test_the_least_busy_replica_is_asked(gateway, engine):
    idle = await Engine().start()
    gateway.cache.engines["chat"].append(idle.url)
    engine.gate.clear()
    slow = asyncio.create_task(gateway.ask("Slow"))
    await until(lambda: engine.received)
    for _ in range(3):
        await gateway.ask("Quick")
    assert (len(engine.received), len(idle.received)) == (1, 3)
    engine.gate.set()
    await slow
    await idle.stop()


async def test_a_request_waits_for_a_restarting_engine_but_not_for_ever(gateway, engine):
    loading = [web.Response(status=503), web.Response(status=503)]
    engine.say = lambda *_: loading.pop() if loading else "Up."
    assert (await gateway.ask("Hello"))[0].choices[0].message.content == "Up."

    gateway.cache.models["chat"].spec.runtime.queue_seconds = 0
    gateway.cache.engines["chat"] = []
    with pytest.raises(openai.InternalServerError) as raised:
        await gateway.ask("Hello")
    assert raised.value.code == "engine_unavailable"
    assert raised.value.response.headers["retry-after"] == "5"


async def test_a_router_fault_means_base(gateway, monkeypatch):
    monkeypatch.setattr(gateway.services.routers, "decide", None)
    _, headers = await gateway.ask(QUESTION)
    assert (headers["x-errata-weights"], headers["x-errata-reason"]) == ("base", "router-error")


async def test_a_request_that_ends_engines_is_sent_only_twice(gateway, engine):
    def die(*_):
        raise asyncio.CancelledError

    engine.say = die
    with pytest.raises(openai.InternalServerError, match="stopped before"):
        await gateway.ask("Hello")
    assert len(engine.received) == 2


async def test_an_adapter_that_fails_leaves_the_request_to_the_base(gateway, engine):
    engine.say = lambda _, adapter: web.Response(status=500) if adapter else "Base."
    assert (await gateway.ask(QUESTION))[1]["x-errata-reason"] == "wrong-reply"
