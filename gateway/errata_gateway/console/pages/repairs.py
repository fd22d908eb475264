"""The list of repairs and the page of one. Undoing and deleting each take a second step."""

from collections import Counter

from fastapi import APIRouter, Response

from errata.repair import scopes
from errata.repair.ledgers import Route
from errata.resources import RepairRequest, RepairRequestSpec
from errata_gateway.console import listing, states
from errata_gateway.console.visit import Admin, Reviewer, Visit
from errata_gateway.routing.conversation import Conversation

router = APIRouter()

_ORDERS = {"": "Newest", "hits": "Most used", "idle": "Longest unused"}
_MATCHES = 10


def page_of(repair: RepairRequest) -> str:
    return f"/console/repairs/{repair.name}"


@router.get("/repairs")
async def list_repairs(visit: Reviewer) -> Response:
    await visit.log("list repairs")
    cache, usage, query = visit.services.cache, visit.services.usage, visit.query
    found = listing.matching(cache.requests.values(), query)
    keys = {repair.name: states.repair_key(repair, cache.route_of(repair)) for repair in found}
    if state := query.get("state"):
        found = [repair for repair in found if keys[repair.name] == state]
    else:
        found = [repair for repair in found if keys[repair.name] != "declined"]
    if order := query.get("order"):
        uses = await usage.of(found)
        if order == "hits":
            found.sort(key=lambda repair: -uses[repair.name].hits)
        else:
            found.reverse()  # Of those never used, the oldest first.
            found.sort(key=lambda repair: uses[repair.name].last_hit or 0)
    page, counts = listing.page(found, query), Counter(keys.values())
    choices = {
        key: f"{kind.label} ({counts[key]:,})"
        for key, kind in states.REPAIR_STATES.items()
        if counts[key] or key == state
    }
    return visit.page(
        "repairs/list.html",
        page=page,
        uses=await usage.of(page.rows),
        states=choices,
        orders=_ORDERS,
        any_at_all=bool(cache.requests),
    )


@router.get("/repairs/{name}")
async def show_repair(visit: Reviewer, name: str) -> Response:
    services = visit.services
    repair = services.repairs.named(name)
    await visit.log_reading("read repair", name)
    route = services.cache.route_of(repair)
    return visit.page(
        "repairs/repair.html",
        repair=repair,
        route=route,
        served=route or await _answering(visit, repair.spec),
        use=(await services.usage.of([repair]))[name],
        matches=await services.usage.matches(repair, limit=_MATCHES),
        revision=services.cache.revisions.get(
            route.revision if route else repair.status.revision or ""
        ),
    )


async def _answering(visit: Visit, spec: RepairRequestSpec) -> Route | None:
    """Finds the repair that this question reaches now, even one that has other words for it."""
    services = visit.services
    if (route := services.repairs.served(spec)) or spec.model not in services.cache.models:
        return route
    model, turns = services.cache.models[spec.model], scopes.turns(spec.context)
    asked = Conversation(
        (*turns, ("user", spec.question)),
        model.thinks(spec.thinking),
        application=next(iter(scopes.audience(spec.applications)), None),
    )
    return (await services.routers.decide(model, asked)).route


async def _confirmation(visit: Visit, name: str, action: str) -> Response:
    repair = visit.services.repairs.named(name)
    await visit.log("read repair", name)
    instead = visit.services.repairs.instead(repair, deleted=action == "delete")
    return visit.page("repairs/undo.html", repair=repair, instead=instead, action=action)


@router.get("/repairs/{name}/undo")
async def ask_to_undo(visit: Admin, name: str) -> Response:
    return await _confirmation(visit, name, "undo")


@router.post("/repairs/{name}/undo")
async def undo(visit: Admin, name: str) -> Response:
    visit.require_confirmed(visit.services.repairs.named(name))
    repair = await visit.services.repairs.withdraw(visit.caller, name)
    return visit.go(page_of(repair), done="undone")


@router.post("/repairs/{name}/restore")
async def restore(visit: Reviewer, name: str) -> Response:
    repair = await visit.services.repairs.restore(visit.caller, name)
    return visit.go(page_of(repair), done="restored")


@router.get("/repairs/{name}/delete")
async def ask_to_delete(visit: Admin, name: str) -> Response:
    return await _confirmation(visit, name, "delete")


@router.post("/repairs/{name}/delete")
async def delete(visit: Admin, name: str) -> Response:
    visit.require_confirmed(visit.services.repairs.named(name))
    await visit.services.repairs.delete(visit.caller, name)
    return visit.go("/console/repairs", done="deleted")
