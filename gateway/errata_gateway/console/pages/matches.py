"""Near matches, and making a question a repair's wording or barring it."""

from fastapi import APIRouter, Response
from fastapi.responses import JSONResponse

from errata.resources import is_blank
from errata.resources.repair_request import apart_from
from errata_gateway.console.pages.repairs import page_of
from errata_gateway.console.visit import Reviewer, Visit
from errata_gateway.web.errors import HttpError

router = APIRouter()


@router.get("/matches")
async def list_matches(visit: Reviewer) -> Response:
    name, routed = visit.query.get("repair"), visit.query.get("show") == "matched"
    repair = visit.services.repairs.named(name) if name else None
    await visit.log("list near matches", name or "")
    found = await visit.services.usage.matches(repair, model=visit.model_filter, routed=routed)
    return visit.page("repairs/matches.html", matches=found, repair=repair, routed=routed)


@router.post("/repairs/{name}/questions")
async def place(visit: Reviewer, name: str) -> Response:
    repairs, action = visit.services.repairs, visit.form.get("action")
    if is_blank(question := visit.form.get("question", "").strip()):
        raise HttpError(400, "invalid_value", "Type a question.", "question")
    if action == "wording":
        await repairs.add_wording(visit.caller, name, question)
    elif action == "barred":
        await repairs.bar_question(visit.caller, name, question)
    elif action == "removed":
        await _remove(visit, name, question)
    else:
        raise HttpError(400, "invalid_value", "`action` must be wording, barred or removed.")
    if visit.scripted and "stay" in visit.form:
        return JSONResponse({})
    return visit.go(page_of(repairs.named(name)), done=action)


async def _remove(visit: Visit, name: str, question: str) -> None:
    repair = visit.services.repairs.named(name)
    lists = {"paraphrases": repair.spec.paraphrases, "exclusions": repair.spec.exclusions}
    changes = {field: apart_from(held, [question]) for field, held in lists.items()}
    await visit.services.repairs.edit(visit.caller, name, changes, repair.metadata.resource_version)
