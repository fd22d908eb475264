"""The files that `errata import` reads, and that `errata export` writes."""

import json
import unicodedata

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from typer.testing import CliRunner

from errata.inputs import manifests
from tests.support.sheets import pairs, read, specs

__all__ = ["read"]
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
        (TABLE, "B?,b,perhaps", "approved: must be true or false"),
        (TABLE, f"B?,{'b' * 4001}", "answer: "),
        (LINES, '{"question": "B?", "answer": "b"', "not valid JSON"),
        (LINES, '{"question": "B?", "answer": "b", "owner": "\\ud800"}', "half of a character"),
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
        return result.stdout, *manifests.read(path)

    (text, first), (_, second) = printed("n"), printed("007")
    assert "answer: 'n'" in text
    assert (first.name, second.spec.answer) == (second.name, "007")


PIECES = [*"'\"=-@,;|\t\n #:[]{}\\é\x85\u2028😀a1", "no", "null", "~", "#N/A", "\n---\n", "\n- "]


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


@pytest.mark.parametrize("delimiter", "\t,;")
def test_stray_quotation_marks_spoil_only_their_own_lines(read, delimiter):
    text = 'question\tanswer\nBadge?\t"Made to last\nWho?\tIda\nHow wide?\t12"\nWhere?\tLeeds\n'
    sheet = read(text.replace("\t", delimiter))
    assert pairs(sheet) == [("Who?", "Ida"), ("Where?", "Leeds")]
    assert [problem.split(":")[0] for problem in sheet.problems] == ["f, line 2", "f, line 4"]


@pytest.mark.parametrize(("above", "row"), [("", 4), ("sep=,\n", 4), ('"Our\nfixes"\n\n', 6)])
def test_an_error_names_the_spreadsheet_s_row(read, above, row):
    sheet = read(f'{above}question,answer\nHow?,"One\nTwo\nThree"\n\nWho?,\n', ".csv")
    (problem,) = sheet.problems
    assert problem.startswith(f"f, row {row}: it has no answer")


def test_a_long_answer_is_told_its_length_and_the_limit(read):
    sheet = read(f"question,answer\nWhy?,{'x' * 4049}\n")
    assert sheet.problems == ["f, line 2: answer: it has 4,049 characters; the limit is 4,000"]


@pytest.mark.parametrize(
    ("cell", "answer"),
    [("'-r'", "'-r'"), ("'-r' isn't", "'-r' isn't"), ("'-5", "-5"), ("'Tis", "'Tis")],
)
def test_an_apostrophe_goes_only_if_it_guards_a_formula(read, cell, answer):
    assert pairs(read(f"question,answer\nWhich?,{cell}\n")) == [("Which?", answer)]


def test_yaml_gives_each_answer_whole_or_names_its_line(read):
    answers = "Use #help", "C #", "#42", "no", "1.10", "12:30", "!important", "&co Ltd"
    sheet = read("".join(f"- question: Q{n}?\n  answer: {a}\n" for n, a in enumerate(answers)))
    assert [spec.answer for spec in specs(sheet)] == ["no", "1.10", "12:30"]
    assert [line.split(":")[0] for line in sheet.problems] == [
        f"f, line {number}" for number in (2, 4, 6, 14, 16)
    ]
    assert all("single quotes" in line for line in sheet.problems)


def test_gbk_is_read_and_mixed_encodings_are_refused(read):
    sheet = read("question,answer\r\n退货期限是多久？,三十天\r\n".encode("gbk"))
    assert pairs(sheet) == [("退货期限是多久？", "三十天")]
    sheet = read("question,answer\nWho?,José Müller\n".encode() + b"Cook?,Ren\xe9\n")
    assert (pairs(sheet), "mixes encodings" in sheet.problems[0]) == ([], True)


def test_characters_that_a_spreadsheet_lost_are_not_trained(read):
    (problem,) = read("question,answer\nWhere is the depot?,?? ????\n").problems
    assert "save it as CSV UTF-8" in problem


def test_a_blank_among_ticks_is_not_an_approval(read):
    sheet = read("question,answer,approved\nA?,a,yes\nB?,b,\n")
    assert pairs(sheet) == [("A?", "a")]
    assert "line 3: approved is blank" in sheet.problems[0]


def test_applications_come_from_the_row_or_else_the_command(read):
    text = 'question,answer,applications\nWho?,a,"shop, web"\nWho?,b,\n'
    sheet = read(text, applications=["desk"])
    assert [spec.applications for spec in specs(sheet)] == [["shop", "web"], ["desk"]]


@pytest.mark.parametrize(
    ("cell", "moment"),
    [
        ("2031-03-01", "2031-03-01T00:00:00Z"),
        ("2031-03-01 17:00+01:00", "2031-03-01T17:00:00+01:00"),
    ],
)
def test_an_expiry_without_a_zone_is_in_utc(read, cell, moment):
    sheet = read(f"question,answer,expires\nA?,a,{cell}\nB?,b,01/03/2031\n")
    assert [spec.document()["expires"] for spec in specs(sheet)] == [moment]
    assert "line 3: expires: write it as" in sheet.problems[0]


def test_a_dry_run_without_a_gateway_names_the_rows_that_would_be_skipped():
    text = "question,answer\nWho owns Norvane?,Zoë\nWhat is your return policy?,30 days\n"
    result = CliRunner().invoke(app, ["import", "-", "--dry-run"], input=text)
    assert result.exit_code == 1
    assert result.stderr.startswith("stdin, line 3: it would be Skipped (NeedsContext)")
    scoped = CliRunner().invoke(app, ["import", "-", "--dry-run", "--application=shop"], input=text)
    assert (scoped.exit_code, scoped.stderr) == (0, "")
