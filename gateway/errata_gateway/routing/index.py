"""Finds the wordings that a message is most like, in spite of typos and synonyms."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import islice

import numpy as np
from numpy.typing import NDArray
from rapidfuzz import process
from rapidfuzz.distance import OSA

from errata_gateway.routing.words.dictionary import DIMENSIONS, Vector, unit
from errata_gateway.routing.words.spelling import RARE
from errata_gateway.routing.words.text import CONTENT, Text

# A word is filed under its first letters, so that its inflections find it.
_KEY_LETTERS = 5
# What a message has beyond a wording counts for less than what it lacks: it may be background.
_SURPLUS = 0.3
_MEANING = 0.5
_MOST_TYPOS = 8


def _keys(text: Text) -> dict[str, float]:
    keys: dict[str, float] = {}
    for word in text.words:
        if word.weight > CONTENT:
            whole = not (word.frequency and word.text.isalpha() and len(word.text) > 3)
            keys[word.text if whole else word.text.removesuffix("s")[:_KEY_LETTERS]] = word.weight
    return keys


def _meaning(text: Text) -> Vector:
    return unit(text.weights @ text.vectors)


class Index:
    """Scores every wording at once, by the weight of shared words and by their vectors."""

    def __init__(self) -> None:
        self._wordings: list[str] = []
        self._rows: dict[str, tuple[int, tuple[str, ...]]] = {}
        self._free: list[int] = []
        self._meanings = np.zeros((0, DIMENSIONS), np.float32)
        self._weights = np.zeros(0, np.float32)
        self._postings: dict[str, set[int]] = defaultdict(set)
        self._arrays: dict[str, NDArray[np.intp]] = {}
        self._by_initial: dict[str, set[str]] = defaultdict(set)

    def add(self, wording: str, text: Text) -> None:
        if not self._free:
            self._grow()
        row, keys = self._free.pop(), _keys(text)
        self._wordings[row], self._rows[wording] = wording, (row, tuple(keys))
        self._meanings[row], self._weights[row] = _meaning(text), sum(keys.values()) + 1e-3
        for key in keys:
            self._postings[key].add(row)
            self._by_initial[key[0]].add(key)
            self._arrays.pop(key, None)

    def _grow(self) -> None:
        size = len(self._wordings)
        more = 16 + size // 8
        self._wordings += [""] * more
        self._free = list(reversed(range(size, size + more)))
        self._meanings = np.pad(self._meanings, ((0, more), (0, 0)))
        self._weights = np.pad(self._weights, (0, more), constant_values=np.inf)

    def discard(self, wording: str) -> None:
        if wording not in self._rows:
            return
        row, keys = self._rows.pop(wording)
        self._wordings[row], self._weights[row] = "", np.inf
        self._free.append(row)
        for key in keys:
            self._arrays.pop(key, None)
            self._postings[key].remove(row)
            if not self._postings[key]:
                del self._postings[key]
                self._by_initial[key[0]].remove(key)

    def search(self, message: Text, most: int) -> Iterator[tuple[str, float]]:
        """The best wordings first, each with a score of up to 1, however low that is."""
        if not self._rows:
            return
        keys = self._respelt(message) | _keys(message)
        shared = np.zeros_like(self._weights)
        for key, weight in keys.items():
            if key in self._postings:
                if key not in self._arrays:
                    self._arrays[key] = np.fromiter(self._postings[key], np.intp)
                shared[self._arrays[key]] += weight
        scores = shared / (self._weights + _SURPLUS * (sum(keys.values()) - shared))
        scores += self._meanings @ (_MEANING * _meaning(message))
        for _ in range(min(most, len(self._rows))):
            while not self._wordings[best := int(scores.argmax())]:
                scores[self._weights == np.inf] = -np.inf  # These rows are free.
            yield self._wordings[best], float(scores[best]) / (1 + _MEANING)
            scores[best] = -np.inf

    def _respelt(self, message: Text) -> dict[str, float]:
        """The keys that the message's rare words would have, were they typos."""
        rare = (word for word in message.words if word.frequency < RARE and word.text.isalpha())
        found = {}
        for word in islice((word for word in rare if word.text not in self._postings), _MOST_TYPOS):
            known = self._by_initial.get(word.text[0], ())
            # A typo among the first letters may have added one to them, or dropped one.
            starts = {word.text[: _KEY_LETTERS + more] for more in (-1, 0, 1)}
            for typed in (
                {word.text} if word.frequency and word.capitalised else {word.text, *starts}
            ):
                if close := process.extractOne(typed, known, scorer=OSA.distance, score_cutoff=1):
                    found[close[0]] = word.weight / 2
        return found
