"""The record of erasures. It holds no text, and never expires.

It keeps out what arrives after its erasure: an entry that was waiting to be written, an item that
was still being scored, or a row from an older backup.
"""

import hashlib
from collections.abc import Iterable, Mapping
from typing import Any, Self

import orjson
import sqlalchemy as sa

from errata_gateway.history.tables import erasures

REPAIR = "repair"
"""The `field` of a row that records an erased RepairRequest. The row names it by its UID."""

_FIELDS_IN_ACCESS_LOG = ("completion", "request_id", "owner")


def digest(value: str) -> str:
    return hashlib.sha256(value.encode(errors="surrogatepass")).hexdigest()


def users_of(document: str) -> set[str]:
    """The digests of the ids that an entry's client gave for its end user."""
    return user_digests(orjson.loads(document))


def user_digests(entry: Mapping[str, Any]) -> set[str]:
    return {digest(entry[name]) for name in ("user", "safety_identifier") if entry.get(name)}


def row(
    created: float, field: str, value: str, *, owner: str = "", keep_repairs: bool = False
) -> dict[str, Any]:
    named = {"field": field, "digest": digest(value), "owner": owner}
    return named | {"created": created, "keep_repairs": keep_repairs}


def from_access(created: float, subject: str) -> list[dict[str, Any]]:
    """The rows for an `erase` entry of the access log, where version 1 recorded erasures."""
    try:
        named = orjson.loads(subject)
    except orjson.JSONDecodeError:
        return []
    # Since version 2, an erasure of a user can name an owner too, and does not erase that owner.
    if not isinstance(named, dict) or "user" in named:
        return []
    keep_repairs = named.get("keep_repairs") is True
    return [
        row(created, field, named[field], keep_repairs=keep_repairs)
        for field in _FIELDS_IN_ACCESS_LOG
        if isinstance(named.get(field), str)
    ]


class Record:
    """The recorded erasures, in memory, for asking whether a conversation has been erased."""

    def __init__(self, rows: Iterable[Mapping[Any, Any]]) -> None:
        self._latest: dict[tuple[str, str, str], float] = {}
        for erased in rows:
            key = erased["field"], erased["digest"], erased["owner"]
            self._latest[key] = max(erased["created"], self._latest.get(key, 0))

    @classmethod
    def read(cls, connection: sa.Connection, since: float = 0) -> Self:
        query = sa.select(erasures).where(erasures.c.created >= since)
        return cls(connection.execute(query).mappings())

    def covers(
        self,
        created: float,
        *,
        completion: str,
        request_id: str | None,
        owner: str,
        users: Iterable[str] = (),
    ) -> bool:
        """Whether a conversation of that time has been erased. `users` are digests."""
        if not self._latest:
            return False
        named = {"completion": completion, "request_id": request_id, "owner": owner}
        keys = [(field, digest(value), "") for field, value in named.items() if value]
        keys += [("user", user, within) for user in users for within in ("", owner)]
        return any(key in self._latest and self._latest[key] >= created for key in keys)
