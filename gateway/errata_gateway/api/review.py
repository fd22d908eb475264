"""`/v1/review`: the queue, its statistics and its records, as JSON."""

from typing import Annotated, Any, Literal

from fastapi import Query, Request, Response
from pydantic import BaseModel, Field, StrictBool

from errata_gateway.api.guards import Api
from errata_gateway.history.access_log import Access
from errata_gateway.history.database import Page
from errata_gateway.review import Reviews, statistics, values
from errata_gateway.review.statistics import Plan
from errata_gateway.review.values import Decision, Erasure, Search, Seed, Word
from errata_gateway.services import Services
from errata_gateway.web.bodies import CountedResponse
from errata_gateway.web.errors import HttpError, history_off
from errata_gateway.web.replies import Deleted, Listing, Paged, Part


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


class Queue(Listing[values.Task]):
    waiting: int
    held: int
    leased: int
    oldest_seconds: float | None
    ages: list[statistics.Age]


class Leased(BaseModel):
    lease: values.Lease | None


class Released(BaseModel):
    id: str
    released: Literal[True]


class Added(BaseModel):
    id: str


def add(api: Api, services: Services) -> None:
    def reviews() -> Reviews:
        if services.reviews is None:
            raise history_off("review")
        return services.reviews

    def listing(page: Page[Any], key: str) -> Response:
        last = getattr(page[-1], key) if page else None
        shown = {"object": "list", "data": page, "last_id": last, "has_more": page.more}
        return CountedResponse(shown, services.memory)

    async def log(request: Request, action: str, subject: str = "") -> None:
        await reviews().access.record(request.state.caller.name, action, subject)

    @api.reviewer.get("/v1/review/queue")
    async def get_queue(request: Request, head: Annotated[QueueQuery, Query()]) -> Queue:
        """Counts, ages and the first tasks."""
        name = request.state.caller.name
        await log(request, "read queue", head.model or "")
        tasks = await reviews().tasks(name, head.model, head.limit)
        return Queue(data=tasks, **vars(await reviews().backlog(head.model, name)))

    @api.reviewer.post("/v1/review/leases")
    async def take_lease(request: Request, wanted: LeaseRequest) -> Leased:
        """Take a task."""
        found = await reviews().lease(request.state.caller.name, wanted.model, wanted.task)
        if wanted.task and not found:
            raise HttpError(409, "task_not_free", f"The task {wanted.task} is taken, or is gone.")
        return Leased(lease=found)

    @api.reviewer.get("/v1/review/leases", response_model=Part[values.Lease])
    async def list_leases(request: Request) -> Response:
        """The caller's oldest leases."""
        await log(request, "read leases")
        return listing(await reviews().leased(request.state.caller.name), "id")

    @api.reviewer.post("/v1/review/tasks/{task}/renew")
    async def renew_lease(request: Request, task: str, given: Renewal) -> Leased:
        """Keep a task for longer."""
        return Leased(lease=await reviews().renew(request.state.caller.name, task, given.token))

    @api.reviewer.post("/v1/review/tasks/{task}/release")
    async def release_lease(request: Request, task: str, given: Release) -> Released:
        """Put a task back."""
        await reviews().release(request.state.caller.name, task, given.token, skip=given.skip)
        return Released(id=task, released=True)

    @api.reviewer.post("/v1/review/tasks/{task}/decision")
    async def decide(request: Request, task: str, given: DecisionRequest) -> values.Receipt:
        """Approve, edit or reject a draft."""
        return await reviews().decide(request.state.caller.name, task, given.token, given)

    @api.reviewer.get("/v1/review/quality")
    async def get_quality(window: Annotated[Window, Query()]) -> statistics.Quality:
        """Traffic and released error."""
        return await reviews().quality(window.model, window.days)

    @api.reviewer.get("/v1/review/team")
    async def get_team(request: Request, window: Annotated[Window, Query()]) -> statistics.Team:
        """Agreement, time spent and catch rates."""
        return (await reviews().team(window.model, window.days)).seen_by(request.state.caller)

    @api.reviewer.get("/v1/review/capacity")
    async def get_capacity(asked: Annotated[CapacityQuery, Query()]) -> statistics.Capacity:
        """How many reviewers it takes."""
        model = services.cache.models.get(asked.model or "")
        if model and "limit_seconds" not in asked.model_fields_set:
            asked.limit_seconds = model.review.time_limit_seconds
        return await reviews().capacity(asked, asked.model, asked.days)

    @api.reviewer.get("/v1/review/calibrations")
    async def list_calibrations(
        query: Annotated[ModelQuery, Query()],
    ) -> Listing[values.Calibration]:
        """The fitted calibrations."""
        return Listing(data=await reviews().calibrations(query.model))

    @api.admin.get("/v1/review/records", response_model=Paged[values.Record])
    async def list_records(request: Request, query: Annotated[RecordsQuery, Query()]) -> Response:
        """Decided items."""
        await log(request, "read records", request.url.query)
        return listing(await reviews().records(**vars(query)), "number")

    @api.admin.get("/v1/review/access", response_model=Paged[Access])
    async def list_accesses(request: Request, query: Annotated[AccessQuery, Query()]) -> Response:
        """The access log, the newest first."""
        await log(request, "read access log", request.url.query)
        return listing(await reviews().access.entries(**vars(query)), "number")

    @api.admin.get("/v1/review/seeds", response_model=Paged[values.AddedSeed])
    async def list_seeds(request: Request, query: Annotated[SeedsQuery, Query()]) -> Response:
        """The seeds that were added."""
        await log(request, "read seeds")
        return listing(await reviews().seeds(**vars(query)), "id")

    @api.admin.post("/v1/review/seeds", status_code=201)
    async def add_seed(request: Request, seed: Seed) -> Added:
        """Add an answer that is known to be bad."""
        await log(request, "add seed")
        return Added(id=await reviews().add_seed(seed))

    @api.admin.delete("/v1/review/seeds/{seed}")
    async def remove_seed(request: Request, seed: str) -> Deleted:
        """Remove a seed."""
        await log(request, "remove seed", seed)
        if not await reviews().remove_seed(seed):
            raise HttpError(404, "seed_not_found", f"No seed {seed[:80]!r} was added.")
        return Deleted(id=seed)

    @api.admin.post("/v1/review/erasures/search")
    async def search_conversations(request: Request, search: Search) -> values.Found:
        """Find conversations to erase."""
        return await reviews().erasures.search(request.state.caller.name, search)

    @api.admin.post("/v1/review/erasures/preview")
    async def preview_erasure(request: Request, erasure: Erasure) -> values.Erased:
        """What an erasure would delete."""
        return await reviews().erasures.preview(request.state.caller.name, erasure)

    @api.admin.post("/v1/review/erasures")
    async def erase(request: Request, erasure: Erasure) -> values.Erased:
        """Erase conversations."""
        return await reviews().erasures.erase(request.state.caller.name, erasure)
