"""From an answer's signals to its risk. A calibration is plain numbers, and needs no library."""

import math
from bisect import bisect_right
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from pydantic import BaseModel

from errata_gateway.scoring import logprobs

Features = Mapping[str, float]
State = Literal["calibrated", "stale", "uncalibrated"]

RULE, DOUBT, DISAGREEMENT = "rule", "verifier_doubt", "disagreement"
STAGES = {"logprobs": logprobs.FEATURES, "verifier": (DOUBT,), "consistency": (DISAGREEMENT,)}
"""The stages of scoring in their order, each with the features that it adds."""
# Uncalibrated, one stage is at most this sure: just enough to cross the default band.
_SUREST = 0.95


class Curve(BaseModel):
    """A logistic or isotonic curve from an answer's features to its risk."""

    labels: int
    intercept: float
    weights: dict[str, float]
    knots: list[tuple[float, float]] = []
    """An isotonic curve's probability at some rising scores, with straight lines between."""

    def score(self, features: Features) -> float:
        terms = (weight * features.get(name, 0) for name, weight in self.weights.items())
        return self.intercept + sum(terms)

    def __call__(self, features: Features) -> float:
        score = self.score(features)
        if not self.knots:
            return _sigmoid(score)
        above = bisect_right(self.knots, score, key=lambda knot: knot[0])
        if above in (0, len(self.knots)):
            return self.knots[max(0, above - 1)][1]
        (left, low), (right, high) = self.knots[above - 1 : above + 1]
        return low + (high - low) * (score - left) / (right - left)


class Fit(BaseModel):
    """One version's calibration."""

    method: str
    labels: int
    curves: dict[str, Curve]
    """The curves by the stages that ran, as in `logprobs+verifier`. A later stage sees only the
    answers that the ones before left open, so each has a curve of its own."""


@dataclass(frozen=True)
class Risk:
    value: float | None
    """The probability that the answer is wrong, or None for an answer without a signal."""
    state: State = "uncalibrated"


def paths(features: Features) -> list[tuple[str, ...]]:
    """Lists the stages that had run on an answer after its first stage, its second, and so on."""
    ran = [stage for stage, names in STAGES.items() if names[0] in features]
    return [tuple(ran[: count + 1]) for count in range(len(ran))]


def estimate(features: Features, fit: Fit | None, *, stale: bool = False) -> Risk:
    """Returns an answer's risk, by fitted curves where there are any, or else by raw signals."""
    risk = Risk(None)
    for path in paths(features):
        if curve := fit.curves.get("+".join(path)) if fit else None:
            risk = Risk(curve(features), "stale" if stale else "calibrated")
            continue
        signal = features[STAGES[path[-1]][0]]
        if path == ("logprobs",):
            risk = Risk(1 - math.exp(signal))
        else:
            before = 0 if risk.value is None else _logit(risk.value, 1 - 1e-6)
            risk = Risk(_sigmoid(before + _logit(signal, _SUREST)))
    return risk


def _logit(probability: float, surest: float) -> float:
    bounded = min(surest, max(1 - surest, probability))
    return math.log(bounded / (1 - bounded))


def _sigmoid(score: float) -> float:
    return (1 + math.tanh(score / 2)) / 2
