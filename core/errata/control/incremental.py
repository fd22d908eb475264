"""Leaves settled shards and requests out of a pass, so that its cost does not grow with them.

A request or a shard is a *member*. One that a pass is shown is *awake*, and the others are
*asleep*. A member wakes when it changes, and stays awake while there is work ahead for it.

Members affect each other only through a UID, a revision's name or a wording. These are their
*tags*, and whatever shares a tag with something awake is woken too. So the plan is the same as for
the whole state, except for the order in which a backlog is worked through.

All of this is a cache: after a restart, everything is looked at.
"""

import heapq
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from datetime import datetime
from itertools import islice
from typing import TypeVar

from errata.lifecycle import cleanup
from errata.lifecycle import plan as lifecycle
from errata.lifecycle.model import tuning
from errata.lifecycle.requests import evidence
from errata.lifecycle.requests.arrival import arrival_order
from errata.lifecycle.state import Asleep, Observed, Plan, WriteRecord, WriteStatus
from errata.lifecycle.steps import priority
from errata.repair.ledgers import Ledgers, concerned
from errata.resources import (
    ActiveRevision,
    AdapterRevision,
    ModelSource,
    RepairPhase,
    RepairRequest,
)
from errata.resources.reasons import Reason
from errata.resources.record import Record
from errata.text import caseless

# A request by its UID, or a shard by its number.
Member = str | int
# How many new requests a pass takes in. Each costs a status write, and urgent work would have to
# wait behind thousands of those.
_INTAKE = 128

_Order = tuple[bool, tuple[datetime, datetime, str]]
_R = TypeVar("_R", RepairRequest, AdapterRevision)


class _Links:
    """Keeps track of which members share a tag."""

    def __init__(self) -> None:
        self.tags: dict[Member, frozenset[str]] = {}
        self._members: dict[str, list[Member]] = {}

    def tag(self, member: Member, tags: Iterable[str]) -> set[Member]:
        """Sets a member's tags, and returns the members that still have a tag that it has lost."""
        before, after = self.tags.pop(member, frozenset()), frozenset(tags)
        if after:
            self.tags[member] = after
        for tag in after - before:
            self._members.setdefault(tag, []).append(member)
        left: set[Member] = set()
        for tag in before - after:
            self._members[tag].remove(member)
            left.update(self._members[tag] or self._members.pop(tag))
        return left

    def reach(self, members: Iterable[Member]) -> set[Member]:
        """Returns these members, and all that are linked to them by any chain of shared tags."""
        found, followed = set(members), set[str]()
        edge = list(found)
        while edge:
            for tag in self.tags.get(edge.pop(), frozenset()) - followed:
                followed.add(tag)
                edge += (member for member in self._members[tag] if member not in found)
                found.update(self._members[tag])
        return found


class Planner:
    """Plans one model's passes, showing the lifecycle only what is awake.

    It finds changes by identity, so a resource that has not changed must be the very same object in
    every observation.
    """

    def __init__(self) -> None:
        self._requests: dict[int, RepairRequest] = {}
        """The last observation's requests, by `id()`. `_revisions` has its revisions likewise."""
        self._revisions: dict[int, AdapterRevision] = {}
        self._by_uid: dict[str, RepairRequest] = {}
        self._shards: dict[int, dict[str, AdapterRevision]] = defaultdict(dict)
        self._newest: list[int] = []
        """The shards of the newest revisions. They stay awake, since cleanup counts those."""
        self._links = _Links()
        self._awake: set[Member] = set()
        self._unseen: dict[str, None] = {}
        """The requests that have never had a status, in the order that they came."""
        self._backlogs: dict[tuple[bool, bool], dict[str, _Order]] = defaultdict(dict)
        """The bulk and unapproved requests that only wait for their turn, each with its sort key.

        They are grouped by whether they are approved, and whether they have an answer.
        """
        self._expiries: dict[str, datetime] = {}
        self._record = Record()
        self._setting: object = None
        self._active: set[tuple[int, str, str | None]] = set()
        self._stored: object = None
        self._sleeping = Asleep()

    def plan(self, observed: Observed, now: datetime) -> Plan:
        """Returns the plan for this observation, and notes what must stay awake for the next."""
        self._notice_requests(observed)
        self._notice_revisions(observed)
        model = observed.model
        if model is None or not _can_narrow(observed, model):
            self._setting = self._stored = None
            return lifecycle.plan(observed, now)
        self._notice_model(observed, model)
        self._notice_record(observed.record)
        self._notice_expiries(now)
        shown = self._narrowed(observed, model, now)
        plan = lifecycle.plan(shown, now)
        awake = {*_with_work_ahead(shown, model, now), *self._newest}
        if plan.actions:
            # Any action may fail, so whatever the actions concern stays awake.
            awake.update(member for member in self._awake if isinstance(member, int))
            writes = (action for action in plan.actions if isinstance(action, WriteStatus))
            awake.update(write.resource.metadata.uid for write in writes)
        if any(isinstance(action, WriteRecord) for action in plan.actions):
            awake.update(
                request.metadata.uid for request in shown.requests if not _in_backlog(request)
            )
        self._awake = awake
        times = filter(None, (plan.wake_at, *self._expiries.values()))
        return replace(plan, wake_at=min(times, default=None))

    def _notice_record(self, record: Record) -> None:
        """Wakes the requests whose part of the store's record has changed.

        An operator that has lost its lease may still have written an older record.
        """
        before, self._record = self._record, record
        for old, new in (before.retired, record.retired), (before.served_as, record.served_as):
            if old != new:
                self._awake.update(uid for uid in {*old, *new} if old.get(uid) != new.get(uid))

    def _notice_expiries(self, now: datetime) -> None:
        for uid in [uid for uid, expires in self._expiries.items() if expires <= now]:
            del self._expiries[uid]
            self._awake.add(uid)

    def _notice_requests(self, observed: Observed) -> None:
        self._requests, gone, new = _changes(self._requests, observed.requests)
        for request in gone:
            uid = request.metadata.uid
            self._by_uid.pop(uid, None)
            self._unseen.pop(uid, None)
            self._expiries.pop(uid, None)
            for backlog in self._backlogs.values():
                backlog.pop(uid, None)
        for request in sorted(new, key=lambda request: str(request.metadata.creation_timestamp)):
            uid, spec, status = request.metadata.uid, request.spec, request.status
            self._by_uid[uid] = request
            wordings = map(caseless, (spec.question, *spec.paraphrases, *(status.inherited or ())))
            others = filter(None, (status.revision, status.gave_way_to))
            self._awake |= self._links.tag(uid, {uid, *others, *wordings})
            if spec.expires and not spec.withdrawn:
                self._expiries[uid] = spec.expires
            if status.phase is None:
                self._unseen[uid] = None
                continue
            self._awake.add(uid)
            if _in_backlog(request):
                backlog = self._backlogs[spec.approved, bool(request.answer)]
                # A request that may have made an evidence step fail is read last.
                suspect = bool(status.scheduling.batch_limit and not request.answer)
                backlog[uid] = suspect, arrival_order(request)
        for uid in {request.metadata.uid for request in gone} - self._by_uid.keys():
            self._awake |= self._links.tag(uid, ())

    def _notice_revisions(self, observed: Observed) -> None:
        self._revisions, gone, new = _changes(self._revisions, observed.revisions)
        for revision in gone:
            del self._shards[revision.spec.shard][revision.name]
        for revision in new:
            self._shards[revision.spec.shard][revision.name] = revision
        for shard in {revision.spec.shard for revision in (*gone, *new)}:
            self._awake |= {shard} | self._links.tag(shard, _tags(self._shards[shard].values()))
        if gone or new:
            newest = heapq.nlargest(cleanup.HISTORY, observed.revisions, key=_number)
            self._newest = [revision.spec.shard for revision in newest]

    def _notice_model(self, observed: Observed, model: ModelSource) -> None:
        """Wakes everything if the model's settings have changed, or else the affected shards."""
        metadata = model.metadata
        setting = (
            metadata.uid,
            metadata.annotations,
            model.spec,
            model.status.base,
            observed.store_failure,
        )
        if setting != self._setting:
            self._awake |= self._links.tags.keys() - self._unseen.keys()
        self._setting = setting
        stored = model.status.active_revisions, observed.adapters, observed.record.revisions.keys()
        if stored == self._stored:
            return
        active = {(a.shard, a.revision, a.previous) for a in model.status.active_revisions or ()}
        self._awake |= {shard for shard, *_ in active ^ self._active}
        self._stored, self._active = stored, active
        for shard, *names in active:
            held = self._shards[shard]
            for name in filter(None, names):
                present = name in held and held[name].digest in observed.adapters
                known = name in held and present == (held[name].status.damage is None)
                if not known or name not in observed.record.revisions:
                    self._awake.add(shard)

    def _narrowed(self, observed: Observed, model: ModelSource, now: datetime) -> Observed:
        """Returns the observation with only what is awake, and a summary of the rest."""
        active = model.status.active_revisions or []
        steps = (files.step for files in observed.steps.values() if files.step)
        for (_, answered), backlog in self._backlogs.items():
            batch = model.spec.training.shard_size if answered else evidence.BATCH
            self._awake.update(heapq.nsmallest(2 * batch, backlog, key=backlog.__getitem__))
        self._awake.update(
            self._newest,
            self._last_shards(model, now),
            (uid for step in steps for uid in step.holds),
            islice(self._unseen, _INTAKE),
            islice(reversed(self._unseen), 1),
        )
        awake = self._awake = self._links.reach(self._awake)
        sleeping = [entry for entry in active if entry.shard not in awake]
        # A shard that changes is awake for a pass, so the same entries mean the same revisions.
        if sleeping != self._sleeping.active:
            self._sleeping = self._summary(sleeping)
        requests = (self._by_uid.get(member) for member in awake if isinstance(member, str))
        shards = (self._shards[member] for member in awake if isinstance(member, int))
        by_uid = self._by_uid
        return replace(
            observed,
            requests=sorted(filter(None, requests), key=lambda request: request.name),
            revisions=sorted(
                (revision for shard in shards for revision in shard.values()), key=_number
            ),
            asleep=replace(
                self._sleeping, has_request=lambda uid: uid in by_uid and uid not in awake
            ),
        )

    def _last_shards(self, model: ModelSource, now: datetime) -> Iterator[int]:
        """Yields the shard that takes new repairs, and any later ones that are about to close."""
        for active in reversed(model.status.active_revisions or []):
            yield active.shard
            revisions = self._shards[active.shard].values()
            requests = filter(None, map(self._by_uid.get, concerned(revisions, self._by_uid)))
            ledgers = Ledgers(revisions, requests, now)
            if any(map(ledgers.live, ledgers.servable(active, model)[:1])):
                return

    def _summary(self, sleeping: list[ActiveRevision]) -> Asleep:
        held = [
            self._shards[entry.shard][name]
            for entry in sleeping
            for name in (entry.revision, entry.previous)
            if name
        ]
        return Asleep(
            active=sleeping,
            revisions={revision.name for revision in held},
            adapters=frozenset(
                filter(None, (revision.digest for revision in held if not revision.status.damage))
            ),
            recipes=frozenset(revision.spec.recipe for revision in held),
            repairs=sum(len(self._shards[a.shard][a.revision].spec.repairs) for a in sleeping),
        )


def _number(revision: AdapterRevision) -> int:
    return revision.spec.number


def _changes(
    before: Mapping[int, _R], resources: Iterable[_R]
) -> tuple[dict[int, _R], list[_R], list[_R]]:
    """Returns all the resources by `id()`, those that have gone, and those that are new."""
    after = {id(resource): resource for resource in resources}
    gone, new = before.keys() - after.keys(), after.keys() - before.keys()
    return after, [before[key] for key in gone], [after[key] for key in new]


def _can_narrow(observed: Observed, model: ModelSource) -> bool:
    """Whether a pass may leave anything out.

    It may not while the base is missing or changing, which concerns every shard. A model with a
    limit on its shards has few, so it is always planned whole.
    """
    status = model.status
    recorded = status.base == observed.record.base and status.active_revisions is not None
    stored = model.prepared and model.fingerprint in observed.bases
    changing = status.successor or tuning.changes_base(model)
    return recorded and stored and not changing and model.max_shards is None


def _tags(revisions: Iterable[AdapterRevision]) -> set[str]:
    tags, wordings = set(), set()
    for revision in revisions:
        tags.add(revision.name)
        for repair in revision.spec.repairs:
            tags |= {version.uid for version in (repair.request, repair.replaces) if version}
            wordings.update(repair.scope)
    return tags | set(map(caseless, wordings))


def _in_backlog(request: RepairRequest) -> bool:
    waits = request.phase is RepairPhase.PENDING and request.status.reason in priority.WAITING
    return waits and bool(request.status.bulk or not request.spec.approved)


def _with_work_ahead(shown: Observed, model: ModelSource, now: datetime) -> Iterator[Member]:
    """Yields the members that a later pass may have work for, even if they do not change."""
    for request in shown.requests:
        phase = request.phase
        waits = phase is RepairPhase.AWAITING_APPROVAL and not request.status.retry_at
        suspended = request.status.reason == Reason.SUSPENDED and phase is RepairPhase.PENDING
        if not (phase and (phase.finished or waits or suspended or _in_backlog(request))):
            yield request.metadata.uid
    ledgers = Ledgers(shown.revisions, shown.requests, now)
    active = model.status.active_revisions or ()
    serving = {entry.revision for entry in active}
    held = serving | {entry.previous for entry in active}
    for revision in shown.revisions:
        stage = revision.status.phase
        undone = revision.name in serving and ledgers.live(revision) != revision.spec.repairs
        unusable = revision.name in serving and (revision.status.damage or revision.spec.withdrawn)
        left_over = revision.name not in held and revision.digest in shown.adapters
        if stage is None or stage.candidate or undone or unusable or left_over:
            yield revision.spec.shard
