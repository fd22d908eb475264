"""Importing xlsx workbooks."""

import io
import zipfile
from datetime import datetime, time, timedelta

import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from openpyxl.styles import Font

from errata_cli.rows.formats import number_formats, workbooks
from tests.support.sheets import pairs, read, specs

__all__ = ["read"]

HEAD = ["Question", "Answer"]
MARCH = datetime.fromisoformat("2031-03-02 17:05")
SHEET = "xl/worksheets/sheet1.xml"


def book(*rows):
    made = openpyxl.Workbook()
    for row in rows:
        made.active.append(row)
    return made


def saved(made, edit=None):
    made.save(content := io.BytesIO())
    edited = io.BytesIO()
    with zipfile.ZipFile(content) as old, zipfile.ZipFile(edited, "w", zipfile.ZIP_DEFLATED) as new:
        for name in old.namelist():
            part = old.read(name)
            new.writestr(name, edit(part) if edit and name == SHEET else part)
    return edited.getvalue()


@pytest.mark.parametrize(
    ("value", "code", "text"),
    [
        ("007", "@", "007"),
        ("One_x000D_\nTwo", "General", "One\nTwo"),
        (True, "General", "TRUE"),
        (1200, "General", "1200"),
        (0.1 + 0.2, "General", "0.3"),
        (1.1, "0.00", "1.10"),
        (2.5, "0", "3"),
        (7, "000", "007"),
        (0.155, "0.0%", "15.5%"),
        (1234.5, '"$"#,##0.00', "$1,234.50"),
        (-5, "#,##0.00\\ [$€-407];[Red]\\-#,##0.00\\ [$€-407]", "-5.00 €"),
        (9, '_("$"* #,##0.00_);_("$"* \\(#,##0.00\\);_("$"* "-"??_);_(@_)', "$9.00"),
        (30, 'General" days"', "30 days"),
        (5550100, "000\\-0000", "555-0100"),
        (MARCH, "mm-dd-yy", "2031-03-02"),
        (MARCH, "dd/mm/yyyy hh:mm", "02/03/2031 17:05"),
        (MARCH, "[$-409]dddd, mmmm d, yyyy;@", "Sunday, March 2, 2031"),
        (time(17, 5), "h:mm AM/PM", "5:05 PM"),
        (timedelta(hours=36), "[h]:mm", "36:00"),
    ],
)
def test_a_cell_is_read_as_it_is_shown(read, value, code, text):
    made = book(HEAD, ["What?", value])
    made.active["B2"].number_format = code
    sheet = read(saved(made), ".xlsx")
    assert (pairs(sheet), sheet.problems, sheet.notices) == ([("What?", text)], [], [])


@pytest.mark.parametrize(
    ("value", "style", "cause"),
    [
        (0.5, {"number_format": "# ?/?"}, "type it as text"),
        (1e9, {"number_format": "0.00E+00"}, "type it as text"),
        (MARCH, {"number_format": "[$-407]d. mmmm yyyy"}, "type it as text"),
        ("Sydney", {"font": Font(strike=True)}, "struck out"),
        ("#N/A", {}, "spreadsheet's error"),
        ("=1+1", {}, "no saved result"),
    ],
)
def test_a_cell_that_cannot_be_read_as_shown_is_named(read, value, style, cause):
    made = book(["Our fixes"], [], HEAD, ["What?", value], ["Who?", "Ida"])
    for name, setting in style.items():
        setattr(made.active["B4"], name, setting)
    sheet = read(saved(made))
    (problem,) = sheet.problems
    assert (problem.startswith("f, row 4: answer: "), cause in problem) == (True, True)
    assert pairs(sheet) == [("Who?", "Ida")]


def test_a_formula_gives_its_saved_result(read):
    def computed(xml):
        return xml.replace(b"<v></v>", b"<v>2</v>").replace(b"<v />", b"<v>2</v>")

    assert pairs(read(saved(book(HEAD, ["Sum?", "=1+1"]), computed))) == [("Sum?", "2")]


def test_a_merged_cell_holds_for_each_of_its_rows_and_hidden_rows_are_named(read):
    made = book([*HEAD, "Approved", "Expires"], ["A?", "a", False, MARCH], ["B?"], ["C?", "c"])
    made.active.merge_cells("B2:B3")
    made.active.merge_cells("C2:C3")
    made.active.row_dimensions[4].hidden = True
    made.active["D2"].number_format = "dd/mm/yy"
    sheet = read(saved(made))
    assert [(spec.answer, spec.approved) for spec in specs(sheet)] == [("a", False)] * 2
    assert specs(sheet)[0].document()["expires"] == "2031-03-02T17:05:00Z"
    assert sheet.notices == ["f: leaving out the rows that are hidden or filtered out: 4"]


def test_a_header_of_two_rows_stops_the_import(read):
    made = book(HEAD, [None, "Old", "New"], ["Capital?", "Sydney", "Canberra"])
    made.active.merge_cells("A1:A2")
    made.active.merge_cells("B1:C1")
    sheet = read(saved(made))
    assert (sheet.stopped, "merged cells" in sheet.problems[0]) == (True, True)


def test_the_sheet_with_questions_is_read_and_two_need_a_choice(read):
    made = book(["Read me first"])
    for title, answer in (("Now", "new"), ("Old", "old")):
        added = made.create_sheet(title)
        added.append(HEAD)
        added.append(["Which?", answer])
    assert "give --sheet" in read(saved(made)).problems[0]
    assert pairs(read(saved(made), sheet="old")) == [("Which?", "old")]
    made["Old"].sheet_state = "hidden"
    assert pairs(read(saved(made))) == [("Which?", "new")]


def test_a_stray_cell_in_the_far_corner_costs_nothing(read):
    made = book(HEAD, ["Who?", "Ida"])
    made.active["XFD1048576"] = "x"
    assert pairs(read(saved(made))) == [("Who?", "Ida")]


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        (b"<sheetData>", b" " * 2**22 + b"<sheetData>", "unpack to at most"),
        (b"<sheetData>", b"<sheetData" + b" " * 2**21 + b">", "longer than any cell"),
        (b"</sheetData>", b'</sheetData><mergeCell ref="A3:XFD999999"/>', "a million cells"),
        (b"<worksheet", b'<!DOCTYPE a [<!ENTITY b "c">]><worksheet', "XML entities"),
        (b"</sheetData>", b"", "damaged"),
    ],
    ids=["unpacked", "long tag", "merged", "entities", "damaged"],
)
def test_a_workbook_that_would_exhaust_memory_is_refused(read, monkeypatch, old, new, cause):
    monkeypatch.setattr(workbooks, "MOST_UNPACKED_BYTES", 2**22)
    (problem,) = read(saved(book(HEAD), lambda xml: xml.replace(old, new))).problems
    assert cause in problem


@settings(derandomize=True, max_examples=300)
@given(
    st.floats(allow_nan=False) | st.datetimes() | st.times() | st.timedeltas(),
    st.lists(st.sampled_from([*'0#?,.%;"\\_*[]$-/@ ymdhsE+', "[h]", "[Red]"])).map("".join),
)
def test_no_format_crashes(value, code):
    assert isinstance(number_formats.shown(value, code), str | None)
