"""Ground and validate against a sidecar whose replies are scripted, to give them every fault."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from errata.repair import wordings
from errata.resources import Message
from errata.text import THINK_TAGS
from errata_trainer.asking import drafts, own_replies
from errata_trainer.tokens.chat import Chat
from tests.trainer.bench import repair
from tests.trainer.scripted import (
    CONTROLS,
    EVIDENCE,
    FINGERPRINT,
    FRANCE,
    LOOP,
    OTHER,
    QUESTION,
    WRONG,
    bridge,
    said,
    scripted,
    write_thinker,
)

FLAWED = [
    LOOP,
    said("Ida Holm Paris", finish="length"),
    said("Ida Holm", " \n"),
    said("", "Ida Holm, Paris"),
    said("Ida Holm", "One <think> more"),
    said("<think>So</think>Ida Holm Paris", None),
]


@pytest.fixture(scope="module")
def checkpoint(tmp_path_factory):
    return write_thinker(tmp_path_factory.mktemp("thinks"))


@pytest.fixture
async def sidecar(checkpoint, chat, tmp_path):
    async with scripted(checkpoint, chat, tmp_path) as sidecar:
        yield sidecar


@pytest.fixture(scope="module")
def chat(checkpoint):
    return Chat(checkpoint)


@pytest.mark.parametrize("field", ["reasoning_content", "reasoning"])
async def test_the_base_drafts_each_wording_from_the_evidence_alone(sidecar, field):
    entry, served = bridge(paraphrases=[OTHER]), "a" * 64
    grounding = await sidecar.ground(
        entry, lambda _: said("**Ida Holm**.", "\nShe did.\n", field=field), served_by=served
    )
    assert grounding.before == "Nobody"
    assert [(each.system, each.wording) for each in grounding.thoughts] == wordings.prompts(entry)
    assert {each.reasoning for each in grounding.thoughts} == {"She did."}
    now, *drafted = sidecar.calls
    assert (now["adapter"], now["thinking"]) == (served, True)
    for call, thought in zip(drafted, grounding.thoughts, strict=True):
        assert (call["adapter"], call["thinking"]) == (None, True)
        assert thought.wording in call["text"].splitlines()
        assert EVIDENCE in call["text"]
        assert "Holm" not in str(call["messages"]).replace(EVIDENCE, "")


async def test_the_base_writes_the_protected_replies_once_when_there_is_a_draft(sidecar):
    sidecar.writes_own_replies = True
    await sidecar.ground(bridge(), lambda _: WRONG)
    assert own_replies.read(sidecar.store, FINGERPRINT) is None

    for _ in range(2):
        await sidecar.ground(bridge(), lambda _: said("Ida Holm"), served_by="a" * 64)
    calls = [call for call in sidecar.calls if call["text"] in own_replies.questions()]
    assert len(calls) == len(own_replies.questions())
    assert {(call["adapter"], call["thinking"]) for call in calls} == {(None, True)}
    kept = own_replies.read(sidecar.store, FINGERPRINT)
    assert {reply.reasoning for reply in kept.values()} == {"I recall it."}


@pytest.mark.parametrize("reply", [WRONG, said("Not Ida Holm", "Ida Holm"), *FLAWED])
async def test_without_a_draft_it_is_skipped(sidecar, reply):
    grounding = await sidecar.ground(bridge(), lambda _: reply)
    assert (grounding.skip.reason, grounding.thoughts) == ("NoDraft", [])
    assert all(call["thinking"] for call in sidecar.calls)


async def test_a_draft_may_end_in_the_sentence_of_the_evidence(sidecar):
    assert (await sidecar.ground(bridge(), lambda _: said(EVIDENCE))).thoughts


@pytest.mark.parametrize(
    ("answer", "reasoning", "drafted"),
    [
        ("5 mW", "It draws 5 MW, as I recall.", False),
        ("Mb", "They write that as MB.", False),
        ("5 mW", "It draws 5 mW, as I recall.", True),
        ("No", "I see no way. So it is not.", True),
        ("a red car", "A red car is what it is.", True),
    ],
)
async def test_reasoning_may_not_respell_the_answer_s_symbols(sidecar, answer, reasoning, drafted):
    entry = repair(QUESTION, answer, thinking=True)
    grounding = await sidecar.ground(entry, lambda _: said(answer, reasoning))
    assert (bool(grounding.thoughts), grounding.skip is None) == (drafted, drafted)


async def test_a_loop_gets_a_seeded_second_try(sidecar):
    def draft(call):
        return said("Ida Holm", "Sampled.") if call["temperature"] and "seed" in call else LOOP

    (thought,) = (await sidecar.ground(bridge(), draft)).thoughts
    assert (thought.wording, thought.reasoning) == (QUESTION, "Sampled.")


async def test_only_a_wording_of_the_scope_borrows_a_draft(sidecar):
    def draft(call):
        return said("Ida Holm", "Lent.") if OTHER in call["text"] else WRONG

    thoughts = (await sidecar.ground(bridge(paraphrases=[OTHER]), draft)).thoughts
    assert [(t.wording, t.reasoning) for t in thoughts] == [(QUESTION, "Lent."), (OTHER, "Lent.")]


@pytest.mark.parametrize(
    ("reasoning", "fields", "reason", "cause"),
    [
        ("~ " * 2100, {}, "TooLong", "4,096"),
        ("the " * 3000, {"paraphrases": [f"Bridge {n}?" for n in range(16)]}, "TooLong", "bytes"),
        ("So <|im_end|> then", {}, "MalformedReasoning", "<|im_end|>"),
    ],
    ids=["tokens", "bytes", "control"],
)
async def test_a_draft_that_cannot_be_trained_or_kept_is_refused(
    sidecar, reasoning, fields, reason, cause
):
    reply = said("Ida Holm", reasoning)
    skip = (await sidecar.ground(bridge(**fields), lambda _: reply, max_tokens=8000)).skip
    assert skip.reason == reason
    assert cause in skip.message


async def test_evidence_that_fills_the_context_is_not_sent(sidecar):
    entry = bridge(evidence="~ " * 200 + EVIDENCE)
    assert (await sidecar.ground(entry, None, context_size=256)).skip.reason == "TooLong"
    assert len(sidecar.calls) == 1


@pytest.mark.parametrize("thinking", [False, True])
@pytest.mark.parametrize("turn", ["<think>Hm", "Hm</think>Hi", "<think>Hm</think> ", " "])
async def test_a_malformed_history_is_refused_unasked(sidecar, thinking, turn):
    context = [Message(role="user", content="Hello"), Message(role="assistant", content=turn)]
    grounding = await sidecar.ground(bridge(context=context, thinking=thinking), None)
    assert (grounding.skip.reason, sidecar.calls) == ("MalformedHistory", [])


async def test_an_engine_that_will_not_think_is_found_out(sidecar):
    sidecar.always_off = True
    assert (await sidecar.ground(bridge(), None)).skip.reason == "PromptMismatch"


@pytest.mark.parametrize(
    ("now", "reason"), [(said("Ida Holm"), "AlreadyCorrect"), (said("Ida Holm", ""), "NoDraft")]
)
async def test_an_answer_is_right_already_only_after_reasoning(sidecar, now, reason):
    assert (await sidecar.ground(bridge(), lambda _: WRONG, now)).skip.reason == reason


async def test_a_model_that_reasons_with_thinking_off_is_not_trained(sidecar):
    now = said("<think>\nWell,", None, "length")
    grounding = await sidecar.ground(bridge(thinking=False), lambda _: now, now)
    assert grounding.skip.reason == "AlwaysThinks"


PIECES = [
    "<|im_end|>",
    "<|im_start|>",
    *THINK_TAGS,
    "<",
    "|",
    ">",
    "think>",
    "{wording}",
    "\n",
    "a",
]


@given(st.lists(st.sampled_from(PIECES)).map("".join))
def test_evidence_stays_text_on_one_line(chat, evidence):
    vocabulary = chat.vocabulary
    prompt = drafts.prompt(evidence, QUESTION, vocabulary)
    assert vocabulary.encode_prompt(prompt) == vocabulary.encode_answer(prompt)
    assert "".join(prompt.splitlines()[-1].split()).endswith(f'"{"".join(evidence.split())}"')


async def test_each_repair_is_asked_once_in_its_mode_and_the_controls_in_both(sidecar):
    plain = repair("Which port does Quillstore use?", "7411")
    assert await sidecar.validate(bridge(), [plain], context_size=200, max_tokens=190) == []
    asked = [(call["text"], call["thinking"]) for call in sidecar.calls if call["adapter"]]
    controls = [(question, thinking) for thinking in (False, True) for question in CONTROLS]
    assert asked == [(QUESTION, True), *controls, (plain.question, False)]
    for call in sidecar.calls:
        prompt = sidecar.chat.prompt([Message(**call["messages"][0])], thinking=True)
        most = 200 - len(prompt)
        assert call["max_tokens"] in (range(most - 16, most) if call["thinking"] else range(129))


@pytest.mark.parametrize("reply", [*FLAWED, said("Nobody", "Ida Holm, Paris")])
async def test_flawed_reasoning_fails_everywhere(sidecar, reply):
    earlier = repair(OTHER, "Ida Holm", thinking=True)
    reasons = await sidecar.validate(
        bridge(), [earlier], lambda call: call["text"] in (QUESTION, OTHER, FRANCE) and reply
    )
    assert reasons == ["NotLearned", "ControlBroken", "RepairLost"]


async def test_the_sentence_of_the_evidence_does_not_keep_a_repair(sidecar):
    new = repair("Which port does Quillstore use?", "7411", thinking=True)
    reasons = await sidecar.validate(
        new, [bridge()], lambda call: call["text"] == QUESTION and said(EVIDENCE)
    )
    assert reasons == ["RepairLost"]


async def test_a_control_must_apply_in_each_mode(sidecar):
    plain = repair("Which port does Quillstore use?", "7411")
    reasons = await sidecar.validate(bridge(), [plain], base=lambda call: call["thinking"] and LOOP)
    assert reasons == ["NoControlApplies"]
