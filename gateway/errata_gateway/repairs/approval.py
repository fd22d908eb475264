"""What an approval writes, and when it is stopped."""

from typing import Any

from pydantic import Field, StrictBool

from errata import approval
from errata.repair import flags
from errata.repair.flags import Leaning
from errata.resources import Application, Model, ModelSource, RepairRequest, RepairRequestSpec
from errata.resources.common import Answer, Question
from errata.text import normalise, quote
from errata_gateway.repairs.edits import respecify
from errata_gateway.repairs.flag import Flag
from errata_gateway.routing.standalone import leaning_of_words
from errata_gateway.routing.words.text import Reader
from errata_gateway.web.errors import HttpError


class Approval(Model):
    answer: Answer | None = None
    lookup: StrictBool | None = None
    version: str | None = None
    """The `metadata.resourceVersion` that the approver has read. Any other is not approved."""
    question: Question | None = None
    """The question in words that stand alone. The same words confirm that they do."""
    keep_context: StrictBool = False
    """Binds the repair to the flagged conversation, whose text the resource then holds."""
    applications: list[Application] | None = Field(default=None, max_length=32)
    """Whose requests it is to serve, in place of the flagging application."""


def approve(
    request: RepairRequest,
    given: Approval,
    model: ModelSource | None,
    conversation: Flag | None,
    reader: Reader,
) -> None:
    """Changes the request to the approved one. `conversation` is what the approver wants kept."""
    if request.spec.withdrawn:
        message = f"The repair {request.name} was declined or undone. Restore it first."
        raise HttpError(409, "repair_withdrawn", message)
    answer, lookup = terms(request, given, model)
    changes: dict[str, Any] = {"approved": True, "answer": answer, "lookup": lookup}
    if given.applications is not None:
        changes["applications"] = given.applications
    if conversation:
        changes |= _bound_to(conversation, request)
    elif given.question and flags.completion_of(request) and not given.keep_context:
        changes["context"] = []
    if given.question:
        changes["question"] = given.question
    question = changes.get("question", request.spec.question)
    if question != request.spec.question:
        # With another question the note would be read again, and might give another answer.
        changes["answer"] = answer or request.answer
    if flags.completion_of(request) and normalise(question) != normalise(request.spec.question):
        # These came from the repair that answered, whose question this no longer is.
        changes |= {"paraphrases": [], "exclusions": []}
    respecify(request, changes)
    flags.annotate(request, flags.LEANS, _remaining_leaning(request, given, reader))
    require_no_objection(request)


def _bound_to(conversation: Flag, request: RepairRequest) -> dict[str, Any]:
    if not conversation.context and conversation.question.strip() == request.spec.question:
        message = (
            "The conversation was only this question, so there is no context to keep, and "
            f"{flags.audience(request.spec)} would get this answer. Reword it, or decline it."
        )
        raise HttpError(400, "needs_context", message, "keepContext")
    context = [turn.document() for turn in conversation.context]
    return {"question": conversation.question, "context": context}


def _remaining_leaning(request: RepairRequest, given: Approval, reader: Reader) -> Leaning | None:
    mark = flags.leaning(request)
    if given.keep_context and flags.completion_of(request):
        return None
    if mark is Leaning.ANSWER and not given.answer:
        return mark
    if not given.question:
        return None if mark is Leaning.ANSWER else mark
    personal = leaning_of_words(given.question, reader) is Leaning.ASKER
    if personal and flags.completion_of(request) and not given.applications:
        message = (
            f"The question still depends on who is asking, and {flags.audience(request.spec)} "
            "would get this answer. If it is right for all of them, also name the applications "
            "that it is meant for, or * for all."
        )
        raise HttpError(400, "needs_context", message, "applications")
    return None


def require_no_objection(request: RepairRequest) -> None:
    if objection := flags.objection(request):
        param = "answer" if flags.leaning(request) is Leaning.ANSWER else "question"
        raise HttpError(400, "needs_context", objection, param)


def terms(
    request: RepairRequest, given: Approval, model: ModelSource | None
) -> tuple[str | None, bool | None]:
    """The approved spec's `answer` and `lookup`. Refuses an approval that could lead nowhere."""
    try:
        return approval.terms(request, model, given.answer, given.lookup)
    except approval.AnswerRequired as need:
        message = f"The repair {request.name} has no answer. Send one as `answer` with the approval"
        if need.searchable:
            message += ", or `lookup: true` to send its question to web search"
        if need.uncertain:
            message = (
                f"{quote(need.uncertain)} is uncertain. Send it, or the right one, as `answer`"
            )
        raise HttpError(400, "answer_required", f"{message}.", "answer") from None


def reconsider(request: RepairRequest, before: RepairRequestSpec, reader: Reader) -> None:
    """After an edit of a marked flag. The mark goes if the edit has dealt with its cause."""
    spec, mark = request.spec, flags.leaning(request)
    if spec.context != before.context and spec.context:
        mark = None
    elif mark is Leaning.ANSWER:
        mark = mark if spec.answer == before.answer else None
    elif normalise(spec.question) != normalise(before.question):
        mark = leaning_of_words(spec.question, reader)
    flags.annotate(request, flags.LEANS, mark)
