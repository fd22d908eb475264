"""What the commands report. `-o json` prints these, so a field is never renamed or left out."""

from collections import Counter
from datetime import UTC, datetime
from typing import Any, Literal

from errata.resources import (
    AdapterRevision,
    Evidence,
    Model,
    ModelSource,
    RepairPhase,
    RepairRequest,
    Verdict,
)
from errata_cli.operate.target import Place, Snapshot

_LONG_AGO = datetime.min.replace(tzinfo=UTC)


class ModelRow(Model):
    name: str
    source: str
    engine: str
    ready: bool
    ready_replicas: int
    replicas: int
    reason: str | None
    message: str | None
    served: int
    """How many repairs are being served."""
    repairs: dict[str, int]
    """How many are in each phase."""
    active_revisions: list[str]
    created_at: datetime | None


class RepairRow(Model):
    name: str
    model: str
    phase: RepairPhase
    reason: str | None
    message: str | None
    question: str
    answer: str | None
    revision: str | None
    created_at: datetime | None


class Change(Model):
    repair: str
    question: str
    answer: str


class RevisionRow(Model):
    name: str
    model: str
    number: int
    shard: int
    parent: str | None
    phase: str | None
    reason: str | None
    message: str | None
    introduced: list[Change]
    holds: int
    """How many repairs its ledger has, with the earlier ones."""
    created_at: datetime | None


class Report(Model):
    target: Place


class Status(Report):
    models: list[ModelRow]
    repairs: list[RepairRow]
    """Those that need a person, then those under way, then the rest. The newest are first."""


class History(Report):
    model: str
    revisions: list[RevisionRow]


class RepairReport(RepairRow, Report):
    kind: Literal["RepairRequest"] = "RepairRequest"
    before: str | None
    after: str | None
    """The answer that the engine gave in validation, once the repair is Accepted."""
    evidence: Evidence | None
    verdict: Verdict | None
    resource: RepairRequest


class RevisionReport(RevisionRow, Report):
    kind: Literal["AdapterRevision"] = "AdapterRevision"
    before: dict[str, str]
    """How the reply began before each of the repairs that it introduces."""
    verdict: Verdict | None
    resource: AdapterRevision


class ModelReport(ModelRow, Report):
    kind: Literal["ModelSource"] = "ModelSource"
    revisions: list[RevisionRow]
    resource: ModelSource


def document(report: Model) -> dict[str, Any]:
    """A resource stays as Kubernetes writes it, without nulls."""
    resource = getattr(report, "resource", None)
    return report.model_dump(mode="json") | ({"resource": resource.document()} if resource else {})


def holds(model: ModelSource, condition: str) -> bool:
    return any((each.type, each.status) == (condition, "True") for each in model.status.conditions)


def model_row(model: ModelSource, snapshot: Snapshot) -> ModelRow:
    status = model.status
    repairs = [each for each in snapshot.repairs.values() if each.spec.model == model.name]
    phases = Counter(each.phase or RepairPhase.PENDING for each in repairs)
    return ModelRow(
        name=model.name,
        source=model.spec.source.uri,
        engine=model.spec.runtime.engine,
        ready=holds(model, "Ready"),
        ready_replicas=status.ready_replicas,
        replicas=model.spec.runtime.replicas,
        reason=status.reason,
        message=status.message,
        served=sum(each.metadata.uid in snapshot.routes for each in repairs),
        repairs={phase.value: phases[phase] for phase in RepairPhase if phases[phase]},
        active_revisions=[each.revision for each in status.active_revisions or ()],
        created_at=model.metadata.creation_timestamp,
    )


def repair_row(repair: RepairRequest) -> RepairRow:
    # The status of an earlier spec says nothing of this one.
    status = repair.status if repair.phase else type(repair.status)()
    return RepairRow(
        name=repair.name,
        model=repair.spec.model,
        phase=repair.phase or RepairPhase.PENDING,
        reason=status.reason,
        message=status.message,
        question=repair.spec.question,
        answer=repair.answer or status.answer,
        revision=status.revision,
        created_at=repair.metadata.creation_timestamp,
    )


def revision_row(revision: AdapterRevision) -> RevisionRow:
    spec, status = revision.spec, revision.status
    return RevisionRow(
        name=revision.name,
        model=spec.model,
        number=spec.number,
        shard=spec.shard,
        parent=spec.parent,
        phase=status.phase,
        reason=status.reason,
        message=status.message,
        introduced=[
            Change(repair=each.name, question=each.question, answer=each.answer)
            for each in revision.introduced
        ],
        holds=len(spec.repairs),
        created_at=revision.metadata.creation_timestamp,
    )


def status(place: Place, snapshot: Snapshot, only: str | None) -> Status:
    models = [each for each in snapshot.models.values() if only in (None, each.name)]
    rows = [repair_row(r) for r in snapshot.repairs.values() if only in (None, r.spec.model)]
    rows.sort(key=lambda row: row.created_at or _LONG_AGO, reverse=True)
    rows.sort(key=lambda row: (row.phase is not RepairPhase.AWAITING_APPROVAL, row.phase.finished))
    return Status(target=place, models=[model_row(m, snapshot) for m in models], repairs=rows)


def history(place: Place, snapshot: Snapshot, model: str) -> History:
    rows = [revision_row(each) for each in snapshot.revisions.values() if each.spec.model == model]
    return History(target=place, model=model, revisions=sorted(rows, key=lambda row: row.number))


def of_repair(place: Place, repair: RepairRequest, tried: AdapterRevision | None) -> RepairReport:
    row, status = repair_row(repair), repair.status
    return RepairReport(
        **dict(row),
        target=place,
        before=status.before if repair.phase else None,
        after=status.answer if repair.phase is RepairPhase.ACCEPTED else None,
        evidence=status.evidence if repair.phase else None,
        verdict=tried.status.verdict if tried and tried.name == row.revision else None,
        resource=repair,
    )


def of_revision(place: Place, revision: AdapterRevision, snapshot: Snapshot) -> RevisionReport:
    before = {
        entry.name: repair.status.before
        for entry in revision.introduced
        if (repair := snapshot.repairs.get(entry.name))
        and repair.version == entry.request
        and repair.status.before
    }
    return RevisionReport(
        **dict(revision_row(revision)),
        target=place,
        before=before,
        verdict=revision.status.verdict,
        resource=revision,
    )


def of_model(place: Place, model: ModelSource, snapshot: Snapshot) -> ModelReport:
    revisions = history(place, snapshot, model.name).revisions
    row = model_row(model, snapshot)
    return ModelReport(**dict(row), target=place, revisions=revisions, resource=model)
