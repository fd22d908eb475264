"""Local mode's resources, in SQLite."""

import sqlite3
import uuid
from collections.abc import Callable, Iterable
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

from pydantic import ValidationError

from errata.reconciler import Conflict
from errata.resources import KINDS, AnyResource, ModelSource, RepairRequest
from errata.resources.tuning import Tuning
from errata_gateway.resources.cache import ResourceCache
from errata_gateway.web.errors import HttpError

_FORMAT = 1


class NewerFormat(Exception):
    pass


UNREADABLE = (sqlite3.Error, ValidationError, NewerFormat)


def read(path: Path) -> list[AnyResource]:
    """Every resource, at one moment. It changes nothing, so a server may be using the file."""
    kinds = {kind.__name__: kind for kind in KINDS}
    with closing(sqlite3.connect(f"{path.absolute().as_uri()}?mode=ro", uri=True)) as connection:
        _require_known(connection, path)
        rows = connection.execute("SELECT kind, document FROM resources").fetchall()
    return [kinds[kind].model_validate_json(document) for kind, document in rows]


def _require_known(connection: sqlite3.Connection, path: Path) -> None:
    (found,) = connection.execute("PRAGMA user_version").fetchone()
    if found > _FORMAT:
        connection.close()
        raise NewerFormat(f"{path} was written by a newer Errata (format {found}).")


class Database:
    """Every change is committed, then shown to the gateway's cache and to the lifecycle."""

    def __init__(self, path: Path, cache: ResourceCache) -> None:
        self._cache = cache
        self.on_change: Callable[[str], None] = lambda model: None
        self._connection = sqlite3.connect(path, isolation_level=None)
        _require_known(self._connection, path)
        self._connection.executescript(
            f"""
            PRAGMA journal_mode = WAL; -- One flush for each write, not four.
            PRAGMA secure_delete = ON; -- A deleted repair's text must not stay in free pages.
            CREATE TABLE IF NOT EXISTS resources (
                kind TEXT, name TEXT, document TEXT NOT NULL, PRIMARY KEY (kind, name));
            PRAGMA user_version = {_FORMAT};
            """
        )
        for kind in KINDS:
            query = "SELECT document FROM resources WHERE kind = ?"
            rows = self._connection.execute(query, (kind.__name__,))
            cache.replace(kind, [kind.model_validate_json(document) for (document,) in rows])

    def close(self) -> None:
        self._connection.close()

    def apply(self, wanted: AnyResource) -> None:
        """Create the resource, or give the existing one this spec, labels and annotations."""
        held, resource = self._cache.find(wanted), wanted.model_copy(deep=True)
        metadata = resource.metadata
        if held is None:
            metadata.uid, metadata.creation_timestamp = str(uuid.uuid4()), datetime.now(UTC)
            self._save(resource)
            return
        metadata.uid = held.metadata.uid
        metadata.creation_timestamp = held.metadata.creation_timestamp
        metadata.generation = held.metadata.generation + (resource.spec != held.spec)
        self._save(resource.model_copy(update={"status": held.status}))

    def restore(self, resources: Iterable[AnyResource]) -> None:
        """All of them or none, each with the identity and status that it has."""
        with self._connection:
            self._connection.execute("BEGIN")
            for resource in resources:
                self._save(resource.model_copy(deep=True))

    def write_status(self, resource: AnyResource) -> None:
        if not self._is_current(resource):
            raise Conflict
        self._save(resource.model_copy(deep=True))

    def _is_current(self, resource: AnyResource) -> bool:
        held, version = self._cache.find(resource), resource.metadata.resource_version
        return held is not None and held.metadata.resource_version == version

    def delete(self, resource: AnyResource) -> None:
        query = "DELETE FROM resources WHERE kind = ? AND name = ?"
        self._connection.execute(query, (resource.kind, resource.name))
        self._connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")  # The log holds its text too.
        self._cache.drop(resource)
        self.on_change(resource.model_name)

    def _save(self, resource: AnyResource) -> None:
        resource.metadata.resource_version = uuid.uuid4().hex
        self._connection.execute(
            "INSERT OR REPLACE INTO resources VALUES (?, ?, ?)",
            (resource.kind, resource.name, resource.model_dump_json(exclude_none=True)),
        )
        self._cache.put(resource)
        self.on_change(resource.model_name)

    async def create_repair(self, request: RepairRequest) -> RepairRequest:
        if request.name in self._cache.requests:
            raise HttpError(409, "refused", f"A repair named {request.name} exists.")
        self.apply(request)
        return self._cache.requests[request.name]

    async def approve(
        self, request: RepairRequest, answer: str | None, lookup: bool
    ) -> RepairRequest:
        if not self._is_current(request):
            raise HttpError(
                409, "refused", f"The repair {request.name} has changed. Read it again."
            )
        approved = request.model_copy(deep=True)
        approved.spec.approved, approved.spec.answer, approved.spec.lookup = True, answer, lookup
        self.apply(approved)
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
