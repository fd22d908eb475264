"""Clients' feedback: what waits for approval, what was declined, and what is flagged most."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from fastapi import APIRouter, Response

from errata.repair import flags
from errata.repair.approving import Approval
from errata.repair.ledgers import Route
from errata.resources import EVERY_APPLICATION, RepairRequest, is_blank
from errata_gateway.console import listing
from errata_gateway.console.formats import spoken
from errata_gateway.console.pages.editing import new_form
from errata_gateway.console.repair_form import FormValues, Turn
from errata_gateway.console.visit import Reviewer, Visit
from errata_gateway.history.database import Database, Json
from errata_gateway.web import bodies
from errata_gateway.web.errors import HttpError

router = APIRouter()

_CARDS = 10
_REFUSALS = {
    "answer_required": "Write the right answer, or decline it.",
    "repair_changed": "It has changed since this page showed it. Reload and read it again: what "
    "you typed will still be here.",
}


@dataclass(frozen=True)
class _Card:
    request: RepairRequest
    entry: Json | None
    """The flagged conversation, while the history has it."""
    proposed: str
    objection: str | None
    leaning: flags.Leaning | None
    replaced: Route | None
    """The repair that answers its question now."""


def _proposed(request: RepairRequest) -> str:
    evidence = request.status.evidence if request.phase else None
    return request.answer or (evidence and evidence.answer) or ""


async def _entries(visit: Visit, completions: Iterable[str | None]) -> dict[str | None, Json]:
    wanted = [name for name in completions if name and name.isprintable()]

    def read(database: Database) -> dict[str | None, Json]:
        return {name: entry for name in wanted for entry in database.entries({"id": name}, limit=1)}

    return await visit.history.query(read)


@router.get("/feedback")
async def list_waiting(visit: Reviewer) -> Response:
    oldest_first = listing.matching(visit.awaiting_approval(), visit.query)[::-1]
    page = listing.page(oldest_first, visit.query, _CARDS)
    await visit.log("list feedback", " ".join(request.name for request in page.rows))
    entries = await _entries(visit, map(flags.completion_of, page.rows))
    cards = [
        _Card(
            request=request,
            entry=entries.get(flags.completion_of(request)),
            proposed=_proposed(request),
            objection=flags.objection(request),
            leaning=flags.leaning(request),
            replaced=visit.services.repairs.served(request.spec),
        )
        for request in page.rows
    ]
    return visit.page("feedback/waiting.html", page=page, cards=cards)


@router.get("/declined")
async def list_declined(visit: Reviewer) -> Response:
    await visit.log("list declined")
    declined = filter(flags.is_declined, visit.services.cache.requests.values())
    page = listing.page(listing.matching(declined, visit.query), visit.query)
    days = flags.DECLINED_DAYS
    return visit.page("feedback/declined.html", page=page, days=days, section="feedback")


@router.get("/flagged")
async def list_flagged(visit: Reviewer) -> Response:
    await visit.log("list flagged")
    flagged = await visit.services.usage.flagged(visit.model_filter)
    return visit.page("feedback/flagged.html", flagged=flagged, section="feedback")


@router.post("/flagged")
async def begin_repair(visit: Reviewer) -> Response:
    """Opens the form of a new repair. It is a POST, so that the question stays out of URLs."""
    form = visit.form
    draft = FormValues.model_validate(
        {name: form.get(name, "") for name in ("model", "question", "completion")}
    )
    draft.applications = form.getlist("applications")
    await visit.log("read history", draft.completion)
    for entry in (await _entries(visit, [draft.completion])).values():
        earlier = (message for message in (entry["messages"] or [])[:-1] if spoken(message))
        draft.earlier = [Turn(role=str(turn.get("role")), content=spoken(turn)) for turn in earlier]
        draft.said = entry["answer"]
        draft.thinking = {True: "on", False: "off"}.get(entry["thinking"]["requested"], "")
    return new_form(visit, draft)


@router.post("/feedback/{name}")
async def decide(visit: Reviewer, name: str) -> Response:
    repairs, form = visit.services.repairs, visit.form
    action, version = form.get("action", ""), form.get("version", "")
    if action == "approved":
        with _in_the_pages_terms():
            await repairs.approve(visit.caller, name, _approval(visit, repairs.named(name)))
    elif action == "declined":
        with _in_the_pages_terms():
            await repairs.decline(visit.caller, name, version)
    elif action == "restored":
        await repairs.restore(visit.caller, name)
    else:
        raise HttpError(400, "invalid_value", "`action` must be approved, declined or restored.")
    place = {field: visit.query.get(field) for field in ("q", "model", "page")}
    if place["q"] == name:
        del place["q"]
    return visit.go("/console/feedback", **place, done=action, repair=name)


@contextmanager
def _in_the_pages_terms() -> Iterator[None]:
    try:
        yield
    except HttpError as refusal:
        message = _REFUSALS.get(refusal.code, str(refusal))
        field = "text" if refusal.param == "answer" else refusal.param
        raise HttpError(refusal.status, refusal.code, message, field, refusal.headers) from None


def _approval(visit: Visit, repair: RepairRequest) -> Approval:
    """Builds the approval that the form asks for.

    The service takes any field that it is sent as one that the approver vouches for. So a field is
    sent only if it was changed, or if the approver chose to leave it as it is.
    """
    form, spec = visit.form, repair.spec
    text, question = form.get("text", "").strip(), form.get("question", spec.question).strip()
    if form.get("version") != repair.metadata.resource_version:
        raise HttpError(409, "repair_changed", _REFUSALS["repair_changed"])
    if is_blank(text) and _proposed(repair):
        raise HttpError(400, "answer_required", _REFUSALS["answer_required"], "text")
    if is_blank(question):
        raise HttpError(400, "invalid_value", "The question cannot be empty.", "question")
    vouched, applications = form.get("bound") == "no", form.getlist("applications")
    given: Json = {"version": form.get("version", ""), "lookup": "lookup" in form or None}
    # A found answer that is left as it is keeps its evidence.
    doubted = vouched and flags.leaning(repair) is flags.Leaning.ANSWER
    if not is_blank(text) and (doubted or text != repair.answer):
        given["answer"] = text
    if form.get("bound") == "yes":
        given["keepContext"] = True
    elif vouched or question.split() != spec.question.split():
        given["question"] = question
    if vouched or set(applications) != set(spec.applications):
        given["applications"] = applications or ([EVERY_APPLICATION] if vouched else [])
    return bodies.validate(Approval, given)
