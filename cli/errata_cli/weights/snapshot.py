"""A model's resources at one moment, and what of them may be exported."""

from errata.repair.ledgers import Ledgers
from errata.resources import AdapterRevision, ModelSource, Repair, RepairRequest
from errata_cli.connect.storage import Storage
from errata_cli.errors import CommandError


class Undone(CommandError):
    """The weights hold a repair that is no longer served."""


class ModelSnapshot:
    def __init__(self, storage: Storage, name: str) -> None:
        own = [resource for resource in storage.resources() if resource.model_name == name]
        model = next((resource for resource in own if isinstance(resource, ModelSource)), None)
        if model is None:
            raise CommandError(f"There is no ModelSource named {name}.")
        if model.status.base is None:
            raise CommandError(f"{model.name} has not been prepared yet.")
        self.model, self.base = model, model.status.base
        self.revisions = {
            resource.name: resource for resource in own if isinstance(resource, AdapterRevision)
        }
        requests = (resource for resource in own if isinstance(resource, RepairRequest))
        self.ledgers = Ledgers(self.revisions.values(), requests)

    def serving(self) -> list[AdapterRevision]:
        """Returns the revisions that serve at least one repair."""
        names = dict.fromkeys(route.revision for route in self.ledgers.entries(self.model))
        if not names:
            raise CommandError(f"{self.model.name} serves no repair.")
        return [_whole(self.revisions[name]) for name in names]

    def exportable(self, name: str | None) -> AdapterRevision:
        """Returns the named revision, or else the one that serves, if it may be exported."""
        revision = self._only() if name is None else self.revisions.get(name)
        if revision is None:
            raise CommandError(f"{self.model.name} has no revision named {name}.")
        if revision.spec.withdrawn:
            raise CommandError(f"{revision.name} has been withdrawn.")
        if not revision.validated:
            raise CommandError(f"{revision.name} has not passed validation.")
        if revision.spec.base_fingerprint != self.base.fingerprint:
            raise CommandError(f"{revision.name} belongs to a checkpoint that is no longer served.")
        self.require_live(revision.name, revision.spec.repairs)
        return _whole(revision)

    def require_live(self, holder: str, repairs: list[Repair]) -> None:
        """Raises Undone if any of the repairs is no longer served."""
        if undone := [repair.name for repair in repairs if not self.ledgers.is_live(repair)]:
            names = ", ".join(undone)
            raise Undone(f"{holder} holds a deleted, replaced or rolled back repair: {names}.")

    def _only(self) -> AdapterRevision:
        first, *others = serving = self.serving()
        if others:
            raise CommandError(
                f"{self.model.name} has {len(serving)} shards. Pass --all-repairs, or --revision "
                f"with one of {', '.join(revision.name for revision in serving)}."
            )
        return first


def _whole(revision: AdapterRevision) -> AdapterRevision:
    if damage := revision.status.damage:
        raise CommandError(f"{revision.name} is damaged ({damage.reason}). Wait for its rebuild.")
    return revision
