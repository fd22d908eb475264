"""One pass of the lifecycle, in the four phases that a repair meets.

A repair takes many passes. Each pass moves every request and revision at most a stage or two on,
and what it starts is found finished by a later pass. `__init__.py` defines the terms.
"""

from datetime import datetime

from errata.lifecycle import cleanup, outage, status, upcoming
from errata.lifecycle.model import base, base_change, condition, examination, tuning
from errata.lifecycle.requests import evidence, grounding, phases
from errata.lifecycle.revisions import batching, candidate, damage, shards
from errata.lifecycle.state import Observed, Plan
from errata.lifecycle.steps import loading, priority
from errata.lifecycle.working import WorkingState
from errata.resources import ModelSource
from errata.steps import Failure


def plan(observed: Observed, now: datetime) -> Plan:
    """Returns the actions that bring one model's resources closer to their specs."""
    state, store_failure = WorkingState(observed, now), observed.store_failure
    if store_failure and observed.store_unreadable:
        return Plan(outage.statuses_only(state, store_failure))

    base_stall = prepare_model(state)
    admit_requests(state)
    shard_stall = train_revisions(state)
    takeover_stall = serve(state)

    stall = takeover_stall or shard_stall or base_stall
    stalled = state.model is not None and condition.report(state, state.model, stall)
    actions = [*status.writes(state, stalled=stalled), *state.actions]
    if store_failure:
        actions = outage.without_writes(actions, store_failure)
    return Plan(actions, state.wake_at, upcoming.foresee(state))


def prepare_model(state: WorkingState) -> Failure | None:
    """Phase 1: establishes the base, and which revisions may still serve or be promoted on it.

    It comes first because every later phase compares requests with what is served. Like phases 3
    and 4, it returns a *stall* if it meets one: a failure that only a person can mend.
    """
    damage.remove_files(state)
    stall = base.prepare(state, state.model) if state.model else None
    # Choose each shard's serving revision on that base, and note those whose adapter is lost.
    shards.settle(state)
    damage.mark(state)
    # A candidate that was withdrawn or promoted must have its new phase before the others start.
    shards.report(state)
    candidate.start_or_abandon(state)
    damage.close_hopeless_shards(state)
    return stall


def admit_requests(state: WorkingState) -> None:
    """Phase 2: finds each request's answer, asks what is served now, and proposes a revision."""
    phases.begin(state)
    model = _model_that_takes_work(state)
    if model:
        evidence.gather(state, model)
    phases.settle(state)
    if model:
        priority.mark_bulk(state, model)
        _fill_lane(state, model, bulk=False)
        _fill_lane(state, model, bulk=True)


def train_revisions(state: WorkingState) -> Failure | None:
    """Phase 3: trains, loads, validates and promotes the candidates.

    Their requests are settled again afterwards, so that one pass reports a promotion everywhere.
    """
    had_candidates = bool(state.candidates)
    if state.model and not state.base_lost:
        candidate.advance(state, state.model)
    shards.report(state)
    if had_candidates:
        phases.settle(state)
    return batching.retraining_failure(state) if _model_that_takes_work(state) else None


def serve(state: WorkingState) -> Failure | None:
    """Phase 4: gives the engines their weights, removes what nothing needs, and switches bases.

    It comes last because it acts on what the other phases have asked to keep.
    """
    model = state.model
    if model:
        examination.examine(state, model)
    loading.load(state)
    cleanup.clean(state)
    if model is None:
        return None
    if round_ := tuning.on_trial(state):
        stall = tuning.take_over(state, model, round_)
    else:
        stall = base_change.take_over(state, model)
    examination.report(state, model)
    return stall


def _model_that_takes_work(state: WorkingState) -> ModelSource | None:
    """Returns the model, or None if something keeps it from starting on new requests."""
    model = state.model
    if model is None or not model.prepared or model.spec.suspend:
        return None
    held_up = tuning.compares(state) or state.base_lost or state.observed.store_failure
    return None if held_up else model


def _fill_lane(state: WorkingState, model: ModelSource, *, bulk: bool) -> None:
    """Does the first thing that is due for the urgent requests, or for the bulk ones."""
    if grounding.follow_batch(state, model, bulk=bulk):
        return
    # Deleted text leaves a shard only when it is retrained, so that goes before the next batch.
    if bulk and batching.retrain(state, model):
        return
    if not grounding.start_batch(state, model, bulk=bulk):
        batching.propose(state, model, bulk=bulk)
