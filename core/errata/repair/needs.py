"""What a request still needs of a person, and what approving it writes."""

from errata.errors import ErrataError
from errata.resources import ModelSource, Outcome, RepairPhase, RepairRequest, RepairRequestSpec
from errata.resources.reasons import Reason


class AnswerRequired(ErrataError):
    """An approval is refused because the request has no answer, and no way to find one."""

    def __init__(self, *, uncertain: str | None = None, searchable: bool = False) -> None:
        self.uncertain = uncertain
        """The answer that is only proposed."""
        self.searchable = searchable
        """Whether allowing web search would do in place of an answer."""


def has_own_sources(spec: RepairRequestSpec, model: ModelSource | None) -> bool:
    """Whether there is a note, a document or a library to read."""
    has_library = model is not None and model.spec.evidence.library.configured
    return bool(spec.given_note or spec.documents) or has_library


def can_search(spec: RepairRequestSpec, model: ModelSource | None) -> bool:
    """Whether `lookup: true` would have an effect. Beside a note, no other source is read."""
    return not spec.given_note and (model is None or model.spec.evidence.web.enabled)


def would_search(spec: RepairRequestSpec, model: ModelSource | None) -> bool:
    """Whether the question may go to web search, once the request is approved.

    Someone who supplies sources of their own may well be asking about private matters, so only a
    bare question is searched for without `lookup: true`.
    """
    wanted = not has_own_sources(spec, model) if spec.lookup is None else spec.lookup
    return wanted and spec.answer is None and can_search(spec, model)


def waits(request: RepairRequest) -> bool:
    """Whether nothing is trained until a person acts."""
    return not request.spec.approved or request.phase is RepairPhase.AWAITING_APPROVAL


def cleared(request: RepairRequest) -> bool:
    """Whether it is approved and has its answer, so that it will not come to wait."""
    # Not `request.answer`, which is unknown from an approval until the lifecycle has seen that.
    evidence = request.status.evidence
    found = evidence is not None and evidence.outcome is Outcome.FOUND
    return request.spec.approved and (request.spec.answer is not None or found)


def terms(
    request: RepairRequest, model: ModelSource | None, answer: str | None, lookup: bool | None
) -> tuple[str | None, bool | None]:
    """The approved spec's `answer` and `lookup`, given what the approver has said of them."""
    spec, status = request.spec, request.status
    lookup = spec.lookup if lookup is None else lookup
    # A found answer stays out of the spec, where it would lose its evidence.
    if answer or request.answer:
        return answer or spec.answer, lookup
    evidence = status.evidence if request.phase else None
    if evidence and evidence.answer and status.reason == Reason.ANSWER_UNCERTAIN:
        # The approver may have read the request before this was proposed.
        raise AnswerRequired(uncertain=evidence.answer)
    if model is None:
        return None, lookup

    still_to_read = status.retry_at if evidence else has_own_sources(spec, model)
    searchable = can_search(spec, model) and not (evidence and evidence.kind == "web")
    allowed = would_search(spec.model_copy(update={"lookup": lookup}), model)
    if still_to_read or (searchable and allowed):
        return None, lookup
    raise AnswerRequired(searchable=searchable)
