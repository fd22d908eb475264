"""The gateway's counters and gauges. A label is a ModelSource's name, or a word from the code."""

from typing import get_args

from prometheus_client import (
    CollectorRegistry,
    Counter,
    Gauge,
    Histogram,
    disable_created_metrics,
)

from errata_gateway.resources.engines import Engines
from errata_gateway.review.values import Given
from errata_gateway.route_reasons import RouteReason

disable_created_metrics()  # type: ignore[no-untyped-call]

# OpenTelemetry's buckets for generative AI, and two more for engines on CPUs.
_SECONDS = tuple(0.01 * 2**power for power in range(16))
_WAIT_SECONDS = (1, 5, 15, 30, 60, 120, 300, 900, 3600)
_OUTCOMES = ("ok", "refused", "failed", "abandoned")
_WEIGHTS = ("base", "adapter")
# The usual reasons, and those that alerts use, start at 0. Any other appears with its first
# request.
_REASONS = (
    RouteReason.EXACT,
    RouteReason.REWORDED,
    RouteReason.JUDGED,
    RouteReason.QUOTED,
    RouteReason.NO_MATCH,
    RouteReason.WRONG_REPLY,
    RouteReason.ADAPTER_NOT_LOADED,
    RouteReason.ROUTER_ERROR,
    RouteReason.NO_ROUTER_MODEL,
    RouteReason.CHECK_OVERLOADED,
    RouteReason.CHECK_TIMEOUT,
    RouteReason.CHECK_FAILED,
    RouteReason.JUDGE_OVERLOADED,
    RouteReason.JUDGE_TIMEOUT,
    RouteReason.JUDGE_FAILED,
)


class Metrics:
    """The gateway's own counters, histograms and gauges, in a registry of their own."""

    def __init__(self, engines: Engines) -> None:
        self._engines = engines
        self._models: set[str] = set()
        self._by_model: list[Counter | Gauge | Histogram] = []
        self.registry = registry = CollectorRegistry()

        self.http = Counter(
            "errata_http_requests", "Requests to the gateway.", ["route", "code"], registry=registry
        )
        self.stale = Gauge(
            "errata_gateway_stale_seconds",
            "For how long the gateway has been unable to follow the API server.",
            registry=registry,
        )
        self.chats = self._counter("errata_chat_requests", "Chat requests that ended.", "outcome")
        self.routes = self._counter("errata_routes", "Why answers got their weights.", "reason")
        self.tokens = self._counter("errata_chat_tokens", "Tokens of answered requests.", "type")
        self.holds = self._counter("errata_holds", "What held requests ended with.", "outcome")
        self.duration = self._histogram(
            "errata_chat_duration_seconds", "To an answer's end, unless held.", _SECONDS, "weights"
        )
        self.first_token = self._histogram(
            "errata_chat_first_token_seconds", "To a stream's first token.", _SECONDS, "weights"
        )
        self.hold_wait = self._histogram(
            "errata_hold_wait_seconds", "How long held requests waited.", _WAIT_SECONDS
        )
        self._replicas = self._gauge("errata_gateway_engines", "Replicas that the gateway can ask.")
        self._busy = self._gauge("errata_gateway_engine_requests", "Requests now at the engines.")

    def _counter(self, name: str, meaning: str, label: str) -> Counter:
        self._by_model.append(
            made := Counter(name, meaning, ["model", label], registry=self.registry)
        )
        return made

    def _histogram(
        self, name: str, meaning: str, buckets: tuple[float, ...], *more: str
    ) -> Histogram:
        made = Histogram(name, meaning, ["model", *more], registry=self.registry, buckets=buckets)
        self._by_model.append(made)
        return made

    def _gauge(self, name: str, meaning: str) -> Gauge:
        self._by_model.append(made := Gauge(name, meaning, ["model"], registry=self.registry))
        return made

    def admit(self, model: str) -> None:
        """Starts a model's series at 0. Call it before counting for the model.

        Prometheus sees no increase in a series that begins at 1.
        """
        if model in self._models:
            return
        self._models.add(model)
        self.hold_wait.labels(model)
        for metric, values in (
            (self.chats, _OUTCOMES),
            (self.routes, _REASONS),
            (self.tokens, ("input", "output")),
            (self.holds, (*get_args(Given), "unstored")),
            (self.duration, _WEIGHTS),
            (self.first_token, _WEIGHTS),
        ):
            for value in values:
                metric.labels(model, value)

    def held(self, model: str, outcome: str, seconds: float | None = None) -> None:
        self.admit(model)
        self.holds.labels(model, outcome).inc()
        if seconds is not None:
            self.hold_wait.labels(model).observe(seconds)

    def refresh(self) -> None:
        """Updates the gauges, and drops the series of deleted models. Call it before a scrape."""
        cache, load = self._engines.cache, self._engines.load
        for gone in self._models - cache.models.keys():
            self._models.remove(gone)
            for metric in self._by_model:
                metric.remove_by_labels({"model": gone})
        for model in cache.models:
            self.admit(model)
            urls = cache.engines.get(model, ())
            self._replicas.labels(model).set(len(urls))
            self._busy.labels(model).set(sum(load[url] for url in urls))
