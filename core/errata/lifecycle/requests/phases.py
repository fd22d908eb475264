"""Each request's phase, derived from the ledgers and the revisions that tried it."""

from datetime import UTC, datetime, timedelta

from errata.lifecycle.requests import answers, context, undoing
from errata.lifecycle.requests.answers import Hindrance
from errata.lifecycle.requests.entries import covers, entry, grounded_for
from errata.lifecycle.requests.retry_keys import RetryKeys
from errata.lifecycle.steps.attempts import ATTEMPTS
from errata.lifecycle.working import WorkingState
from errata.repair.ledgers import Route
from errata.repair.scopes import question_key
from errata.resources import (
    RETRY_ANNOTATION,
    AdapterRevision,
    RepairPhase,
    RepairRequest,
    RepairRequestStatus,
    RevisionPhase,
)
from errata.resources.reasons import Reason
from errata.text import same_answer

# Failures that one request of a batch can cause. Any other would befall each half as well.
_WORTH_SPLITTING = {
    Reason.OUT_OF_MEMORY,
    Reason.DEADLINE_EXCEEDED,
    Reason.CRASHED,
    Reason.LOAD_FAILED,
}
# Failures that the store caused, and that the same training may well be spared.
_WORTH_REPEATING = {Reason.ADAPTER_CORRUPT, Reason.ADAPTER_MISSING}
_LONG_AGO = datetime.min.replace(tzinfo=UTC)
_QUIET, _PATIENCE = timedelta(seconds=1), timedelta(seconds=10)


def set_phase(request: RepairRequest, phase: RepairPhase, reason: str, message: str) -> None:
    status = request.status
    status.phase, status.reason, status.message = phase, reason, message
    if phase.finished:
        status.bulk = None


def give_up(
    state: WorkingState, request: RepairRequest, phase: RepairPhase, reason: str, message: str
) -> None:
    """End a request as Rejected, Skipped or Failed."""
    if phase is RepairPhase.FAILED:
        message += (
            " To try again, edit this request or the ModelSource's spec.training or spec.steps, "
            f"or change the ModelSource's annotation {RETRY_ANNOTATION}."
        )
    set_phase(request, phase, reason, message)
    request.status.scheduling.basis, request.status.thoughts = RetryKeys(state).of(request), None
    if reason == Reason.ALREADY_CORRECT:
        undoing.note_duplicate(state, request, state.routes())


def arrival_order(request: RepairRequest) -> tuple[datetime, datetime, str]:
    """Sorts the oldest first. An edit makes a request new."""
    created = request.metadata.creation_timestamp or _LONG_AGO
    return request.status.started_at or created, created, request.name


def batch_window_closed(state: WorkingState, oldest_first: list[RepairRequest]) -> bool:
    """One `kubectl apply` creates its requests one after another. A batch starts once none has
    come for a moment, or the oldest has waited long enough."""
    if not oldest_first:
        return False
    first, last = (oldest_first[end].status.started_at or state.now for end in (0, -1))
    start = min(last + _QUIET, first + _PATIENCE)
    if state.now < start:
        state.wake(start)
    return state.now >= start


def begin(state: WorkingState) -> None:
    """Give a status to the requests that are new or edited, or have lost theirs."""
    new = [request for request in state.requests if request.phase is None]
    held = (*state.held(), *state.candidates) if new else ()
    entries = {repair.request: repair for revision in held for repair in revision.spec.repairs}
    for request in new:
        _begin(state, request)
        if request.answer is None and request.version in entries:
            answers.restore(state, request, entries[request.version])
    undoing.switch_off(state)


def settle(state: WorkingState) -> None:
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
    # Afterwards, because their bases depend on which of the others are rolled back.
    retry_keys = RetryKeys(state)
    for request in waiting:
        if request.status.reason == Reason.ALREADY_CORRECT:
            undoing.note_duplicate(state, request, live.values())
        if not (request.phase is RepairPhase.SKIPPED and request.status.gave_way_to):
            _wait(state, request, retry_keys)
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
    status = candidate.status
    training = status.phase is RevisionPhase.TRAINING
    phase = RepairPhase.TRAINING if training else RepairPhase.VALIDATING
    request.status.revision = candidate.name
    set_phase(request, phase, status.reason or "", status.message or "")


def queue(request: RepairRequest, why: str = "Waiting for the next revision.") -> None:
    """Mark a request as grounded and ready to train."""
    request.status.revision = None
    set_phase(request, RepairPhase.TRAINING, Reason.QUEUED, why)


def _wait(state: WorkingState, request: RepairRequest, retry_keys: RetryKeys) -> None:
    """A request that is neither served nor in the candidate."""
    model, status, phase = state.model, request.status, request.status.phase
    postponed = state.outgoing is not None and request.metadata.uid not in state.carried
    if phase and phase.unsuccessful:
        if (
            state.fingerprint is None
            or postponed
            or status.scheduling.basis == retry_keys.of(request)
        ):
            return
        status.scheduling.basis = status.scheduling.batch_limit = status.scheduling.new_shard = None
    grounded = phase in (RepairPhase.TRAINING, RepairPhase.VALIDATING)
    if grounded and model and status.scheduling.grounded_for == grounded_for(state, model, request):
        if status.revision:
            _conclude(state, request, state.revisions.get(status.revision))
        elif (trouble := state.observed.store_failure) and not status.bulk:
            set_phase(request, RepairPhase.TRAINING, trouble.reason, trouble.message)
        elif status.reason != Reason.QUEUED:
            queue(request)
        return

    status.revision = status.thoughts = status.scheduling.grounded_for = None
    hindrance = (
        _impossible(state, request)
        or answers.hindrance(state, request)
        or _not_now(state, request, postponed=postponed)
        or context.hindrance(request)
    )
    if hindrance and hindrance.phase.unsuccessful:
        give_up(state, request, hindrance.phase, hindrance.reason, hindrance.message)
    elif hindrance:
        set_phase(request, hindrance.phase, hindrance.reason, hindrance.message)
    elif phase is not RepairPhase.GROUNDING:
        set_phase(request, RepairPhase.PENDING, Reason.QUEUED, "Waiting for the next batch.")


def _impossible(state: WorkingState, request: RepairRequest) -> Hindrance | None:
    model = state.model
    if model is None or (base := model.status.base) is None or not model.prepared:
        return None
    if base.unrepairable:
        message = f"ModelSource {model.name} cannot be repaired. {base.unrepairable.message}"
        if base.outdated_finding:
            message += (
                " An earlier release found that. To have the base prepared again, change the "
                f"ModelSource's annotation {RETRY_ANNOTATION} or, in local mode, restart."
            )
        return Hindrance(RepairPhase.SKIPPED, Reason.NOT_REPAIRABLE, message)
    if request.spec.thinking and not base.can_think:
        message = f"{base.uri} has no thinking mode. Set spec.thinking to false, or leave it out."
        return Hindrance(RepairPhase.SKIPPED, Reason.THINKING_UNSUPPORTED, message)
    return None


def _not_now(state: WorkingState, request: RepairRequest, *, postponed: bool) -> Hindrance | None:
    model, pending = state.model, RepairPhase.PENDING
    if model is None:
        message = f"Waiting for a ModelSource named {request.spec.model}."
        return Hindrance(pending, Reason.MODEL_NOT_FOUND, message)
    if postponed and request.answer:
        message = f"Waiting for the new base of ModelSource {model.name} to take over."
        return Hindrance(pending, Reason.CHANGING_BASE, message)
    # A crowd is told of neither this nor each restart: that would be a write for each of them.
    if (trouble := state.observed.store_failure) and not request.status.bulk:
        return Hindrance(pending, trouble.reason, trouble.message)
    if not model.prepared or state.base_lost or not (state.engine.urls or request.status.bulk):
        message = (
            f"Waiting for ModelSource {model.name} to be Ready; its status says why it is not."
        )
        return Hindrance(pending, Reason.MODEL_NOT_READY, message)
    if model.spec.suspend:
        return Hindrance(
            pending, Reason.SUSPENDED, f"ModelSource {model.name} has spec.suspend set."
        )
    return None


def _conclude(state: WorkingState, request: RepairRequest, tried: AdapterRevision | None) -> None:
    """The revision that held this request was not promoted: give up, or try a smaller batch."""
    if tried is None or tried.status.phase not in (RevisionPhase.REJECTED, RevisionPhase.FAILED):
        queue(request)
        return
    status, size = tried.status, len(tried.introduced)
    if status.reason in _WORTH_REPEATING and _losses(state, request) < ATTEMPTS:
        queue(request, f"The adapter of revision {tried.name} was damaged. Training it again.")
        return
    rejected = status.phase is RevisionPhase.REJECTED
    findings = status.verdict.findings if status.verdict else []
    suspects = {finding.repair for finding in findings if finding.repair}
    # A shard may be too full for one more, or hold a question that is too much like this one.
    new = all(repair.replaces is None for repair in tried.introduced if repair.name == request.name)
    # So may its adapter be too large for the engine.
    overloaded = rejected or status.reason == Reason.LOAD_FAILED
    if overloaded and new and (request.name in suspects or not suspects):
        crowded = len(tried.spec.repairs) > size and not request.status.scheduling.new_shard
        request.status.scheduling.new_shard = True
        if crowded and state.may_open_shard:
            queue(request, f"Revision {tried.name} was not accepted. Trying an empty shard.")
            return
    if size == 1 or not (rejected or status.reason in _WORTH_SPLITTING):
        phase = RepairPhase.REJECTED if rejected else RepairPhase.FAILED
        give_up(state, request, phase, status.reason or "", status.message or "")
        return
    if request.name in suspects:
        request.status.scheduling.batch_limit = 1
    else:
        request.status.scheduling.batch_limit = size - len(suspects) if suspects else size // 2
    queue(request, f"Revision {tried.name} was not accepted. Trying again in a smaller batch.")


def _losses(state: WorkingState, request: RepairRequest) -> int:
    failed = (
        revision
        for revision in state.revisions.values()
        if revision.status.reason in _WORTH_REPEATING
    )
    return sum(
        repair.request == request.version for revision in failed for repair in revision.introduced
    )


def supersede_waiting(state: WorkingState) -> None:
    """Of several requests for one question, the newest is tried first, and ends the others only
    by getting its way."""
    if state.model is None or state.outgoing:
        return
    if all(request.phase is not RepairPhase.PENDING for request in state.requests):
        return
    served = {None, *(route.repair.request.uid for route in state.routes())}
    newest: dict[object, RepairRequest] = {}
    for request in sorted(state.requests, key=arrival_order, reverse=True):
        # A duplicate has had its way only while the repair that it repeats is served.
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
    """A person has seen a wrong reply, although the base seemed to give this same answer."""
    by_base = skipped.phase is RepairPhase.SKIPPED and skipped.status.gave_way_to is None
    return flag.flagged and by_base and same_answer(flag.answer or "", skipped.answer or "")
