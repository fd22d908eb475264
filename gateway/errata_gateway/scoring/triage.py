"""Whether a person looks at an answer, and how likely that was."""

import hashlib
from dataclasses import dataclass

from errata.resources import Review
from errata_gateway.review.values import Cause
from errata_gateway.scoring.risk import Risk


@dataclass(frozen=True)
class Score:
    """What is known of an answer after some stages of scoring."""

    rules: tuple[str, ...]
    """The names of the rules that the answer hit."""
    features: dict[str, float]
    risk: Risk


@dataclass(frozen=True)
class Selection:
    """Whether an answer goes to review, and why."""

    cause: Cause | None
    """Why the answer is reviewed, or None if it is not."""
    probability: float
    """The probability with which an answer with this score is reviewed."""

    @property
    def to_hold(self) -> bool:
        return self.cause in ("rule", "risk")


def draw(lot: str) -> float:
    """Turns a text into a number that is uniform on [0, 1), and the same on every replica."""
    return (int.from_bytes(hashlib.sha256(lot.encode()).digest()[:8]) >> 11) / 2**53


def borderline(score: Score, review: Review) -> bool:
    """Whether a score is in the band that later stages look at. One without a risk is too."""
    return not score.rules and (score.risk.value is None or score.risk.value in review.band)


def select(score: Score, review: Review, lot: str, *, failing_open: bool) -> Selection:
    """Decides whether an answer is reviewed. `lot` is the text from which an audit is drawn."""
    if score.rules:
        return Selection("rule", 1)
    if score.risk.value is not None and score.risk.value >= review.hold_threshold:
        return Selection("risk", 1)
    if review.pilot:
        return Selection("pilot", 1)
    rate = max(review.audit_rate, review.holds.raised_audit_rate if failing_open else 0)
    return Selection("audit" if draw(lot) < rate else None, rate)
