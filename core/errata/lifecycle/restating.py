"""What a restore must work out again when a model's requests get new UIDs and creation times."""

from datetime import UTC, datetime, timedelta

from errata.lifecycle.model import base
from errata.lifecycle.requests import phases
from errata.lifecycle.requests.arrival import arrival_order
from errata.lifecycle.requests.retry_keys import RetryKeys
from errata.lifecycle.revisions import shards
from errata.lifecycle.state import Observed
from errata.lifecycle.working import WorkingState
from errata.resources import RepairPhase, RepairRequest

_TICK = timedelta(microseconds=1)


def with_distinct_start_times(observed: Observed, now: datetime) -> list[RepairRequest]:
    """Returns copies of the requests whose `startedAt` alone says which of two is the newer."""
    latest = max([now, *(arrival_order(request)[0] for request in observed.requests)])
    state = _as_a_pass_begins(observed, latest)
    phases.begin(state)
    last = datetime.min.replace(tzinfo=UTC)
    for request in sorted(state.requests, key=arrival_order):
        last = request.status.started_at = max(arrival_order(request)[0], last + _TICK)
    return state.requests


def retry_keys_of_skipped(observed: Observed, now: datetime) -> dict[str, str]:
    """Returns, by name, the retry key that keeps each Skipped request from being tried again."""
    state = _as_a_pass_begins(observed, now)
    phases.settle(state)
    keys = RetryKeys(state)
    skipped = (request for request in observed.requests if request.phase is RepairPhase.SKIPPED)
    return {request.name: keys.of(request) for request in skipped}


def _as_a_pass_begins(observed: Observed, now: datetime) -> WorkingState:
    state = WorkingState(observed, now)
    if state.model:
        base.prepare(state, state.model)
    shards.settle(state)
    shards.report(state)
    return state
