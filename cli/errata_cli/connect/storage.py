"""What `backup`, `restore` and `export-model` need of a cluster or a state directory."""

import shutil
from collections.abc import Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from errata.resources import AnyResource
from errata_cli.connect.kubectl import Pipes
from errata_cli.errors import CommandError

if TYPE_CHECKING:
    from errata.store import Area

# These modules are run inside pods, which may be of another release, so their names are fixed.
STORE_PROGRAM = "errata.transfer"
HISTORY_PROGRAM = "errata_gateway.history.transfer"
HANDOVER_PROGRAM = "errata.handover"
# All that HISTORY_PROGRAM prints where the history is switched off.
HISTORY_OFF = b"off\n"


class Storage(Protocol):
    """A place whose stored files can be reached, which a gateway does not allow."""

    def resources(self, *, exact: bool = False) -> Sequence[AnyResource]:
        """Reads the resources of every model.

        With `exact`, they are all from one moment, and no field is dropped for being unknown.
        """

    def store(self, *arguments: str) -> AbstractContextManager[Pipes]:
        """Runs STORE_PROGRAM where the store is."""

    def history(self, *arguments: str) -> AbstractContextManager[Pipes]:
        """Runs HISTORY_PROGRAM where the database is."""

    def fetch(
        self, model: str, area: "Area", name: str, patterns: Sequence[str], work: Path
    ) -> Path:
        """Returns a directory with a base's or an adapter's files, checked against their digests.

        Any copy is made under `work`. The directory may be the store's own, so it is only read.
        """


def require_space(directory: Path, size: float) -> None:
    """Raises unless the disk of `directory` has room for `size` bytes and a margin."""
    needed, free = size + 2**24, shutil.disk_usage(directory).free
    if free < needed:
        raise CommandError(
            f"The export needs {needed / 2**20:,.0f} MiB more beside its output, "
            f"and {free / 2**20:,.0f} MiB are free."
        )


def damaged(name: str) -> CommandError:
    return CommandError(f"{name} does not match its digest.")
