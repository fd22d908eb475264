"""The client for local mode's state directory. It needs the `local` extra."""

import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import Self

from errata import handover
from errata.resources import AnyResource
from errata.steps import StepError
from errata.store import URL_VARIABLE, Area, Store
from errata.text import last_lines
from errata_cli.connect.kubectl import Pipes, StreamTruncated
from errata_cli.connect.storage import HISTORY_PROGRAM, STORE_PROGRAM, damaged, require_space
from errata_cli.errors import CommandError
from errata_cli.local import database
from errata_cli.local.directory import StateDirectory


class LocalState:
    """A state directory as a `Storage`. It takes no lock, so a server may be running on it."""

    def __init__(self, path: Path) -> None:
        self.directory = StateDirectory(path)

    @classmethod
    def existing(cls, path: Path) -> Self:
        """Opens a directory that `errata serve` has used, and refuses any other."""
        state = cls(path)
        if not state.directory.resources.exists():
            raise CommandError(
                f"{path} is not the state of an `errata serve`. "
                "Give --state, or -n or --context for a cluster."
            )
        return state

    def resources(self, *, exact: bool = False) -> Sequence[AnyResource]:
        try:
            return database.read(self.directory.resources)
        except database.UNREADABLE as error:
            raise CommandError(f"Cannot read {self.directory.path}: {error}") from error

    def store(self, *arguments: str) -> AbstractContextManager[Pipes]:
        return self._running(STORE_PROGRAM, str(self.directory.store), *arguments)

    def history(self, *arguments: str) -> AbstractContextManager[Pipes]:
        file = self.directory.history
        # The server had none, or had it elsewhere. A new, empty one must not pass for it.
        absent = arguments[0] in ("dump", "erased") and not file.exists()
        default = "off" if absent else f"sqlite:///{file}"
        return self._running(HISTORY_PROGRAM, *arguments, ERRATA_HISTORY=default)

    @contextmanager
    def _running(self, *command: str, **defaults: str) -> Iterator[Pipes]:
        """Runs a Python module with the store and the history that `errata serve` would use."""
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
            with suppress(StreamTruncated, BrokenPipeError), child:
                yield Pipes(child.stdin, child.stdout)
                whole = True
            if child.wait() or not whole:
                log.seek(0)
                said = last_lines(log.read().decode(errors="replace"))
                raise CommandError(said or f"{command[0]} ended early (code {child.returncode}).")

    def fetch(self, model: str, area: Area, name: str, patterns: Sequence[str], work: Path) -> Path:
        try:
            directory = Store(self.directory.store, model).fetch(area, name, *patterns)
            files = handover.listing(directory, patterns).files
            if area == "adapters":  # A running server may remove one at any time.
                require_space(work, sum(entry.size for entry in files.values()))
                directory = shutil.copytree(directory, work / area)
            for file, entry in files.items():
                if not entry.describes(directory / file):
                    raise damaged(file)
        except FileNotFoundError as error:
            raise CommandError(f"The store does not hold {area}/{name[:12]}.") from error
        except StepError as error:
            raise CommandError(str(error)) from error
        return directory
