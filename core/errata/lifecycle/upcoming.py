"""Foreseeing an urgent repair's next steps, so that a platform can start their pods early.

A pod takes seconds to start and to import its libraries, which is longer than most steps work.
Nothing depends on the forecast: a step that was not foreseen starts as usual, and a pod whose step
does not come is removed.
"""

from collections.abc import Iterator

from errata.engines.state import EngineState, Replica
from errata.lifecycle.revisions.batching import revision_name
from errata.lifecycle.revisions.candidate import work_name
from errata.lifecycle.state import Job, StartStep, Upcoming
from errata.lifecycle.steps import gpus, priority
from errata.lifecycle.working import WorkingState
from errata.resources import ModelSource, RepairPhase
from errata.steps import UpcomingKind


def foresee(state: WorkingState) -> list[Upcoming]:
    """Returns the first attempts that are likely to start next.

    There are none while a step or an engine is held up, which may be for want of the room that
    they would take.
    """
    model, fingerprint = state.model, state.fingerprint
    if model is None or fingerprint is None or model.spec.suspend or _held_up(state):
        return []
    starting = {action.step.name for action in state.actions if isinstance(action, StartStep)}
    return [
        Upcoming(name, kind, gpus.allowed(model, kind, attempt=1), fingerprint)
        for work, kind in _next_work(state, model)
        if (name := f"{work}-1") not in state.observed.steps and name not in starting
    ]


def _next_work(state: WorkingState, model: ModelSource) -> Iterator[tuple[str, UpcomingKind]]:
    before_a_revision = (RepairPhase.GROUNDING, RepairPhase.TRAINING)
    if any(priority.lane(state, phase, bulk=False) for phase in before_a_revision):
        yield work_name(revision_name(model, state.last_revision + 1), "train"), "train"
    for revision in state.candidates:
        if revision.validated or not priority.urgent(state, revision):
            continue
        resumed = revision.status.resumed
        if revision.status.adapter is None:
            yield work_name(revision.name, "train", resumed), "train"
        # An engine that restarts needs room for its new replica, and that comes first.
        rolling = (revision.digest in replica.files.adapters for replica in state.engine.replicas)
        if not model.spec.runtime.restarts_to_load or any(rolling):
            yield work_name(revision.name, "validate", resumed), "validate"


def _held_up(state: WorkingState) -> bool:
    observed = state.observed
    running = (job for job in observed.jobs.values() if not job.ended)
    replicas = (replica for engine in observed.engines for replica in engine.replicas)
    parts: list[Job | EngineState | Replica] = [*running, *observed.engines, *replicas]
    troubled = any(part.trouble for part in parts)
    return troubled or state.base_lost or observed.store_failure is not None
