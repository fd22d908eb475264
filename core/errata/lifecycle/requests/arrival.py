"""The order in which requests arrived, and how long a batch waits for more of them."""

from datetime import UTC, datetime, timedelta

from errata.lifecycle.working import WorkingState
from errata.resources import (
    RepairRequest,
)

_LONG_AGO = datetime.min.replace(tzinfo=UTC)
_QUIET, _LONGEST_WAIT = timedelta(seconds=1), timedelta(seconds=10)


def arrival_order(request: RepairRequest) -> tuple[datetime, datetime, str]:
    """A sort key that puts the oldest request first. An edit makes a request new."""
    created = request.metadata.creation_timestamp or _LONG_AGO
    return request.status.started_at or created, created, request.name


def batch_window_closed(state: WorkingState, oldest_first: list[RepairRequest]) -> bool:
    """Whether these requests should start as a batch now, without waiting for more.

    One `kubectl apply` creates its requests one after another. A batch starts once none has come
    for a moment, or the oldest has waited long enough.
    """
    if not oldest_first:
        return False
    first, last = (oldest_first[end].status.started_at or state.now for end in (0, -1))
    start = min(last + _QUIET, first + _LONGEST_WAIT)
    if state.now < start:
        state.wake(start)
    return state.now >= start
