"""Who is logged in to the console."""

import secrets
import time

import orjson
import sqlalchemy as sa

from errata_gateway.history import History
from errata_gateway.history.database import Json
from errata_gateway.history.tables import sessions
from errata_gateway.web.keys import hashed


class Sessions:
    """Stores sessions in the database, so that a logout holds on every replica.

    Only the hash of a session's token is kept.
    """

    def __init__(self, history: History) -> None:
        self._query = history.query

    async def open(self, document: Json, seconds: float) -> str:
        token = secrets.token_urlsafe(32)
        insert = sa.insert(sessions).values(
            digest=hashed(token),
            expires=time.time() + seconds,
            document=orjson.dumps(document).decode(),
        )
        await self._query(lambda database: database.write(insert))
        return token

    async def find(self, token: str) -> Json | None:
        query = sa.select(sessions.c.document).where(
            sessions.c.digest == hashed(token), sessions.c.expires > time.time()
        )
        rows = await self._query(lambda database: database.read(query))
        return orjson.loads(rows[0].document) if rows else None

    async def close(self, token: str) -> None:
        delete = sa.delete(sessions).where(sessions.c.digest == hashed(token))
        await self._query(lambda database: database.write(delete))
