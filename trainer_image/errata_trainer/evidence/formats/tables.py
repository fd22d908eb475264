"""The rows of a table, each as fields that name their columns: "Plan: Team; Yearly Price: $150"."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise

MOST_COLUMNS = 100
_MOST_HEADER_ROWS, _LONGEST_TITLE = 4, 300


@dataclass(frozen=True, eq=False, slots=True)
class Cell:
    text: str
    header: bool = False
    columns: int = 1
    rows: int = 1


@dataclass(frozen=True, slots=True)
class Row:
    text: str
    section: str
    """The text of the last row above it that runs across the whole table."""
    labelled: bool
    """False for a name with its value, which belongs with the rows around it."""


_BLANK = Cell("")
Grid = list[list[Cell]]


def spread(group: Sequence[Sequence[Cell]]) -> Grid:
    """Lays rows out as a grid.

    A cell that spans rows or columns is repeated, so that every cell stays under its own header.
    """
    grid: Grid = []
    hanging: dict[int, tuple[Cell, int]] = {}
    for index, cells in enumerate(group):
        hanging = {column: held for column, held in hanging.items() if held[1] > index}
        column = 0
        for cell in cells:
            while column in hanging:
                column += 1
            for spanned in range(column, min(column + cell.columns, MOST_COLUMNS)):
                hanging.setdefault(spanned, (cell, index + cell.rows))
        width = max(hanging, default=-1) + 1
        grid.append([hanging[at][0] if at in hanging else _BLANK for at in range(width)])
    return grid


def within(grid: Grid, characters: int) -> list[Row] | None:
    """Returns a grid's rows, or None if repeated spans and headers take more characters."""
    if sum(len(cell.text) for row in grid for cell in row) > characters:
        return None
    rows = []
    for row in _rows(grid):
        if (characters := characters - len(row.text)) < 0:
            return None
        rows.append(row)
    return rows


def _rows(grid: Grid) -> Iterator[Row]:
    grid = [row for row in grid if any(cell.text for cell in row)]
    width = max(map(len, grid), default=0)
    headers: Grid = []
    labels: list[str] = []
    section, started = "", False
    for index, row in enumerate(grid):
        following = grid[index + 1 : index + 1 + _MOST_HEADER_ROWS]
        if _is_title(row, width):
            section = row[0].text[:_LONGEST_TITLE]
        elif following and _is_header(
            row, [] if started else headers, following, first=not started
        ):
            headers = [row] if started else [*headers, row][-_MOST_HEADER_ROWS:]
            labels, started = _labels(headers, width), False
        elif labels:
            started = True
            yield Row(_fields(labels, row), section, labelled=True)
        else:
            started = True
            yield _unlabelled(row, section)


def _is_title(row: list[Cell], width: int) -> bool:
    """Returns whether a row is a title across the table.

    Markdown has no spans, so there a title is a row with only its first cell filled in.
    """
    alone = all(cell is row[0] or not cell.text for cell in row)
    return alone and (width > 2 or row[0].header or row[0].columns > 1)


def _is_header(row: list[Cell], above: Grid, following: Grid, *, first: bool) -> bool:
    if all(cell.header for cell in row if cell.text):
        return True
    if not first or any(map(_has_digit, row[1:])):
        return False
    if not above:
        # Two columns without a header are names and values, and so is a row with its own header.
        return len(row) > 2 and not any(cell.header for cell in row)
    # Pages, and all Markdown, leave a second header row unmarked. It divides a column above it.
    upper = above[-1]
    divided = any(a is b or (a.text and b.text in ("", a.text)) for a, b in pairwise(upper))
    continues = not row[0].text or row[0].text == upper[0].text
    over_numbers = any(_has_digit(cell) for below in following for cell in below[1:])
    return (divided and (continues or over_numbers)) or (continues and over_numbers)


def _has_digit(cell: Cell) -> bool:
    return bool(re.search(r"\d", cell.text))


def _labels(headers: Grid, width: int) -> list[str]:
    """Names each column from its lowest header up: "Yearly Price", and not "Price Yearly"."""
    texts = [[cell.text for cell in row] + [""] * (width - len(row)) for row in headers]
    for upper in texts[:-1]:
        for column in range(2, width):
            upper[column] = upper[column] or upper[column - 1]
    columns = (dict.fromkeys(filter(None, reversed(column))) for column in zip(*texts, strict=True))
    return [re.sub(r"[:;]", "", " ".join(words)) for words in columns]


def _fields(labels: Sequence[str], row: Sequence[Cell]) -> str:
    pairs = (
        (label, cell.text.replace("; ", ", ")) for label, cell in zip(labels, row, strict=False)
    )
    return "; ".join(f"{label}: {text}" if label else text for label, text in pairs if text)


def _unlabelled(row: list[Cell], section: str) -> Row:
    cells = [cell for cell, _ in groupby(row)]
    names, values = cells[::2], cells[1::2]
    paired = all(name.header for name in names) and not any(value.header for value in values)
    if len(cells) == 2 or (paired and len(names) == len(values)):
        pairs = zip(names, values, strict=True)
        fields = (": ".join(cell.text.rstrip(":") for cell in pair if cell.text) for pair in pairs)
        return Row("; ".join(fields), section, labelled=False)
    return Row(_fields([""] * len(cells), cells), section, labelled=True)
