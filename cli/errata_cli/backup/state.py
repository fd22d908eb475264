"""Backing up and restoring local mode's state directory."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

from errata.control.restoring import RESTORED_FROM
from errata.resources import RepairRequest
from errata_cli.backup.archive import ConfigMap
from errata_cli.backup.saved import SavedModel
from errata_cli.connect.state import LocalState
from errata_cli.errors import CommandError
from errata_cli.local import database
from errata_cli.local.applied import Applied
from errata_cli.local.directory import PLACE, InUse, Unusable
from errata_gateway.resources.cache import ResourceCache


@contextmanager
def for_backup(directory: Path) -> Iterator["LocalInstallation"]:
    """Opens the directory for reading. A server may be running on it."""
    yield LocalInstallation(LocalState.existing(directory))


@contextmanager
def for_restore(directory: Path) -> Iterator["LocalInstallation"]:
    """Opens the directory for writing, and locks it so that no server starts meanwhile."""
    state = LocalState(directory)
    try:
        with state.directory.claimed():
            yield LocalInstallation(state)
    except InUse as error:
        raise CommandError(f"An `errata serve` is using {directory}. Stop it first.") from error
    except (Unusable, database.StateUnwritable, *database.UNREADABLE) as error:
        raise CommandError(f"Cannot use {directory}: {error}") from error


class LocalInstallation:
    """Local mode as an `Installation`. It has no Secrets or ConfigMaps."""

    place = PLACE

    def __init__(self, state: LocalState) -> None:
        self.storage = state
        self._database = state.directory.resources
        self._applied: Mapping[str, Applied] = {}

    def config_maps(self, names: Sequence[str]) -> list[ConfigMap]:
        return []

    def applied(self) -> dict[str, Applied]:
        return database.read_applied(self._database)

    def missing(self, kind: str, names: Sequence[str]) -> list[str]:
        return list(names)

    def check_restorable(self, saved: SavedModel, present: SavedModel, backup: str) -> None:
        pass

    def add_config_maps(self, config_maps: Sequence[ConfigMap]) -> None:
        pass

    def add_applied(self, applied: Mapping[str, Applied]) -> None:
        """Keeps them for `commit`, which writes them together with the resources."""
        self._applied = applied

    def pause_operator(self, saved: SavedModel, present: SavedModel, backup: str) -> None:
        """Does nothing, since the directory's lock keeps a server from starting."""

    def add_requests(self, requests: Sequence[RepairRequest]) -> Sequence[RepairRequest]:
        return requests

    def commit(self, saved: SavedModel, present: SavedModel, backup: str) -> None:
        for resource in saved.resources:
            resource.metadata.namespace = None
            if not isinstance(resource, RepairRequest):
                annotations = resource.metadata.annotations or {}
                resource.metadata.annotations = annotations | {RESTORED_FROM: backup}
        with closing(database.Database(self._database, ResourceCache())) as resources:
            resources.restore(saved.resources, self._applied)
