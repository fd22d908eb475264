"""The page of repairs that wait for a person, most of them from clients' feedback."""

from fastapi import APIRouter, Response

from errata.approval import waits
from errata.repair.approving import Approval
from errata.resources import RepairRequest, is_blank
from errata_gateway.console import listing
from errata_gateway.console.pages.repairs import repair_named
from errata_gateway.console.visit import Reviewer, Visit
from errata_gateway.history.database import Database
from errata_gateway.repairs.feedback import SENDER_LABEL, completion_of
from errata_gateway.web import bodies
from errata_gateway.web.errors import HttpError

router = APIRouter()


def _proposed(request: RepairRequest) -> str:
    evidence = request.status.evidence if request.phase else None
    return request.answer or (evidence and evidence.answer) or ""


def _sender(request: RepairRequest) -> str | None:
    return (request.metadata.labels or {}).get(SENDER_LABEL)


@router.get("/feedback")
async def list_waiting(visit: Reviewer) -> Response:
    waiting = filter(waits, visit.services.cache.requests.values())
    page = listing.page(waiting, visit.query, 10, newest_first=False)

    def flagged(database: Database) -> dict[str, str]:
        return {
            request.name: entry["answer"]
            for request in page.rows
            if (completion := completion_of(request))
            for entry in database.entries({"id": completion}, limit=1)
        }

    await visit.log("list feedback", " ".join(each.name for each in page.rows))
    answers = await visit.history.query(flagged)
    return visit.page(
        "repairs/feedback.html", page=page, flagged=answers, proposed=_proposed, sender=_sender
    )


@router.post("/feedback/{name}")
async def decide(visit: Reviewer, name: str) -> Response:
    repair, action = repair_named(visit, name), visit.form.get("action", "")
    if visit.form.get("version") != repair.metadata.resource_version or not waits(repair):
        message = "It has changed since this page showed it. Reload, and read it again."
        raise HttpError(409, "repair_changed", message)
    if action not in ("approve", "decline"):
        raise HttpError(400, "invalid_value", "`action` must be approve or decline.")
    await (_approve if action == "approve" else _decline)(visit, repair)
    place = {name: visit.query.get(name) for name in ("q", "model", "page")}
    return visit.go("/console/feedback", **place, done=f"{action}d")


async def _approve(visit: Visit, repair: RepairRequest) -> None:
    text = visit.form.get("text", "").strip()
    if is_blank(text) and _proposed(repair):
        raise HttpError(400, "answer_required", "Give the answer to train, or decline it.")
    # A found answer that is left as it is keeps its evidence.
    answer = None if is_blank(text) or text == repair.answer else text
    lookup = True if "lookup" in visit.form else None
    given = bodies.validate(Approval, {"answer": answer, "lookup": lookup})
    try:
        await visit.services.repairs.approve(visit.caller, repair.name, given)
    except HttpError as refusal:
        if refusal.code != "answer_required":
            raise
        message = "Type the answer to train, or tick web search if the model may use it."
        raise HttpError(400, "answer_required", message) from None


async def _decline(visit: Visit, repair: RepairRequest) -> None:
    await visit.services.repairs.delete(visit.caller, repair.name)
