"""Checks for stalled models and stuck repairs, on a cluster or a gateway alike."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta

from pydantic_core import PydanticCustomError

from errata.resources import AnyResource, ModelSource, RepairPhase, RepairRequest
from errata.resources.reasons import Reason
from errata_cli.connect.target import Snapshot
from errata_cli.doctor.findings import Finding, fault, ok, warning
from errata_cli.output.terminal import counted
from errata_cli.repairs.views import has_condition

_UNSEEN = timedelta(minutes=1)
_NO_OPERATOR = "The operator is down, or serves another namespace. Read its log."
_REASONS = "docs/modelsource.md#debugging has each reason."
# What these wait for is a person, a set time, or something that the model's check reports.
_EXCUSED = (
    Reason.SUSPENDED,
    Reason.LOOKUP_INCONCLUSIVE,
    Reason.CHANGING_BASE,
    Reason.AWAITING_TAKEOVER,
)


def check(snapshot: Snapshot) -> Iterator[Finding]:
    now = datetime.now(UTC)
    if not snapshot.models:
        yield warning("models", "There is no ModelSource.", "Apply one; examples/ has some.")
    for model in snapshot.models.values():
        yield _model(model, now)
        try:
            model.review.check_patterns()
        except PydanticCustomError as error:
            fix = "Rewrite it. Until then it matches every answer."
            yield fault("models", f"In {model.name}, {error.message()}.", fix)

    alike: dict[tuple[str, str, str | None], list[tuple[str, Finding]]] = defaultdict(list)
    for repair in snapshot.repairs.values():
        if found := _repair(repair, snapshot.models.get(repair.spec.model), now):
            alike[found.level, repair.spec.model, repair.status.reason].append((repair.name, found))
    for (name, found), *more in alike.values():
        others = f" (and {len(more):,} more)" if more else ""
        yield found.model_copy(update={"message": f"{name}{others} {found.message}"})
    if not alike:
        yield ok("repairs", f"{counted(len(snapshot.repairs), 'repair')}, none stuck.")


def _since(resource: AnyResource, condition: str) -> datetime:
    times = (c.last_transition_time for c in resource.status.conditions if c.type == condition)
    return next(times, resource.metadata.creation_timestamp or datetime.now(UTC))


def _model(model: ModelSource, now: datetime) -> Finding:
    status, name = model.status, model.name
    said = f"({status.reason}). {status.message or ''}"
    if status.observed_generation != model.metadata.generation:
        # An edit has no time, so only a model that was never seen is surely overdue.
        overdue = not status.conditions and now - _since(model, "Ready") > _UNSEEN
        message = f"No operator has taken up the spec of {name}{'' if overdue else ' yet'}."
        return (fault if overdue else warning)("models", message, _NO_OPERATOR)
    if has_condition(model, "Stalled"):
        return fault("models", f"{name} is stalled {said}", f"Do as it says. {_REASONS}")
    if model.spec.runtime.replicas == 0:
        fix = f"kubectl scale modelsource/{name} --replicas 1"
        return warning("models", f"{name} is scaled to zero.", fix)
    if not has_condition(model, "Ready"):
        if now - _since(model, "Ready") > timedelta(seconds=model.spec.training.deadline_seconds):
            return fault("models", f"{name} is still not ready {said}", _REASONS)
        return warning("models", f"{name} is not ready yet {said}", "Wait; it is on its way.")
    if model.spec.suspend:
        return warning("models", f"{name} is suspended.", "Set spec.suspend to false.")
    if status.base and (why := status.base.unrepairable):
        message = f"{name} is served, but cannot be repaired. {why.message}"
        return warning("models", message, "See docs/modelsource.md#sources.")
    if status.reason != Reason.SERVING:
        return warning("models", f"{name} is ready {said}", _REASONS)
    return ok("models", f"{name} is ready, and serves {counted(status.repairs, 'repair')}.")


def _repair(repair: RepairRequest, model: ModelSource | None, now: datetime) -> Finding | None:
    """Returns what is wrong with a repair, if anything, in words that follow its name."""
    status, phase = repair.status, repair.phase
    said, look = f"({status.reason}). {status.message or ''}", f"errata describe {repair.name}"
    if phase is None:
        overdue = not status.conditions and now - _since(repair, "Finished") > _UNSEEN
        return fault("repairs", "has no status.", _NO_OPERATOR) if overdue else None
    if phase is RepairPhase.FAILED:
        return warning("repairs", f"failed {said}", _REASONS)
    if phase is RepairPhase.AWAITING_APPROVAL:
        return warning("repairs", "waits for a person.", f"errata approve {repair.name}")
    if phase.finished or status.reason in _EXCUSED:
        return None
    if model is None:
        message = f"waits for the model {repair.spec.model}, which does not exist."
        return fault("repairs", message, "Apply that ModelSource, or delete the repair.")
    if status.reason == Reason.ROUTE_NOT_LIVE:
        return warning("repairs", f"is not served {said}", "Check the model's engine.")
    since = max(_since(repair, "Finished"), status.started_at or now)
    late = now - since > timedelta(seconds=model.spec.training.deadline_seconds)
    # A repair of a bulk import may rightly wait longer.
    if late and not status.bulk:
        return fault("repairs", f"has been under way since {since:%F %R} UTC {said}", look)
    return None
