"""`/v1/review`: the queue, its statistics and its records, as JSON."""

from collections.abc import Sequence
from typing import TypeVar

import orjson
from fastapi import APIRouter, Request, Response
from pydantic import BaseModel, Field, StrictBool

from errata_gateway import bodies
from errata_gateway.errors import Refusal
from errata_gateway.keys import Caller, Role
from errata_gateway.parts import Parts
from errata_gateway.review import Reviews
from errata_gateway.review.statistics import Plan
from errata_gateway.review.values import Access, Decision, Erasure, Json, Record, Seed, Word

_M = TypeVar("_M", bound=BaseModel)


class _Model(BaseModel):
    model: Word | None = None


class _Head(_Model):
    limit: int = Field(default=50, ge=1, le=1000)


class _Wanted(_Model):
    task: Word | None = None


class _Token(BaseModel):
    token: Word


class _Release(_Token):
    skip: StrictBool = False


class _Decision(_Token, Decision):
    pass


class _Window(_Model):
    days: float = Field(default=30, gt=0, le=36_500)


class _Capacity(_Window, Plan):
    pass


class _Page(BaseModel):
    limit: int = Field(default=100, ge=1, le=1000)
    after: int | None = Field(default=None, ge=0, lt=2**63)

    def with_one_more(self) -> Json:
        return self.model_dump() | {"limit": self.limit + 1}


class _Records(_Page, _Model):
    since: float | None = Field(default=None, allow_inf_nan=False)
    newest_first: bool = False


class _Accesses(_Page):
    actor: str | None = None


def _json(content: object, status: int = 200) -> Response:
    document = orjson.dumps(content, default=BaseModel.model_dump)
    return Response(document, status, media_type="application/json")


def _query(kind: type[_M], request: Request) -> _M:
    return bodies.validate(kind, dict(request.query_params))


def router(parts: Parts) -> APIRouter:
    """For reviewers. Records, seeds, the access log and erasure take an admin."""
    routes = APIRouter(prefix="/v1/review")

    def reviews() -> Reviews:
        if parts.reviews is None:
            raise Refusal(404, "history_off", "History is turned off, and review with it.")
        return parts.reviews

    async def body(kind: type[_M], request: Request) -> _M:
        return bodies.validate(
            kind, bodies.parse(await bodies.read(request, parts.capacity) or b"{}")
        )

    async def admin(request: Request, action: str, subject: str = "") -> None:
        caller: Caller = request.state.caller
        allowed = caller.role >= Role.ADMIN
        await reviews().access.record(
            caller.name, action if allowed else f"refused {action}", subject
        )
        caller.require(Role.ADMIN)

    @routes.get("/queue")
    async def queue(request: Request) -> Response:
        head, name = _query(_Head, request), request.state.caller.name
        tasks = await reviews().tasks(name, head.model, head.limit)
        backlog = await reviews().backlog(head.model, name)
        return _json({"object": "list", "data": tasks, **vars(backlog)})

    @routes.post("/leases")
    async def lease(request: Request) -> Response:
        wanted = await body(_Wanted, request)
        found = await reviews().lease(request.state.caller.name, wanted.model, wanted.task)
        if wanted.task and not found:
            raise Refusal(409, "task_not_free", f"The task {wanted.task} is taken, or is gone.")
        return _json({"lease": found})

    @routes.get("/leases")
    async def leases(request: Request) -> Response:
        name = request.state.caller.name
        await reviews().access.record(name, "read leases")
        return _json({"object": "list", "data": await reviews().leased(name)})

    @routes.post("/tasks/{task}/renew")
    async def renew(request: Request, task: str) -> Response:
        token = (await body(_Token, request)).token
        return _json({"lease": await reviews().renew(request.state.caller.name, task, token)})

    @routes.post("/tasks/{task}/release")
    async def release(request: Request, task: str) -> Response:
        given = await body(_Release, request)
        await reviews().release(request.state.caller.name, task, given.token, skip=given.skip)
        return _json({"id": task, "released": True})

    @routes.post("/tasks/{task}/decision")
    async def decide(request: Request, task: str) -> Response:
        given = await body(_Decision, request)
        return _json(await reviews().decide(request.state.caller.name, task, given.token, given))

    @routes.get("/quality")
    async def quality(request: Request) -> Response:
        window = _query(_Window, request)
        return _json(await reviews().quality(window.model, window.days))

    @routes.get("/team")
    async def team(request: Request) -> Response:
        window, caller = _query(_Window, request), request.state.caller
        found = await reviews().team(window.model, window.days)
        shown = [
            one for one in found.reviewers if caller.role >= Role.ADMIN or one.name == caller.name
        ]
        return _json(vars(found) | {"reviewers": shown})

    @routes.get("/capacity")
    async def capacity(request: Request) -> Response:
        asked = _query(_Capacity, request)
        model = parts.catalog.models.get(asked.model or "")
        if model and "limit_seconds" not in asked.model_fields_set:
            asked.limit_seconds = model.review.time_limit_seconds
        return _json(await reviews().capacity(asked, asked.model, asked.days))

    @routes.get("/calibrations")
    async def calibrations(request: Request) -> Response:
        found = await reviews().calibrations(_query(_Model, request).model)
        return _json({"object": "list", "data": found})

    @routes.get("/records")
    async def records(request: Request) -> Response:
        await admin(request, "read records", request.url.query)
        page = _query(_Records, request)
        found = await reviews().records(**page.with_one_more())
        return _listing(found, page.limit)

    @routes.get("/access")
    async def accesses(request: Request) -> Response:
        await admin(request, "read access log", request.url.query)
        page = _query(_Accesses, request)
        found = await reviews().access.entries(**page.with_one_more())
        return _listing(found, page.limit)

    @routes.get("/seeds")
    async def seeds(request: Request) -> Response:
        await admin(request, "read seeds")
        found = [{"id": key} | seed.model_dump() for key, seed in (await reviews().seeds()).items()]
        return _json({"object": "list", "data": found})

    @routes.post("/seeds")
    async def add_seed(request: Request) -> Response:
        await admin(request, "add seed")
        return _json({"id": await reviews().add_seed(await body(Seed, request))}, 201)

    @routes.delete("/seeds/{seed}")
    async def remove_seed(request: Request, seed: str) -> Response:
        await admin(request, "remove seed", seed)
        if not await reviews().remove_seed(seed):
            raise Refusal(404, "seed_not_found", f"No seed {seed[:80]!r} was added.")
        return _json({"id": seed, "deleted": True})

    @routes.post("/erasures")
    async def erase(request: Request) -> Response:
        if request.state.caller.role < Role.ADMIN:
            await admin(request, "erase")
        return _json(await reviews().erase(request.state.caller.name, await body(Erasure, request)))

    return routes


def _listing(found: Sequence[Record | Access], limit: int) -> Response:
    shown = found[:limit]
    last = shown[-1].number if shown else None
    return _json({"object": "list", "data": shown, "last_id": last, "has_more": len(found) > limit})
