"""Asking the served model a batch of new questions, to find those that need training."""

from errata.lifecycle.model import examination
from errata.lifecycle.requests.arrival import arrival_order
from errata.lifecycle.requests.entries import Originals, entry, grounded_for
from errata.lifecycle.requests.phases import supersede_waiting
from errata.lifecycle.requests.transitions import give_up, queue, set_phase
from errata.lifecycle.steps import attempts, loading, priority
from errata.lifecycle.working import WorkingState
from errata.repair.scopes import question_key
from errata.resources import ModelSource, RepairPhase, RepairRequest, digest_of
from errata.resources.reasons import Reason
from errata.steps import Failure, Grounded, GroundTask

_UNDER_WAY = (RepairPhase.GROUNDING, RepairPhase.TRAINING, RepairPhase.VALIDATING)


def follow_batch(state: WorkingState, model: ModelSource, *, bulk: bool) -> bool:
    """Follows the batch that is being grounded, and returns whether it is still running."""
    batch = sorted(priority.lane(state, RepairPhase.GROUNDING, bulk=bulk), key=arrival_order)
    if not batch:
        return False
    # An urgent batch that has since been marked as bulk joins the bulk batch, and together they may
    # be more than a shard holds.
    asked = _askable(state, model, batch)[: model.spec.training.shard_size]
    for request in batch:
        if not any(request is kept for kept in asked):
            set_phase(request, RepairPhase.PENDING, Reason.QUEUED, "Waiting for the next batch.")
    if asked and not _ask(state, model, asked):
        return True
    supersede_waiting(state)
    return False


def start_batch(state: WorkingState, model: ModelSource, *, bulk: bool) -> bool:
    """Starts grounding the next waiting requests. Returns whether there are any."""
    batch = _gather(state, model, bulk=bulk)
    if batch and loading.steady(state):
        _ask(state, model, batch)
    return bool(batch)


def _askable(
    state: WorkingState, model: ModelSource, batch: list[RepairRequest]
) -> list[RepairRequest]:
    """Leaves out the requests whose question is routed to a damaged shard.

    What is served for those cannot be asked until the shard is rebuilt.
    """
    if not (lost := {revision.digest for revision in state.damaged()}):
        return batch
    originals = Originals(state, state.routes())
    trials = ((request, originals.trial(model, request)) for request in batch)
    return [
        request for request, tried in trials if all(a.served_by not in lost for a in tried.asks)
    ]


def _ask(state: WorkingState, model: ModelSource, batch: list[RepairRequest]) -> bool:
    """Runs the ground step for a batch, and queues or ends each request. Returns whether it is
    done."""
    originals = Originals(state, state.routes())
    trials = [originals.trial(model, request) for request in batch]

    def task() -> GroundTask | None:
        if state.fingerprint is None or not loading.steady(state):
            return None
        # Only the first attempt has the judge widen the scopes, in case that is what made it fail.
        first = f"{work}-1" not in state.observed.steps
        return GroundTask(
            engines=state.engine.urls,
            fingerprint=state.fingerprint,
            context_size=model.spec.runtime.context_size,
            max_tokens=model.spec.runtime.max_tokens,
            trials=trials,
            at_once=model.spec.runtime.at_once,
            judge=examination.judge_for_widening(state, model) if first else None,
        )

    # The replies hold only while these weights serve. They are part of the work's name, so that a
    # promotion starts the work anew.
    served = [trial.asks for trial in trials]
    asked = [(request.version, grounded_for(state, model, request)) for request in batch]
    work = f"{model.name}-ground-{digest_of(asked, served, state.retry_basis)}"
    holds = [request.metadata.uid for request in batch]
    match attempts.run(state, model, work, task, Grounded, holds):
        case attempts.Waiting() as waiting:
            report = waiting.report(Reason.GROUNDING, "Asking the model what it answers now")
            for request in batch:
                set_phase(request, RepairPhase.GROUNDING, *report)
            return False
        case Failure() as failure:
            for request in batch:
                give_up(state, request, RepairPhase.FAILED, failure.reason, failure.message)
        case Grounded(groundings=groundings):
            share = round(attempts.seconds(state, work) / len(batch), 3)
            for request, tried, grounding in zip(batch, trials, groundings, strict=True):
                weights = tried.asks[0].served_by or state.fingerprint
                request.status.scheduling.wrong_with = (
                    weights if grounding.passed is False else None
                )
                request.status.scheduling.ground_seconds = share
                request.status.scheduling.grounded_for = grounded_for(state, model, request)
                request.status.thoughts = grounding.thoughts or None
                request.status.before = grounding.before
                if grounding.rewordings or grounding.near_misses:
                    request.status.rewordings = grounding.rewordings or None
                    request.status.near_misses = grounding.near_misses or None
                if skip := grounding.skip:
                    give_up(state, request, RepairPhase.SKIPPED, skip.reason, skip.message)
                else:
                    queue(request)
    return True


def _gather(state: WorkingState, model: ModelSource, *, bulk: bool) -> list[RepairRequest]:
    """Chooses as many waiting requests as fill the lane's next revision.

    Only one request for a question is worked on at a time, and the newest goes first.
    """
    ready = priority.lane(state, RepairPhase.TRAINING, bulk=bulk)
    room = model.spec.training.shard_size - len(ready)
    retrying = any(
        request.status.scheduling.batch_limit or request.status.scheduling.new_shard
        for request in ready
    )
    # While an urgent candidate is under way, new requests wait and are then batched. Otherwise
    # requests that come one by one would each open a shard.
    if room <= 0 or retrying or priority.urgent_candidate(state):
        return []
    pending = [
        request
        for request in state.requests
        if priority.queued(request, RepairPhase.PENDING) and request.answer
    ]
    if not pending or not priority.has_room(state, model, bulk=bulk):
        return []
    newest = {
        question_key(entry(model, request)): request
        for request in sorted(pending, key=arrival_order)
    }
    for request in state.requests:
        only_waits = request.status.reason == Reason.AWAITING_TAKEOVER
        if request.phase in _UNDER_WAY and request.answer and not only_waits:
            newest.pop(question_key(entry(model, request)), None)
    own = (request for request in newest.values() if bool(request.status.bulk) == bulk)
    return _askable(state, model, sorted(own, key=arrival_order))[:room]
