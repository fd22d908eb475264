"""What is known of a request's answer, and what it waits for while that is not enough."""

from dataclasses import dataclass

from errata.lifecycle.working import WorkingState
from errata.repair.needs import can_search, has_own_sources, would_search
from errata.resources import (
    Evidence,
    Outcome,
    Repair,
    RepairPhase,
    RepairRequest,
    RepairRequestStatus,
    digest_of,
)
from errata.resources.reasons import Reason
from errata.text import quote

RETRIES = 5
"""How many times an inconclusive search for an answer is repeated."""

_WAITS = RepairPhase.AWAITING_APPROVAL
_ANSWERED = (Outcome.FOUND, Outcome.UNCERTAIN)
_APPROVE = "set spec.approved to true"


@dataclass(frozen=True)
class Hindrance:
    """Why a request cannot go on, as the phase, reason and message that it should show."""

    phase: RepairPhase
    reason: str
    message: str


def identity(state: WorkingState, request: RepairRequest, outcome: Outcome) -> str:
    """Returns a digest of what a request's evidence depends on. When that changes, it is read anew.

    If no answer was found, the model's settings count too, because others might find one.
    """
    spec = request.spec
    read = digest_of(spec.question, spec.note, spec.documents)
    if spec.wrong_answer:
        read = digest_of(read, spec.wrong_answer)
    if outcome is Outcome.FOUND or state.model is None:
        return read
    return digest_of(read, state.model.spec.evidence, state.retry_basis)


def inherit(state: WorkingState, request: RepairRequest, before: RepairRequestStatus) -> None:
    """Carries a request's evidence over an edit of its spec.

    An answer that was already shown is not looked for again, because it might come out otherwise.
    """
    status, shown = request.status, before.evidence
    if shown and before.scheduling.evidence_for != identity(state, request, shown.outcome):
        shown = None
    if request.spec.answer is not None:
        status.evidence = Evidence(kind="answer", outcome=Outcome.FOUND, answer=request.answer)
        if shown:
            looked_up = {name: getattr(shown, name) for name in ("query", "readings", "errors")}
            status.evidence = status.evidence.model_copy(update=looked_up)
    elif (
        shown
        and shown.outcome in _ANSWERED
        and (request.spec.lookup is not False or shown.kind != "web")
    ):
        status.evidence, status.scheduling.evidence_for = shown, before.scheduling.evidence_for


def restore(state: WorkingState, request: RepairRequest, repair: Repair) -> None:
    """Rebuilds the evidence of a request whose status was lost, from its ledger entry."""
    on_web = (repair.source or "").startswith(("http://", "https://"))
    request.status.evidence = Evidence(
        kind="note" if request.spec.given_note else "web" if on_web else "document",
        outcome=Outcome.FOUND,
        answer=repair.answer,
        quote=repair.evidence,
        source=repair.source,
    )
    request.status.scheduling.evidence_for = identity(state, request, Outcome.FOUND)


def hindrance(state: WorkingState, request: RepairRequest) -> Hindrance | None:
    """Says what the request waits for, such as an approval or an answer, and sets `status.answer`.

    Returns None if the request can go on to be trained or, with no answer yet, to be read.
    """
    status, approved = request.status, request.spec.approved
    evidence = status.evidence
    if request.answer is not None:
        status.answer = request.answer
        message = f"To train {quote(request.answer)}, {_APPROVE}."
        return None if approved else Hindrance(_WAITS, Reason.APPROVAL_REQUIRED, message)
    if evidence and state.model:
        if status.scheduling.evidence_for != identity(state, request, evidence.outcome):
            evidence = status.evidence = status.scheduling.lookups = status.retry_at = None
        elif status.retry_at and status.retry_at <= state.now:
            return None
    status.answer = evidence.answer if evidence else None
    if evidence is None:
        searched = approved and would_search(request.spec, state.model)
        readable = searched or has_own_sources(request.spec, state.model)
        return None if readable else _unanswered(state, request, "")
    return _without_sure_answer(state, request, evidence)


def _without_sure_answer(
    state: WorkingState, request: RepairRequest, evidence: Evidence
) -> Hindrance:
    """Says what follows a reading that found no answer, or only an uncertain one."""
    status, approved = request.status, request.spec.approved
    reason, why = evidence.reason or Reason.NO_EVIDENCE, f"{evidence.message or ''} ".lstrip()
    if evidence.outcome is Outcome.UNCERTAIN:
        also = "" if approved else f", and {_APPROVE}"
        message = (
            f"{why}To confirm or correct {quote(evidence.answer or '')}, set spec.answer{also}."
        )
        return Hindrance(_WAITS, Reason.ANSWER_UNCERTAIN, message)
    if status.retry_at:
        state.wake(status.retry_at)
        message = f"{why}It is tried again at {status.retry_at:%H:%M:%S} UTC."
        return Hindrance(RepairPhase.PENDING if approved else _WAITS, reason, message)
    if not approved or (reason == Reason.NO_EVIDENCE and evidence.kind != "web"):
        return _unanswered(state, request, why)
    failed = evidence.outcome is Outcome.INCONCLUSIVE
    return Hindrance(RepairPhase.FAILED if failed else RepairPhase.SKIPPED, reason, why.strip())


def _unanswered(state: WorkingState, request: RepairRequest, why: str) -> Hindrance:
    """Says what a person must do when no source that may be read now holds the answer."""
    spec, model = request.spec, state.model
    if not spec.approved and would_search(spec, model):
        message = f"{why}To have the answer looked up on the web, {_APPROVE}."
        return Hindrance(_WAITS, Reason.APPROVAL_REQUIRED, message)
    allowed = can_search(spec, model)
    if spec.approved and spec.lookup is not False and not allowed:
        message = why or "It gives no answer, note or document, and web search is switched off. "
        return Hindrance(RepairPhase.SKIPPED, Reason.NO_EVIDENCE, f"{message}Set spec.answer.")
    lookup = ", or spec.lookup to true to send the question to web search" if allowed else ""
    also = "" if spec.approved else f" Then {_APPROVE}."
    return Hindrance(_WAITS, Reason.ANSWER_REQUIRED, f"{why}Set spec.answer{lookup}.{also}")
