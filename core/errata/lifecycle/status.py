"""Turns the edited statuses into writes. It adds the conditions, and writes only what differs."""

from collections.abc import Iterator
from datetime import datetime
from typing import Literal

from errata.lifecycle.state import Action, WriteRecord, WriteStatus
from errata.lifecycle.working import WorkingState
from errata.resources import (
    AdapterRevision,
    AnyResource,
    Condition,
    ModelSource,
    RepairPhase,
    RepairRequest,
    RevisionPhase,
)
from errata.resources.reasons import Outlook, Reason, outlook_of
from errata.resources.record import Record, Retirement
from errata.steps import Failure

_SUPPORTED = Failure(reason=Reason.SUPPORTED, message="Adapters can be trained for the base.")
_STILL_SERVING = " The version before the edit is still served."
_ON_OLD_BASE = " It is still served on the old base."


def writes(state: WorkingState, *, stalled: bool) -> Iterator[Action]:
    """Yields a write for each status that has changed, and one for the store's record.

    The model comes first, because its write is the promotion and the others only report it.
    """
    observed, model = state.observed, state.published()
    if model and observed.model:
        yield from _write(state, model, observed.model, _model_conditions(model, stalled=stalled))
    for revision in observed.revisions:
        edited = state.revisions[revision.name]
        yield from _write(state, edited, revision, _revision_conditions(edited))
    served = {route.repair.request.uid for route in state.served()}
    for request, before in zip(state.requests, observed.requests, strict=True):
        status = request.status
        message = (status.message or "").removesuffix(_STILL_SERVING).removesuffix(_ON_OLD_BASE)
        if request.metadata.uid in served and request.phase is not RepairPhase.ACCEPTED:
            message += _ON_OLD_BASE if state.outgoing else _STILL_SERVING
        status.message = message
        yield from _write(state, request, before, _request_conditions(request))
    record = _record(state, model)
    if record != observed.record and (state.model or state.requests or state.revisions):
        yield WriteRecord(record)


def _model_conditions(model: ModelSource, *, stalled: bool) -> dict[str, bool | None]:
    ready = model.prepared and model.status.ready_replicas > 0
    base = model.status.base
    return {
        "Ready": ready,
        "Reconciling": not ready and not stalled,
        "Stalled": stalled,
        "Repairable": base.unrepairable is None if base else None,
    }


def _revision_conditions(revision: AdapterRevision) -> dict[str, bool | None]:
    phase = revision.status.phase
    return {
        "Active": phase is RevisionPhase.ACTIVE and not revision.status.damage,
        "Finished": bool(phase and not phase.candidate),
    }


def _request_conditions(request: RepairRequest) -> dict[str, bool | None]:
    finished = bool(request.phase and request.phase.finished)
    accepted = request.phase is RepairPhase.ACCEPTED if finished else None
    return {"Accepted": accepted, "Finished": finished}


def _write(
    state: WorkingState, resource: AnyResource, before: AnyResource, holds: dict[str, bool | None]
) -> Iterator[WriteStatus]:
    status = resource.status
    status.observed_generation = resource.metadata.generation
    status.conditions = [
        _condition(resource, kind, value, state.now) for kind, value in holds.items()
    ]
    if status != before.status:
        ordinary = outlook_of(status.reason) is Outlook.ORDINARY
        event: Literal["Normal", "Warning"] = "Normal" if ordinary else "Warning"
        # Bulk requests get only warnings, or an import would bury the namespace's other Events.
        quiet = isinstance(resource, RepairRequest) and resource.status.bulk and event == "Normal"
        news = status.reason != before.status.reason and not quiet
        yield WriteStatus(resource, event if news else None)


def _condition(resource: AnyResource, kind: str, holds: bool | None, now: datetime) -> Condition:
    status = resource.status
    value: Literal["True", "False", "Unknown"] = (
        "Unknown" if holds is None else "True" if holds else "False"
    )
    same = (
        condition
        for condition in status.conditions
        if (condition.type, condition.status) == (kind, value)
    )
    since = next((condition.last_transition_time for condition in same), now.replace(microsecond=0))
    reason, message = status.reason or "Unknown", status.message or ""
    if kind == "Repairable" and isinstance(resource, ModelSource) and resource.status.base:
        cause = resource.status.base.unrepairable or _SUPPORTED
        reason, message = cause.reason, cause.message
    return Condition(
        type=kind,
        status=value,
        reason=reason,
        message=message,
        observed_generation=resource.metadata.generation,
        last_transition_time=since,
    )


def _record(state: WorkingState, model: ModelSource | None) -> Record:
    """Builds the store's record from this pass, keeping what it said of anything that is asleep."""
    before, asleep = state.observed.record, state.observed.asleep
    # Validation is skipped to save time: most of these values were validated when they were read.
    return Record.model_construct(
        # A base that is being prepared again stays on record, with its commit.
        base=(model and model.status.base) or before.base,
        runtime=model.spec.runtime if model and model.prepared else before.runtime,
        tuning=model.status.tuning if model else before.tuning,
        exam=model.status.exam if model and model.status.base else before.exam,
        last_revision=state.last_revision,
        active_revisions=state.active_outgoing if state.outgoing else state.all_active,
        revisions={
            name: kept for name, kept in before.revisions.items() if name in asleep.revisions
        }
        | {revision.name: revision.status for revision in state.active_and_previous()},
        retired={uid: kept for uid, kept in before.retired.items() if asleep.has_request(uid)}
        | {
            request.metadata.uid: Retirement(
                generation=request.metadata.generation,
                phase=request.phase,
                reason=request.status.reason,
                message=request.status.message,
                gave_way_to=request.status.gave_way_to,
            )
            for request in state.requests
            if request.phase and (request.phase.retired or request.status.gave_way_to)
        },
        served_as={uid: kept for uid, kept in before.served_as.items() if asleep.has_request(uid)}
        | {
            request.metadata.uid: (request.metadata.generation, served)
            for request in state.requests
            if (served := request.status.scheduling.ledger_generation)
        },
    )
