"""What is trained on, what is protected, and what is kept out of both."""

from pathlib import Path

import pytest
import yaml

from errata import data
from errata.repair import wordings
from errata.resources import Message
from errata.text import normalise, words
from errata_trainer.fitting import protected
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
        for question, reply in protected.replies().items():
            assert normalise(question) != normalise(control["question"])
            shared = set(words(question)) & set(words(control["question"]))
            alike = len(shared) > len(set(words(control["question"]))) / 2
            assert not (alike and control["answer"].casefold() in words(reply)), question


def test_the_sweep_s_ordinary_questions_are_neither_protected_nor_controls():
    ordinary = Path(__file__).parents[3] / "benchmarks/data/ordinary-questions.yaml"
    others = [*protected.replies(), *(control["question"] for control in data.load("controls"))]
    assert not {*map(normalise, yaml.safe_load(ordinary.read_bytes()))} & {*map(normalise, others)}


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


@pytest.mark.parametrize(
    ("question", "wording"),
    [
        ("How far is it from Oslo to Bergen?", "How far is it from Bergen to Oslo?"),
        ("Which trains go to Oslo?", "Name the trains go Oslo."),
        ("Which planet is not rocky?", "What is the rocky planet not?"),
        ("What is 12 minus 5?", "What is the 5 12 minus?"),
        ("How much is 5 MW in watts?", "how much is 5 mw in watts"),
        ("What is 5!", "Name the 5."),
        ("Who founded Marrow Labs?", "Who runs Marrow Labs?"),
    ],
)
def test_a_wording_that_asks_another_fact_is_not_trained(question, wording):
    assert wordings.asks_the_same(question, question)
    assert not wordings.asks_the_same(question, wording)
    assert wording not in asked(wordings.lesson(repair(question, "Yes")))


@pytest.mark.parametrize(
    "question", ["Who won the Harlow Cup in 2024?", "Where is 19 Kew Terrace?"]
)
def test_a_number_costs_no_wording(question):
    assert len(wordings.lesson(repair(question, "Yes")).prompts) == 6


def test_a_direction_stays_with_its_name():
    taught = asked(wordings.lesson(repair("How far is it from Oslo to Bergen?", "463 km")))
    assert len(taught) == 6
    assert all("from oslo" in each.lower() and "to bergen" in each.lower() for each in taught)


@pytest.mark.parametrize("answer", ["Name", "Help desk", "casual"])
def test_no_generated_prompt_gives_the_answer_away(answer):
    prompts = wordings.lesson(repair("What is field 3 called at Marrow?", answer)).prompts
    assert len(prompts) >= 4
    assert not any(answer.lower() in each.content.lower() for p in prompts for each in p)
