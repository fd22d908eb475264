"""Which cell of a table a question asks for. The models cannot be trusted to tell columns apart."""

import re
from dataclasses import dataclass, replace

from errata.repair.acceptance import mentions
from errata_trainer.evidence.formats.wrapping import FIELD
from errata_trainer.evidence.passages import Passage
from errata_trainer.evidence.terms import keys, tokens
from errata_trainer.reading import Found
from errata_trainer.reading.forms import measures
from errata_trainer.reading.sentences import statements

_AMOUNT = r"[^\w\s]{0,2}\d[\d.,]*(?:%| ?[A-Za-z]{1,7}(?<!\band)(?<!\bto)(?<!\bin)(?<!\bof))?"
_SIDE_BY_SIDE = re.compile(rf"(?<!\S){_AMOUNT}(?<!,)[ ;]+[^\w\s(]{{0,2}}\d|\d,[^\w\s]\d")
_FEWEST_FRAGMENTS = 3


@dataclass(frozen=True)
class _Field:
    """One cell of a row, with the name of its column."""

    text: str
    label: str
    value: str

    def fit(self, asked: set[str]) -> tuple[int, bool]:
        """Returns how many words of the column's name are in the question, and whether all are."""
        named = keys(self.label)
        return len(named & asked), bool(named) and named <= asked

    def names_the_row(self, asked: set[str], first: bool) -> bool:
        said = keys(self.value)
        return bool(said & asked) and (first or said <= asked)

    @property
    def sort(self) -> tuple[bool, set[str]]:
        """What kind of value the cell holds: whether it has a number, and what that measures."""
        return bool(re.search(r"\d", self.value)), measures(self.value)


def _fields(row: str) -> list[_Field]:
    parts = ((text, *text.partition(": ")) for text in row.split("; "))
    return [
        _Field(text, label, value) if value else _Field(text, "", text)
        for text, label, _, value in parts
    ]


def _choices(asked: set[str], row: str) -> list[_Field]:
    """Returns the cells that could be the answer: not those by which the question picks the row."""
    fields = enumerate(_fields(row))
    return [field for index, field in fields if not field.names_the_row(asked, first=index == 0)]


def narrowed(question: str, passage: Passage) -> Passage:
    """Drops a row's numeric cells if a column of the same kind fits the question better."""
    if not passage.row:
        return passage
    asked = keys(question)
    choices = _choices(asked, passage.text)
    passed_over = [
        field
        for field in choices
        if any(
            other.sort == field.sort and other.fit(asked) > field.fit(asked) for other in choices
        )
        and not keys(field.value) & asked
        and field.sort[0]
    ]
    kept = (field.text for field in _fields(passage.text) if field not in passed_over)
    return replace(passage, text="; ".join(kept))


def may_be_another(asked: set[str], lacking: set[str], passage: Passage, found: Found) -> bool:
    """Whether the answer may be from another row or column than the question means."""
    if not passage.row:
        return _lost_its_column(asked, passage, found)
    choices = _choices(asked, passage.text)
    holding = [field for field in choices if mentions(field.value, found.answer)]
    if not holding:
        return True
    own = max(holding, key=lambda field: field.fit(asked))
    for other in choices:
        tied = other.fit(asked) == own.fit(asked) and other.sort == own.sort
        if other.value != own.value and (tied or other.fit(asked) > own.fit(asked)):
            return True
    # Asked for the yearly price, a row that says "monthly" in its place is not the one.
    others = (field.value for field in _fields(passage.text) if field != own and not field.sort[0])
    return bool(lacking and keys(" ".join([own.label, *others])) - asked)


def partly_named(asked: set[str], row: str, answer: str) -> bool:
    """Returns whether the question has only part of the row's name, as "Team" is of "Team Plus"."""
    names = (keys(field.value) for field in _fields(row) if not mentions(field.value, answer))
    return any(said & asked and said - asked for said in list(names)[:1])


def _lost_its_column(asked: set[str], passage: Passage, found: Found) -> bool:
    """Returns whether the quote looks like cells that have lost their columns.

    A table in a PDF, or one drawn with spaces or boxes, comes out as a run of cells.
    """
    quote = found.quote
    if _is_sentence(quote):
        return False
    if "|" in quote.replace(found.answer, "") or _SIDE_BY_SIDE.search(quote):
        return True
    if FIELD.match(quote):
        return False
    rest = tokens(quote.replace(found.answer, " "))
    if len(rest) > 1:
        return 3 * sum(word.islower() for word in rest) < len(rest) + 1
    fragments = [text for text in statements(passage.text) if not _is_sentence(text)]
    return len(fragments) >= _FEWEST_FRAGMENTS and not keys(" ".join(rest)) & asked


def _is_sentence(text: str) -> bool:
    """Returns whether a text ends like a sentence, and is mostly ordinary words."""
    words = tokens(text)
    ordinary = 3 * sum(word.islower() for word in words) >= len(words)
    ended = bool(re.search(r"[.!?]\W{0,3}$", text))
    return ended and (ordinary or not _SIDE_BY_SIDE.search(text))
