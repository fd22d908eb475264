"""`/v1/history` and `/v1/feedback`."""

import time
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Request, Response
from pydantic import BaseModel, BeforeValidator, Field

from errata.resources import RepairRequestSpec, is_blank
from errata.resources.common import Answer, Note
from errata_gateway.history import History
from errata_gateway.history.database import Feedback
from errata_gateway.repairs.feedback import spec_for
from errata_gateway.review.values import Word
from errata_gateway.services import Services
from errata_gateway.web import bodies
from errata_gateway.web.errors import HttpError
from errata_gateway.web.keys import Caller, Role
from errata_gateway.web.limits import Rate

# How long a reply waits for the Kubernetes API. The flag is stored by then.
_PATIENCE_SECONDS = 2


def _unless_blank(text: object) -> object:
    """A form sends a field that was left empty."""
    if not isinstance(text, str):
        return text
    return None if is_blank(text) else text.strip()


_Optional = BeforeValidator(_unless_blank)


class Rating(BaseModel):
    completion_id: Word
    rating: Literal["up", "down"]
    note: Annotated[Note | None, _Optional] = None
    answer: Annotated[Answer | None, _Optional] = None


class _Filters(BaseModel):
    owner: Word | None = None
    model: Word | None = None
    weights: Word | None = None
    repair: Word | None = None
    reason: Word | None = None
    request_id: Word | None = None


class HistoryQuery(_Filters):
    limit: int = Field(default=20, ge=1, le=100)
    after: Word | None = None
    since: float | None = Field(default=None, allow_inf_nan=False)


class _Completion(BaseModel):
    id: Word


def router(services: Services) -> APIRouter:
    routes = APIRouter(prefix="/v1")
    rate = Rate(services.settings.feedback_per_minute, "ratings")

    def history() -> History:
        if services.history is None:
            message = "History is turned off, and feedback with it. Use POST /v1/repairs."
            raise HttpError(404, "history_off", message)
        return services.history

    async def log_reading(request: Request, subject: str) -> None:
        if services.reviews and not _own(caller := request.state.caller):
            await services.reviews.access.record(caller.name, "read history", subject)

    @routes.get("/history")
    async def list_history(request: Request) -> Response:
        page, own = bodies.query(HistoryQuery, request), _own(request.state.caller)
        if own and page.owner not in (None, own):
            request.state.caller.require(Role.REVIEWER)
        page.owner = own or page.owner
        equal = page.model_dump(include=set(_Filters.model_fields), exclude_none=True)
        await history().catch_up()
        await log_reading(request, request.url.query)
        found = await history().query(
            lambda database: database.entries(
                equal, limit=page.limit, after=page.after, since=page.since, sender=own
            )
        )
        last = found[-1]["id"] if found else None
        listing = {"object": "list", "data": found, "last_id": last, "has_more": found.more}
        return bodies.Counted(listing, services.memory)

    @routes.get("/history/{completion}")
    async def get_entry(request: Request, completion: str) -> Response:
        bodies.validate(_Completion, {"id": completion})
        await log_reading(request, completion)
        found = await history().find(completion, _own(request.state.caller))
        return bodies.Counted(found, services.memory)

    @routes.post("/feedback")
    async def give_feedback(request: Request, response: Response) -> dict[str, Any]:
        caller: Caller = request.state.caller
        rate.spend(caller.name)
        rating = await bodies.given(Rating, request, services.memory)
        entry = await history().find(rating.completion_id, _own(caller))
        spec = None
        if rating.rating == "down":
            approved = caller.role >= Role.REVIEWER
            spec = spec_for(entry, rating.answer, rating.note, approved=approved)
        own = [each["repair"] for each in entry["feedback"] if each["sender"] == caller.name]
        del entry  # It can take megabytes, and many requests may wait below.
        given = Feedback(
            completion=rating.completion_id,
            sender=caller.name,
            created=time.time(),
            document=rating.model_dump_json(exclude={"completion_id"}),
            queued=spec.model_dump_json() if isinstance(spec, RepairRequestSpec) else None,
        )
        stored = await history().query(lambda database: database.give(given))
        if stored.queued:
            stored = await services.feedback_repairs.deliver(history(), stored, _PATIENCE_SECONDS)

        status, message, repair = "recorded", "The rating is stored.", stored.repair
        if repair:
            status, message = "flagged", f"It went into the RepairRequest {repair}."
        elif stored.queued:
            status, response.status_code = "queued", 202
            message += " Its RepairRequest is made as soon as it can be."
        elif spec:
            status, why = "unfit", spec if isinstance(spec, str) else "refused by Kubernetes"
            message += f" This completion cannot be flagged for training: {why}."
        for earlier in own:
            if earlier != repair and earlier in services.cache.requests:
                message += f" The earlier rating's RepairRequest {earlier} remains."
        return rating.model_dump() | {"status": status, "repair": repair, "message": message}

    return routes


def _own(caller: Caller) -> str | None:
    """The one owner whose history the caller may see, or None for everyone's."""
    return caller.name if caller.role < Role.REVIEWER else None
