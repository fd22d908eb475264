"""Excel workbooks (xlsx), with each cell as the person who saved it saw it."""

import io
import re
import warnings
import zipfile
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime, time, timedelta
from typing import Any

import openpyxl
from defusedxml import DefusedXmlException
from defusedxml.ElementTree import ParseError, XMLParser
from openpyxl.cell import WriteOnlyCell
from openpyxl.cell.rich_text import CellRichText, TextBlock
from openpyxl.utils.cell import get_column_letter, range_boundaries
from openpyxl.utils.escape import unescape

from errata.text import quote
from errata_cli.rows import headings
from errata_cli.rows.formats import number_formats, tables
from errata_cli.rows.records import Cell, Options, Parsed, UnclearColumns, Unreadable

MOST_UNPACKED_BYTES = 128 * 2**20
# Counts each XML element, and a cell as four, since it takes far more memory once it is loaded.
_MOST_WEIGHT, _CELL_WEIGHT = 6_000_000, 4
# No cell comes near this size, and the XML parser reads a longer tag again with each piece.
_PIECE_BYTES = 2**20
_MOST_COLUMNS = 1000
_MOST_CELL_CHARACTERS = 32_767
_UNWRITABLE = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")

_Grid = dict[int, dict[int, str]]


class _SizeEstimate:
    """Estimates from the streaming XML how much openpyxl would build, before it builds any."""

    def __init__(self) -> None:
        self.weight, self.formulas = 0, False

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        name = tag.rpartition("}")[2]
        self.weight += (_CELL_WEIGHT if name == "c" else 1) + len(attributes) // 16
        self.formulas |= name == "f"
        if name in ("mergeCell", "hyperlink", "comment") and ":" in attributes.get("ref", ""):
            left, top, right, bottom = range_boundaries(attributes["ref"])
            width, height = (right or 2**14) - (left or 1), (bottom or 2**20) - (top or 1)
            self.weight += _CELL_WEIGHT * (abs(width) + 1) * (abs(height) + 1)
        if self.weight > _MOST_WEIGHT:
            raise Unreadable("a workbook can have about a million cells; split it, or save as CSV")


def _measure(content: bytes) -> _SizeEstimate:
    estimate = _SizeEstimate()
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        # zipfile never unpacks more than a part's stated size.
        if sum(part.file_size for part in archive.infolist()) > MOST_UNPACKED_BYTES:
            raise Unreadable(f"a workbook can unpack to at most {MOST_UNPACKED_BYTES >> 20} MiB")
        for part in archive.infolist():
            parser = XMLParser(target=estimate)
            with archive.open(part) as file, suppress(ParseError):  # A picture is not XML.
                while piece := file.read(_PIECE_BYTES):
                    before = estimate.weight
                    parser.feed(piece)
                    if estimate.weight == before and len(piece) == _PIECE_BYTES:
                        raise Unreadable("it holds a value far longer than any cell; save it again")
    return estimate


def _load(content: bytes, *, values: bool) -> Any:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # About styles and extensions that it does not keep.
        return openpyxl.load_workbook(
            io.BytesIO(content), data_only=values, rich_text=values, keep_links=False
        )


def parse(content: bytes, options: Options) -> Parsed:
    try:
        estimate = _measure(content)
        book = _load(content, values=True)
        formulas = _load(content, values=False) if estimate.formulas else None
    except Unreadable:
        raise
    except DefusedXmlException as error:
        raise Unreadable("it defines XML entities, which no spreadsheet does") from error
    except Exception as error:  # A damaged workbook makes openpyxl raise nearly anything.
        raise Unreadable(
            "it is an archive or a damaged workbook; save the sheet as .xlsx or CSV UTF-8"
        ) from error
    sheets = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
    titles = ", ".join(quote(sheet.title) for sheet in sheets)
    if options.sheet:
        sheets = [s for s in book.worksheets if s.title.casefold() == options.sheet.casefold()]
    if not sheets:
        raise Unreadable(f"it has no such sheet; it has {titles}")
    grids = {sheet.title: _grid(sheet, formulas and formulas[sheet.title]) for sheet in sheets}
    headers = {title: at for title, grid in grids.items() if (at := _header(grid, options))}
    if len(headers) > 1:
        raise UnclearColumns(f"several sheets have questions; give --sheet with one of {titles}")
    if not headers:
        first = next((grid[min(grid)] for grid in grids.values() if grid), None)
        raise tables.no_header(",".join(first.values())) if first else Unreadable("it is empty")
    ((title, header),) = headers.items()
    parsed = _records(book[title], grids[title], header)
    if len(sheets) > 1:
        parsed.notices.append(f"reading only the sheet {quote(title)}")
    return parsed


def _header(grid: _Grid, options: Options) -> int | None:
    likeness = {
        number: headings.header_likeness(
            list(dict.fromkeys(grid[number].values())), options.columns
        )
        for number in sorted(grid)[: tables.MOST_TITLE_LINES]
    }
    return max(likeness, key=likeness.__getitem__) if any(likeness.values()) else None


def _check_header(sheet: Any, grid: _Grid, header: int) -> None:
    """Refuses merged headings: under one that spans "old" and "new", only "old" would be read."""
    filled = {place for number, row in grid.items() if number > header for place in row}
    for merged in sheet.merged_cells.ranges:
        if merged.min_row <= header <= merged.max_row:
            wide = any(merged.min_col < place <= merged.max_col for place in filled)
            if wide or grid.get(merged.max_row) != grid[header]:
                raise UnclearColumns(
                    f"the header has merged cells at {merged.coord}; give each column one heading"
                )


def _records(sheet: Any, grid: _Grid, header: int) -> Parsed:
    _check_header(sheet, grid, header)
    hidden = {number for number, row in sheet.row_dimensions.items() if row.hidden} & grid.keys()
    numbers = sorted(number for number in grid.keys() - hidden if number > header)
    rows = ((number, _in_order(grid[number])) for number in numbers)
    parsed = tables.to_records(_in_order(grid[header]), rows, "row")
    if min(grid) < header:
        parsed.notices.append(f"ignoring what stands above the header on row {header}")
    if hidden:
        listed = ", ".join(map(str, sorted(hidden)[:20]))
        more = f" and {len(hidden) - 20:,} more" if len(hidden) > 20 else ""
        parsed.notices.append(
            f"leaving out the rows that are hidden or filtered out: {listed}{more}"
        )
    return parsed


def _in_order(row: dict[int, str]) -> list[str]:
    return [row.get(place, "") for place in range(1, min(max(row), _MOST_COLUMNS) + 1)]


def _grid(sheet: Any, formulas: Any) -> _Grid:
    """Collects the cells that are not blank, by row and column."""
    grid: _Grid = defaultdict(dict)
    # Not iter_rows(), which would create every cell up to a stray one in the far corner.
    for (row, place), cell in sheet._cells.items():
        if cell.value is not None:
            if text := _text(cell):
                grid[row][place] = text
        elif formulas and cell.data_type == "n" and formulas.cell(row, place).data_type == "f":
            problem = "its formula has no saved result; open the workbook and save it again"
            grid[row][place] = _doubtful("=", problem)
    for merged in sheet.merged_cells.ranges:
        if text := grid.get(merged.min_row, {}).get(merged.min_col, ""):
            for row in range(merged.min_row, merged.max_row + 1):
                grid[row][merged.min_col] = text
    return dict(grid)


def _text(cell: Any) -> str:
    value = cell.value
    fonts = [cell.font] if cell.has_style else []
    if isinstance(value, bool):
        text = str(value).upper()
    elif isinstance(value, int | float | datetime | time | timedelta):
        if (shown := number_formats.shown(value, cell.number_format)) is None:
            problem = f"its format {cell.number_format!r} is not understood; type it as text"
            return _doubtful(str(value), problem)
        text = Cell(shown)
        text.moment = value if isinstance(value, datetime) else None
    else:
        text = re.sub(r"\r\n?", "\n", unescape(str(value))).strip()
        if isinstance(value, CellRichText):
            fonts += [block.font for block in value if isinstance(block, TextBlock)]
    if cell.data_type == "e":
        return _doubtful(text, f"{text} is a spreadsheet's error, not the text")
    if any(font.strike or font.vertAlign in ("superscript", "subscript") for font in fonts):
        return _doubtful(text, "text that is struck out, raised or lowered would be read as plain")
    return text


def _doubtful(text: str, problem: str) -> Cell:
    cell = Cell(text)
    cell.problem = problem
    return cell


def write(rows: Sequence[dict[str, Any]], columns: Sequence[str]) -> bytes:
    """Writes a workbook of text cells, so that a spreadsheet neither runs one nor makes 007 a 7."""
    table = [list(columns), *([tables.cell_text(row.get(c, "")) for c in columns] for row in rows)]
    for cells in table:
        if max(map(len, cells)) > _MOST_CELL_CHARACTERS:
            raise ValueError(f"{cells[0]} has more text than a cell can hold; export as JSONL")
    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet("Repairs")
    for place in range(1, len(columns) + 1):  # So that what is typed in later is text too.
        sheet.column_dimensions[get_column_letter(place)].number_format = "@"
    for cells in table:
        sheet.append([_text_cell(sheet, text) if text else None for text in cells])
    book.save(output := io.BytesIO())
    return output.getvalue()


def _text_cell(sheet: Any, text: str) -> Any:
    text = tables.guarded(text) if text.startswith(("'", "#")) else text
    cell = WriteOnlyCell(sheet, _UNWRITABLE.sub(lambda match: f"_x{ord(match[0]):04X}_", text))
    cell.data_type, cell.number_format = "s", "@"
    return cell
