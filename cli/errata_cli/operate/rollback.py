"""Which revision a rollback withdraws, and all that follows from that."""

from collections.abc import Iterator

from errata.ledgers import Route
from errata.resources import (
    AdapterRevision,
    AnyResource,
    ModelSource,
    Repair,
    RepairPhase,
    RepairRequest,
)
from errata_cli.operate.layout import brief
from errata_cli.operate.target import Cannot, Place, Snapshot
from errata_cli.operate.views import Change, Report


class Rollback(Report):
    model: str
    revision: str
    withdrawn: bool
    """False after a dry run that would have changed something."""
    undone: list[Change]
    restored: list[Change]
    """Earlier answers that are served again."""
    paused: list[Change]
    """Other repairs that get the base until their shard has been retrained."""


def plan(place: Place, snapshot: Snapshot, named: AnyResource) -> Rollback:
    revision = _revision(snapshot, named)
    status = revision.status
    if status.phase and status.phase.unsuccessful:
        raise Cannot(f"{revision.name} is {status.phase}, and was never served.")
    withdrawn = revision.model_copy(deep=True)
    withdrawn.spec.withdrawn = True
    before = snapshot.entries
    after = Snapshot(withdrawn if r is revision else r for r in snapshot.resources).entries
    lost = [route.repair for uid, route in before.items() if not _same(after.get(uid), route)]
    gained = [route.repair for uid, route in after.items() if not _same(before.get(uid), route)]
    own = {each.request for each in revision.introduced}
    coming = revision.introduced if not status.phase or status.phase.candidate else []
    return Rollback(
        target=place,
        model=revision.spec.model,
        revision=revision.name,
        withdrawn=revision.spec.withdrawn,
        undone=_changes([each for each in lost if each.request in own] or coming),
        restored=_changes(gained),
        paused=_changes([each for each in lost if each.request not in own]),
    )


def _same(one: Route | None, other: Route) -> bool:
    return one is not None and one.repair.request == other.repair.request


def _changes(repairs: list[Repair]) -> list[Change]:
    return [
        Change(repair=each.name, question=each.question, answer=each.answer) for each in repairs
    ]


def _revision(snapshot: Snapshot, named: AnyResource) -> AdapterRevision:
    match named:
        case AdapterRevision():
            return named
        case ModelSource():
            entry = _newest(snapshot, named)
        case RepairRequest() if route := snapshot.entries.get(named.metadata.uid):
            entry = route.repair
        case RepairRequest():
            last = snapshot.revisions.get(named.status.revision or "")
            if last and last.spec.withdrawn and named.name in {r.name for r in last.introduced}:
                return last
            phase = named.phase or RepairPhase.PENDING
            raise Cannot(f"The repair {named.name} is {phase}, and is not being served.")
    if entry.introduced_by not in snapshot.revisions:
        raise Cannot(
            f"{entry.introduced_by}, which brought {entry.name}, has been purged. "
            "Delete that repair to end it."
        )
    return snapshot.revisions[entry.introduced_by]


def _newest(snapshot: Snapshot, model: ModelSource) -> Repair:
    """Not the newest revision: withdrawing one that only retrained a shard undoes nothing."""
    served = [
        route.repair
        for route in snapshot.entries.values()
        if snapshot.revisions[route.revision].spec.model == model.name
    ]
    if not served:
        raise Cannot(f"The model {model.name} serves no repair, so there is nothing to roll back.")
    return max(served, key=lambda each: int(each.introduced_by.rpartition("-r")[2]))


def account(rollback: Rollback) -> Iterator[str]:
    parts = {
        "undoes": rollback.undone,
        "brings back": rollback.restored,
        "leaves these to the base model until they are retrained": rollback.paused,
    }
    if not any(parts.values()):
        yield f"Withdrawing {rollback.revision} changes no answer."
    for verb, changes in parts.items():
        if changes:
            yield f"Withdrawing {rollback.revision} {verb}:"
            yield from (f"  {c.repair}: {brief(c.question)} -> {brief(c.answer)}" for c in changes)
