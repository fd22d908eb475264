"""`/v1/repairs` and `/v1/revisions`: the resources, for those without kubectl."""

import heapq
import secrets
from collections import Counter
from collections.abc import Mapping
from typing import Any, TypeVar

from fastapi import APIRouter, Request, Response
from pydantic import Field, StrictBool

from errata.approval import waits
from errata.claims import MOST_ROWS, Row, repeated
from errata.resources import (
    AdapterRevision,
    Metadata,
    Model,
    RepairPhase,
    RepairRequest,
    RepairRequestSpec,
)
from errata_gateway.repairs import approval
from errata_gateway.repairs.batches import Batches
from errata_gateway.repairs.rollback import withdraw
from errata_gateway.services import Services
from errata_gateway.web import bodies
from errata_gateway.web.errors import HttpError
from errata_gateway.web.keys import Role

MOST_NAMES = 100_000
MOST_LISTED = 500

_R = TypeVar("_R", RepairRequest, AdapterRevision)


class Batch(Model):
    # Every error takes memory, and only the first few are shown.
    rows: list[Row] = Field(max_length=MOST_ROWS, fail_fast=True)
    dry_run: StrictBool = False


class Names(Model):
    names: list[str] = Field(max_length=MOST_NAMES, fail_fast=True)


class PageQuery(Model):
    model: str | None = None
    after: str = ""
    limit: int = Field(default=MOST_LISTED, ge=1, le=MOST_LISTED)

    def of(self, resources: Mapping[str, _R]) -> tuple[list[_R], bool]:
        """In the order of their names, and whether there are more."""
        found = [
            name
            for name, each in resources.items()
            if name > self.after and self.model in (None, each.spec.model)
        ]
        first = heapq.nsmallest(self.limit, found)
        return [resources[name] for name in first], len(first) < len(found)


def router(services: Services) -> APIRouter:
    """For reviewers. Undoing what has been approved takes an admin."""
    routes = APIRouter(prefix="/v1")
    cache, writer, engines = services.cache, services.writer, services.engines
    batches = Batches(cache, writer)

    def repair_named(name: str) -> RepairRequest:
        if name not in cache.requests:
            raise HttpError(404, "repair_not_found", f"There is no repair named {name!r}.")
        return cache.requests[name]

    def revision_named(name: str) -> AdapterRevision:
        if name not in cache.revisions:
            raise HttpError(404, "revision_not_found", f"There is no revision named {name!r}.")
        return cache.revisions[name]

    async def as_served(request: RepairRequest, loaded: dict[str, bool]) -> RepairRequest:
        """Accepted only once this gateway would route it, so that asking at once is safe."""
        if request.phase is not RepairPhase.ACCEPTED:
            return request
        model, route = cache.models.get(request.spec.model), cache.route_of(request)
        if model and route and route.repair.request == request.version:
            if route.digest not in loaded:
                loaded[route.digest] = await engines.has_adapter(model, route.digest)
            if loaded[route.digest]:
                return request
        return _not_live(request)

    async def shown(request: RepairRequest, loaded: dict[str, bool]) -> dict[str, Any]:
        return (await as_served(request, loaded)).document()

    @routes.post("/repairs", status_code=201)
    async def create_repair(request: Request, response: Response) -> dict[str, Any]:
        spec = await bodies.given(RepairRequestSpec, request, services.memory)
        # Clients retry, and the same repair twice would only be Skipped.
        if existing := repeated(spec, cache.asking(spec.model, spec.question)):
            response.status_code = 200
            return await shown(existing, {})
        name = f"{spec.model}-{secrets.token_hex(5)}"
        created = await writer.create_repair(RepairRequest(metadata=Metadata(name=name), spec=spec))
        if name not in cache.requests:
            cache.put(created)
        return created.document()

    @routes.post("/repairs/batch")
    async def take_batch(request: Request) -> dict[str, Any]:
        batch = await bodies.given(Batch, request, services.memory)
        data = [
            {"change": "refused", "message": str(result)}
            if isinstance(result, HttpError)
            else {"change": result[0], "name": result[1]}
            for result in await batches.take(batch.rows, dry_run=batch.dry_run)
        ]
        return {"object": "list", "data": data}

    @routes.post("/repairs/progress")
    async def report_progress(request: Request) -> dict[str, Any]:
        """Those that have come to rest by name, and only a count of the others."""
        asked = await bodies.given(Names, request, services.memory)
        loaded: dict[str, bool] = {}
        settled, missing, waiting = {}, [], Counter[str]()
        for name in asked.names:
            if name not in cache.requests:
                missing.append(name)
                continue
            repair = await as_served(cache.requests[name], loaded)
            phase, reason = repair.phase, repair.status.reason
            if phase and (phase.finished or phase is RepairPhase.AWAITING_APPROVAL):
                settled[name] = {"phase": phase, "reason": reason, "message": repair.status.message}
            elif phase and reason and reason != phase:
                waiting[f"{phase} ({reason})"] += 1
            else:
                waiting[phase or RepairPhase.PENDING] += 1
        return {"settled": settled, "missing": missing, "waiting": waiting}

    @routes.get("/repairs")
    async def list_repairs(request: Request) -> dict[str, Any]:
        page, more = bodies.query(PageQuery, request).of(cache.requests)
        loaded: dict[str, bool] = {}
        data = [await shown(each, loaded) for each in page]
        return {"object": "list", "data": data, "has_more": more}

    @routes.get("/repairs/{name}")
    async def get_repair(name: str) -> dict[str, Any]:
        return await shown(repair_named(name), {})

    @routes.post("/repairs/{name}/approve")
    async def approve_repair(request: Request, name: str) -> dict[str, Any]:
        given = await bodies.given(approval.Approval, request, services.memory)
        repair = repair_named(name)
        answer, lookup = approval.terms(repair, given, cache.models.get(repair.spec.model))
        return await shown(await writer.approve(repair, answer, lookup), {})

    @routes.delete("/repairs/{name}")
    async def delete_repair(request: Request, name: str) -> dict[str, Any]:
        repair, caller = repair_named(name), request.state.caller
        fruitless = repair.phase and repair.phase.unsuccessful and repair.answer is None
        # An edited request can wait while its earlier answer is served.
        if cache.route_of(repair) or not (waits(repair) or fruitless):
            caller.require(Role.ADMIN)
        await writer.delete_repair(repair, only_unchanged=caller.role < Role.ADMIN)
        return {"id": name, "deleted": True}

    @routes.get("/revisions")
    async def list_revisions(request: Request) -> dict[str, Any]:
        page, more = bodies.query(PageQuery, request).of(cache.revisions)
        return {"object": "list", "data": [each.document() for each in page], "has_more": more}

    @routes.get("/revisions/{name}")
    async def get_revision(name: str) -> dict[str, Any]:
        return revision_named(name).document()

    @routes.post("/revisions/{name}/withdraw")
    async def withdraw_revision(request: Request, name: str) -> dict[str, Any]:
        request.state.caller.require(Role.ADMIN)
        return (await withdraw(cache, writer, revision_named(name))).document()

    return routes


def _not_live(request: RepairRequest) -> RepairRequest:
    shown = request.model_copy(deep=True)
    status = shown.status
    status.phase, status.reason = RepairPhase.VALIDATING, "RouteNotLive"
    status.message = (
        "It was accepted, but this gateway cannot send its question to the adapter now."
    )
    for condition in status.conditions:
        condition.status = "Unknown" if condition.type == "Accepted" else "False"
        condition.reason, condition.message = status.reason, status.message
    return shown
