"""The files that `errata export` writes, read back as `errata import` reads them."""

import io
from datetime import UTC, datetime

import openpyxl
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from errata.resources import (
    LEANS_ANNOTATION,
    Metadata,
    RepairPhase,
    RepairRequest,
    RepairRequestSpec,
    is_blank,
)
from errata_cli.rows import annotations, exporting
from tests.support.sheets import pairs, read, specs

__all__ = ["read"]

FORMS = ("csv", "tsv", "jsonl", "json", "yaml", "manifests", "xlsx")
PAST, FUTURE = datetime(2020, 1, 1, tzinfo=UTC), datetime(2120, 1, 1, 8, 30, tzinfo=UTC)


def request(name="a", phase=None, notes=None, **spec):
    made = RepairRequest(
        metadata=Metadata(name=name, annotations=notes),
        spec=RepairRequestSpec(model="chat", **spec),
    )
    made.status.phase, made.status.observed_generation = phase and RepairPhase(phase), 1
    return made


def exported(requests, form):
    wanted = exporting.current(requests)
    return exporting.workbook(wanted) if form == "xlsx" else exporting.render(wanted, form)


def test_a_repair_in_each_mode_survives_a_round_trip(read):
    modes = enumerate((None, False))
    both = [request(f"r{n}", "Accepted", question="Q?", answer="x", thinking=m) for n, m in modes]
    assert [spec.thinking for spec in specs(read(exported(both, "csv")))] == [None, False]


def test_no_cell_starts_a_formula():
    answers = "=1+1", "+1", "-1", "@A1", " =1", "\t=1"
    requests = [request(question="Q?", answer=answer) for answer in answers]
    cells = [line.split(",")[3] for line in exporting.render(requests, "csv").splitlines()[1:]]
    assert cells == ["'=1+1", "'+1", "'-1", "'@A1", "'=1", "'=1"]
    book = openpyxl.load_workbook(io.BytesIO(exporting.workbook(requests)))
    assert {cell.data_type for cell in book.active["D"]} == {"s"}


@pytest.mark.parametrize("form", FORMS)
def test_a_whole_scope_is_exported_with_what_it_inherited(read, form):
    wordings, barred = [f"P{n}?" for n in range(32)], [f"X{n}?" for n in range(48)]
    spec = {
        "question": "Q?",
        "answer": "A",
        "paraphrases": wordings[:16],
        "exclusions": barred[:16],
    }
    held = request("a", "Accepted", **spec)
    held.status.inherited, held.status.inherited_exclusions = wordings[16:], barred[16:]
    (back,) = specs(read(exported([held], form)))
    assert (back.paraphrases, back.exclusions) == (wordings, barred)


def test_a_served_repair_is_not_left_out_for_a_newer_one_s_paraphrase(read):
    served = request("a", "Accepted", question="Who?", answer="Her")
    served.status.started_at = PAST
    newer = request("b", "Pending", question="Whom?", answer="Him", paraphrases=["Who?"])
    assert pairs(read(exported([served, newer], "csv"))) == [("Who?", "Her"), ("Whom?", "Him")]


@pytest.mark.parametrize("form", FORMS)
def test_what_has_ended_does_not_come_back_to_life(read, form):
    held = [
        request("withdrawn", "RolledBack", question="Who?", answer="Her", withdrawn=True),
        request("its-double", "Skipped", question="Who?", answer="Her"),
        request("expired", "Expired", question="When?", answer="May", expires=PAST),
        request("later", "Accepted", question="When?", answer="June", expires=FUTURE),
        request("rolled-back", "RolledBack", question="Where?", answer="Here"),
        request("held", None, {LEANS_ANNOTATION: "my"}, question="My number?", answer="7"),
    ]
    sheet = read(exported(held, form))
    back = {entry.row.name: entry.row.spec for entry in sheet.entries}
    assert (sorted(back), sheet.problems) == (["expired", "held", "later", "withdrawn"], [])
    assert (back["withdrawn"].withdrawn, back["expired"].expires) == (True, PAST)
    assert not back["held"].approved


@pytest.mark.parametrize("phase", ["RolledBack", "Expired", "Superseded"])
def test_nor_does_it_if_its_column_was_deleted(read, phase):
    assert pairs(read(f"question,answer,phase\nWho?,Her,{phase}\n")) == []


def test_a_sheet_s_extra_columns_come_out_under_their_headings(read):
    (entry,) = read("question,answer,owner,Ticket no.,负责人\nQ?,A,Ann,007,李\n").entries
    assert entry.row.annotations["owner"] == "Ann"
    notes = entry.row.annotations | {"errata.dev/import": "1", "example.com/sync": "x"}
    lines = exported([request("a", None, notes, question="Q?", answer="A")], "csv").splitlines()
    assert [line.split(",")[-3:] for line in lines] == [
        ["Ticket no.", "owner", "负责人"],
        ["007", "Ann", "李"],
    ]


PIECES = [*"'\"=-@,;|\t\n #:[]{}\\é\x85\u2028😀a1&!?", "no", "null", "~", "#N/A", "\n---\n", "\n- "]
ANY = st.lists(st.sampled_from(PIECES), max_size=6).map("".join)
TEXT = ANY.map(str.strip).filter(lambda text: not is_blank(text))
HEADINGS = ["owner", "Owner", "answer", "aproved", "phase", "QnaId", "spec", "=1", "Ticket #", "q"]


@settings(max_examples=60, derandomize=True, deadline=None, phases=[Phase.generate])
@given(
    st.fixed_dictionaries(
        {"question": TEXT},
        optional={
            **dict.fromkeys(("answer", "note", "wrongAnswer"), TEXT),
            "paraphrases": st.lists(TEXT, max_size=2),
            "context": st.lists(st.fixed_dictionaries({"role": st.just("user"), "content": ANY})),
            "documents": st.lists(st.fixed_dictionaries({"text": ANY}), max_size=2),
            "applications": st.lists(st.sampled_from(["*", "shop", "007"]), max_size=2),
            "expires": st.sampled_from([PAST, FUTURE]),
            **dict.fromkeys(("approved", "lookup", "thinking", "withdrawn"), st.booleans()),
        },
    ),
    st.dictionaries(st.sampled_from(HEADINGS), TEXT, max_size=3),
)
def test_what_is_exported_is_read_back(read, spec, cells):
    notes = {}
    for heading, text in cells.items():
        notes |= annotations.of_cell(heading, text)
    written = request(notes=notes, **spec)
    for form in FORMS:
        sheet = read(exported([written], form))
        assert (specs(sheet), sheet.problems, sheet.notices) == ([written.spec], [], []), form
        assert (sheet.entries[0].row.name, sheet.entries[0].row.annotations) == ("a", notes)
