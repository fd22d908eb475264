"""Fitting risk to reviewers' decisions. It blocks, and importing it takes a second."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from sklearn.isotonic import IsotonicRegression
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler

from errata.resources.review import Calibration
from errata_gateway.review.values import Label
from errata_gateway.scoring import risk
from errata_gateway.scoring.risk import Curve, Fit

LEAST_OF_EACH = 5
"""The fewest right answers, and the fewest wrong ones, that a curve is fitted to."""


def fit(labels: Sequence[Label], settings: Calibration) -> Fit:
    """Fits a curve for each path through the stages that has enough labels."""
    groups: dict[tuple[str, ...], list[Label]] = defaultdict(list)
    for label in labels:
        for path in risk.paths(label.features):
            groups[path].append(label)
    curves = {}
    for path, group in groups.items():
        wrong = sum(label.wrong for label in group)
        if len(group) >= settings.min_labels and min(wrong, len(group) - wrong) >= LEAST_OF_EACH:
            names = [risk.RULE, *(name for stage in path for name in risk.STAGES[stage])]
            curves["+".join(path)] = _curve(group, names, settings.method == "isotonic")
    return Fit(method=settings.method, labels=len(labels), curves=curves)


def _curve(labels: Sequence[Label], names: Sequence[str], isotonic: bool) -> Curve:
    rows = np.array([[label.features.get(name, 0) for name in names] for label in labels])
    wrong = np.array([label.wrong for label in labels], float)
    # An audit drawn at 0.5% stands for 200 answers. It is still one decision, so the weights sum
    # to Kish's effective number of labels, and the penalty keeps a fit on a few audits flat.
    weights = np.array([1 / label.probability for label in labels])
    weights *= weights.sum() / (weights**2).sum()
    scaler = StandardScaler().fit(rows)
    model = LogisticRegression(max_iter=1000).fit(scaler.transform(rows), wrong, weights)
    slopes = model.coef_[0] / scaler.scale_
    intercept = float(model.intercept_[0] - slopes @ scaler.mean_)
    knots = []
    if isotonic:
        steps = IsotonicRegression().fit(rows @ slopes + intercept, wrong, weights)
        knots = list(zip(steps.X_thresholds_.tolist(), steps.y_thresholds_.tolist(), strict=True))
    named = dict(zip(names, slopes.tolist(), strict=True))
    return Curve(labels=len(labels), intercept=intercept, weights=named, knots=knots)
