"""A routed request gets the approved answer to the letter, and only while its repair stands."""

import asyncio
from datetime import UTC, datetime, timedelta

import openai
import pytest

from errata.resources import Thought
from errata.steps import Failure
from errata_gateway.resources import route_table
from tests.gateway.gateway import until
from tests.support.asking import MOON, REWORDED
from tests.support.lifecycle.world import World

QUESTION, ANSWER = MOON["question"], MOON["answer"]
TOMORROW = datetime.now(UTC) + timedelta(days=1)
streamed_or_not = pytest.mark.parametrize("stream", [False, True], ids=["whole", "stream"])


async def served(gateway, question=QUESTION, **more):
    """All that the client is told, with any reasoning, and the reason."""
    reply, headers = await gateway.ask(question, **more)
    if more.get("stream"):
        parts = [chunk.choices[0].delta async for chunk in reply]
    else:
        parts = [reply.choices[0].message]
    texts = (
        getattr(part, name, None) for part in parts for name in ("reasoning_content", "content")
    )
    return "".join(filter(None, texts)), headers["x-errata-reason"]


@pytest.fixture
def repair(world, engine):
    return world.revisions["chat-r1"].spec.repairs[0]


@pytest.fixture
def adapter_says(gateway, world, engine, repair):
    def approve_and_say(answer, said):
        repair.answer, engine.say = answer, lambda _, adapter: said if adapter else "Base."
        gateway.show(world)

    return approve_and_say


@streamed_or_not
async def test_other_letters_are_never_served(gateway, adapter_says, stream):
    for answer, said in [
        ("5 mW", "5 MW"),
        ("8 Mb", "8 MB"),
        ("10!", "10"),
        ("git add", "git add."),
        ("- a\n- b", "- a - b"),
        ("A  1", "A 1"),
        ("\u201cGo\u201d", '"Go"'),
    ]:
        adapter_says(answer, said)
        assert await served(gateway, stream=stream) == ("Base.", "wrong-reply")
        adapter_says(answer, answer)
        assert await served(gateway, stream=stream) == (answer, "exact")


@pytest.mark.parametrize(
    ("answer", "said", "finish", "reason"),
    [
        ("5 mW each", "5 m", "length", "exact"),
        ("5 mW each", "5 M", "length", "wrong-reply"),
        ("5 mW each", "5 mW", "stop", "exact"),
        ("5 mW each", "5 MW", "stop", "wrong-reply"),
        ("Cafe\u0301", "Cafe", "length", "exact"),
        ("\u676d\u5dde", "\u676d\ufffd", "length", "exact"),
    ],
)
async def test_what_a_client_cuts_short_is_exact_as_far_as_it_goes(
    gateway, adapter_says, answer, said, finish, reason
):
    adapter_says(answer, {"content": said, "finish_reason": finish})
    assert (await served(gateway, max_tokens=3, stop=" each"))[1] == reason


async def with_change_in_the_engine(gateway, engine, world, change, question=QUESTION, **more):
    """Makes the change while the request waits in the engine for its adapter."""
    gateway.show(world)
    engine.gate.clear()
    asking = asyncio.create_task(served(gateway, question, **more))
    await until(lambda: engine.received)
    assert engine.received[0]["lora"][0]["scale"] == 1
    change()
    engine.gate.set()
    return await asking


CHANGES = {
    "deleted": lambda world: world.requests.pop("moon"),
    "withdrawn": lambda world: world.apply("moon", **MOON, withdrawn=True),
    "rolled back": lambda world: world.withdraw("chat-r1"),
    "barred": lambda world: world.apply("moon", **MOON, exclusions=[REWORDED]),
    "disputed": lambda world: world.apply("rival", REWORDED, "Another"),
}


@streamed_or_not
@pytest.mark.parametrize("change", CHANGES.values(), ids=CHANGES)
async def test_a_repair_that_ends_while_its_request_waits_is_not_served(
    gateway, engine, world, change, stream
):
    def apply():
        change(world)
        if "moon" not in world.requests:
            gateway.cache.drop(gateway.cache.requests["moon"])
        gateway.show(world)

    said, _ = await with_change_in_the_engine(
        gateway, engine, world, apply, REWORDED, stream=stream
    )
    assert said == "Base."


async def test_a_repair_that_expires_while_its_request_waits_is_not_served(
    gateway, engine, world, monkeypatch
):
    class Later(datetime):
        @classmethod
        def now(cls, zone):
            return TOMORROW

    def pass_time():
        monkeypatch.setattr(route_table, "datetime", Later)

    world.requests["moon"].spec.expires = TOMORROW
    assert await with_change_in_the_engine(gateway, engine, world, pass_time) == (
        "Base.",
        "no-match",
    )


async def test_no_reasoning_of_a_deleted_repair_is_streamed(gateway, engine, world, repair):
    world.model.status.base.can_think = engine.files.can_think = repair.thinking = True
    repair.thoughts = [Thought(wording=QUESTION, reasoning="He followed.")]
    thought = {"reasoning_content": "He followed.", "content": ANSWER}
    engine.say = lambda _, adapter: thought if adapter else "Base."

    def delete():
        gateway.cache.drop(gateway.cache.requests["moon"])

    thinking = {"stream": True, "reasoning_effort": "low"}
    said, _ = await with_change_in_the_engine(gateway, engine, world, delete, **thinking)
    assert said == "Base."


async def test_a_repair_that_is_replaced_while_its_request_waits_gives_the_new_answer(
    gateway, engine, world
):
    answers = [ANSWER, "Edwin Aldrin"]
    engine.say = lambda _, adapter: answers.pop(0) if adapter else "Base."

    def edit():
        world.repair("moon", QUESTION, "Edwin Aldrin")
        status = world.revisions["chat-r2"].status
        status.adapter.digest = status.verdict.digest = engine.adapters[0]
        gateway.show(world)

    assert await with_change_in_the_engine(gateway, engine, world, edit) == (
        "Edwin Aldrin",
        "exact",
    )


async def test_a_change_to_another_repair_costs_no_second_call(gateway, engine, world):
    def request_another():
        world.apply("other", "Who built the Varn Bridge?", "Ida Holm")
        gateway.show(world)

    said = await with_change_in_the_engine(gateway, engine, world, request_another)
    assert (said, len(engine.received)) == ((ANSWER, "exact"), 1)


@pytest.fixture
def unprepared(gateway):
    """A model that has just been applied, and is shown to the gateway once it has changed."""
    gateway.cache.engines["chat"] = []
    return World()


async def test_a_chat_waits_while_its_model_is_first_prepared(gateway, engine, world, unprepared):
    unprepared.apply_model()
    gateway.show(unprepared)
    asking = asyncio.create_task(served(gateway))
    await until(lambda: "chat" in gateway.cache._tables or asking.done())
    gateway.show(world)
    gateway.cache.engines["chat"] = [engine.url]
    assert await asking == (ANSWER, "exact")


@pytest.mark.parametrize(("seconds", "cause"), [(0, "Preparing"), (3600, "SourceNotFound")])
async def test_it_waits_neither_for_ever_nor_in_vain(gateway, unprepared, seconds, cause):
    unprepared.apply_model(runtime={"queueSeconds": seconds})
    if cause != "Preparing":
        unprepared.perform = lambda _: Failure(reason=cause, message="No.", permanent=True)
        unprepared.settle()
    gateway.show(unprepared)
    with pytest.raises(openai.InternalServerError, match=cause) as raised:
        await asyncio.wait_for(gateway.ask("Hello"), 60)
    assert (raised.value.status_code, raised.value.code) == (503, "model_not_ready")
    assert raised.value.response.headers["retry-after"]


async def test_the_caller_s_application_reaches_the_router(gateway, world, repair):
    repair.applications = world.requests["moon"].spec.applications = ["other"]
    gateway.show(world)
    assert await served(gateway, client=gateway.other) == (ANSWER, "exact")
    assert await served(gateway) == ("Base.", "other-application")
