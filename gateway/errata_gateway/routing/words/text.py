"""A piece of text as words, each with its weight and meaning."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache
from itertools import filterfalse, pairwise
from typing import NamedTuple

import numpy as np
import regex

from errata.text import composed
from errata_gateway.routing.words.dictionary import (
    DIMENSIONS,
    LANGUAGES,
    Dictionary,
    Vector,
    WordEntry,
    plain,
)

SUPPORTED = frozenset({"en", "de", "es", "fr"})
"""The languages that the pair model was trained on."""

CONTENT = 0.2
"""The weight above which a word has content, and is not grammar such as "the" or "of"."""

_WORD = regex.compile(
    r"""\b(?:what|how|where)(?=s\b) | (?<=\b(?:what|how|where))s\b    # "whats"
      | \p{L}+(?=n't\b) | n't\b | 's\b          # "did", "n't"; "Oslo", "'s"
      | \d+(?:[.,:/]\d+)+\p{L}*                # 3.2, 10:30am
      | [\p{L}\p{N}][\p{L}\p{M}\p{N}]*(?:[+\#]+(?!\w))?  # with the signs of C++ and C#
    """,
    regex.IGNORECASE | regex.VERBOSE,
)
_BEFORE_IS = regex.compile(r"(?r)\b(?:what|how|where|when|who|there|it|that)\Z", regex.IGNORECASE)
_SENTENCE_END = re.compile(r"[.?!:\n\u00bf\u00a1]|[^\x00-\u2000]")
_CLAUSE_END = re.compile(r"[.?!:,;\u2026]+[\"')]*\s|[?!\n\"()\u00bf\u00a1]|\s-+\s|[^\x00-\u2000]")
_APOSTROPHES = str.maketrans("\u2018\u2019\u00b4", "'''")
_UNKNOWN = WordEntry((0.0,) * len(LANGUAGES), None)
_NO_VECTOR = np.zeros(DIMENSIONS, np.float32)
# A language stays plausible while the words are at most a hundred times less likely in it.
_LANGUAGE_MARGIN = 2.0
# A rarer word is as likely to be a name or a typo, so it says nothing about the language.
_TELLING = 2.5
_SHORTEST_PART = 4
_LONGEST_COMPOUND = 40


class Word(NamedTuple):
    """One word of a `Text`, with its position in the source."""

    text: str
    """The word in lower case and without accents."""
    start: int
    end: int
    entry: WordEntry
    frequency: float
    """How common it is in its text's language, on the Zipf scale. It is 0 for an unknown word."""
    capitalised: bool
    """Whether it has a capital letter in a place where that marks a name."""
    weight: float
    """How much the word says: near 0 for "the", and 1 for a rare word or a number."""

    @property
    def is_name(self) -> bool:
        return self.capitalised or (not self.frequency and not self.text[0].isdigit())


@dataclass(frozen=True)
class Text:
    """A text and its words, as `Reader.read` gives them."""

    source: str
    words: tuple[Word, ...]
    languages: tuple[str, ...]
    """The languages that it may be written in, the most likely first."""

    @cached_property
    def weights(self) -> Vector:
        return np.array([word.weight for word in self.words], np.float32)

    @cached_property
    def total_weight(self) -> np.float32:
        return np.float32(self.weights.sum())

    @cached_property
    def spellings(self) -> list[str]:
        return [word.text for word in self.words]

    @cached_property
    def vocabulary(self) -> frozenset[str]:
        return frozenset(self.spellings)

    @cached_property
    def by_start(self) -> dict[str, list[int]]:
        """The positions of the words that begin with the same three letters."""
        found: dict[str, list[int]] = {}
        for position, spelling in enumerate(self.spellings):
            found.setdefault(spelling[:3], []).append(position)
        return found

    @cached_property
    def joined(self) -> list[str]:
        """Each word written together with the next."""
        return [first + second.lstrip("'") for first, second in pairwise(self.spellings)]

    @cached_property
    def vectors(self) -> Vector:
        """One row for each word. A name has no synonyms, so its row is zero."""
        rows = [
            _NO_VECTOR if word.entry.vector is None or self.is_proper(word) else word.entry.vector
            for word in self.words
        ]
        return np.array(rows, np.float32).reshape(-1, DIMENSIONS)

    def is_proper(self, word: Word) -> bool:
        """Whether the word is a proper name, and not an abbreviation such as "PIN"."""
        return word.capitalised and not (
            len(word.text) > 1 and self.source[word.start : word.end].isupper()
        )

    @property
    def language(self) -> str:
        return self.languages[0]

    @cached_property
    def supported(self) -> bool:
        """Whether the pair model can read it. In another script, it knows none of the words."""
        foreign = sum(map(len, filterfalse(str.isascii, self.spellings)))
        letters = sum(map(len, self.spellings))
        unknown = sum(not word.frequency and word.text.isalpha() for word in self.words)
        readable = 3 * foreign <= letters and unknown <= max(0.5 * len(self.words), 2)
        return readable and not SUPPORTED.isdisjoint(self.languages)

    @cached_property
    def clauses(self) -> list[int]:
        """The positions of the words that start a clause, followed by the number of words."""
        if not (self.words and _CLAUSE_END.search(self.source, 0, self.words[-1].start)):
            return [0, len(self.words)]
        starts = [
            position
            for position, (before, word) in enumerate(pairwise(self.words), 1)
            if _CLAUSE_END.search(self.source, before.end, word.start)
        ]
        return [0, *starts, len(self.words)]

    def part(self, first: int, last: int) -> "Text":
        """The words from `first` up to `last`, with what is written between them."""
        if (first, last) == (0, len(self.words)):
            return self
        start, end = self.words[first].start, self.words[last - 1].end
        words = (
            word._replace(start=word.start - start, end=word.end - start)
            for word in self.words[first:last]
        )
        return Text(self.source[start:end], tuple(words), self.languages)

    def for_model(self, without: tuple[int, int] | None = None, marker: str = "") -> str:
        """The text as `plain` gives it, with the words in the range `without` as the marker."""
        first, last = without or (0, 0)
        pieces, written = [], 0
        for position, word in enumerate(self.words):
            if not first < position < last:
                shown = marker if first == position < last else word.text
                between = self.source[written : word.start]
                if position and not between and shown != "'s":
                    between, shown = ("", "n't") if shown == "not" else (" ", shown)
                pieces += [between, shown]
            written = word.end
        return " ".join("".join((*pieces, self.source[written:])).split())


class Reader:
    """Reads text with a dictionary. Without one, every word is unknown."""

    def __init__(self, dictionary: Dictionary | None) -> None:
        @lru_cache(maxsize=30_000)
        def entry(word: str) -> WordEntry:
            return (dictionary and dictionary.get(word)) or _UNKNOWN

        self._entry = entry

    def read(self, text: str) -> Text:
        source = composed(text).translate(_APOSTROPHES)
        found = [(_spelling(m), m.start(), m.end()) for m in _WORD.finditer(source)]
        entries = [self._look_up(spelling) for spelling, _, _ in found]
        languages = _languages(entries)
        column, german = LANGUAGES.index(languages[0]), languages[0] == "de"
        if german:
            found = [part for word in found for part in self._compound(*word)]
            entries = [self._look_up(spelling) for spelling, _, _ in found]
        # German gives every noun a capital, and a heading or a shout gives every word one.
        lower = sum(source[start].islower() for _, start, _ in found)
        capitals_count = not german and 5 * lower > len(found)
        words: list[Word] = []
        previous = 0
        for (spelling, start, end), entry in zip(found, entries, strict=True):
            frequency = entry.frequencies[column] or max(entry.frequencies)
            if spelling == "'s":
                frequency = 7.0
            capitalised = (
                capitals_count
                and not source[start:end].islower()
                and spelling[0].isalpha()
                and spelling != "i"
                and bool(words)
                and not _SENTENCE_END.search(source, previous, start)
            )
            weight = _weight(frequency, capitalised)
            words.append(Word(spelling, start, end, entry, frequency, capitalised, weight))
            previous = end
        return Text(source, tuple(words), languages)

    def _look_up(self, spelling: str) -> WordEntry:
        return self._entry(spelling) if len(spelling) <= _LONGEST_COMPOUND else _UNKNOWN

    def _compound(self, spelling: str, start: int, end: int) -> Iterator[tuple[str, int, int]]:
        """A German word, as its two parts if the dictionary knows only what those mean."""
        if self._look_up(spelling).vector is None and len(spelling) <= _LONGEST_COMPOUND:
            for cut in range(_SHORTEST_PART, len(spelling) - _SHORTEST_PART + 1):
                head, tail = spelling[:cut], spelling[cut:]
                if self._entry(tail).vector is None:
                    continue
                for stem in head, head.removesuffix("s"):
                    if self._entry(stem).frequencies[LANGUAGES.index("de")] > 2.5:
                        yield from ((stem, start, start + cut), (tail, start + cut, end))
                        return
        yield spelling, start, end


@cache
def _weight(frequency: float, capitalised: bool) -> float:
    weight = min(max((6.6 - frequency) / 3.6, 0.03), 1.0)
    return max(weight, 0.7) if capitalised else weight


def _spelling(match: regex.Match) -> str:
    """The word as `plain` gives it, with a contraction written out."""
    spelling = plain(match[0])
    if spelling in ("'s", "s") and _BEFORE_IS.match(match.string, 0, match.start()):
        return "is"
    return "not" if spelling == "n't" else spelling


def _languages(entries: Sequence[WordEntry]) -> tuple[str, ...]:
    table = np.array([_UNKNOWN.frequencies] + [entry.frequencies for entry in entries])
    sums = np.maximum(table, _TELLING).sum(axis=0).tolist()
    likelihoods = dict(zip(LANGUAGES, sums, strict=True))
    lowest = max(likelihoods.values()) - _LANGUAGE_MARGIN
    plausible = (language for language in LANGUAGES if likelihoods[language] >= lowest)
    # English wins a close call: names and product words are common in every language.
    return tuple(sorted(plausible, key=lambda name: (name != "en", -likelihoods[name])))
