"""The lifecycle's metrics, from the difference between one pass's observation and the next."""

from collections import Counter as Tally
from collections.abc import Iterable, Iterator
from datetime import datetime

from prometheus_client import Counter, Gauge, Histogram, disable_created_metrics

from errata.lifecycle.state import Observed
from errata.resources import ModelSource, RepairPhase, RepairRequest, RevisionPhase

disable_created_metrics()  # type: ignore[no-untyped-call]

_STEPS = ("prepare", "evidence", "ground", "train", "validate", "tune", "compare", "exam")
_SECONDS = (1, 2.5, 5, 10, 20, 40, 80, 160, 320, 900, 3600, 14400)
_MODEL = ["model"]

READY = Gauge("errata_model_ready", "Whether the ModelSource is Ready.", _MODEL)
STALLED = Gauge("errata_model_stalled", "Whether the ModelSource is Stalled.", _MODEL)
SUSPENDED = Gauge("errata_model_suspended", "Whether spec.suspend is set.", _MODEL)
WANTED = Gauge("errata_engines_wanted", "Replicas that the ModelSource asks for.", _MODEL)
RUNNING = Gauge("errata_engines_ready", "Replicas that take requests.", _MODEL)
SHARDS = Gauge("errata_shards", "Shards that have an active revision.", _MODEL)
PHASES = Gauge("errata_repairs", "RepairRequests in each phase.", [*_MODEL, "phase"])
WITHOUT_MODEL = Gauge("errata_repairs_without_model", "RepairRequests that name no ModelSource.")
OUTCOMES = Counter("errata_repair_outcomes", "Repairs that finished.", [*_MODEL, "outcome"])
DURATION = Histogram(
    "errata_repair_duration_seconds", "From a request to Accepted.", _MODEL, buckets=_SECONDS
)
STAGES = Histogram(
    "errata_stage_duration_seconds", "Stages that succeeded.", [*_MODEL, "stage"], buckets=_SECONDS
)
FAILURES = Counter("errata_step_failures", "Attempts at a step that failed.", [*_MODEL, "stage"])
ROLLBACKS = Counter("errata_rollbacks", "Revisions that were withdrawn.", _MODEL)
ERRORS = Counter("errata_reconcile_errors", "Passes that failed.", _MODEL)
PASSES = Histogram(
    "errata_reconcile_duration_seconds",
    "Passes that succeeded.",
    _MODEL,
    buckets=(0.01, 0.05, 0.25, 1, 5, 30, 120),
)
_BY_MODEL = (
    *(READY, STALLED, SUSPENDED, WANTED, RUNNING, SHARDS, PHASES),
    *(OUTCOMES, DURATION, STAGES, FAILURES, ROLLBACKS, ERRORS, PASSES),
)
_UNDER_WAY = (
    *(RepairPhase.PENDING, RepairPhase.GROUNDING),
    *(RepairPhase.TRAINING, RepairPhase.VALIDATING),
)


class Meter:
    """Updates the metrics from each pass.

    Only an existing ModelSource's name becomes a label, because a request can name anything.
    """

    def __init__(self) -> None:
        self._models: dict[str, _Model] = {}
        self._without_model: dict[str, int] = {}

    async def __aenter__(self) -> None:
        ERRORS.labels("")

    async def __aexit__(self, *_: object) -> None:
        """Clears the metrics, so that an operator without the Lease does not report stale ones."""
        WITHOUT_MODEL.set(0)
        for metric in _BY_MODEL:
            metric.clear()

    def observed(self, observed: Observed, now: datetime) -> None:
        name, model = observed.name, observed.model
        self._without_model.pop(name, None)
        if model is None and observed.requests:
            self._without_model[name] = len(observed.requests)
        WITHOUT_MODEL.set(sum(self._without_model.values()))
        if model:
            _describe(model)
            if name in self._models:
                self._models[name].count(observed, now)
            else:
                self._models[name] = _Model(observed)
        elif self._models.pop(name, None):
            for metric in _BY_MODEL:
                metric.remove_by_labels({"model": name})

    def passed(self, name: str, seconds: float) -> None:
        if name in self._models:
            PASSES.labels(name).observe(seconds)

    def failed(self, name: str) -> None:
        ERRORS.labels(name if name in self._models else "").inc()


class _Model:
    """Counts what changes for one model between two observations.

    What happened before the first observation is not counted, so a restart counts nothing twice.
    """

    def __init__(self, observed: Observed) -> None:
        self._name = observed.name
        self._requests = {id(request): request for request in observed.requests}
        """The requests by `id()`, so that a pass reads only those that have changed."""
        self._withdrawn = _withdrawn(observed)
        self._stages = None if observed.store_unreadable else dict(_stages(observed))
        # When work on each request began. `status.startedAt` would not do, because it stays the
        # same when a repair is trained again.
        self._begun: dict[str, datetime] = {}
        _start_at_zero(self._name)
        for phase in RepairPhase:
            PHASES.labels(self._name, phase).set(0)
        self._tally(_phases(observed.requests), 1)

    def count(self, observed: Observed, now: datetime) -> None:
        withdrawn = _withdrawn(observed)
        ROLLBACKS.labels(self._name).inc(len(withdrawn - self._withdrawn))
        self._withdrawn = withdrawn
        # An unreadable store's steps would seem to have gone, and later be counted again as new.
        if not observed.store_unreadable:
            self._count_stages(observed)

        held, fresh = self._requests, {id(request): request for request in observed.requests}
        before = _phases(held[key] for key in held.keys() - fresh.keys())
        after = _phases(fresh[key] for key in fresh.keys() - held.keys())
        self._requests = fresh
        for uid, phase in after.items() - before.items():
            self._move(uid, before.get(uid), phase, now)
        for uid in before.keys() - after.keys():
            self._begun.pop(uid, None)
        self._tally(before, -1)
        self._tally(after, 1)

    def _count_stages(self, observed: Observed) -> None:
        stages = dict(_stages(observed))
        known = stages if self._stages is None else self._stages
        for stage, seconds in (stages[key] for key in stages.keys() - known.keys()):
            if seconds is None:
                FAILURES.labels(self._name, stage).inc()
            else:
                STAGES.labels(self._name, stage).observe(seconds)
        self._stages = stages

    def _move(
        self, uid: str, old: RepairPhase | None, new: RepairPhase | None, now: datetime
    ) -> None:
        if new in _UNDER_WAY:
            if old not in _UNDER_WAY:
                self._begun[uid] = now
            return
        begun = self._begun.pop(uid, None)
        if new and new.finished:
            OUTCOMES.labels(self._name, new).inc()
        if new is RepairPhase.ACCEPTED and begun:
            DURATION.labels(self._name).observe((now - begun).total_seconds())

    def _tally(self, phases: dict[str, RepairPhase | None], sign: int) -> None:
        for phase, count in Tally(phases.values()).items():
            PHASES.labels(self._name, phase or RepairPhase.PENDING).inc(sign * count)


def _describe(model: ModelSource) -> None:
    name, status = model.name, model.status
    holds = {condition.type for condition in status.conditions if condition.status == "True"}
    READY.labels(name).set("Ready" in holds)
    STALLED.labels(name).set("Stalled" in holds)
    SUSPENDED.labels(name).set(model.spec.suspend)
    WANTED.labels(name).set(model.spec.runtime.replicas)
    RUNNING.labels(name).set(status.ready_replicas)
    SHARDS.labels(name).set(len(status.active_revisions or ()))


def _start_at_zero(name: str) -> None:
    """Creates a model's series at 0, since Prometheus sees no increase in one that begins at 1."""
    for metric in (DURATION, ROLLBACKS, ERRORS, PASSES):
        metric.labels(name)
    for phase in RepairPhase:
        if phase.finished:
            OUTCOMES.labels(name, phase)
    for step in _STEPS:
        FAILURES.labels(name, step)
    for stage in (*_STEPS, "load"):
        STAGES.labels(name, stage)


def _phases(requests: Iterable[RepairRequest]) -> dict[str, RepairPhase | None]:
    return {request.metadata.uid: request.status.phase for request in requests}


def _withdrawn(observed: Observed) -> set[str]:
    return {r.name for r in observed.revisions if r.status.phase is RevisionPhase.WITHDRAWN}


def _stages(observed: Observed) -> Iterator[tuple[object, tuple[str, float | None]]]:
    """Each stage that has ended, with its seconds unless it failed."""
    for files in observed.steps.values():
        if (step := files.step) and (result := files.result):
            seconds = max(0.0, (result.finished_at - step.started_at).total_seconds())
            yield (step.name, step.started_at), (step.task.kind, seconds if result.output else None)
    for revision in observed.revisions:
        if (times := revision.status.seconds) and times.load is not None:
            yield (revision.name, revision.status.trained_at), ("load", times.load)
