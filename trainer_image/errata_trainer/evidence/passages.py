"""Cutting a document into the passages that are read one at a time."""

import re
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import groupby

from errata_trainer.evidence.formats import Outline
from errata_trainer.evidence.formats.markup import Line
from errata_trainer.evidence.formats.wrapping import BULLET, FIELD
from errata_trainer.evidence.terms import is_plain, listed, term, tokens
from errata_trainer.reading.sentences import split

# With its headings, the longest passage is still within what the reader takes.
_USUAL, _LONGEST, _HEADINGS = 700, 1400, 500
_HEADING_WORDS, _OPENING, _MOST_RIVALS = 10, 160, 50
_PIECE = re.compile(rf"\S.{{0,{_LONGEST - 1}}}(?= |$)|\S{{{_LONGEST}}}")


@dataclass(frozen=True, slots=True)
class Passage:
    """A piece of a document that is read on its own, with the headings above it."""

    source: str
    text: str
    headings: tuple[str, ...] = ()
    """The headings above the text, starting with the document's title."""
    label: str = ""
    """A file's name or a search result's title. It is read only if nothing else has the names."""
    opening: str = ""
    """A first line that is not marked as a heading. It may be the title, or head one part."""
    rivals: frozenset[str] = frozenset()
    """The terms in the headings so far that may name another subject than the opening does."""
    row: bool = False
    """Whether it is a row of a table."""
    surely_shown: bool = True

    @property
    def heading(self) -> str:
        """All the headings on one line, so that the reader takes each as context for a sentence."""
        above = dict.fromkeys(text.rstrip(".:") for text in (self.opening, *self.headings) if text)
        return f"{', '.join(above)}:" if above else ""

    @property
    def shown(self) -> str:
        return f"{self.heading}\n\n{self.text}" if self.heading else self.text

    def under_label(self) -> "Passage":
        """Returns the passage with its label as a further heading."""
        spaced = re.sub(r"[-_/]+", " ", self.label)
        return replace(self, headings=_fitting((spaced, *self.headings)))


def cut(source: str, label: str, outline: Outline) -> list[Passage]:
    """Cuts a document into passages."""
    if not outline.lines:
        return []
    first = outline.lines[0]
    marked = first.headings or first.kind != "prose"
    opening = "" if marked or len(first.text) > _OPENING else first.text
    common = set(listed("sections"))
    if opening:
        common |= {term(w) for line in outline.lines for w in tokens(line.text) if w.islower()}

    passages: list[Passage] = []
    rivals: frozenset[str] = frozenset()
    for under, section in groupby(_with_guessed_headings(outline.lines), lambda x: x.headings):
        headings = _fitting((outline.title, *under))
        loose = "" if opening in under else opening
        named = {term(w) for w in tokens(" ".join(under)) if w[0].isupper() and not is_plain(w)}
        # Guessed headings have no levels, so an earlier one may still hold.
        if loose and len(rivals) < _MOST_RIVALS:
            rivals |= named - common
        for text, row in _texts(section):
            above = "" if text.startswith(loose) else loose
            passages.append(
                Passage(source, text, headings, label, above, rivals, row, outline.surely_shown)
            )
    return passages


def _fitting(headings: tuple[str, ...]) -> tuple[str, ...]:
    distinct = list(dict.fromkeys(filter(None, headings)))[-8:]
    room = (_HEADINGS - _OPENING) // max(len(distinct), 1)
    if sum(map(len, distinct)) <= _HEADINGS - _OPENING:
        return tuple(distinct)
    return tuple(textwrap.shorten(heading, room, placeholder="") for heading in distinct)


def _looks_like_heading(line: Line) -> bool:
    short = line.text.count(" ") < _HEADING_WORDS and len(line.text) < _OPENING
    open_ended = line.text.rstrip("\"')\u201d")[-1:] not in ".!,;\u3002"
    listing = line.kind != "prose" or FIELD.match(line.text) or BULLET.match(line.text)
    return short and open_ended and not listing


def _with_guessed_headings(lines: list[Line]) -> Iterator[Line]:
    """Takes short lines with no full stop as headings of what follows.

    More than three in a row are a list instead.
    """
    for _, section in groupby(lines, lambda line: line.headings):
        runs = [(short, list(run)) for short, run in groupby(section, _looks_like_heading)]
        guessed: tuple[str, ...] = ()
        for index, (short, run) in enumerate(runs):
            if short and len(run) <= 3 and index + 1 < len(runs):
                guessed = tuple(line.text for line in run)
            else:
                yield from (replace(line, headings=line.headings + guessed) for line in run)


def _texts(lines: Iterator[Line]) -> Iterator[tuple[str, bool]]:
    """Joins lines into passages, and yields each with whether it is a table's row.

    A row always stands alone, because the next one has another subject.
    """
    text, was_field, in_row = "", False, False
    for line in lines:
        # Lines such as "Port: 7411" are read best as one sentence.
        field = bool(FIELD.match(line.text)) and line.text[-1] not in ".!?;,"
        gap = "; " if field and was_field else "\n\n"
        for piece in _pieces(line.text):
            if text and (line.kind == "row" or len(text) + len(piece) > _USUAL):
                yield text, in_row
                text = ""
            in_row = line.kind == "row"
            text += gap + piece if text else piece
            gap = " "
        if line.kind == "row":
            yield text, True
            text = ""
        was_field = field
    if text:
        yield text, False


def _pieces(text: str) -> Iterator[str]:
    if len(text) <= _LONGEST:
        yield text
        return
    for sentence in split(text):
        yield from _PIECE.findall(sentence)
