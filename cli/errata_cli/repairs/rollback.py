"""`errata rollback`: what it withdraws, and how the answers change."""

from collections.abc import Iterator

from errata.repair.ledgers import Route
from errata.repair.needs import waits
from errata.repair.serving import Instead, Serving
from errata.resources import (
    AdapterRevision,
    ModelSource,
    Repair,
    RepairPhase,
    RepairRequest,
)
from errata_cli.connect.target import Place, Snapshot
from errata_cli.errors import CommandError
from errata_cli.output.layout import brief
from errata_cli.repairs.views import Change, Report


class Rollback(Report):
    """The report of a rollback, whether it is planned or done."""

    model: str
    repair: str | None = None
    """The repair that is withdrawn alone. Without one, it is the revision that is withdrawn."""
    revision: str | None
    withdrawn: bool
    """False after a dry run that would have changed something."""
    undone: list[Change]
    restored: list[Change]
    """Earlier answers that are served again."""
    paused: list[Change] = []
    """Always empty, since other repairs keep serving. Scripts may read it."""
    instead: Instead | None = None

    @property
    def subject(self) -> str:
        return self.repair or self.revision or ""


def plan_repair(place: Place, repair: RepairRequest, serving: Serving) -> Rollback:
    """Works out what withdrawing one repair would change."""
    name, phase, instead = repair.name, repair.phase, serving.instead
    withdrawn = repair.spec.withdrawn or phase is RepairPhase.ROLLED_BACK
    if serving.answer is None and not withdrawn:
        if waits(repair):
            raise CommandError(
                f"The repair {name} waits for approval. `errata decline {name}` ends it."
            )
        if phase and phase.finished and phase is not RepairPhase.ACCEPTED:
            raise CommandError(
                f"The repair {name} is {phase}, and is not being served. {instead.message}"
            )
    question, answer = repair.spec.question, serving.answer or repair.answer or ""
    restored = []
    if instead.kind == "earlier" and instead.repair and not withdrawn:
        restored = [Change(repair=instead.repair, question=question, answer=instead.answer or "")]
    return Rollback(
        target=place,
        model=repair.spec.model,
        repair=name,
        revision=repair.status.revision,
        withdrawn=withdrawn,
        undone=[] if withdrawn else [Change(repair=name, question=question, answer=answer)],
        restored=restored,
        instead=instead,
    )


def plan(place: Place, snapshot: Snapshot, named: AdapterRevision | ModelSource) -> Rollback:
    """Works out what withdrawing a revision, or a model's newest change, would change."""
    revision = _newest_revision(snapshot, named) if isinstance(named, ModelSource) else named
    status = revision.status
    if status.phase and status.phase.unsuccessful:
        raise CommandError(f"{revision.name} is {status.phase}, and was never served.")
    withdrawn = revision.model_copy(deep=True)
    withdrawn.spec.withdrawn = True
    before = snapshot.entries
    after = Snapshot([*snapshot.resources, withdrawn]).entries
    lost = [route.repair for uid, route in before.items() if not _same(after.get(uid), route)]
    gained = [route.repair for uid, route in after.items() if not _same(before.get(uid), route)]
    coming = revision.introduced if not status.phase or status.phase.candidate else []
    return Rollback(
        target=place,
        model=revision.spec.model,
        revision=revision.name,
        withdrawn=revision.spec.withdrawn,
        undone=_changes(lost or coming),
        restored=_changes(gained),
    )


def _same(one: Route | None, other: Route) -> bool:
    return one is not None and one.repair.request == other.repair.request


def _changes(repairs: list[Repair]) -> list[Change]:
    return [
        Change(repair=repair.name, question=repair.question, answer=repair.answer)
        for repair in repairs
    ]


def _newest_revision(snapshot: Snapshot, model: ModelSource) -> AdapterRevision:
    entry = _newest(snapshot, model)
    if entry.introduced_by not in snapshot.revisions:
        raise CommandError(
            f"{entry.introduced_by}, which brought {entry.name}, has been purged. "
            f"Use `errata rollback {entry.name}`."
        )
    return snapshot.revisions[entry.introduced_by]


def _newest(snapshot: Snapshot, model: ModelSource) -> Repair:
    """Finds the served repair that was introduced last.

    The newest revision would not do: withdrawing one that only retrained a shard undoes nothing.
    """
    served = [
        route.repair
        for route in snapshot.entries.values()
        if snapshot.revisions[route.revision].spec.model == model.name
    ]
    if not served:
        raise CommandError(
            f"The model {model.name} serves no repair, so there is nothing to roll back."
        )
    return max(served, key=lambda repair: int(repair.introduced_by.rpartition("-r")[2]))


def preview(rollback: Rollback) -> Iterator[str]:
    """Describes the rollback to the person who is about to confirm it."""
    parts = {
        "undoes": rollback.undone,
        "brings back": [] if rollback.instead else rollback.restored,
    }
    if not any(parts.values()):
        yield f"Withdrawing {rollback.subject} changes no answer."
    for verb, changes in parts.items():
        if changes:
            yield f"Withdrawing {rollback.subject} {verb}:"
            yield from (f"  {c.repair}: {brief(c.question)} -> {brief(c.answer)}" for c in changes)
    if rollback.instead:
        yield brief(rollback.instead.message, 1000)


def closing_message(rollback: Rollback) -> str:
    if rollback.repair:
        return f"Withdrew {rollback.repair}. `errata reinstate {rollback.repair}` brings it back."
    way_back = (
        " `errata reinstate REPAIR` brings one of its repairs back." if rollback.undone else ""
    )
    return f"Withdrew {rollback.revision}.{way_back}"
