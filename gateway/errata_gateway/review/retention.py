"""What goes with age, and what goes on request. Every function blocks."""

from collections.abc import Collection
from itertools import islice
from typing import Any

import sqlalchemy as sa

from errata_gateway.history import tables
from errata_gateway.history.database import Database
from errata_gateway.history.tables import completions, decisions, feedback, items, tasks, texts
from errata_gateway.review.values import Erasure

_AT_ONCE = 1000


def _delete_some(database: Database, key: sa.Column[Any], doomed: sa.ColumnElement[bool]) -> int:
    """Few enough that nobody waits long for the lock."""
    some = sa.select(key).where(doomed).limit(_AT_ONCE).correlate(None)
    return database.write(sa.delete(key.table).where(key.in_(some)))


def expire(database: Database, days: float, now: float) -> bool:
    """Returns whether more remains. A hold that is still waiting never goes."""
    old, task = now - days * 86_400, tasks.c
    # The text of what nobody reviewed does not outlive the history.
    stale = (task.created < max(old, now - database.seconds)) & (task.expires <= now)
    waits = sa.exists().where(items.c.number == task.item, items.c.given == "waiting")
    first = task.first_reviewer.is_(None) & stale & ~waits
    with database.change() as connection:
        some = sa.select(task.id).where(first).limit(_AT_ONCE).correlate(None)
        delete = sa.delete(tasks).where(task.id.in_(some), task.expires <= now)
        dropped = connection.scalars(delete.returning(task.item)).all()
        connection.execute(sa.delete(texts).where(texts.c.item.in_(dropped)))
    counts = [
        _delete_some(database, key, doomed)
        for key, doomed in (
            (task.id, task.first_reviewer.is_not(None) & stale),
            (items.c.number, (items.c.created < old) & (items.c.given != "waiting")),
            (decisions.c.number, (decisions.c.created < old) & decisions.c.seed.is_not(None)),
            (tables.accesses.c.number, tables.accesses.c.created < old),
            (tables.sessions.c.digest, tables.sessions.c.expires < now),
            (tables.traffic.c.hour, tables.traffic.c.hour < old // 3600),
        )
    ]
    return max(len(dropped), *counts) >= _AT_ONCE


def _named(erasure: Erasure) -> tuple[sa.ColumnElement[bool], sa.ColumnElement[bool]]:
    """The entries, and the items."""
    entry, item = completions.c, items.c
    if erasure.owner:
        return entry.owner == erasure.owner, item.owner == erasure.owner
    if erasure.completion:
        return entry.id == erasure.completion, item.completion == erasure.completion
    return entry.request_id == erasure.request_id, item.request_id == erasure.request_id


def among(database: Database, erasure: Erasure, candidates: Collection[str]) -> set[str]:
    """Which of these completions it covers."""
    found, rest = {erasure.completion} & set(candidates), iter(candidates)
    while some := list(islice(rest, _AT_ONCE)):
        for key, named in zip((completions.c.id, items.c.completion), _named(erasure), strict=True):
            found |= {row[0] for row in database.read(sa.select(key).where(named, key.in_(some)))}
    return {each for each in found if each}


def erase_some(database: Database, erasure: Erasure) -> tuple[int, int]:
    """How many entries and items went. Feedback, texts, decisions and seeds go with them."""
    entries, reviewed = _named(erasure)
    if erasure.request_id:
        entries |= completions.c.id.in_(sa.select(items.c.completion).where(reviewed))
    if erased := _delete_some(database, completions.c.number, entries):
        return erased, 0
    if erased := _delete_some(database, items.c.number, reviewed):
        return 0, erased
    if erasure.owner:
        database.write(sa.delete(feedback).where(feedback.c.sender == erasure.owner))
    database.forget_evidence()
    database.forget_journal()
    return 0, 0
