"""A table gives the cell that was asked for, or nothing, however it was written."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from errata.resources import Outcome, Web
from errata.steps import Inquiry
from errata_trainer.evidence import formats
from errata_trainer.evidence.documents import DocumentSet
from errata_trainer.evidence.matching import Index
from errata_trainer.evidence.passages import cut
from errata_trainer.reading import Reader
from errata_trainer.steps.evidence import inquire
from tests.trainer.evidence.test_documents import pdf, shown

YEARLY = "What is the yearly price of the Korvo Team plan?"
MONTHLY = "What is the monthly price of the Korvo Team plan?"
TEAM = "Korvo plan: Team; Monthly Price: $15; Yearly Price: $150"
BODY = "<tr><td>Team<td>$15<td>$150"
TWO_ROWS = "<tr><th rowspan=2>Korvo plan<th colspan=2>Price<tr><th>Monthly<th>Yearly"
ONE_ROW = "<tr><th>Korvo plan<th>Monthly Price<th>Yearly Price"
READABLE = {
    "spans.html": f"<table>{TWO_ROWS}{BODY}",
    "unmarked.html": f"<table>{TWO_ROWS.replace('<th', '<td')}{BODY}",
    "thead.html": f"<table><tbody>{BODY}</tbody><thead>{TWO_ROWS.replace('<th', '<td')}</thead>",
    "corner.html": "<table><tr><td><th colspan=2>Price<tr><th>Korvo plan<th>Monthly<th>Yearly"
    "<tr><th>Team<td>$15<td>$150",
    "headings.html": f"<table>{ONE_ROW.replace('Yearly Price', '<h3>Yearly Price</h3>')}{BODY}",
    "gone.html": f"<table>{ONE_ROW}<tr><td>Team<td hidden>$9<td>$15<td>$150",
    "blank.md": "|Korvo plan|Price||\n|-|-|-|\n||Monthly|Yearly|\n|Team|$15|$150|",
    "repeated.txt": "|Korvo plan|Price|Price|\n|-|-|-|\n||Monthly|Yearly|\n|Team|$15|$150|",
    "below.md": "||||\n|-|-|-|\n|Korvo plan|Monthly Price|Yearly Price|\n|Team|$15|$150|",
}
ALIGNED = ["Korvo plan   Monthly price   Yearly price", "Team         $15             $150"]
RULE = "+------------+---------------+--------------+"
BOXED = [RULE, "| Korvo plan | Monthly price | Yearly price |", RULE, "| Team | $15 | $150 |", RULE]
CELLS = ["Korvo plan", "Monthly price", "Yearly price", "Team", "$15", "$150"]
WITHOUT_COLUMNS = {
    "aligned.txt": "\n".join(ALIGNED),
    "tabs.txt": "Korvo plan\tMonthly price\tYearly price\nTeam\t$15\t$150",
    "commas.txt": "Korvo plan,Monthly price,Yearly price\nTeam,$15,$150",
    "boxed.rst": "\n".join(BOXED),
    "pre.html": "<pre>" + "\n".join(ALIGNED),
    "divs.html": "".join(f"<div>{cell}</div>" for cell in CELLS),
    "nested.html": f"<table>{ONE_ROW}{BODY}<table><tr><td>net</table></table>",
    "headless.html": f"<h1>Korvo plan price</h1><table><tr><td>Solo<td>$5<td>$50{BODY}",
    "aligned.pdf": pdf(ALIGNED),
    "cells.pdf": pdf(CELLS),
}


@pytest.fixture
def ask():
    async def ask(question, name, content):
        content = content.encode() if isinstance(content, str) else content
        document_set = DocumentSet(Index(cut(name, "", formats.of_file(name, content))))
        inquiry = Inquiry(name="a", question=question)
        return await inquire(inquiry, Reader(), lambda: document_set, Web())

    return ask


@pytest.mark.parametrize("name", READABLE)
def test_each_cell_is_named_by_all_the_headers_above_it(name):
    assert shown(name, READABLE[name]) == [TEAM]


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        (
            f"{ONE_ROW}<tr><td>Team<td style='text-decoration: line-through'>$15<td>$150",
            ["Korvo plan: Team; Yearly Price: $150"],
        ),
        (f"{ONE_ROW}<tr><th colspan=3>Old plans{BODY}", [f"Old plans:\n\n{TEAM}"]),
        (
            f"<tr><th>Seat<th>Min<th>Max<tr><td>A<td>1<td>2{ONE_ROW}{BODY}",
            ["Seat: A; Min: 1; Max: 2", TEAM],
        ),
        ("<tr><th>Port<td>7411<th>Host<td>db", ["Port: 7411; Host: db"]),
        ("<tr><td>Solo<td>$5<td>$50" + BODY, ["Solo; $5; $50", "Team; $15; $150"]),
        (
            "<tr><th>A<th>B<tbody><tr><td rowspan=9>1<td>2<tbody><tr><td>3<td>4",
            ["A: 1; B: 2", "A: 3; B: 4"],
        ),
        ("<tr><th>A<th>B<tr><td rowspan=0>1<td>2" + "<tr><td>2" * 60, ["A: 1; B: 2"] * 61),
    ],
)
def test_sections_spans_and_hidden_cells_move_no_value(rows, expected):
    assert shown("a.html", f"<table>{rows}</table>") == expected


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.lists(st.integers(1, 3), min_size=1, max_size=4), st.integers(1, 3))
def test_a_value_stays_under_its_own_headers(groups, height):
    columns = [(group, part) for group, size in enumerate(groups) for part in range(size)]
    upper = "".join(f"<th colspan={size}>G{group}" for group, size in enumerate(groups))
    lower = "".join(f"<th>P{part}" for _, part in columns)
    values = "".join(f"<td>{group}.{part}" for group, part in columns)
    body = f"<tr><td rowspan={height}>K{values}" + f"<tr>{values}" * (height - 1)
    fields = "".join(f"; P{part} G{group}: {group}.{part}" for group, part in columns)
    page = f"<table><tr><th rowspan=2>Key{upper}<tr>{lower}{body}</table>"
    assert shown("a.html", page) == [f"Key: K{fields}"] * height


@pytest.mark.parametrize(("question", "answer"), [(YEARLY, "$150"), (MONTHLY, "$15")])
async def test_the_question_chooses_the_row_and_the_column(ask, question, answer):
    page = f"<h1>Korvo Labs</h1><table>{TWO_ROWS}<tr><td>Solo<td>$5<td>$50{BODY}</table>"
    turned = (
        "# Korvo plan\n\n|Item|Solo|Team|\n|-|-|-|\n|Monthly price|$5|$15|\n|Yearly price|$50|$150|"
    )
    assert (await ask(question, "a.html", page)).answer == answer
    assert (await ask(question, "a.md", turned)).answer in (answer, None)


@pytest.mark.parametrize(
    ("question", "table"),
    [
        ("What is the price of the Korvo Team plan?", READABLE["blank.md"]),
        (YEARLY, "|Korvo plan|Monthly price|\n|-|-|\n|Team|$15|"),
        (YEARLY, "|Korvo plan|Billing|Price|\n|-|-|-|\n|Team|Monthly|$15|"),
        (YEARLY, "|Korvo plan|Monthly price|Yearly price|\n|-|-|-|\n|Team|$15||"),
    ],
)
async def test_a_table_without_that_one_cell_proposes_nothing(ask, question, table):
    assert (await ask(question, "a.md", table)).answer is None


async def test_a_row_with_a_longer_name_is_not_sure(ask):
    found = await ask(YEARLY, "a.md", "|Korvo plan|Yearly price|\n|-|-|\n|Team Plus|$250|")
    assert found.outcome is not Outcome.FOUND


@pytest.mark.parametrize("name", WITHOUT_COLUMNS)
async def test_a_table_that_has_lost_its_columns_proposes_nothing(ask, name):
    for question in (YEARLY, MONTHLY):
        assert (await ask(question, name, WITHOUT_COLUMNS[name])).answer is None


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.html", "<style>.old ~ p { display: none }</style><b class=old></b><p>{}"),
        ("a.html", "<p>{}<sup>1</sup>"),
    ],
)
async def test_text_that_may_not_read_as_it_shows_is_not_sure(ask, name, content):
    page = content.replace("{}", "The yearly price of the Korvo Team plan is $150")
    assert (await ask(YEARLY, name, page)).outcome is Outcome.UNCERTAIN
