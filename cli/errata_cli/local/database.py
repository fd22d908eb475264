"""Local mode's resources, in SQLite."""

import sqlite3
import uuid
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import TypeVar

from pydantic import ValidationError

from errata.control.reconciler import Conflict
from errata.errors import ErrataError
from errata.resources import KINDS, AnyResource, ModelSource, RepairRequest
from errata.resources.tuning import Tuning
from errata_cli.local import reserve
from errata_cli.local.applied import Applied
from errata_cli.local.reserve import Reserve
from errata_gateway.history.causes import cause_of
from errata_gateway.resources.cache import ResourceCache
from errata_gateway.web.errors import HttpError

# The statements that lead to each format from the one before.
_MIGRATIONS = (
    [
        """CREATE TABLE IF NOT EXISTS resources (
            kind TEXT, name TEXT, document TEXT NOT NULL, PRIMARY KEY (kind, name))"""
    ],
    [
        "CREATE TABLE applied (resource TEXT PRIMARY KEY, document TEXT NOT NULL)",
        "CREATE TABLE facts (name TEXT PRIMARY KEY, value TEXT NOT NULL)",
        "INSERT INTO facts VALUES ('installation', lower(hex(randomblob(8))))",
    ],
)
_FORMAT = len(_MIGRATIONS)
# The names of facts.
INSTALLATION, DELETED_MODEL, OLD_START = "installation", "deleted model", "last start in format 1"

# How much of the reserve a write must leave. Statuses may use some, since they lead to removals.
_FOR_UNDOING, _FOR_STATUS, _FOR_NEW_WORK = 0, reserve.BYTES // 2, reserve.BYTES
_NO_ROOM = ("SQLITE_FULL", "SQLITE_IOERR", "SQLITE_CANTOPEN")

_Statement = tuple[str, Sequence[object]]
_T = TypeVar("_T")


class NewerFormat(ErrataError):
    """The database was written by a newer release."""


class StateUnwritable(HttpError):
    """A write to the database has failed. The gateway passes it on as an HTTP error."""

    def __init__(self, path: Path, error: sqlite3.Error) -> None:
        message = f"Nothing was changed: {path.name} cannot be written, as {cause_of(error)}."
        if _lacks_room(error):
            super().__init__(507, "disk_full", f"{message} Free some space, and try again.")
        else:
            super().__init__(503, "state_unwritable", message)


UNREADABLE = (sqlite3.Error, ValidationError, NewerFormat)


def _lacks_room(error: sqlite3.Error) -> bool:
    return getattr(error, "sqlite_errorname", "").startswith(_NO_ROOM)


def key_of(resource: AnyResource) -> str:
    return f"{resource.kind}/{resource.name}"


@contextmanager
def reading(path: Path) -> Iterator[sqlite3.Connection]:
    """Opens the database read-only, so a server may be using the file."""
    with closing(sqlite3.connect(f"{path.absolute().as_uri()}?mode=ro", uri=True)) as connection:
        yield connection


def tables(connection: sqlite3.Connection) -> set[str]:
    query = "SELECT name FROM sqlite_master WHERE type = 'table'"
    return {name for (name,) in connection.execute(query)}


def _read(path: Path, table: str, columns: str) -> list[tuple[str, str]]:
    # Opening an empty file would delete its write-ahead log, which may be all that is left.
    if not path.exists() or not path.stat().st_size:
        return []
    with reading(path) as connection:
        _format_of(connection, path)
        query = f"SELECT {columns} FROM {table}"
        return connection.execute(query).fetchall() if table in tables(connection) else []


def read(path: Path) -> list[AnyResource]:
    """Reads every resource, at one moment."""
    kinds = {kind.__name__: kind for kind in KINDS}
    rows = _read(path, "resources", "kind, document")
    return [kinds[kind].model_validate_json(document) for kind, document in rows]


def read_applied(path: Path) -> dict[str, Applied]:
    """Reads what the files given to `errata serve` last said, by `KIND/NAME`."""
    rows = _read(path, "applied", "resource, document")
    return {key: Applied.model_validate_json(document) for key, document in rows}


def _format_of(connection: sqlite3.Connection, path: Path) -> int:
    (found,) = connection.execute("PRAGMA user_version").fetchone()
    if found > _FORMAT:
        raise NewerFormat(f"{path} was written by a newer Errata (format {found}).")
    return int(found)


class Database:
    """Local mode's stand-in for the Kubernetes API.

    Every change is committed, and then shown to the gateway's cache and to the lifecycle.
    """

    def __init__(self, path: Path, cache: ResourceCache, spare: Reserve | None = None) -> None:
        self._path, self._cache, self._reserve = path, cache, spare
        self.on_change: Callable[[str], None] = lambda model: None
        if not path.exists():
            path.touch(0o600)  # SQLite gives its other files the same mode.
        self._connection = sqlite3.connect(path, isolation_level=None)
        try:
            self._with_room(self._open, _FOR_UNDOING)
        except BaseException:
            self.close()
            raise

    def _open(self) -> None:
        found = _format_of(self._connection, self._path)
        self._connection.executescript(
            """
            PRAGMA journal_mode = WAL; -- One flush for each write, not four.
            PRAGMA secure_delete = ON; -- A deleted repair's text must not stay in free pages.
            """
        )
        if found < _FORMAT:
            steps = [step for migration in _MIGRATIONS[found:] for step in migration]
            self._transact([(step, ()) for step in (*steps, f"PRAGMA user_version = {_FORMAT}")])
        self.upgraded = 0 < found < _FORMAT
        for kind in KINDS:
            query = "SELECT document FROM resources WHERE kind = ?"
            rows = self._connection.execute(query, (kind.__name__,))
            self._cache.replace(kind, [kind.model_validate_json(document) for (document,) in rows])

    def close(self) -> None:
        self._connection.close()

    def fact(self, name: str) -> str | None:
        """Reads one of the named values that are kept beside the resources."""
        row = self._connection.execute("SELECT value FROM facts WHERE name = ?", (name,)).fetchone()
        return row[0] if row else None

    def set_fact(self, name: str, value: str) -> None:
        self._commit([_setting_fact(name, value)], _FOR_STATUS)

    def applied(self) -> dict[str, Applied]:
        return read_applied(self._path)

    def apply(self, wanted: AnyResource) -> None:
        """Create the resource, or give the existing one this spec, labels and annotations."""
        leaving = _FOR_UNDOING if self._cache.find(wanted) else _FOR_NEW_WORK
        self._save([self._next_version(wanted)], leaving)

    def apply_files(
        self, wanted: Iterable[AnyResource], applied: Mapping[str, Applied | None]
    ) -> None:
        """Apply these and remember what their files said, all or nothing. None forgets an entry."""
        resources = [self._next_version(resource) for resource in wanted]
        self._save(resources, _FOR_STATUS, _remembering(applied))

    def _next_version(self, wanted: AnyResource) -> AnyResource:
        """Gives a wanted resource the identity, generation and status that an API server would."""
        held, resource = self._cache.find(wanted), wanted.model_copy(deep=True)
        metadata = resource.metadata
        if held is None:
            metadata.uid, metadata.creation_timestamp = str(uuid.uuid4()), datetime.now(UTC)
            return resource
        metadata.uid = held.metadata.uid
        metadata.creation_timestamp = held.metadata.creation_timestamp
        metadata.generation = held.metadata.generation + (resource.spec != held.spec)
        return resource.model_copy(update={"status": held.status})

    def restore(
        self, resources: Iterable[AnyResource], applied: Mapping[str, Applied] | None = None
    ) -> None:
        """Writes all of the resources or none, each with the identity and status that it has."""
        copies = [resource.model_copy(deep=True) for resource in resources]
        self._save(copies, _FOR_NEW_WORK, _remembering(applied or {}))

    def write_status(self, resource: AnyResource) -> None:
        if not self._is_current(resource):
            raise Conflict
        self._save([resource.model_copy(deep=True)], _FOR_STATUS)

    def _is_current(self, resource: AnyResource) -> bool:
        held, version = self._cache.find(resource), resource.metadata.resource_version
        return held is not None and held.metadata.resource_version == version

    def delete(self, *resources: AnyResource) -> None:
        query = "DELETE FROM resources WHERE kind = ? AND name = ?"
        statements: list[_Statement] = [(query, (gone.kind, gone.name)) for gone in resources]
        for model in (gone for gone in resources if isinstance(gone, ModelSource)):
            statements += [
                _setting_fact(DELETED_MODEL, model.name),
                *_remembering({key_of(model): None}),
            ]
        self._commit(statements, _FOR_UNDOING)
        for resource in resources:
            self._cache.drop(resource)
        for name in {resource.model_name for resource in resources}:
            self.on_change(name)
        # The write-ahead log holds their text too. Failing that, the next checkpoint removes it.
        with suppress(sqlite3.Error):
            self._with_room(lambda: self._checkpoint("TRUNCATE"), _FOR_STATUS)
        if self._reserve:
            self._reserve.fill()

    def _save(
        self, resources: Sequence[AnyResource], leaving: int, more: Sequence[_Statement] = ()
    ) -> None:
        statements = list(more)
        for resource in resources:
            resource.metadata.resource_version = uuid.uuid4().hex
            row = resource.kind, resource.name, resource.model_dump_json(exclude_none=True)
            statements.append(("INSERT OR REPLACE INTO resources VALUES (?, ?, ?)", row))
        self._commit(statements, leaving)
        for resource in resources:
            self._cache.put(resource)
            self.on_change(resource.model_name)

    def _commit(self, statements: Sequence[_Statement], leaving: int) -> None:
        def attempt() -> None:
            try:
                self._transact(statements)
            except sqlite3.Error as error:
                if not _lacks_room(error):
                    raise
                # After a checkpoint, SQLite writes over its log and needs no new space for it.
                with suppress(sqlite3.Error):
                    self._checkpoint("RESTART")
                self._transact(statements)

        try:
            self._with_room(attempt, leaving)
        except sqlite3.Error as error:
            raise StateUnwritable(self._path, error) from error

    def _transact(self, statements: Sequence[_Statement]) -> None:
        with self._connection:
            self._connection.execute("BEGIN")
            for statement in statements:
                self._connection.execute(*statement)

    def _checkpoint(self, mode: str) -> None:
        self._connection.execute(f"PRAGMA wal_checkpoint({mode})").fetchall()

    def _with_room(self, work: Callable[[], _T], leaving: int) -> _T:
        """While the disk is full, release more of the reserve and try again."""
        while True:
            try:
                return work()
            except sqlite3.Error as error:
                spare = self._reserve
                if not (_lacks_room(error) and spare and spare.release(leaving=leaving)):
                    raise

    # What the gateway asks of a `ResourceWriter`.

    async def create_repair(self, request: RepairRequest) -> RepairRequest:
        if request.name in self._cache.requests:
            raise HttpError(409, "refused", f"A repair named {request.name} exists.")
        self.apply(request)
        return self._cache.requests[request.name]

    async def update_repair(self, changed: RepairRequest) -> RepairRequest:
        if not self._is_current(changed):
            message = f"The repair {changed.name} has changed. Read it again."
            raise HttpError(409, "refused", message)
        self.apply(changed)
        return self._cache.requests[changed.name]

    async def delete_repair(self, request: RepairRequest, *, only_unchanged: bool) -> None:
        self.delete(request)  # Nothing else has run since it was read.

    async def withdraw(self, name: str) -> None:
        revision = self._cache.revisions[name].model_copy(deep=True)
        revision.spec.withdrawn = True
        self.apply(revision)

    async def tune(self, model: ModelSource, tuning: Tuning) -> None:
        changed = self._cache.models[model.name].model_copy(deep=True)
        changed.spec.tuning = tuning
        self.apply(changed)

    async def delete_model(self, model: ModelSource) -> None:
        """With its repairs and revisions. The lifecycle then ends its engine and its files."""
        cache = self._cache
        dependants: list[AnyResource] = [*cache.requests.values(), *cache.revisions.values()]
        self.delete(model, *(held for held in dependants if held.model_name == model.name))


def _setting_fact(name: str, value: str) -> _Statement:
    return "INSERT OR REPLACE INTO facts VALUES (?, ?)", (name, value)


def _remembering(applied: Mapping[str, Applied | None]) -> list[_Statement]:
    return [
        ("INSERT OR REPLACE INTO applied VALUES (?, ?)", (key, entry.model_dump_json()))
        if entry
        else ("DELETE FROM applied WHERE resource = ?", (key,))
        for key, entry in applied.items()
    ]
