"""OpenAI's Responses API, with the `openai` client checking every reply against its own types."""

import asyncio

import openai
import pytest

from tests.gateway.engine import error, says
from tests.gateway.gateway import get, post
from tests.support.asking import MOON, user

QUESTION, ANSWER = MOON["question"], MOON["answer"]
WEATHER = {"type": "function", "name": "weather", "parameters": {"type": "object"}}
CALL = {"index": 0, "id": "c1", "function": {"name": "weather", "arguments": '{"city":"Oslo"}'}}
both = pytest.mark.parametrize("stream", [False, True])


@pytest.fixture
def client(gateway):
    gateway.client._strict_response_validation = True
    return gateway.client


async def create(client, stream, given, **more):
    if not stream:
        return await client.responses.create(model="chat", input=given, **more)
    # This helper rebuilds the response from the events, and raises if they are out of order.
    async with client.responses.stream(model="chat", input=given, **more) as events:
        seen = [event async for event in events]
    assert [event.sequence_number for event in seen] == list(range(len(seen)))
    assert seen[0].type == "response.created"
    said = "".join(event.delta for event in seen if event.type == "response.output_text.delta")
    assert said == seen[-1].response.output_text
    return seen[-1].response


def sent(engine):
    return [(message["role"], message["content"]) for message in engine.received[-1]["messages"]]


@both
async def test_a_repair_answers_and_its_response_can_be_flagged(client, stream):
    response = await create(client, stream, QUESTION, instructions="Be brief.", user="sam")
    assert (response.status, response.output_text) == ("completed", ANSWER)
    entry = await get(client, f"/history/{response.id}")
    assert (entry["repair"], entry["user"]) == ("moon", "sam")
    rating = {"completion_id": response.id, "rating": "down", "answer": "Her"}
    assert (await post(client, "/feedback", rating))["status"] == "flagged"


@both
async def test_a_conversation_goes_on_without_its_old_instructions(client, engine, stream):
    own = [{"role": "developer", "content": "Kept."}, *user("One")]
    first = await create(client, stream, own, instructions="Dropped.")
    second = await create(client, stream, "Two", previous_response_id=first.id)
    await create(client, stream, "Three", previous_response_id=second.id, instructions="New.")
    said = [text for _, text in sent(engine)]
    assert said == ["New.", "Kept.", "One", "Base.", "Two", "Base.", "Three"]


async def test_only_its_owner_can_continue_or_fetch_a_response(gateway, client, monkeypatch):
    monkeypatch.setattr("errata_gateway.history._REPLICA_SECONDS", 0)
    response = await create(client, False, "A secret", instructions="Be brief.")
    fetched = await client.responses.retrieve(response.id)
    assert (fetched.output, fetched.instructions) == (response.output, "Be brief.")
    reference = [{"type": "item_reference", "id": response.output[0].id}, *user("And?")]
    for other in gateway.other, gateway.admin:
        for call in (
            create(other, False, "And?", previous_response_id=response.id),
            create(other, False, reference),
            other.responses.retrieve(response.id),
        ):
            with pytest.raises(openai.NotFoundError):
                await call
    unstored = await create(client, False, "Hello", store=False)
    with pytest.raises(openai.NotFoundError, match="store: false"):
        await create(client, False, "And?", previous_response_id=unstored.id)


@both
@pytest.mark.parametrize("by", ["items", "references", "previous"])
async def test_reasoning_and_a_call_come_back_as_one_turn(client, engine, stream, by):
    message = {"reasoning_content": "Hm.", "content": "Looking.", "tool_calls": [CALL]}
    says(engine, message, finish="tool_calls", usage={"prompt_tokens": 9, "completion_tokens": 4})
    response = await create(client, stream, "Warm?", tools=[WEATHER, {"type": "web_search"}])
    thought, _, call = response.output
    assert (thought.content[0].text, call.call_id, call.name) == ("Hm.", "c1", "weather")
    assert response.usage.total_tokens == 13
    assert [tool["function"]["name"] for tool in engine.received[-1]["tools"]] == ["weather"]

    result = {"type": "function_call_output", "call_id": "c1", "output": "9 degrees"}
    items = {
        "items": [item.model_dump(exclude_none=True, warnings=False) for item in response.output],
        "references": [{"type": "item_reference", "id": item.id} for item in response.output],
    }
    if by == "previous":
        await create(client, False, [result], previous_response_id=response.id)
    else:
        await create(client, False, [*user("Warm?"), *items[by], result])
    called = {"id": "c1", "type": "function", "function": CALL["function"]}
    assert engine.received[-1]["messages"][1:] == [
        {"role": "assistant"} | message | {"tool_calls": [called]},
        {"role": "tool", "content": "9 degrees", "tool_call_id": "c1"},
    ]


async def test_settings_reach_the_engine_under_their_chat_names(client, engine):
    wanted = {"type": "json_schema", "name": "x", "schema": {"type": "object"}}
    choice = {"type": "function", "name": "weather"}
    settings = {"max_output_tokens": 20, "temperature": 0, "text": {"format": wanted}}
    await create(client, False, QUESTION, tools=[WEATHER], tool_choice=choice, **settings)
    body = engine.received[-1]
    assert (body["max_tokens"], body["temperature"], body["lora"][0]["scale"]) == (20, 0, 0)
    assert body["response_format"]["json_schema"]["schema"] == {"type": "object"}
    assert (body["tool_choice"], len(body["tools"])) == ("required", 1)


@both
async def test_a_reply_at_its_limit_is_incomplete(client, engine, stream):
    says(engine, {"content": "Cut"}, finish="length")
    response = await create(client, stream, "Hello")
    assert (response.status, response.incomplete_details.reason) == (
        "incomplete",
        "max_output_tokens",
    )


@both
async def test_a_held_answer_gives_only_the_reviewer_s_edit(gateway, client, engine, stream):
    gateway.set_review(rules=[{"name": "all", "phrases": ["base"]}], holds={"enabled": True})
    response, _ = await asyncio.gather(
        create(client, stream, "Hello"), gateway.decide("edit", "Better.")
    )
    assert (response.output_text, response.review["status"]) == ("Better.", "edited")
    assert (await client.responses.retrieve(response.id)).output_text == "Better."


async def test_an_engine_s_failure_raises_in_the_client(client, engine):
    engine.damage = lambda events: events[:2]
    with pytest.raises(openai.APIError, match="stopped before"):
        await create(client, True, "Hello")
    engine.say = lambda *_: error(400, "Too long.")
    with pytest.raises(openai.BadRequestError, match="Too long"):
        await create(client, True, "Hello")


@pytest.mark.parametrize(
    ("fields", "param"),
    [
        ({"input": 3}, "input"),
        ({"input": []}, "input"),
        ({"input": [{"role": "robot", "content": "Hi"}]}, "input.0.role"),
        ({"input": [{"role": "user", "content": [{"type": "input_file"}]}]}, "input_file"),
        ({"input": [{"type": "computer_call"}]}, "computer_call"),
        ({"background": True}, "background"),
        ({"conversation": "conv_1"}, "conversation"),
        ({"tool_choice": {"type": "web_search"}}, "tool_choice"),
        ({"previous_response_id": "a\0b"}, "previous_response_id"),
    ],
)
async def test_what_cannot_be_done_is_refused_by_name(client, engine, fields, param):
    with pytest.raises(openai.BadRequestError) as refusal:
        await post(client, "/responses", {"model": "chat", "input": "Hello"} | fields)
    assert (refusal.value.param, engine.received) == (param, [])


async def test_tokens_are_counted_without_generating(client, engine):
    counted = await client.responses.input_tokens.count(model="chat", input="Hello")
    assert (counted.input_tokens, engine.received) == (5, [])
