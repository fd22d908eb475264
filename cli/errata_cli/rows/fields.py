"""Turns the cells of one row into the fields and annotations of a repair."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

from errata.errors import ErrataError
from errata.text import composed
from errata_cli.rows import annotations, headings
from errata_cli.rows.formats import tables
from errata_cli.rows.records import Cell

# In a row without an answer, this says that `lookup` is unset on purpose.
LOOKUP_UNSET = "auto"
MOST_ANNOTATION_CHARACTERS = 4000
_JSON = json.JSONEncoder(ensure_ascii=False, default=str, skipkeys=True)


class BadRow(ErrataError):
    """One row cannot be used. The other rows of its file still can."""


@dataclass
class Values:
    """What one row gives: the fields of a spec, and annotations."""

    fields: dict[str, Any] = field(default_factory=dict)
    annotations: dict[str, str] = field(default_factory=dict)
    too_long: list[str] = field(default_factory=list)
    """The headings of the extra cells that were left out."""


def yes_or_no(value: object) -> bool | None:
    """Reads a cell as yes or no. Returns None if it is neither."""
    word = str(value).strip().lower() if isinstance(value, str | bool) else ""
    if word in ("true", "yes", "y", "t", "on", "1"):
        return True
    return False if word in ("false", "no", "n", "f", "off", "0") else None


def is_blank(value: object) -> bool:
    return value is None or (isinstance(value, str) and not value.strip())


def read(cells: Mapping[str, Any], roles: Mapping[str, str], *, table: bool) -> Values:
    """Reads one row's cells by their columns' roles, passing over blank ones. Raises BadRow."""
    values = Values()
    for heading, value in cells.items():
        role = roles[heading]
        if role == headings.IGNORE or is_blank(value):
            continue
        if role == headings.ANNOTATION:
            if (text := _as_text(value)) is None:
                values.too_long.append(heading)
            elif re.search("[\ud800-\udfff]", heading + text):
                raise BadRow("an extra column holds half of a character, as a lone \\ud800")
            else:
                values.annotations |= annotations.of_cell(heading, text)
            continue
        if table:
            _check_cell(role, value)
        if role in headings.LISTS:
            values.fields.setdefault(role, []).extend(map(_tidy, as_list(role, value)))
        elif role in values.fields:
            raise BadRow(f"{role} is given twice")
        else:
            values.fields[role] = _value(role, value)
    if "question" not in values.fields:
        raise BadRow("it has no question")
    return values


def _check_cell(role: str, value: object) -> None:
    if isinstance(value, Cell) and value.problem:
        raise BadRow(f"{role}: {value.problem}")
    if role in headings.TEXTS and type(value) is str:
        if re.fullmatch(tables.ERRORS, value):
            raise BadRow(f"{role}: {value} is a spreadsheet's error, not the text")
        if re.fullmatch(r"(?=.*\?\?)[? ,.]+", value):
            raise BadRow(f"{role}: its characters were lost in saving; save it as CSV UTF-8")


def _value(role: str, value: object) -> object:
    if role in ("context", "documents"):
        return _json_list(role, value) if isinstance(value, str) else value
    if role == "expires" and isinstance(value, str):
        return _moment(value)
    if role in (*headings.TEXTS, "name", "model") and isinstance(value, bool):
        return json.dumps(value)
    return _tidy(value)


def _moment(text: str) -> datetime:
    """Parses a time. One without a zone, as a spreadsheet's dates are, is taken as UTC."""
    moment = text.moment if isinstance(text, Cell) else None
    try:
        moment = moment or datetime.fromisoformat(text.strip().upper())
    except ValueError:
        raise BadRow("expires: write it as 2027-03-01, or as 2027-03-01T17:00:00+01:00") from None
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


def _tidy(value: object) -> object:
    """Trims a text and composes its accents.

    macOS stores accents apart from their letters, and a model would be taught to spell them so.
    """
    return composed(value.rstrip("\0").strip()) if isinstance(value, str) else value


def _as_text(value: object) -> str | None:
    """Turns a value into an annotation's text, or returns None if it is too long.

    YAML's aliases can make a value so long that its text must not even be built.
    """
    text = ""
    for piece in [value.strip()] if isinstance(value, str) else _JSON.iterencode(value):
        if len(text := text + piece) > MOST_ANNOTATION_CHARACTERS:
            return None
    return text


def as_list(name: str, value: object) -> list[Any]:
    """Splits a cell that holds several values, as a JSON list or one on each line.

    Questions may also have | or ; after each question mark, and applications may have commas or
    spaces between them.
    """
    if not isinstance(value, str):
        return value if isinstance(value, list) else [] if value is None else [value]
    if value.strip().startswith("[") and value.strip().endswith("]"):
        return _json_list(name, value)
    between = r"[\s,;|]" if name == "applications" else r"\n|(?<=[?\uff1f]) *[|;]"
    return [item.strip() for item in re.split(between, value) if item.strip()]


def _json_list(name: str, text: str) -> list[Any]:
    try:
        found = json.loads(text)
    except (ValueError, RecursionError):
        found = None
    if not isinstance(found, list):
        example = {
            "context": '[{"role": "system", "content": "..."}]',
            "documents": '[{"name": "...", "text": "..."}]',
        }.get(name, '["...", "..."]')
        raise BadRow(f"{name}: must be a JSON list, as in {example}")
    return found
