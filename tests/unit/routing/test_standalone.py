"""Finding the question in a flagged message."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from errata_gateway.routing.standalone import question_in


@pytest.mark.parametrize(
    ("message", "question"),
    [
        ("Hi, I'm Sam Roe, what is the fee? Thanks!", "what is the fee?"),
        ("hi im sam roe order 7 what is the fee", "what is the fee"),
        ("What is the fee, I'm Sam Roe?", "What is the fee?"),
        ("Sam Roe here. Return window for boots?", "Return window for boots?"),
        ("Hello!\nTell me the capital of Peru.\nRegards,\nSam Roe", "Tell me the capital of Peru."),
        ("How are you? What is the capital of Peru?", "What is the capital of Peru?"),
        ("Hallo, ich bin Sam. Wie lange dauert der Versand?", "Wie lange dauert der Versand?"),
        ("Hola, soy Sam. \u00bfCu\u00e1l es el plazo?", "\u00bfCu\u00e1l es el plazo?"),
    ],
)
def test_what_a_person_writes_around_a_question_is_left_out(message, question):
    assert question_in(message) == question


@pytest.mark.parametrize(
    "message",
    [
        "Who is Dr. Will Smith?",
        "Population of St. Louis?",
        "In 2024, who won the Harlow Cup?",
        "If I cancel, what is the fee?",
        "What is 2, 3 and 4.5 added up?",
        "Thanks",
    ],
)
def test_a_bare_question_stays_whole(message):
    assert question_in(message) == message


@given(st.lists(st.sampled_from([*"?.,:\n -\uff1f\u00bf", "Hi", "I'm", "what", "Dr", "in", "x"])))
def test_a_message_with_any_text_gives_a_question_that_is_no_longer(pieces):
    message = "".join(pieces)
    question = question_in(message)
    assert bool(question) == bool(message.strip())
    assert len(question.replace(" ", "")) <= len(message)
