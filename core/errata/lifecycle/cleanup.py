"""Removing the steps, revisions and files that nothing needs, and purging deleted text."""

from datetime import timedelta

from errata.lifecycle import tuning
from errata.lifecycle.attempts import work_of
from errata.lifecycle.batching import failed_retrains
from errata.lifecycle.draft import Draft
from errata.lifecycle.shards import withdrawn_sources
from errata.lifecycle.state import DeleteRevision, ForgetModel, RemoveFiles, StepFiles, StopJob
from errata.record import Record
from errata.steps import Prepared, PrepareTask, Trained, TrainTask

# A failed step keeps its Job for this long, so that its log can be read.
_FAILED_STEP_LIFE = timedelta(hours=1)
HISTORY = 10


def clean(draft: Draft) -> None:
    observed = draft.observed
    running = any(engine.spec or engine.replicas for engine in observed.engines)
    left = observed.revisions or observed.jobs or running
    if draft.model is None and not draft.requests and not left:
        if observed.steps or observed.bases or observed.adapters or observed.record != Record():
            draft.actions.append(ForgetModel())
        return
    _steps(draft)
    _revisions(draft)
    _artifacts(draft)


def _steps(draft: Draft) -> None:
    observed, uids = draft.observed, {request.metadata.uid for request in draft.requests}
    for name in sorted({*observed.steps, *observed.jobs}):
        files = observed.steps.get(name, StepFiles(None))
        if work_of(name) in draft.works:
            continue
        # What failed for want of the base must not count against the next attempt.
        kept = draft.model and not draft.base_lost
        if kept and files.step and files.result and files.result.failure:
            expiry = files.result.finished_at + _FAILED_STEP_LIFE
            if draft.now < expiry and uids.issuperset(files.step.holds):
                draft.wake(expiry)
                continue
        if name in observed.jobs:
            draft.actions.append(StopJob(name))
        if name in observed.steps:
            draft.actions.append(RemoveFiles("steps", name))


def _revisions(draft: Draft) -> None:
    ledgers, held = draft.ledgers(), list(draft.held())
    needed = {
        revision.name
        for revision in (
            *held,
            *draft.candidates,
            *(source for each in held for source in withdrawn_sources(draft, each)),
        )
    }
    # These can still be withdrawn, explain a request's outcome, or count a shard's attempts.
    useful = {
        *list(draft.revisions)[-HISTORY:],
        *(repair.introduced_by for each in held for repair in each.spec.repairs),
        *(request.status.revision for request in draft.requests),
        *(each.name for failed in failed_retrains(draft).values() for each in failed),
    }
    for name, revision in draft.revisions.items():
        if name not in needed and (name not in useful or ledgers.holds_deleted(revision)):
            draft.actions.append(DeleteRevision(revision))


def _artifacts(draft: Draft) -> None:
    observed = draft.observed
    keep = {draft.fingerprint, *observed.asleep.adapters}
    keep |= {each.digest for each in draft.held() if not each.status.damage}
    keep |= {each.digest or each.status.resumed_from for each in draft.candidates}
    keep |= tuning.kept(draft)
    if draft.outgoing and draft.outgoing.status.base:
        keep.add(draft.outgoing.status.base.fingerprint)
    # A replica that restarts loads its files again.
    for holder in (each for engine in observed.engines for each in (engine.spec, *engine.replicas)):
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
            return  # It publishes its files before it names them in its result.
    draft.actions += [RemoveFiles("bases", name) for name in sorted(observed.bases - keep)]
    draft.actions += [RemoveFiles("adapters", name) for name in sorted(observed.adapters - keep)]
