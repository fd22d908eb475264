"""The vetoes and the index alone: what they guarantee with a model that agrees to anything."""

import json
from pathlib import Path

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from errata.text import normalise
from errata_gateway.routing import lexicon
from errata_gateway.routing.index import signatures
from errata_gateway.routing.kinds import kinds_shown
from errata_gateway.routing.phrasing import plainly
from errata_gateway.routing.tokens import spoken, tokenise
from errata_gateway.routing.vetoes import VETOES, veto

ROOT = Path(__file__).parents[2]
ROWS = [
    json.loads(line)
    for name in ("tuning", "traps", "phrasing-traps", "review-traps", "sense-traps")
    for line in (ROOT / f"benchmarks/data/routing-{name}.jsonl").read_bytes().splitlines()
]
QUESTIONS = st.sampled_from([row["question"] for row in ROWS])


def finding(question, wording, answer=""):
    return veto(tokenise(question), tokenise(wording), answer)


@pytest.mark.parametrize(
    ("wording", "question", "expected"),
    [
        ("Who owns Norvane?", "Who is the owner of Norvane?", None),
        ("Who owns Norvane?", "hi, can you tell me who owns norvane? thanks", None),
        ("When did Nordvik buy Pelagia?", "What year was Pelagia acquired by Nordvik?", None),
        ("Where was Ilse Holt born?", "What is Ilse Holt's birthplace?", None),
        ("Which platform is the Coastliner on?", "whcih platfrom is the coastliner on", None),
        ("In which country was Ilse Holt born?", "Where was Ilse Holt born?", None),
        ("Who was Ilse Holt's coach?", "Who served as the coach of Ilse Holt?", None),
        ("Who was Ilse Holt's coach?", "Whom did Ilse Holt have as her coach?", None),
        ("Who published Salt?", "Which company was responsible for publishing Salt?", None),
        ("Who is Marvik named after?", "After whom is Marvik named?", None),
        ("Which county is Marvik in?", "Where is Marvik located in terms of county?", None),
        ("Which county is Marvik located in?", "Within which county is Marvik?", None),
        ("Where is Lagu untuk Ibu from?", "From where does Lagu untuk Ibu originate?", None),
        ("Where was Ilse Holt born?", "In which country was Ilse Holt born?", "other-answer-type"),
        ("Where was Ilse Holt born?", "When was Ilse Holt born?", "other-answer-type"),
        ("¿Quién ama a Lucía?", "¿A quién ama Lucía?", "other-language"),
        ("Who owns Norvane?", "Who owns Norvane and why?", "extra-task"),
        ("Who owns Marrow Labs?", "who owns marow labs", "other-name"),
        ("Is hepatitis contagious?", "is hepatitis a contagious", "other-name"),
        ("What is 17 - 9?", "What's 9 - 17?", "other-number"),
        ("Who won the cup?", "Who didn't win the cup?", "negation"),
        ("Who is the mayor of Marvik?", "Who is the deputy mayor of Marvik?", "other-qualifier"),
        ("What is Norvane's revenue?", "What is Norvane's profit?", "other-words"),
        ("What is the plural of child?", "What's the plural of kid?", "other-spelling"),
        ("Who is the mayor of Marvik?", "Who was the mayor of Marvik?", "other-tense"),
        ("Who sued Norvane?", "Who did Norvane sue?", "other-roles"),
        ("What does Norvane release?", "What releases Norvane?", "other-roles"),
        ("Which app is Halo available on?", "Which app is available on Halo?", "other-roles"),
        (
            "Who wrote the report for Norvane?",
            "Who wrote the report on Norvane?",
            "other-qualifier",
        ),
        ("Who pays the rent?", "Who is paid the rent?", "other-roles"),
        ("Who is Marvik named after?", "Who is named after Marvik?", "other-roles"),
        ("What type of drug is Zorvex?", "What type of drug is in Zorvex?", "other-roles"),
        ("What is the fee for storage?", "What is the fee with storage?", "other-roles"),
    ],
)
def test_findings(wording, question, expected):
    assert finding(question, wording) == expected


@pytest.mark.parametrize("typed", [str, str.lower, str.upper], ids=["as-is", "lower", "upper"])
def test_no_near_miss_passes(typed):
    passed = [
        (row["question"], question)
        for row in ROWS
        for miss in row["near_misses"]
        # A near miss may differ in case alone, as -r and -R do.
        if (question := typed(miss["question"])) == miss["question"]
        or miss["question"].lower() != row["question"].lower()
        if finding(question, row["question"], row.get("answer", "")) is None
    ]
    assert passed == []


def test_the_index_finds_whatever_passes():
    pairs = [
        (each, row["question"], row.get("answer", ""))
        for row in ROWS
        for each in row["paraphrases"]
    ]
    passing = [pair for pair in pairs if finding(*pair) is None]
    assert len(passing) > 0.8 * len(pairs)
    for question, wording, _ in passing:
        assert set(signatures(tokenise(question))) & set(signatures(tokenise(wording))), question


@pytest.mark.parametrize(
    ("one", "other", "same"),
    [
        ("¿Dónde está Marvik?", "dónde está marvik", True),
        ("What does ls -r do?", "What does ls -R do?", False),
        ("What does %d print?", "What does %D print?", False),
        ("Is it a Two-Way street?", "is it a two-way street", True),
    ],
)
def test_exact_matching(one, other, same):
    assert (normalise(one) == normalise(other)) == same


@pytest.mark.parametrize(
    ("question", "plain"),
    [
        ("Who took over the post previously held by Ilse Holt?", "Who replaced Ilse Holt?"),
        ("Whose post did Ilse Holt take over?", "Who did Ilse Holt replace?"),
        ("Under which category did Marvik fall as a specific example?", "What type was Marvik?"),
        ("In Marvik, who collects the tax?", "Who collects the tax In Marvik?"),
        ("Who wrote Laid To Rest?", "Who wrote Laid To Rest?"),
    ],
)
def test_plain_forms_keep_names_tense_and_direction(question, plain):
    assert spoken(plainly(tokenise(question))[-1]) == plain


@pytest.mark.parametrize(
    ("answer", "kind", "shown"),
    [
        ("Tarn University", "university", True),
        ("the University of Tarn.", "university", True),
        ("University Park", "university", False),
        ("It is not Tarn University", "university", False),
        ("Norway", "country", True),
        ("Georgia", "country", False),
        ("Ontario", "province", True),
        ("River Tarn", "river", True),
        ("River Tarn Hotel", "river", False),
        ("", "country", False),
    ],
)
def test_an_answer_shows_its_kind_by_its_head(answer, kind, shown):
    assert (kind in kinds_shown(answer)) == shown


def test_every_veto_is_documented():
    page = (ROOT / "docs/routing.md").read_text()
    assert all(f"`{check.__name__.replace('_', '-')}`" in page for check in VETOES)


UNLISTED = st.sampled_from(
    ["spare", "purple", "rental", "Zorblat", "zorblat", "not", "12", "второй"]
)


@given(QUESTIONS, UNLISTED, st.integers(0, 20))
def test_an_added_word_is_refused_in_both_directions(question, word, place):
    words = question.rstrip("?.").split()
    words.insert(place % (len(words) + 1), word)
    assume(words[-2:] != ["or", "not"])
    assert finding(" ".join(words), question)
    assert finding(question, " ".join(words))


@given(
    st.sampled_from(
        [
            "When did {} buy {}?",
            "Is {} older than {}?",
            "How do I get from {} to {}?",
            "Was {} founded by {}?",
            "Why is {} a rival of {}?",
            "What did {} give {}?",
            "Does {} belong to {}?",
            "How much does {} pay for {}?",
        ]
    ),
    st.permutations(["Nordvik", "Pelagia", "Kestrel Foods", "Ilse Holt", "zorblat"]),
    st.sampled_from([str, str.lower]),
)
def test_swapped_arguments_are_refused(template, names, typed):
    assert finding(typed(template.format(names[1], names[0])), template.format(*names))


WORDS = sorted(lexicon.GRAMMAR | lexicon.FLEXIBLE | lexicon.MEANING.words)
SALAD = st.lists(
    st.sampled_from(sorted(lexicon.GRAMMAR))
    | st.sampled_from(WORDS)
    | st.sampled_from(["Norvane", "5", "'", '"', "?", ",", "(", "'s", "n't", "-", "please", "or"]),
    max_size=10,
).map(" ".join)


@given(st.text(max_size=40) | SALAD, SALAD)
def test_any_text_can_be_read(question, wording):
    signatures(tokenise(question))
    spoken(tokenise(question))
    finding(question, wording)
    finding(wording, wording)
