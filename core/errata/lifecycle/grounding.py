"""Asking the served model a batch of new questions, to find those that need training."""

from errata.lifecycle import attempts, batching, examination, lanes, loading
from errata.lifecycle.draft import Draft
from errata.lifecycle.entries import Originals, entry, grounded_for
from errata.lifecycle.requests import age, give_up, queue, set_phase, supersede_waiting
from errata.lifecycle.succession import AWAITING_TAKEOVER
from errata.resources import ModelSource, RepairPhase, RepairRequest, digest_of
from errata.scopes import question_key
from errata.steps import Failure, Grounded, GroundTask

_UNDER_WAY = (RepairPhase.GROUNDING, RepairPhase.TRAINING, RepairPhase.VALIDATING)


def ground(draft: Draft, model: ModelSource, *, bulk: bool) -> bool:
    """Returns whether the lane's next revision should wait."""
    batch = sorted(lanes.lane(draft, RepairPhase.GROUNDING, bulk=bulk), key=age)
    if batch:
        # A batch that became part of a crowd may have met that lane's own.
        size = model.spec.training.shard_size
        asked = _askable(draft, model, batch)[:size]
        for request in batch:
            if not any(request is each for each in asked):
                set_phase(request, RepairPhase.PENDING, "Queued", "Waiting for the next batch.")
        if asked and not _ask(draft, model, asked):
            return True
        supersede_waiting(draft)
    # Between two batches of an import, because a purge waits for it.
    if bulk and batching.retrain(draft, model):
        return True
    batch = _gather(draft, model, bulk=bulk)
    if batch and loading.steady(draft):
        _ask(draft, model, batch)
    return bool(batch)


def _askable(draft: Draft, model: ModelSource, batch: list[RepairRequest]) -> list[RepairRequest]:
    """A question that belongs to a damaged shard has no baseline until that is rebuilt."""
    if not (lost := {each.digest for each in draft.damaged()}):
        return batch
    originals = Originals(draft, draft.routes())
    trials = ((each, originals.trial(model, each)) for each in batch)
    return [each for each, tried in trials if all(a.served_by not in lost for a in tried.asks)]


def _ask(draft: Draft, model: ModelSource, batch: list[RepairRequest]) -> bool:
    """Returns whether it is done."""
    originals = Originals(draft, draft.routes())
    trials = [originals.trial(model, each) for each in batch]

    def task() -> GroundTask | None:
        if draft.fingerprint is None or not loading.steady(draft):
            return None
        # A second attempt does without widening, in case that was what ended the first.
        first = f"{work}-1" not in draft.observed.steps
        return GroundTask(
            engines=draft.engine.urls,
            fingerprint=draft.fingerprint,
            context_size=model.spec.runtime.context_size,
            max_tokens=model.spec.runtime.max_tokens,
            trials=trials,
            at_once=model.spec.runtime.at_once,
            judge=examination.judge_for_widening(draft, model) if first else None,
        )

    # The baseline holds only while these weights serve, so they are part of the work's name.
    served = [each.asks for each in trials]
    asked = [(each.version, grounded_for(draft, model, each)) for each in batch]
    work = f"{model.name}-ground-{digest_of(asked, served, draft.retry_basis)}"
    holds = [request.metadata.uid for request in batch]
    match attempts.run(draft, model, work, task, Grounded, holds):
        case attempts.Waiting() as waiting:
            report = waiting.report("Grounding", "Asking the model what it answers now")
            for request in batch:
                set_phase(request, RepairPhase.GROUNDING, *report)
            return False
        case Failure() as failure:
            for request in batch:
                give_up(draft, request, RepairPhase.FAILED, failure.reason, failure.message)
        case Grounded(groundings=groundings):
            share = round(attempts.seconds(draft, work) / len(batch), 3)
            for request, tried, grounding in zip(batch, trials, groundings, strict=True):
                weights = tried.asks[0].served_by or draft.fingerprint
                request.status.wrong_with = weights if grounding.passed is False else None
                request.status.ground_seconds = share
                request.status.grounded_for = grounded_for(draft, model, request)
                request.status.thoughts = grounding.thoughts or None
                request.status.before = grounding.before
                if grounding.rewordings or grounding.near_misses:
                    request.status.rewordings = grounding.rewordings or None
                    request.status.near_misses = grounding.near_misses or None
                if skip := grounding.skip:
                    give_up(draft, request, RepairPhase.SKIPPED, skip.reason, skip.message)
                else:
                    queue(request)
    return True


def _gather(draft: Draft, model: ModelSource, *, bulk: bool) -> list[RepairRequest]:
    """As many as fill the lane's next revision. One question is worked on by one at a time."""
    ready = lanes.lane(draft, RepairPhase.TRAINING, bulk=bulk)
    room = model.spec.training.shard_size - len(ready)
    retrying = any(each.status.batch_limit or each.status.new_shard for each in ready)
    # Those that trickle in wait for each other, or each would open a shard.
    if room <= 0 or retrying or lanes.urgent_candidate(draft):
        return []
    pending = [
        each for each in draft.requests if lanes.queued(each, RepairPhase.PENDING) and each.answer
    ]
    if not pending or not lanes.has_room(draft, model, bulk=bulk):
        return []
    newest = {question_key(entry(model, each)): each for each in sorted(pending, key=age)}
    for request in draft.requests:
        through = request.status.reason == AWAITING_TAKEOVER
        if request.phase in _UNDER_WAY and request.answer and not through:
            newest.pop(question_key(entry(model, request)), None)
    own = (each for each in newest.values() if bool(each.status.bulk) == bulk)
    return _askable(draft, model, sorted(own, key=age))[:room]
