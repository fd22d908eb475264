"""The history of completions. Chat never waits for its database, and goes on without it."""

import asyncio
import logging
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import islice
from typing import TypeVar

from alembic.util import CommandError
from sqlalchemy.exc import SQLAlchemyError

from errata.resources import RepairRequest
from errata_gateway.background import repeat
from errata_gateway.history.causes import UPGRADING, cause_of
from errata_gateway.history.database import Database, Json, Lookup
from errata_gateway.history.entry import Entry
from errata_gateway.history.spool import BATCH, Spool
from errata_gateway.settings import Settings
from errata_gateway.web.errors import HttpError, unavailable

log = logging.getLogger(__name__)

_BATCH_SECONDS = 0.1
_QUERY_SECONDS = 20
_PING_SECONDS, _SILENCE_SECONDS = 1, 5
_EXPIRY_SECONDS = 60
# How long another replica is given to write an entry that a client has already seen.
_REPLICA_SECONDS = 3

_T = TypeVar("_T")


class History:
    def __init__(self, settings: Settings) -> None:
        self.trouble: str | None = None
        """Why the database cannot be used, if it cannot. It names no host, user or path."""
        self.dropped = 0
        """How many entries have found no room to wait."""
        self._database = Database(settings.history, settings.history_days, settings.history_entries)
        # Its own threads, so that a database that hangs holds up nothing else.
        self._threads = ThreadPoolExecutor(4, "history")
        self._pinger = ThreadPoolExecutor(1, "history-ping")
        self._away = False
        self._migration: asyncio.Future[None] | None = None
        self._writing = asyncio.Lock()
        self._entries = Spool[Entry]()
        self._lookups: dict[str, Lookup] = {}
        """The newest that is yet to be written, by request."""
        self._reported = 0
        self._next_expiry = 0.0

    def record(self, entry: Entry) -> None:
        if entry.stored:
            self.dropped += not self._entries.add(entry, entry.document)

    def record_evidence(self, request: RepairRequest) -> None:
        status, uid = request.status, request.metadata.uid
        if status.evidence:
            document = status.evidence.model_dump_json(exclude_none=True)
            self._lookups[uid] = Lookup(uid, status.observed_generation or 0, document)

    async def query(self, action: Callable[[Database], _T]) -> _T:
        """Refuses with 503 and the cause; at once, while the database answers no ping."""
        if self._away:
            raise self._unavailable()
        run = asyncio.get_running_loop().run_in_executor
        try:
            async with asyncio.timeout(_QUERY_SECONDS):
                await asyncio.shield(self._migrated())
                return await run(self._threads, action, self._database)
        except (SQLAlchemyError, CommandError, TimeoutError) as error:
            if self._migration and not self._migration.done() and not self._away:
                self.trouble = UPGRADING
            elif not self._away:
                self._failed(error)
            raise self._unavailable() from error

    def _migrated(self) -> asyncio.Future[None]:
        """One migration serves every query. A large database's outlasts the queries that wait."""
        last = self._migration
        if last is None or (last.done() and (last.cancelled() or last.exception())):
            run = asyncio.get_running_loop().run_in_executor
            last = self._migration = run(self._threads, self._database.migrate)
            last.add_done_callback(lambda ended: ended.cancelled() or ended.exception())
        return last

    def _failed(self, error: BaseException) -> None:
        error = getattr(error, "orig", error)
        if (cause := cause_of(error)) != self.trouble:
            log.warning("The history database cannot be used: %s: %r", cause, error)
        self.trouble = cause

    def _unavailable(self) -> HttpError:
        message = f"The history database cannot be used just now: {self.trouble}."
        return unavailable("history_unavailable", message)

    async def catch_up(self) -> None:
        """Write what was recorded before this call. While that fails, refuse at once."""
        if self.trouble:
            raise self._unavailable()
        await self._flush()

    async def _flush(self) -> None:
        async with self._writing:
            await self._entries.drain(lambda batch: self.query(lambda db: db.add(batch)))
            for _ in range(0, len(self._lookups), BATCH):
                await self._write_evidence(list(islice(self._lookups.values(), BATCH)))

    async def _write_evidence(self, batch: list[Lookup]) -> None:
        await self.query(lambda database: database.add_evidence(batch))
        for written in batch:
            if self._lookups[written.request] is written:
                del self._lookups[written.request]

    async def find(self, completion: str, owner: str | None) -> Json:
        """With an owner, only that caller's entry, and only that caller's feedback on it."""
        equal = {"id": completion} | ({"owner": owner} if owner else {})
        deadline = time.monotonic() + _REPLICA_SECONDS
        while True:
            await self.catch_up()
            if found := await self.query(lambda db: db.entries(equal, limit=1, sender=owner)):
                return found[0]
            if time.monotonic() > deadline:
                message = f"This key's history has no completion {completion}. It may have expired "
                message += "or been erased, or its request had `store: false`."
                raise HttpError(404, "completion_not_found", message)
            await asyncio.sleep(_BATCH_SECONDS)

    async def keep(self) -> None:
        async with asyncio.TaskGroup() as group:
            group.create_task(repeat(self._write, _BATCH_SECONDS))
            group.create_task(repeat(self._ping, _PING_SECONDS))

    async def _write(self) -> None:
        if dropped := self.dropped - self._reported:
            log.warning("The history's queue is full: %d entries were dropped", dropped)
            self._reported = self.dropped
        trouble = self.trouble
        if trouble or time.monotonic() >= self._next_expiry:
            await self._expire()  # First, since it may be what makes room on a full disk.
        await self._flush()
        # Only here: a read that succeeds says nothing of a disk that is full.
        if trouble and not self._away:
            log.info("The history database can be used again")
            self.trouble = None

    async def _expire(self) -> None:
        try:
            if not await self.query(Database.expire):
                self._next_expiry = time.monotonic() + _EXPIRY_SECONDS
        except HttpError:
            await self._flush()
            raise

    async def _ping(self) -> None:
        """A server that is frozen keeps its connections open, so no query would ever fail."""
        ping = asyncio.get_running_loop().run_in_executor(self._pinger, self._database.ping)
        ping.add_done_callback(asyncio.Future.exception)
        await asyncio.wait([ping], timeout=_SILENCE_SECONDS)
        error = ping.exception() if ping.done() else TimeoutError()
        self._away = error is not None
        if error:
            self._failed(error)
            self._migration = None  # It may come back empty.
        if not ping.done():
            self._database.hang_up()
            await asyncio.wait([ping])

    async def close(self) -> None:
        with suppress(HttpError):
            await self._flush()
        self._database.hang_up()
        for threads in (self._threads, self._pinger):
            await asyncio.to_thread(threads.shutdown, cancel_futures=True)
        self._database.engine.dispose()
