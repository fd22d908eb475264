"""What every format is read into, before anything is checked."""

import re
from dataclasses import dataclass, field
from typing import Any

MOST_ROWS = 100_000
TOO_MANY = f"one run takes at most {MOST_ROWS:,} rows; split it"


class Unreadable(Exception):
    """A whole file cannot be used."""


@dataclass(frozen=True)
class Record:
    line: int
    fields: Any = None
    problem: str | None = None
    """Why it could not be parsed."""


@dataclass
class Parsed:
    records: list[Record] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)

    def add(self, *records: Record) -> None:
        self.records += records
        if len(self.records) > MOST_ROWS:
            raise Unreadable(TOO_MANY)


def column(heading: object) -> str:
    """A field's name apart from case, spaces and punctuation: `Near misses` is `nearmisses`."""
    return re.sub(r"[\W_]", "", str(heading).casefold())
