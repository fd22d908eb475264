"""Kubernetes Events."""

import logging
from datetime import UTC, datetime

from errata.kubernetes.api import MANAGER, Api, ApiError, Json, Kind

log = logging.getLogger(__name__)

EVENTS = Kind("v1", "events")


async def record_event(api: Api, about: Json, kind: str, reason: str, message: str) -> None:
    """Records an Event, and only logs a refusal.

    `about` holds the apiVersion, kind, name and uid of the object that the Event concerns.
    """
    now = datetime.now(UTC).isoformat(timespec="seconds")
    event = {
        "metadata": {"generateName": f"{about['name'][:200].rstrip('.-')}-"},
        "involvedObject": about | {"namespace": api.namespace},
        "type": kind,
        "reason": reason,
        "message": message[:1000],
        "source": {"component": MANAGER},
        "firstTimestamp": now,
        "lastTimestamp": now,
        "count": 1,
    }
    try:
        await api.create(EVENTS, event)
    except ApiError as error:
        log.warning("An Event was not recorded: %s", error)
