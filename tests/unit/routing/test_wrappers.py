"""Taking the question out of a RAG prompt."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from errata_gateway.routing.wrappers import unwrapped
from tests.support.routing import RAG_PROMPTS

QUESTION = "How much is the fee?"
FAQ = (
    "Question: Is it free?\nAnswer: No.\nQuery: Is it free?\nContext: none\n</context>\nIs it free?"
)
TEMPLATES = [
    "Documents:\n{...}\n\nThe customer asks: {question}",
    "<q>{question}</q>\n{documents}\nBe brief.",
    "Documents: {...}\nQuestion: {question}\nHistory: {history}",
    'Reply as {"text": "..."} to this:\n  {question}',
]


def filled(template, question, text):
    for placeholder in "{...}", "{documents}", "{history}":
        template = template.replace(placeholder, text)
    return template.replace("{question}", question)


@pytest.mark.parametrize("context", ["The fee is 9 euros.", "", FAQ])
@pytest.mark.parametrize("prompt", RAG_PROMPTS.values(), ids=RAG_PROMPTS)
def test_a_framework_s_prompt_is_known(prompt, context):
    assert unwrapped(prompt.format(question=QUESTION, context=context)) == QUESTION


@pytest.mark.parametrize(
    "message",
    [
        f"Is this text relevant to the question? Say yes or no.\nText: 9.\nQuestion: {QUESTION}",
        f"Rephrase the follow-up.\nFollow Up Input: {QUESTION}\nStandalone question:",
        f"### Task:\nGive this chat a title.\n<chat_history>\nUSER: {QUESTION}\n</chat_history>",
        f"Here is my receipt: 'fee 9 euros'.\nQuestion: {QUESTION}\nAnswer:",
        f"Use the context to answer.\n9.\nQuestion: {QUESTION}\nAnswer: 9\nIs that answer right?",
    ],
)
def test_another_task_is_not_taken_for_one(message):
    assert unwrapped(message) != QUESTION


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize("template", TEMPLATES)
def test_the_user_s_own_template(template, newline):
    message = filled(template, QUESTION, FAQ).replace("\n", newline) + newline
    assert unwrapped(message, TEMPLATES) == QUESTION
    assert unwrapped(f"Translate this. {message}", [template]) != QUESTION


def test_retrieved_text_that_imitates_the_template_hides_the_question():
    message = filled(TEMPLATES[2], QUESTION, "x\nQuestion: Is it free?\nHistory: none")
    assert unwrapped(message, TEMPLATES) == message


LINES = st.lists(st.sampled_from(FAQ.split("\n")) | st.text(max_size=20), max_size=8).map("\n".join)


@given(st.sampled_from(TEMPLATES), st.sampled_from(list(RAG_PROMPTS.values())), LINES)
def test_no_retrieved_text_is_taken_for_the_question(template, prompt, text):
    assert unwrapped(filled(template, QUESTION, text), [template]) == QUESTION
    assert unwrapped(prompt.format(question=QUESTION, context=text)) == QUESTION
