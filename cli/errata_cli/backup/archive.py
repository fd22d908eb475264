"""The backup's file: a ZIP, whose `backup.json` gives the digest of every other member."""

import hashlib
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import IO, Literal
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

from pydantic import TypeAdapter, ValidationError

from errata import transfer
from errata.inputs.manifests import explain
from errata.resources import Model
from errata.resources.common import ModelName, Name
from errata.store.manifest import Entry
from errata.transfer import Directory, StoredDirectory
from errata_cli.backup.saved import SavedModel
from errata_cli.errors import CommandError
from errata_cli.local.applied import Applied
from errata_cli.output.files import atomic_output

VERSION = 1
MOST_JSON_BYTES, MOST_ROW_BYTES = 2**28, 2**27
# The last line of a history.
END = b"null\n"
_INDEX, _HISTORY = "backup.json", "history.jsonl"


class Versioned(Model):
    version: int


class ModelEntry(Model):
    """What the index says of one model: its resources' digest, and its stored directories."""

    resources: Entry
    parcels: list[StoredDirectory]


class ConfigMap(Model):
    name: Name
    data: dict[str, str] = {}
    binary_data: dict[str, str] = {}


class Index(Model):
    """The content of `backup.json`."""

    version: Literal[1] = 1
    created_at: datetime
    models: dict[ModelName, ModelEntry]
    config_maps: list[ConfigMap] = []
    history: Entry | None = None
    applied: dict[str, Applied] = {}
    """What local mode's files last said of each resource, by `KIND/NAME`."""


class _Row(Model):
    """What a restore reads of the history's rows."""

    request: str | None = None
    generation: int = 0


_LINE = TypeAdapter(tuple[str, _Row])


def _resources(model: str) -> str:
    return f"models/{model}/resources.json"


def _file(model: str, directory: Directory, name: str) -> str:
    return f"models/{model}/{directory.area}/{directory.name}/{name}"


class Writer:
    """Adds members to a new backup. `finish` adds the index, which must come last."""

    def __init__(self, file: ZipFile) -> None:
        self._zip = file

    def add_parcel(self, model: str, parcel: StoredDirectory, stream: IO[bytes]) -> None:
        for name, entry in parcel.manifest.files.items():
            with self._member(_file(model, parcel.directory, name)) as member:
                transfer.copy(stream, member, entry, f"{model}/{parcel.directory}/{name}")

    def add_resources(self, saved: SavedModel) -> Entry:
        return self._add_json(_resources(saved.name), saved)

    def add_history(self, chunks: Iterable[bytes]) -> Entry:
        return self._add_text(_HISTORY, chunks)

    def finish(self, index: Index) -> None:
        self._add_json(_INDEX, index)

    def _add_json(self, name: str, value: Model) -> Entry:
        content = value.model_dump_json(exclude_none=True).encode()
        if len(content) > MOST_JSON_BYTES:
            raise CommandError(f"{name} would be larger than {MOST_JSON_BYTES // 2**20} MiB.")
        return self._add_text(name, [content])

    def _add_text(self, name: str, chunks: Iterable[bytes]) -> Entry:
        digest, size = hashlib.sha256(), 0
        with self._member(name, compressed=True) as member:
            for chunk in chunks:
                digest.update(chunk)
                size += member.write(chunk)
        return Entry(sha256=digest.hexdigest(), size=size)

    def _member(self, name: str, *, compressed: bool = False) -> IO[bytes]:
        info = ZipInfo(name)
        if compressed:
            info.compress_type = ZIP_DEFLATED
        return self._zip.open(info, "w", force_zip64=True)


@contextmanager
def writing(path: Path, *, overwrite: bool) -> Iterator[Writer]:
    """Writes a backup that appears whole or not at all, and that only its owner can read."""
    if overwrite and path.exists() and not path.is_file():
        raise CommandError(f"{path} is not a regular file.")
    refusal = None if overwrite else f"{path} exists. Pass --force to replace it."
    with atomic_output(path, if_exists=refusal) as staged:
        staged.touch(0o600)
        with ZipFile(staged, "w") as file:
            yield Writer(file)
        with _refusing("The new backup"), ZipFile(staged) as file:
            Archive(file, path)  # What a restore would refuse must not replace an earlier backup.


class Archive:
    """A backup that is open for reading.

    Members are only looked up by the index's checked names, and never extracted.
    """

    def __init__(self, file: ZipFile, path: Path) -> None:
        self._zip = file
        content = self._json(_INDEX)
        if (version := Versioned.model_validate_json(content).version) > VERSION:
            raise CommandError(f"{path} was written by a newer Errata (format {version}).")
        self.id = hashlib.sha256(content).hexdigest()[:16]
        self.index = Index.model_validate_json(content)
        self.models = [
            self._saved(name, model_entry) for name, model_entry in self.index.models.items()
        ]

    def _saved(self, name: str, model_entry: ModelEntry) -> SavedModel:
        content = self._json(_resources(name))
        if hashlib.sha256(content).hexdigest() != model_entry.resources.sha256:
            raise ValueError(f"{_resources(name)} does not match its digest")
        # A field that this release would drop might be what keeps a repair from being served.
        saved = SavedModel.model_validate_json(content, extra="forbid")
        if saved.name != name:
            raise ValueError(f"{_resources(name)} belongs to another model")
        return saved

    def _json(self, name: str) -> bytes:
        if self._zip.getinfo(name).file_size > MOST_JSON_BYTES:
            raise ValueError(f"{name} is larger than {MOST_JSON_BYTES // 2**20} MiB")
        with self._zip.open(name) as member:
            return member.read(MOST_JSON_BYTES)

    def verify(self) -> None:
        """Reads every member, and raises if one does not match its digest."""
        with Path(os.devnull).open("wb") as nowhere:
            for model, model_entry in self.index.models.items():
                for parcel in model_entry.parcels:
                    self.send(model, parcel, nowhere)
            if self.index.history:
                self._copy(_HISTORY, self.index.history, nowhere)
                self._verify_rows()

    def _verify_rows(self) -> None:
        lines = self.history()
        for line in lines:
            if line == END and next(lines, None) is None:
                return
            _LINE.validate_json(line)
        raise ValueError(f"{_HISTORY} has no end")

    def send(self, model: str, parcel: StoredDirectory, stream: IO[bytes]) -> None:
        for name, entry in parcel.manifest.files.items():
            self._copy(_file(model, parcel.directory, name), entry, stream)

    def _copy(self, name: str, entry: Entry, stream: IO[bytes]) -> None:
        if self._zip.getinfo(name).file_size != entry.size:
            raise ValueError(f"{name} does not match its size")
        with self._zip.open(name) as member:
            transfer.copy(member, stream, entry, name)

    def history(self) -> Iterator[bytes]:
        with self._zip.open(_HISTORY) as member:
            while line := member.readline(MOST_ROW_BYTES):
                yield line


@contextmanager
def reading(path: Path) -> Iterator[Archive]:
    """Opens a backup, and checks every byte of it before yielding it."""
    with path.open("rb") as file:
        if not file.seekable():
            raise CommandError(f"{path} is a stream, and a restore reads it twice. Save it first.")
        with _refusing(str(path)):
            archive = Archive(ZipFile(file), path)
            archive.verify()
        yield archive


@contextmanager
def _refusing(name: str) -> Iterator[None]:
    """Turns any failure to read a backup into a message that names the file."""
    try:
        yield
    except CommandError:
        raise
    except ValidationError as error:
        cause = f"is damaged, or was written by a newer Errata: {explain(error)}"
        raise CommandError(f"{name} {cause}") from error
    # zipfile has no one error for damage, and each method of compression adds its own.
    except Exception as error:
        cause = str(error.args[0] if isinstance(error, KeyError) else error) or "it ends early"
        message = f"{name} is cut short, damaged or no backup: {cause.rstrip('.')}."
        raise CommandError(message) from error
