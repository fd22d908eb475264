"""Each request's phase, derived from the ledgers and the revisions that tried it."""

from datetime import UTC, datetime, timedelta

from errata.ledgers import Route
from errata.lifecycle import answers, leaning, undoing
from errata.lifecycle.answers import Hindrance
from errata.lifecycle.attempts import ATTEMPTS
from errata.lifecycle.basis import Bases
from errata.lifecycle.draft import Draft
from errata.lifecycle.entries import covers, entry, grounded_for
from errata.lifecycle.succession import AWAITING_TAKEOVER
from errata.resources import (
    RETRY_ANNOTATION,
    AdapterRevision,
    RepairPhase,
    RepairRequest,
    RepairRequestStatus,
    RevisionPhase,
)
from errata.scopes import question_key
from errata.text import same_answer

# Failures that one request of a batch can cause. Any other would befall each half as well.
_WORTH_SPLITTING = {"OutOfMemory", "DeadlineExceeded", "Crashed", "LoadFailed"}
# Failures that the store caused, and that the same training may well be spared.
_WORTH_REPEATING = {"AdapterCorrupt", "AdapterMissing"}
_LONG_AGO = datetime.min.replace(tzinfo=UTC)
_QUIET, _PATIENCE = timedelta(seconds=1), timedelta(seconds=10)


def set_phase(request: RepairRequest, phase: RepairPhase, reason: str, message: str) -> None:
    status = request.status
    status.phase, status.reason, status.message = phase, reason, message
    if phase.finished:
        status.bulk = None


def give_up(
    draft: Draft, request: RepairRequest, phase: RepairPhase, reason: str, message: str
) -> None:
    """End a request as Rejected, Skipped or Failed."""
    if phase is RepairPhase.FAILED:
        message += (
            " To try again, edit this request or the ModelSource's spec.training or spec.steps, "
            f"or change the ModelSource's annotation {RETRY_ANNOTATION}."
        )
    set_phase(request, phase, reason, message)
    request.status.basis, request.status.thoughts = Bases(draft).of(request), None
    if reason == "AlreadyCorrect":
        undoing.note_duplicate(draft, request, draft.routes())


def age(request: RepairRequest) -> tuple[datetime, datetime, str]:
    """Sorts the oldest first. An edit makes a request new."""
    created = request.metadata.creation_timestamp or _LONG_AGO
    return request.status.started_at or created, created, request.name


def have_come(draft: Draft, oldest_first: list[RepairRequest]) -> bool:
    """One `kubectl apply` creates its requests one after another. A batch starts once none has
    come for a moment, or the oldest has waited long enough."""
    if not oldest_first:
        return False
    first, last = (oldest_first[end].status.started_at or draft.now for end in (0, -1))
    start = min(last + _QUIET, first + _PATIENCE)
    if draft.now < start:
        draft.wake(start)
    return draft.now >= start


def begin(draft: Draft) -> None:
    """Give a status to the requests that are new or edited, or have lost theirs."""
    new = [request for request in draft.requests if request.phase is None]
    held = (*draft.held(), *draft.candidates) if new else ()
    entries = {repair.request: repair for each in held for repair in each.spec.repairs}
    for request in new:
        _begin(draft, request)
        if request.answer is None and request.version in entries:
            answers.restore(draft, request, entries[request.version])
    undoing.switch_off(draft)


def settle(draft: Draft) -> None:
    live = {route.repair.request.uid: route for route in draft.routes()}
    rolled_back = {
        repair.request: revision.name
        for revision in draft.revisions.values()
        if revision.status.phase is RevisionPhase.WITHDRAWN
        for repair in revision.introduced
    }
    ledgers = draft.ledgers()
    replaced = {
        repair.replaces: repair
        for revision in draft.serving().values()
        for repair in revision.spec.repairs
        if not ledgers.switched_off(repair)
    }
    undoing.bring_back(draft)
    in_training = {repair.request: each for each in draft.candidates for repair in each.introduced}
    answered = {route.repair.request for route in draft.answering()} if draft.damaged() else None

    waiting = []
    for request in draft.requests:
        route, version = live.get(request.metadata.uid), request.version
        carried = request.metadata.uid in draft.carried
        if request.spec.switched_off(draft.now):
            continue
        if route and _serves(draft, route, request):
            _accept(draft, request, route)
            if answered is not None and route.repair.request not in answered:
                _await_rebuild(request, draft.revisions[route.revision])
        elif version in rolled_back:
            request.status.revision = name = rolled_back[version]
            message = f"Revision {name} was withdrawn. Edit the request to train it again."
            set_phase(request, RepairPhase.ROLLED_BACK, "RevisionWithdrawn", message)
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
    bases = Bases(draft)
    for request in waiting:
        if request.status.reason == "AlreadyCorrect":
            undoing.note_duplicate(draft, request, live.values())
        if not (request.phase is RepairPhase.SKIPPED and request.status.gave_way_to):
            _wait(draft, request, bases)
    supersede_waiting(draft)
    undoing.explain(draft)


def _begin(draft: Draft, request: RepairRequest) -> None:
    generation, before = request.metadata.generation, request.status
    request.status = RepairRequestStatus(
        phase=RepairPhase.PENDING,
        observed_generation=generation,
        started_at=draft.now,
        conditions=before.conditions,
    )
    answers.inherit(draft, request, before)
    undoing.remember(draft, request, before)
    edited, served = draft.observed.record.served_as.get(request.metadata.uid, (None, None))
    request.status.ledger_generation = served if edited == generation else None
    recorded = draft.observed.record.retired.get(request.metadata.uid)
    if recorded and recorded.generation == generation:
        set_phase(request, recorded.phase, recorded.reason or "", recorded.message or "")
        request.status.gave_way_to = recorded.gave_way_to


def _serves(draft: Draft, route: Route, request: RepairRequest) -> bool:
    if route.repair.request == request.version:
        return True
    return (
        draft.model is not None
        and request.phase is RepairPhase.PENDING
        and request.spec.approved
        and covers(route.repair, entry(draft.model, request))
    )


def _accept(draft: Draft, request: RepairRequest, route: Route) -> None:
    status, repair = request.status, route.repair
    if repair.request.generation != request.metadata.generation:
        status.ledger_generation = repair.request.generation
    known = repair.introduced_by in draft.revisions
    status.revision = repair.introduced_by if known else route.revision
    status.answer = repair.answer
    own = {wording.strip() for wording in request.spec.paraphrases}
    status.inherited = [each for each in repair.paraphrases if each not in own] or None
    status.inherited_exclusions = repair.inherited_exclusions or None
    status.inherited_for = undoing.inherited_for(request)
    status.gave_way_to = None
    status.rewordings, status.near_misses = repair.rewordings or None, repair.near_misses or None
    status.batch_limit = status.new_shard = status.basis = None
    status.thoughts = status.grounded_for = status.wrong_with = status.ground_seconds = None
    served = draft.carried.get(request.metadata.uid) if draft.outgoing else repair
    if served and served.request == repair.request:
        message = "The repair passed validation on the serving engine, and is being served."
        set_phase(request, RepairPhase.ACCEPTED, "Promoted", message)
    else:
        message = "It passed validation on the new base, and is served once that takes over."
        set_phase(request, RepairPhase.VALIDATING, AWAITING_TAKEOVER, message)


def _await_rebuild(request: RepairRequest, damaged: AdapterRevision) -> None:
    assert damaged.status.damage is not None
    message = (
        f"The base answers until a new revision has been trained from the ledger of {damaged.name} "
        f"and validated. {damaged.status.damage.message}"
    )
    set_phase(request, RepairPhase.TRAINING, damaged.status.damage.reason, message)


def _supersede(request: RepairRequest, by: str) -> None:
    message = f"{by} is a newer request for the same question."
    set_phase(request, RepairPhase.SUPERSEDED, "Superseded", message)


def _follow(request: RepairRequest, candidate: AdapterRevision) -> None:
    status = candidate.status
    training = status.phase is RevisionPhase.TRAINING
    phase = RepairPhase.TRAINING if training else RepairPhase.VALIDATING
    request.status.revision = candidate.name
    set_phase(request, phase, status.reason or "", status.message or "")


def queue(request: RepairRequest, why: str = "Waiting for the next revision.") -> None:
    """Mark a request as grounded and ready to train."""
    request.status.revision = None
    set_phase(request, RepairPhase.TRAINING, "Queued", why)


def _wait(draft: Draft, request: RepairRequest, bases: Bases) -> None:
    """A request that is neither served nor in the candidate."""
    model, status, phase = draft.model, request.status, request.status.phase
    postponed = draft.outgoing is not None and request.metadata.uid not in draft.carried
    if phase and phase.unsuccessful:
        if draft.fingerprint is None or postponed or status.basis == bases.of(request):
            return
        status.basis = status.batch_limit = status.new_shard = None
    grounded = phase in (RepairPhase.TRAINING, RepairPhase.VALIDATING)
    if grounded and model and status.grounded_for == grounded_for(draft, model, request):
        if status.revision:
            _conclude(draft, request, draft.revisions.get(status.revision))
        elif (trouble := draft.observed.trouble) and not status.bulk:
            set_phase(request, RepairPhase.TRAINING, trouble.reason, trouble.message)
        elif status.reason != "Queued":
            queue(request)
        return

    status.revision = status.thoughts = status.grounded_for = None
    hindrance = (
        _impossible(draft, request)
        or answers.hindrance(draft, request)
        or _not_now(draft, request, postponed=postponed)
        or leaning.hindrance(request)
    )
    if hindrance and hindrance.phase.unsuccessful:
        give_up(draft, request, hindrance.phase, hindrance.reason, hindrance.message)
    elif hindrance:
        set_phase(request, hindrance.phase, hindrance.reason, hindrance.message)
    elif phase is not RepairPhase.GROUNDING:
        set_phase(request, RepairPhase.PENDING, "Queued", "Waiting for the next batch.")


def _impossible(draft: Draft, request: RepairRequest) -> Hindrance | None:
    model = draft.model
    if model is None or (base := model.status.base) is None or not model.prepared:
        return None
    if base.unrepairable:
        message = f"ModelSource {model.name} cannot be repaired. {base.unrepairable.message}"
        if base.outdated_finding:
            message += (
                " An earlier release found that. To have the base prepared again, change the "
                f"ModelSource's annotation {RETRY_ANNOTATION} or, in local mode, restart."
            )
        return Hindrance(RepairPhase.SKIPPED, "NotRepairable", message)
    if request.spec.thinking and not base.can_think:
        message = f"{base.uri} has no thinking mode. Set spec.thinking to false, or leave it out."
        return Hindrance(RepairPhase.SKIPPED, "ThinkingUnsupported", message)
    return None


def _not_now(draft: Draft, request: RepairRequest, *, postponed: bool) -> Hindrance | None:
    model, pending = draft.model, RepairPhase.PENDING
    if model is None:
        message = f"Waiting for a ModelSource named {request.spec.model}."
        return Hindrance(pending, "ModelNotFound", message)
    if postponed and request.answer:
        message = f"Waiting for the new base of ModelSource {model.name} to take over."
        return Hindrance(pending, "ChangingBase", message)
    # A crowd is told of neither this nor each restart: that would be a write for each of them.
    if (trouble := draft.observed.trouble) and not request.status.bulk:
        return Hindrance(pending, trouble.reason, trouble.message)
    if not model.prepared or draft.base_lost or not (draft.engine.urls or request.status.bulk):
        message = (
            f"Waiting for ModelSource {model.name} to be Ready; its status says why it is not."
        )
        return Hindrance(pending, "ModelNotReady", message)
    if model.spec.suspend:
        return Hindrance(pending, "Suspended", f"ModelSource {model.name} has spec.suspend set.")
    return None


def _conclude(draft: Draft, request: RepairRequest, tried: AdapterRevision | None) -> None:
    """The revision that held this request was not promoted: give up, or try a smaller batch."""
    if tried is None or tried.status.phase not in (RevisionPhase.REJECTED, RevisionPhase.FAILED):
        queue(request)
        return
    status, size = tried.status, len(tried.introduced)
    if status.reason in _WORTH_REPEATING and _losses(draft, request) < ATTEMPTS:
        queue(request, f"The adapter of revision {tried.name} was damaged. Training it again.")
        return
    rejected = status.phase is RevisionPhase.REJECTED
    findings = status.verdict.findings if status.verdict else []
    suspects = {finding.repair for finding in findings if finding.repair}
    # A shard may be too full for one more, or hold a question that is too much like this one.
    new = all(each.replaces is None for each in tried.introduced if each.name == request.name)
    # So may its adapter be too large for the engine.
    overloaded = rejected or status.reason == "LoadFailed"
    if overloaded and new and (request.name in suspects or not suspects):
        crowded = len(tried.spec.repairs) > size and not request.status.new_shard
        request.status.new_shard = True
        if crowded and draft.may_open_shard:
            queue(request, f"Revision {tried.name} was not accepted. Trying an empty shard.")
            return
    if size == 1 or not (rejected or status.reason in _WORTH_SPLITTING):
        phase = RepairPhase.REJECTED if rejected else RepairPhase.FAILED
        give_up(draft, request, phase, status.reason or "", status.message or "")
        return
    if request.name in suspects:
        request.status.batch_limit = 1
    else:
        request.status.batch_limit = size - len(suspects) if suspects else size // 2
    queue(request, f"Revision {tried.name} was not accepted. Trying again in a smaller batch.")


def _losses(draft: Draft, request: RepairRequest) -> int:
    failed = (each for each in draft.revisions.values() if each.status.reason in _WORTH_REPEATING)
    return sum(repair.request == request.version for each in failed for repair in each.introduced)


def supersede_waiting(draft: Draft) -> None:
    """Of several requests for one question, the newest is tried first, and ends the others only
    by getting its way."""
    if draft.model is None or draft.outgoing:
        return
    if all(each.phase is not RepairPhase.PENDING for each in draft.requests):
        return
    served = {None, *(route.repair.request.uid for route in draft.routes())}
    newest: dict[object, RepairRequest] = {}
    for request in sorted(draft.requests, key=age, reverse=True):
        # A duplicate has had its way only while the repair that it repeats is served.
        needless = (
            request.status.reason == "AlreadyCorrect" and request.status.gave_way_to in served
        )
        if request.phase is RepairPhase.ACCEPTED or needless:
            newest.setdefault(question_key(entry(draft.model, request)), request)
        elif (
            request.phase is RepairPhase.PENDING
            and request.spec.approved
            and (newer := newest.get(question_key(entry(draft.model, request))))
            and not _shows_base_wrong(request, newer)
        ):
            _supersede(request, newer.name)


def _shows_base_wrong(flag: RepairRequest, skipped: RepairRequest) -> bool:
    """A person has seen a wrong reply, although the base seemed to give this same answer."""
    by_base = skipped.phase is RepairPhase.SKIPPED and skipped.status.gave_way_to is None
    return flag.flagged and by_base and same_answer(flag.answer or "", skipped.answer or "")
