"""What a request still needs of a person, and what approving it writes."""

from errata.resources import ModelSource, Outcome, RepairPhase, RepairRequest


class AnswerRequired(Exception):
    """The approval could lead nowhere."""

    def __init__(self, *, uncertain: str | None = None, searchable: bool = False) -> None:
        self.uncertain = uncertain
        """The answer that is only proposed."""
        self.searchable = searchable
        """Whether allowing web search would do in place of an answer."""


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
) -> tuple[str | None, bool]:
    """The approved spec's `answer` and `lookup`, given what the approver has said of them."""
    spec, status = request.spec, request.status
    lookup = spec.lookup is not False if lookup is None else lookup
    # A found answer stays out of the spec, where it would lose its evidence.
    if answer or request.answer:
        return answer or spec.answer, lookup
    evidence = status.evidence if request.phase else None
    if evidence and evidence.answer and status.reason == "AnswerUncertain":
        # The approver may have read the request before this was proposed.
        raise AnswerRequired(uncertain=evidence.answer)
    if model is None:
        return None, lookup

    sources, noted = model.spec.evidence, spec.given_note is not None
    local = noted or spec.documents or sources.library.config_maps or sources.library.folders
    searchable = sources.web.enabled and not noted and not (evidence and evidence.kind == "web")
    if (status.retry_at if evidence else local) or (searchable and lookup):
        return None, lookup
    raise AnswerRequired(searchable=searchable)
