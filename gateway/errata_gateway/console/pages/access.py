"""The access log, for admins."""

from fastapi import APIRouter, Response

from errata_gateway.console.visit import Admin

router = APIRouter()

_PAGE = 50


@router.get("/access")
async def show(visit: Admin) -> Response:
    actor, subject = (visit.query.get(name, "").strip() for name in ("actor", "subject"))
    after = visit.query.get("after", "")[:18]
    await visit.log("read access log", actor)
    found = await visit.reviews.access.entries(
        actor=actor or None,
        subject=subject or None,
        after=int(after) if after.isdecimal() else None,
        limit=_PAGE,
    )
    return visit.page("admin/access.html", entries=found, more=found.more)
