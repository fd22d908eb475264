"""What happens to a request that is neither served nor in a candidate.

It waits for something, is queued for another try, or ends unsuccessfully.
"""

from errata.lifecycle.requests import answers, context
from errata.lifecycle.requests.answers import Hindrance
from errata.lifecycle.requests.entries import grounded_for
from errata.lifecycle.requests.retry_keys import RetryKeys
from errata.lifecycle.requests.transitions import give_up, queue, set_phase
from errata.lifecycle.steps.attempts import ATTEMPTS
from errata.lifecycle.working import WorkingState
from errata.resources import (
    RETRY_ANNOTATION,
    AdapterRevision,
    RepairPhase,
    RepairRequest,
    RevisionPhase,
)
from errata.resources.reasons import Reason

# One request can cause these failures for its whole batch, so the batch is split to find it. Any
# other failure would only happen again to each half.
_WORTH_SPLITTING = {
    Reason.OUT_OF_MEMORY,
    Reason.DEADLINE_EXCEEDED,
    Reason.CRASHED,
    Reason.LOAD_FAILED,
}
# The store caused these failures, so the same training may well succeed if it is repeated.
_WORTH_REPEATING = {Reason.ADAPTER_CORRUPT, Reason.ADAPTER_MISSING}


def settle_waiting(state: WorkingState, request: RepairRequest, retry_keys: RetryKeys) -> None:
    """Sets the phase of a request that is neither served nor in a candidate."""
    model, status, phase = state.model, request.status, request.status.phase
    postponed = state.outgoing is not None and request.metadata.uid not in state.carried
    if phase and phase.unsuccessful:
        if (
            state.fingerprint is None
            or postponed
            or status.scheduling.basis == retry_keys.of(request)
        ):
            return
        status.scheduling.basis = status.scheduling.batch_limit = status.scheduling.new_shard = None
    grounded = phase in (RepairPhase.TRAINING, RepairPhase.VALIDATING)
    if grounded and model and status.scheduling.grounded_for == grounded_for(state, model, request):
        if status.revision:
            _conclude(state, request, state.revisions.get(status.revision))
        elif (failure := state.observed.store_failure) and not status.bulk:
            set_phase(request, RepairPhase.TRAINING, failure.reason, failure.message)
        elif status.reason != Reason.QUEUED:
            queue(request)
        return

    status.revision = status.thoughts = status.scheduling.grounded_for = None
    hindrance = (
        _impossible(state, request)
        or answers.hindrance(state, request)
        or _not_now(state, request, postponed=postponed)
        or context.hindrance(request)
    )
    if hindrance and hindrance.phase.unsuccessful:
        give_up(state, request, hindrance.phase, hindrance.reason, hindrance.message)
    elif hindrance:
        set_phase(request, hindrance.phase, hindrance.reason, hindrance.message)
    elif phase is not RepairPhase.GROUNDING:
        set_phase(request, RepairPhase.PENDING, Reason.QUEUED, "Waiting for the next batch.")


def _impossible(state: WorkingState, request: RepairRequest) -> Hindrance | None:
    """Says why the base cannot take this repair at all, if it cannot."""
    model = state.model
    if model is None or (base := model.status.base) is None or not model.prepared:
        return None
    if base.unrepairable:
        message = f"ModelSource {model.name} cannot be repaired. {base.unrepairable.message}"
        if base.outdated_finding:
            message += (
                " An earlier release found that. To have the base prepared again, change the "
                f"ModelSource's annotation {RETRY_ANNOTATION} or, in local mode, restart."
            )
        return Hindrance(RepairPhase.SKIPPED, Reason.NOT_REPAIRABLE, message)
    if request.spec.thinking and not base.can_think:
        message = f"{base.uri} has no thinking mode. Set spec.thinking to false, or leave it out."
        return Hindrance(RepairPhase.SKIPPED, Reason.THINKING_UNSUPPORTED, message)
    return None


def _not_now(state: WorkingState, request: RepairRequest, *, postponed: bool) -> Hindrance | None:
    """Says what about the model or the store keeps the request waiting, if anything does."""
    model, pending = state.model, RepairPhase.PENDING
    if model is None:
        message = f"Waiting for a ModelSource named {request.spec.model}."
        return Hindrance(pending, Reason.MODEL_NOT_FOUND, message)
    if postponed and request.answer:
        message = f"Waiting for the new base of ModelSource {model.name} to take over."
        return Hindrance(pending, Reason.CHANGING_BASE, message)
    # Bulk requests do not report a store failure or, below, an engine's restart, because that would
    # take a status write for every one of them.
    if (failure := state.observed.store_failure) and not request.status.bulk:
        return Hindrance(pending, failure.reason, failure.message)
    if not model.prepared or state.base_lost or not (state.engine.urls or request.status.bulk):
        message = (
            f"Waiting for ModelSource {model.name} to be Ready; its status says why it is not."
        )
        return Hindrance(pending, Reason.MODEL_NOT_READY, message)
    if model.spec.suspend:
        return Hindrance(
            pending, Reason.SUSPENDED, f"ModelSource {model.name} has spec.suspend set."
        )
    return None


def _conclude(state: WorkingState, request: RepairRequest, tried: AdapterRevision | None) -> None:
    """Decides what follows for a request whose revision was not promoted.

    It is tried again as it was, in an empty shard or in a smaller batch. If none of those can help,
    it ends as Rejected or Failed.
    """
    if tried is None or tried.status.phase not in (RevisionPhase.REJECTED, RevisionPhase.FAILED):
        queue(request)
        return
    status, size = tried.status, len(tried.introduced)
    if status.reason in _WORTH_REPEATING and _losses(state, request) < ATTEMPTS:
        queue(request, f"The adapter of revision {tried.name} was damaged. Training it again.")
        return
    rejected = status.phase is RevisionPhase.REJECTED
    findings = status.verdict.findings if status.verdict else []
    suspects = {finding.repair for finding in findings if finding.repair}
    # A new repair may have failed because of its shard, which may be too full for one more or hold
    # a question that is too much like this one.
    new = all(repair.replaces is None for repair in tried.introduced if repair.name == request.name)
    # A full shard's adapter may also be too large for the engine to load.
    overloaded = rejected or status.reason == Reason.LOAD_FAILED
    if overloaded and new and (request.name in suspects or not suspects):
        had_neighbours = len(tried.spec.repairs) > size and not request.status.scheduling.new_shard
        request.status.scheduling.new_shard = True
        if had_neighbours and state.may_open_shard:
            queue(request, f"Revision {tried.name} was not accepted. Trying an empty shard.")
            return
    if size == 1 or not (rejected or status.reason in _WORTH_SPLITTING):
        phase = RepairPhase.REJECTED if rejected else RepairPhase.FAILED
        give_up(state, request, phase, status.reason or "", status.message or "")
        return
    if request.name in suspects:
        request.status.scheduling.batch_limit = 1
    else:
        request.status.scheduling.batch_limit = size - len(suspects) if suspects else size // 2
    queue(request, f"Revision {tried.name} was not accepted. Trying again in a smaller batch.")


def _losses(state: WorkingState, request: RepairRequest) -> int:
    """Counts the revisions of this request whose adapter was lost or damaged."""
    failed = (
        revision
        for revision in state.revisions.values()
        if revision.status.reason in _WORTH_REPEATING
    )
    return sum(
        repair.request == request.version for revision in failed for repair in revision.introduced
    )
