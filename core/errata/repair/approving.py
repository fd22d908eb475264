"""Approving a request: what that writes to its spec, and when it is refused."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Protocol

from pydantic import Field, StrictBool

from errata.repair import flags, needs
from errata.repair.edits import Refusal, respecify
from errata.repair.flags import Leaning
from errata.resources import (
    Application,
    Model,
    ModelSource,
    RepairRequest,
    RepairRequestSpec,
)
from errata.resources.common import Answer, Question
from errata.text import normalise, quote

LeaningOf = Callable[[str], Leaning | None]
"""Says what a question's own words show its answer to depend on."""


class Conversation(Protocol):
    """A flagged message, and the messages before it."""

    @property
    def question(self) -> str: ...
    @property
    def context(self) -> Sequence[Model]:
        """Each has a role and content, which are checked when they go into the spec."""


class Approval(Model):
    """What an approver sends with an approval."""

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
    conversation: Conversation | None,
    leaning_of: LeaningOf,
) -> None:
    """Changes the request to the approved one. `conversation` is what the approver wants kept."""
    if request.spec.withdrawn:
        message = f"The repair {request.name} was declined or undone. Restore it first."
        raise Refusal("repair_withdrawn", message, conflict=True)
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
        changes |= {"paraphrases": [], "exclusions": [], "wrongAnswer": None}
    respecify(request, changes)
    flags.annotate(request, flags.LEANS, _remaining_leaning(request, given, leaning_of))
    require_no_objection(request)


def _bound_to(conversation: Conversation, request: RepairRequest) -> dict[str, Any]:
    if not conversation.context and conversation.question.strip() == request.spec.question:
        message = (
            "The conversation was only this question, so there is no context to keep, and "
            f"{flags.audience(request.spec)} would get this answer. Reword it, or decline it."
        )
        raise Refusal("needs_context", message, "keepContext")
    context = [turn.document() for turn in conversation.context]
    return {"question": conversation.question, "context": context}


def _remaining_leaning(
    request: RepairRequest, given: Approval, leaning_of: LeaningOf
) -> Leaning | None:
    mark = flags.leaning(request)
    if given.keep_context and flags.completion_of(request):
        return None
    if mark is Leaning.ANSWER and not given.answer:
        return mark
    if not given.question:
        return None if mark is Leaning.ANSWER else mark
    personal = leaning_of(given.question) is Leaning.ASKER
    if personal and flags.completion_of(request) and not given.applications:
        message = (
            f"The question still depends on who is asking, and {flags.audience(request.spec)} "
            "would get this answer. If it is right for all of them, also name the applications "
            "that it is meant for, or * for all."
        )
        raise Refusal("needs_context", message, "applications")
    return None


def require_no_objection(request: RepairRequest) -> None:
    if objection := flags.objection(request):
        param = "answer" if flags.leaning(request) is Leaning.ANSWER else "question"
        raise Refusal("needs_context", objection, param)


def terms(
    request: RepairRequest, given: Approval, model: ModelSource | None
) -> tuple[str | None, bool | None]:
    """Returns the approved spec's `answer` and `lookup`, or refuses if no answer could be found."""
    try:
        return needs.terms(request, model, given.answer, given.lookup)
    except needs.AnswerRequired as need:
        message = f"The repair {request.name} has no answer. Send one as `answer` with the approval"
        if need.searchable:
            message += ", or `lookup: true` to send its question to web search"
        if need.uncertain:
            message = (
                f"{quote(need.uncertain)} is uncertain. Send it, or the right one, as `answer`"
            )
        raise Refusal("answer_required", f"{message}.", "answer") from None


def edit(request: RepairRequest, changes: Mapping[str, Any], leaning_of: LeaningOf) -> None:
    """Sets fields of the spec. An edit that approves is stopped as an approval would be."""
    before = request.spec
    respecify(request, changes)
    if flags.leaning(request):
        _reconsider(request, before, leaning_of)
    if request.spec.approved and not before.approved:
        require_no_objection(request)


def _reconsider(request: RepairRequest, before: RepairRequestSpec, leaning_of: LeaningOf) -> None:
    """Removes or renews a flag's `LEANS` mark after an edit, by whether its cause is dealt with."""
    spec, mark = request.spec, flags.leaning(request)
    if spec.context != before.context and spec.context:
        mark = None
    elif mark is Leaning.ANSWER:
        mark = mark if spec.answer == before.answer else None
    elif normalise(spec.question) != normalise(before.question):
        mark, spec.wrong_answer = leaning_of(spec.question), None
    flags.annotate(request, flags.LEANS, mark)
