"""An approval as the API and the console take it."""

from pydantic import BaseModel, StrictBool

from errata import approval
from errata.resources import ModelSource, RepairRequest
from errata.resources.common import Answer
from errata.text import quote
from errata_gateway.web.errors import HttpError


class Approval(BaseModel):
    answer: Answer | None = None
    lookup: StrictBool | None = None
    version: str | None = None
    """The `metadata.resourceVersion` that the approver has read. Any other is not approved."""


def terms(
    request: RepairRequest, given: Approval, model: ModelSource | None
) -> tuple[str | None, bool]:
    """The approved spec's `answer` and `lookup`. Refuses an approval that could lead nowhere."""
    if given.version not in (None, request.metadata.resource_version):
        message = f"The repair {request.name} has changed since it was read. Read it again."
        raise HttpError(409, "repair_changed", message, "version")
    try:
        return approval.terms(request, model, given.answer, given.lookup)
    except approval.AnswerRequired as need:
        message = f"The repair {request.name} has no answer. Send one as `answer` with the approval"
        message += ", or `lookup: true` to send its question to web search" * need.searchable
        if need.uncertain:
            message = (
                f"{quote(need.uncertain)} is uncertain. Send it, or the right one, as `answer`"
            )
        raise HttpError(400, "answer_required", f"{message}.", "answer") from None
