"""Decides whose work goes first: urgent requests overtake bulk ones, such as an import's.

Each of the two kinds has its own *lane* through grounding and training.
"""

from datetime import datetime, timedelta
from itertools import pairwise

from errata.lifecycle.working import WorkingState
from errata.resources import BULK_LABELS, AdapterRevision, ModelSource, RepairPhase, RepairRequest
from errata.resources.reasons import Reason

# Kubernetes gives creation times in whole seconds.
_PAUSE = timedelta(seconds=1)
_LONGEST_DELAY = timedelta(minutes=10)
WAITING = (Reason.QUEUED, Reason.MODEL_NOT_READY)


def queued(request: RepairRequest, phase: RepairPhase) -> bool:
    return request.phase is phase and request.status.reason == Reason.QUEUED


def mark_bulk(state: WorkingState, model: ModelSource) -> None:
    """Sets `status.bulk` on the waiting requests that give way to the others.

    A request is bulk if it was made with the bulk label. If more than a shard's worth of others are
    waiting, they are bulk too, except those that arrived apart from the rest.
    """

    def arrival(request: RepairRequest) -> datetime:
        created = request.metadata.creation_timestamp if request.metadata.generation == 1 else None
        return created or request.status.started_at or state.now

    waiting = [
        request
        for request in state.requests
        if request.spec.approved
        and not request.status.bulk
        and (request.status.reason in WAITING or request.phase is RepairPhase.GROUNDING)
    ]
    for request in waiting:
        labels, edited = request.metadata.labels or {}, request.metadata.generation > 1
        request.status.bulk = (BULK_LABELS.items() <= labels.items() and not edited) or None
    waiting = [request for request in waiting if not request.status.bulk]
    size = model.spec.training.shard_size
    if len(waiting) <= size:
        return
    waiting.sort(key=arrival)
    gaps = enumerate(pairwise(map(arrival, waiting)), 1)
    starts = [0, *(index for index, (one, next_) in gaps if next_ - one > _PAUSE)]
    alone = [waiting[start] for start, end in pairwise(starts) if end - start == 1]
    later = waiting[starts[-1] :]
    if len(later) > size:
        new = [request for request in later if request.status.started_at == state.now]
        later = new if len(new) == 1 else []
    spared = {request.name for request in (*later, *(alone if len(alone) <= size else ()))}
    for request in waiting:
        request.status.bulk = request.name not in spared or None


def lane(state: WorkingState, phase: RepairPhase, *, bulk: bool) -> list[RepairRequest]:
    """Returns the lane's requests in this phase that have an answer and are in no candidate."""
    return [
        request
        for request in state.requests
        if request.phase is phase
        and bool(request.status.bulk) == bulk
        and request.answer
        and (phase is RepairPhase.GROUNDING or queued(request, phase))
    ]


def urgent(state: WorkingState, revision: AdapterRevision) -> bool:
    """Whether the revision introduces a repair that is not bulk."""
    requests = (state.by_uid.get(repair.request.uid) for repair in revision.introduced)
    return any(request and not request.status.bulk for request in requests)


def urgent_candidate(state: WorkingState) -> bool:
    return any(urgent(state, candidate) for candidate in state.candidates)


def may_proceed(state: WorkingState, revision: AdapterRevision) -> bool:
    """Whether the candidate is urgent, or has given way for long enough.

    Without that limit, a stream of urgent repairs would hold a bulk candidate up for ever.
    """
    trained_at = revision.status.trained_at
    return urgent(state, revision) or bool(trained_at and state.now >= trained_at + _LONGEST_DELAY)


def has_room(state: WorkingState, model: ModelSource, *, bulk: bool, purge: bool = False) -> bool:
    """Whether the lane may start on another batch.

    The bulk lane also waits until no urgent work is left, unless the batch is to `purge` undone
    repairs from a shard.
    """
    training, candidates = model.spec.training, state.candidates
    if training.device == "yield":
        # The next train step would take the engine from whatever is asking it.
        grounding = lane(state, RepairPhase.GROUNDING, bulk=not bulk)
        if candidates or grounding:
            return False
    if not bulk:
        return not urgent_candidate(state) or len(candidates) < training.parallel
    ahead = (RepairPhase.GROUNDING, RepairPhase.TRAINING)
    busy = urgent_candidate(state) or any(lane(state, phase, bulk=False) for phase in ahead)
    return len(candidates) < training.parallel and (purge or not busy)
