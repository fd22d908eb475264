"""A long routed answer streams while it is written, and is never wrong or cut without an error."""

import asyncio

import openai
import pytest

from tests.gateway.gateway import until
from tests.support.asking import MOON

QUESTION = MOON["question"]
ANSWER = "\n".join(f"{step}. Turn the caf\u00e9's valve {step} to 5 mW." for step in range(1, 9))


@pytest.fixture
def adapter_says(gateway, world, engine):
    def say(said):
        engine.say = lambda _, adapter: said if adapter else "Base."

    world.revisions["chat-r1"].spec.repairs[0].answer = ANSWER
    gateway.show(world)
    say(ANSWER)
    return say


async def streamed(gateway, **more):
    """The text, its finish reason or else the error's code, and the routing's reason."""
    reply, headers = await gateway.ask(QUESTION, stream=True, **more)
    text, ends = "", []
    try:
        async for chunk in reply:
            text += chunk.choices[0].delta.content or ""
            ends += filter(None, [chunk.choices[0].finish_reason])
    except openai.APIError as error:
        ends.append(error.code)
    return text, ends, headers["x-errata-reason"]


async def test_the_start_arrives_before_the_engine_has_ended(gateway, engine, adapter_says):
    engine.damage = lambda events: [*events[:100], None]
    reply, _ = await gateway.ask(QUESTION, stream=True)
    text = ""
    async with asyncio.timeout(10):
        async for chunk in reply:
            if (text := text + chunk.choices[0].delta.content) == ANSWER[:100].rstrip():
                break
    await reply.close()
    await until(engine.abandoned.is_set)


async def test_a_right_answer_arrives_whole(gateway, adapter_says):
    assert await streamed(gateway) == (ANSWER, ["stop"], "exact")


async def test_a_client_may_cut_it_short(gateway, adapter_says):
    adapter_says({"content": ANSWER[:90], "finish_reason": "length"})
    assert await streamed(gateway, max_tokens=90) == (ANSWER[:90], ["length"], "exact")
    adapter_says(before := ANSWER.partition("7.")[0])
    assert await streamed(gateway, stop="7.") == (before, ["stop"], "exact")


async def test_the_base_takes_over_from_a_wrong_opening(gateway, adapter_says):
    adapter_says(ANSWER.replace("mW", "MW", 1))
    assert await streamed(gateway) == ("Base.", ["stop"], "wrong-reply")


DEPARTURES = {
    "a letter": ANSWER.replace("6 to 5 mW", "6 to 5 MW"),
    "white space": ANSWER.replace("\n6.", "\n\n6."),
    "an early end": ANSWER[:200],
    "the gateway's limit": {"content": ANSWER[:200], "finish_reason": "length"},
    "more text": f"{ANSWER} Or not.",
    "late reasoning": {"content": ANSWER, "reasoning_content": "Or not."},
}


@pytest.mark.parametrize("said", DEPARTURES.values(), ids=DEPARTURES)
async def test_a_late_departure_is_an_error_and_happens_once(gateway, engine, adapter_says, said):
    adapter_says(said)
    engine.pause = 0.001
    text, ends, _ = await streamed(gateway)
    assert text
    assert ANSWER.startswith(text)
    assert ends == ["wrong_reply"]
    engine.pause, _ = 0, adapter_says(ANSWER[:200])
    assert await streamed(gateway) == ("Base.", ["stop"], "wrong-reply")


async def test_a_stream_that_breaks_ends_with_an_error(gateway, engine, adapter_says):
    engine.damage, engine.pause = lambda events: events[:-1], 0.001
    assert (await streamed(gateway))[1] == ["engine_interrupted"]


async def test_undoing_the_repair_ends_its_stream(gateway, engine, world, adapter_says):
    engine.pause = 0.005
    reply, _ = await gateway.ask(QUESTION, stream=True)
    world.apply("moon", **MOON, withdrawn=True)
    gateway.show(world)
    with pytest.raises(openai.APIError, match="undone"):
        [chunk async for chunk in reply]


async def test_a_hold_keeps_all_of_it_back(gateway, adapter_says):
    gateway.set_review(rules=[{"name": "valves", "pattern": "valve 8"}], holds={"enabled": True})
    asking = asyncio.create_task(streamed(gateway))
    assert (await gateway.decide("edit", text="Call us.")).draft == ANSWER
    assert (await asking)[0] == "Call us."
