"""Anthropic's Messages API, with the `anthropic` client checking replies against its own types."""

import asyncio

import anthropic
import pytest

from tests.gateway.engine import says
from tests.gateway.gateway import get, post
from tests.support.asking import MOON, user

QUESTION, ANSWER = MOON["question"], MOON["answer"]
WEATHER = {"name": "weather", "input_schema": {"type": "object"}}
CALL = {"index": 0, "id": "c1", "function": {"name": "weather", "arguments": '{"city":"Oslo"}'}}
both = pytest.mark.parametrize("stream", [False, True])


@pytest.fixture
async def client(gateway):
    async with anthropic.AsyncAnthropic(
        base_url=gateway.url,
        api_key=gateway.client.api_key,
        max_retries=0,
        http_client=anthropic.DefaultAsyncHttpxClient(trust_env=False),
        _strict_response_validation=True,
    ) as client:
        yield client


async def create(client, stream, messages, **more):
    asked = {"model": "chat", "max_tokens": 100, "messages": messages} | more
    if not stream:
        return await client.messages.create(**asked)
    async with client.messages.stream(**asked) as events:
        return await events.get_final_message()


@both
async def test_a_repair_answers_and_its_message_can_be_flagged(gateway, client, stream):
    system = [{"type": "text", "text": "Be brief.", "cache_control": {"type": "ephemeral"}}]
    message = await create(client, stream, user(QUESTION), system=system, metadata={"user_id": "u"})
    assert (message.content[0].text, message.stop_reason) == (ANSWER, "end_turn")
    entry = await get(gateway.client, f"/history/{message.id}")
    assert (entry["repair"], entry["user"]) == ("moon", "u")
    rating = {"completion_id": message.id, "rating": "down", "answer": "Her"}
    assert (await post(gateway.client, "/feedback", rating))["status"] == "flagged"


@both
async def test_thinking_and_a_call_make_the_round_trip(client, engine, stream):
    said = {"reasoning_content": "Hm.", "content": "Looking.", "tool_calls": [CALL]}
    usage = {"prompt_tokens": 9, "completion_tokens": 4}
    usage["prompt_tokens_details"] = {"cached_tokens": 2}
    says(engine, said, finish="tool_calls", usage=usage)
    tools = [WEATHER, {"type": "web_search_20250305", "name": "web_search"}]
    message = await create(client, stream, user("Warm?"), tools=tools)
    thought, _, call = message.content
    assert (thought.thinking, call.input, message.stop_reason) == (
        "Hm.",
        {"city": "Oslo"},
        "tool_use",
    )
    counts = message.usage
    assert (counts.input_tokens, counts.cache_read_input_tokens, counts.output_tokens) == (7, 2, 4)
    assert [tool["function"]["name"] for tool in engine.received[-1]["tools"]] == ["weather"]

    blocks = [block.model_dump(exclude_none=True, warnings=False) for block in message.content]
    result = {"type": "tool_result", "tool_use_id": "c1", "content": "9 degrees"}
    later = user([result, {"type": "text", "text": "So?"}])
    await create(client, False, [*user("Warm?"), {"role": "assistant", "content": blocks}, *later])
    called = {"id": "c1", "type": "function", "function": CALL["function"]}
    assert engine.received[-1]["messages"][1:] == [
        {"role": "assistant"} | said | {"tool_calls": [called]},
        {"role": "tool", "tool_call_id": "c1", "content": "9 degrees"},
        *user("So?"),
    ]


@both
async def test_a_broken_call_is_an_error_unless_the_limit_cut_it(client, engine, stream):
    cut = {"tool_calls": [CALL | {"function": {"name": "weather", "arguments": '{"ci'}}]}
    says(engine, cut, finish="length")
    assert (await create(client, stream, user("Warm?"))).stop_reason == "max_tokens"
    says(engine, cut, finish="tool_calls")
    with pytest.raises(anthropic.APIError, match="arguments are no object"):
        await create(client, stream, user("Warm?"))


@both
async def test_a_held_answer_gives_only_the_reviewer_s_edit(gateway, client, stream):
    gateway.set_review(rules=[{"name": "all", "phrases": ["base"]}], holds={"enabled": True})
    message, _ = await asyncio.gather(
        create(client, stream, user("Hello")), gateway.decide("edit", "Better.")
    )
    assert [block.text for block in message.content] == ["Better."]


async def test_errors_have_anthropic_s_shape(client):
    for call, kind in (
        (create(client.copy(api_key="wrong"), False, user("Hi")), "authentication_error"),
        (create(client, True, user("Hi"), model="none"), "not_found_error"),
        (create(client, False, user([{"type": "audio"}])), "invalid_request_error"),
        (create(client, False, []), "invalid_request_error"),
    ):
        with pytest.raises(anthropic.APIStatusError) as refusal:
            await call
        assert anthropic.types.ErrorResponse.model_validate(refusal.value.body).error.type == kind


async def test_tokens_are_counted_without_generating(client, engine):
    counted = await client.messages.count_tokens(model="chat", system="Be.", messages=user("Hello"))
    assert (counted.input_tokens, engine.received) == (8, [])


async def test_models_are_listed_in_its_shape(client):
    assert [model.display_name async for model in client.models.list()] == ["chat"]
