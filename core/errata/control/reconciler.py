"""Observe, plan, apply: the loop that runs the lifecycle on a platform.

`Reconciler.reconcile` is one pass for one model. It reads the resources, Jobs, engines and store,
has `lifecycle/plan.py` decide what to do, and applies the actions in order.
"""

import asyncio
import logging
import re
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Protocol, assert_never

from errata import logs
from errata.control.custody import Custody, Home
from errata.control.incremental import Planner
from errata.control.metrics import Meter
from errata.control.store_watch import StoreWatch
from errata.engines.state import ENGINE_INDEXES, EngineSpec, EngineState
from errata.errors import ErrataError
from errata.lifecycle import state
from errata.lifecycle.state import Action, Job, Observed, Upcoming
from errata.resources import AdapterRevision, AnyResource, ExamStatus, ModelSource, RepairRequest
from errata.resources.common import NAME_PATTERN
from errata.resources.reasons import Reason
from errata.steps import Result, Step, StepError
from errata.store import stored_models

log = logging.getLogger(__name__)

_RESYNC_SECONDS = 60.0
_PASS_SECONDS = 300.0
_LISTING_SECONDS = 300.0
_SWEEP_INTERVAL = timedelta(minutes=10)


class Conflict(ErrataError):
    """A resource changed since it was observed."""


class Platform(Protocol):
    """Keeps resources, runs steps and keeps engines running. It holds no repair logic.

    The operator implements it on Kubernetes, and `errata serve` on one machine.
    """

    async def resources(
        self, model: str
    ) -> tuple[ModelSource | None, Sequence[AdapterRevision], Sequence[RepairRequest]]:
        """Returns a model's ModelSource, revisions and requests.

        They must be read in that order, so that no revision is seen without the requests that it
        came from.
        """

    async def model_source(self, name: str) -> ModelSource | None:
        """Returns another model's ModelSource, such as the judge of the one being reconciled."""

    async def write_status(self, resource: AnyResource) -> None:
        """Writes a status. Raises Conflict if the resource has changed since it was read."""

    async def announce(self, resource: AnyResource, kind: str, reason: str, message: str) -> None:
        """Tells people of a change, as a Kubernetes Event does. `kind` is Normal or Warning."""

    async def create_revision(self, revision: AdapterRevision) -> None: ...
    async def delete_revision(self, revision: AdapterRevision) -> None: ...

    async def jobs(self, name: str, model: ModelSource | None) -> Mapping[str, Job]: ...
    async def start_job(self, model: ModelSource, step: Step) -> None: ...
    async def stop_job(self, name: str) -> None: ...
    async def stand_by(self, model: ModelSource, upcoming: Sequence[Upcoming]) -> None:
        """Gets ready for these steps and no others, if that makes them start sooner."""

    async def engine(self, name: str, model: ModelSource | None, engine_index: int) -> EngineState:
        """Reports on one of the model's two engines."""

    async def run_engine(self, model: ModelSource, spec: EngineSpec, engine_index: int) -> None: ...
    async def stop_engine(self, name: str, engine_index: int) -> None: ...
    async def yield_gpu(self, name: str, engine_index: int) -> None:
        """Ends one of the engine's replicas, so that a waiting step can take its GPU."""


class Reconciler:
    """Runs passes of the lifecycle for every model, whenever something may have changed.

    Each model has one worker, so that its promotions never race each other.
    """

    def __init__(self, platform: Platform, store_root: Path, home: Home) -> None:
        self._home = home
        self._platform = platform
        self._root = store_root
        self._changed: asyncio.Queue[str] = asyncio.Queue()
        self._workers: dict[str, asyncio.Event] = {}
        """By a model's name, the event that wakes its worker."""
        self._watches: dict[str, StoreWatch] = {}
        self._custodies: dict[str, Custody] = {}
        self._planners: dict[str, Planner] = {}
        self._swept: dict[str, datetime] = {}
        self._judges: dict[str, str] = {}
        """By a model's name, the other ModelSource that it names as its judge."""
        self._exams: dict[str, ExamStatus | None] = {}
        """The exam's result of every ModelSource, as last seen."""
        self._meter = Meter()

    def notice(self, model: str) -> None:
        """Asks for a pass, because something about this model may have changed."""
        self._changed.put_nowait(model)

    async def run(self) -> None:
        """Starts or wakes the worker of each model that is noticed, until it is cancelled."""
        async with self._meter, asyncio.TaskGroup() as workers:
            workers.create_task(self._notice_stored())
            while True:
                model = await self._changed.get()
                if model not in self._workers:
                    self._workers[model] = asyncio.Event()
                    with logs.about(model=model):
                        workers.create_task(self._work(model))
                self._workers[model].set()

    async def _notice_stored(self) -> None:
        """Notices, every few minutes, each model that has files in the store.

        Nothing else finds the files whose resources are gone, which must be removed or reported.
        """
        failures = 0
        while True:
            try:
                stored = await asyncio.to_thread(stored_models, self._root)
            except Exception as error:
                failures += 1
                await _back_off("Listing the store", error, failures)
                continue
            failures = 0
            for model in sorted({*stored, *self._home.unexplained} - self._workers.keys()):
                if re.fullmatch(NAME_PATTERN, model):
                    self.notice(model)
            await asyncio.sleep(_LISTING_SECONDS)

    async def _work(self, name: str) -> None:
        watching = asyncio.create_task(self._watch(name).run(self._workers[name].set))
        try:
            await self._pass_after_pass(name)
        finally:
            watching.cancel()

    async def _pass_after_pass(self, name: str) -> None:
        """Reconciles a model until nothing is left of it, and backs off after a failure."""
        changed, failures = self._workers[name], 0
        while True:
            changed.clear()
            started = time.monotonic()
            try:
                async with asyncio.timeout(_PASS_SECONDS):
                    pause = await self.reconcile(name, datetime.now(UTC))
                failures = 0
                self._meter.passed(name, time.monotonic() - started)
            except Conflict:
                pause = 0.1
            except Exception as error:
                failures += 1
                self._meter.failed(name)
                await _back_off(f"Reconciling {name}", error, failures)
                continue
            if pause is None and not changed.is_set():
                del self._workers[name], self._watches[name], self._custodies[name]
                return
            with suppress(TimeoutError):
                await asyncio.wait_for(changed.wait(), pause)

    async def reconcile(self, name: str, now: datetime) -> float | None:
        """Makes one pass for a model.

        Returns the seconds until the next, or None if the model has no resources or files left.
        """
        custody = self._custody(name)
        observed = await custody.screen(await self.observe(name))
        self._meter.observed(observed, now)
        if custody.owns and not observed.store_unreadable:
            await self._sweep(observed, now)
        # Planning runs in a thread, because the first pass over thousands of repairs would stall
        # local mode's gateway, which shares this event loop.
        planner = self._planners.pop(name, None) or Planner()
        plan = await asyncio.to_thread(planner.plan, observed, now)
        if observed != Observed(name):
            self._planners[name] = planner
        actions = await custody.permitted(plan.actions)
        for action in actions:
            try:
                await self.apply(name, action)
                # Local mode's writes never await anything, so its gateway needs this turn to run.
                await asyncio.sleep(0)
            except Conflict:
                raise
            except Exception as error:
                if observed.model:
                    message = f"{type(action).__name__} failed, and will be tried again: {error}"
                    await self._platform.announce(
                        observed.model, "Warning", Reason.ACTION_FAILED, message
                    )
                raise
        if observed.model:
            await self._platform.stand_by(observed.model, plan.upcoming if custody.owns else ())
        if observed.store_unreadable and observed.store_failure:
            raise StepError(observed.store_failure.reason, observed.store_failure.message)
        if actions:
            return 0.05
        if observed == Observed(name):
            # The ownership marker is still there if the model never had any other files.
            if custody.owns:
                await self.apply(name, state.ForgetModel())
            return None
        until = (plan.wake_at - now).total_seconds() if plan.wake_at else _RESYNC_SECONDS
        return min(until, _RESYNC_SECONDS)

    async def observe(self, name: str) -> Observed:
        """Reads everything that a pass needs to know of a model."""
        model, revisions, requests = await self._platform.resources(name)
        engines = tuple(
            [
                await self._platform.engine(name, model, engine_index)
                for engine_index in ENGINE_INDEXES
            ]
        )
        # Jobs are read before results, and results before bases and adapters. A step finishes them
        # in the opposite order, so one that has ended cannot seem to have left nothing.
        jobs = await self._platform.jobs(name, model)
        # These must be tuples, or a model with nothing left would not equal `Observed(name)`.
        observed = Observed(name, model, tuple(requests), tuple(revisions), jobs, engines)
        return await self._watch(name).observe(await self._with_judge(observed))

    async def _with_judge(self, observed: Observed) -> Observed:
        """Adds the model's judge, and whether the model is another's judge, to an observation."""
        self._notice_judging(observed.name, observed.model)
        if observed.model is None:
            return observed
        observed = replace(observed, judges_for_others=observed.name in self._judges.values())
        if (name := self._judges.get(observed.name)) is None:
            return observed
        engines = tuple(
            [
                await self._platform.engine(name, None, engine_index)
                for engine_index in ENGINE_INDEXES
            ]
        )
        judge = await self._platform.model_source(name)
        return replace(observed, judge=judge, judge_engines=engines)

    def _notice_judging(self, name: str, model: ModelSource | None) -> None:
        """Wakes a model that has just been named as a judge, and those whose judge has changed."""
        before = self._judges.pop(name, None)
        if model and (judge := model.judge_name) and judge != name:
            self._judges[name] = judge
            if judge != before:
                self.notice(judge)
        seen = name in self._exams, self._exams.pop(name, None)
        if model:
            self._exams[name] = model.exam
        if seen != (name in self._exams, self._exams.get(name)):
            for other, judge in self._judges.items():
                if judge == name:
                    self.notice(other)

    def _watch(self, name: str) -> StoreWatch:
        if name not in self._watches:
            self._watches[name] = StoreWatch(self._root, name)
        return self._watches[name]

    def _custody(self, name: str) -> Custody:
        if name not in self._custodies:
            self._custodies[name] = Custody(self._home, self._watch(name), name)
        return self._custodies[name]

    async def _sweep(self, observed: Observed, now: datetime) -> None:
        """Removes, every few minutes, what crashed uploads have left in the store."""
        name = observed.name
        # An upload in progress looks like one that crashed, so no step may be running. None can
        # start meanwhile, because only this worker starts them.
        unfinished = any(files.step and not files.result for files in observed.steps.values())
        if unfinished or not all(job.ended for job in observed.jobs.values()):
            return
        if observed == Observed(name):
            self._swept.pop(name, None)
        elif name in self._swept and now < self._swept[name] + _SWEEP_INTERVAL:
            return
        else:
            self._swept[name] = now
        try:
            await asyncio.to_thread(self._watch(name).store.sweep, self._custody(name).keeps)
        except StepError as error:
            log.warning("Leftovers of %s stay in the store for now: %s", name, error)

    async def apply(self, name: str, action: Action) -> None:
        """Carries out one action of a plan."""
        platform, watch = self._platform, self._watch(name)
        match action:
            case state.WriteStatus(resource, event):
                await platform.write_status(resource)
                if event:
                    reason, message = resource.status.reason, resource.status.message
                    with logs.about(**_fields(resource)):
                        await platform.announce(resource, event, reason or "", message or "")
            case state.WriteRecord(record):
                await watch.write(lambda store: store.write_record(record))
            case state.CreateRevision(revision):
                await platform.create_revision(revision)
            case state.DeleteRevision(revision):
                await platform.delete_revision(revision)
            case state.StartStep(model, step):
                await watch.write(lambda store: store.write_step(step))
                try:
                    await platform.start_job(model, step)
                except StepError as error:
                    result = Result(finished_at=datetime.now(UTC), failure=error.failure)
                    await watch.write(lambda store: store.write_result(step.name, result))
            case state.StopJob(job):
                await platform.stop_job(job)
            case state.FailStep(job, result):
                await watch.write(lambda store: store.write_result(job, result))
            case state.RunEngine(model, spec, engine_index):
                await platform.run_engine(model, spec, engine_index)
            case state.StopEngine(engine_index):
                await platform.stop_engine(name, engine_index)
            case state.YieldGpu(step, engine_index):
                await watch.write(lambda store: store.write_step(step))
                await platform.yield_gpu(name, engine_index)
            case state.RemoveFiles(area, directory):
                await asyncio.to_thread(watch.store.remove, area, directory)
            case state.ForgetModel():
                await asyncio.to_thread(watch.store.remove_all, self._custody(name).keeps)
            case _:
                assert_never(action)


def _fields(resource: AnyResource) -> dict[str, str | None]:
    if isinstance(resource, RepairRequest):
        return {"repair": resource.name, "revision": resource.status.revision}
    return {"revision": resource.name} if isinstance(resource, AdapterRevision) else {}


async def _back_off(work: str, error: Exception, failures: int) -> None:
    log.error("%s failed: %s", work, error, exc_info=not isinstance(error, StepError))
    await asyncio.sleep(min(2.0 ** min(failures, 6) / 4, 15))
