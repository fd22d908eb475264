"""What a reader makes of a text."""

from dataclasses import dataclass, field
from enum import IntEnum

from errata.repair.acceptance import mentions


@dataclass(frozen=True)
class Found:
    """The answer that was read from a text."""

    answer: str
    quote: str
    """A sentence of the text, copied by code, that holds the answer."""
    sure: bool
    follows: float = field(default=0, compare=False)
    """For a passage, the chance that the quote states this answer. 0 if the text doubts it."""


class Strength(IntEnum):
    """How sure one reader is of an answer."""

    DOUBTED = 0
    """The text itself leaves a doubt, which no second reader can lift."""
    WEAK = 1
    SURE = 2


@dataclass(frozen=True)
class Proposal:
    """One reader's answer, before it is weighed against the other's."""

    answer: str
    index: int
    """The index of the sentence that holds the answer."""
    strength: Strength
    follows: float = 0


def alike(first: str, second: str) -> bool:
    """Whether one answer is the other, or a fuller form of it."""
    return mentions(first, second) or mentions(second, first)
