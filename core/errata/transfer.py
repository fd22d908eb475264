"""The store's side of a backup or restore: `python -m errata.transfer STORE COMMAND ...`.

It runs in the operator's pod. Its input always says how long it is, because a broken connection
looks like the end of a file.

This module must keep its name and its place at the top of the package, and its JSON must keep its
fields: the command runs it by name in pods that may be of another release.
"""

import hashlib
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import IO, Literal

from errata import handover
from errata.control.ownership import is_foreign
from errata.resources import Digest, Model
from errata.resources.record import Owner, Record
from errata.steps import StepError
from errata.store import Store, open_store, stored_models
from errata.store.directory import RESTORE_STEP
from errata.store.manifest import Entry, Manifest, corrupt

Kept = Literal["bases", "adapters"]
GONE = b"null\n"
CHUNK = 2**20


class Directory(Model, frozen=True):
    """Names a base or an adapter in a model's store."""

    area: Kept
    name: Digest

    def __str__(self) -> str:
        return f"{self.area}/{self.name[:12]}"


class StoredDirectory(Model):
    """A base or an adapter, with the list of its files."""

    directory: Directory
    manifest: Manifest


class Inventory(Model):
    """What the store holds for one model."""

    record: Record = Record()
    owner: Owner | None = None
    bases: list[str] = []
    adapters: list[str] = []

    def has(self, directory: Directory) -> bool:
        return directory.name in (self.bases if directory.area == "bases" else self.adapters)


class Contents(Model):
    """What the whole store holds. This is the reply to `contents`."""

    models: dict[str, Inventory]
    folders: list[str]
    """Which of the library's folders that were asked about hold files."""


class SendRequest(Model):
    """The line that `send` reads. Each directory is sent as `handover` would, or else as GONE."""

    directories: list[Directory]


class Delivery(Model):
    """The line that `receive` reads. The files of its directories follow, in its order."""

    parcels: list[StoredDirectory] = []
    record: Record | None = None


def copy(source: IO[bytes], target: IO[bytes], entry: Entry, name: str) -> None:
    """Copies one file out of a stream and checks its digest. Raises EOFError if the stream ends."""
    digest, left = hashlib.sha256(), entry.size
    while left > 0:
        if not (chunk := source.read(min(left, CHUNK))):
            raise EOFError(f"The stream ended within {name}.")
        digest.update(chunk)
        target.write(chunk)
        left -= len(chunk)
    if digest.hexdigest() != entry.sha256:
        raise corrupt(name)


def contents(root: Path, folders: Sequence[str]) -> Contents:
    stores = {model: open_store(root, model) for model in stored_models(root)}
    models = {
        model: Inventory(
            record=store.read_record(),
            owner=store.read_owner(),
            bases=store.names("bases"),
            adapters=store.names("adapters"),
        )
        for model, store in stores.items()
    }
    library = open_store(root, "").library
    return Contents(models=models, folders=[folder for folder in folders if any(library(folder))])


def send(store: Store, request: SendRequest, stream: IO[bytes]) -> None:
    for directory in request.directories:
        try:
            handover.send(store, directory.area, directory.name, (), stream)
        except FileNotFoundError:
            stream.write(GONE)


def receive(store: Store, delivery: Delivery, stream: IO[bytes]) -> None:
    """Stores a delivery. The operator must be keeping away from the model meanwhile."""
    _clear_steps(store)
    scratch = store.scratch(RESTORE_STEP)
    for stored in delivery.parcels:
        scratch.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=scratch) as work:
            (staged := Path(work, "files")).mkdir()
            for name, entry in stored.manifest.files.items():
                (staged / name).parent.mkdir(parents=True, exist_ok=True)
                with (staged / name).open("xb") as file:
                    copy(stream, file, entry, name)
            store.publish(staged, stored.directory.area, stored.directory.name)
    store.remove("steps", RESTORE_STEP)
    if delivery.record:
        store.write_record(delivery.record)
        # With this blank marker, the operator claims only the files that the restored resources
        # name.
        store.write_owner(Owner())


def _clear_steps(store: Store) -> None:
    """Removes the steps of an earlier model of this name, whose results would pass for new ones."""
    for name in {RESTORE_STEP, *store.names("steps")}:
        if not is_foreign(store.model, "steps", name):
            store.remove("steps", name)


def main(root: Path, command: str, arguments: Sequence[str]) -> None:
    stdin, stdout = sys.stdin.buffer, sys.stdout.buffer
    match command, arguments:
        case "contents", folders:
            stdout.write(contents(root, folders).model_dump_json().encode() + b"\n")
        case "send", [model]:
            send(open_store(root, model), SendRequest.model_validate_json(stdin.readline()), stdout)
        case "receive", [model]:
            receive(open_store(root, model), Delivery.model_validate_json(stdin.readline()), stdin)
            stdout.write(b"{}\n")
        case _:
            sys.exit(f"This release has no command {command}.")


if __name__ == "__main__":
    try:
        main(Path(sys.argv[1]), sys.argv[2], sys.argv[3:])
    except (StepError, OSError, EOFError) as error:
        sys.exit(str(error))
