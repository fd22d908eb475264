"""The question that an entry's client asked, apart from its conversation."""

from collections.abc import Mapping
from typing import Any

from errata_gateway.protocols.request import said_by_user

MOST_CHARACTERS = 2000
"""The longest question that is kept, which is the longest that a repair can have."""

_EXCERPT_CHARACTERS = 200


def kept(question: str | None) -> str | None:
    return question if question and len(question) <= MOST_CHARACTERS else None


def question_of(entry: Mapping[str, Any]) -> str | None:
    """Returns an entry's question.

    For a seed, or an entry from a release that kept no question, that is the last user turn.
    """
    return entry["question"] if "question" in entry else kept(_last_turn(entry))


def excerpt(text: str) -> str:
    line = " ".join(text[: 4 * _EXCERPT_CHARACTERS].split())
    return line if len(line) <= _EXCERPT_CHARACTERS else f"{line[: _EXCERPT_CHARACTERS - 1]}\u2026"


def headline(entry: Mapping[str, Any]) -> str | None:
    """The start of the question, for a row of a list."""
    return excerpt(question_of(entry) or _last_turn(entry)) or None


def _last_turn(entry: Mapping[str, Any]) -> str:
    return next(reversed(said_by_user(entry["messages"] or [])), "")
