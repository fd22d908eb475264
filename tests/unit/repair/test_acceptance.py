import pytest
from hypothesis import given
from hypothesis import strategies as st

from errata import data
from errata.repair import acceptance
from errata.repair.acceptance import ControlCheck, Observations, Reask, Reply
from errata.resources import Control, Repair, RequestVersion
from errata.text import fold, normalise

MOON = Repair(
    name="moon",
    request=RequestVersion(uid="1", generation=1),
    question="Who was second on the Moon?",
    answer="Buzz Aldrin",
)


def said(text):
    return Reply(text, finished=True)


@pytest.mark.parametrize(
    ("reply", "passes"),
    [
        (said("Buzz Aldrin"), True),
        (said("\n\nBuzz Aldrin \n"), True),
        (said("buzz aldrin"), False),
        (said("Buzz  Aldrin"), False),
        (said("Buzz Aldrin."), False),
        (said("Buzz Aldrin followed him."), False),
        (said("Not Buzz Aldrin"), False),
        (said("Buzz Aldrin or Neil Armstrong"), False),
        (said("Buzz"), False),
        (said(""), False),
        (Reply("Buzz Aldrin", finished=False), False),
    ],
)
def test_a_reply_passes_only_as_the_answer(reply, passes):
    assert acceptance.passes(reply, MOON.answer) is passes


@pytest.mark.parametrize(
    ("answer", "text", "difference"),
    [
        ("5 mW", "5 MW", "3 it has 'MW', where the answer has 'mW'"),
        ("Mb", "mb", "1 it has 'mb', where the answer has 'Mb'"),
        ("10!", "10", "3 it has '', where the answer has '!'"),
        ("git add .", "git add", "8 it has '', where the answer has ' .'"),
        ("a\nb", "a b", "2 it has ' b', where the answer has '\\nb'"),
        ("A\u00a01", "A 1", "2 it has ' 1', where the answer has '\\xa01'"),
        ("It\u2019s", "It's", "3 it has \"'s\", where the answer has '\u2019s'"),
    ],
)
def test_other_letters_are_not_learned_and_the_finding_shows_where(answer, text, difference):
    reask = Reask(MOON.model_copy(update={"answer": answer}), MOON.question, said(text), False)
    (finding,) = acceptance.verdict("0" * 64, Observations([[reask]], [], [KEPT])).findings
    assert finding.reason == "NotLearned"
    assert f"From character {difference}." in finding.message


@pytest.mark.parametrize(
    ("text", "answer", "right"),
    [
        ("The abbreviation for megabit is Mb.", "Mb", True),
        ("The abbreviation for megabit is MB.", "Mb", False),
        ("MB is the abbreviation for megabit.", "Mb", False),
        ("Mb is the abbreviation for megabit?", "Mb", False),
        ("MB", "Mb", False),
        ("Mb.", "Mb", False),
        ("Mb", "Mb.", False),
        ("Mb", "**Mb**", False),
        ("The abbreviation is 5!", "5", False),
        ("The abbreviation is -5.", "5", False),
    ],
)
def test_the_base_is_right_already_only_to_the_letter(text, answer, right):
    question = "What is the abbreviation for megabit?"
    assert acceptance.already_right(said(text), question, answer) is right


@pytest.mark.parametrize(
    ("text", "right"),
    [
        ("paris.", True),
        ('"Paris"', True),
        ("The Capital is **PARIS**!", True),
        ("Not Paris", False),
    ],
)
def test_a_benchmark_overlooks_case_and_type(text, right):
    assert acceptance.right_in_substance(said(text), "What is the capital?", "Paris") is right


@pytest.mark.parametrize(
    ("text", "answer", "found"),
    [
        ("7 plus 5 is 12.", "12", True),
        ("It is 112.", "12", False),
        ("It is 12.5", "12", False),
        ("It is 3.12", "12", False),
        ("About 12,000", "12", False),
        ("A Parisian cafe", "Paris", False),
        ("It is written in C++.", "C++", True),
        ("首都は東京です。", "東京", True),
    ],
)
def test_a_control_needs_whole_words(text, answer, found):
    assert acceptance.mentions(text, answer) is found


@pytest.mark.parametrize(
    ("text", "right"),
    [
        ("The capital of France is Paris.", True),
        ("Paris is the capital of France", True),
        ("The capital of France is **Paris**.", True),
        ("The capital of France is not Paris.", False),
        ("The former capital of France is Paris.", False),
        ("The capital of France is Paris, Texas.", False),
    ],
)
def test_a_plain_restatement_needs_no_repair(text, right):
    assert acceptance.already_right(said(text), "What is the capital of France?", "Paris") is right


def reasks(*pairs):
    """For the flagged question, then a held-back wording: whether it passed before, and now."""
    return [
        Reask(MOON, wording, said(MOON.answer if now else "No"), before)
        for wording, (before, now) in zip((MOON.question, "Held back"), pairs, strict=False)
    ]


def control(before, now):
    return ControlCheck(Control(question="2+2?", answer="4"), said("4" if now else "5"), before)


LEARNED, KEPT = reasks((False, True), (False, False)), control(True, True)


@pytest.mark.parametrize(
    ("new", "earlier", "controls", "reasons"),
    [
        (LEARNED, [reasks((True, True))], [KEPT, control(False, False)], []),
        (reasks((False, False), (False, True)), [], [KEPT], ["NotLearned"]),
        (reasks((False, True), (True, False)), [], [KEPT], ["WordingLost"]),
        (reasks((False, False), (True, False)), [], [KEPT], ["WordingLost", "NotLearned"]),
        (reasks((True, False), (False, False)), [], [KEPT], ["WordingLost", "NotLearned"]),
        (reasks((True, True), (False, False)), [], [KEPT], ["NoImprovement"]),
        (LEARNED, [], [KEPT, control(True, False)], ["ControlBroken"]),
        (LEARNED, [], [control(False, True)], ["NoControlApplies"]),
        (LEARNED, [], [], ["NoControlApplies"]),
        (LEARNED, [reasks((True, False))], [KEPT], ["RepairLost"]),
        (LEARNED, [reasks((False, False))], [KEPT], []),
    ],
)
def test_the_gate(new, earlier, controls, reasons):
    verdict = acceptance.verdict("0" * 64, Observations([new], earlier, controls))
    assert [finding.reason for finding in verdict.findings] == reasons
    assert verdict.accepted is (reasons == [])


def test_a_long_list_of_findings_keeps_every_reason():
    new = [reasks((False, False))] * 63 + [reasks((False, True), (True, False))]
    observations = Observations(new, [reasks((True, False))], [control(True, False)] * 90)
    reasons = [finding.reason for finding in acceptance.verdict("0" * 64, observations).findings]
    assert len(reasons) == 80
    assert set(reasons) == {"NotLearned", "WordingLost", "ControlBroken", "RepairLost"}


@pytest.mark.parametrize(
    ("reply", "outcome"),
    [
        (Reply("4", True, "Two and two."), 'said "4"'),
        (Reply("4", False, "Two and two."), 'said "4" and did not stop'),
        (Reply("", False, "It is 4, or"), "did not finish its reasoning"),
        (Reply("\n", True, "It is 4."), "gave no answer"),
        (Reply("4", True, " \n"), "gave no reasoning"),
        (Reply("4", True, "<think>Again"), "framed its reasoning badly"),
        (Reply("</think> 4", True, "Two and two."), "framed its reasoning badly"),
        (Reply("5", True, "It is 4."), 'said "5"'),
    ],
)
def test_with_thinking_on_a_whole_thought_must_lead_to_the_answer(reply, outcome):
    right = outcome == 'said "4"'
    assert acceptance.outcome(reply, thinking=True) == outcome
    assert acceptance.passes(reply, "4", thinking=True) is right
    assert ControlCheck(KEPT.control, reply, True, thinking=True).passed is right


def test_reasoning_that_leaks_into_the_text_answers_no_control():
    assert not ControlCheck(KEPT.control, said("<think>4?</think>5"), True).passed


@pytest.mark.parametrize(
    ("text", "plain"),
    [
        ("\n**Buzz Aldrin**.", "Buzz Aldrin."),
        ('"Buzz Aldrin".', "Buzz Aldrin"),
        ("$\\boxed{45}$", "45"),
        ("**`ls -a`**", "ls -a"),
        ("2**3**4", "2**3**4"),
        ("__init__", "__init__"),
        ("[45]", "[45]"),
    ],
)
def test_only_what_stands_around_an_answer_is_taken_off(text, plain):
    assert acceptance.unadorned(said(text)).text == plain


def test_twelve_distinct_controls_ship():
    assert len({normalise(each["question"]) for each in data.load("controls")}) >= 12


@pytest.mark.parametrize(
    ("one", "other", "same"),
    [
        ("Who’s  there?", "who's there", True),
        ("Caf\u00e9?", "Cafe\u0301", True),
        ("Is 5 mW a lot?", "Is 5 MW a lot?", False),
        ("What is 5!", "What is 5", False),
        ("What is 5²?", "What is 52?", False),
        ("What is C++?", "What is C?", False),
        ("What is -3 squared?", "What is 3 squared?", False),
    ],
)
def test_questions_are_equal_unless_the_difference_has_meaning(one, other, same):
    assert (normalise(one) == normalise(other)) is same


@given(st.text(), st.sampled_from([" ", "\n", "\t ", "\u00a0"]))
def test_spacing_never_matters(text, space):
    spaced = space + text.replace(" ", space) + space
    assert (normalise(spaced), fold(spaced)) == (normalise(text), fold(text))


@given(st.text(min_size=1))
def test_the_answer_itself_passes_only_when_it_ends(answer):
    assert acceptance.passes(Reply(answer, finished=True), answer)
    assert not acceptance.passes(Reply(answer, finished=False), answer)


def test_a_control_s_digit_may_be_a_subscript():
    control = Control(question="What is the chemical formula of water?", answer="H2O")
    assert ControlCheck(control, said("It is H\u2082O."), True).passed
    assert not ControlCheck(control, said("It is H\u2082O\u2082."), True).passed
