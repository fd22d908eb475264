"""Whether the answers of several sources agree."""

import re
from collections.abc import Sequence
from itertools import combinations

from errata.repair.acceptance import mentions
from errata.resources import Reading
from errata.text import normalise
from errata_trainer.evidence.terms import listed, number, term, terms, usual

# A sign, a currency and a percent are part of what an answer says.
_PART = re.compile(r"(?:(?<![\w-])-)?\.?\d+(?:[.,]\d+)*|[^\W\d_]+[+#]*|[^\w\s.,;:!?'\"()\[\]-]")


def _parts(answer: str) -> list[str]:
    found = _PART.findall(normalise(answer.replace("\u2212", "-").replace("\u2013", "-")))
    if len(found) > 1 and found[0] in listed("articles"):
        del found[0]
    return [usual(number(part)) for part in found] or [answer]


def _within(short: Reading, long: Reading) -> list[str] | None:
    """Returns what the long answer adds, if it has all of the short one, numbers in order."""
    few, many = _parts(short.answer or ""), _parts(long.answer or "")
    numbers = (part for part in many if part[-1].isdigit())
    if set(few) <= set(many) and all(part in numbers for part in few if part[-1].isdigit()):
        return [part for part in many if part not in few]
    return None


def same(question: str, one: Reading, other: Reading) -> bool:
    """Returns whether two readings give the same answer.

    If the question asks for days, 45 is the same as "45 days". York is New York only if its own
    source says New York.
    """
    asked = set(map(usual, terms(question)))
    for short, long in ((one, other), (other, one)):
        if (added := _within(short, long)) is not None:
            implied = {usual(term(part)) for part in added} <= asked
            return implied or mentions(short.quote or "", long.answer or "")
    return False


def compatible(one: Reading, other: Reading) -> bool:
    """Returns whether one answer may be a shorter form of the other, as Aldrin is of Buzz Aldrin.

    That confirms nothing, but it is no conflict.
    """
    return _within(one, other) is not None or _within(other, one) is not None


def conflict(readings: Sequence[Reading]) -> tuple[Reading, Reading] | None:
    """Returns the first two sure readings whose answers cannot both be right."""
    pairs = combinations([reading for reading in readings if reading.sure], 2)
    return next((pair for pair in pairs if not compatible(*pair)), None)
