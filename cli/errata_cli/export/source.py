"""Where an export's resources and files come from, and local mode's state as one such place."""

import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from errata import handover
from errata.errors import ErrataError
from errata.resources import AnyResource
from errata.steps import StepError
from errata.store import Area, Store
from errata_cli.local import database


class CannotExport(ErrataError):
    pass


class Source(Protocol):
    @property
    def model(self) -> str: ...

    def resources(self) -> Sequence[AnyResource]:
        """As they are now. Those of other models may be among them."""

    def fetch(self, area: Area, name: str, patterns: Sequence[str], work: Path) -> Path:
        """A directory with those files, checked. Copies go under `work`. It is only to be read."""


def require_space(directory: Path, size: float) -> None:
    needed, free = size + 2**24, shutil.disk_usage(directory).free
    if free < needed:
        raise CannotExport(
            f"The export needs {needed / 2**20:,.0f} MiB more beside its output, "
            f"and {free / 2**20:,.0f} MiB are free."
        )


def damaged(name: str) -> CannotExport:
    return CannotExport(f"{name} does not match its digest.")


@dataclass(frozen=True)
class State:
    model: str
    directory: Path

    def resources(self) -> Sequence[AnyResource]:
        if not (path := self.directory / "resources.db").exists():
            raise CannotExport(
                f"{self.directory} is not the state of an `errata serve`. "
                "Pass --state, or --namespace for a cluster."
            )
        try:
            return database.read(path)
        except database.UNREADABLE as error:
            raise CannotExport(f"Cannot read {self.directory}: {error}") from error

    def fetch(self, area: Area, name: str, patterns: Sequence[str], work: Path) -> Path:
        try:
            directory = Store(self.directory / "store", self.model).fetch(area, name, *patterns)
            files = handover.listing(directory, patterns).files
            if area == "adapters":  # A running server may remove one at any time.
                require_space(work, sum(entry.size for entry in files.values()))
                directory = shutil.copytree(directory, work / area)
            for file, entry in files.items():
                if not entry.describes(directory / file):
                    raise damaged(file)
        except FileNotFoundError as error:
            raise CannotExport(f"The store does not hold {area}/{name[:12]}.") from error
        except StepError as error:
            raise CannotExport(str(error)) from error
        return directory
