"""What `backup` and `restore` need of an installation: a namespace, or a state directory."""

from collections.abc import Mapping, Sequence
from typing import Protocol

from pydantic import ValidationError

from errata.resources import RepairRequest
from errata.transfer import Contents
from errata_cli.backup.archive import ConfigMap
from errata_cli.backup.saved import SavedModel
from errata_cli.connect.kubectl import StreamTruncated
from errata_cli.connect.storage import Storage
from errata_cli.local.applied import Applied


class Installation(Protocol):
    """The steps of a backup or a restore that differ between a cluster and local mode.

    `saved` is a model as the backup has it, `present` is what the installation has of that model,
    and `backup` is the backup's ID.
    """

    place: str
    """The installation's name in the ownership markers of its store."""

    @property
    def storage(self) -> Storage: ...

    def config_maps(self, names: Sequence[str]) -> list[ConfigMap]:
        """Returns those of the named ConfigMaps that exist."""

    def applied(self) -> dict[str, Applied]:
        """Returns what the files given to `errata serve` last said."""

    def missing(self, kind: str, names: Sequence[str]) -> list[str]:
        """Returns those of the named Secrets or ConfigMaps that cannot be found."""

    # A restore calls the rest, in this order.

    def check_restorable(self, saved: SavedModel, present: SavedModel, backup: str) -> None:
        """Raises if the model could not be restored here. It changes nothing."""

    def add_config_maps(self, config_maps: Sequence[ConfigMap]) -> None: ...

    def add_applied(self, applied: Mapping[str, Applied]) -> None: ...

    def pause_operator(self, saved: SavedModel, present: SavedModel, backup: str) -> None:
        """Keeps any operator from touching the model until `commit` has ended."""

    def add_requests(self, requests: Sequence[RepairRequest]) -> Sequence[RepairRequest]:
        """Creates the requests, and returns them with the identities that they have here."""

    def commit(self, saved: SavedModel, present: SavedModel, backup: str) -> None: ...


def contents(installation: Installation, folders: Sequence[str] = ()) -> Contents:
    """Lists what the store holds, and which of the library's `folders` have files."""
    with installation.storage.store("contents", *folders) as pipes:
        try:
            return Contents.model_validate_json(pipes.stdout.read())
        except ValidationError:
            raise StreamTruncated from None
