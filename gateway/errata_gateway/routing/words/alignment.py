"""Matches a message against one wording, word by word, and finds the part that asks it."""

from dataclasses import dataclass
from functools import cached_property
from itertools import compress, product

import numpy as np

from errata_gateway.routing.words import spelling
from errata_gateway.routing.words.dictionary import Vector
from errata_gateway.routing.words.text import Text, Word

INFLECTION = 0.9375
"""The similarity of two forms of one word. Equal words have 1, and synonyms have less."""

_SYNONYM = 0.9
# The cosine of two words that have nothing to do with each other is seldom higher.
_UNRELATED = 0.3
_MOST_CLAUSES = 3
_ENDINGS = ("ing", "ed")


@dataclass(frozen=True)
class Alignment:
    """A message and a wording, with how alike each pair of their words is."""

    message: Text
    """The whole message, with its typos put right."""
    span: tuple[int, int]
    """The range of the message's words that may ask the wording's question."""
    wording: Text
    similarity: Vector
    """The similarity, from 0 to 1, of each word of the span to each word of the wording."""

    @cached_property
    def question(self) -> Text:
        return self.message.part(*self.span)

    @cached_property
    def likeness(self) -> float:
        """The share of the two questions' weight that the other accounts for, from 0 to 1."""
        return _likeness(self._closest, self.message.weights[slice(*self.span)], self.wording)

    @cached_property
    def _closest(self) -> tuple[Vector, Vector]:
        return _maxima(self.similarity)

    @cached_property
    def identical(self) -> bool:
        """Whether the two have the same words, though one may write "midterm" for "mid-term"."""
        return "".join(self.question.spellings) == "".join(self.wording.spellings)

    @property
    def surrounded(self) -> bool:
        return self.span != (0, len(self.message.words))

    @cached_property
    def unmatched(self) -> tuple[list[Word], list[Word]]:
        """The words of the question, and those of the wording, that the other does not have."""
        asked, stored = self._closest
        return (
            list(compress(self.question.words, (asked < INFLECTION).tolist())),
            list(compress(self.wording.words, (stored < INFLECTION).tolist())),
        )

    @cached_property
    def to_end_of_clause(self) -> "Alignment":
        """The alignment up to the end of the question's clause, whose last words may narrow it."""
        first, last = self.span
        if last == len(self.message.words):
            return self
        end = next(bound for bound in self.message.clauses if bound >= last)
        if end == last:
            return self
        return align(self.message.part(first, end), self.wording, whole=True)

    @property
    def keeps_a_name(self) -> bool:
        """Whether the question has at least one of the wording's names."""
        return any(word.is_name and word not in self.unmatched[1] for word in self.wording.words)


def align(message: Text, wording: Text, *, whole: bool = False) -> Alignment:
    """The alignment of the wording with the part of the message that is most like it.

    Neither may be without words.
    """
    message = spelling.corrected(message, wording)
    similarity = _similarity(message, wording)
    span = (0, len(message.words))
    if not whole:
        span = _verbatim(message, wording) or _best_clauses(message, wording, similarity)
    return Alignment(message, span, wording, similarity[slice(*span)])


def _verbatim(message: Text, wording: Text) -> tuple[int, int] | None:
    if not wording.vocabulary <= message.vocabulary:
        return None
    said, wanted = message.spellings, wording.spellings
    starts = range(len(said) - len(wanted), -1, -1)
    found = (start for start in starts if said[start : start + len(wanted)] == wanted)
    return next(((start, start + len(wanted)) for start in found), None)


def _best_clauses(message: Text, wording: Text, similarity: Vector) -> tuple[int, int]:
    """The best run of clauses around the one that has the most of the wording."""
    bounds, most = message.clauses, _MOST_CLAUSES + min(len(wording.clauses) - 2, _MOST_CLAUSES)
    if len(bounds) == 2:
        return bounds[0], bounds[1]
    anchor = int((np.maximum.reduceat(similarity, bounds[:-1]) @ wording.weights).argmax())
    spans = [
        (bounds[first], bounds[last])
        for first in range(max(anchor + 1 - most, 0), anchor + 1)
        for last in range(anchor + 1, min(first + most + 1, len(bounds)))
    ]
    return max(
        spans,
        key=lambda span: _likeness(
            _maxima(similarity[slice(*span)]), message.weights[slice(*span)], wording
        ),
    )


def _maxima(similarity: Vector) -> tuple[Vector, Vector]:
    """How close each word of the message comes to one of the wording's, and the reverse."""
    return np.maximum.reduce(similarity, 1), np.maximum.reduce(similarity, 0)


def _likeness(closest: tuple[Vector, Vector], weights: Vector, wording: Text) -> float:
    asked = float(closest[0] @ weights / np.add.reduce(weights))
    stored = float(closest[1] @ wording.weights / wording.total_weight)
    return 2 * asked * stored / max(asked + stored, 1e-9)


def _similarity(message: Text, wording: Text) -> Vector:
    cosines = message.vectors @ wording.vectors.T
    similarity: Vector = cosines - np.float32(_UNRELATED)
    similarity /= 1 - _UNRELATED
    np.minimum(np.maximum(similarity, 0, out=similarity), _SYNONYM, out=similarity)
    for start in message.by_start.keys() & wording.by_start.keys():
        for row, column in product(message.by_start[start], wording.by_start[start]):
            word, stored = message.words[row], wording.words[column]
            if word.text == stored.text:
                similarity[row, column] = 1
            elif _inflected(word, stored, float(cosines[row, column])):
                similarity[row, column] = INFLECTION
    for row, column, one, other in _run_together(message, wording):
        similarity[row : row + one, column : column + other] = 1
    return similarity


def _inflected(one: Word, other: Word, cosine: float) -> bool:
    short, long = sorted((one.text, other.text), key=len)
    if long == f"{short}s":
        return True
    stem = short[: max(len(short) - 2, 4)]
    # Without vectors to agree, a long stem must do. Names have no inflections.
    unknown = one.entry.vector is None or other.entry.vector is None
    common = len(stem) >= 5 and not (one.capitalised or other.capitalised)
    related = cosine > 0.7 or (unknown and common and long.endswith(_ENDINGS))
    return related and long.startswith(stem) and len(long) - len(stem) <= 6


def _run_together(message: Text, wording: Text) -> list[tuple[int, int, int, int]]:
    """Where one has "log in" and the other "login": both positions, and both counts of words."""

    def joins(split: Text, whole: Text) -> list[tuple[int, int]]:
        return [
            (at, whole.spellings.index(pair))
            for at, pair in enumerate(split.joined)
            if pair in whole.spellings and not pair.isdigit()
        ]

    if wording.vocabulary.isdisjoint(message.joined) and message.vocabulary.isdisjoint(
        wording.joined
    ):
        return []
    return [
        *((row, column, 2, 1) for row, column in joins(message, wording)),
        *((row, column, 1, 2) for column, row in joins(wording, message)),
    ]
