"""The pages of repairs and revisions. Undoing one takes an admin, and a second step."""

from collections.abc import Collection
from enum import StrEnum

from fastapi import APIRouter, Response

from errata.approval import waits
from errata.resources import AdapterRevision, RepairPhase, RepairRequest, RevisionPhase
from errata_gateway.console import listing
from errata_gateway.console.visit import Admin, Reviewer, Visit
from errata_gateway.web.errors import HttpError

router = APIRouter()


def repair_named(visit: Visit, name: str) -> RepairRequest:
    if repair := visit.services.cache.requests.get(name):
        return repair
    message = "There is no such repair. It may have been declined or deleted."
    raise HttpError(404, "repair_not_found", message)


def _revision_named(visit: Visit, name: str) -> AdapterRevision:
    if revision := visit.services.cache.revisions.get(name):
        return revision
    message = "There is no such revision. Old ones are cleaned up."
    raise HttpError(404, "revision_not_found", message)


def _require_confirmed(visit: Visit, resource: RepairRequest | AdapterRevision) -> None:
    if visit.form.get("confirm") != resource.metadata.uid:
        message = f"That confirmation was not for the present {resource.name}. Open it again."
        raise HttpError(409, "not_confirmed", message)


async def _list(
    visit: Visit, plural: str, held: Collection[listing.Listed], phases: type[StrEnum]
) -> Response:
    await visit.log(f"list {plural}")
    page = listing.page(held, visit.query)
    return visit.page(f"repairs/{plural}.html", page=page, phases=phases, any_at_all=bool(held))


@router.get("/repairs")
async def list_repairs(visit: Reviewer) -> Response:
    return await _list(visit, "repairs", visit.services.cache.requests.values(), RepairPhase)


@router.get("/repairs/{name}")
async def show_repair(visit: Reviewer, name: str) -> Response:
    repair = repair_named(visit, name)
    await visit.log("read repair", name)
    return visit.page(
        "repairs/repair.html",
        repair=repair,
        route=visit.services.cache.route_of(repair),
        waits=waits(repair),
        revision=visit.services.cache.revisions.get(repair.status.revision or ""),
    )


@router.get("/repairs/{name}/delete")
async def ask_to_delete(visit: Admin, name: str) -> Response:
    repair = repair_named(visit, name)
    await visit.log("read repair", name)
    return visit.page("repairs/undo.html", resource=repair)


@router.post("/repairs/{name}/delete")
async def delete(visit: Admin, name: str) -> Response:
    _require_confirmed(visit, repair := repair_named(visit, name))
    await visit.services.repairs.delete(visit.caller, repair.name)
    return visit.go("/console/repairs", done="deleted")


@router.get("/revisions")
async def list_revisions(visit: Reviewer) -> Response:
    return await _list(visit, "revisions", visit.services.cache.revisions.values(), RevisionPhase)


@router.get("/revisions/{name}")
async def show_revision(visit: Reviewer, name: str) -> Response:
    revision = _revision_named(visit, name)
    await visit.log("read revision", name)
    verdict = revision.status.verdict
    scores = {score.repair: score for score in verdict.scores} if verdict else {}
    requests = visit.services.cache.requests
    return visit.page("repairs/revision.html", revision=revision, scores=scores, requests=requests)


@router.get("/revisions/{name}/withdraw")
async def ask_to_withdraw(visit: Admin, name: str) -> Response:
    revision = _revision_named(visit, name)
    await visit.log("read revision", name)
    return visit.page("repairs/undo.html", resource=revision)


@router.post("/revisions/{name}/withdraw")
async def withdraw(visit: Admin, name: str) -> Response:
    _require_confirmed(visit, revision := _revision_named(visit, name))
    await visit.services.repairs.withdraw_revision(visit.caller, revision.name)
    return visit.go(f"/console/revisions/{name}", done="withdrawn")
