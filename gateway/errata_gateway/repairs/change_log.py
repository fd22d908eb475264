"""The record of who changed which resource: in the server's log, and in the access log."""

import asyncio
import logging
from contextlib import suppress
from functools import partial

import sqlalchemy as sa

from errata import logs
from errata_gateway.background import repeat
from errata_gateway.history import History
from errata_gateway.history.access_log import note, printable
from errata_gateway.history.database import Database
from errata_gateway.web.errors import HttpError

log = logging.getLogger(__name__)

_MOST_WAITING = 20_000
_AT_ONCE = 500
_WAIT_SECONDS = 0.5
_RETRY_SECONDS = 1


class ChangeLog:
    """Logs who changed which resource.

    A change never fails because the history's database does. Its entry then waits in memory.
    """

    def __init__(self, history: History | None) -> None:
        self._history = history
        self._waiting: list[sa.Insert] = []
        self._writing = asyncio.Lock()
        self._flushes: set[asyncio.Task[None]] = set()

    async def record(self, actor: str, action: str, name: str, detail: str = "") -> None:
        """Logs one change. Give it no user's text.

        The entry is committed on return, unless the database is slow or unreachable.
        """
        with logs.about(caller=printable(actor), action=action, resource=name):
            log.info("%s: %s %s%s", printable(actor), action, name, detail and f" ({detail})")
        if self._history is None:
            return
        if len(self._waiting) >= _MOST_WAITING:
            log.warning("The access log's queue is full, so only this log has that change")
            return
        self._waiting.append(note(actor, action, name, detail))
        if not self._history.trouble:
            flush = asyncio.create_task(self.flush())
            self._flushes.add(flush)
            flush.add_done_callback(self._flushes.discard)
            await asyncio.wait([flush], timeout=_WAIT_SECONDS)

    async def keep(self) -> None:
        await repeat(self.flush, _RETRY_SECONDS)

    async def flush(self) -> None:
        """Writes what waits. What cannot be written stays for the next time."""
        async with self._writing:
            with suppress(HttpError):
                while self._history and (batch := self._waiting[:_AT_ONCE]):
                    await self._history.query(partial(_write, batch))
                    del self._waiting[: len(batch)]


def _write(entries: list[sa.Insert], database: Database) -> None:
    with database.change() as connection:
        for entry in entries:
            connection.execute(entry)
