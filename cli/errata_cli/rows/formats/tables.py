"""CSV and TSV, to and from spreadsheets, and what a workbook's sheet has in common with them."""

import csv
import io
import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Any

from errata_cli.rows import headings
from errata_cli.rows.records import (
    Cell,
    Options,
    Parsed,
    Record,
    UnclearColumns,
    column,
)

MOST_TITLE_LINES = 50
_DELIMITERS = ",;\t|"
_MOST_CELL_CHARACTERS = 1_000_000
ERRORS = r"#(?:NAME\?|N/A|REF!|VALUE!|DIV/0!|NUM!|NULL!)"
# What a spreadsheet would run, or has failed to run. An apostrophe before it makes it text.
_ACTIVE = re.compile(rf"'*(?:\s*[-=+@\uff0d\uff1d\uff0b\uff20]|[\t\r]|{ERRORS}\Z)")
_IN_APOSTROPHES = re.compile(r"'[^']+'(?!\w)")
_BAD_QUOTES = 'a quotation mark is not closed where the cell ends; write one inside a cell as ""'

NumberedRow = tuple[int, list[str] | None]
"""A row's number, and its cells unless its quotation marks are broken."""


def has_header(text: str, options: Options) -> bool:
    return _header(text.split("\n", MOST_TITLE_LINES), options) is not None


def _header(lines: list[str], options: Options) -> tuple[int, str] | None:
    """Finds the header's line and its delimiter. A title or Excel's `sep=;` may come first."""
    best, found = 0, None
    for index, line in enumerate(lines[:MOST_TITLE_LINES]):
        for delimiter in _DELIMITERS:
            cells = next(csv.reader([line[:10_000]], delimiter=delimiter, skipinitialspace=True))
            if (likeness := headings.header_likeness(cells, options.columns)) > best:
                best, found = likeness, (index, delimiter)
        if best == headings.SURELY_THE_HEADER:
            break
    return found


def no_header(first_line: str) -> UnclearColumns:
    return UnclearColumns(
        f"no line names a `question` column; the first is {first_line[:80]!r}. Start with a header "
        "such as `question,answer`, or name yours with --column 'question=HEADING'"
    )


def parse(text: str, options: Options) -> Parsed:
    csv.field_size_limit(_MOST_CELL_CHARACTERS)
    lines = io.StringIO(text).readlines()
    if (header := _header(lines, options)) is None:
        raise no_header(text.strip().partition("\n")[0])
    index, delimiter = header
    # A heading, or a title above it, may hold a line break too.
    reader = csv.reader(
        lines[index:][:MOST_TITLE_LINES], delimiter=delimiter, skipinitialspace=True
    )
    names = [name.strip() for name in next(reader)]
    titles = [line for line in lines[:index] if column(line) != "sep"]
    first = len(list(csv.reader(titles, delimiter=delimiter))) + 1
    rows = list(_cells(lines, index + reader.line_num, delimiter, names))
    # Each line is a row, unless a cell has several lines or Excel hides its `sep=`.
    renumbered = any(line != number for number, (line, _) in enumerate(rows, first + 1))
    numbered = enumerate((cells for _, cells in rows), first + 1)
    parsed = to_records(names, numbered, "row" if renumbered else "line", delimiter)
    if any(map(column, titles)):
        parsed.notices.insert(0, f"ignoring what stands above the header on {parsed.unit} {first}")
    return parsed


def _cells(lines: list[str], at: int, delimiter: str, names: list[str]) -> Iterator[NumberedRow]:
    """Yields each row's line number and cells, starting at line `at`.

    After a broken row, reading goes on at the next line, so that the row takes no others with it.
    """
    open_quote, by_hand = False, not is_export(names)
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
        if by_hand and taken > 1 and _are_rows(lines[at : at + taken], cells or [], delimiter):
            # Two stray quotation marks have joined rows. Those between them are sound.
            for index in range(at, at + taken):
                cells = [cell.strip() for cell in lines[index].split(delimiter)]
                sound = len(cells) == len(names) and '"' not in lines[index]
                yield index + 1, cells if sound else None
            at += taken
            continue
        if taken == 1 and (cells is None or open_quote) and lines[at].count('"') % 2:
            # The line that closes a broken cell is the end of that row, and no row of its own.
            cells, open_quote = None, not open_quote
        yield at + 1, cells and [cell.strip() for cell in cells]
        at += taken


def _are_rows(lines: list[str], cells: list[str], delimiter: str) -> bool:
    """Whether lines that were read as one row look like a row each. Prose has commas, but hardly
    a tab on every line, or a question mark before a comma on every line."""
    mark = re.compile("\t" if delimiter == "\t" else rf"[?\uff1f]{re.escape(delimiter)}")
    joined = any("\n" in cell and mark.search(cell) for cell in cells)
    return joined and all(map(mark.search, lines))


def is_export(names: Iterable[str]) -> bool:
    """Whether `errata export` wrote this header, so that its rules for quoting hold."""
    return {"name", headings.PHASE} <= set(map(column, names))


def to_records(
    names: list[str], rows: Iterable[NumberedRow], unit: str, delimiter: str | None = None
) -> Parsed:
    """Turns the rows below a header into records."""
    plain, exported = list(map(column, names)), is_export(names)
    # FastGPT writes any number of search keys after each answer.
    keyed = plain[:2] == ["q", "a"] and not {"index", "indexes"}.isdisjoint(plain)
    dropped = {"index", "indexes"} if keyed else set()
    kept = {place: name for place, name in enumerate(names) if name and plain[place] not in dropped}
    for name, count in Counter(kept.values()).items():
        if count > 1:
            raise UnclearColumns(f"the header has {count} columns named {name}; keep one")
    width = max(place for place, name in enumerate(names, 1) if name)
    parsed, unnamed = Parsed(unit=unit, headings=list(kept.values())), set[int]()
    for number, cells in rows:
        if cells is None:
            parsed.add(Record(number, problem=_BAD_QUOTES))
        elif delimiter and any(cells[width:]) and not keyed:
            problem = (
                f"it has more cells than the header's {width}; "
                f"put quotation marks around a cell that holds {delimiter!r}"
            )
            parsed.add(Record(number, problem=problem))
        elif any(cells) and not (column(cells[0]) == plain[0] and [*map(column, cells)] == plain):
            filled = {place: cell for place, cell in enumerate(cells) if cell}
            fields = {
                kept[p]: _unguarded(cell, exported) for p, cell in filled.items() if p in kept
            }
            parsed.add(Record(number, fields))
            unnamed.update(() if keyed else filled.keys() - kept)
    parsed.notices += [
        f"ignoring column {p + 1}, which has no heading" for p in sorted(unnamed)[:20]
    ]
    return parsed


def _unguarded(cell: str, exported: bool) -> str:
    """Takes off the apostrophe that keeps a spreadsheet from running a cell. In a sheet that a
    person wrote, one that is closed again, as in '-r', is a quotation mark."""
    marked = cell[0] == "'" and _ACTIVE.match(cell)
    return Cell(cell[1:]) if marked and (exported or not _IN_APOSTROPHES.match(cell)) else cell


def write(rows: Sequence[dict[str, Any]], columns: Sequence[str], delimiter: str) -> str:
    output = io.StringIO()
    writer = csv.writer(output, delimiter=delimiter)
    writer.writerow(columns)
    for row in rows:
        writer.writerow([guarded(cell_text(row.get(name, ""))) for name in columns])
    return output.getvalue()


def guarded(text: str) -> str:
    """Puts an apostrophe before a text that a spreadsheet would run as a formula."""
    return f"'{text}" if _ACTIVE.match(text) else text


def cell_text(value: object) -> str:
    return value.strip() if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
