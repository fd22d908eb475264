"""Finding the answer to the requests that give none. Other requests are trained meanwhile."""

from datetime import timedelta

from errata.lifecycle.requests.answers import RETRIES, identity
from errata.lifecycle.requests.arrival import arrival_order, batch_window_closed
from errata.lifecycle.requests.transitions import set_phase
from errata.lifecycle.steps import attempts, loading
from errata.lifecycle.working import WorkingState
from errata.repair.needs import would_search
from errata.resources import (
    Evidence,
    ModelSource,
    Outcome,
    RepairPhase,
    RepairRequest,
    digest_of,
)
from errata.resources.reasons import Reason
from errata.steps import EvidenceTask, Failure, Gathered, Inquiry

BATCH = 16
_FIRST_RETRY = timedelta(seconds=15)
_MOST_ERRORS = 12


def gather(state: WorkingState, model: ModelSource) -> None:
    """Runs the evidence step for one batch of unanswered requests, and keeps what it finds."""
    batch = _batch(state)
    if not batch:
        return
    sources = model.spec.evidence

    def task() -> EvidenceTask | None:
        if state.fingerprint is None or not loading.steady(state):
            return None
        return EvidenceTask(
            engines=state.engine.urls,
            fingerprint=state.fingerprint,
            context_size=model.spec.runtime.context_size,
            library=sources.library,
            web=sources.web,
            inquiries=[_inquiry(model, request) for request in batch],
        )

    # Taking an approval back, or switching the web off, renames the work and so ends its Job.
    asked = [(request.version, request.status.scheduling.lookups) for request in batch]
    work = (
        f"{model.name}-evidence-{digest_of(asked, sources, state.fingerprint, state.retry_basis)}"
    )
    holds = [request.metadata.uid for request in batch]
    match attempts.run(state, model, work, task, Gathered, holds):
        case attempts.Waiting() as waiting:
            for request in batch:
                report = waiting.report(Reason.READING, "Looking for the answer")
                set_phase(request, RepairPhase.GROUNDING, *report)
        case Failure() as failure:
            last = failure.permanent and len(batch) == 1
            for request in batch:
                _keep(state, request, _failed(request, failure), last=last)
                # Any one of them may have caused the failure, so each is read alone from now on.
                request.status.scheduling.batch_limit = 1
        case Gathered(evidence=found):
            for request, evidence in zip(batch, found, strict=True):
                _keep(state, request, evidence)
                request.status.scheduling.batch_limit = None


def _batch(state: WorkingState) -> list[RepairRequest]:
    """Returns the batch that is being read, or else the next one.

    Approved requests go before unapproved ones, and urgent requests before bulk ones. A batch that
    is being read is called off for one that outranks it.
    """
    unread = sorted(
        (request for request in state.requests if request.phase and not request.answer),
        key=arrival_order,
    )
    reading = [request for request in unread if request.phase is RepairPhase.GROUNDING]
    due = [request for request in unread if request.status.reason == Reason.QUEUED]
    first = min(map(_rank, (*reading, *due)), default=None)
    if any(_rank(request) == first for request in reading):
        return reading
    for request in reading:
        set_phase(request, RepairPhase.PENDING, Reason.QUEUED, "")
    due = [request for request in due if _rank(request) == first]
    if not batch_window_closed(state, due):
        return []
    # A request whose batch has failed is read alone, after the others.
    unsuspected = [request for request in due if not request.status.scheduling.batch_limit]
    return unsuspected[:BATCH] or due[:1]


def _rank(request: RepairRequest) -> tuple[bool, bool]:
    return not request.spec.approved, bool(request.status.bulk)


def _inquiry(model: ModelSource, request: RepairRequest) -> Inquiry:
    spec, note = request.spec, request.spec.given_note
    return Inquiry(
        name=request.name,
        question=spec.question.strip(),
        note=note,
        wrong_answer=spec.wrong_answer,
        flagged=request.flagged,
        documents=[] if note else spec.documents,
        web=spec.approved and would_search(spec, model),
    )


def _failed(request: RepairRequest, failure: Failure) -> Evidence:
    return Evidence(
        kind="note" if request.spec.given_note else "document",
        outcome=Outcome.INCONCLUSIVE,
        reason=failure.reason,
        message=failure.message,
        errors=[failure.message],
    )


def _keep(
    state: WorkingState, request: RepairRequest, found: Evidence, *, last: bool = False
) -> None:
    """Stores the evidence in the status, and schedules a retry if it was inconclusive."""
    status = request.status
    errors = [*(status.evidence.errors if status.evidence else ()), *found.errors]
    status.evidence = found.model_copy(update={"errors": [*dict.fromkeys(errors)][-_MOST_ERRORS:]})
    status.scheduling.evidence_for = identity(state, request, found.outcome)
    status.retry_at = None
    if found.outcome is Outcome.INCONCLUSIVE:
        earlier = status.scheduling.lookups or 0
        status.scheduling.lookups = earlier + 1
        if earlier < RETRIES and not last:
            status.retry_at = state.now + _FIRST_RETRY * 4**earlier
    set_phase(request, RepairPhase.PENDING, Reason.QUEUED, "")
