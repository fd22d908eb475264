"""The metrics that are read from the database. Every replica on it reports the same values."""

import asyncio
import contextvars
import logging
import time
from collections import Counter
from collections.abc import Awaitable, Callable, Iterator
from typing import get_args

import sqlalchemy as sa
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from errata_gateway.history import History
from errata_gateway.history.tables import feedback
from errata_gateway.repairs.usage import Usage
from errata_gateway.resources.cache import ResourceCache
from errata_gateway.review import Reviews
from errata_gateway.review.values import Verdict
from errata_gateway.settings import Settings
from errata_gateway.web.errors import HttpError

log = logging.getLogger(__name__)

SCRAPE_WAIT_SECONDS = 1.0
# A reading is kept this many times as long as it took, so scrapes cost the database little.
_CACHE_FACTOR = 50
_LEAST_SECONDS, _MOST_SECONDS = 1.0, 120.0
_UNUSED_SECONDS = 30 * 86_400
_QUEUED = sa.select(sa.func.count()).where(feedback.c.queued.is_not(None))


class _Reading:
    """The last result of some queries. It is empty if they failed."""

    def __init__(self, read: Callable[[], Awaitable[list[Metric]]]) -> None:
        self.metrics: list[Metric] = []
        self._read = read
        self._due = 0.0
        self.task: asyncio.Task[None] | None = None

    def start(self) -> None:
        if self.task is None and time.monotonic() >= self._due:
            self.task = asyncio.create_task(self._run(), context=contextvars.Context())

    async def _run(self) -> None:
        started = time.monotonic()
        try:
            self.metrics = await self._read()
        except Exception as error:
            self.metrics = []
            if not isinstance(error, HttpError):  # The history has logged that.
                log.exception("Figures for the metrics cannot be read")
        kept = max(_LEAST_SECONDS, min(_CACHE_FACTOR * (time.monotonic() - started), _MOST_SECONDS))
        self._due, self.task = time.monotonic() + kept, None


class DatabaseMetrics(Collector):
    """Collects the database's metrics for Prometheus, from readings that are cached."""

    def __init__(
        self,
        cache: ResourceCache,
        history: History,
        reviews: Reviews,
        usage: Usage,
        settings: Settings,
    ) -> None:
        self._usage = usage
        self._cache = cache
        self._history = history
        self._reviews = reviews
        self._most_tasks = settings.review_waiting
        reads = self._feedback, self._unused, self._queues, self._quality
        self._readings = [_Reading(read) for read in reads]

    async def refresh(self) -> None:
        """Starts the readings that are due. Call it before a scrape.

        A reading that takes longer than a moment is reported by the next scrape.
        """
        for reading in self._readings:
            reading.start()
        if running := [reading.task for reading in self._readings if reading.task]:
            await asyncio.wait(running, timeout=SCRAPE_WAIT_SECONDS)

    async def close(self) -> None:
        running = [
            reading.task for reading in self._readings if reading.task and reading.task.cancel()
        ]
        await asyncio.gather(*running, return_exceptions=True)

    def collect(self) -> Iterator[Metric]:
        history, models = self._history, self._cache.models
        yield GaugeMetricFamily(
            "errata_history_up", "Whether the database can be used.", history.trouble is None
        )
        yield CounterMetricFamily(
            "errata_history_dropped", "Entries that found no room to wait for it.", history.dropped
        )
        yield GaugeMetricFamily(
            "errata_review_tasks_limit", "The most tasks in the queue.", self._most_tasks
        )
        limit = _by_model("errata_review_time_limit_seconds", "Only with spec.review.")
        lapse = _by_model(
            "errata_hold_lapsed_timestamp_seconds", "When a hold ran out of time, within the hour."
        )
        for name, model in models.items():
            lapse.add_metric([name], self._reviews.last_lapse(name) or 0)
            if model.spec.review:
                limit.add_metric([name], model.spec.review.time_limit_seconds)
        yield from (limit, lapse)
        for metric in (metric for reading in self._readings for metric in reading.metrics):
            metric.samples = [
                s for s in metric.samples if not s.labels or s.labels["model"] in models
            ]
            yield metric

    async def _feedback(self) -> list[Metric]:
        ((queued,),) = await self._history.query(lambda database: database.read(_QUEUED))
        meaning = "Feedback whose RepairRequest is yet to be made."
        return [GaugeMetricFamily("errata_feedback_queued", meaning, queued)]

    async def _unused(self) -> list[Metric]:
        served = list(filter(self._cache.route_of, self._cache.requests.values()))
        uses, since = await self._usage.of(served), time.time() - _UNUSED_SECONDS
        idle = Counter(
            repair.spec.model for repair in served if (uses[repair.name].last_hit or 0) < since
        )
        unused = _by_model("errata_repairs_unused", "Served repairs with no hit in 30 days.")
        for model in self._cache.models:
            unused.add_metric([model], idle[model])
        return [unused]

    async def _queues(self) -> list[Metric]:
        tasks = _by_model("errata_review_tasks", "First reviews that are yet to be done.")
        held = _by_model("errata_review_tasks_held", "Those that a client waits for.")
        leased = _by_model("errata_review_tasks_leased", "Those that a reviewer has open.")
        oldest = _by_model("errata_review_oldest_seconds", "The age of the oldest, or 0.")
        for model in list(self._cache.models):
            backlog = await self._reviews.backlog(model)
            tasks.add_metric([model], backlog.waiting)
            held.add_metric([model], backlog.held)
            leased.add_metric([model], backlog.leased)
            oldest.add_metric([model], backlog.oldest_seconds or 0)
        return [tasks, held, leased, oldest]

    async def _quality(self) -> list[Metric]:
        error = _by_model(
            "errata_audit_error_ratio", "Wrong answers among those released in 30 days.", "bound"
        )
        reviewed = _by_model("errata_audit_reviews", "The reviews that this estimate rests on.")
        decisions = _by_model("errata_review_decisions", "Decisions in 30 days.", "verdict")
        for model in list(self._cache.models):
            estimate = (await self._reviews.quality(model)).released_error
            bounds = {"estimate": estimate.rate, "low": estimate.low, "high": estimate.high}
            for bound, value in bounds.items():
                if value is not None:
                    error.add_metric([model, bound], value)
            reviewed.add_metric([model], estimate.reviewed)
            people = (await self._reviews.team(model)).reviewers
            verdicts = sum((person.verdicts for person in people), Counter[str]())
            for verdict in get_args(Verdict):
                decisions.add_metric([model, verdict], verdicts[verdict])
        return [error, reviewed, decisions]


def _by_model(name: str, meaning: str, *more: str) -> GaugeMetricFamily:
    return GaugeMetricFamily(name, meaning, labels=["model", *more])
