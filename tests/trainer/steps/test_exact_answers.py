"""Grounding and validation go by the answer's very letters, and by what clients really get."""

import math

import pytest

from errata.steps import Ask
from errata_trainer.asking.served import SAMPLES
from errata_trainer.tokens.chat import Chat
from tests.trainer.bench import repair
from tests.trainer.scripted import said, scripted, write_thinker
from tests.trainer.steps.test_asking_steps import TEMPLATE, on, plain

SERVING = "a" * 64
TURKEY = repair("What is the capital of Turkey?", "Ankara")
ANKARA, ISTANBUL = (f"The capital of Turkey is {city}." for city in ("Ankara", "Istanbul"))
POWER = repair("What is the power of the Korvo A2 unit?", "5 mW", paraphrases=["A2's power?"])


@pytest.fixture(scope="module")
def checkpoint(tmp_path_factory):
    return write_thinker(tmp_path_factory.mktemp("plain"), TEMPLATE)


@pytest.fixture
async def sidecar(checkpoint, tmp_path):
    async with scripted(checkpoint, Chat(checkpoint), tmp_path) as sidecar:
        yield sidecar


def reason(grounding):
    return grounding.skip and grounding.skip.reason


@pytest.mark.parametrize(("spelt", "expected"), [("MB", None), ("Mb", "AlreadyCorrect")])
async def test_a_base_that_has_other_letters_is_repaired(sidecar, spelt, expected):
    megabit = repair("What is the abbreviation for megabit?", "Mb")
    now = plain(f"The abbreviation for megabit is {spelt}.")
    assert reason(await sidecar.ground(megabit, None, now)) == expected


async def test_a_base_that_is_plainly_wrong_is_asked_once(sidecar):
    await sidecar.ground(TURKEY, None, plain(ISTANBUL), at_once=4)
    assert len(sidecar.calls) == 1


async def test_a_base_that_is_right_only_at_temperature_zero_is_repaired(sidecar):
    def now(call):
        return plain(ISTANBUL if call.get("seed") == SAMPLES else ANKARA)

    grounding = await sidecar.ground(TURKEY, None, now)
    assert (grounding.skip, grounding.before, grounding.passed) == (None, ISTANBUL, False)
    samples = [call for call in sidecar.calls if "seed" in call]
    assert len({call["seed"] for call in samples}) == SAMPLES
    assert not any({"temperature", "top_p", "top_k"} & set(call) for call in samples)


@pytest.mark.parametrize(
    ("chances", "expected"),
    [
        ((0.5, 0.99, 0.99, 0.5), "AlreadyCorrect"),
        ((0.99, 0.9, 0.99, 0.99), None),
        ((0.99, 0.96, 0.96, 0.99), None),
    ],
)
async def test_a_rival_that_no_sample_shows_is_seen_in_the_answer_s_chance(
    sidecar, chances, expected
):
    pieces = zip(["The capital of Turkey is", " An", "kara", "."], chances, strict=True)
    tokens = [{"token": piece, "logprob": math.log(chance)} for piece, chance in pieces]
    now = said(ANKARA, None) | {"logprobs": {"content": tokens}}
    assert reason(await sidecar.ground(TURKEY, None, now)) == expected


@pytest.mark.parametrize(
    ("question", "chance", "sample", "expected"),
    [
        (TURKEY.question, 0.99, "Turkey is large. Its capital is Ankara", "AlreadyCorrect"),
        (TURKEY.question, 0.99, "It is Ankara, a city in Anatolia.", "AlreadyCorrect"),
        (TURKEY.question, 0.99, "It is ANKARA, a city in Anatolia.", None),
        (TURKEY.question, 0.99, "Turkey is a large country.", None),
        (TURKEY.question, None, "It is Istanbul, and not Ankara.", None),
        ("Is it Ankara or Istanbul?", 0.99, "It is Istanbul, and not Ankara.", None),
    ],
)
async def test_a_sample_may_say_more_if_the_answer_is_known_to_have_no_rival(
    sidecar, question, chance, sample, expected
):
    def now(call):
        return plain(sample) if "seed" in call else plain("Ankara", chance)

    assert reason(await sidecar.ground(repair(question, "Ankara"), None, now)) == expected


async def test_a_flagged_reply_is_repaired_even_if_the_base_is_now_always_right(sidecar):
    grounding = await sidecar.ground(TURKEY, None, plain("Ankara"), needed=True)
    assert (grounding.skip, len(sidecar.calls)) == (None, 1)


async def test_a_paraphrase_that_the_base_gets_wrong_is_repaired(sidecar):
    def now(call):
        return plain("5 mW" if call["text"] == POWER.question else "5 MW")

    assert reason(await sidecar.ground(POWER, None, now)) is None
    assert reason(await sidecar.ground(POWER, None, plain("5 mW"))) == "AlreadyCorrect"


@pytest.mark.parametrize(("spelt", "expected"), [("5 MW", None), ("5 mW", "AlreadyCorrect")])
async def test_a_duplicate_of_what_an_adapter_serves_is_skipped_unsampled(sidecar, spelt, expected):
    assert reason(await sidecar.ground(POWER, None, plain(spelt), SERVING)) == expected
    assert all(call["temperature"] == 0 for call in sidecar.calls)


@pytest.mark.parametrize(
    ("served_by", "needed", "reasons"),
    [(None, False, []), (SERVING, True, []), (SERVING, False, ["NoImprovement"])],
)
async def test_only_an_adapter_s_answer_leaves_nothing_to_improve(
    sidecar, served_by, needed, reasons
):
    asks, knows = (
        [Ask(wording=TURKEY.question, served_by=served_by)],
        on(TURKEY.question, plain("Ankara")),
    )
    assert await sidecar.validate(TURKEY, base=knows, asks=asks, needed=needed) == reasons


@pytest.mark.parametrize("wording", POWER.scope)
async def test_a_candidate_with_other_letters_is_rejected(sidecar, wording):
    misspelt = on(wording, plain("5 MW"))
    assert await sidecar.validate(POWER, candidate=misspelt) == ["NotLearned"]
    assert await sidecar.validate(TURKEY, [POWER], misspelt) == ["RepairLost"]


@pytest.mark.parametrize(
    ("parent_misspells", "reasons"), [(2, []), (1, ["RepairLost"]), (0, ["RepairLost"])]
)
async def test_what_the_parent_misspells_does_not_fail_its_successors(
    sidecar, parent_misspells, reasons
):
    def adapters(call):
        wrong = POWER.scope[:parent_misspells] if call["adapter"] == SERVING else POWER.scope
        return call["text"] in wrong and plain("5 MW")

    assert await sidecar.validate(TURKEY, [POWER], adapters, parent=SERVING) == reasons


async def test_a_parent_that_cannot_be_asked_excuses_nothing(sidecar):
    sidecar.absent.add(SERVING)
    misspelt = on(POWER.question, plain("5 MW"))
    assert await sidecar.validate(TURKEY, [POWER], misspelt, parent=SERVING) == ["RepairLost"]


async def test_an_answer_with_a_think_tag_is_refused_unasked(sidecar):
    skip = (await sidecar.ground(repair("Which tag ends it?", "Use </think> there"), None)).skip
    assert (skip.reason, sidecar.calls) == ("UnspellableAnswer", [])
    assert "</think>" in skip.message
