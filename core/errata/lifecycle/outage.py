"""What is left to do while the store cannot be written, or not even read."""

from errata.lifecycle import status
from errata.lifecycle.model import condition
from errata.lifecycle.requests import phases
from errata.lifecycle.revisions import shards
from errata.lifecycle.state import (
    Action,
    FailStep,
    ForgetModel,
    RemoveFiles,
    StartStep,
    WriteRecord,
    WriteStatus,
    YieldGpu,
)
from errata.lifecycle.working import WorkingState
from errata.resources import ModelSource, RepairRequest
from errata.resources.reasons import Reason
from errata.steps import Failure


def without_writes(actions: list[Action], trouble: Failure) -> list[Action]:
    """Removals make room. They come last, so that one that fails holds up nothing else."""
    writes, removals = WriteRecord | StartStep | FailStep | YieldGpu, RemoveFiles | ForgetModel
    kept = [action for action in actions if not isinstance(action, writes | removals)]
    if trouble.reason != Reason.STORE_READ_ONLY:
        kept += [action for action in actions if isinstance(action, removals)]
    return kept


def statuses_only(state: WorkingState, trouble: Failure) -> list[Action]:
    """Only statuses: why nothing moves, and what has been rolled back meanwhile."""
    model, observed = state.model, state.observed
    if model is None or observed.model is None:
        return []
    # A status that was lost comes back from the record, and must not be made up without it.
    held = {name for entry in state.active for name in (entry.revision, entry.previous)}
    lost = any(
        revision.name in held and not revision.status.phase for revision in observed.revisions
    )
    active = observed.model.status.active_revisions
    if lost or active is None or model.status.successor:
        _report(state, model, trouble)
        model.status.active_revisions = active
        return [write for write in _writes(state) if write.resource is model]
    shards.settle(state)
    shards.report(state)
    phases.settle(state)
    condition.report(state, model, trouble)
    _report(state, model, trouble)
    new = {request.name for request in observed.requests if request.phase is None}
    return [
        write
        for write in _writes(state)
        if not (isinstance(write.resource, RepairRequest) and write.resource.name in new)
    ]


def _report(state: WorkingState, model: ModelSource, trouble: Failure) -> None:
    """But for a prepare step's own failure, which is kept in these fields and nowhere else."""
    shown = model.status
    if shown.failed_attempt != state.retry_basis:
        shown.failed_attempt, shown.reason, shown.message = None, trouble.reason, trouble.message


def _writes(state: WorkingState) -> list[WriteStatus]:
    return [
        action for action in status.writes(state, stalled=True) if isinstance(action, WriteStatus)
    ]
