"""The values that an import passes on: a file's records, and then a sheet of checked rows."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from functools import lru_cache
from typing import Any

from errata.errors import ErrataError
from errata.repair.rows import Row

MOST_ROWS = 100_000
TOO_MANY = f"one run takes at most {MOST_ROWS:,} rows; split it"


class Unreadable(ErrataError):
    """A whole file cannot be used."""


class UnclearColumns(Unreadable):
    """The user must say what a column means, and nothing is imported until then."""


@dataclass(frozen=True)
class Options:
    """What the user has said about the files."""

    form: str | None = None
    encoding: str | None = None
    sheet: str | None = None
    columns: Mapping[str, str] = field(default_factory=dict)
    """The field, `annotation` or `ignore`, for each heading that `--column` names."""


class Cell(str):
    """A cell's text, with what is known beyond it. Plain text may still be an error, as #N/A."""

    moment: datetime | None = None
    """The value of a workbook's date, however it is shown."""
    problem: str | None = None
    """Why this text is not to be trusted as a field of a repair."""


@dataclass(frozen=True)
class Record:
    """One row or document of a file, as it was parsed."""

    number: int
    """Its line, or its row in a spreadsheet."""
    fields: Any = None
    problem: str | None = None
    """Why it could not be parsed."""


@dataclass
class Parsed:
    """The records of one file."""

    records: list[Record] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)
    unit: str = "line"
    """What the records' numbers count."""
    headings: list[str] | None = None
    """A table's headings. None for JSON and YAML, where each row has its own."""

    def add(self, *records: Record) -> None:
        self.records += records
        if len(self.records) > MOST_ROWS:
            raise Unreadable(TOO_MANY)


@dataclass
class CheckedRow:
    """A valid row, and where it stands in its file."""

    where: str
    row: Row
    more: dict[str, Any]
    """The other columns that the reader was asked for."""


@dataclass
class Sheet:
    """The valid rows of an import, and what is to be said about the others."""

    entries: list[CheckedRow] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)
    stopped: bool = False
    """Whether a file's columns were unclear, so that there are no entries."""


@lru_cache(maxsize=1024, typed=True)
def column(heading: object) -> str:
    """Reduces a heading to lower-case letters and digits: `Near misses` is `nearmisses`."""
    return re.sub(r"[\W_]", "", str(heading).casefold())
