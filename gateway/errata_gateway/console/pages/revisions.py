"""The pages of revisions, which the console calls training runs."""

from fastapi import APIRouter, Response

from errata_gateway.console import listing, states
from errata_gateway.console.visit import Admin, Reviewer

router = APIRouter()


@router.get("/revisions")
async def list_revisions(visit: Reviewer) -> Response:
    await visit.log("list revisions")
    held = visit.services.cache.revisions
    found = listing.matching(held.values(), visit.query)
    if label := visit.query.get("state"):
        found = [revision for revision in found if states.of_revision(revision).label == label]
    labels = {state.label: state.label for state in states.REVISION_STATES.values()}
    page = listing.page(found, visit.query)
    return visit.page("repairs/revisions.html", page=page, states=labels, any_at_all=bool(held))


@router.get("/revisions/{name}")
async def show_revision(visit: Reviewer, name: str) -> Response:
    revision = visit.services.repairs.revision_named(name)
    await visit.log("read revision", name)
    verdict = revision.status.verdict
    scores = {score.repair: score for score in verdict.scores} if verdict else {}
    return visit.page("repairs/revision.html", revision=revision, scores=scores)


@router.get("/revisions/{name}/withdraw")
async def ask_to_withdraw(visit: Admin, name: str) -> Response:
    revision = visit.services.repairs.revision_named(name)
    await visit.log("read revision", name)
    return visit.page("repairs/roll-back.html", revision=revision)


@router.post("/revisions/{name}/withdraw")
async def withdraw(visit: Admin, name: str) -> Response:
    visit.require_confirmed(visit.services.repairs.revision_named(name))
    await visit.services.repairs.withdraw_revision(visit.caller, name)
    return visit.go(f"/console/revisions/{name}", done="withdrawn")
