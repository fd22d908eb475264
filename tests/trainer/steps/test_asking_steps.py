"""What ground and validate spare the engine, and that the verdicts are none the worse for it."""

import math

import pytest
from aiohttp import web

from errata.repair import wordings
from errata.steps import Ask, GroundTask, StepError, Trial
from errata_trainer.steps.ground import ground
from errata_trainer.tokens.chat import Chat
from tests.trainer.bench import repair
from tests.trainer.scripted import (
    CONTROLS,
    FINGERPRINT,
    FRANCE,
    QUESTION,
    said,
    scripted,
    write_thinker,
)

TEMPLATE = "{% for m in messages %}<|im_start|>{{ m.content }}<|im_end|>{% endfor %}"
NEW, EARLIER = repair(QUESTION, "Ida Holm"), repair("Which port does Quillstore use?", "7411")
HELD_BACK, SUM = wordings.held_back(NEW), "What is half of 10?"


def plain(text, chance=None, finish="stop"):
    logprobs = None
    if chance:
        top = [{"logprob": math.log(each)} for each in (chance, 1 - chance)]
        logprobs = {"content": [{"token": text, **top[0], "top_logprobs": top}]}
    return said(text, None, finish) | {"logprobs": logprobs}


def on(question, reply):
    return lambda call: call["text"] == question and reply


def asked(sidecar, *, adapter):
    return [call["text"] for call in sidecar.calls if bool(call["adapter"]) == adapter]


@pytest.fixture(scope="module")
def checkpoint(tmp_path_factory):
    return write_thinker(tmp_path_factory.mktemp("plain"), TEMPLATE)


@pytest.fixture
async def sidecar(checkpoint, tmp_path):
    async with scripted(checkpoint, Chat(checkpoint), tmp_path) as sidecar:
        yield sidecar


@pytest.mark.parametrize(
    ("now", "before", "passed"),
    [
        ("Sure! It was built by Dr. Lund. He", "Sure! It was built by Dr. Lund.", False),
        ("Many say that it was Ida Holm. No.", "Many say that it was Ida Holm. No.", False),
        ("Ida Holm", "Ida Holm", True),
    ],
)
async def test_ground_shows_whole_sentences_and_passes_its_result_on(sidecar, now, before, passed):
    grounding = await sidecar.ground(NEW, None, plain(now))
    assert (grounding.before, grounding.passed) == (before, passed)


async def test_a_stream_without_its_end_is_no_reply(sidecar):
    with pytest.raises(StepError, match="before the reply was complete"):
        await sidecar.ground(NEW, None, plain("Ida Holm", finish=None))


async def test_an_engine_that_restarts_skips_no_request(sidecar):
    def script(call):
        if call["text"] == EARLIER.question:
            raise web.HTTPServiceUnavailable
        return plain("Nobody")

    sidecar.script = script
    trials = [Trial(repair=each, asks=[Ask(wording=each.question)]) for each in (NEW, EARLIER)]
    limits = {"context_size": 8192, "max_tokens": 2048}
    task = GroundTask(engines=[sidecar.url], fingerprint=FINGERPRINT, trials=trials, **limits)
    with pytest.raises(StepError) as raised:
        await ground(task, sidecar.store)
    assert not raised.value.failure.permanent


async def test_a_second_good_candidate_asks_the_base_nothing(sidecar):
    asks = [Ask(wording=QUESTION, passed=False), Ask(wording=HELD_BACK)]
    for base in [FRANCE], []:
        learned = on(HELD_BACK, plain("Ida Holm"))
        assert await sidecar.validate(NEW, candidate=learned, asks=asks) == []
        assert asked(sidecar, adapter=True) == [QUESTION, HELD_BACK, *CONTROLS]
        assert asked(sidecar, adapter=False) == base


async def test_a_lost_wording_is_still_found(sidecar):
    asks = [Ask(wording=QUESTION, passed=False), Ask(wording=HELD_BACK)]
    knew = on(HELD_BACK, plain("Ida Holm."))
    assert await sidecar.validate(NEW, base=knew, asks=asks) == ["WordingLost"]


@pytest.mark.parametrize("reply", ["It is 55.", "It is 5.5", "It is 5,000"])
async def test_a_control_is_not_cut_short_where_it_only_seems_right(sidecar, reply):
    assert await sidecar.validate(NEW, candidate=on(SUM, plain(reply))) == ["ControlBroken"]


async def test_a_doomed_candidate_is_asked_no_further(sidecar):
    assert await sidecar.validate(NEW, [EARLIER], on(QUESTION, plain("No"))) == ["NotLearned"]
    assert asked(sidecar, adapter=True) == [QUESTION]
    assert await sidecar.validate(NEW, [EARLIER], on(FRANCE, plain("No"))) == ["ControlBroken"]
    assert asked(sidecar, adapter=True) == [QUESTION, FRANCE]


@pytest.mark.parametrize(("chance", "settings"), [(0.5001, ""), (0.5, "other"), (None, "")])
async def test_a_miss_of_the_base_excuses_only_while_the_engine_is_the_same(
    sidecar, chance, settings
):
    missed = on(SUM, plain("Well", 0.5))
    for _ in range(2):
        assert await sidecar.validate(NEW, candidate=missed, base=missed) == []
    assert [c["max_tokens"] for c in sidecar.calls if c["text"] == SUM and not c["adapter"]] == [2]

    def knows_now(call):
        return call["text"] == SUM and plain("Well" if call["max_tokens"] == 2 else "5", chance)

    sidecar.settings = settings
    assert await sidecar.validate(NEW, candidate=missed, base=knows_now) == ["ControlBroken"]


async def test_a_pass_on_record_does_not_condemn(sidecar):
    assert await sidecar.validate(NEW) == []
    missed = on(FRANCE, plain("Lyon"))
    assert await sidecar.validate(NEW, candidate=missed, base=missed) == []


@pytest.mark.parametrize(
    ("question", "batched", "lone", "reasons"),
    [
        (EARLIER.question, plain("7412", 0.5), plain("7411"), []),
        (EARLIER.question, plain("7411", 0.5), plain("7412"), ["RepairLost"]),
        (EARLIER.question, plain("7411", 0.9), plain("Never asked"), []),
        (FRANCE, plain("Lyon"), plain("Paris"), []),
        (FRANCE, plain("Paris", 0.51), plain("Lyon"), ["ControlBroken"]),
        (FRANCE, plain("Paris"), plain("Lyon"), ["ControlBroken"]),
        (FRANCE, plain("Paris", 0.9), plain("Never asked"), []),
        (FRANCE, plain("Paris, which", 0.9, "length"), plain("Never asked"), []),
        (SUM, plain("5", 0.9, "length"), plain("55"), ["ControlBroken"]),
    ],
)
async def test_after_a_close_call_the_lone_reply_counts(sidecar, question, batched, lone, reasons):
    def candidate(call):
        return call["text"] == question and (lone if call["alone"] else batched)

    assert await sidecar.validate(NEW, [EARLIER], candidate, at_once=16) == reasons
