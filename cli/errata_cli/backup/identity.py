"""Making a saved model refer to its requests as the target knows them.

Ledgers, statuses and the record name a request by UID and generation, and Kubernetes gives a
restored one new ones. Nothing that a request's author can write stands in for them.
"""

from collections.abc import Iterable
from datetime import datetime

from errata.lifecycle import restating
from errata.lifecycle.state import Observed
from errata.resources import RepairRequest, RequestVersion
from errata_cli.backup.saved import SavedModel


class Identities:
    """Maps the backup's requests to the restored ones of the same names."""

    def __init__(self, old: Iterable[RepairRequest], new: Iterable[RepairRequest]) -> None:
        named = {request.name: request.metadata for request in new}
        self._pairs = {
            request.metadata.uid: (request.metadata, named[request.name]) for request in old
        }

    def of(self, uid: str, generation: int) -> tuple[str, int]:
        """Returns the new UID and generation. A deleted request keeps its own, so stays deleted."""
        if uid not in self._pairs:
            return uid, generation
        old, new = self._pairs[uid]
        # An earlier generation becomes negative, which no later edit can reach.
        return new.uid, (generation - old.generation) or new.generation

    def version(self, old: RequestVersion) -> RequestVersion:
        uid, generation = self.of(old.uid, old.generation)
        return RequestVersion(uid=uid, generation=generation)

    def move(self, request: RepairRequest) -> None:
        """Gives a saved request its new metadata, and updates what its status refers to."""
        uid, status = request.metadata.uid, request.status
        request.metadata = self._pairs[uid][1]
        if status.observed_generation:
            status.observed_generation = self.of(uid, status.observed_generation)[1]
        scheduling = status.scheduling
        if scheduling.ledger_generation:
            scheduling.ledger_generation = self.of(uid, scheduling.ledger_generation)[1]
        if scheduling.undone_through:
            scheduling.undone_through = self.of(uid, scheduling.undone_through)[1]
        if status.gave_way_to:
            status.gave_way_to = self.of(status.gave_way_to, 0)[0]
        for condition in status.conditions:
            condition.observed_generation = self.of(uid, condition.observed_generation)[1]


def renumbered(saved: SavedModel, identities: Identities, now: datetime) -> SavedModel:
    """Returns a copy of the saved model in which every reference uses the new identities."""
    moved = saved.model_copy(deep=True)
    moved.requests = restating.with_distinct_start_times(_observed(moved), now)
    before = restating.retry_keys_of_skipped(_observed(moved), now)
    skipped = [
        request
        for request in moved.requests
        if request.name in before and request.status.scheduling.basis == before[request.name]
    ]
    for request in moved.requests:
        identities.move(request)
    for repair in (repair for revision in moved.revisions for repair in revision.spec.repairs):
        repair.request = identities.version(repair.request)
        repair.replaces = repair.replaces and identities.version(repair.replaces)
    record = moved.record
    record.retired, record.served_as = {}, {}  # The statuses now hold what these did.
    # A skipped request's retry key names other requests. If the key seemed to have changed, the
    # request would be tried again.
    after = restating.retry_keys_of_skipped(_observed(moved), now)
    for request in skipped:
        request.status.scheduling.basis = after[request.name]
    return moved


def _observed(saved: SavedModel) -> Observed:
    stored = saved.directories()
    return Observed(
        saved.name,
        saved.model,
        saved.requests,
        saved.revisions,
        bases=frozenset(directory.name for directory in stored if directory.area == "bases"),
        adapters=frozenset(directory.name for directory in stored if directory.area == "adapters"),
        record=saved.record,
    )
