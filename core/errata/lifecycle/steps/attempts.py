"""Running one piece of work as a bounded series of steps."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import timedelta
from typing import TypeVar

from errata.lifecycle.state import FailStep, RemoveFiles, StartStep, StopJob
from errata.lifecycle.steps import gpus
from errata.lifecycle.working import WorkingState
from errata.resources import ModelSource, digest_of
from errata.resources.reasons import Reason
from errata.steps import EvidenceTask, Failure, Output, Result, Step, Task

ATTEMPTS = 3
_BACKOFF = timedelta(seconds=5)
_YIELDING = Failure(reason=Reason.YIELDING, message="An engine is giving up its GPU.")

_ENGINE_GONE = (Reason.ENGINE_UNREACHABLE, Reason.ENGINE_ERROR, Reason.ADAPTER_NOT_LOADED)
# These failures are not the step's fault and end without an edit, so they use up no attempt.
_STORE_TROUBLES = (Reason.STORE_FULL, Reason.STORE_READ_ONLY, Reason.STORE_UNREACHABLE)
_STORE_BACKOFF = timedelta(seconds=30)

_O = TypeVar("_O", bound=Output)


@dataclass(frozen=True)
class Waiting:
    """The outcome of work whose step is still running, or has yet to start."""

    step: str
    trouble: Failure | None = None

    def report(self, reason: str, doing: str) -> tuple[str, str]:
        """Returns a reason and message for a status. Any trouble's reason replaces the given
        one."""
        message = f"{doing} (step {self.step})."
        if self.trouble is None:
            return reason, message
        return self.trouble.reason, f"{message} {self.trouble.message}"


def store_failure(state: WorkingState) -> Failure | None:
    """Says why the store cannot be written, whether the operator or a wanted step found that."""
    results = (files.result for files in state.wanted_steps() if files.result)
    failures = (result.failure for result in results if result.failure)
    met = (failure for failure in failures if failure.reason in _STORE_TROUBLES)
    return state.observed.store_failure or next(met, None)


def run(
    state: WorkingState,
    model: ModelSource,
    work: str,
    task: Callable[[], Task | None],
    expected: type[_O],
    holds: Iterable[str] = (),
) -> _O | Failure | Waiting:
    """Starts, watches or retries the work's step, and returns its output once there is one.

    Call this in every pass for as long as the work is wanted, or its steps are cleaned up. `task`
    gives the input of a new attempt, or None if one cannot start yet. `holds` has the UIDs of the
    requests whose text is in the task. A Failure is returned only when no attempt is left, or
    another would fail the same way.
    """
    state.wanted_work.add(work)
    failure, not_before = None, state.now
    for attempt in range(1, ATTEMPTS + 1):
        name = f"{work}-{attempt}"
        files = state.observed.steps.get(name)
        if files is None:
            if state.observed.store_failure:
                return Waiting(name, state.observed.store_failure)
            if state.now < not_before:
                state.wake(not_before)
            elif name in state.observed.jobs:
                state.actions.append(StopJob(name))  # Left from earlier work of the same name.
            elif ready := task():
                deadline = state.now + timedelta(seconds=model.spec.training.deadline_seconds)
                step = Step(
                    name=name,
                    started_at=state.now,
                    deadline=deadline,
                    holds=[*holds],
                    task=ready,
                    gpu=gpus.allowed(model, ready.kind, attempt),
                    engine=_engine(state) if hasattr(ready, "engines") else None,
                )
                state.actions.append(StartStep(model, step))
            return Waiting(name, _earlier(failure))
        if files.step is None or _interrupted(state, files.step, files.result):
            _discard(state, name)
            return Waiting(name, state.observed.store_failure)
        if trouble := _await_store(state, files.step, files.result):
            return Waiting(name, trouble)
        if files.result is None:
            return Waiting(name, _watch(state, model, files.step) or _earlier(failure))
        if isinstance(files.result.output, expected):
            return files.result.output
        failure = files.result.failure or _no_result(name)
        if failure.permanent:
            break
        not_before = files.result.finished_at + _BACKOFF * attempt**2
    assert failure is not None
    return failure


def last(state: WorkingState, work: str) -> tuple[Step, Result]:
    """Returns the step and result of the attempt that ended the work."""
    attempts = (state.observed.steps.get(f"{work}-{n}") for n in range(ATTEMPTS, 0, -1))
    return next(
        (files.step, files.result) for files in attempts if files and files.step and files.result
    )


def seconds(state: WorkingState, work: str) -> float:
    """Returns how long the work's last attempt took."""
    step, result = last(state, work)
    return round(max(0.0, (result.finished_at - step.started_at).total_seconds()), 2)


def _discard(state: WorkingState, name: str) -> None:
    """Removes a step that failed through no fault of its own, so that the attempt is not
    counted."""
    if name in state.observed.jobs:
        state.actions.append(StopJob(name))
    state.actions.append(RemoveFiles("steps", name))


def _await_store(state: WorkingState, step: Step, result: Result | None) -> Failure | None:
    """Returns the store's failure if that holds the step up, and retries the step in time."""
    if result is None:
        job = state.observed.jobs.get(step.name)
        if state.observed.store_failure and (job is None or job.ended):
            _discard(state, step.name)
        return state.observed.store_failure
    if result.failure is None or result.failure.reason not in _STORE_TROUBLES:
        return None
    # The longer the step ran, the longer the pause, because each try may fetch a whole model in
    # vain.
    again = result.finished_at + _STORE_BACKOFF + (result.finished_at - step.started_at)
    if state.now < again:
        state.wake(again)
    else:
        _discard(state, step.name)
    return result.failure


def _engine(state: WorkingState) -> str:
    spec = state.engine.spec
    return digest_of(spec.files, spec.runtime.model_dump(exclude={"replicas"})) if spec else ""


def _interrupted(state: WorkingState, step: Step, result: Result | None) -> bool:
    """Whether the step was cut off because its engine is being replaced."""
    if step.engine is None or step.engine == _engine(state):
        return False
    if result is None:
        return not isinstance(step.task, EvidenceTask)  # Most readings do without the engine.
    return result.failure is not None and result.failure.reason in _ENGINE_GONE


def _earlier(failure: Failure | None) -> Failure | None:
    if failure is None:
        return None
    return Failure(reason=failure.reason, message=f"The attempt before failed: {failure.message}")


def _no_result(name: str) -> Failure:
    return Failure(reason=Reason.RESULT_MISSING, message=f"Step {name} ended without a result.")


def _watch(state: WorkingState, model: ModelSource, step: Step) -> Failure | None:
    """Looks after a step that has no result yet, and returns what troubles it, if anything does."""
    job = state.observed.jobs.get(step.name)
    trouble = job.trouble if job else None
    if job and job.ended and (trouble or state.now < step.deadline):
        failure = trouble or _no_result(step.name)
    elif state.now >= step.deadline:
        state.actions.append(StopJob(step.name))
        failure = _overdue(step, trouble)
    elif in_vain := gpus.yielded_in_vain(state.engine, step, job):
        state.actions.append(StopJob(step.name))
        failure = in_vain
    else:
        state.wake(step.deadline)
        if step.gpu and gpus.share(state, model, step, job):
            return None
        if job is None:
            state.actions.append(StartStep(model, step))
        elif trouble and job.outdated:
            state.actions.append(StopJob(step.name))
        return _YIELDING if job and job.needs_gpu and step.yields else trouble
    state.actions.append(FailStep(step.name, Result(finished_at=state.now, failure=failure)))
    return failure


def _overdue(step: Step, trouble: Failure | None) -> Failure:
    if trouble:
        # The platform has been retrying for the whole of the deadline already.
        return trouble.model_copy(update={"permanent": True})
    seconds = (step.deadline - step.started_at).total_seconds()
    return Failure(
        reason=Reason.DEADLINE_EXCEEDED,
        message=f"Step {step.name} did not finish in {seconds:.0f} s. "
        "Raise the ModelSource's spec.training.deadlineSeconds if it needs longer.",
    )
