"""Questions are alike apart from case only where case cannot carry meaning."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from errata.repair.scopes import Scopes
from errata.text import alike, caseless, normalise, same_question
from tests.support.routing import route

DIFFERENT = [
    ("What is the molar mass of CO?", "What is the molar mass of Co?"),
    ("What does MB stand for?", "What does Mb stand for?"),
    ("What is the molar mass of NO?", "What is the molar mass of No?"),
    ("How many watts are in a mW?", "How many watts are in a MW?"),
    ("What is the value of g?", "What is the value of G?"),
    ("What does ms stand for?", "What does MS stand for?"),
    ("How fast is 100 Mbps?", "How fast is 100 MBps?"),
    ("Who makes iOS?", "Who makes IOS?"),
    ("Is CoCl2 toxic?", "Is COCl2 toxic?"),
    ("What does ls -r do?", "What does ls -R do?"),
    ("Co molar mass", "CO molar mass"),
    ("What Is The Molar Mass Of Co?", "What is the molar mass of CO?"),
    ("Co的摩尔质量是多少", "CO的摩尔质量是多少"),
]
SAME = [
    ("Who is the CEO of Zorb?", "Who is the ceo of zorb?"),
    ("What Is The Capital Of Australia?", "What is the capital of Australia?"),
    ("WHO RUNS IT SUPPORT IN THE UK?", "Who runs IT support in the UK?"),
    ("who runs it support in the uk", "Who runs IT support in the UK?"),
    ("is vitamin c good for me?", "Is vitamin C good for me?"),
    ("Can i use Github on my Iphone?", "Can I use GitHub on my iPhone?"),
    ("Hi. Do U.S. orders ship free?", "Hi. do u.s. orders ship free?"),
    ("My Zorb app: is it down at 5 PM?", "my Zorb app: Is it down at 5 pm?"),
    ("Wo ist das Büro?", "wo ist das Büro?"),
]


def decide(routes, question):
    decision = Scopes(routes).decide(question, (), False)
    return decision.route.repair.answer if decision.route else decision.reason


@pytest.mark.parametrize("pair", [*DIFFERENT, *(pair[::-1] for pair in DIFFERENT)])
def test_a_symbol_in_another_case_is_another_question(world, pair):
    first, second = pair
    world.repair("a", first, "one")
    assert world.answer(second) is None
    world.repair("b", second, "two")
    assert (world.answer(first), world.answer(second)) == ("one", "two")
    assert set(world.phases().values()) == {"Accepted"}


@pytest.mark.parametrize("pair", [*SAME, *(pair[::-1] for pair in SAME)])
def test_case_that_says_nothing_leaves_it_the_same_question(world, pair):
    first, second = pair
    world.repair("a", first, "one")
    assert world.answer(second) == "one"
    world.repair("b", second, "two")
    assert (world.answer(first), world.phases()["a"]) == ("two", "Superseded")


def test_lower_case_gets_the_only_repair_that_it_may_mean():
    monoxide, cobalt = route(DIFFERENT[0][0], "28", "a"), route(DIFFERENT[0][1], "59", "b")
    for typed in ("what is the molar mass of co", "What is the molar mass of co?"):
        assert decide([monoxide], typed) == "28"
        assert decide([monoxide, cobalt], typed) == "ambiguous"


def test_the_other_symbol_can_be_excluded(world):
    assert (
        world.repair("a", DIFFERENT[0][0], "28", exclusions=[DIFFERENT[0][1]]).phase == "Accepted"
    )


@given(*[st.text("CcOoMmWi5 -.?ßİ", max_size=8)] * 2)
def test_the_three_comparisons_nest(one, other):
    assert normalise(one).casefold() == caseless(one)
    assert alike(one, one)
    if same_question(one, other):
        assert caseless(one) == caseless(other)
