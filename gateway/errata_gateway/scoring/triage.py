"""Whether a person looks at an answer, and how likely that was."""

import hashlib
from dataclasses import dataclass

from errata.resources import Review
from errata_gateway.review.values import Cause
from errata_gateway.scoring.risk import Risk


@dataclass(frozen=True)
class Score:
    rules: tuple[str, ...]
    """The names of those that it hit."""
    features: dict[str, float]
    risk: Risk


@dataclass(frozen=True)
class Selection:
    cause: Cause | None
    """None if it is released, and that is all."""
    probability: float
    """With which an answer with this score is reviewed."""

    @property
    def to_hold(self) -> bool:
        return self.cause in ("rule", "risk")


def draw(lot: str) -> float:
    """Uniform on [0, 1), and the same on every replica."""
    return (int.from_bytes(hashlib.sha256(lot.encode()).digest()[:8]) >> 11) / 2**53


def borderline(score: Score, review: Review) -> bool:
    """An answer of which nothing is known is borderline too."""
    return not score.rules and (score.risk.value is None or score.risk.value in review.band)


def select(score: Score, review: Review, lot: str, *, failing_open: bool) -> Selection:
    if score.rules:
        return Selection("rule", 1)
    if score.risk.value is not None and score.risk.value >= review.hold_threshold:
        return Selection("risk", 1)
    if review.pilot:
        return Selection("pilot", 1)
    rate = max(review.audit_rate, review.holds.raised_audit_rate if failing_open else 0)
    return Selection("audit" if draw(lot) < rate else None, rate)
