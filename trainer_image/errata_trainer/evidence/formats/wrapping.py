"""Undoing what the width of a page did to its text."""

import math
import re
import unicodedata
from itertools import pairwise

from errata.text import composed
from errata_trainer.evidence.terms import is_plain, is_word

_INVISIBLE = re.compile(
    r"\x1b\[[\d;]*m|"
    r"[\x00-\x08\x0e-\x1b\x7f-\x84\x86-\x9f\xad\u200b\u200e\u200f\u202a-\u202e\u2060-\u2069\ufeff"
    r"\ud800-\udfff\U000e0000-\U000e007f]"
)
_LIGATURE = re.compile(r"[\ufb00-\ufb06]")
BULLET = re.compile(r"[-*\u2022\u25aa\u25cf\u25e6\uf0b7]\s")
FIELD = re.compile(r"[^\s:=.,]+(?: [^\s:=.,]+){0,3}(?::| =) \S")
_NARROWEST = 30


def tidy(text: str) -> str:
    """Removes a text's invisible characters, ligatures and extra spaces."""
    visible = _LIGATURE.sub(lambda found: unicodedata.normalize("NFKC", found[0]), text)
    return " ".join(composed(_INVISIBLE.sub("", visible)).split())


def unwrap(text: str) -> list[str]:
    """Returns the lines that the writer meant, by joining those that only ran out of room."""
    lines = list(filter(None, map(tidy, text.replace("\xad\n", "").splitlines())))
    if len(lines) < 2:
        return lines
    width = sorted(map(len, lines))[math.ceil(0.9 * (len(lines) - 1))]
    meant = [[lines[0]]]
    for line, following in pairwise(lines):
        if not _runs_on(line, following, width):
            meant.append([following])
        elif line[-1] == "-" and line[-2:-1].isalnum():
            if _hyphenated(line[:-1].rpartition(" ")[2], re.split(r"\W", following)[0]):
                meant[-1][-1] = meant[-1][-1][:-1]
            meant[-1].append(following)
        else:
            meant[-1] += [" ", following]
    return ["".join(parts) for parts in meant]


def _runs_on(line: str, following: str, width: int) -> bool:
    if BULLET.match(following) or (FIELD.match(line) and FIELD.match(following)):
        return False
    last = line.rpartition(" ")[2]
    if following[0].islower() or line[-1] in ",-" or (last.islower() and is_plain(last)):
        return True
    if re.search(r"([a-z]{4}|\d)[.!?:]$", last):
        return False
    # In a proportional font, full lines differ in length.
    return width >= _NARROWEST and len(line) + len(following.partition(" ")[0]) >= 0.8 * width


def _hyphenated(start: str, end: str) -> bool:
    """Whether the hyphen is only there for the line's end: "re-turn", but not "well-known"."""
    if not (start.isalpha() and end.islower()):
        return False
    return is_word(start + end) or not (is_word(start) and is_word(end))
