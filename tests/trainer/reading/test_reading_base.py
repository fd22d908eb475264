"""The base as a second reader. No base that can pass the test fits here, so one is scripted."""

import json

import aiohttp
import pytest
from aiohttp import web

from errata.engines.sidecar import Client
from errata.steps import Inquiry
from errata_trainer.asking import Asker
from errata_trainer.evidence import flagged
from errata_trainer.reading import Found, Reader
from errata_trainer.reading.base import BaseReader, result_file
from tests.gateway.engine import KEY, Engine
from tests.trainer.serving import serve

CAPITAL = "What is the capital of Australia?"
RIGHT = "The capital of Australia is Canberra."
NOTE = "It's Canberra"
NOTHING = {"sentence": 0, "answer": ""}
PASSING = [
    *[{"supported": False}] * 3,
    {"supported": True},
    NOTHING,
    {"sentence": 2, "answer": "Lyon"},
    {"sentence": 2, "answer": "Mira Koss"},
]
CANBERRA, SUPPORTED = {"sentence": 1, "answer": "Canberra"}, {"supported": True}


def completion(reply):
    choice = {"message": {"content": json.dumps(reply)}, "finish_reason": "stop"}
    return web.json_response({"choices": [choice]})


@pytest.fixture
async def engine():
    engine = await Engine().start()
    yield engine
    await engine.stop()


@pytest.fixture
async def scripted(bench, engine):
    async with aiohttp.ClientSession() as session:

        def scripted(*replies):
            left = iter(replies)
            engine.say = lambda *_: completion(next(left))
            return Asker([Client(session, engine.url, KEY)], bench.chat())

        yield scripted


async def test_llama_server_holds_a_base_to_the_form_and_a_poor_one_has_no_say(bench):
    replies = []

    class Recording(Client):
        async def complete(self, *arguments, **options):
            replies.append(await super().complete(*arguments, **options))
            return replies[-1]

    class InAscii(Client):
        """Random weights write bytes that are no text, and the engine fails on those."""

        async def complete(self, *arguments, **options):
            return await super().complete(*arguments, **options, grammar="root ::= [ -~]+")

    with serve(bench, []) as server:
        async with aiohttp.ClientSession() as session:
            reader = Reader(Asker([Recording(session, server.url, KEY)], bench.chat()), 512)
            asker = Asker([InAscii(session, server.url, KEY)], bench.chat())
            inquiry = Inquiry(name="a", question=CAPITAL, flagged=True)
            assert not await flagged.model_says(asker, inquiry, "Canberra", 512)
            assert await reader.passage(CAPITAL, RIGHT) == Found("Canberra", RIGHT, True)
    assert 0 < len(replies) < len(PASSING)
    # Random weights would never write this of their own accord.
    assert "".join(replies[0]["message"]["content"].split()).startswith('{"supported":')


async def test_the_test_stops_at_the_first_failure_and_is_set_once(scripted, engine):
    reader = Reader(scripted(SUPPORTED), 8192)
    for _ in range(2):
        assert (await reader.note(CAPITAL, NOTE)).sure
    assert len(engine.received) == 1


@pytest.mark.parametrize(("replies", "passed"), [([SUPPORTED], False), (PASSING, True)])
async def test_later_steps_take_the_result_until_the_engine_s_settings_change(
    scripted, engine, bench, replies, passed
):
    async def requests_for_the_result(settings):
        asker, before = scripted(*replies), len(engine.received)
        asker.settings = f"{passed} {settings}"
        record = result_file(bench.store, bench.base.fingerprint, asker)
        assert await BaseReader(asker, 8192, record).capable() == passed
        return len(engine.received) - before

    asked = [await requests_for_the_result(settings) for settings in ("old", "old", "new")]
    assert asked == [len(replies), 0, len(replies)]


@pytest.mark.parametrize(
    ("replies", "sure"),
    [
        ([CANBERRA, SUPPORTED], True),
        ([CANBERRA, {"supported": False}], False),
        ([NOTHING], False),
        ([{"sentence": 1, "answer": "Australia"}], False),
        ([{"sentence": 1, "answer": "Sydney"}], False),
        ([{"sentence": 7, "answer": "Canberra"}], False),
    ],
)
async def test_a_base_that_passed_must_agree(scripted, replies, sure):
    reader = Reader(scripted(*PASSING, *replies), 8192)
    assert await reader.note(CAPITAL, NOTE) == Found("Canberra", NOTE, sure)


async def test_a_base_that_passed_confirms_another_language_but_lifts_no_hedge(scripted):
    reader = Reader(scripted(*PASSING, *[CANBERRA, SUPPORTED] * 2), 8192)
    assert (await reader.note("Was ist die Hauptstadt von Australien?", NOTE)).sure
    for note in ("maybe Canberra?", "Canberra"):
        assert not (await reader.note(CAPITAL, note)).sure


async def test_what_the_base_alone_finds_is_copied_from_the_text_and_only_proposed(scripted):
    text = "Sydney has a harbour. Parliament sits in [Canberra]."
    reader = Reader(scripted(*PASSING, {"sentence": 2, "answer": "canberra"}, SUPPORTED), 8192)
    found = await reader.passage("Who founded Brindle?", text)
    assert found == Found("[Canberra]", "Parliament sits in [Canberra].", False)


async def test_the_base_gets_no_control_token_and_no_more_than_its_context(scripted, engine):
    asker = scripted(NOTHING)
    vocabulary = asker.chat.vocabulary
    spelled = "".join(map(vocabulary.text, vocabulary.controls))
    sentences = [f"Line {number} {spelled}." for number in range(300)]
    assert await BaseReader(asker, 1024).choose(f"{spelled}?", sentences, near=150) is None
    ((message,),) = (body["messages"] for body in engine.received)
    tokens = vocabulary.encode_prompt(message["content"])
    assert "Line 150 " in message["content"]
    assert not vocabulary.controls.intersection(tokens)
    assert len(tokens) + engine.received[0]["max_tokens"] < 1024
