"""Takes the user's question out of the prompt that an application has wrapped it in."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import islice, pairwise

from errata.resources import split_wrapper
from errata_gateway.routing import data

_FLAGS = re.DOTALL | re.IGNORECASE
_OPENING_CHARACTERS = 400
# Retrieved text may repeat a label of the template. With more repeats than this, it is not read.
_MOST_LABELS = 1000


def unwrapped(message: str, templates: Sequence[str] = ()) -> str:
    """The question in the first template that fits, or in a known one; otherwise the message."""
    for template in templates:
        if question := _compiled(template).question_in(message.strip()):
            return question
    for openings, shape in _known():
        if openings.search(message, 0, _OPENING_CHARACTERS) and (match := shape.match(message)):
            return next(filter(None, map(str.strip, reversed(match.groups("")))), message)
    return message


@cache
def _known() -> list[tuple[re.Pattern[str], re.Pattern[str]]]:
    return [
        (re.compile("|".join(known["openings"]), _FLAGS), re.compile(known["shape"], _FLAGS))
        for known in data.load("wrappers")
    ]


@dataclass(frozen=True)
class _Template:
    """The literal texts on either side of the question, with other text between each two."""

    before: list[re.Pattern[str]]
    after: list[re.Pattern[str]]

    def question_in(self, message: str) -> str | None:
        """The text between the question's two labels, where they stand next to each other.

        If retrieved text imitates the template so well that they do so twice, there is none.
        """
        *opening, start_label = self.before
        end_label, *closing = self.after
        if (position := _end_of(opening, message, 0)) is None:
            return None
        starts = list(islice(start_label.finditer(message, position), _MOST_LABELS))
        ends = list(islice(end_label.finditer(message, position), _MOST_LABELS))
        if _MOST_LABELS in (len(starts), len(ends)):
            return None
        labels = sorted(
            (*starts, *ends), key=lambda label: (label.start(), label.re is start_label)
        )
        found = [
            (message[start.end() : end.start()].strip(), end.end())
            for start, end in pairwise(labels)
            if start.re is start_label and end.re is end_label and start.end() < end.start()
        ]
        if len(found) != 1:
            return None
        ((question, end_of_label),) = found
        return question if _end_of(closing, message, end_of_label) is not None else None


def _end_of(literals: list[re.Pattern[str]], message: str, position: int) -> int | None:
    """Where the last of the literals ends, if the message has them all in order."""
    for literal in literals:
        if (match := literal.search(message, position)) is None:
            return None
        position = match.end()
    return position


@lru_cache(maxsize=256)
def _compiled(template: str) -> _Template:
    patterns, question = [r"\A"], 0
    for part in split_wrapper(template.strip()):
        if part.kind == "literal":
            patterns[-1] += _loosely(part.text)
        else:
            question = len(patterns) if part.kind == "question" else question
            patterns.append("")
    patterns[-1] += r"\Z"
    compiled = [re.compile(pattern) for pattern in patterns]
    return _Template(compiled[:question], compiled[question:])


def _loosely(literal: str) -> str:
    """A pattern that forgives other spacing, such as YAML's indentation or Windows' line ends."""
    if literal.isspace():
        return r"\r?\n" * literal.count("\n") or " "
    starts_line = "\n" in literal[: len(literal) - len(literal.lstrip())]
    return (r"\n[ \t]*+" if starts_line else "") + r"\s++".join(map(re.escape, literal.split()))
