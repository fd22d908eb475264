"""The files that `errata import` reads, and that `errata export` writes."""

import json
import unicodedata

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from typer.testing import CliRunner

from errata import manifest
from errata.resources import Metadata, RepairPhase, RepairRequest, RepairRequestSpec, is_blank
from errata_cli.bulk import exporting, rows
from errata_cli.main import app

CSV = 'question,answer\nWho owns Norvane?,Zoë Holt\n"Which one,\nexactly?",1.10\n'
JSONL = (
    '{"question": "Who owns Norvane?", "answer": "Zoë Holt"}\n'
    '{"question": "Which one,\\nexactly?", "answer": 1.10}\n'
)
YAML = (
    "- question: Who owns Norvane?\n  answer: Zoë Holt\n"
    "- question: |\n    Which one,\n    exactly?\n  answer: 1.10\n"
)
PAIRS = [("Who owns Norvane?", "Zoë Holt"), ("Which one,\nexactly?", "1.10")]
FORMS = ("csv", "tsv", "jsonl", "json", "yaml", "manifests")


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    directory = tmp_path_factory.mktemp("rows")

    def read(content, suffix="", model="chat", **more):
        path = directory / f"f{suffix}"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        sheet = rows.read([path], model, lambda: "only", **more)
        for lines in (sheet.problems, sheet.notices):
            lines[:] = [line.replace(str(path), "f") for line in lines]
        return sheet

    return read


def specs(sheet):
    return [entry.row.spec for entry in sheet.entries]


def pairs(sheet):
    return [(spec.question, spec.answer) for spec in specs(sheet)]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(("text", "suffix"), [(CSV, ".csv"), (JSONL, ".jsonl"), (YAML, ".yaml")])
def test_encodings_and_line_ends_change_nothing(read, text, suffix, newline, encoding):
    for name in (suffix, ""):
        sheet = read(text.replace("\n", newline).encode(encoding), name)
        assert (pairs(sheet), sheet.problems) == (PAIRS, [])
        assert bool(sheet.notices) == (encoding == "cp1252")


@pytest.mark.parametrize(
    "text",
    [
        'sep=;\nquestion;answer\nWho owns Norvane?;Zoë Holt\n"Which one,\nexactly?";1.10',
        'Our fixes\n\n Answer \t QUESTION\t\nZoë Holt\tWho owns Norvane?\t\n\t\t\n\n1.10\t"Which one,\nexactly?"',  # noqa: E501
        ',question,answer\n0, Who owns Norvane? , Zoë Holt\n1, "Which one,\nexactly?", 1.10\n',
        CSV + CSV,
        f"```csv\n{CSV}```\n",
        unicodedata.normalize("NFD", CSV),
        json.dumps([{"Question": q, "answer": a} for q, a in PAIRS], indent=2),
        json.dumps({"repairs": [{"question": q, "answer": a} for q, a in PAIRS]}),
        f"%YAML 1.2\n---\n# Ours\nrepairs:\n{YAML}",
    ],
)
def test_other_ways_to_save_the_same_rows(read, text):
    sheet = read(text)
    assert (pairs(sheet), sheet.problems) == (PAIRS, [])


@pytest.mark.parametrize("answer", ["no", "1.10", "007", "2024-01-02", "1:30", "True", "1e3"])
def test_a_yaml_answer_stays_text(read, answer):
    (spec,) = specs(read(f"question: Why?\nanswer: {answer}\napproved: no\n", ".yaml"))
    assert (spec.answer, spec.approved) == (answer, False)


def test_a_quotation_mark_is_text_in_unquoted_tsv(read):
    assert pairs(read('question\tanswer\n"Emma" is by whom?\tAusten\n')) == [
        ('"Emma" is by whom?', "Austen")
    ]


@pytest.mark.parametrize(
    "cells", ['"A?\nB?",', "A? | B?,", '"[""A?"", ""B?""]",', "A?,B?"], ids=str
)
def test_paraphrases_in_cells(read, cells):
    (spec,) = specs(read(f"question,answer,paraphrase 1,paraphrase 2\nQ?,x,{cells}\n"))
    assert spec.paraphrases == ["A?", "B?"]


TABLE = "question,answer,approved\nA?,a\n{}\nZ?,z\n"
LINES = '{{"question": "A?", "answer": "a"}}\n\n{}\n{{"question": "Z?", "answer": "z"}}\n'
ALIASES = ", ".join(f"x{n + 1}: &x{n + 1} [{f'*x{n}, ' * 9}]" for n in range(10))
ITEMS = "- question: A?\n  answer: a\n{}\n- question: Z?\n  answer: z\n"


@pytest.mark.parametrize(
    ("frame", "row", "cause"),
    [
        (TABLE, "B?,", "it has no answer"),
        (TABLE, ",b", "it has no question"),
        (TABLE, "B?,1,000,000", "more cells"),
        (TABLE, '"B?,b', "not closed"),
        (TABLE, "B?,#NAME?", "spreadsheet's error"),
        (TABLE, "B?,b,perhaps", "approved: "),
        (TABLE, f"B?,{'b' * 1001}", "answer: "),
        (LINES, '{"question": "B?", "answer": "b"', "not valid JSON"),
        (LINES, '"B?"', "must hold fields"),
        (LINES, '{"question": "B?", "answer": "b", "answer": "c"}', "given twice"),
        (LINES, '{"question": "B?", "answer": ["b"]}', "answer: "),
        (LINES, '{"question": "B?", "answer": "\\ud800"}', "answer: "),
        (LINES, '{"question": "B?", "answer": "b", "context": "Hi"}', "must be a JSON list"),
        (LINES, '{"question": "B?", "answer": "b", "name": "B b"}', "lower-case"),
        (LINES, '{"question": ' + "[" * 100_000, "nested too deeply"),
        (LINES, '{"q": "B?", "a": "b", "tags": []}', "it has no question"),
        (LINES, '{"approved": false, "rows": [{"question": "B", "answer": "b"}]}', "beside"),
        (ITEMS, "- question: Who is #1?\n  answer: b", "single quotes"),
        (ITEMS, "- {question: B, approved: !!bool maybe}", "its tag"),
        (ITEMS, f"- {{question: B, x0: &x0 a, {ALIASES}, approved: *x10}}", "10,000 values"),
        (ITEMS, "- question: Which: B?", "not valid YAML"),
        (ITEMS, "- {question: B, answer: null}", "it has no answer"),
        (ITEMS, "- {question: B, question: C}", "given twice"),
        (ITEMS, "- " + "[" * 100_000, "nesting depth"),
        (ITEMS, "- {kind: RepairRequest, spec: {question: B, aproved: no}}", "no such field"),
        (ITEMS, "- {kind: RepairRequest, spec: {question: B}, approved: no}", "no such field"),
    ],
    ids=lambda value: value[:30],
)
def test_a_bad_row_is_named_and_the_others_are_kept(read, frame, row, cause):
    sheet = read(frame.format(row))
    assert pairs(sheet) == [("A?", "a"), ("Z?", "z")]
    (problem,) = sheet.problems
    assert problem.startswith("f, line 3: ")
    assert cause in problem


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b"PK\x03\x04...", "workbook"),
        (b"\0\1\2", "--encoding"),
        ("Who?,Her\n", "header"),
        ("question,answer,Answer\n", "2 columns named answer"),
    ],
)
def test_a_file_that_cannot_be_read_says_why(read, content, cause):
    (problem,) = read(content, ".csv").problems
    assert cause in problem


def test_a_field_beside_the_rows_is_not_lost(read):
    sheet = read(f"approved: false\nrepairs:\n{YAML}")
    assert (pairs(sheet), "approved stands beside" in sheet.problems[0]) == ([], True)


def test_a_real_comment_is_no_fault(read):
    text = "- question: 'Is é #1?' #ours\n  answer: C#  # checked\n"
    assert pairs(read(text)) == [("Is é #1?", "C#")]


def test_the_end_of_a_broken_row_is_no_row(read):
    sheet = read('question,answer\n"In the film "Up",\nwho flies?",Carl\nHow long is 5"?,b\n')
    assert pairs(sheet) == [('How long is 5"?', "b")]


def test_an_undone_row_is_passed_over_under_any_heading(read):
    assert pairs(read("Question,Answer,Phase\nA?,a,RolledBack\n")) == []


def test_an_encoding_can_be_named(read):
    content = "question,answer\nКто?,Она\n".encode("cp1251")
    assert pairs(read(content, encoding="cp1251")) == [("Кто?", "Она")]


def test_unknown_columns_are_named_once(read):
    sheet = read("question,answer,Source\nA?,a,x\nB?,b,y\n")
    assert sheet.notices == ["f: ignoring 1 unknown column: Source"]


def test_rows_that_contradict_each_other_are_both_left_out(read):
    sheet = read("question,answer,approved\nWho?,Her\nA?,a\nwho,Him\nA?,b,no\nA?,c,no\n")
    assert pairs(sheet) == [("A?", "a"), ("A?", "b"), ("A?", "c")]
    assert sheet.problems == [
        'f, line 2: it contradicts f, line 4, which gives the same question the answer "Him"',
        'f, line 4: it contradicts f, line 2, which gives the same question the answer "Her"',
    ]


def test_a_paraphrase_with_two_answers_is_left_out_and_its_rows_are_kept(read):
    sheet = read("question,answer,paraphrases\nA?,a,X? | Y?\nB?,b,X? | A?\n")
    assert [spec.paraphrases for spec in specs(sheet)] == [["Y?"], []]
    assert (len(sheet.notices), sheet.problems) == (3, [])


@pytest.mark.parametrize(
    ("column", "given", "expected"),
    [
        (",", None, ["only", "only"]),
        ("a,", None, ["a", "only"]),
        ("a,a", "b", ["b", "b"]),
        ("a,b", "b", ["a", "b"]),
    ],
)
def test_which_model_a_row_is_for(read, column, given, expected):
    text = "question,answer,model\nA?,a,{}\nB?,b,{}\n".format(*column.split(","))
    assert [spec.model for spec in specs(read(text, model=given))] == expected


def test_manifests_keep_their_names_when_an_answer_changes(tmp_path):
    def printed(answer):
        options = ["import", "-", "--manifests", "--model", "chat"]
        result = CliRunner().invoke(app, options, input=f"question,answer\nWho?,{answer}\n")
        (path := tmp_path / "out.yaml").write_text(result.stdout)
        return result.stdout, *manifest.read(path)

    (text, first), (_, second) = printed("n"), printed("007")
    assert "answer: 'n'" in text
    assert (first.name, second.spec.answer) == (second.name, "007")


def request(name="a", **spec):
    return RepairRequest(metadata=Metadata(name=name), spec=RepairRequestSpec(model="chat", **spec))


def test_a_repair_in_each_mode_survives_a_round_trip(read):
    both = [
        request(f"r{n}", question="Q?", answer="x", thinking=m) for n, m in enumerate((None, False))
    ]
    for each in both:
        each.status.phase = RepairPhase.ACCEPTED
        each.status.observed_generation = each.metadata.generation
    sheet = read(exporting.render(exporting.current(both), "csv"))
    assert [spec.thinking for spec in specs(sheet)] == [None, False]


def test_no_cell_starts_a_formula():
    answers = "=1+1", "+1", "-1", "@A1", " =1", "\t=1"
    requests = [request(question="Q?", answer=answer) for answer in answers]
    cells = [line.split(",")[3] for line in exporting.render(requests, "csv").splitlines()[1:]]
    assert cells == ["'=1+1", "'+1", "'-1", "'@A1", "'=1", "'=1"]


PIECES = [*"'\"=-@,;|\t\n #:[]{}\\é\x85\u2028😀a1", "no", "null", "~", "#N/A", "\n---\n", "\n- "]
ANY = st.lists(st.sampled_from(PIECES), max_size=6).map("".join)
TEXT = ANY.map(str.strip).filter(lambda text: not is_blank(text))


@settings(max_examples=60)
@given(
    st.fixed_dictionaries(
        {"question": TEXT},
        optional={
            "answer": TEXT,
            "note": TEXT,
            "paraphrases": st.lists(TEXT, max_size=2),
            "context": st.lists(st.fixed_dictionaries({"role": st.just("user"), "content": ANY})),
            "documents": st.lists(st.fixed_dictionaries({"text": ANY}), max_size=2),
            **dict.fromkeys(("approved", "lookup", "thinking"), st.booleans()),
        },
    )
)
def test_what_is_exported_is_read_back(read, spec):
    written = request(**spec)
    for form in FORMS:
        sheet = read(exporting.render([written], form))
        assert (specs(sheet), sheet.problems, sheet.notices) == ([written.spec], [], []), form
        assert sheet.entries[0].row.name == "a"


@settings(max_examples=100)
@given(st.lists(st.sampled_from([*PIECES, "question", "answer", "spec", "&a", "*a", "<<", "? "])))
def test_no_text_crashes_a_reader(read, pieces):
    for suffix, head in ((".csv", "question,answer\n"), (".json", ""), (".yaml", "")):
        sheet = read(head + "".join(pieces), suffix)
        assert sheet.entries or sheet.problems or sheet.notices


def test_a_column_without_a_heading_is_named(read):
    sheet = read("question,,answer\nWho?,Him,Her\n", ".csv")
    assert [spec.answer for spec in specs(sheet)] == ["Her"]
    assert sheet.notices == ["f: ignoring column 2, which has no heading"]


def test_stray_quotation_marks_do_not_join_rows(read):
    sheet = read('question\tanswer\nWho?\t"Him\nHow long?\t12"\nWhere?\tHere\n', ".tsv")
    assert [spec.answer for spec in specs(sheet)] == ["Here"]
    assert len(sheet.problems) == 2
