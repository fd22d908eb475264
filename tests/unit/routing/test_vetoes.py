"""The vetoes and the spelling step alone: what holds with a model that agrees to anything."""

import re
from pathlib import Path

import pytest

import errata_gateway.routing
from errata.text import normalise
from errata_gateway.route_reasons import RouteReason
from errata_gateway.routing.vetoes import VETOES, veto
from errata_gateway.routing.words.alignment import align
from errata_gateway.routing.words.text import Reader


@pytest.fixture(scope="module")
def aligned(dictionary):
    read = Reader(dictionary).read
    return lambda wording, question: align(read(question), read(wording))


@pytest.mark.parametrize(
    ("wording", "question", "expected"),
    [
        ("Who owns Norvane?", "Who is the owner of Norvane?", None),
        ("Who owns Norvane?", "Hi, I'm Sam, order 42. Who owns Norvane? I can't find it.", None),
        ("¿Cuál es la capital de Perú?", "What is the capital of Peru?", "other-language"),
        ("Кто основал Велмару?", "Кто купил Велмару?", "other-language"),
        ("Who won the cup in 2024?", "Who won the cup in 2023?", "other-number"),
        ("Who won the cup in 2024?", "Who won the cup?", "other-number"),
        ("Can I bring 2 bags?", "May I bring two bags?", None),
        ("Can I bring 2 bags?", "May I bring three bags?", "other-number"),
        ("Is the limit 10,000 rows?", "Is there a limit of 10000 rows?", None),
        ("What is 17 - 9?", "What's 9 - 17?", "other-number"),
        ("What is 17 - 9?", "What is 17 + 9?", "other-spelling"),
        ("What is the square of 5?", "What is the square of -5?", "other-spelling"),
        ("Is the fee $5?", "Is the fee €5?", "other-spelling"),
        ("What does ls -r do?", "what does ls -R do", "other-spelling"),
        ("Is 5 mW a safe power?", "Is 5 MW a safe power?", "other-spelling"),
        ("Is 5MW a safe power?", "is 5mw a safe power", "other-spelling"),
        ("Is 5G available?", "is 5g available", None),
        ("Is the limit 2 TB?", "is the limit 2 tb", None),
        ("Is the limit 2 TB?", "Is the limit 2 Tb?", "other-spelling"),
        ("What is the meaning of 🍑?", "What is the meaning of 🍆?", "other-spelling"),
        ("Which compiler do I need for C++?", "Which compiler do I need for C#?", "other-spelling"),
        ("Who won the cup?", "Who didn't win the cup?", "negation"),
        ("Warum geht der Drucker?", "Warum geht der Drucker nicht?", "negation"),
        ("Where was Ilse Holt born?", "where was ilsa holt born", "other-name"),
        ("What is the fee for a Saver ticket?", "what is the fee for a flex ticket", "other-name"),
        ("What is the capital of Australia?", "Capital of Western Australia?", "other-name"),
        ("What does the Tessel Pro plan cost?", "What does the Tessel plan cost?", "other-name"),
        ("What does the Tessel Pro plan cost?", "What does the Pro plan cost?", None),
        ("Who owns Norvane?", 'I liked your reply to "who owns Norvane" a lot.', "quotation"),
        (
            "Who owns Norvane?",
            '"It is owned by Ilse Holt and her two sons." Who owns Norvane?',
            "quotation",
        ),
        ("Who owns Norvane?", 'The site says "page was not found". Who owns Norvane?', None),
        ("Who owns Norvane?", "Who owns Norvanne?", "other-name"),
        ("Is throat cancer like lung cancer?", "Is it like lung cancer?", "no-subject"),
        ("Who owns Norvane?", "Who owns Norvane? Do they sell boots too?", "two-questions"),
        ("Who owns Norvane?", "Can you help me? Who owns Norvane?", None),
        ("Who owns Norvane?", "Who owns Norvane Canada?", "other-name"),
        ("Who owns Norvane?", "Who owns (4711) MS?", "other-name"),
        ("Does poverty cause crime?", "Does crime cause poverty?", "other-roles"),
        (
            "Can a senior rail card buy a cheap blue weekend ticket at the station kiosk?",
            "Can a senior rail card buy a blue cheap weekend ticket at the station kiosk?",
            "other-order",
        ),
        ("Does poverty cause crime?", "Is poverty caused by crime?", "other-roles"),
        ("Does poverty cause crime?", "Is crime caused by poverty?", None),
        (
            "Is there a bus from Oslo to Bergen?",
            "Is there a bus from Bergen to Oslo?",
            "other-roles",
        ),
        ("Is there a bus from Oslo to Bergen?", "Is there a bus to Bergen from Oslo?", None),
    ],
)
def test_findings(aligned, wording, question, expected):
    assert veto(aligned(wording, question)) == expected


@pytest.mark.parametrize(
    ("wording", "question", "same"),
    [
        ("Which platform is the Coastliner on?", "whcih platfrom is the coastlner on", True),
        ("How much is the cancellation fee?", "how much is hte cancelation fee", True),
        ("¿Dónde está la estación?", "donde esta la estacion", True),
        ("Where was Daniel Holt born?", "Where was Daniela Holt born?", False),
        ("How do I end my contract?", "How do I end my contact?", False),
        ("What causes hypertension?", "What causes hypotension?", False),
        ("What is the most?", "What is the moat?", False),
        ("Is the pain typical?", "Is the pain atypical?", False),
        ("Is 'receive' spelt right?", "Is 'recieve' spelt right?", False),
    ],
)
def test_a_typo_is_put_right_and_another_word_is_not(aligned, wording, question, same):
    assert aligned(wording, question).identical == same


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


def test_every_reason_is_documented():
    page = (Path(__file__).parents[3] / "docs/routing.md").read_text()
    source = "".join(map(Path.read_text, Path(errata_gateway.routing.__file__).parent.glob("*.py")))
    reasons = {RouteReason[name] for name in re.findall(r"RouteReason\.([A-Z_]+)", source)}
    assert reasons > VETOES.keys()
    assert [reason for reason in reasons if f"`{reason}`" not in page] == []
