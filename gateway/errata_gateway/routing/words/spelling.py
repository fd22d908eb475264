"""Which differences of spelling are typos."""

from itertools import groupby

from rapidfuzz.distance import OSA

from errata_gateway.routing.words.dictionary import LANGUAGES
from errata_gateway.routing.words.text import Text, Word

# Frequencies are on the Zipf scale. The dictionary has common misspellings too, but as rare words
# that are far rarer than what they misspell.
RARE = 3.0
_VERY_RARE = 2.5
_RARER_BY, _LITTLE_RARER_BY = 1.6, 0.8
# These are lengths of a word.
_SHORT, _MEDIUM, _LONG = 4, 6, 9
_MOST_EDITS = 2
_QUOTES = ("'", '"', "`", "\u201c", "\u201d")


def corrected(message: Text, wording: Text) -> Text:
    """The message, with its misspellings of the wording's words put right."""
    column, words = LANGUAGES.index(wording.language), message.words
    for at, typed in enumerate(message.words):
        frequency = typed.entry.frequencies[column]
        if frequency >= RARE or typed.text in wording.vocabulary:
            continue
        for meant in wording.words:
            if abs(len(typed.text) - len(meant.text)) > _MOST_EDITS:
                continue
            close = OSA.distance(typed.text, meant.text, score_cutoff=_MOST_EDITS) <= _MOST_EDITS
            if close and _is_typo(typed, frequency, meant) and not _quoted(typed, message.source):
                right = meant._replace(start=typed.start, end=typed.end)
                words = (*words[:at], right, *words[at + 1 :])
                break
    return message if words is message.words else Text(message.source, words, message.languages)


def _quoted(word: Word, source: str) -> bool:
    """A word in quotes may be there for its spelling."""
    return source[: word.start].endswith(_QUOTES) and source.startswith(_QUOTES, word.end)


def _is_typo(typed: Word, frequency: float, meant: Word) -> bool:
    """Whether a rare word is a misspelling of a close one, and not a word or a name of its own."""
    one, other = typed.text, meant.text
    edits = OSA.distance(one, other)
    if len(one) < 3 or not (one.isalpha() and other.isalpha()):
        return False
    swapped = edits == 1 and sorted(one) == sorted(other)
    rarer_by = meant.frequency - frequency if frequency else 9.0
    if meant.is_name:
        # Ilsa is not Ilse, and Daniela is not Daniel. Only a slip inside a long name is forgiven.
        inside = one[0] == other[0] and one[-1] == other[-1] and len(other) >= _MEDIUM
        # Someone who takes care over a name's capital has probably spelt it as they meant to.
        slipped = len(one) != len(other) and meant.capitalised and not typed.capitalised
        return inside and not frequency and edits == 1 and (swapped or slipped)
    if typed.capitalised and frequency:
        return False
    if len(other) >= _MEDIUM and _undoubled(one) == _undoubled(other):
        return rarer_by >= _LITTLE_RARER_BY
    if swapped or rarer_by < _RARER_BY:
        return rarer_by >= _RARER_BY
    # A short word that is not very rare is a word of its own: "moat" is no typo of "most".
    if len(other) < _SHORT or (frequency >= _VERY_RARE and len(one) < _MEDIUM):
        return False
    # A prefix can turn a word into its opposite: "atypical", "unsubscribe".
    if one[0] != other[0] and (frequency or len(one) > len(other)):
        return False
    return edits == 1 or (len(other) >= _LONG and not frequency)


def _undoubled(word: str) -> list[str]:
    return [letter for letter, _ in groupby(word)]
