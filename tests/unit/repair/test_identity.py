"""When two requests are the same repair."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from errata.repair import identity
from errata.repair.identity import TURN, turn_of
from errata.resources import Metadata, RepairRequest, RepairRequestSpec


def spec(**fields):
    usual = {"model": "chat", "question": "What is the symbol Co for?", "answer": "Caf\u00e9\n5 mW"}
    return RepairRequestSpec(**usual | fields)


@pytest.mark.parametrize(
    ("changes", "same"),
    [
        ({"question": "what is the symbol Co for"}, True),
        ({"answer": " Cafe\u0301\r\n5 mW\n"}, True),
        ({"thinking": False}, True),
        ({"applications": ["*"]}, True),
        ({"lookup": True}, True),
        ({"question": "What is the symbol CO for?"}, False),
        ({"answer": "Caf\u00e9\n5 MW"}, False),
        ({"thinking": True}, False),
        ({"applications": ["shop"]}, False),
        ({"context": [{"role": "system", "content": "Be brief."}]}, False),
        ({"paraphrases": ["What is Co?"]}, False),
        ({"expires": "2099-01-01T00:00:00Z"}, False),
        ({"model": "other"}, False),
    ],
    ids=str,
)
def test_a_repeat_is_the_same_question_with_the_same_answer_to_the_letter(changes, same):
    held = RepairRequest(metadata=Metadata(name="held"), spec=spec())
    assert (identity.repeated(spec(**changes), [held]) is held) is same


def test_naming_applications_is_no_repeat_of_a_request_that_needs_them():
    held = RepairRequest(metadata=Metadata(name="held"), spec=spec(question="Who are you?"))
    assert identity.repeated(spec(question="Who are you?", applications=["*"]), [held]) is None


@given(st.text(min_size=1, max_size=40).map("Who {}".format), st.booleans(), st.integers(0, 3))
def test_every_name_is_valid_free_and_the_same_each_time(question, approved, clashes):
    stem, taken = identity.stable_name(spec(question=question, approved=approved)), set()
    for _ in range(clashes + 1):
        name = Metadata(name=identity.free_name(stem, taken)).name
        assert name not in taken
        assert name == identity.free_name(stem, sorted(taken))
        taken.add(name)


@pytest.mark.parametrize(
    ("text", "turn"), [("12", 12), ("-1", 0), ("9" * 5000, 0)], ids=["ours", "negative", "huge"]
)
def test_a_turn_that_no_import_wrote_counts_as_none(world, text, turn):
    world.apply("moon", "Who?", "Aldrin")
    (request := world.requests["moon"]).metadata.annotations = {TURN: text}
    assert turn_of(request) == turn
