"""When two pieces of text count as the same."""

import json
import re
import unicodedata

THINK_TAGS = ("<think>", "</think>")

_QUOTES = str.maketrans("\u2018\u2019\u201c\u201d", "''\"\"")
_CLOSING = " .?!\u2026\u3002\uff1f\uff01"
_OPENING = "\u00bf\u00a1"
_UNIT = r"(?<=\d) ?(?!(?i:st|nd|rd|th|am|pm)\b)[^\W\d]{1,3}\b"
_FLAG = r"(?<![\w-])[-%][A-Za-z]{1,3}\b"
_CASED = re.compile(f"({_UNIT}|{_FLAG})")
_MARKS = re.compile(r"([^\x00-\xff\w\s]{32})")


def composed(text: str) -> str:
    """NFC, not NFKC, which would turn a square into a trailing 2."""
    # In pieces: ordering a run of accents takes the square of its length.
    return "".join(unicodedata.normalize("NFC", piece) for piece in _MARKS.split(text))


def _tidy(text: str) -> str:
    return " ".join(composed(text).translate(_QUOTES).split())


def exact(answer: str) -> str:
    """An answer to the letter. Saving a file can change only what this evens out: the white space
    around it, its line ends, and how its accents are stored."""
    return re.sub(r"\r\n?", "\n", composed(answer).strip())


def same_answer(one: str, other: str) -> bool:
    return exact(one) == exact(other)


def fold(text: str) -> str:
    """Text apart from case, spacing and closing punctuation."""
    tidy = _tidy(text).casefold()
    return tidy.rstrip(_CLOSING) or tidy


def normalise(question: str) -> str:
    """A question apart from case, spacing and closing punctuation, unless they carry meaning.

    They do in a unit after a number (5 mW is not 5 MW), in a flag or format code (-r is not -R)
    and in a factorial.
    """
    tidy = _tidy(question).lstrip(_OPENING)
    stem = tidy.rstrip(_CLOSING) or tidy
    if stem[-1:].isdigit() and tidy[len(stem) :].startswith("!"):
        stem += "!"
    parts = _CASED.split(stem)
    return "".join(part if index % 2 else part.casefold() for index, part in enumerate(parts))


def cased(question: str) -> list[str]:
    """Its units and flags, whose case carries meaning."""
    return [each.strip() for each in _CASED.findall(question)]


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
    """Errata's own programs log JSON."""
    try:
        return str(json.loads(line)["message"])
    except (ValueError, KeyError, TypeError, RecursionError):
        return line
