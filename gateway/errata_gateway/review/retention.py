"""Deleting review's data once it is too old. Every function blocks."""

from collections.abc import Collection
from typing import Any

import sqlalchemy as sa

from errata_gateway.history import tables
from errata_gateway.history.database import Database
from errata_gateway.history.tables import completions, decisions, items, tasks, texts

AT_ONCE = 1000
_OLD_AUDIT_RATE = 0.005
# An item can be written before its entry, so it counts as orphaned only after this long.
_ENTRY_SECONDS = 60


def delete_some(database: Database, key: sa.Column[Any], doomed: sa.ColumnElement[bool]) -> int:
    """Deletes few enough of the rows that nobody waits long for the lock, and returns how many."""
    some = sa.select(key).where(doomed).limit(AT_ONCE).correlate(None)
    return database.write(sa.delete(key.table).where(key.in_(some)))


def expire(database: Database, days: float, now: float) -> bool:
    """Deletes one batch of old rows, and returns whether more remain. A waiting hold never goes."""
    old, task = now - days * 86_400, tasks.c
    # The text of what nobody reviewed does not outlive the history.
    stale = (task.created < max(old, now - database.seconds)) & (task.expires <= now)
    waits = sa.exists().where(items.c.number == task.item, items.c.given == "waiting")
    first = task.first_reviewer.is_(None) & stale & ~waits
    with database.change() as connection:
        some = sa.select(task.id).where(first).limit(AT_ONCE).correlate(None)
        delete = sa.delete(tasks).where(task.id.in_(some), task.expires <= now)
        dropped = connection.scalars(delete.returning(task.item)).all()
        connection.execute(sa.delete(texts).where(texts.c.item.in_(dropped)))
    item = items.c
    outlives = item.created < now - database.seconds
    has_entry = sa.exists().where(completions.c.id == item.completion)
    orphaned = (item.created < now - _ENTRY_SECONDS) & ~has_entry
    counts = [
        delete_some(database, key, doomed)
        for key, doomed in (
            (task.id, task.first_reviewer.is_not(None) & stale),
            (item.number, (item.created < old) & (item.given != "waiting")),
            (item.number, (item.retention == "history") & outlives & (item.given != "waiting")),
            (item.number, (item.retention == "entry") & (outlives | orphaned)),
            (decisions.c.number, (decisions.c.created < old) & decisions.c.seed.is_not(None)),
            (tables.accesses.c.number, tables.accesses.c.created < old),
            (tables.sessions.c.digest, tables.sessions.c.expires < now),
            (tables.traffic.c.hour, tables.traffic.c.hour < old // 3600),
        )
    ]
    return max(len(dropped), *counts) >= AT_ONCE


def sort_old_audits(database: Database, reviewed_models: Collection[str]) -> bool:
    """Sets the retention of audits that were stored by version 1 of the database's schema.

    Version 1 did not record which audits it drew for a model without `spec.review`.

    They are known by that default's rate, and by having no signals. Since a configured review can
    give the same, they keep their days if the model has one now. Returns whether more remain.
    """
    item = items.c
    by_default = sa.select(item.number).where(
        item.retention.is_(None),
        item.cause == "audit",
        item.probability == _OLD_AUDIT_RATE,
        item.risk.is_(None),
    )
    retention = sa.case((item.model.in_(reviewed_models), "review"), else_="entry")
    some = item.number.in_(by_default.limit(AT_ONCE).correlate(None))
    sorted_now = sa.update(items).where(some).values(retention=retention, trainable=False)
    return database.write(sorted_now) >= AT_ONCE
