"""What `errata import` makes of a file's headings, and of other tools' exports."""

import json

import pytest
from typer.testing import CliRunner

from errata.resources import MOST_PARAPHRASES
from errata_cli.main import app
from tests.support.sheets import pairs, read, specs

__all__ = ["read"]

AZURE = "Question\tAnswer\tSource\tMetadata\tSuggestedQuestions\tIsContextOnly\tPrompts\tQnaId\n"


@pytest.mark.parametrize(
    ("heading", "field"),
    [
        *(("aproved", "approved"), ("Approval status", "approved"), ("isApproved", "approved")),
        *(("correct answer", "answer"), ("Answer 2", "answer"), ("New anwser", "answer")),
        *(("Correction", "answer"), ("Bot response", "answer"), ("modle", "model")),
        *(("Expiry date", "expires"), ("Valid until", "expires"), ("withdrawl", "withdrawn")),
        *(("Other questions", "paraphrases"), ("App", "applications"), ("look-upp", "lookup")),
    ],
)
def test_a_misspelt_or_competing_heading_stops_the_import_once(read, heading, field):
    table = f"question,answer,{heading}\nA?,a,x\nB?,b,y\n"
    rows = [{"question": "A?", "answer": "a"}, {"question": "B?", "answer": "b", heading: "y"}]
    for text in (table, json.dumps(rows)):
        sheet = read(text)
        (problem,) = sheet.problems
        assert (sheet.entries, sheet.stopped) == ([], True)
        assert f"--column '{field}={heading}'" in problem
        assert len(read(text, columns=[f"annotation={heading}"]).entries) == 2


@pytest.mark.parametrize(
    "heading",
    [
        "Owner",
        "Ticket no.",
        "Notes",
        "Approved by",
        "Approved on",
        "Question ID",
        "Status",
        "负责人",
    ],
)
def test_an_ordinary_extra_column_is_an_annotation(read, heading):
    sheet = read(f"question,answer,{heading}\nA?,a,x\nB?,b,\n")
    first, second = (entry.row.annotations for entry in sheet.entries)
    assert ("x" in first.values(), second) == (True, {})
    assert (sheet.problems, sheet.notices) == ([], [f"f: keeping as annotations: {heading}"])


@pytest.mark.parametrize(
    ("header", "hint"),
    [
        ("Question,Correct answer", "answer=Correct answer"),
        ("Question,Solution", "answer=HEADING"),
        ("Qestion,Answer", "question=Qestion"),
        ("Frage,Antwort", "question=HEADING"),
    ],
)
def test_a_missing_column_is_one_error_about_the_column(read, header, hint):
    text = f"{header}\nA?,a\nB?,b\n"
    (problem,) = read(text).problems
    assert f"--column '{hint}'" in problem
    question, answer = header.split(",")
    sheet = read(text, columns=[f"question={question}", f"answer={answer.upper()}"])
    assert (pairs(sheet), sheet.problems) == ([("A?", "a"), ("B?", "b")], [])


def test_a_chosen_column_takes_the_place_of_its_rival(read):
    text = "question,answer,correct answer,email\nCapital?,Sydney,Canberra,ann@example.com\n"
    sheet = read(text, columns=["answer=correct answer", "ignore=email"])
    assert pairs(sheet) == [("Capital?", "Canberra")]
    assert sheet.entries[0].row.annotations == {"answer": "Sydney"}


@pytest.mark.parametrize(
    ("option", "cause"), [("answer", "FIELD=HEADING"), ("anser=A", "one of"), ("note=N", "lacks")]
)
def test_a_column_option_that_does_not_fit_is_named(option, cause):
    command = ["import", "-", "--dry-run", "--column", option]
    result = CliRunner().invoke(app, command, input="question,answer\nA?,a\n")
    assert (result.exit_code, cause in result.stderr) == (1, True)


def test_unclear_columns_in_one_file_hold_back_the_others(tmp_path):
    (good := tmp_path / "good.csv").write_text("question,answer\nA?,a\n")
    command = ["import", str(good), "-", "--manifests", "--model=chat"]
    result = CliRunner().invoke(app, command, input="question,answer,aproved\nB?,b,false\n")
    assert (result.exit_code, result.stdout) == (1, "")


def test_an_extra_cell_that_is_too_long_costs_no_row(read):
    sheet = read(f"question,answer,transcript\nA?,a,{'x' * 4001}\n")
    assert sheet.entries[0].row.annotations == {}
    assert 'not keeping "transcript"' in sheet.notices[-1]


@pytest.mark.parametrize("label", ["Shipping FAQ", "shipping"])
def test_a_name_column_that_holds_labels_is_an_annotation(read, label):
    sheet = read(f"question,answer,name\nWhere?,Leeds,{label}\nWho?,Ida,{label}\n")
    rows = [(entry.row.name, entry.row.annotations) for entry in sheet.entries]
    assert rows == [(None, {"name": label})] * 2


def test_azure_s_export(read):
    steps = "1. Unplug it.\\n2. Hold the lid."
    sheet = read(
        f"{AZURE}How do I reset it?\t{steps}\tEditorial\t\t[]\tfalse\t[]\t1\n"
        "Yes\tYour order is cancelled.\tEditorial\t\t[]\tTrue\t[]\t2\n"
        f"Reset steps\t{steps}\tEditorial\t\t[]\tfalse\t[]\t1\n"
    )
    (entry,) = sheet.entries
    assert pairs(sheet) == [("How do I reset it?", "1. Unplug it.\n2. Hold the lid.")]
    assert entry.row.spec.paraphrases == ["Reset steps"]
    assert (entry.row.annotations, sheet.problems) == ({"Source": "Editorial"}, [])
    assert 'leaving out line 3, "Yes"' in sheet.notices[0]


def test_more_wordings_than_a_repair_holds_make_several(read):
    questions = [f"Wording {number}?" for number in range(2 * MOST_PARAPHRASES)]
    sheet = read(AZURE + "".join(f"{q}\tA\t\t\t[]\tfalse\t[]\t1\n" for q in questions))
    assert [q for spec in specs(sheet) for q in (spec.question, *spec.paraphrases)] == questions


def chat(*turns):
    return json.dumps({"messages": [{"role": role, "content": text} for role, text in turns]})


@pytest.mark.parametrize(
    "text",
    [
        chat(("system", ""), ("user", "Where?"), ("assistant", "Leeds")),
        "\ufeff问题,答案\nWhere?,Leeds",
        '\ufeffq,a,indexes\n"Where?","Leeds","depot location","warehouse town"',
        "q,a,index,index\nWhere?,Leeds,depot,town",
        '\ufeffindex,content\n"Where?","Leeds"',
    ],
)
def test_dify_s_and_fastgpt_s_exports(read, text):
    sheet = read(text)
    assert (pairs(sheet), sheet.problems, sheet.notices) == ([("Where?", "Leeds")], [], [])
    assert specs(sheet)[0].context == specs(sheet)[0].paraphrases == []


def test_a_conversation_keeps_its_earlier_turns(read):
    whole = chat(("system", "Be brief."), ("user", "Where?"), ("assistant", "Leeds"))
    sheet = read(f"{whole}\n{chat(('user', 'Who?'))}")
    assert [turn.content for turn in specs(sheet)[0].context] == ["Be brief."]
    assert "line 2: messages" in sheet.problems[0]


def test_a_numbered_index_is_no_question(read):
    assert read("index,content\n0,Some text\n").stopped
