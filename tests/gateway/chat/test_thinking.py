"""The thinking mode in routing, serving, history and feedback."""

import ollama
import pytest

from errata.engines.thinking import mode
from errata.resources import Message, Serving, Thought
from tests.gateway.gateway import get
from tests.support.asking import MOON, user

QUESTION, ANSWER = MOON["question"], MOON["answer"]
REASONING = "Armstrong was first, and his pilot followed him."
RIGHT = {"reasoning_content": REASONING, "content": ANSWER}
ON = {"chat_template_kwargs": {"enable_thinking": True}}
EVIDENCE = "Neil Armstrong, the commander, was followed by Buzz Aldrin, the pilot."


@pytest.fixture
def repair(world, engine):
    """The served repair. A test changes it, then shows the world to the gateway."""
    return world.revisions["chat-r1"].spec.repairs[0]


@pytest.fixture
def thinker(gateway, world, engine, repair):
    """The gateway of a model that can think, whose repair holds with thinking on."""
    world.model.status.base.can_think = engine.files.can_think = repair.thinking = True
    repair.thoughts = [Thought(wording=QUESTION, reasoning=REASONING)]
    engine.say = lambda _, adapter: RIGHT if adapter else "Base."
    gateway.show(world)
    return gateway


async def reason(gateway, **body):
    return (await gateway.ask(QUESTION, extra_body=body))[1]["x-errata-reason"]


async def test_each_control_chooses_the_mode_for_router_engine_and_history(thinker, engine):
    for body, thinks in [
        (ON, True),
        ({"reasoning_effort": "low"}, True),
        ({"reasoning": {"effort": "high"}, "thinking_budget_tokens": -1}, True),
        (ON | {"reasoning_effort": "max", "reasoning_format": "deepseek"}, True),
        ({"reasoning_effort": "none", "thinking_budget_tokens": 0}, False),
        ({"chat_template_kwargs": {"enable_thinking": None}}, False),
        ({"think": True}, False),
    ]:
        completion, headers = await thinker.ask(QUESTION, extra_body=body)
        assert headers["x-errata-reason"] == ("exact" if thinks else "other-thinking-mode")
        assert engine.received[-1]["chat_template_kwargs"] == {"enable_thinking": thinks}
        entry = await get(thinker.client, f"/history/{completion.id}")
        assert entry["thinking"]["effective"] is thinks


async def test_a_model_that_always_thinks_is_in_that_mode_whatever_is_asked(thinker, world, engine):
    world.model.status.base.always_thinks = engine.files.always_thinks = True
    thinker.show(world)
    for body in [
        {},
        {"chat_template_kwargs": {"enable_thinking": False}},
        {"reasoning_effort": "none"},
        ON | {"reasoning_effort": "none"},
        {"reasoning_effort": "high"},
    ]:
        completion, headers = await thinker.ask(QUESTION, extra_body=body)
        assert headers["x-errata-reason"] == "exact"
        assert completion.choices[0].message.content == ANSWER
        assert "reasoning_effort" not in engine.received[-1]
        entry = await get(thinker.client, f"/history/{completion.id}")
        assert entry["thinking"]["effective"] is True


@pytest.mark.parametrize(
    ("system", "conflict"), [("Be brief. /think", True), ("Use </think>. See /thinking", False)]
)
def test_a_system_prompt_can_turn_thinking_on(system, conflict):
    body = {"messages": [{"role": "system", "content": system}, *user(QUESTION)]}
    assert (mode(body, Serving(), True).obstacle == "thinking-conflict") is conflict
    assert mode(body, Serving(), False).obstacle is None


async def test_settings_that_no_repair_holds_under_are_left_to_the_engine(thinker, engine):
    for body, why, effective in [
        (ON | {"reasoning_effort": "none"}, "thinking-conflict", True),
        ({"reasoning_effort": "low", "reasoning": {"effort": "none"}}, "thinking-conflict", False),
        ({"reasoning_effort": "plenty"}, "thinking-unreadable", None),
        ({"chat_template_kwargs": {"enable_thinking": 1}}, "thinking-unreadable", None),
        (ON | {"thinking_budget_tokens": 0}, "thinking-budget", True),
        (ON | {"thinking_token_budget": 50}, "thinking-budget", True),
        (ON | {"reasoning_format": "none"}, "reasoning-format", True),
        (ON | {"include_reasoning": False}, "reasoning-hidden", True),
    ]:
        completion, headers = await thinker.ask(QUESTION, extra_body=body)
        assert (headers["x-errata-weights"], headers["x-errata-reason"]) == ("base", why)
        added = ("model", "messages", "max_tokens", "lora", "id_slot")
        assert {name: v for name, v in engine.received[-1].items() if name not in added} == body
        result = await thinker.flag(completion, thinker.admin, answer="Her")
        assert (result["status"], why in result["message"]) == ("unfit", True)
        entry = await get(thinker.client, f"/history/{completion.id}")
        assert entry["thinking"]["effective"] is effective


async def test_qwen_s_switch_in_a_message_conflicts_with_thinking(thinker):
    messages = [{"role": "system", "content": "Be brief. /no_think"}, *user(QUESTION)]
    _, headers = await thinker.ask(None, messages=messages, extra_body=ON)
    assert headers["x-errata-reason"] == "thinking-conflict"


def after(**reply):
    return [*user("Hi"), {"role": "assistant", **reply}, *user(QUESTION)]


async def test_earlier_turns_count_as_their_final_answers(thinker, world, engine, repair):
    repair.context = [Message(role="user", content="Hi"), Message(role="assistant", content="Ho")]
    thinker.show(world)
    for messages in (
        after(content="<think>So.</think>\n\nHo"),
        after(content="Ho", reasoning_content="So."),
        after(content=[{"type": "text", "text": each} for each in ("<think>", "</think>Ho")]),
    ):
        completion, headers = await thinker.ask(None, messages=messages, extra_body=ON)
        assert headers["x-errata-reason"] == "exact"
        assert engine.received[-1]["messages"] == after(content="Ho")
        await thinker.flag(completion, answer="Her")
        (flag,) = thinker.flagged()
        assert (flag.spec.context, flag.spec.thinking) == (repair.context, True)


async def test_a_malformed_history_gets_the_base_and_is_not_trained(thinker, engine):
    contents = "<think>So.", "So.</think>Ho", "<think></think>", "<think>a</think>b</think>c", " "
    for content in (*contents, None):
        messages = after(content=content, reasoning="So.")
        completion, headers = await thinker.ask(None, messages=messages)
        assert headers["x-errata-reason"] == "malformed-history"
        assert engine.received[-1]["messages"] == messages
        assert "malformed-history" in (await thinker.flag(completion, answer="Her"))["message"]
    assert thinker.flagged() == []


@pytest.mark.parametrize("stream", [False, True])
async def test_only_whole_reasoning_passes_as_a_repair(thinker, engine, stream):
    cut = {"finish_reason": "length"}
    for said, body, expected in [
        (RIGHT, {}, "exact"),
        (RIGHT | {"content": "Buzz"} | cut, {"max_tokens": 20}, "exact"),
        (RIGHT | {"content": "Buzz"}, {"stop": " Al"}, "exact"),
        ({"reasoning_content": "Arm"} | cut, {"max_tokens": 3}, "reasoning-cut"),
        ({"reasoning_content": "Armstrong was first"}, {"stop": ","}, "reasoning-cut"),
        (RIGHT | {"content": "Neil"}, {}, "wrong-reply"),
        (RIGHT | {"reasoning_content": "\n"}, {}, "wrong-reply"),
        (RIGHT | {"reasoning_content": "So. <think> So."}, {}, "wrong-reply"),
        ({"content": f"<think>So.</think>{ANSWER}"}, {}, "wrong-reply"),
        ({"content": "Buzz"} | cut, {"max_tokens": 1}, "wrong-reply"),
    ]:
        engine.say = lambda _, adapter, said=said: said if adapter else "Base."
        reply, headers = await thinker.ask(QUESTION, stream=stream, extra_body=ON | body)
        assert headers["x-errata-reason"] == expected, said
        if stream:
            await reply.close()


async def test_the_adapter_reasons_in_the_repair_s_mode_with_the_whole_limit(thinker, engine):
    assert await reason(thinker, reasoning_effort="low", max_tokens=900) == "exact"
    (body,) = engine.received
    assert (body["max_tokens"], body["chat_template_kwargs"]) == (900, {"enable_thinking": True})
    assert "Aldrin" not in str(engine.received)


async def test_ollama_s_clients_get_a_repair_s_thinking(thinker):
    headers = {"Authorization": f"Bearer {thinker.client.api_key}"}
    client = ollama.AsyncClient(thinker.url, headers=headers, trust_env=False, verify=False)
    whole = await client.chat("chat", user(QUESTION), think="low")
    assert (whole.message.thinking, whole.message.content) == (REASONING, ANSWER)
    stream = await client.generate("chat", QUESTION, think=True, stream=True)
    pieces = [each async for each in stream]
    assert "".join(each.thinking or "" for each in pieces) == REASONING
    assert "".join(each.response for each in pieces) == ANSWER
    assert (await client.chat("chat", user(QUESTION), think=False)).message.content == "Base."
    await client._client.aclose()


async def test_the_evidence_is_not_served_in_place_of_the_answer(gateway, world, engine, repair):
    repair.evidence = EVIDENCE
    gateway.show(world)
    for said, body in [
        (EVIDENCE, {}),
        (EVIDENCE.removesuffix(" pilot."), {"stop": " pilot"}),
        ("Neil Armstrong", {"stop": ","}),
        ({"content": "Neil", "finish_reason": "length"}, {"max_tokens": 1}),
    ]:
        engine.say = lambda *_, said=said: said
        assert await reason(gateway, **body) == "wrong-reply"
