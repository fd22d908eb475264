"""The state directory of `errata serve`.

It may hold a user's own files too, so Errata touches only its own names, and only once it has seen
that they are free or already its own.
"""

import fcntl
import os
import re
import shutil
import sqlite3
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from errata.errors import ErrataError
from errata.store.directory import LAYOUT, OWNER, RECORD, entries, privately
from errata_cli.local import database, keys
from errata_cli.local.reserve import Reserve

PLACE = "local mode"
MARKER = "errata-state.txt"
_MARKER_TEXT = b"This directory holds the state of `errata serve`. Keep this file.\n"
_MODEL_PARTS = ("bases", "adapters", "steps", RECORD, OWNER)
_WORKSPACE = re.compile(r"tmp[a-z0-9_]{8}")


class Unusable(ErrataError):
    """The directory cannot serve as Errata's state."""


class InUse(Unusable):
    """Another process holds the directory's lock."""


class StateDirectory:
    """The paths in a state directory, and its lock."""

    def __init__(self, path: Path) -> None:
        self.path = path = path.absolute()
        self.resources, self.history = path / "resources.db", path / "history.db"
        self.store, self.keys = path / "store", path / keys.KEYS
        self._lock, self._run = path / "lock", path / "errata-run"
        self.logs, self.workspaces = self._run / "logs", self._run / "engines"
        self.reserve = Reserve(self._run / "reserve")
        self._locked: os.stat_result | None = None

    @contextmanager
    def claimed(self) -> Iterator[None]:
        """Lock it, mark it and make Errata's files private. A refusal has changed nothing."""
        self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
        if not (marked := self._is_marked()):
            self._require_free_names()
        # filelock is not used, since it would empty a user's file of this name.
        lock = os.open(self._lock, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o600)
        try:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise InUse from None
            self._locked = os.fstat(lock)
            if not marked:
                with open(self.path / MARKER, "wb", opener=privately) as file:
                    file.write(_MARKER_TEXT)
            self._make_private()
            yield
        finally:
            os.close(lock)

    def is_claimed(self) -> bool:
        """Whether the file that was locked is still at its path.

        Once it is deleted or moved, another server can claim a directory at that path.
        """
        try:
            return self._locked is not None and os.path.samestat(self._locked, self._lock.stat())
        except (FileNotFoundError, NotADirectoryError):
            return False

    def _is_marked(self) -> bool:
        marker = self.path / MARKER
        return marker.is_file() and marker.read_bytes() == _MARKER_TEXT

    def _require_free_names(self) -> None:
        """Refuses an unmarked directory in which one of Errata's names belongs to something else.

        A directory of the first release has no marker, and is recognised by its files.
        """
        marker, layout = self.path / MARKER, self.store / LAYOUT
        resources = _has_columns(self.resources, "resources", "kind, name, document")
        adopting = resources and bool(database.read(self.resources))
        try:
            history = _has_columns(self.history, "errata_version", "version_num")
        except sqlite3.Error:
            history = adopting  # A damaged history must not keep chat down.
        taken = {
            # A crash can leave it empty.
            marker: marker.is_symlink() or (marker.exists() and marker.stat().st_size > 0),
            self._run: self._run.is_symlink() or (self._run.exists() and not adopting),
            self._lock: self._lock.is_symlink() or self._lock.is_dir(),
            self.resources: not resources,
            self.history: not history,
            layout: bool(entries(layout)) and not self._models(),
        }
        if names := [path.relative_to(self.path) for path, clash in taken.items() if clash]:
            raise Unusable(
                f"Errata needs the name {names[0]} there, and what has that name is not Errata's. "
                "Nothing was changed. Give --state another directory."
            )

    def _models(self) -> list[Path]:
        found = (self.store / LAYOUT / name for name in entries(self.store / LAYOUT))
        return [path for path in found if any((path / part).exists() for part in _MODEL_PARTS)]

    def served_models(self) -> list[str]:
        """Lists the models that a server has worked on, to judge by the store."""
        history = self.history.exists()
        return [
            path.name
            for path in self._models()
            if history or (path / OWNER).exists() or entries(path / "adapters")
        ]

    def old_start(self) -> float | None:
        """When a server of the first release last started: that one emptied the lock each time."""
        return self._lock.stat().st_mtime if self._lock.exists() else None

    def _make_private(self) -> None:
        """Restricts Errata's files to their owner, as an older release or a copy may not have."""
        for directory in (self.store, self.store / LAYOUT, self._run, self.logs, self.workspaces):
            directory.mkdir(mode=0o700, exist_ok=True)
        own = [self.store / LAYOUT, self._run, *keys.hashed_files(self.keys)]
        for file in (self.resources, self.history):
            real = file.resolve()
            own += [real.with_name(real.name + end) for end in ("", "-wal", "-shm", "-journal")]
        for model in self._models():
            own += [model, *(model / part for part in _MODEL_PARTS)]
            own += (path for part in _MODEL_PARTS for path in (model / part).rglob("*"))
        for path in own:
            _restrict(path)

    def clear_leftovers(self, models: list[str], *, upgraded: bool) -> None:
        """Remove the logs and workspaces of the last run, and nothing that was put beside them."""
        _clear(self.logs, re.compile(r"[a-z0-9.-]+\.log"), self.workspaces)
        if upgraded:
            # The first release made these two anew at every start.
            logs, workspaces = self.path / "logs", self.path / "engines"
            names = "|".join(map(re.escape, models))
            works = r"engine-(\d+|failed)|r\d+-\w+-\d+|(prepare|evidence|ground)-[0-9a-f]{8}-\d+"
            _clear(logs, re.compile(rf"(forks|({names})-({works}))\.log"), workspaces)


def _clear(logs: Path, own_log: re.Pattern[str], workspaces: Path) -> None:
    if logs.is_dir() and not logs.is_symlink():
        for path in logs.iterdir():
            if own_log.fullmatch(path.name) and not path.is_dir():
                path.unlink()
    if workspaces.is_dir() and not workspaces.is_symlink():
        for path in workspaces.iterdir():
            if _WORKSPACE.fullmatch(path.name):
                shutil.rmtree(path, ignore_errors=True)


def _restrict(path: Path) -> None:
    """Makes a file private, unless it is a link, whose target may be a user's own file."""
    with suppress(FileNotFoundError):
        found = path.lstat()
        shared = stat.S_ISLNK(found.st_mode) or (stat.S_ISREG(found.st_mode) and found.st_nlink > 1)
        if found.st_mode & 0o077 and not shared and found.st_uid == os.geteuid():
            path.chmod(stat.S_IMODE(found.st_mode) & ~0o077)


def _has_columns(path: Path, table: str, columns: str) -> bool:
    """Whether a database is absent, empty, or has this table of Errata's."""
    if not path.exists() or not path.stat().st_size:
        return True
    with database.reading(path) as connection:
        found = {row[1] for row in connection.execute(f"PRAGMA table_info({table})")}
        return found == set(columns.split(", ")) or not database.tables(connection)
