"""`/v1/repairs` and `/v1/revisions`: the resources, for those without kubectl."""

import heapq
from collections import Counter
from collections.abc import Mapping
from typing import Annotated, Any, TypeVar

from fastapi import APIRouter, Request, Response
from pydantic import Field, StrictBool, create_model

from errata.repair.approving import Approval
from errata.repair.rows import MOST_ROWS, Row
from errata.resources import (
    AdapterRevision,
    Model,
    RepairPhase,
    RepairRequest,
    RepairRequestSpec,
)
from errata.resources.common import Question
from errata_gateway.repairs import batches
from errata_gateway.services import Services
from errata_gateway.web import bodies

MOST_NAMES = 100_000
MOST_LISTED = 500

_R = TypeVar("_R", RepairRequest, AdapterRevision)


class Batch(Model):
    # Every error takes memory, and only the first few are shown.
    rows: list[Row] = Field(max_length=MOST_ROWS, fail_fast=True)
    dry_run: StrictBool = False


class Versioned(Model):
    version: str | None = None
    """The `metadata.resourceVersion` that was read. If it has changed since, nothing is written."""


_OPTIONAL_SPEC: dict[str, Any] = {
    name: (Annotated[field.annotation, *field.metadata, Field()] | None, None)
    for name, field in RepairRequestSpec.model_fields.items()
}
Edit = create_model(
    "Edit",
    __base__=Versioned,
    __doc__="The fields of the spec to change. A null gives one its default.",
    **_OPTIONAL_SPEC,
)


class Wording(Model):
    question: Question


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
    """For reviewers. The service says what takes an admin."""
    routes = APIRouter(prefix="/v1")
    cache, repairs, engines = services.cache, services.repairs, services.engines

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
        repair, created = await repairs.submit(request.state.caller, spec)
        response.status_code = 201 if created else 200
        return await shown(repair, {})

    @routes.post("/repairs/batch")
    async def take_batch(request: Request) -> dict[str, Any]:
        given = await bodies.given(Batch, request, services.memory)
        batch = batches.Batch(repairs, cache, request.state.caller, given.rows)
        results = await (batch.rehearse() if given.dry_run else batch.take())
        data = [
            {name: value for name, value in result.model_dump().items() if value is not None}
            for result in results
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
    async def list_repairs(request: Request) -> Response:
        page, more = bodies.query(PageQuery, request).of(cache.requests)
        loaded: dict[str, bool] = {}
        data = [await shown(repair, loaded) for repair in page]
        return bodies.Json({"object": "list", "data": data, "has_more": more})

    @routes.get("/repairs/{name}")
    async def get_repair(name: str) -> dict[str, Any]:
        return await shown(repairs.named(name), {})

    @routes.patch("/repairs/{name}")
    async def edit_repair(request: Request, name: str) -> dict[str, Any]:
        given = await bodies.given(Edit, request, services.memory)
        changes = given.model_dump(exclude_unset=True, exclude={"version"})
        return await shown(
            await repairs.edit(request.state.caller, name, changes, given.version), {}
        )

    @routes.post("/repairs/{name}/approve")
    async def approve_repair(request: Request, name: str) -> dict[str, Any]:
        given = await bodies.given(Approval, request, services.memory)
        return await shown(await repairs.approve(request.state.caller, name, given), {})

    @routes.post("/repairs/{name}/decline")
    async def decline_repair(request: Request, name: str) -> dict[str, Any]:
        given = await bodies.given(Versioned, request, services.memory)
        return await shown(await repairs.decline(request.state.caller, name, given.version), {})

    @routes.post("/repairs/{name}/wordings")
    async def add_wording(request: Request, name: str) -> dict[str, Any]:
        question = (await bodies.given(Wording, request, services.memory)).question
        return await shown(await repairs.add_wording(request.state.caller, name, question), {})

    @routes.post("/repairs/{name}/exclusions")
    async def bar_question(request: Request, name: str) -> dict[str, Any]:
        question = (await bodies.given(Wording, request, services.memory)).question
        return await shown(await repairs.bar_question(request.state.caller, name, question), {})

    @routes.post("/repairs/{name}/withdraw")
    async def withdraw_repair(request: Request, name: str) -> dict[str, Any]:
        given = await bodies.given(Versioned, request, services.memory)
        repair = await repairs.withdraw(request.state.caller, name, given.version)
        return await shown(repair, {}) | {"instead": repairs.instead(repair).model_dump()}

    @routes.post("/repairs/{name}/restore")
    async def restore_repair(request: Request, name: str) -> dict[str, Any]:
        return await shown(await repairs.restore(request.state.caller, name), {})

    @routes.delete("/repairs/{name}")
    async def delete_repair(request: Request, name: str) -> dict[str, Any]:
        repair = repairs.named(name)
        await repairs.delete(request.state.caller, name)
        instead = repairs.instead(repair, deleted=True)
        return {"id": name, "deleted": True, "instead": instead.model_dump()}

    @routes.get("/revisions")
    async def list_revisions(request: Request) -> Response:
        page, more = bodies.query(PageQuery, request).of(cache.revisions)
        data = [revision.document() for revision in page]
        return bodies.Json({"object": "list", "data": data, "has_more": more})

    @routes.get("/revisions/{name}")
    async def get_revision(name: str) -> dict[str, Any]:
        return repairs.revision_named(name).document()

    @routes.post("/revisions/{name}/withdraw")
    async def withdraw_revision(request: Request, name: str) -> dict[str, Any]:
        return (await repairs.withdraw_revision(request.state.caller, name)).document()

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
