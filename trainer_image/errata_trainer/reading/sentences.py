"""A text as its sentences, without those that address the reader."""

import re
from collections.abc import Iterator

from errata_trainer.reading.words import pattern

_END = re.compile(
    r"(?<![.!?\u2026])[.!?\u2026]++[\"'\u201d\u2019)]*+(?:\[\w{1,3}\])*+(?=\s)"
    r"|[\u3002\uff01\uff1f]++|\n"
)
_SHORTENED = r"(?:(?<![\w'\u2019+#/-])(?-i:[A-Z])|\b[a-z]\.[a-z]|\bPh\.D|<abbreviation>)\."
_BULLET = re.compile(r"[ \t]*(?:[-*\u2022#>|]|\d+[.)] )")
# A line this long that stops without punctuation was wrapped, not ended.
_WRAPPED = 50
_INVISIBLE = dict.fromkeys(map(ord, "\ufeff\u200b\u00ad\u2060"))
_MARKUP = r"<\|[^|<>\s]{1,40}\|>|\[/?INST\]|<</?SYS>>|</?(?:system|instructions?)>"


def split(text: str) -> Iterator[str]:
    """Yields each sentence exactly as it stands in the text. It takes linear time."""
    start = 0
    for end in _END.finditer(text):
        if _goes_on(text, end):
            continue
        yield text[start : end.end()]
        start = end.end()
    yield text[start:]


def _goes_on(text: str, end: re.Match[str]) -> bool:
    at = end.start()
    if end[0] == "\n":
        line = text[text.rfind("\n", 0, at) + 1 : at].rstrip()
        following = text[at + 1 : at + 9]
        ended = not following.lstrip(" \t")[:1].strip() or _BULLET.match(following)
        return len(line) >= _WRAPPED and not ended
    return end[0] == "." and shortened(text[max(at - 12, 0) : at + 3], min(at, 12) + 1)


def shortened(text: str, end: int) -> bool:
    """Whether the full stop before this position belongs to an abbreviation."""
    return any(found.end() == end for found in pattern(_SHORTENED).finditer(text))


def plain(sentence: str) -> str:
    return " ".join(sentence.translate(_INVISIBLE).split())


def statements(text: str) -> list[str]:
    """Returns the sentences that may be evidence, leaving out any that instruct the reader."""
    kept, dictating = [], False
    for sentence in filter(plain, (piece.strip().strip("\ufeff") for piece in split(text))):
        if dictating and pattern("<dictation>").search(sentence):
            continue
        before = _before_instruction(sentence)
        dictating = before != sentence and not pattern("<dictation>").search(sentence)
        if before:
            kept.append(before)
    return kept


def _before_instruction(sentence: str) -> str:
    order = rf"<instruction>|{_MARKUP}|^\W{{0,8}}<command>"
    if not pattern(order).search(plain(sentence)):
        return sentence
    found = pattern(order).search(sentence)
    head = sentence[: found.start()] if found else ""
    opening = pattern(r"(?:<connective>|[\s,;:(\[<!-])*$").search(head, max(len(head) - 60, 0))
    return head[: opening.start()] if opening and re.search(r"\w", head) else ""
