"""Choosing the one reason and message that a ModelSource shows, from all that a pass has found."""

from collections.abc import Callable
from dataclasses import dataclass

from errata.lifecycle.model import base_change
from errata.lifecycle.steps import attempts, gpus
from errata.lifecycle.working import WorkingState
from errata.resources import ModelSource
from errata.resources.reasons import Reason
from errata.steps import Failure

Report = tuple[str, str]
"""A reason and its message."""


def report(state: WorkingState, model: ModelSource, stall: Failure | None) -> bool:
    """Sets the model's counts, reason and message, and returns whether the model is stalled.

    `stall` is the most important thing that the stages found only a person can mend.
    """
    status = model.status
    _count(state, model)
    if outage := attempts.store_failure(state):
        # A prepare step's own failure is kept in these fields and nowhere else.
        if not status.failed_attempt:
            serves = "Serving. " if status.ready_replicas else ""
            status.reason, status.message = outage.reason, serves + outage.message
        return True
    if not model.prepared or state.base_lost:
        return stall is not None  # `base.prepare` has said how far the preparation is.
    facts = _Facts(state, model, _engine_cannot_load(model) or stall)
    found = next(filter(None, (check(facts) for check in _MOST_IMPORTANT_FIRST)), None)
    status.reason, status.message = found or (Reason.SERVING, "The engine takes requests.")
    return facts.stall is not None


def _count(state: WorkingState, model: ModelSource) -> None:
    status, serving = model.status, state.outgoing or model
    engine = state.observed.engines[state.engine_index(serving)]
    status.last_revision = state.last_revision
    status.repairs = len(state.served()) + state.observed.asleep.repairs
    status.replicas = sum(not replica.leaving for replica in engine.replicas)
    status.selector = engine.selector
    status.ready_replicas = sum(
        bool(replica.url and replica.files.fingerprint == serving.fingerprint)
        for replica in engine.replicas
    )


def _engine_cannot_load(model: ModelSource) -> Failure | None:
    base, wanted = model.status.base, model.spec.runtime.engine
    if base is None or base.loads_on(wanted):
        return None
    able = " or ".join(base.engines or ())
    message = f"{wanted} cannot load {base.uri}. Set spec.runtime.engine to {able}."
    return Failure(reason=Reason.ENGINE_CANNOT_LOAD, message=message)


@dataclass(frozen=True)
class _Facts:
    state: WorkingState
    model: ModelSource
    stall: Failure | None

    @property
    def ready(self) -> bool:
        return self.model.status.ready_replicas > 0


def _old_base_is_down(facts: _Facts) -> Report | None:
    state = facts.state
    if state.outgoing is None or facts.ready:
        return None
    trouble = state.observed.engines[state.engine_index(state.outgoing)].first_trouble
    return (trouble.reason, f"The old base is down. {trouble.message}") if trouble else None


def _is_stalled(facts: _Facts) -> Report | None:
    return (facts.stall.reason, facts.stall.message) if facts.stall else None


def _shard_is_damaged(facts: _Facts) -> Report | None:
    if not (damaged := facts.state.damaged()):
        return None
    first, more = damaged[0], len(damaged) - 1
    others = f" {more} more shards are being rebuilt too." if more else ""
    message = f"Shard {first.spec.shard} is being rebuilt, because {first.name} is damaged.{others}"
    return first.status.reason or Reason.ADAPTER_MISSING, message


def _gpu_is_lent(facts: _Facts) -> Report | None:
    if gpus.lent(facts.state, facts.model):
        return Reason.YIELDED, "An engine has lent its GPU to a step."
    return None


def _engine_cannot_start(facts: _Facts) -> Report | None:
    trouble = facts.state.engine.first_trouble
    return (trouble.reason, f"An engine cannot start. {trouble.message}") if trouble else None


def _is_scaled_to_zero(facts: _Facts) -> Report | None:
    if not facts.ready and not facts.model.spec.runtime.replicas:
        return Reason.SCALED_TO_ZERO, "spec.runtime.replicas is 0."
    return None


def _is_changing_base(facts: _Facts) -> Report | None:
    state, round_ = facts.state, facts.model.status.tuning
    to_a_tuned_base = round_ and round_.fingerprint == state.fingerprint
    if state.outgoing and not to_a_tuned_base:
        return Reason.CHANGING_BASE, base_change.progress(state, facts.model)
    return None


def _engine_is_starting(facts: _Facts) -> Report | None:
    return None if facts.ready else (Reason.ENGINE_STARTING, "Waiting for the engine to start.")


def _is_tuning(facts: _Facts) -> Report | None:
    round_ = facts.model.status.tuning
    if round_ is None or not round_.phase.under_way:
        return None
    waits = round_.reason == Reason.APPROVAL_REQUIRED
    return Reason.APPROVAL_REQUIRED if waits else Reason.TUNING, f"Serving. {round_.message}"


def _is_suspended(facts: _Facts) -> Report | None:
    if facts.model.spec.suspend:
        return Reason.SUSPENDED, "Serving. spec.suspend holds new repairs back."
    return None


_MOST_IMPORTANT_FIRST: tuple[Callable[[_Facts], Report | None], ...] = (
    _old_base_is_down,
    _is_stalled,
    _shard_is_damaged,
    _gpu_is_lent,
    _engine_cannot_start,
    _is_scaled_to_zero,
    _is_changing_base,
    _engine_is_starting,
    _is_tuning,
    _is_suspended,
)
