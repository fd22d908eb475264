"""A model's `spec.routing` and a request's exclusions, from the resources to the reply."""

import pytest
from aiohttp import web

from errata_gateway.routing import Checker, weighing
from tests.support.asking import MOON, REWORDED, user
from tests.support.routing import RAG_PROMPTS, Scripted

QUESTION = MOON["question"]


@pytest.fixture
def checker(dictionary):
    """The pair model finds every rewording likely, and none sure."""
    return Checker(Scripted(weighing.SAME - weighing.LIKELY / 2), dictionary)


@pytest.fixture
def routing(gateway, world):
    def apply(**spec):
        world.apply_model(routing=spec)
        world.settle()
        gateway.show(world)

    return apply


def judging(engine, verdict):
    """Makes the engine's base answer the judge's requests, and returns the list of those."""
    say, cases = engine.say, []

    def reply(body, adapter):
        if body["max_tokens"] != 1:
            return say(body, adapter)
        cases.append((adapter, body["messages"][-1]["content"]))
        top = [{"token": verdict, "logprob": 0.0}, {"token": "Maybe", "logprob": -30.0}]
        return web.json_response({"choices": [{"logprobs": {"content": [{"top_logprobs": top}]}}]})

    engine.say = reply
    return cases


async def answered(gateway, question, **more):
    completion, headers = await gateway.ask(question, **more)
    return completion.choices[0].message.content, headers["x-errata-reason"]


@pytest.mark.parametrize(
    ("verdict", "expected"), [("Yes", ("Buzz Aldrin", "judged")), ("No", ("Base.", "other-fact"))]
)
async def test_the_base_judges_once_and_is_not_shown_the_answer(gateway, engine, verdict, expected):
    cases = judging(engine, verdict)
    assert [await answered(gateway, REWORDED) for _ in range(2)] == [expected] * 2
    ((adapter, case),) = cases
    assert (adapter, REWORDED in case, "Aldrin" in case) == (None, True, False)


async def test_a_busy_engine_is_not_asked_to_judge(gateway, engine):
    cases = judging(engine, "Yes")
    gateway.services.engines.load[engine.url] = 4
    assert (await answered(gateway, REWORDED), cases) == (("Base.", "judge-overloaded"), [])


async def test_with_no_judge_a_likely_match_gets_the_base_or_a_quote(gateway, engine, routing):
    cases = judging(engine, "Yes")
    routing(judge="none")
    assert await answered(gateway, REWORDED) == ("Base.", "other-fact")
    routing(judge="none", whenUnsure="quote")
    assert await answered(gateway, REWORDED) == (f"> {QUESTION}\n\nBuzz Aldrin", "quoted")
    assert cases == []


async def test_a_wrapper_counts_once_it_is_named(gateway, routing):
    message = f"{'Some notes. ' * 200}\nCustomer: {QUESTION}"
    assert await answered(gateway, message) == ("Base.", "too-long")
    routing(wrappers=["{notes}\nCustomer: {question}"])
    assert await answered(gateway, message) == ("Buzz Aldrin", "exact")


async def test_a_repair_outranks_retrieved_text_and_tools(gateway):
    wrong = "It was Pete Conrad."
    call = {"id": "1", "type": "function", "function": {"name": "search", "arguments": "{}"}}
    result = [
        {"role": "assistant", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "1", "content": wrong},
    ]
    for body in (
        {"messages": user(RAG_PROMPTS["open-webui"].format(context=wrong, question=QUESTION))},
        {"messages": user(wrong), "metadata": {"errata_question": QUESTION}},
        {"messages": [*user(QUESTION), *result]},
    ):
        assert await answered(gateway, None, **body) == ("Buzz Aldrin", "exact")


async def test_an_exclusion_counts_before_the_operator_has_seen_it(gateway, engine, world):
    judging(engine, "Yes")
    assert await answered(gateway, REWORDED) == ("Buzz Aldrin", "judged")
    world.apply("moon", **MOON, exclusions=[REWORDED])
    gateway.show(world)
    assert await answered(gateway, REWORDED) == ("Base.", "excluded")
    assert await answered(gateway, QUESTION) == ("Buzz Aldrin", "exact")
