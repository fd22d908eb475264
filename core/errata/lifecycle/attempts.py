"""Running one piece of work as a bounded series of steps."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import timedelta
from typing import TypeVar

from errata.lifecycle import gpus
from errata.lifecycle.draft import Draft
from errata.lifecycle.state import FailStep, RemoveFiles, StartStep, StopJob
from errata.resources import ModelSource, digest_of
from errata.steps import EvidenceTask, Failure, Output, Result, Step, Task

ATTEMPTS = 3
_BACKOFF = timedelta(seconds=5)
_YIELDING = Failure(reason="Yielding", message="An engine is giving up its GPU.")

_ENGINE_GONE = ("EngineUnreachable", "EngineError", "AdapterNotLoaded")
# What a step may meet with through no fault of its own, and what passes without an edit.
_STORE_TROUBLES = ("StoreFull", "StoreReadOnly", "StoreUnreachable")
_STORE_BACKOFF = timedelta(seconds=30)

_O = TypeVar("_O", bound=Output)


@dataclass(frozen=True)
class Waiting:
    step: str
    trouble: Failure | None = None

    def report(self, reason: str, doing: str) -> tuple[str, str]:
        """A reason and message for status; the trouble, if there is any, takes the reason."""
        message = f"{doing} (step {self.step})."
        if self.trouble is None:
            return reason, message
        return self.trouble.reason, f"{message} {self.trouble.message}"


def work_of(step: str) -> str:
    return step.rpartition("-")[0]


def run(
    draft: Draft,
    model: ModelSource,
    work: str,
    task: Callable[[], Task | None],
    expected: type[_O],
    holds: Iterable[str] = (),
) -> _O | Failure | Waiting:
    """Move the work on. `task` gives the input of a new attempt, or None if it cannot start yet."""
    draft.works.add(work)
    failure, not_before = None, draft.now
    for attempt in range(1, ATTEMPTS + 1):
        name = f"{work}-{attempt}"
        files = draft.observed.steps.get(name)
        if files is None:
            if draft.observed.trouble:
                return Waiting(name, draft.observed.trouble)
            if draft.now < not_before:
                draft.wake(not_before)
            elif name in draft.observed.jobs:
                draft.actions.append(StopJob(name))  # Left from earlier work of the same name.
            elif ready := task():
                deadline = draft.now + timedelta(seconds=model.spec.training.deadline_seconds)
                step = Step(
                    name=name,
                    started_at=draft.now,
                    deadline=deadline,
                    holds=[*holds],
                    task=ready,
                    gpu=gpus.allowed(model, ready, attempt),
                    engine=_engine(draft) if hasattr(ready, "engines") else None,
                )
                draft.actions.append(StartStep(model, step))
            return Waiting(name, _earlier(failure))
        if files.step is None or _interrupted(draft, files.step, files.result):
            _discard(draft, name)
            return Waiting(name, draft.observed.trouble)
        if trouble := _await_store(draft, files.step, files.result):
            return Waiting(name, trouble)
        if files.result is None:
            return Waiting(name, _watch(draft, model, files.step) or _earlier(failure))
        if isinstance(files.result.output, expected):
            return files.result.output
        failure = files.result.failure or _no_result(name)
        if failure.permanent:
            break
        not_before = files.result.finished_at + _BACKOFF * attempt**2
    assert failure is not None
    return failure


def last(draft: Draft, work: str) -> tuple[Step, Result]:
    """The attempt that ended the work."""
    attempts = (draft.observed.steps.get(f"{work}-{n}") for n in range(ATTEMPTS, 0, -1))
    return next((each.step, each.result) for each in attempts if each and each.step and each.result)


def seconds(draft: Draft, work: str) -> float:
    step, result = last(draft, work)
    return round(max(0.0, (result.finished_at - step.started_at).total_seconds()), 2)


def _discard(draft: Draft, name: str) -> None:
    """No fault of its own, so the attempt is made anew and not counted."""
    if name in draft.observed.jobs:
        draft.actions.append(StopJob(name))
    draft.actions.append(RemoveFiles("steps", name))


def _await_store(draft: Draft, step: Step, result: Result | None) -> Failure | None:
    """The store's trouble, if that is what holds the step up."""
    if result is None:
        job = draft.observed.jobs.get(step.name)
        if draft.observed.trouble and (job is None or job.ended):
            _discard(draft, step.name)
        return draft.observed.trouble
    if result.failure is None or result.failure.reason not in _STORE_TROUBLES:
        return None
    draft.store_trouble = draft.store_trouble or result.failure
    # The longer it ran, the longer it rests: it may have fetched a whole model in vain.
    again = result.finished_at + _STORE_BACKOFF + (result.finished_at - step.started_at)
    if draft.now < again:
        draft.wake(again)
    else:
        _discard(draft, step.name)
    return result.failure


def _engine(draft: Draft) -> str:
    spec = draft.engine.spec
    return digest_of(spec.files, spec.runtime.model_dump(exclude={"replicas"})) if spec else ""


def _interrupted(draft: Draft, step: Step, result: Result | None) -> bool:
    """Whether its engine has been told to make way for another."""
    if step.engine is None or step.engine == _engine(draft):
        return False
    if result is None:
        return not isinstance(step.task, EvidenceTask)  # Most readings do without the engine.
    return result.failure is not None and result.failure.reason in _ENGINE_GONE


def _earlier(failure: Failure | None) -> Failure | None:
    if failure is None:
        return None
    return Failure(reason=failure.reason, message=f"The attempt before failed: {failure.message}")


def _no_result(name: str) -> Failure:
    return Failure(reason="ResultMissing", message=f"Step {name} ended without a result.")


def _watch(draft: Draft, model: ModelSource, step: Step) -> Failure | None:
    """Look after a step that has no result yet, and return what troubles it."""
    job = draft.observed.jobs.get(step.name)
    trouble = job.trouble if job else None
    if job and job.ended and (trouble or draft.now < step.deadline):
        failure = trouble or _no_result(step.name)
    elif draft.now >= step.deadline:
        draft.actions.append(StopJob(step.name))
        failure = _overdue(step, trouble)
    elif in_vain := gpus.yielded_in_vain(draft.engine, step, job):
        draft.actions.append(StopJob(step.name))
        failure = in_vain
    else:
        draft.wake(step.deadline)
        if step.gpu and gpus.share(draft, model, step, job):
            return None
        if job is None:
            draft.actions.append(StartStep(model, step))
        elif trouble and job.outdated:
            draft.actions.append(StopJob(step.name))
        return _YIELDING if job and job.needs_gpu and step.yields else trouble
    draft.actions.append(FailStep(step.name, Result(finished_at=draft.now, failure=failure)))
    return failure


def _overdue(step: Step, trouble: Failure | None) -> Failure:
    if trouble:
        # The platform has been retrying for the whole of the deadline already.
        return trouble.model_copy(update={"permanent": True})
    seconds = (step.deadline - step.started_at).total_seconds()
    return Failure(
        reason="DeadlineExceeded",
        message=f"Step {step.name} did not finish in {seconds:.0f} s. "
        "Raise the ModelSource's spec.training.deadlineSeconds if it needs longer.",
    )
