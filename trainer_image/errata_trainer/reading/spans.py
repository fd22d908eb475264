"""Where an answer begins and ends. A model's choice is widened, and never cut."""

import re
from dataclasses import dataclass

from errata_trainer.reading.sentences import shortened
from errata_trainer.reading.words import content, pattern

_PAIRS = ("()", "[]", "{}", "<>")
_BREAK = re.compile(r"[\s\u2014\u3000-\u30ff\u3400-\u9fff\uff01-\uff1f|]")
_QUOTES = "\"'\u201c\u201d\u2018\u2019`"
_TAIL = re.compile(r"(?:['\u2019]s|(?:\[\w{1,3}\])+|[.,;:!?\u2026\"'\u201d\u2019`])+$")
_TECHNICAL = re.compile(r"://|@|\w[_=\\(]|\d[.,:]\d|^[~.]?/|^--?\w|\w\.[a-z]{2}")
_CODE = re.compile(r"`([^`]+)`")
_RANGE_START = r"(?:\d [-\u2013]|between \S+ and|(?<!from )\b\d+ to) $"
_RANGE_END = r" (?:to|and|[-\u2013]) \W?\d"
# After any number but 10, a raised digit is as likely a footnote or the cents as a power.
_FOOTNOTE = re.compile(r"\d(?<!\b10)[\u2070\u00b9\u00b2\u00b3\u2074-\u2079]|\d%?[*\u2020](?!\S)")
_OPTIONS = r"(?: --?[a-z][^\s,;]*(?<![.]))+"


@dataclass(frozen=True)
class Bounds:
    start: int
    end: int
    clear: bool
    """Whether the answer's edges are beyond doubt."""


def whole(sentence: str, start: int, end: int, question: str = "") -> Bounds:
    """Widens a span to a whole answer: -5 is not 5, C++ is not C, and [1, 2] is not 1, 2."""
    for code in _CODE.finditer(sentence):
        if code.start() <= start < code.end() and not re.search(r"\w", sentence[code.end() : end]):
            return Bounds(*code.span(1), clear=True)
    left, right = _word_edges(sentence, start, end)
    grew = re.search(r"\w", sentence[left:start] + sentence[end:right])
    clear = not grew or bool(_TECHNICAL.search(sentence[left:right]))
    if more := pattern(rf"(?<=\d) <magnitude>|{_OPTIONS}").match(sentence, right):
        right = more.end()
        clear = clear and " -" not in more[0]  # The command may go on after its options.
    # Asked for days, "10 business days" is not 10.
    unit = pattern(r"(?: (?:business|working|calendar))? <unit>").match(sentence, right)
    if (
        unit
        and pattern(r"\d$|<amount>$").search(sentence, left, right)
        and not content(unit[0]) <= content(question)
    ):
        right = unit.end()
    if bound := pattern(r"<bound> (?=\W?\d)").search(sentence, max(left - 15, 0), left + 2):
        left = bound.start() if bound.end() == left else left
    answer, before, after = sentence[left:right], sentence[:left], sentence[right:]
    inside = any(before.count(pair[0]) > before.count(pair[1]) for pair in ("[]", "{}"))
    cut = pattern(r" ?(\.\.\.|\u2026)").match(after) or before.rstrip().endswith(("...", "\u2026"))
    # One end of a range, or one of two numbers.
    opens = answer[-1:].isdigit() and re.match(_RANGE_END, after)
    closes = re.match(r"\W?\d", answer) and re.search(_RANGE_START, before[-40:])
    return Bounds(
        left, right, clear and not (inside or cut or opens or closes or ambiguous(answer))
    )


def _word_edges(sentence: str, start: int, end: int) -> tuple[int, int]:
    left, right = start, end
    while left and not _BREAK.match(sentence[left - 1]):
        left -= 1
    while right < len(sentence) and not _BREAK.match(sentence[right]):
        right += 1
    if sentence[left:start].endswith("**") and sentence.startswith("**", end):
        return start, end
    while True:
        word = sentence[left:right]
        tail = _TAIL.search(sentence, end, min(right, end + 40)) if right - end <= 40 else None
        if right > end and (tail or sentence[right - 1] in ".,;:"):
            right = tail.start() if tail else right - 1
        elif left < start and word[0] in _QUOTES:
            left += 1
        elif right > end and word[-1] == ")" and word.count(")") > word.count("("):
            right -= 1
        elif left < start and word[0] == "(" and word.count("(") > word.count(")"):
            left += 1
        else:
            return left, left + len(without_stop(word))


def without_stop(answer: str) -> str:
    """Drops the punctuation that only closes a sentence. U.S., 5! and `cd ..` keep theirs."""
    if shortened(answer, len(answer)) and len(answer) > 2:
        return answer
    return re.sub(r"(?<=[^\s./])[.,;\u3002]$|(?<=[^\s\d!])!+$", "", answer)


def ambiguous(answer: str) -> bool:
    """Returns whether only a person can tell what the answer is.

    Brackets, for example, may be a part of it, a placeholder or an aside.
    """
    unbalanced = any(answer.count(pair[0]) != answer.count(pair[1]) for pair in _PAIRS[:3])
    bracketed = re.search(r"^[(\[{<].*[)\]}>]$|\s[(\[]", answer)
    either = re.fullmatch(r"[A-Z][a-z]+ ?/ ?[A-Z][a-z]+", answer)
    trailing = re.search(r"(\.\.\.|\u2026|\d!+)$", answer)
    return unbalanced or bool(bracketed or either or trailing or _FOOTNOTE.search(answer))
