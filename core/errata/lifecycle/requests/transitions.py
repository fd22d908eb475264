"""The changes of a request's phase that several stages make."""

from errata.lifecycle.requests import undoing
from errata.lifecycle.requests.retry_keys import RetryKeys
from errata.lifecycle.working import WorkingState
from errata.resources import (
    RETRY_ANNOTATION,
    RepairPhase,
    RepairRequest,
)
from errata.resources.reasons import Reason


def set_phase(request: RepairRequest, phase: RepairPhase, reason: str, message: str) -> None:
    status = request.status
    status.phase, status.reason, status.message = phase, reason, message
    if phase.finished:
        status.bulk = None


def queue(request: RepairRequest, why: str = "Waiting for the next revision.") -> None:
    """Marks a request as grounded and ready to train."""
    request.status.revision = None
    set_phase(request, RepairPhase.TRAINING, Reason.QUEUED, why)


def give_up(
    state: WorkingState, request: RepairRequest, phase: RepairPhase, reason: str, message: str
) -> None:
    """Ends a request as Rejected, Skipped or Failed, until its retry key changes."""
    if phase is RepairPhase.FAILED:
        message += (
            " To try again, edit this request or the ModelSource's spec.training or spec.steps, "
            f"or change the ModelSource's annotation {RETRY_ANNOTATION}."
        )
    set_phase(request, phase, reason, message)
    request.status.scheduling.basis, request.status.thoughts = RetryKeys(state).of(request), None
    if reason == Reason.ALREADY_CORRECT:
        undoing.note_duplicate(state, request, state.routes())
