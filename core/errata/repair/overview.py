"""Many repairs at a glance: how many there are, and a row for those that matter most."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from datetime import UTC, datetime

from errata.repair.rows import users_annotations
from errata.resources import Model, RepairPhase, RepairRequest, RepairRequestStatus

_NO_STATUS = RepairRequestStatus()
_LONG_AGO = datetime.min.replace(tzinfo=UTC)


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
    applications: list[str]
    expires: datetime | None
    withdrawn: bool
    annotations: dict[str, str]
    """Those that people added, such as an owner."""
    hits: int | None = None
    """How many requests it has answered, if that is known."""
    last_hit: datetime | None = None


class Tally(Model):
    served: int = 0
    phases: dict[str, int] = {}


class Overview(Model):
    tallies: dict[str, Tally]
    """By model."""
    repairs: list[RepairRow]
    """Those that need a person, then those under way, then the rest. The newest are first."""


def row(request: RepairRequest) -> RepairRow:
    # The status of an earlier spec says nothing of this one.
    spec, phase = request.spec, request.phase
    status = request.status if phase else _NO_STATUS
    return RepairRow(
        name=request.name,
        model=spec.model,
        phase=phase or RepairPhase.PENDING,
        reason=status.reason,
        message=status.message,
        question=spec.question,
        answer=request.answer or status.answer,
        revision=status.revision,
        created_at=request.metadata.creation_timestamp,
        applications=spec.applications,
        expires=spec.expires,
        withdrawn=spec.withdrawn,
        annotations=users_annotations(request),
    )


def overview(
    requests: Iterable[RepairRequest],
    is_served: Callable[[RepairRequest], object],
    limit: int | None,
) -> Overview:
    """Counts all the requests, and has rows for up to `limit` of them."""
    ordered = sorted(requests, key=lambda request: request.name)
    ordered.sort(key=lambda request: request.metadata.creation_timestamp or _LONG_AGO, reverse=True)
    urgency = {phase: 1 + phase.finished for phase in RepairPhase}
    urgency[RepairPhase.AWAITING_APPROVAL] = 0
    ordered.sort(key=lambda request: urgency[request.phase or RepairPhase.PENDING])

    phases, served = defaultdict[str, Counter[RepairPhase]](Counter), Counter[str]()
    for request in ordered:
        phases[request.spec.model][request.phase or RepairPhase.PENDING] += 1
        served[request.spec.model] += bool(is_served(request))
    tallies = {
        model: Tally(
            served=served[model],
            phases={phase.value: counts[phase] for phase in RepairPhase if counts[phase]},
        )
        for model, counts in phases.items()
    }
    return Overview(tallies=tallies, repairs=list(map(row, ordered[:limit])))
