"""Local mode's state directory as a site."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from pathlib import Path

from errata.control.restoring import RESTORED_FROM
from errata.resources import AnyResource, RepairRequest
from errata.store import URL_VARIABLE
from errata.text import last_lines
from errata_cli.backup.archive import ConfigMap
from errata_cli.backup.errors import BackupError
from errata_cli.backup.saved import Saved
from errata_cli.backup.site import HISTORY, STORE
from errata_cli.kubectl import Cut, Pipes
from errata_cli.local import database
from errata_cli.local.applied import Applied
from errata_cli.local.directory import PLACE, InUse, StateDirectory, Unusable
from errata_gateway.resources.cache import ResourceCache


@contextmanager
def source(directory: Path) -> Iterator["State"]:
    """A server may be running."""
    if not (directory / "resources.db").exists():
        raise BackupError(
            f"{directory} is not the state of an `errata serve`. "
            "Give --state, or -n or --context for a cluster."
        )
    yield State(directory)


@contextmanager
def target(directory: Path) -> Iterator["State"]:
    try:
        with StateDirectory(directory).claimed():
            yield State(directory)
    except InUse as error:
        raise BackupError(f"An `errata serve` is using {directory}. Stop it first.") from error
    except (Unusable, database.CannotWrite, *database.UNREADABLE) as error:
        raise BackupError(f"Cannot use {directory}: {error}") from error


class State:
    place = PLACE

    def __init__(self, directory: Path) -> None:
        self._state = StateDirectory(directory)
        self._database = self._state.resources
        self._applied: Mapping[str, Applied] = {}

    def resources(self) -> Sequence[AnyResource]:
        try:
            return database.read(self._database)
        except database.UNREADABLE as error:
            raise BackupError(f"Cannot read {self._state.path}: {error}") from error

    def store(self, *arguments: str) -> AbstractContextManager[Pipes]:
        return self._running(STORE, str(self._state.store), *arguments)

    def history(self, *arguments: str) -> AbstractContextManager[Pipes]:
        file = self._state.history
        # The server had none, or had it elsewhere. A new, empty one must not pass for it.
        absent = arguments[0] in ("dump", "erased") and not file.exists()
        default = "off" if absent else f"sqlite:///{file}"
        return self._running(HISTORY, *arguments, ERRATA_HISTORY=default)

    @contextmanager
    def _running(self, *command: str, **defaults: str) -> Iterator[Pipes]:
        """With the store and the history that `errata serve` would use."""
        env = {**defaults, **os.environ}
        env.pop(URL_VARIABLE, None)
        pipe, whole = subprocess.PIPE, False
        with tempfile.TemporaryFile() as log:
            arguments = [sys.executable, "-P", "-m", *command]
            child = subprocess.Popen(
                arguments, stdin=pipe, stdout=pipe, stderr=log, env=env, umask=0o077
            )
            assert child.stdin is not None
            assert child.stdout is not None
            # Closing its pipes ends it.
            with suppress(Cut, BrokenPipeError), child:
                yield Pipes(child.stdin, child.stdout)
                whole = True
            if child.wait() or not whole:
                log.seek(0)
                said = last_lines(log.read().decode(errors="replace"))
                raise BackupError(said or f"{command[0]} ended early (code {child.returncode}).")

    def config_maps(self, names: Sequence[str]) -> list[ConfigMap]:
        return []

    def applied(self) -> dict[str, Applied]:
        return database.read_applied(self._database)

    def lacks(self, kind: str, names: Sequence[str]) -> list[str]:
        return list(names)

    def admit(self, saved: Saved, there: Saved, backup: str) -> None:
        pass

    def add_config_maps(self, config_maps: Sequence[ConfigMap]) -> None:
        pass

    def add_applied(self, applied: Mapping[str, Applied]) -> None:
        """They are written with the resources."""
        self._applied = applied

    def hold(self, saved: Saved, there: Saved, backup: str) -> None:
        """The lock keeps a server from starting."""

    def add_requests(self, requests: Sequence[RepairRequest]) -> Sequence[RepairRequest]:
        return requests

    def commit(self, saved: Saved, there: Saved, backup: str) -> None:
        for resource in saved.resources:
            resource.metadata.namespace = None
            if not isinstance(resource, RepairRequest):
                annotations = resource.metadata.annotations or {}
                resource.metadata.annotations = annotations | {RESTORED_FROM: backup}
        with closing(database.Database(self._database, ResourceCache())) as resources:
            resources.restore(saved.resources, self._applied)
