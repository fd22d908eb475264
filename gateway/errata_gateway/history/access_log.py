"""The access log: who read or changed what."""

import time
from dataclasses import dataclass

import sqlalchemy as sa

from errata_gateway.history import History
from errata_gateway.history.database import Page
from errata_gateway.history.tables import accesses

ERASE = "erase"
"""The action whose subject is an `Erasure` as JSON. Items that come late are checked against it."""
_MOST_CHARACTERS = 300


@dataclass(frozen=True)
class Access:
    number: int
    created: float
    actor: str
    action: str
    subject: str


def printable(text: str) -> str:
    """PostgreSQL cannot store a NUL, and a line break could pass for another entry."""
    return "".join(each if each.isprintable() else "\ufffd" for each in text[:_MOST_CHARACTERS])


def note(actor: str, action: str, subject: str) -> sa.Insert:
    row = {"actor": printable(actor), "action": printable(action), "subject": printable(subject)}
    return sa.insert(accesses).values(created=time.time(), **row)


class AccessLog:
    def __init__(self, history: History) -> None:
        self._query = history.query

    async def record(self, actor: str, action: str, subject: str = "") -> None:
        """Committed when it returns. The subject is an id or a path, never a user's text."""
        await self._query(lambda database: database.write(note(actor, action, subject)))

    async def entries(
        self, *, actor: str | None = None, after: int | None = None, limit: int = 100
    ) -> Page[Access]:
        """The newest first."""
        query = sa.select(accesses).order_by(accesses.c.number.desc())
        if actor is not None:
            query = query.where(accesses.c.actor == printable(actor))
        if after is not None:
            query = query.where(accesses.c.number < after)
        return await self._query(lambda db: db.page(query, limit, lambda row: Access(*row)))
