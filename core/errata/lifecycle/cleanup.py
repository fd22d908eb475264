"""Removing the steps, revisions and files that nothing needs, and purging deleted text."""

from datetime import timedelta

from errata.lifecycle.model import tuning
from errata.lifecycle.revisions.batching import failed_retrains
from errata.lifecycle.revisions.shards import withdrawn_sources
from errata.lifecycle.state import DeleteRevision, ForgetModel, RemoveFiles, StepFiles, StopJob
from errata.lifecycle.working import WorkingState, work_of
from errata.resources.record import Record
from errata.steps import Prepared, PrepareTask, Trained, TrainTask

# A failed step keeps its Job for this long, so that its log can be read.
_FAILED_STEP_LIFE = timedelta(hours=1)
HISTORY = 10
"""How many of the newest revisions are kept even though nothing needs them."""


def clean(state: WorkingState) -> None:
    """Asks for the removal of whatever this pass has not asked to keep."""
    observed = state.observed
    running = any(engine.spec or engine.replicas for engine in observed.engines)
    left = observed.revisions or observed.jobs or running
    if state.model is None and not state.requests and not left:
        if observed.steps or observed.bases or observed.adapters or observed.record != Record():
            state.actions.append(ForgetModel())
        return
    _remove_steps(state)
    _remove_revisions(state)
    _remove_bases_and_adapters(state)


def _remove_steps(state: WorkingState) -> None:
    observed, uids = state.observed, {request.metadata.uid for request in state.requests}
    for name in sorted({*observed.steps, *observed.jobs}):
        files = observed.steps.get(name, StepFiles(None))
        if work_of(name) in state.wanted_work:
            continue
        # A step that failed because the base was lost is removed at once, so that it does not use
        # up one of the work's attempts.
        kept = state.model and not state.base_lost
        if kept and files.step and files.result and files.result.failure:
            expiry = files.result.finished_at + _FAILED_STEP_LIFE
            if state.now < expiry and uids.issuperset(files.step.holds):
                state.wake(expiry)
                continue
        if name in observed.jobs:
            state.actions.append(StopJob(name))
        if name in observed.steps:
            state.actions.append(RemoveFiles("steps", name))


def _remove_revisions(state: WorkingState) -> None:
    ledgers, held = state.ledgers(), list(state.active_and_previous())
    needed = {
        revision.name
        for revision in (
            *held,
            *state.candidates,
            *(source for revision in held for source in withdrawn_sources(state, revision)),
        )
    }
    # These can still be withdrawn, explain a request's outcome, or count a shard's attempts.
    useful = {
        *list(state.revisions)[-HISTORY:],
        *(repair.introduced_by for revision in held for repair in revision.spec.repairs),
        *(request.status.revision for request in state.requests),
        *(revision.name for failed in failed_retrains(state).values() for revision in failed),
    }
    for name, revision in state.revisions.items():
        if name not in needed and (name not in useful or ledgers.holds_deleted(revision)):
            state.actions.append(DeleteRevision(revision))


def _remove_bases_and_adapters(state: WorkingState) -> None:
    observed = state.observed
    keep = {state.fingerprint, *observed.asleep.adapters}
    keep |= {
        revision.digest for revision in state.active_and_previous() if not revision.status.damage
    }
    keep |= {candidate.digest or candidate.status.resumed_from for candidate in state.candidates}
    keep |= tuning.kept(state)
    if state.outgoing and state.outgoing.status.base:
        keep.add(state.outgoing.status.base.fingerprint)
    # A replica that restarts loads its files again.
    for holder in (
        holder for engine in observed.engines for holder in (engine.spec, *engine.replicas)
    ):
        if holder:
            keep |= {holder.files.fingerprint, *holder.files.adapters}
    for files in observed.steps.values():
        match files.result.output if files.result else None:
            case Prepared(base=base):
                keep.add(base.fingerprint)
            case Trained(adapter=adapter):
                keep.add(adapter.digest)
        running = files.step.task if files.step and not files.result else None
        if isinstance(running, PrepareTask | TrainTask):
            # The step publishes its files before its result names them, so they look unused.
            return
    state.actions += [RemoveFiles("bases", name) for name in sorted(observed.bases - keep)]
    state.actions += [RemoveFiles("adapters", name) for name in sorted(observed.adapters - keep)]
