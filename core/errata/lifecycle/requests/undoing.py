"""Undoing one repair: withdrawal, expiry, and what answers in its place."""

from collections.abc import Iterable

from errata.lifecycle.requests.entries import answering, entry
from errata.lifecycle.working import WorkingState
from errata.repair.ledgers import Route
from errata.repair.scopes import Scopes
from errata.resources import RepairPhase, RepairRequest, RepairRequestStatus, digest_of
from errata.resources.reasons import Reason
from errata.text import alike, normalise, same_answer


def switch_off(state: WorkingState) -> None:
    """Ends the requests that are withdrawn or have expired, before any work is started for them."""
    for request in state.requests:
        spec, status = request.spec, request.status
        if not spec.switched_off(state.now):
            if spec.expires:
                state.wake(spec.expires)
            continue
        if spec.withdrawn:
            status.phase = RepairPhase.ROLLED_BACK
            status.reason = Reason.WITHDRAWN if spec.approved else Reason.DECLINED
        else:
            status.phase, status.reason = RepairPhase.EXPIRED, Reason.EXPIRED
        status.scheduling.undone_through = request.metadata.generation
        status.answer = request.answer
        status.revision = status.bulk = status.thoughts = status.retry_at = (
            status.scheduling.basis
        ) = None


def remember(state: WorkingState, request: RepairRequest, before: RepairRequestStatus) -> None:
    """Carries over an edit the parts of the status that undoing and restoring the repair need."""
    status = request.status
    status.scheduling.undone_through = before.scheduling.undone_through
    if request.spec.switched_off(state.now) and before.phase is not RepairPhase.SKIPPED:
        status.gave_way_to = before.gave_way_to
    # Inherited wordings stay in the status, because the ledger entry that holds them is gone by the
    # time that an undone repair is brought back.
    if before.scheduling.inherited_for == _question(request):
        status.inherited, status.scheduling.inherited_for = (
            before.inherited,
            before.scheduling.inherited_for,
        )
        status.inherited_exclusions = before.inherited_exclusions


def inherited_for(request: RepairRequest) -> str | None:
    """Identifies the question for which the request has inherited wordings, if it has any."""
    status = request.status
    return _question(request) if status.inherited or status.inherited_exclusions else None


def _question(request: RepairRequest) -> str:
    spec = request.spec
    return digest_of(normalise(spec.question), spec.context, spec.thinking)


def bring_back(state: WorkingState) -> None:
    """Restarts each Superseded request whose place was taken by one that has been undone."""
    for request in list(filter(state.ledgers().returns, state.requests)):
        status = request.status
        status.phase, status.reason = RepairPhase.PENDING, Reason.QUEUED
        status.gave_way_to = status.revision = status.scheduling.grounded_for = None


def note_duplicate(state: WorkingState, request: RepairRequest, routes: Iterable[Route]) -> None:
    """Records which served repair a Skipped request only repeats.

    The request then stays Skipped when that repair ends. Otherwise deleting or undoing the repair
    would train the same answer again.
    """
    if state.model is None or request.status.gave_way_to or request.answer is None:
        return
    question, answer = request.spec.question, request.answer
    same = Scopes(
        route
        for route in routes
        if same_answer(route.repair.answer, answer)
        and any(alike(question, wording) for wording in route.repair.scope)
    )
    route = answering(entry(state.model, request), question, same)
    if route and route.repair.request.uid != request.metadata.uid:
        request.status.gave_way_to = route.repair.request.uid


def explain(state: WorkingState) -> None:
    """Writes the messages of undone requests, and of the requests that only repeated them.

    An undone request's message says what answers its question now.
    """
    undone = [request for request in state.requests if request.spec.switched_off(state.now)]
    scopes = Scopes(state.served() if undone else ())
    served = {route.repair.request.uid for route in state.routes()} | state.carried.keys()
    for request in state.requests:
        status = request.status
        if (
            request.phase is RepairPhase.SKIPPED
            and status.gave_way_to
            and status.gave_way_to not in served
        ):
            status.message = "It only repeated a repair that has ended. Edit it to train it."
    for request in undone:
        spec = request.spec
        route = state.model and answering(entry(state.model, request), spec.question, scopes)
        instead = f"The repair {route.repair.name}" if route else "The base"
        if spec.withdrawn:
            why, remedy = "It was withdrawn" if spec.approved else "It was declined", "withdrawn"
        else:
            why, remedy = "It has expired", "expires"
        request.status.message = (
            f"{why}. {instead} answers its question. To bring it back, remove spec.{remedy}."
        )
