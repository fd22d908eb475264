"""For admins: the access log, and erasure."""

from fastapi import APIRouter, Response

from errata_gateway.console.visit import Admin, Visit
from errata_gateway.review import Erasure
from errata_gateway.review.values import Erased
from errata_gateway.web import bodies
from errata_gateway.web.errors import HttpError

router = APIRouter()

_PAGE = 50


@router.get("/access")
async def show(visit: Admin) -> Response:
    return await _page(visit, None)


@router.post("/access")
async def erase(visit: Admin) -> Response:
    form = visit.form
    if "confirm" not in form:
        raise HttpError(400, "not_confirmed", "Confirm that an erasure cannot be undone.")
    named = {form.get("by", ""): form.get("text", "").strip()}
    erasure = bodies.validate(Erasure, named | {"keep_repairs": "keep_repairs" in form})
    return await _page(visit, await visit.reviews.erasures.erase(visit.caller.name, erasure))


async def _page(visit: Visit, erased: Erased | None) -> Response:
    actor, after = visit.query.get("actor", "").strip(), visit.query.get("after", "")[:18]
    await visit.log("read access log", actor)
    found = await visit.reviews.access.entries(
        actor=actor or None, after=int(after) if after.isdecimal() else None, limit=_PAGE
    )
    return visit.page("admin/access.html", entries=found, more=found.more, erased=erased)
