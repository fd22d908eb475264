"""`/v1/history`."""

from typing import Annotated
from urllib.parse import urlencode

from fastapi import APIRouter, Request, Response
from pydantic import BaseModel, Field

from errata_gateway.history import History
from errata_gateway.history.access_log import AccessLog
from errata_gateway.review.values import CompletionId, UserId, Word, pseudonym
from errata_gateway.services import Services
from errata_gateway.web import bodies
from errata_gateway.web.errors import HttpError, history_off
from errata_gateway.web.keys import Caller, Role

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


def router(services: Services) -> APIRouter:
    routes = APIRouter(prefix="/v1/history")

    def history() -> History:
        if services.history is None:
            raise history_off("its entries")
        return services.history

    async def log_reading(caller: Caller, subject: str) -> None:
        if not caller.sees_only:
            await AccessLog(history()).record(caller.name, "read history", subject)

    @routes.get("")
    async def list_history(request: Request) -> Response:
        caller: Caller = request.state.caller
        _require_own_key(caller)
        page, own = bodies.query(HistoryQuery, request), caller.sees_only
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
        return bodies.Counted(listing, services.memory)

    @routes.get("/{completion}")
    async def get_entry(request: Request, completion: str) -> Response:
        completion = bodies.validate(_Completion, {"id": completion}).id
        await log_reading(request.state.caller, completion)
        found = await history().find(completion, request.state.caller.sees_only)
        return bodies.Counted(found, services.memory)

    return routes


def _require_own_key(caller: Caller) -> None:
    """Whoever holds the shared key may read only the entries whose random ids they were given."""
    if caller.role is Role.CLIENT and caller.application is None:
        message = (
            "The shared client key cannot list the history, since other applications may hold it. "
            "Fetch an entry with GET /v1/history/ID, or give this application its own key, "
            "such as client-shop."
        )
        raise HttpError(403, "named_key_required", message)
