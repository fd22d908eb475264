"""Changes to one request's spec. Each function edits the copy that it is given, or refuses."""

from collections.abc import Iterable, Mapping
from datetime import UTC, datetime
from typing import Any

from pydantic import ValidationError

from errata.errors import ErrataError
from errata.repair import flags, identity, imported
from errata.repair.needs import waits
from errata.repair.rows import users_annotations
from errata.resources import ModelSource, RepairRequest, RepairRequestSpec, apart_from
from errata.resources.repair_request import MOST_EXCLUSIONS, MOST_PARAPHRASES
from errata.text import quote


class Refusal(ErrataError):
    """A change that cannot be made. Its message is fit to show to whoever asked for it."""

    def __init__(
        self, code: str, message: str, param: str | None = None, *, conflict: bool = False
    ) -> None:
        super().__init__(message)
        self.code = code
        self.param = param
        self.conflict = conflict
        """Whether the cause is how the repairs stand, and not what was given."""


def respecify(request: RepairRequest, changes: Mapping[str, Any]) -> None:
    """Sets fields of the spec by their names in JSON. None gives a field its default."""
    if changes.get("model", request.spec.model) != request.spec.model:
        message = "A repair's model cannot be changed. Make a new repair for the other model."
        raise Refusal("invalid_value", message, "model")
    fields = request.spec.document() | dict(changes)
    given = {name: value for name, value in fields.items() if value is not None}
    try:
        request.spec = RepairRequestSpec.model_validate(given, extra="forbid")
    except ValidationError as error:
        # Imported here because it is slow to import, and every command imports this module.
        from errata.inputs.manifests import explain

        param = ".".join(map(str, error.errors()[0]["loc"]))
        raise Refusal("invalid_value", explain(error)[:2000], param[:200]) from None


def complete(held: RepairRequest, changed: RepairRequest) -> None:
    """Brings Errata's own annotations up to date, before any change is written."""
    if not changed.spec.withdrawn:
        flags.annotate(changed, flags.DECLINED_ANNOTATION, None)
    imported.remember_row(held, changed)


def changed_fields(before: RepairRequestSpec, after: RepairRequestSpec) -> list[str]:
    old, new = before.document(), after.document()
    return sorted(name for name in {*old, *new} if old.get(name) != new.get(name))


def add_wording(request: RepairRequest, question: str) -> None:
    """Adds a question to the paraphrases, and takes it out of the exclusions."""
    spec = request.spec
    _require_in_force(request)
    if not apart_from([question], [spec.question, *spec.paraphrases]):
        return
    _require_room(spec.paraphrases, MOST_PARAPHRASES, "other wordings")
    paraphrases = [*spec.paraphrases, question.strip()]
    exclusions = apart_from(spec.exclusions, [question])
    respecify(request, {"paraphrases": paraphrases, "exclusions": exclusions})
    if word := flags.addressing(request.spec.model_copy(update={"question": question})):
        message = (
            f'This wording leans on the word "{word}", and {flags.audience(spec)} would get the '
            "answer. Reword it, or first name the applications that the repair is meant for."
        )
        raise Refusal("needs_context", message, "question")


def require_unclaimed(
    request: RepairRequest, wording: str, served: Iterable[RepairRequest], model: ModelSource | None
) -> None:
    """Refuses a wording to which another served repair gives another answer.

    The lifecycle would otherwise skip the edited request as a ScopeConflict.
    """
    spec = request.spec.model_copy(update={"question": wording, "answer": request.answer})
    for other in served:
        if other.name != request.name and identity.conflicts(spec, other, model):
            message = f"The repair {other.name} gives this question another answer."
            raise Refusal("scope_conflict", message, "question", conflict=True)


def bar_question(request: RepairRequest, question: str) -> None:
    """Adds a question to the exclusions, and takes it out of the paraphrases."""
    spec = request.spec
    _require_in_force(request)
    if not apart_from([question], [spec.question]):
        message = f"{quote(question)} is the repair's own question. Undo the repair instead."
        raise Refusal("invalid_value", message, "question")
    if apart_from([question], spec.exclusions):
        _require_room(spec.exclusions, MOST_EXCLUSIONS, "barred questions")
        exclusions = [*spec.exclusions, question.strip()]
        paraphrases = apart_from(spec.paraphrases, [question])
        respecify(request, {"paraphrases": paraphrases, "exclusions": exclusions})


def decline(request: RepairRequest) -> None:
    if flags.is_declined(request):
        return
    if not waits(request):
        message = f"The repair {request.name} does not wait for approval. Undo it instead."
        raise Refusal("repair_changed", message, conflict=True)
    respecify(request, {"withdrawn": True, "approved": False})
    now = datetime.now(UTC).isoformat(timespec="seconds")
    flags.annotate(request, flags.DECLINED_ANNOTATION, now)


def restore(request: RepairRequest) -> None:
    """Takes back a decline, a withdrawal or an expiry that has passed."""
    expires = request.spec.expires
    ahead = expires if expires and expires > datetime.now(UTC) else None
    respecify(request, {"withdrawn": False, "expires": ahead})


def anew(request: RepairRequest) -> tuple[RepairRequestSpec, dict[str, str]] | None:
    """Returns the spec and annotations for a new request, if `restore` cannot bring this one back.

    That is so if it was superseded, or rolled back with its revision.
    """
    if not (request.phase and request.phase.retired) or identity.switched_off(request):
        return None
    return request.spec.model_copy(update={"answer": request.answer}), users_annotations(request)


def _require_in_force(request: RepairRequest) -> None:
    """Refuses an edit of an ended request, which would start it again and revive its answer."""
    if identity.switched_off(request) or (request.phase and request.phase.retired):
        message = (
            f"The repair {request.name} was undone, replaced or has expired. Restore it first."
        )
        raise Refusal("repair_ended", message, conflict=True)


def _require_room(questions: list[str], most: int, kind: str) -> None:
    if len(questions) >= most:
        message = f"A repair can have at most {most} {kind}. Remove one first."
        raise Refusal("too_many", message, "question")
