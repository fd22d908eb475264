"""`/v1/repairs/{name}/usage`, `/v1/usage`, `/v1/near-matches` and `/v1/flagged`."""

from datetime import UTC, datetime
from typing import Annotated, Literal

from fastapi import Query, Request
from pydantic import BaseModel, ConfigDict, Field
from pydantic.alias_generators import to_camel

from errata_gateway.api.guards import Api
from errata_gateway.history.access_log import AccessLog
from errata_gateway.repairs import usage
from errata_gateway.review.values import Word
from errata_gateway.services import Services
from errata_gateway.web.bodies import JsonResponse
from errata_gateway.web.replies import Listing


class _Reply(BaseModel):
    model_config = ConfigDict(
        alias_generator=to_camel, validate_by_name=True, serialize_by_alias=True
    )


class RepairUse(_Reply):
    name: str
    hits: int
    last_hit: datetime | None


class Match(_Reply):
    repair: str
    question: str
    count: int
    last_asked: datetime
    score: float | None
    reason: str


class RepairUsage(RepairUse):
    partial: bool = Field(description="With the history off, the hits are one gateway's own.")
    near_matches: list[Match]
    rewordings: list[Match] = Field(description="The other wordings that did reach the repair.")


class Uses(_Reply):
    object: Literal["list"]
    data: list[RepairUse]
    partial: bool


class Flagged(_Reply):
    model: str
    question: str
    count: int
    last_flagged: datetime
    notes: list[str]
    answers: list[str]
    applications: list[str]
    reply: str
    completion: str
    waiting: list[str]


class LimitQuery(BaseModel):
    limit: int = Field(default=50, ge=1, le=200)


class FlaggedQuery(LimitQuery):
    model: Word | None = None


class MatchesQuery(FlaggedQuery):
    routed: bool = False


class UsageQuery(BaseModel):
    model: Word | None = None
    names: str | None = Field(default=None, description="With commas between. By default, all.")


def add(api: Api, services: Services) -> None:
    async def log_reading(request: Request, action: str, subject: str | None) -> None:
        if services.history:
            name = request.state.caller.name
            await AccessLog(services.history).record(name, action, subject or "")

    @api.reviewer.get("/v1/repairs/{name}/usage", response_model=RepairUsage)
    async def get_usage(
        request: Request, name: str, wanted: Annotated[LimitQuery, Query()]
    ) -> JsonResponse:
        """A repair's hits, near matches and rewordings."""
        repair, limit = services.repairs.named(name), wanted.limit
        await log_reading(request, "read near matches", name)
        near = await services.usage.matches(repair, limit=limit)
        routed = await services.usage.matches(repair, routed=True, limit=limit)
        return JsonResponse(
            _use(name, (await services.usage.of([repair]))[name])
            | {"partial": services.usage.partial}
            | {"nearMatches": list(map(_match, near)), "rewordings": list(map(_match, routed))}
        )

    @api.reviewer.get("/v1/usage", response_model=Uses)
    async def list_usage(wanted: Annotated[UsageQuery, Query()]) -> JsonResponse:
        """Repairs' hits, the most used first."""
        held = services.cache.requests
        names = held if wanted.names is None else wanted.names.split(",")
        requests = (held[name] for name in names if name in held)
        uses = await services.usage.of(
            repair for repair in requests if wanted.model in (None, repair.spec.model)
        )
        ranked = sorted(uses, key=lambda name: (-uses[name].hits, name))
        data = [_use(name, uses[name]) for name in ranked]
        return JsonResponse({"object": "list", "data": data, "partial": services.usage.partial})

    @api.reviewer.get("/v1/near-matches", response_model=Listing[Match])
    async def list_near_matches(
        request: Request, wanted: Annotated[MatchesQuery, Query()]
    ) -> JsonResponse:
        """Questions that almost reached a repair."""
        await log_reading(request, "read near matches", wanted.model)
        found = await services.usage.matches(**vars(wanted))
        return JsonResponse({"object": "list", "data": list(map(_match, found))})

    @api.reviewer.get("/v1/flagged", response_model=Listing[Flagged])
    async def list_flagged(
        request: Request, wanted: Annotated[FlaggedQuery, Query()]
    ) -> JsonResponse:
        """The most flagged questions that have no repair."""
        await log_reading(request, "read flagged questions", wanted.model)
        found = await services.usage.flagged(wanted.model, wanted.limit)
        data = list(map(_flagged, found))
        return JsonResponse({"object": "list", "data": data})


def _time(seconds: float) -> str:
    return f"{datetime.fromtimestamp(seconds, UTC):%Y-%m-%dT%H:%M:%SZ}"


def _use(name: str, use: usage.Use) -> dict[str, object]:
    """Builds a `RepairUse` as a plain dict, for speed: a list can have tens of thousands."""
    return {"name": name, "hits": use.hits, "lastHit": use.last_hit and _time(use.last_hit)}


def _match(match: usage.Match) -> Match:
    return Match.model_validate(vars(match) | {"last_asked": _time(match.last_asked)})


def _flagged(row: usage.Flagged) -> Flagged:
    return Flagged.model_validate(vars(row) | {"last_flagged": _time(row.last_flagged)})
