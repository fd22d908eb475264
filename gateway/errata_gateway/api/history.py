"""`/v1/history`."""

from typing import Annotated, Any, Literal
from urllib.parse import urlencode

from fastapi import Query, Request, Response
from pydantic import BaseModel, Field

from errata.resources.evidence import Evidence
from errata_gateway.api.guards import Api
from errata_gateway.history import History
from errata_gateway.history.access_log import AccessLog
from errata_gateway.protocols.request import Json
from errata_gateway.protocols.transcript import Choice
from errata_gateway.review.values import CompletionId, Given, UserId, Word, pseudonym
from errata_gateway.services import Services
from errata_gateway.web import bodies
from errata_gateway.web.errors import HttpError, history_off
from errata_gateway.web.keys import Caller, Role
from errata_gateway.web.replies import Paged

_Time = Annotated[float, Field(allow_inf_nan=False)]


class _Filters(BaseModel):
    owner: Word | None = None
    model: Word | None = None
    weights: Word | None = None
    repair: Word | None = None
    reason: Word | None = None
    request_id: Word | None = None


class HistoryQuery(_Filters):
    user: UserId | None = None
    limit: int = Field(default=20, ge=1, le=100)
    after: Word | None = None
    since: _Time | None = None
    until: _Time | None = None

    def for_log(self) -> str:
        given = self.model_dump(exclude_unset=True)
        return urlencode(given | ({"user": pseudonym(self.user)} if self.user else {}))


class _Completion(BaseModel):
    id: CompletionId


class Thinking(BaseModel):
    requested: bool | None
    effective: bool | None


class GivenFeedback(BaseModel):
    rating: Literal["up", "down"]
    note: str | None
    answer: str | None
    sender: str
    created: int
    repair: str | None
    evidence: Evidence | None = None


class Nearest(BaseModel):
    """The repair that a request came closest to, if the base answered it."""

    repair: str
    score: float


class HistoryEntry(BaseModel):
    """One completion in the history, which is sent as it is stored."""

    id: str
    request_id: str | None
    created: int
    owner: str
    user: str | None
    safety_identifier: str | None
    question: str | None
    model: str
    weights: str
    repair: str | None
    scope: str | None
    reason: str
    nearest: Nearest | None
    messages: list[Json] | None
    tools: Any
    thinking: Thinking
    answer: str
    reasoning: str
    tool_calls: list[Any]
    finish_reason: str | None
    other_choices: list[Choice]
    usage: Json | None
    unfit: str | None
    review: Given | None = None
    feedback: list[GivenFeedback]


def add(api: Api, services: Services) -> None:
    def history() -> History:
        if services.history is None:
            raise history_off("its entries")
        return services.history

    async def log_reading(caller: Caller, subject: str) -> None:
        if not caller.sees_only:
            await AccessLog(history()).record(caller.name, "read history", subject)

    @api.client.get("/v1/history", response_model=Paged[HistoryEntry])
    async def list_history(request: Request, page: Annotated[HistoryQuery, Query()]) -> Response:
        """Completions, the newest first; not for the shared client key."""
        caller: Caller = request.state.caller
        _require_own_key(caller)
        own = caller.sees_only
        if own and page.owner not in (None, own):
            caller.require(Role.REVIEWER)
        equal = page.model_dump(include=set(_Filters.model_fields), exclude_none=True)
        equal |= {"owner": own} if own else {}
        rest = page.model_dump(exclude=set(_Filters.model_fields))
        await history().catch_up()
        await log_reading(caller, page.for_log())
        found = await history().query(lambda database: database.entries(equal, sender=own, **rest))
        last = found[-1]["id"] if found else None
        listing = {"object": "list", "data": found, "last_id": last, "has_more": found.more}
        return bodies.CountedResponse(listing, services.memory)

    @api.client.get("/v1/history/{completion}", response_model=HistoryEntry)
    async def get_entry(request: Request, completion: str) -> Response:
        """One completion."""
        completion = bodies.validate(_Completion, {"id": completion}).id
        await log_reading(request.state.caller, completion)
        found = await history().find(completion, request.state.caller.sees_only)
        return bodies.CountedResponse(found, services.memory)


def _require_own_key(caller: Caller) -> None:
    """Refuses the shared client key, which may read only the entries whose ids it was given."""
    if caller.role is Role.CLIENT and caller.application is None:
        message = (
            "The shared client key cannot list the history, since other applications may hold it. "
            "Fetch an entry with GET /v1/history/ID, or give this application its own key, "
            "such as client-shop."
        )
        raise HttpError(403, "named_key_required", message)
