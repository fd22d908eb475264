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


def without_writes(actions: list[Action], store_failure: Failure) -> list[Action]:
    """Drops the actions that would write to the store.

    Removals stay unless the store is read-only, because they make room. They come last, so that one
    that fails holds up nothing else.
    """
    writes, removals = WriteRecord | StartStep | FailStep | YieldGpu, RemoveFiles | ForgetModel
    kept = [action for action in actions if not isinstance(action, writes | removals)]
    if store_failure.reason != Reason.STORE_READ_ONLY:
        kept += [action for action in actions if isinstance(action, removals)]
    return kept


def statuses_only(state: WorkingState, store_failure: Failure) -> list[Action]:
    """Plans a pass that cannot read the store, and so may write nothing but statuses.

    The statuses say why nothing moves, and what has been rolled back meanwhile.
    """
    model, observed = state.model, state.observed
    if model is None or observed.model is None:
        return []
    # A lost status is restored from the store's record. Without the record it would be guessed
    # wrongly, so in that case only the model's status is written.
    held = {name for entry in state.active for name in (entry.revision, entry.previous)}
    lost = any(
        revision.name in held and not revision.status.phase for revision in observed.revisions
    )
    active = observed.model.status.active_revisions
    if lost or active is None or model.status.successor:
        _report(state, model, store_failure)
        model.status.active_revisions = active
        return [write for write in _writes(state) if write.resource is model]
    shards.settle(state)
    shards.report(state)
    phases.settle(state)
    condition.report(state, model, store_failure)
    _report(state, model, store_failure)
    new = {request.name for request in observed.requests if request.phase is None}
    return [
        write
        for write in _writes(state)
        if not (isinstance(write.resource, RepairRequest) and write.resource.name in new)
    ]


def _report(state: WorkingState, model: ModelSource, store_failure: Failure) -> None:
    """Shows the store's failure as the model's reason.

    A failed prepare step's reason is left in place, because it is kept nowhere else.
    """
    shown = model.status
    if shown.failed_attempt != state.retry_basis:
        shown.failed_attempt, shown.reason, shown.message = (
            None,
            store_failure.reason,
            store_failure.message,
        )


def _writes(state: WorkingState) -> list[WriteStatus]:
    return [
        action for action in status.writes(state, stalled=True) if isinstance(action, WriteStatus)
    ]
