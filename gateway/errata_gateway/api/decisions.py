"""`/v1/models/{name}/decisions`: what may be trained on, for admins and the tuning steps."""

import secrets
from datetime import UTC, datetime
from typing import Annotated, Any

import orjson
import sqlalchemy as sa
from fastapi import Query, Request, Response
from pydantic import AwareDatetime, BaseModel, Field

from errata.dataset import Decision, Page
from errata.engines.endpoint import Json
from errata.resources.tuning import TuningPhase
from errata_gateway.api.guards import Api
from errata_gateway.api.tuning import require_trainable
from errata_gateway.history.access_log import AccessLog
from errata_gateway.history.database import Database
from errata_gateway.history.tables import decisions, items, texts
from errata_gateway.protocols.transcript import join_tool_calls
from errata_gateway.services import Services
from errata_gateway.web import bodies
from errata_gateway.web.errors import HttpError, history_off
from errata_gateway.web.keys import Role, hashed

_PAGE = 100


class DecisionsQuery(BaseModel):
    after: int = Field(default=0, ge=0, lt=2**63)
    until: AwareDatetime = Field(default_factory=lambda: datetime.now(UTC))


def add(api: Api, services: Services) -> None:
    find = services.cache.model_named
    key = services.settings.tuning_key

    def is_tuning_step(request: Request) -> bool:
        """Whether the request comes from a tuning step, which needs no caller's key.

        The tuning key opens this route alone, and only while a round has a step that reads.
        """
        given, name = request.headers.get("authorization", ""), request.path_params["name"]
        if not (key and secrets.compare_digest(hashed(given), hashed(f"Bearer {key}"))):
            return False
        round_ = find(name).status.tuning
        if not round_ or round_.phase not in (TuningPhase.TRAINING, TuningPhase.COMPARING):
            raise HttpError(403, "not_tuning", f"No round of {name} is training or comparing.")
        return True

    routes = api.router(Role.ADMIN, exempt=is_tuning_step)

    @routes.get("/v1/models/{name}/decisions", response_model=Page)
    async def list_decisions(
        request: Request, name: str, query: Annotated[DecisionsQuery, Query()]
    ) -> Response:
        """Reviewers' decisions that may be trained on."""
        actor = request.state.caller.name if hasattr(request.state, "caller") else "tuning"
        require_trainable(find(name))
        if services.history is None or services.reviews is None:
            raise history_off("review")
        await AccessLog(services.history).record(actor, "read decisions", name)
        await services.reviews.sort_old_audits()
        page = await services.history.query(lambda database: _page(database, name, query))
        return bodies.CountedResponse(orjson.Fragment(page), services.memory)


def _page(database: Database, model: str, query: DecisionsQuery) -> str:
    """Returns one page of a model's decisions as JSON.

    An answer that was reviewed twice gives two decisions. A seeded task has no item, so the join
    leaves it out.
    """
    made = decisions.c
    # Wrapping the columns in expressions keeps the database from using their indexes, so that it
    # walks the primary key and sorts nothing.
    wanted = made.model.concat("") == model, made.created + 0 <= query.until.timestamp()
    chosen = (
        sa.select(made.number, made.verdict, made.reasons, made.document)
        .add_columns(items.c.completion, items.c.created, texts.c.document.label("entry"))
        .select_from(decisions.join(items).join(texts))
        .where(made.number > query.after, *wanted, items.c.trainable)
        .order_by(made.number)
    )
    rows = database.page(chosen, _PAGE, lambda row: row)
    last = str(rows[-1].number) if rows.more else None
    return Page(data=list(map(_decision, rows)), until=query.until, next=last).model_dump_json()


def _decision(row: sa.Row[Any]) -> Decision:
    entry = orjson.loads(row.entry)
    tools = entry.get("tools")
    return Decision(
        id=row.completion,
        answered_at=datetime.fromtimestamp(row.created, UTC),
        messages=entry["messages"] or [],
        tools=[tool for tool in tools if type(tool) is dict] if type(tools) is list else [],
        draft={"content": entry["answer"], "tool_calls": _whole(entry["tool_calls"])},
        truncated=entry["finish_reason"] in (None, "length"),
        decision=row.verdict,
        final=orjson.loads(row.document).get("text"),
        reasons=row.reasons.split(",") if row.reasons else [],
    )


def _whole(fragments: list[Json]) -> list[Json]:
    return [
        {"id": call.id, "function": {"name": call.name, "arguments": call.arguments}}
        for call in join_tool_calls(fragments)
    ]
