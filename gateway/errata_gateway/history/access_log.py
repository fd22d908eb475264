"""The access log: who read or changed what."""

import time
from collections.abc import Iterable
from dataclasses import dataclass

import sqlalchemy as sa

from errata_gateway.history import History
from errata_gateway.history.database import Json, Page
from errata_gateway.history.tables import accesses

ERASE = "erase"
_MOST_CHARACTERS = 300


@dataclass(frozen=True)
class Access:
    """One entry of the access log."""

    number: int
    created: float
    actor: str
    action: str
    subject: str
    detail: str | None


def printable(text: str) -> str:
    """Makes a text safe to store in the log, and cuts it short.

    PostgreSQL cannot store a NUL, and a line break could pass for another entry.
    """
    return "".join(
        character if character.isprintable() else "\ufffd" for character in text[:_MOST_CHARACTERS]
    )


def _row(actor: str, action: str, subject: str, detail: str) -> Json:
    row = {"actor": printable(actor), "action": printable(action), "subject": printable(subject)}
    return row | {"detail": printable(detail) or None, "created": time.time()}


def note(actor: str, action: str, subject: str, detail: str = "") -> sa.Insert:
    """Returns the statement that adds an entry, for a caller that has its own transaction."""
    return sa.insert(accesses).values(_row(actor, action, subject, detail))


class AccessLog:
    def __init__(self, history: History) -> None:
        self._query = history.query

    async def record(self, actor: str, action: str, subject: str = "", detail: str = "") -> None:
        """Commits one entry. The subject is an id or a path, never a user's text."""
        await self.record_all(actor, [(action, subject, detail)])

    async def record_all(self, actor: str, changes: Iterable[tuple[str, str, str]]) -> None:
        """Records an action, a subject and a detail for each change, in one transaction."""
        if rows := [_row(actor, *change) for change in changes]:
            await self._query(lambda database: database.write(sa.insert(accesses), rows))

    async def entries(
        self,
        *,
        actor: str | None = None,
        subject: str | None = None,
        after: int | None = None,
        limit: int = 100,
    ) -> Page[Access]:
        """Returns a page of entries, the newest first."""
        query = sa.select(accesses).order_by(accesses.c.number.desc())
        if actor is not None:
            query = query.where(accesses.c.actor == printable(actor))
        if subject is not None:
            query = query.where(accesses.c.subject == printable(subject))
        if after is not None:
            query = query.where(accesses.c.number < after)
        return await self._query(lambda db: db.page(query, limit, lambda row: Access(*row)))
