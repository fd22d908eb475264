"""A change of base: the old one serves until its repairs have been retrained on the new one.

Meanwhile every other stage works on the new base, with an engine of its own.
"""

from errata.lifecycle.steps import loading
from errata.lifecycle.working import WorkingState
from errata.resources import Base, ModelSource, RepairPhase, RepairRequest, Successor
from errata.resources.reasons import Reason
from errata.steps import Failure

_NO_ROOM = (Reason.UNSCHEDULABLE, Reason.FAILED_CREATE)
_NAMED = 5
_REPLACE = "set spec.baseChange to replace"


def begin(
    state: WorkingState, model: ModelSource, successor: Successor, *, beside: bool = False
) -> None:
    """Makes the rest of this pass work on the successor.

    The old base goes on serving beside it if `beside` is set, or if it is in use and
    `spec.baseChange` is `overlap`. Otherwise the successor takes its place at once.
    """
    old = model.status.base
    if old and old.fingerprint == successor.base.fingerprint:
        model.status.base = successor.base
        return
    in_use = bool(state.routes() or state.engine.urls)
    if old and (beside or (in_use and model.spec.base_change == "overlap")):
        state.outgoing = model.model_copy(update={"status": model.status.model_copy()})
        state.carried = {route.repair.request.uid: route.repair for route in state.routes()}
    model.status.base = successor.base
    if old or successor.active_revisions:
        state.active = successor.active_revisions


def take_over(state: WorkingState, model: ModelSource) -> Failure | None:
    """Switches the base and every route in one write, once the new base is ready for that.

    Returns what prevents it, if only a person can remove that.
    """
    if state.outgoing is None or model.status.base is None:
        return None
    base, done = model.status.base, all_retrained(state)
    obstacle = (_losses(state, base) if done else None) or _no_room(state, base)
    if not obstacle and done and not model.spec.suspend and _ready(state):
        state.outgoing = None
    return obstacle


def progress(state: WorkingState, model: ModelSource) -> str:
    """Says, for the model's status, how far the change of base has come."""
    held = " spec.suspend holds it back." if model.spec.suspend else ""
    return (
        f"The old base serves until the engine of {model.spec.source.uri} is ready and the repairs "
        f"have been retrained on it ({count(state)} so far).{held}"
    )


def count(state: WorkingState) -> str:
    """Says how many of the old base's repairs have been retrained, as in "3 of 5"."""
    return f"{sum(map(_retrained, _carried(state)))} of {len(state.carried)}"


def all_retrained(state: WorkingState) -> bool:
    return all(map(_retrained, _carried(state)))


def held_back(request: RepairRequest) -> bool:
    """Whether the request is waiting only for the change of base."""
    return request.status.reason in (Reason.CHANGING_BASE, Reason.AWAITING_TAKEOVER)


def lost(state: WorkingState) -> str:
    """Names the served repairs that the takeover would end. The text is empty if there are none."""
    kept = {route.repair.request.uid for route in state.routes()}
    names = [
        f"{request.name} ({request.status.reason})"
        for request in _carried(state)
        if request.metadata.uid not in kept and request.status.reason != Reason.ALREADY_CORRECT
    ]
    more = f" and {len(names) - _NAMED} more" if len(names) > _NAMED else ""
    return ", ".join(names[:_NAMED]) + more


def _carried(state: WorkingState) -> list[RepairRequest]:
    return [request for request in state.requests if request.metadata.uid in state.carried]


def _retrained(request: RepairRequest) -> bool:
    """Whether the new base has done for this request all that it can without a person."""
    phase = request.phase
    waits = (
        phase is RepairPhase.AWAITING_APPROVAL or request.status.reason == Reason.AWAITING_TAKEOVER
    )
    return waits or bool(phase and phase.finished)


def _ready(state: WorkingState) -> bool:
    """Whether the new engine can take all the traffic at once: every replica that can start has."""
    starting = (r for r in state.engine.replicas if r.placed and not (r.url or r.leaving))
    return not state.candidates and loading.steady(state) and all(r.trouble for r in starting)


def _losses(state: WorkingState, base: Base) -> Failure | None:
    """Stops a takeover that would end a served repair, because only a person may end one."""
    if not (names := lost(state)):
        return None
    return Failure(
        reason=Reason.REPAIRS_WOULD_BE_LOST,
        message=f"These repairs are served, but not accepted on {base.uri}: {names}. "
        f"Edit or delete them or, to switch without them, {_REPLACE}.",
    )


def _no_room(state: WorkingState, base: Base) -> Failure | None:
    engine = state.engine
    trouble = engine.first_trouble
    if not trouble or trouble.reason not in _NO_ROOM or any(r.placed for r in engine.replicas):
        return None
    return Failure(
        reason=Reason.NO_ROOM_FOR_BOTH,
        message=f"The engine of {base.uri} has no room beside the old one. {trouble.message} "
        f"Make room or, to accept downtime, {_REPLACE}.",
    )
