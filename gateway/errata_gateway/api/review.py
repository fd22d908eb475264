"""`/v1/review`: the queue, its statistics and its records, as JSON."""

from typing import Any, TypeVar

from fastapi import APIRouter, Request, Response
from pydantic import BaseModel, Field, StrictBool

from errata_gateway.history.database import Page
from errata_gateway.review import Reviews
from errata_gateway.review.erasure.eraser import Eraser
from errata_gateway.review.statistics import Plan
from errata_gateway.review.values import Decision, Erasure, Search, Seed, Word
from errata_gateway.services import Services
from errata_gateway.web import bodies
from errata_gateway.web.bodies import Counted, Json
from errata_gateway.web.errors import HttpError, history_off
from errata_gateway.web.keys import Caller, Role

_M = TypeVar("_M", bound=BaseModel)


class ModelQuery(BaseModel):
    model: Word | None = None


class QueueQuery(ModelQuery):
    limit: int = Field(default=50, ge=1, le=1000)


class LeaseRequest(ModelQuery):
    task: Word | None = None


class Renewal(BaseModel):
    token: Word


class Release(Renewal):
    skip: StrictBool = False


class DecisionRequest(Renewal, Decision):
    pass


class Window(ModelQuery):
    days: float = Field(default=30, gt=0, le=36_500)


class CapacityQuery(Window, Plan):
    pass


class _Limit(BaseModel):
    limit: int = Field(default=100, ge=1, le=1000)


class SeedsQuery(_Limit):
    after: Word | None = None


class _Page(_Limit):
    after: int | None = Field(default=None, ge=0, lt=2**63)


class RecordsQuery(_Page, ModelQuery):
    since: float | None = Field(default=None, allow_inf_nan=False)
    newest_first: bool = False


class AccessQuery(_Page):
    actor: str | None = None
    subject: str | None = None


def router(services: Services) -> APIRouter:
    """For reviewers. Records, seeds, the access log and erasure take an admin."""
    routes = APIRouter(prefix="/v1/review")

    def reviews() -> Reviews:
        if services.reviews is None:
            raise history_off("review")
        return services.reviews

    async def body(kind: type[_M], request: Request) -> _M:
        return await bodies.given(kind, request, services.memory)

    def listing(page: Page[Any], key: str) -> Response:
        last = getattr(page[-1], key) if page else None
        shown = {"object": "list", "data": page, "last_id": last, "has_more": page.more}
        return Counted(shown, services.memory)

    async def admin(request: Request, action: str, subject: str = "") -> None:
        caller: Caller = request.state.caller
        allowed = caller.role >= Role.ADMIN
        await reviews().access.record(
            caller.name, action if allowed else f"refused {action}", subject
        )
        caller.require(Role.ADMIN)

    @routes.get("/queue")
    async def queue(request: Request) -> Response:
        head, name = bodies.query(QueueQuery, request), request.state.caller.name
        await reviews().access.record(name, "read queue", head.model or "")
        tasks = await reviews().tasks(name, head.model, head.limit)
        backlog = await reviews().backlog(head.model, name)
        return Json({"object": "list", "data": tasks, **vars(backlog)})

    @routes.post("/leases")
    async def lease(request: Request) -> Response:
        wanted = await body(LeaseRequest, request)
        found = await reviews().lease(request.state.caller.name, wanted.model, wanted.task)
        if wanted.task and not found:
            raise HttpError(409, "task_not_free", f"The task {wanted.task} is taken, or is gone.")
        return Json({"lease": found})

    @routes.get("/leases")
    async def leases(request: Request) -> Response:
        name = request.state.caller.name
        await reviews().access.record(name, "read leases")
        return listing(await reviews().leased(name), "id")

    @routes.post("/tasks/{task}/renew")
    async def renew(request: Request, task: str) -> Response:
        token = (await body(Renewal, request)).token
        return Json({"lease": await reviews().renew(request.state.caller.name, task, token)})

    @routes.post("/tasks/{task}/release")
    async def release(request: Request, task: str) -> Response:
        given = await body(Release, request)
        await reviews().release(request.state.caller.name, task, given.token, skip=given.skip)
        return Json({"id": task, "released": True})

    @routes.post("/tasks/{task}/decision")
    async def decide(request: Request, task: str) -> Response:
        given = await body(DecisionRequest, request)
        return Json(await reviews().decide(request.state.caller.name, task, given.token, given))

    @routes.get("/quality")
    async def quality(request: Request) -> Response:
        window = bodies.query(Window, request)
        return Json(await reviews().quality(window.model, window.days))

    @routes.get("/team")
    async def team(request: Request) -> Response:
        window, caller = bodies.query(Window, request), request.state.caller
        return Json((await reviews().team(window.model, window.days)).seen_by(caller))

    @routes.get("/capacity")
    async def capacity(request: Request) -> Response:
        asked = bodies.query(CapacityQuery, request)
        model = services.cache.models.get(asked.model or "")
        if model and "limit_seconds" not in asked.model_fields_set:
            asked.limit_seconds = model.review.time_limit_seconds
        return Json(await reviews().capacity(asked, asked.model, asked.days))

    @routes.get("/calibrations")
    async def calibrations(request: Request) -> Response:
        found = await reviews().calibrations(bodies.query(ModelQuery, request).model)
        return Json({"object": "list", "data": found})

    @routes.get("/records")
    async def records(request: Request) -> Response:
        await admin(request, "read records", request.url.query)
        return listing(
            await reviews().records(**vars(bodies.query(RecordsQuery, request))), "number"
        )

    @routes.get("/access")
    async def accesses(request: Request) -> Response:
        await admin(request, "read access log", request.url.query)
        page = await reviews().access.entries(**vars(bodies.query(AccessQuery, request)))
        return listing(page, "number")

    @routes.get("/seeds")
    async def seeds(request: Request) -> Response:
        await admin(request, "read seeds")
        return listing(await reviews().seeds(**vars(bodies.query(SeedsQuery, request))), "id")

    @routes.post("/seeds")
    async def add_seed(request: Request) -> Response:
        await admin(request, "add seed")
        return Json({"id": await reviews().add_seed(await body(Seed, request))}, 201)

    @routes.delete("/seeds/{seed}")
    async def remove_seed(request: Request, seed: str) -> Response:
        await admin(request, "remove seed", seed)
        if not await reviews().remove_seed(seed):
            raise HttpError(404, "seed_not_found", f"No seed {seed[:80]!r} was added.")
        return Json({"id": seed, "deleted": True})

    async def eraser(request: Request, action: str) -> Eraser:
        """It logs what it does, so only a refusal is logged here."""
        if request.state.caller.role < Role.ADMIN:
            await admin(request, action)
        return reviews().erasures

    @routes.post("/erasures/search")
    async def search(request: Request) -> Response:
        erasures, name = await eraser(request, "search conversations"), request.state.caller.name
        return Json(await erasures.search(name, await body(Search, request)))

    @routes.post("/erasures/preview")
    async def preview(request: Request) -> Response:
        erasures, name = await eraser(request, "preview erasure"), request.state.caller.name
        return Json(await erasures.preview(name, await body(Erasure, request)))

    @routes.post("/erasures")
    async def erase(request: Request) -> Response:
        erasures, name = await eraser(request, "erase"), request.state.caller.name
        return Json(await erasures.erase(name, await body(Erasure, request)))

    return routes
