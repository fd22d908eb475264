"""Changes to one request's spec. Each function edits the copy that it is given, or refuses."""

from collections.abc import Mapping
from typing import Any

from errata.repair import flags, identity
from errata.resources import RepairRequest, RepairRequestSpec, apart_from
from errata.resources.repair_request import MOST_EXCLUSIONS, MOST_PARAPHRASES
from errata.text import quote
from errata_gateway.web import bodies
from errata_gateway.web.errors import HttpError


def respecify(request: RepairRequest, changes: Mapping[str, Any]) -> None:
    """Sets fields of the spec by their names in JSON. None gives a field its default."""
    if changes.get("model", request.spec.model) != request.spec.model:
        message = "A repair's model cannot be changed. Make a new repair for the other model."
        raise HttpError(400, "invalid_value", message, "model")
    fields = request.spec.document() | dict(changes)
    given = {name: value for name, value in fields.items() if value is not None}
    request.spec = bodies.validate(RepairRequestSpec, given)


def changed_fields(before: RepairRequestSpec, after: RepairRequestSpec) -> list[str]:
    old, new = before.document(), after.document()
    return sorted(name for name in {*old, *new} if old.get(name) != new.get(name))


def add_wording(request: RepairRequest, question: str) -> None:
    """A question that was barred is no longer."""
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
        raise HttpError(400, "needs_context", message, "question")


def bar_question(request: RepairRequest, question: str) -> None:
    """A question that was one of its other wordings is no longer."""
    spec = request.spec
    _require_in_force(request)
    if not apart_from([question], [spec.question]):
        message = f"{quote(question)} is the repair's own question. Undo the repair instead."
        raise HttpError(400, "invalid_value", message, "question")
    if apart_from([question], spec.exclusions):
        _require_room(spec.exclusions, MOST_EXCLUSIONS, "barred questions")
        exclusions = [*spec.exclusions, question.strip()]
        paraphrases = apart_from(spec.paraphrases, [question])
        respecify(request, {"paraphrases": paraphrases, "exclusions": exclusions})


def _require_in_force(request: RepairRequest) -> None:
    """An edit starts an ended request again, which would bring back an answer that was replaced."""
    if identity.switched_off(request) or (request.phase and request.phase.retired):
        message = (
            f"The repair {request.name} was undone, replaced or has expired. Restore it first."
        )
        raise HttpError(409, "repair_ended", message)


def _require_room(questions: list[str], most: int, kind: str) -> None:
    if len(questions) >= most:
        message = f"A repair can have at most {most} {kind}. Remove one first."
        raise HttpError(400, "too_many", message, "question")
