"""CSV and TSV, to and from spreadsheets."""

import csv
import io
import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

from errata_cli.bulk.records import Parsed, Record, Unreadable, column

_DELIMITERS = ",;\t|"
_MOST_TITLE_LINES = 50
_MOST_CELL_CHARACTERS = 1_000_000
_ERRORS = r"#(?:NAME\?|N/A|REF!|VALUE!|DIV/0!|NUM!|NULL!)"
# What a spreadsheet would run, or has failed to run. An apostrophe before it makes it text.
_ACTIVE = re.compile(rf"'*(?:\s*[-=+@\uff0d\uff1d\uff0b\uff20]|[\t\r]|{_ERRORS}\Z)")
_BAD_QUOTES = 'a quotation mark is not closed where the cell ends; write one inside a cell as ""'


def has_header(text: str) -> bool:
    return _header(text.split("\n", _MOST_TITLE_LINES)) is not None


def _header(lines: list[str]) -> tuple[int, str, list[str]] | None:
    """Its index, the delimiter and the headings. A title or Excel's `sep=;` may come first."""
    found = [
        (index, delimiter, cells)
        for index, line in enumerate(lines[:_MOST_TITLE_LINES])
        for delimiter in _DELIMITERS
        for cells in csv.reader([line[:10_000]], delimiter=delimiter, skipinitialspace=True)
        if "question" in map(column, cells)
    ]
    return next((each for each in found if len(each[2]) > 1), found[0] if found else None)


def parse(text: str) -> Parsed:
    csv.field_size_limit(_MOST_CELL_CHARACTERS)
    lines = io.StringIO(text).readlines()
    if (header := _header(lines)) is None:
        raise Unreadable(
            "no line names a `question` column. Start with a header such as `question,answer`; "
            f"the first line is {text.strip().partition(chr(10))[0][:80]!r}"
        )
    index, delimiter, headings = header
    headings = [each.strip() for each in headings]
    for name, count in Counter(map(column, headings)).items():
        if name and count > 1:
            raise Unreadable(f"line {index + 1} has {count} columns named {name}; keep one")
    parsed, unnamed = Parsed(), set[int]()
    if any(column(line) not in ("", "sep") for line in lines[:index]):
        parsed.notices.append(f"ignoring what stands above the header on line {index + 1}")
    for line, cells in _cells(lines, index + 1, delimiter):
        if cells is None:
            parsed.add(Record(line, problem=_BAD_QUOTES))
        elif any(cells) and list(map(column, cells)) != list(map(column, headings)):
            parsed.add(_record(line, headings, cells, delimiter))
            pairs = enumerate(zip(headings, cells, strict=False), 1)
            unnamed.update(place for place, (heading, cell) in pairs if cell and not heading)
    parsed.notices += [f"ignoring column {each}, which has no heading" for each in sorted(unnamed)]
    return parsed


def _cells(lines: list[str], at: int, delimiter: str) -> Iterator[tuple[int, list[str] | None]]:
    """After a broken row, reading goes on at the next line, so that it takes no others with it."""
    open_quote = False
    while at < len(lines):
        rest = (lines[index] for index in range(at, len(lines)))
        reader = csv.reader(rest, delimiter=delimiter, skipinitialspace=True, strict=True)
        cells: list[str] | None
        try:
            (cells,) = islice(reader, 1)
            taken = reader.line_num
        except csv.Error:
            # Most programs write TSV without quoting, and then a quotation mark is only text.
            cells, taken = lines[at].split("\t") if delimiter == "\t" else None, 1
        spans = delimiter == "\t" and any("\t" in each and "\n" in each for each in cells or ())
        if spans and all("\t" in line for line in lines[at : at + taken]):
            # Two stray quotation marks may have joined rows, and nothing tells.
            yield from ((line + 1, None) for line in range(at, at + taken))
            at += taken
            continue
        if taken == 1 and (cells is None or open_quote) and lines[at].count('"') % 2:
            # The line that closes a broken cell is the end of that row, and no row of its own.
            cells, open_quote = None, not open_quote
        yield at + 1, cells and [each.strip() for each in cells]
        at += taken


def _record(line: int, headings: list[str], cells: list[str], delimiter: str) -> Record:
    width = max(index for index, heading in enumerate(headings, 1) if heading)
    if any(cells[width:]):
        problem = (
            f"it has more cells than the header's {width}; "
            f"put quotation marks around a cell that holds {delimiter!r}"
        )
        return Record(line, problem=problem)
    fields = {name: cell for name, cell in zip(headings, cells, strict=False) if name}
    for name, cell in fields.items():
        if column(name) in ("question", "answer") and re.fullmatch(_ERRORS, cell):
            return Record(line, problem=f"{name}: {cell} is a spreadsheet's error, not the text")
        if cell.startswith("'") and _ACTIVE.match(cell):
            fields[name] = cell[1:]
    return Record(line, fields)


def write(rows: Sequence[dict[str, Any]], columns: Sequence[str], delimiter: str) -> str:
    output = io.StringIO()
    writer = csv.writer(output, delimiter=delimiter)
    writer.writerow(columns)
    writer.writerows([_cell(row.get(name, "")) for name in columns] for row in rows)
    return output.getvalue()


def _cell(value: object) -> str:
    text = value.strip() if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return f"'{text}" if _ACTIVE.match(text) else text
