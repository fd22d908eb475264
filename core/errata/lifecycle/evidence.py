"""Finding the answer to the requests that give none. It runs beside training, not before it."""

from datetime import timedelta

from errata.approval import would_search
from errata.lifecycle import attempts, loading
from errata.lifecycle.answers import RETRIES, identity
from errata.lifecycle.draft import Draft
from errata.lifecycle.requests import age, have_come, set_phase
from errata.resources import (
    Evidence,
    ModelSource,
    Outcome,
    RepairPhase,
    RepairRequest,
    digest_of,
)
from errata.steps import EvidenceTask, Failure, Gathered, Inquiry

BATCH = 16
_FIRST_RETRY = timedelta(seconds=15)
_MOST_ERRORS = 12


def gather(draft: Draft, model: ModelSource) -> None:
    batch = _batch(draft)
    if not batch:
        return
    sources = model.spec.evidence

    def task() -> EvidenceTask | None:
        if draft.fingerprint is None or not loading.steady(draft):
            return None
        return EvidenceTask(
            engines=draft.engine.urls,
            fingerprint=draft.fingerprint,
            context_size=model.spec.runtime.context_size,
            library=sources.library,
            web=sources.web,
            inquiries=[_inquiry(model, request) for request in batch],
        )

    # Taking an approval back, or switching the web off, renames the work and so ends its Job.
    asked = [(request.version, request.status.lookups) for request in batch]
    work = (
        f"{model.name}-evidence-{digest_of(asked, sources, draft.fingerprint, draft.retry_basis)}"
    )
    holds = [request.metadata.uid for request in batch]
    match attempts.run(draft, model, work, task, Gathered, holds):
        case attempts.Waiting() as waiting:
            for request in batch:
                report = waiting.report("Reading", "Looking for the answer")
                set_phase(request, RepairPhase.GROUNDING, *report)
        case Failure() as failure:
            last = failure.permanent and len(batch) == 1
            for request in batch:
                _keep(draft, request, _failed(request, failure), last=last)
                request.status.batch_limit = 1  # Any one of them may be the cause.
        case Gathered(evidence=found):
            for request, evidence in zip(batch, found, strict=True):
                _keep(draft, request, evidence)
                request.status.batch_limit = None


def _batch(draft: Draft) -> list[RepairRequest]:
    """The one that is being read, or else the next. Flags never hold up approved requests, and
    a crowd never holds up an urgent one."""
    unread = sorted((each for each in draft.requests if each.phase and not each.answer), key=age)
    reading = [request for request in unread if request.phase is RepairPhase.GROUNDING]
    due = [request for request in unread if request.status.reason == "Queued"]
    first = min(map(_rank, (*reading, *due)), default=None)
    if any(_rank(request) == first for request in reading):
        return reading
    for request in reading:
        set_phase(request, RepairPhase.PENDING, "Queued", "")
    if not have_come(draft, due := [request for request in due if _rank(request) == first]):
        return []
    return [request for request in due if not request.status.batch_limit][:BATCH] or due[:1]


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


def _keep(draft: Draft, request: RepairRequest, found: Evidence, *, last: bool = False) -> None:
    status = request.status
    errors = [*(status.evidence.errors if status.evidence else ()), *found.errors]
    status.evidence = found.model_copy(update={"errors": [*dict.fromkeys(errors)][-_MOST_ERRORS:]})
    status.evidence_for = identity(draft, request, found.outcome)
    status.retry_at = None
    if found.outcome is Outcome.INCONCLUSIVE:
        earlier = status.lookups or 0
        status.lookups = earlier + 1
        if earlier < RETRIES and not last:
            status.retry_at = draft.now + _FIRST_RETRY * 4**earlier
    set_phase(request, RepairPhase.PENDING, "Queued", "")
