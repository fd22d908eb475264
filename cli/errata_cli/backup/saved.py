"""What a backup keeps of one model."""

from collections.abc import Iterable, Iterator
from typing import Self

from pydantic import model_validator

from errata.repair.ledgers import Ledgers
from errata.resources import AdapterRevision, AnyResource, Model, ModelSource, RepairRequest
from errata.resources.common import ModelName
from errata.resources.record import Record
from errata.transfer import Directory


class SavedModel(Model):
    """One model's resources, and the record from its store."""

    name: ModelName
    model: ModelSource | None = None
    """None if requests or revisions have outlived their ModelSource, or came before it."""
    requests: list[RepairRequest] = []
    revisions: list[AdapterRevision] = []
    record: Record = Record()

    @model_validator(mode="after")
    def _one_model(self) -> Self:
        if any(resource.model_name != self.name for resource in self.resources):
            raise ValueError("a resource belongs to another model")
        return self

    @property
    def resources(self) -> list[AnyResource]:
        return [*self.requests, *self.revisions, *filter(None, [self.model])]

    def directories(self) -> list[Directory]:
        """Lists the stored directories that the operator keeps for this model.

        Adapters come first, since the operator removes them soonest.
        """
        status, by_name = self.model and self.model.status, {r.name: r for r in self.revisions}
        active = [*self.record.active_revisions]
        if status and status.active_revisions is not None:
            active = [*status.active_revisions]
        if status and status.successor:
            active += status.successor.active_revisions
        held = {name for shard in active for name in (shard.revision, shard.previous)}
        adapters = set()
        for name, revision in by_name.items():
            known = revision.status if revision.status.phase else self.record.revisions.get(name)
            if known and (name in held or (known.phase and known.phase.candidate)):
                adapters.add(known.adapter.digest if known.adapter else known.resumed_from)
        return [
            *(Directory(area="adapters", name=digest) for digest in sorted(filter(None, adapters))),
            *(
                Directory(area="bases", name=fingerprint)
                for fingerprint in sorted({*self._bases()})
            ),
        ]

    def _bases(self) -> Iterator[str]:
        status = self.model.status if self.model else None
        successor = status.successor.base if status and status.successor else None
        for base in filter(None, ((status and status.base) or self.record.base, successor)):
            yield from (base.fingerprint, *(base.tuned_from or ()))
        round_ = (status and status.tuning) or self.record.tuning
        if round_ and round_.phase.on_trial and round_.fingerprint:
            yield round_.fingerprint

    def serving(self) -> set[Directory]:
        """Returns the directories without which a restore would not give the same answers."""
        if self.model is None or self.model.fingerprint is None:
            return set()
        routes = Ledgers(self.revisions, self.requests).routes(self.model)
        adapters = {Directory(area="adapters", name=route.digest) for route in routes}
        return {Directory(area="bases", name=self.model.fingerprint), *adapters}

    def fetchable(self) -> Directory | None:
        """Returns the base, if its source can give it again and no other base depends on it."""
        model = self.model
        if model and model.prepared and len(bases := {*self._bases()}) == 1:
            return Directory(area="bases", name=bases.pop())
        return None


def by_model(resources: Iterable[AnyResource]) -> dict[str, SavedModel]:
    models: dict[str, SavedModel] = {}
    for resource in resources:
        if (saved := models.get(name := resource.model_name)) is None:
            saved = models[name] = SavedModel(name=name)
        if isinstance(resource, ModelSource):
            saved.model = resource
        elif isinstance(resource, RepairRequest):
            saved.requests.append(resource)
        else:
            saved.revisions.append(resource)
    return dict(sorted(models.items()))
