"""What repairs do: how often each one answers, and which questions come near or lack one."""

import asyncio
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import islice
from typing import TypeVar

from errata.repair.ledgers import Route
from errata.resources import RepairRequest
from errata_gateway.background import repeat
from errata_gateway.history import History
from errata_gateway.history.database import Database
from errata_gateway.repairs import usage_lists, usage_queries
from errata_gateway.repairs.usage_lists import Flagged, Match, Repairs
from errata_gateway.repairs.usage_queries import Use
from errata_gateway.resources.cache import ResourceCache
from errata_gateway.web.errors import HttpError

__all__ = ["Flagged", "Match", "Usage", "Use"]

_WRITE_SECONDS = 1
_NAMING_SECONDS = 0.1

_T = TypeVar("_T")


class Usage:
    """Counts each repair's hits, and lists near matches and flagged questions.

    Run `keep` as a task, and await `close` before closing the history.

    Hits are counted by a request's UID, so they follow its edits and never pass to a namesake.
    Reading raises a `HttpError` with status 503 while the database is away.
    """

    def __init__(self, cache: ResourceCache, history: History | None) -> None:
        self.partial = history is None
        """Whether the hits are only those of this gateway, since it started."""
        self._cache = cache
        self._history = history
        self._unwritten: dict[str, Use] = {}
        self._writing = asyncio.Lock()
        # Only one list is read at a time, which leaves the history's other threads to chat and
        # holds.
        self._listing = asyncio.Lock()
        self._groups: dict[str, str] = {}

    def hit(self, route: Route) -> None:
        """Counts a reply that a repair gave. It only changes memory."""
        self._count(route.repair.request.uid, Use(1, time.time()))

    def _count(self, uid: str, use: Use) -> None:
        self._unwritten[uid] = use.plus(self._unwritten.get(uid, Use()))

    async def of(self, requests: Iterable[RepairRequest]) -> dict[str, Use]:
        """Returns the use of each request, by its name."""
        names = {request.metadata.uid: request.name for request in requests}
        counted = self._unwritten
        if self._history:
            await self._write()
            counted = await self._history.query(lambda db: usage_queries.read_hits(db, names))
        return {name: counted.get(uid) or Use() for uid, name in names.items()}

    async def matches(
        self,
        repair: RepairRequest | None = None,
        *,
        model: str | None = None,
        routed: bool = False,
        limit: int = 50,
    ) -> list[Match]:
        """The questions that came near a repair or, if `routed`, reached it in other words.

        They are clients' text, so log the reading.
        """
        uid = repair.metadata.uid if repair else None
        return await self._list(
            lambda db, repairs: usage_lists.matches(db, repairs, uid, model, routed=routed), limit
        )

    async def flagged(self, model: str | None = None, limit: int = 50) -> list[Flagged]:
        """Lists the flagged questions that have no repair. They are clients' text, so log the
        reading."""

        def listed(database: Database, repairs: Repairs) -> Iterator[Flagged]:
            usage_queries.name_flags(database)
            return usage_lists.flagged(database, repairs, model)

        return await self._list(listed, limit)

    async def _list(
        self, rows: Callable[[Database, Repairs], Iterator[_T]], limit: int
    ) -> list[_T]:
        if self._history is None:
            return []
        await self._history.catch_up()
        async with self._listing:
            tables = map(self._cache.route_table, list(self._cache.models.values()))
            served = {uid for table in tables for uid in table.by_request}
            repairs = Repairs(self._cache.requests.values(), served, self._groups)
            return await self._history.query(lambda db: list(islice(rows(db, repairs), limit)))

    async def keep(self) -> None:
        async with asyncio.TaskGroup() as group:
            group.create_task(repeat(self._write, _WRITE_SECONDS))
            group.create_task(repeat(self._name_flags, _NAMING_SECONDS))

    async def close(self) -> None:
        with suppress(HttpError):
            await self._write()

    async def _write(self) -> None:
        # A reader must also wait for the counts that are on their way.
        async with self._writing:
            if not (self._history and self._unwritten):
                return
            taken, self._unwritten = self._unwritten, {}
            try:
                await self._history.query(lambda database: usage_queries.add_hits(database, taken))
            except HttpError:
                for uid, use in taken.items():
                    self._count(uid, use)
                raise

    async def _name_flags(self) -> None:
        """Works out which question some new flags are about.

        After an upgrade or a restore there can be many, so it pauses only once none is left.
        """
        more = await self._history.query(usage_queries.name_flags) if self._history else False
        if not more:
            await asyncio.sleep(_WRITE_SECONDS)
