"""Leader election: only the operator that holds the namespace's Lease does any work.

It is written by hand, because the client library's election can wait on a hung renewal while
another operator takes over, and never releases the Lease.
"""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

import aiohttp
from prometheus_client import Gauge

from errata.kubernetes.api import MANAGER, Api, ApiError, Json, Kind

log = logging.getLogger(__name__)

LEASES = Kind("coordination.k8s.io/v1", "leases")
_LEADER = Gauge("errata_operator_leader", "1 while this operator holds the Lease.")
FAULTS = (ApiError, aiohttp.ClientError, TimeoutError)

# Others take over after this long without a renewal. The holder gives up well before.
_DURATION_SECONDS = 15
_GIVE_UP_SECONDS = 10
_RETRY_SECONDS = 2


class Lease:
    """Takes, renews and releases the Lease. A term is one unbroken time of holding it."""

    def __init__(self, api: Api, identity: str) -> None:
        self._api, self._identity = api, identity
        # The version of the Lease that another operator holds, and when it was first seen here. Its
        # own timestamps are not used, because the clocks of two nodes need not agree.
        self._seen = "", 0.0

    async def hold(self, work: Callable[[], Awaitable[None]]) -> None:
        """Starts the work with each term, and cancels it when the term ends.

        Runs until cancelled.
        """
        try:
            while True:
                if until := await self._claim():
                    await self._term(work, until)
                    log.warning("The Lease could not be renewed. Waiting to get it again")
                await asyncio.sleep(_RETRY_SECONDS)
        finally:
            with suppress(*FAULTS):
                async with asyncio.timeout(_RETRY_SECONDS):
                    await self._release()

    async def _term(self, work: Callable[[], Awaitable[None]], until: float) -> None:
        log.info("This operator holds the Lease")
        try:
            with _LEADER.track_inprogress():
                async with asyncio.timeout_at(until) as term, asyncio.TaskGroup() as tasks:
                    tasks.create_task(self._renew(term))
                    await work()
        except TimeoutError:
            pass

    async def _renew(self, term: asyncio.Timeout) -> None:
        while True:
            await asyncio.sleep(_RETRY_SECONDS)
            if (until := await self._claim()) and not term.expired():
                term.reschedule(until)

    async def _claim(self) -> float | None:
        """Takes or renews the Lease.

        Returns the time, by the event loop's clock, until which this operator may work, or None if
        it did not get the Lease.
        """
        until = asyncio.get_running_loop().time() + _GIVE_UP_SECONDS
        try:
            async with asyncio.timeout(_GIVE_UP_SECONDS / 2):
                found = await self._api.get(LEASES, MANAGER)
                if found and self._held_by_another(found):
                    return None
                await self._write(found)
        except FAULTS as error:
            if not (isinstance(error, ApiError) and error.status == 409):
                log.warning("The Lease cannot be taken or renewed: %r", error)
            return None
        return until

    def _held_by_another(self, lease: Json) -> bool:
        spec, version = lease["spec"], lease["metadata"]["resourceVersion"]
        if spec.get("holderIdentity") in (None, "", self._identity):
            return False
        if version != self._seen[0]:
            self._seen = version, time.monotonic()
        seconds: int = spec.get("leaseDurationSeconds", _DURATION_SECONDS)
        return time.monotonic() < self._seen[1] + seconds

    async def _write(self, found: Json | None) -> None:
        now = datetime.now(UTC).isoformat(timespec="microseconds")
        spec: dict[str, Any] = {
            "holderIdentity": self._identity,
            "leaseDurationSeconds": _DURATION_SECONDS,
            "renewTime": now,
        }
        if not self._own(found):
            spec["acquireTime"] = now
        if found:
            await self._change(found, spec)
        else:
            await self._api.create(LEASES, {"metadata": {"name": MANAGER}, "spec": spec})

    async def _release(self) -> None:
        """Gives the Lease up, so that the next operator need not wait for it to expire."""
        if (found := await self._api.get(LEASES, MANAGER)) and self._own(found):
            await self._change(found, {"holderIdentity": None})

    def _own(self, lease: Json | None) -> bool:
        return lease is not None and lease["spec"].get("holderIdentity") == self._identity

    async def _change(self, lease: Json, spec: Json) -> None:
        current = {"resourceVersion": lease["metadata"]["resourceVersion"]}
        await self._api.merge(LEASES, MANAGER, {"metadata": current, "spec": spec})
