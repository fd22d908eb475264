"""When two pieces of text count as the same."""

import json
import re
import unicodedata
from collections.abc import Iterator
from functools import cache
from itertools import product

from errata import data

THINK_TAGS = ("<think>", "</think>")

_QUOTES = str.maketrans("\u2018\u2019\u201c\u201d", "''\"\"")
_CLOSING = " .?!\u2026\u3002\uff1f\uff01"
_OPENING = "\u00bf\u00a1"
_UNIT = r"(?<=\d) ?(?!(?i:st|nd|rd|th|am|pm)\b)[^\W\d]{1,3}\b"
_FLAG = r"(?<![\w-])[-%][A-Za-z]{1,3}\b"
_CASED = re.compile(f"({_UNIT}|{_FLAG})")
# A short run of Latin letters and digits that is no part of a longer word, address or abbreviation.
_LETTER = r"A-Za-z\u00c0-\u024f\d_'&@-"
_SHORT = rf"(?<![.{_LETTER}])[A-Za-z][A-Za-z\d]{{0,5}}(?![{_LETTER}]|\.\w)"
_SHORT_WORD = re.compile(_SHORT)
_CAPITALISED = rf"(?=[a-z\d]{{0,5}}[A-Z])(?!(?<=\d )[AP]M\b){_SHORT}"
_MAY_BE_SYMBOL = re.compile(f"({_UNIT}|{_FLAG}|{_CAPITALISED})")
_SENTENCE_START = re.compile(r"(?:^|[.?!:,]\s)\W*$")
_LONG_CAPITALS = re.compile(r"[A-Z]{3,}")
_SMALL_WORD = re.compile(r"(?<![\w'])[a-z]{4}")
_MARKS = re.compile(r"([^\x00-\xff\w\s]{32})")


def composed(text: str) -> str:
    """Composes accents by NFC. NFKC would also turn a superscript 2 into a plain one."""
    if text.isascii():
        return text
    # The text is normalised in pieces, because the time to order a run of accents grows with the
    # square of its length.
    return "".join(unicodedata.normalize("NFC", piece) for piece in _MARKS.split(text))


def _tidy(text: str) -> str:
    return " ".join((text if text.isascii() else composed(text).translate(_QUOTES)).split())


def exact(answer: str) -> str:
    """Returns an answer in the form that is compared to the letter.

    This evens out only what saving a file can change: the white space around it, its line ends, and
    how its accents are stored.
    """
    return re.sub(r"\r\n?", "\n", composed(answer).strip())


def same_answer(one: str, other: str) -> bool:
    return exact(one) == exact(other)


def fold(text: str) -> str:
    """Returns text without its differences of case, spacing and closing punctuation."""
    tidy = _tidy(text).casefold()
    return tidy.rstrip(_CLOSING) or tidy


def normalise(question: str) -> str:
    """Folds a question's case, spacing and closing punctuation, except where they carry meaning.

    They can in a symbol (Co is not CO, nor 5 mW 5 MW), in a flag (-r is not -R) and in a factorial.
    """
    return "".join(part if kept else part.casefold() for part, kept in _parts(_stem(question)))


def caseless(question: str) -> str:
    """Folds all of a question's case. Questions that may be `alike` get the same result."""
    return _stem(question).casefold()


def _stem(question: str) -> str:
    tidy = _tidy(question).lstrip(_OPENING)
    stem = tidy.rstrip(_CLOSING) or tidy
    return f"{stem}!" if stem[-1:].isdigit() and tidy[len(stem) :].startswith("!") else stem


def _parts(text: str) -> Iterator[tuple[str, bool]]:
    """The text in pieces, each with whether its case may carry meaning."""
    start, shouted, heading = 0, _shouted(text), not _SMALL_WORD.search(text)
    for match in _MAY_BE_SYMBOL.finditer(text):
        word, at = match[0], match.start()
        if word.casefold() in _grammar_words():
            # "In" is indium only where neither a sentence's start nor a heading explains it.
            opens = word.istitle() and (
                heading or _SENTENCE_START.search(text[max(at - 8, 0) : at])
            )
            symbol = len(word) > 1 and not (shouted or opens)
        else:
            symbol = _looks_like_symbol(word)
        if symbol or _CASED.match(text, at):
            yield text[start:at], False
            yield word, True
            start = match.end()
    yield text[start:], False


@cache
def _grammar_words() -> frozenset[str]:
    return frozenset(data.load("words")["shortWords"].split())


def _looks_like_symbol(word: str) -> bool:
    """One or two letters, or up to four with a capital where no ordinary word has one."""
    letters = sum(map(str.isalpha, word))
    ordinary = word.islower() or word.isupper() or (word.istitle() and word.isalpha())
    return (len(word) <= 2 and word.isalpha()) or (letters <= 4 and not ordinary)


def cased(question: str) -> list[str]:
    """Returns a question's units and flags, whose case carries meaning."""
    return [found.strip() for found in _CASED.findall(question)]


def uncased(text: str) -> bool:
    """Whether the text is typed all in one case, so that its case says nothing."""
    return text.islower() or _shouted(text)


def _shouted(text: str) -> bool:
    """Whether the text is all in capitals, and not just because its only letters are a symbol's."""
    return text.isupper() and len(_LONG_CAPITALS.findall(text)) > 1


def case_differs(asked: str, stored: str) -> bool:
    """Whether the two spell a symbol, unit or flag so that it may be another one."""
    units = set(cased(stored))
    for typed, unit in product(set(cased(asked)) - units, units):
        if typed.casefold() == unit.casefold() and not _unshifted_unit(typed, unit):
            return True
    if uncased(asked) or uncased(stored):
        return False
    typed_words, own_words = (set(_SHORT_WORD.findall(text)) for text in (asked, stored))
    recased = [
        (typed, own)
        for typed, own in product(typed_words - own_words, own_words - typed_words)
        if typed.casefold() == own.casefold() and not _unshifted_word(typed, own)
    ]
    if not recased:
        return False
    symbols = [{part for part, kept in _parts(text) if kept} for text in (asked, stored)]
    return any(typed in symbols[0] or own in symbols[1] for typed, own in recased)


def _unshifted_unit(typed: str, unit: str) -> bool:
    """Whether a unit was only typed without shift, as in "5g" or "2 tb". "mw" may be milliwatts."""
    prefixed = len(typed) == 2 and typed[0] in "mp" and typed[1] != "b"
    return typed.isalpha() and typed.islower() and not prefixed


def _unshifted_word(one: str, other: str) -> bool:
    """Whether a word was only typed without shift, as "uk" for "UK". "g" and "ms" do not count."""
    lower = one.lower()
    milli = len(lower) == 2 and lower[0] == "m" and lower not in ("mb", *_grammar_words())
    return lower in (one, other) and len(lower) > 1 and not milli


def alike(asked: str, stored: str) -> bool:
    """Whether someone who types one question may mean the other: "co" may be CO or Co."""
    return caseless(asked) == caseless(stored) and not case_differs(_tidy(asked), _tidy(stored))


def same_question(one: str, other: str) -> bool:
    """Whether two repairs with these questions cannot have different answers."""
    if uncased(one) or uncased(other):
        return alike(one, other)
    return normalise(one) == normalise(other)


def final_answer(content: str) -> str | None:
    """An assistant's turn without its reasoning, or None if that is badly framed."""
    opening, closing = THINK_TAGS
    if opening not in content and closing not in content:
        return content
    thought, _, answer = content.lstrip().removeprefix(opening).partition(closing)
    framed = content.lstrip().startswith(opening) and opening not in thought
    clean = answer.strip() and opening not in answer and closing not in answer
    return answer.strip() if framed and clean else None


def words(text: str) -> list[str]:
    return re.findall(r"\w+", fold(text))


def quote(text: str, limit: int = 160) -> str:
    """Text as it stands inside a status message."""
    tidy = " ".join(text.split())
    return f'"{tidy}"' if len(tidy) <= limit else f'"{tidy[:limit]}..."'


def last_lines(log: str) -> str:
    """The end of a log, where a program says why it died, short enough for a status message."""
    lines = map(_message, log.strip().splitlines()[-5:])
    return " ".join(" ".join(lines).split())[-500:]


def _message(line: str) -> str:
    """Returns the message of a line that one of Errata's programs logged as JSON, or else the
    line."""
    try:
        return str(json.loads(line)["message"])
    except (ValueError, KeyError, TypeError, RecursionError):
        return line
