"""A change of base: the old one serves until its repairs are through on the new one.

Meanwhile every other stage works on the new base, with an engine of its own.
"""

from errata.lifecycle import loading
from errata.lifecycle.draft import Draft
from errata.resources import Base, ModelSource, RepairPhase, RepairRequest, Successor
from errata.steps import Failure

AWAITING_TAKEOVER = "AwaitingTakeover"

_NO_ROOM = ("Unschedulable", "FailedCreate")
_NAMED = 5
_REPLACE = "set spec.baseChange to replace"


def begin(draft: Draft, model: ModelSource, successor: Successor, *, beside: bool = False) -> None:
    """Work on the successor from here on: beside the base that serves, or in its place."""
    old = model.status.base
    if old and old.fingerprint == successor.base.fingerprint:
        model.status.base = successor.base
        return
    in_use = bool(draft.routes() or draft.engine.urls)
    if old and (beside or (in_use and model.spec.base_change == "overlap")):
        draft.outgoing = model.model_copy(update={"status": model.status.model_copy()})
        draft.carried = {route.repair.request.uid: route.repair for route in draft.routes()}
    model.status.base = successor.base
    if old or successor.active_revisions:
        draft.active = successor.active_revisions


def take_over(draft: Draft, model: ModelSource) -> None:
    """One write switches the base and every route."""
    if draft.outgoing is None or model.status.base is None:
        return
    base, done = model.status.base, through(draft)
    if obstacle := (_losses(draft, base) if done else None) or _no_room(draft, base):
        draft.stalled = obstacle
    elif done and not model.spec.suspend and _ready(draft):
        draft.outgoing = None


def progress(draft: Draft, model: ModelSource) -> str:
    held = " spec.suspend holds it back." if model.spec.suspend else ""
    return (
        f"The old base serves until the engine of {model.spec.source.uri} is ready and the repairs "
        f"are through on it: {count(draft)} are.{held}"
    )


def count(draft: Draft) -> str:
    return f"{sum(map(_through, _carried(draft)))} of {len(draft.carried)}"


def through(draft: Draft) -> bool:
    return all(map(_through, _carried(draft)))


def held_back(request: RepairRequest) -> bool:
    """Whether it would be trained or served but for the change of base."""
    return request.status.reason in ("ChangingBase", AWAITING_TAKEOVER)


def lost(draft: Draft) -> str:
    """The repairs that are served, and that the takeover would end. Empty if there are none."""
    kept = {route.repair.request.uid for route in draft.routes()}
    names = [
        f"{request.name} ({request.status.reason})"
        for request in _carried(draft)
        if request.metadata.uid not in kept and request.status.reason != "AlreadyCorrect"
    ]
    more = f" and {len(names) - _NAMED} more" if len(names) > _NAMED else ""
    return ", ".join(names[:_NAMED]) + more


def _carried(draft: Draft) -> list[RepairRequest]:
    return [each for each in draft.requests if each.metadata.uid in draft.carried]


def _through(request: RepairRequest) -> bool:
    """Whether the new base has done for this request all that it can without a person."""
    phase = request.phase
    waits = phase is RepairPhase.AWAITING_APPROVAL or request.status.reason == AWAITING_TAKEOVER
    return waits or bool(phase and phase.finished)


def _ready(draft: Draft) -> bool:
    """Every replica that can start has: the new engine gets all the traffic at once."""
    starting = (r for r in draft.engine.replicas if r.placed and not (r.url or r.leaving))
    return not draft.candidates and loading.steady(draft) and all(r.trouble for r in starting)


def _losses(draft: Draft, base: Base) -> Failure | None:
    """Only a person may end an answer that is being served."""
    if not (names := lost(draft)):
        return None
    return Failure(
        reason="RepairsWouldBeLost",
        message=f"These repairs are served, but not accepted on {base.uri}: {names}. "
        f"Edit or delete them or, to switch without them, {_REPLACE}.",
    )


def _no_room(draft: Draft, base: Base) -> Failure | None:
    engine = draft.engine
    trouble = engine.first_trouble
    if not trouble or trouble.reason not in _NO_ROOM or any(r.placed for r in engine.replicas):
        return None
    return Failure(
        reason="NoRoomForBoth",
        message=f"The engine of {base.uri} has no room beside the old one. {trouble.message} "
        f"Make room or, to accept downtime, {_REPLACE}.",
    )
