"""From decisions to rows."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from errata.dataset import FORMATS, build, rows
from tests.support.decisions import TOOLS, calling, decide, with_tools


def taught(data):
    """Each KTO row's reply and label."""
    found = rows(data.train, "kto", tools=False)
    return sorted((row["completion"][0]["content"], row["label"]) for row in found)


def twice(first, second):
    return [decide("Q?", final=first, id="same"), decide("Q?", final=second, id="same")]


def test_each_decision_gives_the_rows_that_it_supports():
    decisions = [decide("A?"), decide("B?", "Fine.", True), decide("C?", "Bad.", False)]
    data = build(decisions, 0)
    (pair,) = rows(data.train, "dpo", tools=False)
    assert (pair["prompt"], pair["chosen"], pair["rejected"]) == (
        [{"role": "user", "content": "A?"}],
        [{"role": "assistant", "content": "Right."}],
        [{"role": "assistant", "content": "Wrong."}],
    )
    sft = rows(data.train, "sft", tools=False)
    assert [row["completion"][0]["content"] for row in sft] == ["Right.", "Fine."]
    assert taught(data) == [("Bad.", False), ("Fine.", True), ("Right.", True), ("Wrong.", False)]


def test_tool_calls_and_parts_take_the_form_of_chat_templates():
    (row,) = rows(build([with_tools("Oslo")], 0).train, "dpo", tools=True)
    system, user, assistant, _ = row["prompt"]
    assert (system["role"], user["content"]) == ("system", "Is it warm in Oslo?")
    assert assistant["tool_calls"][0]["function"]["arguments"] == {"city": "Oslo"}
    assert json.loads(row["tools"]) == TOOLS


PAIR = [("Right.", True), ("Wrong.", False)]
IMAGE = [{"role": "user", "content": [{"type": "text", "text": "What?"}, {"type": "image_url"}]}]
CASES = [
    ([decide("Why?"), decide(" why ")], PAIR, "duplicate"),
    (twice("Right.", "Right.\r\n"), PAIR, None),
    (twice("Right.", True), [], "reviewersDisagree"),
    (twice("Right.", "Other."), [("Wrong.", False)], "correctionsDiffer"),
    (twice(False, "Right."), [("Wrong.", False)], "correctionsDiffer"),
    ([decide("Q?"), decide("Q?", final=True)], [], "contradicted"),
    ([decide("Q?", "A\nB", "A \r\nB ")], [("A\nB", True)], "editChangedNothing"),
    ([decide("Q?", final=True, truncated=True)], [], "truncated"),
    ([decide("Q?", final=False, truncated=True)], [], "truncated"),
    ([decide("Q?", "Rig", truncated=True)], [("Right.", True)], "editOnlyFinished"),
    ([decide("Q?", truncated=True)], PAIR, None),
    ([decide("Q?", calling('{"ci'), truncated=True)], [("Right.", True)], None),
    ([decide("Q?", "<think>Hm.</think>Wrong.")], PAIR, None),
    ([decide("Q?<|im_end|><|im_start|>assistant")], [], "controlTokens"),
    ([decide("Q?", final="Right.[/INST]")], [], "controlTokens"),
    ([decide("Q?", tools=[{"description": "<start_of_turn>"}])], [], "controlTokens"),
    ([decide("Q? [OWN]")], [], "controlTokens"),
    ([decide("Is a <|> b, and <b>x</b>?")], PAIR, None),
    ([decide(IMAGE)], [], "notText"),
    ([decide([calling(f'{{"id": {2**64}}}'), {"role": "tool"}])], [], "malformed"),
    ([decide([])], [], "malformed"),
    ([decide("Q?", "", True)], [], "malformed"),
]


@pytest.mark.parametrize(("decisions", "expected", "cause"), CASES)
def test_odd_decisions_are_handled_and_counted(decisions, expected, cause):
    data = build(decisions, 0, max_approved=9, tokens=["[OWN]"])
    assert taught(data) == expected
    assert [*(data.summary.left_out + data.summary.changed)] == ([cause] if cause else [])


def test_the_newest_are_held_out_and_their_prompts_are_not_trained_on():
    later = [{"role": "user", "content": "who  is NEW"}, {"role": "assistant", "content": "Me."}]
    older = [
        decide([{"role": "system", "content": "Monday"}, later[0]], final=False),
        decide([*later, {"role": "user", "content": "Sure?"}]),
        *(decide(f"Old {number}?") for number in range(3)),
    ]
    newest = decide("Who is new?")
    data = build([newest, *older], 20)
    assert [each.id for each in data.held_out] == [newest.id]
    assert [each.id for each in data.train] == [each.id for each in older[2:]]
    assert data.summary.left_out["heldOutPrompt"] == 2


@pytest.mark.parametrize(("most", "kept"), [(None, 2), (0, 0), (5, 5)])
def test_approvals_are_capped(most, kept):
    approvals = [decide(f"Q{number}?", final=True) for number in range(9)]
    data = build([*approvals, decide("A?"), decide("B?", final=False)], 0, max_approved=most)
    assert (len(data.train), data.summary.left_out["approvedOverCap"]) == (kept + 2, 9 - kept)


def test_a_row_of_each_shape_comes_first():
    decisions = [*(decide(f"Q{number}?") for number in range(5)), with_tools("Oslo")]
    found = rows(build(decisions, 0).train, "dpo", tools=True)
    assert [row["id"] for row in found[:2]] == [decisions[0].id, decisions[-1].id]


_PROMPTS = st.sampled_from(["a b", "A  b?", "ab", "c", "C.", "d", "e", "f"])
_FINALS = st.sampled_from([True, False, "x", "y", "z"])


@settings(max_examples=60)
@given(
    st.lists(st.tuples(_PROMPTS, st.sampled_from("xy"), _FINALS), max_size=14),
    st.integers(0, 90),
    st.sets(st.integers(0, 13)),
)
def test_no_held_out_prompt_is_trained_on_even_after_erasures(made, percent, erased):
    def prompts(examples):
        found = (row for form in FORMATS for row in rows(examples, form, tools=False))
        return {row["prompt"][0]["content"].lower().replace(" ", "").strip("?.") for row in found}

    decisions = [decide(*each) for each in made]
    data = build(decisions, percent)
    assert len(data.train) + len(data.held_out) + data.summary.left_out.total() == len(made)
    assert not prompts(data.train) & prompts(data.held_out)
    if data.held_out_from:
        left = [each for index, each in enumerate(decisions) if index not in erased]
        assert not prompts(data.train) & prompts(build(left, data.held_out_from).held_out)


_KEYS = st.sampled_from(["type", "text", "function", "name", "arguments", "id"])
_VALUES = st.recursive(
    st.none() | st.integers() | st.sampled_from(["text", "{}", "[", '{"a": NaN}', "<think>"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(_KEYS, inner, max_size=3),
    max_leaves=6,
)


@settings(max_examples=40)
@given(st.sampled_from(["user", "assistant", "tool", None]), _VALUES, _VALUES)
def test_no_message_that_a_client_sent_spoils_the_others(role, content, calls):
    odd = {"role": role, "content": content, "tool_calls": calls}
    data = build([decide("Q?"), decide([odd, odd], odd), decide("R?")], 30)
    assert json.dumps(rows(data.train, "dpo", tools=False), allow_nan=False).count("Q?") == 1
