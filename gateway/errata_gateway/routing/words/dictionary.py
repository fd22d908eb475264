"""How common a word is in each language, and what it means.

The frequencies come from wordfreq. The vectors ship with Errata, in the order of
`common_words()`. `write` joins them in one SQLite file, so that a gateway holds none in memory.
"""

import re
import sqlite3
import unicodedata
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load

from errata_gateway.routing import data

FILE = "dictionary.db"
LANGUAGES = ("en", "de", "es", "fr", "it", "pt", "nl")
DIMENSIONS = 96
CREDIT = (
    "The word frequencies are from wordfreq, by Robyn Speer, under CC BY-SA 4.0: "
    "https://github.com/rspeer/wordfreq#license\n"
    "The word vectors derive from sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2, "
    "under the Apache License 2.0.\n"
)

Vector = NDArray[np.float32]

_WITH_VECTORS = {"en": 22_000, "de": 18_000, "es": 14_000, "fr": 14_000}
# Frequencies are on the Zipf scale: 6 is once in a thousand words, and 3 once in a million.
_RAREST = 1.8
_ACCENTS = re.compile("[\u0300-\u036f]")


@dataclass(frozen=True, slots=True)
class WordEntry:
    """What the dictionary knows of one word."""

    frequencies: tuple[float, ...]
    """The word's frequency in each of LANGUAGES. It is 0 where a language does not have it."""
    vector: Vector | None


def plain(text: str) -> str:
    """The text in lower case and without the accents of Latin letters."""
    folded = text.casefold()
    if folded.isascii():
        return folded
    return unicodedata.normalize("NFC", _ACCENTS.sub("", unicodedata.normalize("NFD", folded)))


def common_words() -> list[str]:
    """The words that have a vector, each in its most common spelling."""
    import wordfreq

    spellings: dict[str, str] = {}
    for language, count in _WITH_VECTORS.items():
        for word in wordfreq.top_n_list(language, count):
            if word.isalpha():
                spellings.setdefault(plain(word), word)
    return list(spellings.values())


def write(path: Path) -> None:
    """Writes the dictionary's SQLite file, from wordfreq and the shipped vectors."""
    import wordfreq

    tenths: dict[str, bytearray] = {}
    for column, language in enumerate(LANGUAGES):
        # Each band of the list is a hundredth of a step rarer than the one before.
        for band, words in enumerate(wordfreq.get_frequency_list(language)):
            if (zipf := 9 - band / 100) < _RAREST:
                break
            for word in filter(str.isalpha, words):
                row = tenths.setdefault(plain(word), bytearray(len(LANGUAGES)))
                row[column] = max(row[column], round(zipf * 10))
    shipped = load(data.read("words.safetensors"))
    vectors = dict(zip(map(plain, common_words()), map(bytes, shipped["vectors"]), strict=True))
    rows = ((word, bytes(tenths[word]), vectors.get(word)) for word in sorted(tenths))
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("CREATE TABLE words (word TEXT PRIMARY KEY, tenths, vector) WITHOUT ROWID")
        database.executemany("INSERT INTO words VALUES (?, ?, ?)", rows)


class Dictionary:
    """Looks words up in the SQLite file that `write` made."""

    def __init__(self, folder: Path) -> None:
        address = f"{(folder / FILE).absolute().as_uri()}?immutable=1"
        self._database = sqlite3.connect(address, uri=True, check_same_thread=False)
        self.get("the")  # A file that is no dictionary fails now, and not on the first question.

    def get(self, word: str) -> WordEntry | None:
        """The entry of a word that is written as `plain` gives it."""
        query = "SELECT tenths, vector FROM words WHERE word = ?"
        if (row := self._database.execute(query, (word,)).fetchone()) is None:
            return None
        tenths, packed = row
        vector = unit(np.frombuffer(packed, np.int8).astype(np.float32)) if packed else None
        return WordEntry(tuple(tenth / 10 for tenth in tenths), vector)

    def close(self) -> None:
        self._database.close()


def unit(vector: Vector) -> Vector:
    return vector / np.float32(max(float(vector @ vector) ** 0.5, 1e-9))
