"""Works out each request's phase from the ledgers and the candidates.

`waiting.py` takes over for a request that is in neither.
"""

from errata.lifecycle.requests import answers, undoing
from errata.lifecycle.requests.arrival import arrival_order
from errata.lifecycle.requests.entries import covers, entry
from errata.lifecycle.requests.retry_keys import RetryKeys
from errata.lifecycle.requests.transitions import set_phase
from errata.lifecycle.requests.waiting import settle_waiting
from errata.lifecycle.working import WorkingState
from errata.repair.ledgers import Route
from errata.repair.scopes import question_key
from errata.resources import (
    AdapterRevision,
    RepairPhase,
    RepairRequest,
    RepairRequestStatus,
    RevisionPhase,
)
from errata.resources.reasons import Reason
from errata.text import same_answer


def begin(state: WorkingState) -> None:
    """Gives a status to the requests that are new or edited, or have lost theirs."""
    new = [request for request in state.requests if request.phase is None]
    held = (*state.active_and_previous(), *state.candidates) if new else ()
    entries = {repair.request: repair for revision in held for repair in revision.spec.repairs}
    for request in new:
        _begin(state, request)
        if request.answer is None and request.version in entries:
            answers.restore(state, request, entries[request.version])
    undoing.switch_off(state)


def settle(state: WorkingState) -> None:
    """Sets every request's phase from what is served, rolled back, replaced or in training."""
    live = {route.repair.request.uid: route for route in state.routes()}
    rolled_back = {
        repair.request: revision.name
        for revision in state.revisions.values()
        if revision.status.phase is RevisionPhase.WITHDRAWN
        for repair in revision.introduced
    }
    ledgers = state.ledgers()
    replaced = {
        repair.replaces: repair
        for revision in state.serving().values()
        for repair in revision.spec.repairs
        if not ledgers.switched_off(repair)
    }
    undoing.bring_back(state)
    in_training = {
        repair.request: candidate
        for candidate in state.candidates
        for repair in candidate.introduced
    }
    answered = {route.repair.request for route in state.answering()} if state.damaged() else None

    waiting = []
    for request in state.requests:
        route, version = live.get(request.metadata.uid), request.version
        carried = request.metadata.uid in state.carried
        if request.spec.switched_off(state.now):
            continue
        if route and _serves(state, route, request):
            _accept(state, request, route)
            if answered is not None and route.repair.request not in answered:
                _await_rebuild(request, state.revisions[route.revision])
        elif version in rolled_back:
            request.status.revision = name = rolled_back[version]
            message = f"Revision {name} was withdrawn. Edit the request to train it again."
            set_phase(request, RepairPhase.ROLLED_BACK, Reason.REVISION_WITHDRAWN, message)
        elif request.status.phase and request.status.phase.retired and not carried:
            # A status that an earlier release wrote does not say which request superseded it.
            if request.phase is RepairPhase.SUPERSEDED and version in replaced:
                request.status.gave_way_to = (
                    request.status.gave_way_to or replaced[version].request.uid
                )
        elif version in replaced:
            _supersede(request, replaced[version].name)
            request.status.gave_way_to = replaced[version].request.uid
        elif version in in_training:
            _follow(request, in_training[version])
        else:
            waiting.append(request)
    # These come last, because their retry keys depend on which of the others are rolled back.
    retry_keys = RetryKeys(state)
    for request in waiting:
        if request.status.reason == Reason.ALREADY_CORRECT:
            undoing.note_duplicate(state, request, live.values())
        if not (request.phase is RepairPhase.SKIPPED and request.status.gave_way_to):
            settle_waiting(state, request, retry_keys)
    supersede_waiting(state)
    undoing.explain(state)


def _begin(state: WorkingState, request: RepairRequest) -> None:
    generation, before = request.metadata.generation, request.status
    request.status = RepairRequestStatus(
        phase=RepairPhase.PENDING,
        observed_generation=generation,
        started_at=state.now,
        conditions=before.conditions,
    )
    answers.inherit(state, request, before)
    undoing.remember(state, request, before)
    edited, served = state.observed.record.served_as.get(request.metadata.uid, (None, None))
    request.status.scheduling.ledger_generation = served if edited == generation else None
    recorded = state.observed.record.retired.get(request.metadata.uid)
    if recorded and recorded.generation == generation:
        set_phase(request, recorded.phase, recorded.reason or "", recorded.message or "")
        request.status.gave_way_to = recorded.gave_way_to


def _serves(state: WorkingState, route: Route, request: RepairRequest) -> bool:
    """Whether the route is for this version of the request, or already does all that it asks."""
    if route.repair.request == request.version:
        return True
    return (
        state.model is not None
        and request.phase is RepairPhase.PENDING
        and request.spec.approved
        and covers(route.repair, entry(state.model, request))
    )


def _accept(state: WorkingState, request: RepairRequest, route: Route) -> None:
    status, repair = request.status, route.repair
    if repair.request.generation != request.metadata.generation:
        status.scheduling.ledger_generation = repair.request.generation
    known = repair.introduced_by in state.revisions
    status.revision = repair.introduced_by if known else route.revision
    status.answer = repair.answer
    own = {wording.strip() for wording in request.spec.paraphrases}
    status.inherited = [wording for wording in repair.paraphrases if wording not in own] or None
    status.inherited_exclusions = repair.inherited_exclusions or None
    status.scheduling.inherited_for = undoing.inherited_for(request)
    status.gave_way_to = None
    status.rewordings, status.near_misses = repair.rewordings or None, repair.near_misses or None
    status.scheduling.batch_limit = status.scheduling.new_shard = status.scheduling.basis = None
    status.thoughts = status.scheduling.grounded_for = status.scheduling.wrong_with = (
        status.scheduling.ground_seconds
    ) = None
    served = state.carried.get(request.metadata.uid) if state.outgoing else repair
    if served and served.request == repair.request:
        message = "The repair passed validation on the serving engine, and is being served."
        set_phase(request, RepairPhase.ACCEPTED, Reason.PROMOTED, message)
    else:
        message = "It passed validation on the new base, and is served once that takes over."
        set_phase(request, RepairPhase.VALIDATING, Reason.AWAITING_TAKEOVER, message)


def _await_rebuild(request: RepairRequest, damaged: AdapterRevision) -> None:
    assert damaged.status.damage is not None
    message = (
        f"The base answers until a new revision has been trained from the ledger of {damaged.name} "
        f"and validated. {damaged.status.damage.message}"
    )
    set_phase(request, RepairPhase.TRAINING, damaged.status.damage.reason, message)


def _supersede(request: RepairRequest, by: str) -> None:
    message = f"{by} is a newer request for the same question."
    set_phase(request, RepairPhase.SUPERSEDED, Reason.SUPERSEDED, message)


def _follow(request: RepairRequest, candidate: AdapterRevision) -> None:
    """Makes a request show the progress of the candidate that holds it."""
    status = candidate.status
    training = status.phase is RevisionPhase.TRAINING
    phase = RepairPhase.TRAINING if training else RepairPhase.VALIDATING
    request.status.revision = candidate.name
    set_phase(request, phase, status.reason or "", status.message or "")


def supersede_waiting(state: WorkingState) -> None:
    """Supersedes the Pending requests whose question a newer request has settled.

    Of several requests for one question, the newest is tried first. It ends the older ones only if
    it is accepted or its answer is right already.
    """
    if state.model is None or state.outgoing:
        return
    if all(request.phase is not RepairPhase.PENDING for request in state.requests):
        return
    served = {None, *(route.repair.request.uid for route in state.routes())}
    newest: dict[object, RepairRequest] = {}
    for request in sorted(state.requests, key=arrival_order, reverse=True):
        # A request that repeats another repair counts only while that repair is served.
        needless = (
            request.status.reason == Reason.ALREADY_CORRECT and request.status.gave_way_to in served
        )
        if request.phase is RepairPhase.ACCEPTED or needless:
            newest.setdefault(question_key(entry(state.model, request)), request)
        elif (
            request.phase is RepairPhase.PENDING
            and request.spec.approved
            and (newer := newest.get(question_key(entry(state.model, request))))
            and not _shows_base_wrong(request, newer)
        ):
            _supersede(request, newer.name)


def _shows_base_wrong(flag: RepairRequest, skipped: RepairRequest) -> bool:
    """Whether a person has seen a wrong reply, although the base seemed to give this answer."""
    by_base = skipped.phase is RepairPhase.SKIPPED and skipped.status.gave_way_to is None
    return flag.flagged and by_base and same_answer(flag.answer or "", skipped.answer or "")
