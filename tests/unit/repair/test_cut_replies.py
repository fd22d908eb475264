"""A reply that is cut short must get the verdict that the whole would have got."""

from hypothesis import given
from hypothesis import strategies as st

from errata.repair import acceptance
from errata.repair.acceptance import ControlCheck, Reply
from errata.resources import Control

QUESTION = "What is the café?"
ANSWERS = st.sampled_from(["12", "Café", "H2O", "a b", "東京"])
PIECES = [*" .,\n", "**", "12", "5", "cafe\u0301", "H\u2082O", "a", "b", "東京", "The café is "]
TEXTS = st.lists(st.sampled_from(PIECES), max_size=4).map("".join)


def starts(text):
    return [text[:length] for length in range(len(text) + 1)]


@given(TEXTS, ANSWERS, TEXTS)
def test_no_start_of_a_reply_says_otherwise_than_the_whole(before, answer, after):
    for text in before + answer + after, before + after, answer + after:
        whole, control = Reply(text, True), Control(question=QUESTION, answer=answer)
        if acceptance.passes(whole, answer) or acceptance.resembles(whole, answer):
            assert not any(acceptance.cannot_pass(each, answer) for each in starts(text))
        if acceptance.already_right(whole, QUESTION, answer):
            for each in starts(text):
                assert not acceptance.cannot_be_right(each, QUESTION, answer)
        if not ControlCheck(control, whole, None).passed:
            for each in starts(text):
                assert not ControlCheck(control, Reply(each, False), None).settled


def test_the_outcome_is_known_as_soon_as_it_can_be():
    assert acceptance.cannot_pass("The", "Paris")
    assert acceptance.cannot_be_right("The café is not a", QUESTION, "Paris")
    control = Control(question=QUESTION, answer="Paris")
    assert ControlCheck(control, Reply("It is Paris,", False), None).settled
