"""An installation that is backed up or restored into: a namespace, or local mode's state."""

from collections.abc import Mapping, Sequence
from typing import Protocol

from pydantic import ValidationError

from errata.resources import RepairRequest
from errata.transfer import Contents
from errata_cli.backup.archive import ConfigMap
from errata_cli.backup.saved import Saved
from errata_cli.connect.kubectl import StreamTruncated
from errata_cli.connect.storage import Storage
from errata_cli.local.applied import Applied


class Installation(Protocol):
    place: str
    """As the markers in its store name it."""

    @property
    def storage(self) -> Storage: ...

    def config_maps(self, names: Sequence[str]) -> list[ConfigMap]:
        """Those that exist."""

    def applied(self) -> dict[str, Applied]:
        """What the files given to `errata serve` last said."""

    def lacks(self, kind: str, names: Sequence[str]) -> list[str]:
        """Those of the Secrets, claims or such that cannot be found."""

    # A restore calls the rest, in this order.

    def admit(self, saved: Saved, there: Saved, backup: str) -> None:
        """Raise if the model could not be restored here. It changes nothing."""

    def add_config_maps(self, config_maps: Sequence[ConfigMap]) -> None: ...

    def add_applied(self, applied: Mapping[str, Applied]) -> None: ...

    def hold(self, saved: Saved, there: Saved, backup: str) -> None:
        """Once this returns, no operator touches the model until `commit` has ended."""

    def add_requests(self, requests: Sequence[RepairRequest]) -> Sequence[RepairRequest]:
        """Returns them with the identities that they have here."""

    def commit(self, saved: Saved, there: Saved, backup: str) -> None: ...


def contents(installation: Installation, folders: Sequence[str] = ()) -> Contents:
    with installation.storage.store("contents", *folders) as pipes:
        try:
            return Contents.model_validate_json(pipes.stdout.read())
        except ValidationError:
            raise StreamTruncated from None
