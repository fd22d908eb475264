"""Adding a backup's rows to a history that may have rows of its own, and erasures since."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import islice

import sqlalchemy as sa

from errata_gateway.history import erasures, tables
from errata_gateway.history.access_log import ERASE
from errata_gateway.history.database import Database, Json
from errata_gateway.history.tables import accesses, completions, decisions, feedback, items

NUMBERED = (completions, items, decisions, accesses)
# Each is listed in the order of its numbers, and no other row refers to one.
_ORDERED = (completions, accesses)
_COUNTERS = {tables.hits: ["hits"], tables.traffic: ["answers", "certain", "held", "reviews"]}
_AT_ONCE = 500


class Merge:
    """Merges a backup's rows into the history, within one transaction.

    Add a parent row before the rows that refer to it.
    """

    def __init__(self, database: Database, connection: sa.Connection) -> None:
        self._insert, self._connection = database.insert, connection
        self._offsets = {table: self._last(table) for table in NUMBERED}
        self._known: dict[str, set[object]] = {"item": set(), "seed": set(), "task": set()}
        """The items, seeds and tasks that the history has already. The backup's copies of these are
        skipped, with every row that refers to them."""
        self._related = False
        """Whether the two histories share entries. Their counters then overlap, and are not added.
        """

    def _last(self, table: sa.Table) -> int:
        return self._connection.scalar(sa.select(sa.func.max(table.c.number))) or 0

    def add(self, table: sa.Table, rows: Sequence[Json]) -> None:
        fresh = [self._renumbered(table, row) for row in self._unknown(table, rows)]
        if not fresh:
            return
        insert = self._insert(table)
        if table in _COUNTERS and not self._related:
            new, held = insert.excluded, table.c
            totals: Json = {name: held[name] + new[name] for name in _COUNTERS[table]}
            if table is tables.hits:
                later = new.last_hit > held.last_hit
                totals["last_hit"] = sa.case((later, new.last_hit), else_=held.last_hit)
            upsert = insert.on_conflict_do_update(index_elements=[*table.primary_key], set_=totals)
            self._connection.execute(upsert, fresh)
        else:
            self._connection.execute(insert.on_conflict_do_nothing(), fresh)
        if table is accesses:
            # Version 1 recorded erasures only in the access log, which then had no `detail`.
            logged = (row for row in fresh if row["action"] == ERASE and "detail" not in row)
            for row in logged:
                self.add(tables.erasures, erasures.from_access(row["created"], row["subject"]))

    def _unknown(self, table: sa.Table, rows: Sequence[Json]) -> list[Json]:
        def held(column: str) -> set[object]:
            among = table.c[column].in_([row[column] for row in rows])
            return set(self._connection.scalars(sa.select(table.c[column]).where(among)))

        known = self._known
        if table is completions:
            self._related |= bool(held("id"))
        elif table is accesses:
            # Only the history's own rows are compared, since several of the backup's may share a
            # time.
            own = accesses.c.number <= self._offsets[accesses]
            at = accesses.c.created.in_([row["created"] for row in rows])
            times = set(self._connection.scalars(sa.select(accesses.c.created).where(own, at)))
            return [row for row in rows if row["created"] not in times]
        elif table is items:
            reviewed = held("completion")
            known["item"] |= {row["number"] for row in rows if row["completion"] in reviewed}
            return [row for row in rows if row["completion"] not in reviewed]
        elif table is tables.seeds:
            known["seed"] |= held("id") | {r["id"] for r in rows if r["item"] in known["item"]}
        elif table is decisions:
            known["task"] |= held("task") | {r["task"] for r in rows if r["item"] in known["item"]}
        parents = [name for name in known if name in table.c and table.c[name].foreign_keys]
        return [row for row in rows if not any(row[name] in known[name] for name in parents)]

    def _renumbered(self, table: sa.Table, row: Json) -> Json:
        moved = {"number": self._offsets.get(table), "item": self._offsets[items]}
        return row | {k: row[k] + by for k, by in moved.items() if by and row.get(k) is not None}

    def finish(self) -> None:
        forget_erased(self._connection)
        for table in _ORDERED:
            if self._offsets[table]:
                self._sort(table)
        if self._connection.dialect.name != "sqlite":
            for table in NUMBERED:
                sequence = sa.func.pg_get_serial_sequence(table.name, "number")
                last = sa.func.max(table.c.number)
                self._connection.execute(sa.select(sa.func.setval(sequence, last)))

    def _sort(self, table: sa.Table) -> None:
        """Renumbers the rows in order of time.

        The new numbers are all above the old ones, so that none is taken twice meanwhile.
        """
        old = table.alias()
        rank = sa.func.row_number().over(order_by=(old.c.created, old.c.number))
        ranks = sa.select(old.c.number, rank.label("place")).subquery()
        update = sa.update(table).where(table.c.number == ranks.c.number)
        self._connection.execute(update.values(number=ranks.c.place + self._last(table)))


def forget_erased(connection: sa.Connection) -> None:
    """Deletes whatever is covered by an erasure that either history has recorded."""
    if connection.scalar(sa.select(sa.func.count()).select_from(tables.erasures)) == 0:
        return
    record = erasures.Record.read(connection)
    entries = _covered(connection, record, completions.c.id, tables.completion_users.c.completion)
    reviewed = _covered(connection, record, items.c.completion, tables.item_users.c.item)
    erased, seen = entries | reviewed, set[str]()
    ratings = sa.select(*feedback.c["completion", "sender", "created", "request"])
    for rating in connection.execute(ratings.order_by(feedback.c.created)).all():
        by_sender = record.covers(
            rating.created, completion="", request_id=None, owner=rating.sender
        )
        if by_sender or rating.completion in erased:
            own = (feedback.c.completion == rating.completion) & (
                feedback.c.sender == rating.sender
            )
            connection.execute(sa.delete(feedback).where(own))
            # Evidence quotes the first flag of its request.
            if rating.request not in seen:
                quoting = tables.evidence.c.request == rating.request
                connection.execute(sa.delete(tables.evidence).where(quoting))
        seen.add(rating.request)
    for some in _batches(erased):
        connection.execute(sa.delete(completions).where(completions.c.id.in_(some)))
        connection.execute(sa.delete(items).where(items.c.completion.in_(some)))


def _covered(
    connection: sa.Connection, record: erasures.Record, key: sa.Column[str], link: sa.Column[str]
) -> set[str]:
    """Returns the erased completions in `key`'s table. `link` joins its users' table to it."""
    table, users = key.table, defaultdict(list)
    for completion, digest in connection.execute(
        sa.select(key, link.table.c.digest).join_from(table, link.table)
    ):
        users[completion].append(digest)
    query = sa.select(key, table.c.created, table.c.request_id, table.c.owner)
    return {
        completion
        for completion, created, request_id, owner in connection.execute(query)
        if record.covers(
            created,
            completion=completion,
            request_id=request_id,
            owner=owner,
            users=users[completion],
        )
    }


def _batches(values: set[str]) -> Iterator[list[str]]:
    rest = iter(values)
    while some := list(islice(rest, _AT_ONCE)):
        yield some
