"""Which repairs are served: the active ledgers, less every entry that has been undone.

The operator and the gateway both work this out from the resources, so deleting a request or
withdrawing a revision takes effect even while the operator is down.
"""

from collections.abc import Iterable
from dataclasses import dataclass

from errata.resources import (
    ActiveRevision,
    AdapterRevision,
    ModelSource,
    Repair,
    RepairPhase,
    RepairRequest,
)


@dataclass(frozen=True)
class Route:
    repair: Repair
    revision: str
    shard: int
    digest: str


def fits(revision: AdapterRevision, model: ModelSource) -> bool:
    """A verdict holds for one checkpoint on one engine. With no base prepared, nothing says no."""
    base = model.status.base
    if base and base.fingerprint != revision.spec.base_fingerprint:
        return False
    # A base that is on its way out keeps its engine.
    return revision.spec.engine == model.spec.runtime.engine or bool(base and not model.prepared)


def exclusions(repair: Repair, request: RepairRequest | None) -> list[str]:
    """The questions that must not reach a repair, as its request says now."""
    own = request.spec.exclusions if request else repair.exclusions
    return [*own, *repair.inherited_exclusions]


class Ledgers:
    """One model's revisions, read against its requests."""

    def __init__(
        self, revisions: Iterable[AdapterRevision], requests: Iterable[RepairRequest]
    ) -> None:
        self._revisions = {revision.name: revision for revision in revisions}
        self._requests = {request.metadata.uid: request for request in requests}
        withdrawn = [revision for revision in self._revisions.values() if revision.spec.withdrawn]
        self._withdrawn = {revision.name for revision in withdrawn}
        # After a change of base, another revision has introduced the same version again.
        self._undone = {
            repair.request for each in withdrawn if each.validated for repair in each.introduced
        }
        self._reinstated = {
            repair.replaces for revision in withdrawn for repair in revision.introduced
        }

    def is_live(self, repair: Repair) -> bool:
        request = self._requests.get(repair.request.uid)
        if request is None or repair.introduced_by in self._withdrawn:
            return False
        if repair.request in self._undone:
            return False
        if request.version != repair.request:
            return True  # Edited: the old entry serves until the new one is promoted.
        if request.phase is RepairPhase.SUPERSEDED:
            return repair.request in self._reinstated
        return request.phase is not RepairPhase.ROLLED_BACK

    def live(self, revision: AdapterRevision) -> list[Repair]:
        return [repair for repair in revision.spec.repairs if self.is_live(repair)]

    def holds_deleted(self, revision: AdapterRevision) -> bool:
        return any(repair.request.uid not in self._requests for repair in revision.spec.repairs)

    def servable(self, active: ActiveRevision, model: ModelSource | None) -> list[AdapterRevision]:
        """A shard's revisions that may be routed to, the one to use first."""
        named = (self._revisions.get(name or "") for name in (active.revision, active.previous))
        return [
            revision
            for revision in named
            if revision is not None
            and revision.validated
            and not revision.spec.withdrawn
            and (model is None or fits(revision, model))
        ]

    def routes(
        self, model: ModelSource, shards: Iterable[ActiveRevision] | None = None
    ) -> list[Route]:
        """Of these shards, or else of all."""
        routes = []
        for first, *rest in self._serving(model, shards):
            if not first.status.damage:
                routes += self._routes(first)
            elif rest and not rest[0].status.damage:
                # Only for the entries that are in both: a replaced answer must not come back.
                routes += (r for r in self._routes(rest[0]) if r.repair in first.spec.repairs)
        return routes

    def entries(self, model: ModelSource) -> list[Route]:
        """The routes as they would be if no adapter were damaged."""
        return [route for first, *_ in self._serving(model, None) for route in self._routes(first)]

    def _serving(
        self, model: ModelSource, shards: Iterable[ActiveRevision] | None
    ) -> Iterable[list[AdapterRevision]]:
        if model.status.base is None:
            return ()
        asked = model.status.active_revisions or () if shards is None else shards
        return filter(None, (self.servable(active, model) for active in asked))

    def _routes(self, revision: AdapterRevision) -> list[Route]:
        name, shard, digest = revision.name, revision.spec.shard, revision.digest or ""
        return [Route(repair, name, shard, digest) for repair in self.live(revision)]
