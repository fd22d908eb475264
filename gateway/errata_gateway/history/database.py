"""The history's queries, for SQLite and PostgreSQL. Every method blocks."""

import os
import socket
import sqlite3
import threading
import time
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, TypeVar

import alembic.command
import alembic.config
import orjson
import sqlalchemy as sa
from sqlalchemy.dialects import postgresql, sqlite

from errata_gateway.history import erasures
from errata_gateway.history.entry import Entry
from errata_gateway.history.questions import question_of
from errata_gateway.history.tables import (
    completion_users,
    completions,
    evidence,
    feedback,
    matches,
)
from errata_gateway.web.limits import footprint

Json = dict[str, Any]
Row = sa.Row[*tuple[Any, ...]]
Select = sa.Select[*tuple[Any, ...]]

_MIGRATION_LOCK = int.from_bytes(b"errata")
_EXPIRED_AT_ONCE = 2000
_PAGE_BYTES = 16 * 2**20
_PRAGMAS = ("synchronous = FULL", "foreign_keys = ON", "secure_delete = ON")
_POSTGRESQL_TIMEOUTS = {"connect_timeout": "5", "tcp_user_timeout": "15000"}

_T = TypeVar("_T")


class Page(list[_T]):
    def __init__(self, rows: Iterable[_T] = (), more: bool = False) -> None:
        super().__init__(rows)
        self.more = more


@dataclass(frozen=True)
class Feedback:
    completion: str
    sender: str
    created: float
    document: str
    queued: str | None = None
    repair: str | None = None
    request: str | None = None


_FEEDBACK = sa.select(*(feedback.c[field.name] for field in fields(Feedback)))


@dataclass(frozen=True)
class Lookup:
    """The evidence of one request."""

    request: str
    generation: int
    document: str


class Database:
    def __init__(self, url: str, days: float, most_entries: int) -> None:
        self.seconds = days * 86_400
        self._most_entries = most_entries
        self._sqlite = url.startswith("sqlite")
        self.insert = sqlite.insert if self._sqlite else postgresql.insert
        if self._sqlite:
            # Not parsed as a URL, since a path can hold ? or %.
            address = sa.URL.create("sqlite", database=url.removeprefix("sqlite:///"))
        else:
            address = sa.make_url(url).set(drivername="postgresql+psycopg")
            address = address.set(query=_POSTGRESQL_TIMEOUTS | dict(address.query))
        # Parameters are hidden so that no error puts a conversation into the log.
        self.engine = sa.create_engine(address, hide_parameters=True, pool_pre_ping=True)
        # SQLite's own waiters only poll, so a busy gateway's threads could starve one another.
        self._writer = threading.Lock() if self._sqlite else nullcontext()
        self._sockets: dict[object, socket.socket] = {}
        if self._sqlite:
            sa.event.listen(self.engine, "connect", _set_pragmas)
        else:
            sa.event.listen(self.engine, "connect", self._opened, insert=True)
            sa.event.listen(self.engine, "close", self._closed)
            sa.event.listen(self.engine, "handle_error", _close_cursor)

    def _opened(self, connection: Any, _: object) -> None:
        # A copy, since the driver's own number may be another file's by the time it is used.
        self._sockets[connection] = socket.socket(fileno=os.dup(connection.fileno()))

    def _closed(self, connection: Any, _: object) -> None:
        if copy := self._sockets.pop(connection, None):
            copy.close()

    def hang_up(self) -> None:
        """End the wait of every thread that waits for the server. This one does not block."""
        for connection, copy in list(self._sockets.items()):
            with suppress(OSError):
                copy.shutdown(socket.SHUT_RDWR)
            self._closed(connection, None)

    def ping(self) -> None:
        """The pool tries each connection that it gives out."""
        self.engine.connect().close()

    @contextmanager
    def change(self) -> Iterator[sa.Connection]:
        """A transaction that may read before it writes. SQLite has no FOR UPDATE, so it locks."""
        with self._writer, self.engine.begin() as connection:
            if self._sqlite:
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection

    def read(self, query: sa.Executable) -> Sequence[Row]:
        with self.engine.connect() as connection:
            return connection.execute(query).all()

    def write(self, statement: sa.Executable, rows: Sequence[Json] | None = None) -> int:
        """Returns how many rows it changed."""
        with self.change() as connection:
            return connection.execute(statement, rows).rowcount

    def page(self, query: Select, limit: int, parse: Callable[[Row], _T]) -> Page[_T]:
        """Fewer than the limit where they are large: one conversation can take megabytes."""
        page, room = Page[_T](), _PAGE_BYTES
        query = query.limit(limit + 1).execution_options(stream_results=True, max_row_buffer=8)
        with self.engine.connect() as connection, connection.execute(query) as rows:
            for row in rows:
                if len(page) == limit or room <= 0:
                    page.more = True
                    break
                room -= sum(footprint(each.encode()) for each in row if isinstance(each, str))
                page.append(parse(row))
        return page

    def forget_journal(self) -> None:
        """SQLite's write-ahead log keeps what was deleted."""
        if self._sqlite:
            self.read(sa.text("PRAGMA wal_checkpoint(TRUNCATE)"))

    def migrate(self) -> None:
        # Replicas start together, and a crash must not leave half of a migration.
        with self.change() as connection:
            if not self._sqlite:
                connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock({_MIGRATION_LOCK})")
            config = alembic.config.Config(attributes={"connection": connection})
            scripts = str(Path(__file__).with_name("migrations"))
            config.set_main_option("script_location", scripts.replace("%", "%%"))
            alembic.command.upgrade(config, "head")

    def add(self, entries: Sequence[Entry]) -> None:
        """Safe to repeat, for a commit whose acknowledgement was lost."""
        with self.change() as connection:
            self.add_within(connection, entries)

    def add_within(self, connection: sa.Connection, entries: Sequence[Entry]) -> None:
        """Leaves out those that were erased while they waited."""
        erased = erasures.Record.read(connection, min(entry.created for entry in entries))
        stored = set(completions.c.keys())
        rows: dict[sa.Table, list[Json]] = {completions: [], completion_users: [], matches: []}
        for entry in entries:
            document, own = orjson.loads(entry.document), {"completion": entry.id}
            request_id, users = document.get("request_id"), erasures.user_digests(document)
            if erased.covers(
                entry.created,
                completion=entry.id,
                request_id=request_id,
                owner=entry.owner,
                users=users,
            ):
                continue
            columns = {name: value for name, value in vars(entry).items() if name in stored}
            rows[completions].append(columns | {"request_id": request_id})
            rows[completion_users] += [own | {"digest": user} for user in users]
            if entry.match:
                rows[matches].append(own | vars(entry.match) | {"created": entry.created})
        for table, values in rows.items():
            if values:
                connection.execute(self.insert(table).on_conflict_do_nothing(), values)

    def add_evidence(self, lookups: Sequence[Lookup]) -> None:
        """Every gateway writes what it sees, and one that lags must not undo an edit."""
        insert = self.insert(evidence)
        new, held = insert.excluded, evidence.c
        upsert = insert.on_conflict_do_update(
            index_elements=[held.request],
            set_={"generation": new.generation, "document": new.document},
            where=held.generation <= new.generation,
        )
        # In one order, so that two gateways cannot deadlock.
        rows = [vars(each) for each in sorted(lookups, key=lambda each: each.request)]
        self.write(upsert, rows)

    def expire(self) -> bool:
        """Delete some of the entries that are too old or too many. Returns whether more remain."""
        number, more = completions.c.number, False
        newest = sa.select(sa.func.max(number)).scalar_subquery()
        for doomed in (~self.current(), number <= newest - self._most_entries):
            some = sa.select(number).where(doomed).limit(_EXPIRED_AT_ONCE)
            more |= self.write(sa.delete(completions).where(number.in_(some))) == _EXPIRED_AT_ONCE
        self.forget_evidence()
        return more

    def forget_evidence(self) -> None:
        """That which no feedback leads to."""
        wanted = sa.exists().where(feedback.c.request == evidence.c.request)
        self.write(sa.delete(evidence).where(~wanted))

    def entries(
        self,
        equal: Mapping[str, str],
        *,
        limit: int,
        after: str | None = None,
        since: float | None = None,
        until: float | None = None,
        user: str | None = None,
        sender: str | None = None,
    ) -> Page[Json]:
        """The newest first, each with all its feedback and the evidence that this led to.

        With a `sender`, only that one's feedback, and no evidence: it may quote the library.
        """
        columns = completions.c
        query = self.numbers(equal, since=since, until=until, user=user)
        if after is not None:
            cursor = sa.select(columns.number).where(columns.id == after).correlate(None)
            query = query.where(columns.number < cursor.scalar_subquery())
        # The page is chosen from an index alone, and only its own documents are read.
        chosen = columns.number.in_(query.limit(limit + 1).correlate(None))
        documents = sa.select(columns.document).where(chosen).order_by(columns.number.desc())
        page = self.page(documents, limit, _entry_of)
        ratings = {entry["id"]: entry["feedback"] for entry in page}
        given = (
            sa.select(feedback, evidence.c.document.label("evidence"))
            .outerjoin(evidence, evidence.c.request == feedback.c.request)
            .where(feedback.c.completion.in_(ratings))
        )
        if sender is not None:
            given = given.where(feedback.c.sender == sender)
        for row in self.read(given.order_by(feedback.c.created)):
            about = {"sender": row.sender, "created": int(row.created), "repair": row.repair}
            if sender is None:
                about["evidence"] = orjson.loads(row.evidence or "null")
            ratings[row.completion].append(orjson.loads(row.document) | about)
        return page

    def numbers(
        self,
        equal: Mapping[str, str],
        *,
        since: float | None,
        until: float | None,
        user: str | None,
    ) -> Select:
        """The query for the numbers of the entries that pass these filters, the newest first."""
        columns = completions.c
        # In an expression, so that the database walks the numbers and sorts nothing.
        created = columns.created + 0
        query = sa.select(columns.number).order_by(columns.number.desc())
        query = query.where(created >= max(since or 0, self.oldest()))
        if until is not None:
            query = query.where(created < until)
        if user is not None:
            query = query.where(of_user(user))
        return query.where(*(columns[key] == equal[key] for key in equal))

    def give(self, given: Feedback) -> Feedback:
        """Store feedback in place of the sender's last. A repeat changes nothing."""
        insert = self.insert(feedback).values(vars(given))
        upsert = insert.on_conflict_do_update(
            index_elements=list(feedback.primary_key),
            set_=vars(given) | {"question": None},
            where=feedback.c.document != given.document,
        )
        with self.engine.begin() as connection:
            connection.execute(upsert)
            return Feedback(*connection.execute(_FEEDBACK.where(_same(given))).one())

    def queued(self, except_from: Collection[str], limit: int) -> list[Feedback]:
        waiting = feedback.c.queued.is_not(None) & feedback.c.sender.not_in(except_from)
        query = _FEEDBACK.where(waiting).order_by(feedback.c.created).limit(limit)
        return [Feedback(*row) for row in self.read(query)]

    def delivered(self, given: Feedback) -> None:
        made = {"queued": None, "repair": given.repair, "request": given.request}
        self.write(sa.update(feedback).where(_same(given)).values(made))

    def replaced(self, uid: str, *, repair: str, request: str) -> None:
        """Moves the flags of a request to the one that has taken its place."""
        moved = sa.update(feedback).where(feedback.c.request == uid)
        self.write(moved.values(repair=repair, request=request))

    def oldest(self) -> float:
        """What was made before this time has expired, even if it is yet to be deleted."""
        return time.time() - self.seconds

    def current(self) -> sa.ColumnElement[bool]:
        return completions.c.created > self.oldest()


def of_user(user: str) -> sa.ColumnElement[bool]:
    """Whether an entry is this end user's."""
    theirs = completion_users.c.digest == erasures.digest(user)
    return completions.c.id.in_(sa.select(completion_users.c.completion).where(theirs))


def _entry_of(row: Row) -> Json:
    entry: Json = orjson.loads(row.document)
    for name in ("nearest", "user", "safety_identifier"):
        entry.setdefault(name, None)  # Entries from earlier releases lack them.
    return entry | {"question": question_of(entry), "feedback": []}


def _same(given: Feedback) -> sa.ColumnElement[bool]:
    names = ("completion", "sender", "document")
    return sa.and_(*(feedback.c[name] == getattr(given, name) for name in names))


def _close_cursor(failure: sa.engine.ExceptionContext) -> None:
    """SQLAlchemy leaves the cursor of a lost connection open, which psycopg warns of."""
    if failure.is_disconnect and failure.execution_context:
        failure.execution_context.cursor.close()


def _set_pragmas(connection: Any, _: object) -> None:
    for pragma in _PRAGMAS:
        connection.execute(f"PRAGMA {pragma}")
    # SQLite does not wait for the lock that this takes, which another new gateway may hold.
    for _ in range(100):
        with suppress(sqlite3.OperationalError):
            connection.execute("PRAGMA journal_mode = WAL")
            return
        time.sleep(0.02)
