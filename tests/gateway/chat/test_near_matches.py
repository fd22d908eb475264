"""Questions that come near a repair: quoted replies, and the nearest repair in the history."""

import asyncio
import json
import math
from dataclasses import replace

import pytest

from errata.repair.scopes import Decision, Nearest
from tests.gateway import reviewing
from tests.gateway.gateway import get, until
from tests.gateway.protocols.test_ollama_api import curl
from tests.support.asking import MOON, user

QUESTION, ANSWER = MOON["question"], MOON["answer"]
ASKED = "Who came after Armstrong?"
QUOTED = f"> {QUESTION}\n\n{ANSWER}"
NEAREST = Nearest("moon", QUESTION, 0.625)
both = pytest.mark.parametrize("stream", [False, True])


@pytest.fixture
def decides(gateway, monkeypatch):
    """Makes the router give one decision for every question."""

    def decides(decision):
        async def decide(*_):
            return decision

        monkeypatch.setattr(gateway.services.routers, "decide", decide)

    return decides


@pytest.fixture
def route(gateway, decides):
    """The route of the one repair, to which every question is a likely match."""
    route = gateway.cache.route_of(gateway.cache.requests["moon"])
    decides(Decision("quoted", route, QUESTION, NEAREST))
    return route


async def texts(gateway, stream, **more):
    """The text of each choice, and the headers."""
    reply, headers = await gateway.ask(ASKED, stream=stream, **more)
    if not stream:
        return [choice.message.content for choice in reply.choices], headers
    found = {}
    async for chunk in reply:
        for choice in chunk.choices:
            found[choice.index] = found.get(choice.index, "") + (choice.delta.content or "")
    return list(found.values()), headers


async def last_entry(gateway):
    return (await get(gateway.reviewer, "/history"))["data"][0]


@both
async def test_a_quoted_reply_first_names_the_repair_s_question(gateway, engine, route, stream):
    found, headers = await texts(gateway, stream, n=2)
    assert found == [QUOTED, QUOTED]
    assert (headers["x-errata-reason"], headers["x-errata-repair"]) == ("quoted", "moon")
    assert [body["messages"] for body in engine.received] == [user(QUESTION)]
    entry = await last_entry(gateway)
    assert (entry["answer"], entry["other_choices"][0]["answer"]) == (QUOTED, QUOTED)
    assert (entry["reason"], entry["messages"], entry["nearest"]) == ("quoted", user(ASKED), None)


@both
async def test_ollama_s_clients_get_the_quotation_too(gateway, route, stream):
    asked = {"model": "chat", "messages": user(ASKED), "prompt": ASKED, "stream": stream}
    chat, generated = [(await curl(gateway, path, asked)).objects for path in ("chat", "generate")]
    assert "".join(piece["message"]["content"] for piece in chat) == QUOTED
    assert "".join(piece["response"] for piece in generated) == QUOTED


async def test_every_line_of_the_question_is_quoted_after_the_reasoning(gateway, engine, route):
    route.repair.question, route.repair.thinking = "Apollo 11:\r\n\nwho was second?", True
    engine.say = lambda *_: {"reasoning_content": "Hm.", "content": ANSWER}
    stream, _ = await gateway.ask(ASKED, stream=True)
    said = [chunk.choices[0].delta.content or "" async for chunk in stream]
    assert said[:3] == ["", "", ""]
    assert "".join(said) == f"> Apollo 11:\n> \n> who was second?\n\n{ANSWER}"


@both
async def test_a_wrong_reply_is_not_quoted(gateway, engine, route, stream):
    engine.say = lambda _, adapter: "Neil" if adapter else "Base."
    found, headers = await texts(gateway, stream)
    assert (found, headers["x-errata-reason"]) == (["Base."], "wrong-reply")
    assert (await last_entry(gateway))["nearest"] == {"repair": "moon", "score": 0.625}


async def test_a_flag_on_a_quoted_reply_is_about_what_the_user_asked(gateway, route):
    completion, _ = await gateway.ask(ASKED)
    assert (await gateway.flag(completion, answer="Conrad"))["status"] == "flagged"
    assert [(made.spec.question, made.spec.answer) for made in gateway.flagged()] == [
        (ASKED, "Conrad")
    ]


@both
async def test_a_held_reply_is_reviewed_and_released_with_its_quotation(gateway, route, stream):
    gateway.set_review(rules=[{"name": "moon", "phrases": ["Moon"]}], holds={"enabled": True})
    (found, _), lease = await asyncio.gather(texts(gateway, stream), gateway.decide("approve"))
    assert (lease.draft, found) == (QUOTED, [QUOTED])


async def test_a_quotation_is_never_trained(gateway, route):
    gateway.set_review(pilot=True)
    await gateway.ask(ASKED)
    await last_entry(gateway)
    edit = QUOTED.replace(ANSWER, "Conrad")
    await reviewing.review(gateway.reviewer, "edit", text=edit, repair=True)
    await until(gateway.flagged)
    assert [made.spec.answer for made in gateway.flagged()] == ["Conrad"]
    assert (await get(gateway.admin, "/models/chat/decisions"))["data"] == []


async def test_an_adapter_is_resampled_with_the_wording_that_it_answered(gateway, engine, route):
    gateway.set_review(pilot=True, selfConsistency={"samples": 2})
    engine.logprob = lambda *_: math.log(0.5)
    await gateway.ask(ASKED, temperature=0)
    await gateway.decide("approve")
    assert [body["messages"] for body in engine.received] == [user(QUESTION)] * 3
    (label,) = await gateway.services.reviews.labels("chat")
    assert (label.features["disagreement"], label.version.split("@")[0]) == (0, "shard-0")


async def test_the_history_keeps_the_nearest_repair_of_what_the_base_answered(
    gateway, engine, decides
):
    await gateway.ask(QUESTION)
    assert (await last_entry(gateway))["nearest"] is None
    engine.keeper.held.remove(engine.adapters[1])
    await gateway.ask(QUESTION)
    entry = await last_entry(gateway)
    assert (entry["reason"], entry["nearest"]["repair"]) == ("adapter-not-loaded", "moon")

    decides(Decision("other-fact", nearest=NEAREST))
    completion, _ = await gateway.ask(ASKED)
    entry = await get(gateway.client, f"/history/{completion.id}")
    assert entry["nearest"] == {"repair": "moon", "score": 0.625}
    decides(Decision("no-match"))
    await gateway.ask(ASKED)
    assert (await last_entry(gateway))["nearest"] is None


async def test_an_entry_with_a_reason_that_is_no_longer_given_is_still_shown(gateway):
    entry, old = reviewing.item().entry, {"reason": "reworded-fallback", "repair": "moon"}
    document = json.dumps(json.loads(entry.document) | old)
    gateway.services.history.record(replace(entry, **old, document=document))
    (found,) = (await get(gateway.reviewer, "/history", reason="reworded-fallback"))["data"]
    assert (found["reason"], found["nearest"]) == ("reworded-fallback", None)
