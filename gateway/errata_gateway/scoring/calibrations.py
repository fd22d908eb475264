"""Each model version's calibration, kept in step with the decisions and the promotions."""

import asyncio
import logging
import time
from collections.abc import Sequence
from dataclasses import dataclass

from errata.resources import ModelSource
from errata.resources.review import Calibration
from errata_gateway.resources.cache import ResourceCache
from errata_gateway.review import Reviews
from errata_gateway.review.reviews import MOST_LABELS
from errata_gateway.review.values import Label
from errata_gateway.scoring import risk
from errata_gateway.scoring.risk import Features, Fit, Risk, State
from errata_gateway.scoring.versions import Version, version
from errata_gateway.web.errors import HttpError

log = logging.getLogger(__name__)

_LOOK_SECONDS, _REFIT_SECONDS = 0.5, 10
# A fit is not made again for fewer new labels than this share of those that it has.
_GROWTH = 0.02


@dataclass(frozen=True)
class Standing:
    """How far one version of a model is calibrated."""

    model: str
    version: str
    state: State
    labels: int
    """The decisions on this version's own answers."""
    fit: Fit | None
    """The fit that is in use. If the state is stale, it is that of the version before."""


class Calibrations:
    """Keeps each model version's fit in memory, and fits it again as decisions come in."""

    def __init__(self, cache: ResourceCache, reviews: Reviews | None) -> None:
        self._cache = cache
        self._reviews = reviews
        self._fits: dict[str, dict[str, Fit]] = {}
        """The fits by model, and then by version. Under a traffic's name is its newest version's
        fit."""
        self._counts: dict[str, dict[str, int]] = {}
        self._tried: dict[tuple[str, str], tuple[int, Calibration]] = {}
        self._refitting = asyncio.Lock()

    def _find(self, model: str, of: Version) -> tuple[Fit | None, bool]:
        fits = self._fits.get(model, {})
        return fits.get(of.name) or fits.get(of.traffic), of.name not in fits

    def estimate(self, model: str, of: Version, features: Features) -> Risk:
        fit, stale = self._find(model, of)
        return risk.estimate(features, fit, stale=stale)

    def standings(self, model: ModelSource) -> list[Standing]:
        """Returns the standing of the base's usual version, and of other served ones that have
        data."""
        routes = {
            served.shard: served for served in self._cache.route_table(model).by_request.values()
        }
        usual, counts = (
            version(model, thinking=model.thinks(None)),
            self._counts.get(model.name, {}),
        )
        found = []
        for route in (None, *routes.values()):
            for thinking, greedy in ((False, False), (False, True), (True, False), (True, True)):
                if route and greedy:
                    continue
                serving = version(model, route, thinking=thinking, greedy=greedy)
                fit, stale = self._find(model.name, serving)
                state: State = "uncalibrated" if fit is None else "stale" if stale else "calibrated"
                if fit or serving.name in counts or serving == usual:
                    labels = counts.get(serving.name, 0)
                    found.append(Standing(model.name, serving.name, state, labels, fit))
        return found

    async def keep(self) -> None:
        """Refits in the background: at intervals, and at once when a ModelSource changes."""
        seen: dict[str, tuple[object, float]] = {}
        while True:
            for model in list(self._cache.models.values()):
                now = model.spec, model.status.base, model.status.active_revisions
                before, due = seen.get(model.name, (None, 0))
                if model.spec.review and (now != before or time.monotonic() >= due):
                    try:
                        await self.refit(model)
                    except HttpError:
                        pass  # The history has said why. The numbers at hand stay in use.
                    except Exception:
                        log.exception("Calibrating %s failed", model.name)
                    seen[model.name] = now, time.monotonic() + _REFIT_SECONDS
            await asyncio.sleep(_LOOK_SECONDS)

    async def refit(self, model: ModelSource) -> None:
        """Loads the fits that any replica has stored, and fits each version that has new labels."""
        if not (reviews := self._reviews):
            return
        name, settings = model.name, model.review.calibration
        async with self._refitting:
            stored = await self._load(reviews, model)
            self._counts[name] = await reviews.label_counts(name)
            for version_name, count in self._counts[name].items():
                fit, attempt = stored.get(version_name), (count, settings)
                same = fit and fit.method == settings.method
                if fit and same and abs(count - fit.labels) <= _GROWTH * fit.labels:
                    continue
                if count < settings.min_labels or self._tried.get((name, version_name)) == attempt:
                    continue
                labels = await reviews.labels(
                    name, version_name, max(MOST_LABELS, settings.min_labels)
                )
                fit = await asyncio.to_thread(_fit, labels, settings)
                if fit.curves:
                    fit.labels = count
                    await reviews.save_calibration(name, version_name, fit.model_dump())
                    await self._load(reviews, model)
                self._tried[name, version_name] = attempt

    async def _load(self, reviews: Reviews, model: ModelSource) -> dict[str, Fit]:
        fits: dict[str, Fit] = {}
        least = model.review.calibration.min_labels
        for stored in await reviews.calibrations(model.name):
            fit = Fit.model_validate(stored.numbers)
            fit.curves = {
                path: curve for path, curve in fit.curves.items() if curve.labels >= least
            }
            if fit.curves:
                fits[stored.version] = fit
                fits.setdefault(Version.named(stored.version).traffic, fit)
        self._fits[model.name] = fits
        return fits


def _fit(labels: Sequence[Label], settings: Calibration) -> Fit:
    # It is imported here, so that a gateway that never fits does not load scikit-learn.
    from errata_gateway.scoring import fitting

    return fitting.fit(labels, settings)
