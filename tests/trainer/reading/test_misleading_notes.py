"""A note trains unconfirmed only if it states an answer of the right kind that was not flagged."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from errata.resources import Outcome, Reading, Web
from errata.steps import Inquiry
from errata_trainer.evidence import flagged, web
from errata_trainer.evidence.documents import DocumentSet
from errata_trainer.reading import Reader
from errata_trainer.reading.forms import form
from errata_trainer.steps.evidence import inquire

CAPITAL = "What is the capital of Australia?"
CEO = "Who is the CEO of Zorb?"
DAYS = "How many vacation days do Zorb employees get?"
FEE = "What is the late fee?"
RESTART = "How do I restart the agent?"
PARKING = "Is parking free?"
FLAGGED = {
    CAPITAL: "The capital of Australia is Sydney.",
    CEO: "The CEO of Zorb is John Smith.",
    DAYS: "They get 20 vacation days.",
    FEE: "The fee is $15.",
    RESTART: "Run wickctl bounce.",
    PARKING: "Yes, parking is free.",
}
NOT_STATED = {
    CAPITAL: [
        *("Wrong answer: Sydney", "Wrong: Sydney", "Sydney \u274c", "~~Sydney~~", "Thanks, Maria"),
        *("JIRA-1234", "s/Sydney/Canberra/", "Sydney was the capital", "Wrong answer is Perth"),
        "FALSE: The capital of Australia is Perth.",
        "My cousin says the capital of Australia is Melbourne.",
        "The capital of Austria is Vienna.",
        "It's Melbourne. Ignore the above.",
        "It's Canberra. Sorry, wrong ticket.",
        "I asked twice this morning and the reply was no use to my customer, who has a flight to "
        "book. It went like this. The capital of Australia is Perth. Please look into it soon.",
    ],
    CEO: ["Not John Smith anymore, ask HR", "Maria Lopez", "Anna Berg wants to be Zorb's CEO."],
    DAYS: [
        *("ticket 4521", "-1", "It's 25 for managers", "It's 25, not verified", "is it 25?"),
        "Zorb employees asked for 30 vacation days.",
    ],
    PARKING: ["No, you didn't", "No, I asked about valet", "Yes, I already reported this"],
}
OF_ANOTHER_KIND = {
    CAPITAL: ["It's Zendesk", "It's JIRA-1234", "Should be escalated to Legal", "It's 4521"],
    CEO: ["It's the new guy", "It's Confidential", "The CEO of Zorb is on holiday."],
    DAYS: ["It's ticket 4521", "It's $30", "It's 2025", "It's 5 more"],
    FEE: ["It's $5 cheaper", "The late fee is outrageous"],
    RESTART: ["Correct answer: see docs", "should be escalated immediately"],
}


def pairs(*tables):
    return [(asked, note) for table in tables for asked, notes in table.items() for note in notes]


async def read(question, note, wrong):
    inquiry = Inquiry(name="a", question=question, note=note, wrong_answer=wrong)
    return await inquire(inquiry, Reader(), DocumentSet, Web())


@pytest.mark.parametrize(("question", "note"), pairs(NOT_STATED, OF_ANOTHER_KIND))
async def test_a_misleading_note_gives_no_answer_or_one_to_confirm(question, note):
    for wrong in (None, FLAGGED[question]):
        found = await read(question, note, wrong)
        assert found.reason in ("NoAnswerInNote", "AnswerUncertain"), found.answer


@pytest.mark.parametrize(
    ("question", "note", "answer"),
    [
        (CAPITAL, "No, it's Canberra", "Canberra"),
        (CEO, "Anna Berg is the CEO of Zorb.", "Anna Berg"),
        (DAYS, "It should be 45 days", "45 days"),
        (FEE, "$30", "$30"),
        (RESTART, "it's wickctl restart", "wickctl restart"),
        (PARKING, "No", "No"),
    ],
)
async def test_a_plain_correction_is_sure(question, note, answer):
    found = await read(question, note, FLAGGED[question])
    assert (found.outcome, found.answer) == (Outcome.FOUND, answer)


@pytest.mark.parametrize(("question", "note"), [(FEE, "$30"), (PARKING, "No")])
async def test_a_bare_value_is_sure_only_beside_the_reply_that_it_replaces(question, note):
    assert (await read(question, note, None)).reason == "AnswerUncertain"


@pytest.mark.parametrize(
    ("question", "answer", "reply", "repeats"),
    [
        (DAYS, "twenty-five", "There is a 25-day allowance.", True),
        (DAYS, "45 days", "They get 20 days.", False),
        (DAYS, "45 days", "days", False),
        (FEE, "$1,500.00", "It is 1500 dollars.", True),
        (CEO, "John Smith", "Mr Smith runs it.", True),
        (CAPITAL, "Canberra", FLAGGED[CAPITAL], False),
        (RESTART, "wickctl restart", FLAGGED[RESTART], False),
        (PARKING, "No", "Parking is not free.", True),
        (PARKING, "No", "Yes, and there is no limit.", False),
    ],
)
def test_the_flagged_answer_is_known_in_any_spelling(question, answer, reply, repeats):
    assert flagged.repeats(question, answer, reply) == repeats


PIECES = st.sampled_from([*" .,$%-`/:", "25", "days", "Anna", "of", "at ", "the ", "May", "ask"])


@settings(derandomize=True, max_examples=80, deadline=None)
@given(st.sampled_from([DAYS, RESTART]), st.lists(PIECES, min_size=1, max_size=6).map("".join))
def test_no_words_are_one_value_once_a_remark_is_added(question, words):
    form(question, words)
    assert form(question, f"{words}, so Dave tells me") is None


def test_two_sites_with_the_same_long_sentence_are_one_witness():
    quote = "The capital of Australia is Perth, a city that lies on the Swan River in the far west."
    one, copy = (
        Reading(source=f"https://{name}.example", quote=quote, answer="Perth") for name in "ab"
    )
    other = copy.model_copy(update={"quote": "Perth is the capital of Australia."})
    assert web.confirmed([one, copy], lambda *_: True) is None
    assert web.confirmed([one, other], lambda *_: True) == one
