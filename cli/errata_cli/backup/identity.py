"""Making a saved model refer to its requests as the target knows them.

Ledgers, statuses and the record name a request by UID and generation, and Kubernetes gives a
restored one new ones. Nothing that a request's author can write stands in for them.
"""

from collections.abc import Iterable
from datetime import UTC, datetime, timedelta

from errata.lifecycle import base, requests, shards
from errata.lifecycle.basis import Bases
from errata.lifecycle.draft import Draft
from errata.lifecycle.state import Observed
from errata.resources import RepairPhase, RepairRequest, RequestVersion
from errata_cli.backup.saved import Saved

_TICK = timedelta(microseconds=1)


class Identities:
    def __init__(self, old: Iterable[RepairRequest], new: Iterable[RepairRequest]) -> None:
        named = {each.name: each.metadata for each in new}
        self._pairs = {each.metadata.uid: (each.metadata, named[each.name]) for each in old}

    def of(self, uid: str, generation: int) -> tuple[str, int]:
        """A deleted request's stays as it is, and so stays deleted."""
        if uid not in self._pairs:
            return uid, generation
        old, new = self._pairs[uid]
        # An earlier generation becomes negative, which no later edit can reach.
        return new.uid, (generation - old.generation) or new.generation

    def version(self, old: RequestVersion) -> RequestVersion:
        uid, generation = self.of(old.uid, old.generation)
        return RequestVersion(uid=uid, generation=generation)

    def move(self, request: RepairRequest) -> None:
        uid, status = request.metadata.uid, request.status
        request.metadata = self._pairs[uid][1]
        if status.observed_generation:
            status.observed_generation = self.of(uid, status.observed_generation)[1]
        if status.ledger_generation:
            status.ledger_generation = self.of(uid, status.ledger_generation)[1]
        if status.undone_through:
            status.undone_through = self.of(uid, status.undone_through)[1]
        if status.gave_way_to:
            status.gave_way_to = self.of(status.gave_way_to, 0)[0]
        for condition in status.conditions:
            condition.observed_generation = self.of(uid, condition.observed_generation)[1]


def renumbered(saved: Saved, identities: Identities, now: datetime) -> Saved:
    moved = saved.model_copy(deep=True)
    _fix_ages(moved, now)
    before = Bases(_settled(moved, now))
    skipped = [
        each
        for each in moved.requests
        if each.phase is RepairPhase.SKIPPED and each.status.basis == before.of(each)
    ]
    for request in moved.requests:
        identities.move(request)
    for repair in (repair for each in moved.revisions for repair in each.spec.repairs):
        repair.request = identities.version(repair.request)
        repair.replaces = repair.replaces and identities.version(repair.replaces)
    record = moved.record
    record.retired, record.served_as = {}, {}  # Every status now says what these did.
    # The basis of a skip names other requests. With another basis, it would be tried again.
    after = Bases(_settled(moved, now))
    for request in skipped:
        request.status.basis = after.of(request)
    return moved


def _fix_ages(saved: Saved, now: datetime) -> None:
    """Creation times will be lost, so `startedAt` alone must say which request is the newer."""
    draft = _draft(saved, max([now, *(requests.age(each)[0] for each in saved.requests)]))
    requests.begin(draft)
    last = datetime.min.replace(tzinfo=UTC)
    for request in sorted(draft.requests, key=requests.age):
        last = request.status.started_at = max(requests.age(request)[0], last + _TICK)
    saved.requests = draft.requests


def _settled(saved: Saved, now: datetime) -> Draft:
    draft = _draft(saved, now)
    requests.settle(draft)
    return draft


def _draft(saved: Saved, now: datetime) -> Draft:
    """As the operator's next pass would begin."""
    stored = saved.directories()
    observed = Observed(
        saved.name,
        saved.model,
        saved.requests,
        saved.revisions,
        bases=frozenset(each.name for each in stored if each.area == "bases"),
        adapters=frozenset(each.name for each in stored if each.area == "adapters"),
        record=saved.record,
    )
    draft = Draft(observed, now)
    if draft.model:
        base.prepare(draft, draft.model)
    shards.settle(draft)
    shards.report(draft)
    return draft
