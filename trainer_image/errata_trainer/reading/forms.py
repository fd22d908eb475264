"""The written forms that one value can have. Words that have none of them say something more."""

import re
import unicodedata
from enum import Enum, auto

from errata_trainer.reading.words import content, pattern, used

_CURRENCY = "$\u20ac\u00a3\u00a5\u20b9"
_NUMBER = re.compile(
    rf"(?:[<>]=?|[-+\u2212v]|[A-Z]{{0,2}}[{_CURRENCY}])?\d+(?:[-\u2013.,:/][{_CURRENCY}]?\d+)*"
    rf"(?:[%{_CURRENCY}]|\u00b0?[^\W\d]{{0,4}}|/[a-z]+|-[a-z]+\d*)"
)
_SYMBOL = re.compile(rf"[%{_CURRENCY}]|\u00b0\w?|[a-z]{{1,2}}|\w*[A-Z]\w{{0,2}}|\w+/\w+")
_COMMAND = re.compile(r"[a-z][\w./-]*(?: [a-z][\w./-]*){0,3} --?[A-Za-z].*")
ASKS_FOR_COMMAND = r"<commanding>|^how (do|can|to)\b"
_LITERAL = re.compile(r"(?:--?|[#.~]|~?/)?\w[\w+#]*(?:[-.:/@=?&%(]+[\w+#)]+)*/?")
_PARTICLE = r"(?:of|the|for|and|de|del|der|di|da|van|von|la|le|bin|al|&)"
_WORD = r"[^\W\d_]+(?:[-'\u2019.][^\W\d_]+)*\.?"
_OPENING = r"^(?:(?:at|on|in|after|within|every|up to|at least|at most) )?(?:the )?"
_LONGEST_NAME, _LONGEST_COMMAND = 6, 5
_MEASURES = {
    "money": rf"[{_CURRENCY}]|<currency>|\dp\b",
    "share": r"%|\bper ?cent\b",
    "size": r"(?<![a-z])[kmgt]i?b\b",
    "duration": r"(?<![a-z])(?:second|minute|hour|day|week|month|year)s?\b|\d ?m?s\b",
    "moment": r"\d ?[ap]\.?m\b|\d:\d\d|<calendar>|\b(?:19|20)\d\d\b(?! \w)",
    "length": r"\d ?(?:[kcm]?m|ft|feet|(?:kilo)?met(?:re|er)s?|miles?)\b",
    "temperature": r"\u00b0|\bdegrees\b",
}


class Form(Enum):
    AMOUNT = auto()
    """A number, time or date, with its unit."""
    NAME = auto()
    COMMAND = auto()
    LITERAL = auto()
    """An address, a path, a flag or a code."""
    WORDS = auto()
    """One or two ordinary words."""


def form(question: str, phrase: str, wrong: str = "") -> Form | None:
    """Returns the form of a phrase that is just one value, and None if it says more than that.

    "ticket 4521", "25 for managers", "$5 cheaper" and "checked by Anna" all say more.
    """
    if pattern(ASKS_FOR_COMMAND).search(question) and _is_command(question, phrase, wrong):
        return Form.COMMAND
    phrase = phrase.strip("`")
    if _is_amount(question, pattern(_OPENING).sub("", phrase), wrong):
        return Form.AMOUNT
    place = r"(?:(?:in|at) )?" if pattern(r"\bwhere\b").search(question) else ""
    words = re.sub(rf"^{place}(?:(?:the|an?) )?", "", phrase).split()
    # The question's own words add nothing: "the Risk team" is a name if a team was asked for.
    while words[1:] and words[-1].islower() and set() < content(words[-1]) <= content(question):
        words.pop()
    if words and all(re.fullmatch(_WORD, word) or word == "&" for word in words):
        inner = all(word[0].isupper() or re.fullmatch(_PARTICLE, word) for word in words)
        if inner and words[0][0].isupper() and words[-1][0].isupper():
            return Form.NAME if len(words) <= _LONGEST_NAME else None
        ordinary = all(word.islower() and content(word) and "." not in word for word in words)
        if ordinary and len(words) <= 2:
            return Form.WORDS
    return Form.LITERAL if len(words) == 1 and _LITERAL.fullmatch(words[0]) else None


def _is_command(question: str, phrase: str, wrong: str) -> bool:
    """Returns whether a phrase is a shell command.

    Plain words such as "ask devops" are not one, unless they name the program that the question is
    about.
    """
    if re.fullmatch(r"`[^`]+`", phrase):
        return True
    words = phrase.split()
    if not (phrase[0].islower() and all(_LITERAL.fullmatch(word) for word in words)):
        return False
    short = 1 < len(words) <= _LONGEST_COMMAND and not pattern(r"(?<!-)<filler>").search(phrase)
    names = {name.casefold() for name in re.findall(r"(?<= )[A-Z]\w+", question)}
    known = words[0] in re.findall(r"[\w-]+", wrong) or not names.isdisjoint(words)
    return (short and known) or bool(_COMMAND.fullmatch(phrase))


def _is_amount(question: str, phrase: str, wrong: str) -> bool:
    """Returns whether a phrase has a number, and otherwise only units and the question's words."""
    dated = bool(used("calendar", phrase))
    words = (phrase.replace(", ", " ") if dated else phrase).split()
    counted = False
    for before, word in zip(["", *words], words, strict=False):
        if _NUMBER.fullmatch(word) or pattern("<amount>|<calendar>").fullmatch(word):
            if _NUMBER.fullmatch(before) and not dated and _NUMBER.fullmatch(word):
                return False
            counted = True
        elif not _belongs(question, before, word, wrong):
            return False
    return counted


def _belongs(question: str, before: str, word: str, wrong: str) -> bool:
    if not re.fullmatch(rf"[\w%\u00b0/{_CURRENCY}]+", word):
        return False
    known = r"<unit>|<magnitude>|<currency>|business|working|calendar|an?|per|to|of"
    if pattern(known).fullmatch(word) or before in ("a", "an", "per"):
        return bool(before)
    if set() < content(word) <= content(question):
        return True
    is_unit = _SYMBOL.fullmatch(word) or set() < content(word) <= content(wrong)
    return bool(is_unit and before[-1:].isdigit())


def measures(text: str) -> set[str]:
    """Returns what a text's amounts measure, such as money or duration, going by their units."""
    return _units(text) if pattern(r"\d|<amount>|<calendar>").search(text) else set()


def ruled_out(question: str) -> set[str]:
    """Returns the measures that cannot answer a question.

    Money does not say how many days, or when.
    """
    if counted := pattern(r"\bhow many((?: \S+){1,3})").search(question):
        return set(_MEASURES) - _units(counted[1])
    if pattern(r"\bhow (?:old|far|tall)\b|\bhow long (?:is|are)\b").search(question):
        return {"money", "share", "size", "moment"}
    timed = r"\bhow (?:long|often)\b|^when\b|\b(?:what|which) (?:year|date|day|time)\b"
    return {"money", "share", "size"} if pattern(timed).search(question) else set()


def _units(text: str) -> set[str]:
    return {name for name, unit in _MEASURES.items() if pattern(unit).search(text)}


def marked(text: str) -> bool:
    """Returns whether a text has an emoji, arrow, strike-through, or sign of quoting or irony."""
    pictured = any(
        unicodedata.category(sign) == "So" and sign not in "\u00b0\u00a9\u00ae\u2122"
        for sign in text
    )
    signs = r"~~|[\u0335\u0336\u2190-\u21ff\u2260]|[-=]>|<-|</|\s/s\b|^\s*>(?![=\d])|!="
    return pictured or bool(re.search(signs, text, re.M))
