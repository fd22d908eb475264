"""Works out which repairs are served: the active revisions' entries, less those that are undone.

The operator and the gateway both work this out from the resources and the time. So a repair ends
even while the operator is down, when its request is deleted, withdrawn or expires, or its revision
is withdrawn.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime

from errata.resources import (
    ActiveRevision,
    AdapterRevision,
    ModelSource,
    Repair,
    RepairPhase,
    RepairRequest,
    apart_from,
)


@dataclass(frozen=True)
class Route:
    """A served repair, with the revision and the adapter that answer for it."""

    repair: Repair
    revision: str
    shard: int
    digest: str


def fits(revision: AdapterRevision, model: ModelSource) -> bool:
    """Whether the revision was validated for the model's base and engine.

    A verdict holds for one checkpoint on one engine. While no base is prepared, any base fits.
    """
    base = model.status.base
    if base and base.fingerprint != revision.spec.base_fingerprint:
        return False
    # An outgoing base keeps the engine that it had, even if the spec now names another.
    return revision.spec.engine == model.spec.runtime.engine or bool(base and not model.prepared)


def exclusions(repair: Repair, request: RepairRequest | None) -> list[str]:
    """The questions that must not reach a repair, as its request says now."""
    own = request.spec.exclusions if request else repair.exclusions
    return [*own, *repair.inherited_exclusions]


def dropped(repair: Repair, request: RepairRequest | None) -> list[str]:
    """The paraphrases that an edit has taken out of the request since this entry was made."""
    if request is None or request.version == repair.request:
        return []
    kept = [request.spec.question, *request.spec.paraphrases, *(request.status.inherited or ())]
    return apart_from(repair.paraphrases, kept)


def concerned(
    revisions: Iterable[AdapterRevision], requests: Mapping[str, RepairRequest]
) -> set[str]:
    """Returns the UIDs of the requests that decide which of these revisions' entries are live."""
    uids = {repair.request.uid for revision in revisions for repair in revision.spec.repairs}
    for request in [*filter(None, map(requests.get, uids))]:
        uids.update(successor.metadata.uid for successor in _successors(request, requests))
    return uids


def _successors(
    request: RepairRequest, requests: Mapping[str, RepairRequest]
) -> list[RepairRequest]:
    """Returns the chain of requests that have taken this one's place, the newest last."""
    found: dict[str, RepairRequest] = {}
    while (uid := request.status.gave_way_to or "") in requests and uid not in found:
        request = found[uid] = requests[uid]
    return list(found.values())


class Ledgers:
    """Reads one model's revisions against its requests, to say which entries are still in force."""

    def __init__(
        self,
        revisions: Iterable[AdapterRevision],
        requests: Iterable[RepairRequest],
        now: datetime | None = None,
    ) -> None:
        self._now = now or datetime.now(UTC)
        self._revisions = {revision.name: revision for revision in revisions}
        self._requests = {request.metadata.uid: request for request in requests}
        withdrawn = [revision for revision in self._revisions.values() if revision.spec.withdrawn]
        self._withdrawn = {revision.name for revision in withdrawn}
        # A withdrawal undoes a request's version in every ledger, because after a change of base
        # another revision has introduced the same version again.
        self._undone = {
            repair.request
            for revision in withdrawn
            if revision.validated
            for repair in revision.introduced
        }
        self._reinstated = {
            repair.replaces for revision in withdrawn for repair in revision.introduced
        }

    def is_live(self, repair: Repair) -> bool:
        """Whether an entry is in force: its request exists, and nothing has undone or replaced
        it."""
        request = self._requests.get(repair.request.uid)
        if request is None or repair.introduced_by in self._withdrawn:
            return False
        if repair.request in self._undone or self.switched_off(repair):
            return False
        if request.version != repair.request:
            return True  # Edited: the old entry serves until the new one is promoted.
        if request.phase is RepairPhase.SUPERSEDED:
            return repair.request in self._reinstated or self.returns(request)
        return not (request.phase and request.phase.retired)

    def switched_off(self, repair: Repair) -> bool:
        """Whether the entry ended because its request was withdrawn or expired.

        It stays ended if the request is brought back, since another entry may have taken its place.
        """
        request = self._requests.get(repair.request.uid)
        if request is None:
            return False
        through = request.status.scheduling.undone_through
        ended = through is not None and repair.request.generation <= through
        return ended or request.spec.switched_off(self._now)

    def returns(self, request: RepairRequest) -> bool:
        """Whether a Superseded request is due again, because all its successors have been
        undone."""
        later = _successors(request, self._requests)
        undone = all(successor.spec.switched_off(self._now) for successor in later)
        # If the last one gave way to a request that has been deleted, the question has ended.
        last = bool(later) and later[-1].status.gave_way_to is None
        return request.phase is RepairPhase.SUPERSEDED and undone and last

    def live(self, revision: AdapterRevision) -> list[Repair]:
        return [repair for repair in revision.spec.repairs if self.is_live(repair)]

    def holds_deleted(self, revision: AdapterRevision) -> bool:
        """Whether the revision holds the text of a deleted request, and so must be purged."""
        return any(repair.request.uid not in self._requests for repair in revision.spec.repairs)

    def servable(self, active: ActiveRevision, model: ModelSource | None) -> list[AdapterRevision]:
        """Returns a shard's revisions that may be routed to. The first is the one to use."""
        named = (self._revisions.get(name or "") for name in (active.revision, active.previous))
        usable = [
            revision
            for revision in named
            if revision is not None
            and revision.validated
            and (model is None or fits(revision, model))
        ]
        standing = [revision for revision in usable if not revision.spec.withdrawn]
        if len(standing) == 2 and self._steps_aside(*standing):
            return standing[1:]
        # If all are withdrawn, the oldest still serves the repairs that it took over from earlier
        # revisions, until its shard has been retrained.
        return standing or usable[-1:]

    def _steps_aside(self, active: AdapterRevision, previous: AdapterRevision) -> bool:
        """Whether the previous revision should serve in place of the active one.

        It should if it has the answer that an undone repair replaced, and lacks nothing that is
        served.
        """
        replaced = {repair.replaces for repair in active.spec.repairs if self.switched_off(repair)}
        if not replaced or previous.status.damage:
            return False
        earlier = self.live(previous)
        brings_back = any(repair.request in replaced for repair in earlier)
        return brings_back and all(repair in earlier for repair in self.live(active))

    def routes(
        self, model: ModelSource, shards: Iterable[ActiveRevision] | None = None
    ) -> list[Route]:
        """Returns the routes of these shards or, by default, of all the model's active shards."""
        routes = []
        for first, *rest in self._serving(model, shards):
            if not first.status.damage:
                routes += self._routes(first)
            elif rest and not rest[0].status.damage:
                # The previous revision stands in for a damaged one, but only for the entries that
                # both hold: a replaced answer must not come back.
                routes += (r for r in self._routes(rest[0]) if r.repair in first.spec.repairs)
        return routes

    def entries(self, model: ModelSource) -> list[Route]:
        """Returns the routes as they would be if no adapter were damaged."""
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
