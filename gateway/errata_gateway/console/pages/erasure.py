"""Erasing conversations: a search, a preview of what would go, and the erasure.

Each step is a POST, so that what was searched for stays out of addresses and browsers' histories.
"""

from fastapi import APIRouter, Response
from starlette.datastructures import QueryParams

from errata_gateway.console.visit import Admin, Visit
from errata_gateway.review.values import Erasure, Json, Search
from errata_gateway.web import bodies
from errata_gateway.web.errors import HttpError

router = APIRouter()

_FILTERS = "text", "user", "owner", "completion"


def _given(form: QueryParams, *names: str) -> Json:
    return {name: value for name in names if (value := form.get(name, "").strip())}


def _erasure(form: QueryParams) -> Erasure:
    """Returns the form's erasure: all of a named person or key, or else what is ticked."""
    chosen = _given(form, "user", "owner") or {"completions": form.getlist("completions")}
    if not any(chosen.values()):
        raise HttpError(400, "invalid_value", "Tick at least one conversation.")
    return bodies.validate(Erasure, chosen | {"keep_repairs": "keep_repairs" in form})


def _page(visit: Visit, status: int = 200, **values: object) -> Response:
    return visit.page("admin/erasure.html", status, **values)


@router.get("/erasure")
async def show(visit: Admin) -> Response:
    return _page(visit, asked={})


@router.post("/erasure")
async def search(visit: Admin) -> Response:
    if not (asked := _given(visit.form, *_FILTERS)):
        return _page(visit, 400, asked=asked, problem="Fill in at least one of the fields.")
    wanted = bodies.validate(Search, asked | _given(visit.form, "after"))
    found = await visit.reviews.erasures.search(visit.caller.name, wanted)
    return _page(visit, asked=asked, found=found)


@router.post("/erasure/preview")
async def preview(visit: Admin) -> Response:
    erasure = _erasure(visit.form)
    going = await visit.reviews.erasures.preview(visit.caller.name, erasure)
    return visit.page("admin/preview.html", erasure=erasure, going=going)


@router.post("/erasure/erase")
async def erase(visit: Admin) -> Response:
    if "confirm" not in visit.form:
        raise HttpError(400, "not_confirmed", "Confirm that an erasure cannot be undone.")
    erased = await visit.reviews.erasures.erase(visit.caller.name, _erasure(visit.form))
    return _page(visit, asked={}, erased=erased)
