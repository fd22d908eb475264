"""What the router is told about a chat request."""

import openai
import pytest

from errata.repair.scopes import Decision
from errata_gateway.chat.conversation import read_conversation
from errata_gateway.protocols.request import MOST_QUESTION_CHARACTERS
from errata_gateway.routing.conversation import Conversation
from tests.support.asking import MOON, user

CALL = {"id": "c", "type": "function", "function": {"name": "search", "arguments": "{}"}}
CALLING = {"role": "assistant", "content": None, "tool_calls": [CALL]}
RESULT = {"role": "tool", "tool_call_id": "c", "content": "Found."}
ASKED, FOUND = ("user", "Who?"), ("tool", "Found.")


@pytest.mark.parametrize(
    ("later", "turns"),
    [
        ([CALLING, RESULT], [FOUND]),
        ([CALLING | {"content": "<think>So.</think>\n"}, RESULT], [FOUND]),
        ([CALLING | {"content": "Looking."}, RESULT], [("assistant", "Looking."), FOUND]),
        ([CALLING, RESULT | {"content": [{"type": "text", "text": "Found."}]}], [FOUND]),
        ([CALLING, RESULT, RESULT | {"content": None}], [FOUND, ("tool", "")]),
        ([{"role": "assistant", "function_call": CALL}, RESULT | {"role": "function"}], [FOUND]),
        ([CALLING, RESULT, *user("Who?")], [FOUND, ASKED]),
    ],
)
def test_a_tool_s_result_is_a_turn_and_a_bare_call_is_not(later, turns):
    assert read_conversation({"messages": [*user("Who?"), *later]}) == Conversation((ASKED, *turns))


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        ({"messages": [*user("Who?"), CALLING]}, "no-question"),
        ({"messages": [CALLING, RESULT]}, "no-question"),
        ({"messages": [*user("Who?"), CALLING, RESULT | {"content": {"a": 1}}]}, "not-text"),
        ({"messages": [{"content": "Who?"}]}, "unknown-role"),
        ({"messages": user("Who?"), "tool_choice": "required"}, "forced-tool"),
        ({"messages": user("Who?"), "reasoning_effort": "plenty"}, "thinking-unreadable"),
    ],
)
def test_a_request_that_no_repair_can_answer_has_its_reason(body, reason):
    assert read_conversation(body) == Decision(reason)


def test_a_body_chooses_its_thinking_mode_and_names_its_question():
    body = {"messages": user("Who?"), "reasoning_effort": "low"}
    for given, named in (("Why?", "Why?"), (" ", None), (None, None)):
        found = read_conversation(body | {"metadata": {"errata_question": given}})
        assert found == Conversation((ASKED,), thinking=True, named_question=named)


@pytest.mark.parametrize(
    ("body", "words"),
    [
        (["Who?"], "must be a JSON object"),
        ({"question": "Who?"}, "`messages` must be a list"),
        ({"messages": ["Who?"]}, "`messages` must be a list"),
        ({"messages": user("Who?"), "metadata": {"errata_question": 1}}, "must be a string"),
    ],
)
def test_a_malformed_body_is_refused_with_the_cause(body, words):
    with pytest.raises(ValueError, match=words):
        read_conversation(body)


async def test_the_router_gets_the_named_question_and_the_engine_does_not(
    gateway, engine, monkeypatch
):
    told = []

    async def decide(_, conversation):
        told.append(conversation)
        return Decision("no-match")

    monkeypatch.setattr(gateway.services.routers, "decide", decide)
    messages, longest = [*user("Who?"), CALLING, RESULT], "é" * MOST_QUESTION_CHARACTERS
    await gateway.ask(None, messages=messages, metadata={"errata_question": "Why?", "team": "a"})
    await gateway.ask("Who?", metadata={"errata_question": longest})
    assert told == [
        Conversation((ASKED, FOUND), named_question="Why?"),
        Conversation((ASKED,), named_question=longest),
    ]
    first, second = engine.received
    assert (first["messages"], first["metadata"]) == (messages, {"team": "a"})
    assert "metadata" not in second


async def test_a_named_question_that_is_no_short_string_gets_400(gateway, engine):
    too_long = "a" * (MOST_QUESTION_CHARACTERS + 1)
    for given, words in ((["Why?"], "must be a string"), (too_long, "at most 32,000 characters")):
        with pytest.raises(openai.BadRequestError, match=words) as raised:
            await gateway.ask("Who?", metadata={"errata_question": given})
        assert raised.value.param == "metadata.errata_question"
    assert engine.received == []


async def test_a_conversation_with_a_tool_s_turn_is_flagged_for_a_person(gateway):
    for last in ([], user(MOON["question"])):
        completion, _ = await gateway.ask(None, messages=[*user("Who?"), CALLING, RESULT, *last])
        result = await gateway.flag(completion, answer="Her")
        assert not gateway.cache.requests[result["repair"]].spec.approved
