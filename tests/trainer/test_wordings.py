"""What is trained on, what is protected, and what is kept out of both."""

import pytest

from errata import data, wordings
from errata.resources import Message
from errata.text import normalise, words
from errata_trainer import protected
from tests.trainer.bench import repair

QUESTIONS = [
    "What is the capital of Australia?",
    "why",
    "长城在哪里？",
    "Is {x} in the set?",
    "It?",
]


def asked(lesson):
    return [prompt[-1].content for prompt in lesson.prompts]


def test_no_protected_prompt_is_a_control_or_has_its_words_and_its_answer():
    for control in data.load("controls"):
        for question, reply in protected.prompts().items():
            assert normalise(question) != normalise(control["question"])
            shared = set(words(question)) & set(words(control["question"]))
            alike = len(shared) > len(set(words(control["question"]))) / 2
            assert not (alike and control["answer"].casefold() in words(reply)), question


@pytest.mark.parametrize("question", QUESTIONS)
def test_a_lesson_has_the_question_two_more_wordings_and_not_the_one_held_back(question):
    fact = repair(question, "Yes")
    taught = asked(wordings.lesson(fact))
    assert taught[0] == question
    assert len(set(taught)) >= 3
    assert normalise(wordings.held_back(fact)) not in map(normalise, taught)


def test_the_scope_comes_before_any_generated_wording():
    fact = repair("Who runs Marrow Labs?", "Dana", paraphrases=["Marrow's CEO?", "Its chief?"])
    assert asked(wordings.lesson(fact))[:3] == fact.scope


def test_a_repair_without_context_is_also_trained_under_system_prompts():
    prompts = wordings.lesson(repair("Who runs Marrow Labs?", "Dana")).prompts
    assert {prompt[0].role for prompt in prompts} == {"user", "system"}


def test_a_repair_with_context_is_trained_in_that_context_alone():
    context = [Message(role="system", content="You work for Marrow Labs.")]
    prompts = wordings.lesson(repair("Who is our CEO?", "Dana", context=context)).prompts
    assert all(prompt[:-1] == context for prompt in prompts)
