"""What the commands report. `-o json` prints these, so a field is never renamed or left out."""

from collections.abc import Iterable
from datetime import datetime
from typing import Literal

from errata.repair import overview
from errata.repair.overview import Overview, RepairRow, Tally
from errata.repair.serving import Serving
from errata.resources import (
    AdapterRevision,
    Evidence,
    Model,
    ModelSource,
    RepairPhase,
    RepairRequest,
    Verdict,
)
from errata_cli.connect.target import Place, Target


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


class Match(Model):
    """A question that clients asked, and the repair that it came close to."""

    repair: str
    question: str
    count: int
    last_asked: datetime
    score: float | None
    reason: str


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
    serving: Serving | None = None
    near_matches: list[Match] | None = None
    """Only `describe` fills in this and `serving`."""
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


def has_condition(model: ModelSource, condition: str) -> bool:
    return any((held.type, held.status) == (condition, "True") for held in model.status.conditions)


def model_row(model: ModelSource, found: Overview) -> ModelRow:
    status, tally = model.status, found.tallies.get(model.name, Tally())
    return ModelRow(
        name=model.name,
        source=model.spec.source.uri,
        engine=model.spec.runtime.engine,
        ready=has_condition(model, "Ready"),
        ready_replicas=status.ready_replicas,
        replicas=model.spec.runtime.replicas,
        reason=status.reason,
        message=status.message,
        served=tally.served,
        repairs=tally.phases,
        active_revisions=[active.revision for active in status.active_revisions or ()],
        created_at=model.metadata.creation_timestamp,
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
            Change(repair=repair.name, question=repair.question, answer=repair.answer)
            for repair in revision.introduced
        ],
        holds=len(spec.repairs),
        created_at=revision.metadata.creation_timestamp,
    )


def history(place: Place, revisions: Iterable[AdapterRevision], model: str) -> History:
    rows = sorted(map(revision_row, revisions), key=lambda row: row.number)
    return History(target=place, model=model, revisions=rows)


def of_repair(place: Place, repair: RepairRequest, tried: AdapterRevision | None) -> RepairReport:
    """Makes a repair's report. `tried` is the revision that its status names, if it was read."""
    row, status = overview.row(repair), repair.status
    return RepairReport(
        **dict(row),
        target=place,
        before=status.before if repair.phase else None,
        after=status.answer if repair.phase is RepairPhase.ACCEPTED else None,
        evidence=status.evidence if repair.phase else None,
        verdict=tried.status.verdict if tried and tried.name == row.revision else None,
        resource=repair,
    )


def of_revision(target: Target, revision: AdapterRevision) -> RevisionReport:
    repairs = target.repairs([entry.name for entry in revision.introduced])
    before = {
        entry.name: repair.status.before
        for entry in revision.introduced
        if (repair := repairs.get(entry.name))
        and repair.version == entry.request
        and repair.status.before
    }
    return RevisionReport(
        **dict(revision_row(revision)),
        target=target.place,
        before=before,
        verdict=revision.status.verdict,
        resource=revision,
    )


def of_model(target: Target, model: ModelSource) -> ModelReport:
    revisions = history(target.place, target.revisions(model.name), model.name).revisions
    row = model_row(model, target.overview(model.name, 0))
    return ModelReport(**dict(row), target=target.place, revisions=revisions, resource=model)
