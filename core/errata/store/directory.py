"""The store as a directory."""

import errno
import os
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Literal, NamedTuple, Self, TypeVar, get_args

from errata.resources import Model
from errata.resources.record import Owner, Record
from errata.steps import Result, Step
from errata.store import faults
from errata.store.manifest import MANIFEST, Entry, Manifest, corrupt, parse

Area = Literal["bases", "adapters", "steps"]
BASE_GGUF = "model.gguf"
CHECKPOINT = "checkpoint"
ADAPTER_PEFT = "adapter_model.safetensors"
INPUT, RESULT, RECORD, OWNER = "input.json", "result.json", "record.json", "owner.json"
# The layout's version is the name of its top directory.
LAYOUT = "v1"
# People's own documents, beside the layout. Errata only reads them.
LIBRARY = "library"
# Begins the name of a directory that is being removed.
REMOVED = "removed-"
# Where a restore stages its files, among the steps.
RESTORE_STEP = "restore"
# Begins the name of the directory in which a small file is written before it gets its name.
_STAGING = ".errata-staging-"

Keeps = Callable[[Area, str], bool]
"""Whether a directory, given by its area and name, must stay."""


def keeps_nothing(area: Area, name: str) -> bool:
    return False


_M = TypeVar("_M", bound=Model)


@dataclass(frozen=True)
class File:
    name: str
    """Its path within the folder."""
    size: int
    read: Callable[[], bytes]
    """Returns its content, or raises OSError."""


class Stamp(NamedTuple):
    """What can be known of a file without reading it."""

    size: int
    written: float
    version: object
    """A value that changes with every write."""

    @classmethod
    def of(cls, found: os.stat_result) -> Self:
        return cls(found.st_size, found.st_mtime, (found.st_ino, found.st_ctime_ns))


Stamps = dict[str, Stamp]


class Store:
    """One model's part of the store. Whatever appears in it appears whole."""

    def __init__(self, root: Path, model: str) -> None:
        self.model = model
        self._root = root
        self._directory = root / LAYOUT / model
        self._library = root / LIBRARY

    def path(self, area: Area, name: str) -> Path:
        """The directory of a base (by fingerprint), an adapter (by digest) or a step."""
        return self._directory / area / name

    def fetch(self, area: Area, name: str, *patterns: str) -> Path:
        """Makes the files that match a pattern readable under `path(area, name)`, and returns that.

        With no pattern, it fetches all of them. Raises FileNotFoundError if the store does not hold
        the base or adapter.
        """
        directory = self.path(area, name).resolve(strict=True)
        # Only adapters are checked against their manifest here. A base is too large to read twice.
        if area == "adapters":
            for file, entry in Manifest.read(directory).matching(patterns).items():
                if not entry.describes(directory / file):
                    # This raises FileNotFoundError if the adapter was removed meanwhile, which is
                    # not damage.
                    directory.stat()
                    raise corrupt(directory / file)
        return directory

    def release(self, area: Area, name: str) -> None:
        """Says that this process no longer needs what it fetched, so that any local copy can go."""

    def names(self, area: Area) -> list[str]:
        return entries(self._directory / area)

    def stamps(self, area: Area) -> dict[str, Stamps]:
        found = ((name, self.stamps_of(area, name)) for name in self.names(area))
        return {name: stamps for name, stamps in found if stamps is not None}

    def stamps_of(self, area: Area, name: str) -> Stamps | None:
        """Returns each file's stamp by its path in the directory, or None if that does not
        exist."""
        try:
            return dict(_stamps(f"{self._directory}/{area}/{name}", ""))
        except FileNotFoundError:
            return None
        except NotADirectoryError:
            return {}

    def manifest(self, area: Area, name: str) -> Manifest:
        return Manifest.read(self.path(area, name))

    def check(self, area: Area, name: str, file: str, entry: Entry) -> None:
        """Reads the store's own copy of a file, and raises if it does not match the entry."""
        if not entry.describes(path := self.path(area, name) / file):
            raise corrupt(path)

    def require_room(self, *, by_writing: bool) -> None:
        """Raises the error that a write would. Only with `by_writing` is that certain."""
        self._root.mkdir(parents=True, exist_ok=True)
        faults.require_room(self._root)
        if by_writing:
            faults.try_writing(self._directory if self._directory.exists() else self._root)

    def publish(self, staged: Path, area: Area, name: str) -> None:
        """Moves a finished directory into place. Names are digests, so an existing one is kept."""
        target = self.path(area, name)
        if target.exists():
            return
        (staged / MANIFEST).write_text(Manifest.of(staged).model_dump_json())
        private = is_private(self._root / LAYOUT)
        for path in (*staged.rglob("*"), staged):
            mode = path.stat().st_mode
            # safetensors writes for the owner alone, and a cluster's engine may be another user.
            shared = mode | (0o055 if path.is_dir() else 0o044)
            set_mode(path, mode & ~0o077 if private else shared)
            flush(path)
        self._make(target.parent)
        staged.rename(target)
        flush(target.parent)

    def remove(self, area: Area, name: str) -> None:
        # Renamed first, so that a crash leaves no half of a directory under a digest's name.
        doomed = self.path(area, name)
        if doomed.is_symlink() or doomed.is_file():
            doomed.unlink()
        elif doomed.exists():
            try:
                doomed = doomed.rename(doomed.with_name(REMOVED + os.urandom(4).hex()))
            except OSError as error:
                if error.errno not in faults.NO_ROOM:  # Even a new name may need some.
                    raise
            shutil.rmtree(doomed)

    def remove_all(self, keeps: Keeps = keeps_nothing) -> None:
        """Removes the model's part of the store, except the directories that `keeps` names.

        Files with names that Errata never gives stay too. The ownership marker goes last, and only
        if no directory is left.
        """
        for area in get_args(Area):
            for name in entries(self._directory / area):
                if not keeps(area, name):
                    Store.remove(self, area, name)
            with suppress(OSError):
                (self._directory / area).rmdir()
        for leftover in self._directory.glob(f"{_STAGING}*"):
            shutil.rmtree(leftover)
        (self._directory / RECORD).unlink(missing_ok=True)
        if not any(entries(self._directory / area) for area in get_args(Area)):
            (self._directory / OWNER).unlink(missing_ok=True)
            with suppress(OSError):
                self._directory.rmdir()

    def sweep(self, keeps: Keeps = keeps_nothing) -> None:
        """Removes what crashes have left that `names` does not show. No step may be running."""

    def scratch(self, step: str) -> Path:
        """Returns where a step stages its files, which is on the same file system as `path`."""
        return self.path("steps", step) / "scratch"

    def library(self, folder: str) -> Iterator[File]:
        """The files of one folder of the library, at any depth. A missing folder has none."""
        return files(self._library / folder)

    def read_step(self, name: str) -> Step | None:
        return self._read(f"steps/{name}/{INPUT}", Step)

    def write_step(self, step: Step) -> None:
        directory = self.path("steps", step.name)
        self._make(directory)
        write_file(directory / INPUT, step)

    def read_result(self, name: str) -> Result | None:
        return self._read(f"steps/{name}/{RESULT}", Result)

    def write_result(self, name: str, result: Result) -> None:
        """Writes a step's result, unless the step has been removed."""
        with suppress(FileNotFoundError):
            (self.path("steps", name) / INPUT).stat()
            write_file(self.path("steps", name) / RESULT, result)

    def read_record(self) -> Record:
        content = self._content(RECORD)
        return Record() if content is None else _record(content, self._directory.name)

    def write_record(self, record: Record) -> None:
        self._put(RECORD, record)

    def read_owner(self) -> Owner | None:
        return self._read(OWNER, Owner)

    def write_owner(self, owner: Owner) -> None:
        self._put(OWNER, owner)

    def _put(self, file: str, value: Model) -> None:
        self._make(self._directory)
        write_file(self._directory / file, value)

    def _make(self, directory: Path) -> None:
        layout = self._root / LAYOUT
        layout.mkdir(parents=True, exist_ok=True)
        inner, mode = directory.relative_to(layout), 0o700 if is_private(layout) else 0o777
        for path in (*reversed(inner.parents), inner):
            (layout / path).mkdir(mode, exist_ok=True)

    def _read(self, file: str, kind: type[_M]) -> _M | None:
        content = self._content(file)
        return None if content is None else parse(kind, content, f"{self._directory.name}/{file}")

    def _content(self, file: str) -> bytes | None:
        return read_file(self._directory / file)


@lru_cache(maxsize=4)
def _record(content: bytes, model: str) -> Record:
    """Parses a record, with a cache: it grows with the shards, and most passes find it
    unchanged."""
    return parse(Record, content, f"{model}/{RECORD}")


def entries(directory: Path) -> list[str]:
    # `glob` would report a directory that it may not read as empty.
    try:
        names = os.listdir(directory)  # noqa: PTH208 - a Path for each is slow
    except FileNotFoundError:
        return []
    return sorted(name for name in names if not hidden(name))


def _stamps(directory: str, prefix: str) -> Iterator[tuple[str, Stamp]]:
    with os.scandir(directory) as listed:
        for entry in listed:
            with suppress(FileNotFoundError):
                if entry.is_dir():
                    yield from _stamps(entry.path, f"{prefix}{entry.name}/")
                else:
                    yield prefix + entry.name, Stamp.of(entry.stat())


def hidden(name: str) -> bool:
    """Whether a name is one to ignore, such as .DS_Store or the kubelet's ..data."""
    return name.startswith((".", "~$")) or name in ("__MACOSX", "lost+found", "Thumbs.db")


def files(top: Path) -> Iterator[File]:
    """Yields the files under a directory. It follows links, as a mounted ConfigMap is made of
    them."""
    waiting, seen = [top], set()
    while waiting:
        directory = waiting.pop()
        seen.add(directory.resolve())
        for path in (directory / name for name in entries(directory)):
            name = path.relative_to(top).as_posix()
            if path.is_file():
                yield File(name, path.stat().st_size, path.read_bytes)
            elif not path.exists():
                yield File(name, 0, path.read_bytes)  # A broken link: reading it says so.
            elif path.is_dir() and path.resolve() not in seen:
                waiting.append(path)


def read_file(path: Path) -> bytes | None:
    try:
        return path.read_bytes()
    except FileNotFoundError:
        return None


def privately(path: str, flags: int) -> int:
    """An opener for `open`: a new file is for its owner alone, and no link is followed."""
    return os.open(path, flags | os.O_NOFOLLOW, 0o600)


def is_private(directory: Path) -> bool:
    """Whether only its owner may enter it. What the store makes inside it is then private too."""
    return directory.exists() and not directory.stat().st_mode & 0o077


def set_mode(path: Path, mode: int) -> None:
    """Sets a file's mode, unless the file system fixes all modes, as Azure Files does."""
    try:
        path.chmod(mode)
    except OSError as error:
        if error.errno not in (errno.EPERM, errno.EACCES, errno.ENOTSUP, errno.ENOSYS):
            raise


def write_file(path: Path, value: Model) -> None:
    """Writes a value as JSON, so that a crash leaves either the old file or the whole new one."""
    with tempfile.TemporaryDirectory(prefix=_STAGING, dir=path.parent) as directory:
        staged = Path(directory, path.name)
        staged.touch(0o600 if is_private(path.parent) else 0o666)
        staged.write_bytes(value.model_dump_json().encode())
        flush(staged)
        staged.replace(path)
    flush(path.parent)


def flush(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    except OSError as error:
        # Some network file systems cannot flush a directory.
        if error.errno not in (errno.EINVAL, errno.ENOTSUP) or not path.is_dir():
            raise
    finally:
        os.close(descriptor)
