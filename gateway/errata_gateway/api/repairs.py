"""`/v1/repairs`, `/v1/revisions` and `/v1/status`: the resources, for those without kubectl."""

import heapq
from collections import Counter
from collections.abc import Mapping
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

from fastapi import Query, Request, Response
from pydantic import BaseModel, Field, StrictBool, create_model

from errata.repair.approving import Approval
from errata.repair.overview import Overview, overview
from errata.repair.rows import MOST_ROWS, Row
from errata.repair.serving import Instead, Serving
from errata.resources import (
    AdapterRevision,
    Model,
    RepairPhase,
    RepairRequest,
    RepairRequestSpec,
)
from errata.resources.common import Question
from errata.resources.reasons import Reason
from errata_gateway.api.guards import Api
from errata_gateway.repairs import batches
from errata_gateway.services import Services
from errata_gateway.web import bodies, operations
from errata_gateway.web.replies import Deleted, Listing, Part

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
if TYPE_CHECKING:
    Edit = Versioned
else:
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
        """Returns this page of the resources, ordered by name, and whether more follow."""
        found = [
            name
            for name, resource in resources.items()
            if name > self.after and self.model in (None, resource.spec.model)
        ]
        first = heapq.nsmallest(self.limit, found)
        return [resources[name] for name in first], len(first) < len(found)


class StatusQuery(Model):
    model: str | None = None
    limit: int | None = Field(default=None, ge=0)
    """The most repairs to list. By default, all."""


class ServingQuery(Model):
    deleted: bool = False
    """Says what answers once the repair is deleted, and not once it is withdrawn."""
    along_with: str = ""
    """Other repairs that are deleted with it, with commas between their names."""


class WithdrawnRepair(RepairRequest):
    instead: Instead


class DeletedRepair(Deleted):
    instead: Instead


class Settled(BaseModel):
    phase: RepairPhase
    reason: str | None
    message: str | None


class Progress(BaseModel):
    settled: dict[str, Settled]
    missing: list[str]
    waiting: dict[str, int]


def add(api: Api, services: Services) -> None:
    cache, repairs, engines = services.cache, services.repairs, services.engines

    async def as_served(request: RepairRequest, loaded: dict[str, bool]) -> RepairRequest:
        """Returns the request with the phase Accepted only if this gateway would route it now.

        A caller who sees Accepted can therefore ask the question at once. `loaded` remembers, by
        digest, which adapters the engines have.
        """
        if request.phase is not RepairPhase.ACCEPTED:
            return request
        model, route = cache.models.get(request.spec.model), cache.route_of(request)
        if model and route and route.repair.request == request.version:
            if route.digest not in loaded:
                loaded[route.digest] = await engines.has_adapter(model, route.digest)
            if loaded[route.digest]:
                return request
        return _not_live(request)

    @api.reviewer.post(
        "/v1/repairs",
        status_code=201,
        response_model=RepairRequest,
        responses={200: {"model": RepairRequest}},
    )
    async def create_repair(request: Request, spec: RepairRequestSpec) -> Response:
        """Make a repair, unless it exists."""
        repair, created = await repairs.submit(request.state.caller, spec)
        return operations.reply(await as_served(repair, {}), 201 if created else 200)

    @api.reviewer.post("/v1/repairs/batch", response_model=Listing[batches.RowResult])
    async def import_repairs(request: Request, given: Batch) -> dict[str, Any]:
        """Make many repairs."""
        batch = batches.BatchImport(repairs, cache, request.state.caller, given.rows)
        results = await (batch.dry_run() if given.dry_run else batch.apply())
        data = [
            {name: value for name, value in result.model_dump().items() if value is not None}
            for result in results
        ]
        return {"object": "list", "data": data}

    @api.reviewer.post("/v1/repairs/progress", response_model=Progress)
    async def report_progress(asked: Names) -> dict[str, Any]:
        """Report the progress of many repairs.

        Those that are finished or wait for approval are listed by name. The others are counted.
        """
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

    @api.reviewer.get("/v1/repairs", response_model=Part[RepairRequest])
    async def list_repairs(query: Annotated[PageQuery, Query()]) -> Response:
        """Repairs, in the order of their names."""
        page, more = query.of(cache.requests)
        loaded: dict[str, bool] = {}
        data = [(await as_served(repair, loaded)).document() for repair in page]
        return bodies.JsonResponse({"object": "list", "data": data, "has_more": more})

    @api.reviewer.get("/v1/repairs/{name}")
    async def get_repair(name: str) -> RepairRequest:
        """One repair."""
        return await as_served(repairs.named(name), {})

    @api.reviewer.patch("/v1/repairs/{name}")
    async def edit_repair(request: Request, name: str, given: Edit) -> RepairRequest:
        """Change a repair's spec."""
        changes = given.model_dump(exclude_unset=True, exclude={"version"})
        return await as_served(
            await repairs.edit(request.state.caller, name, changes, given.version), {}
        )

    @api.reviewer.post("/v1/repairs/{name}/approve")
    async def approve_repair(request: Request, name: str, given: Approval) -> RepairRequest:
        """Approve a repair."""
        return await as_served(await repairs.approve(request.state.caller, name, given), {})

    @api.reviewer.post("/v1/repairs/{name}/decline")
    async def decline_repair(request: Request, name: str, given: Versioned) -> RepairRequest:
        """Set a waiting repair aside."""
        return await as_served(await repairs.decline(request.state.caller, name, given.version), {})

    @api.reviewer.post("/v1/repairs/{name}/wordings")
    async def add_wording(request: Request, name: str, given: Wording) -> RepairRequest:
        """Add another wording of a repair's question."""
        return await as_served(
            await repairs.add_wording(request.state.caller, name, given.question), {}
        )

    @api.reviewer.post("/v1/repairs/{name}/exclusions")
    async def bar_question(request: Request, name: str, given: Wording) -> RepairRequest:
        """Keep a question from reaching a repair."""
        return await as_served(
            await repairs.bar_question(request.state.caller, name, given.question), {}
        )

    @api.admin.post("/v1/repairs/{name}/withdraw", response_model=WithdrawnRepair)
    async def withdraw_repair(request: Request, name: str, given: Versioned) -> dict[str, Any]:
        """Undo one repair."""
        repair = await repairs.withdraw(request.state.caller, name, given.version)
        return (await as_served(repair, {})).document() | {"instead": repairs.instead(repair)}

    @api.reviewer.post("/v1/repairs/{name}/restore")
    async def restore_repair(request: Request, name: str) -> RepairRequest:
        """Bring a repair back; one that was approved takes an admin."""
        return await as_served(await repairs.restore(request.state.caller, name), {})

    @api.reviewer.delete("/v1/repairs/{name}")
    async def delete_repair(request: Request, name: str) -> DeletedRepair:
        """Delete a repair; one that was approved takes an admin."""
        repair = repairs.named(name)
        await repairs.delete(request.state.caller, name)
        return DeletedRepair(id=name, instead=repairs.instead(repair, deleted=True))

    @api.reviewer.get("/v1/status")
    async def get_status(wanted: Annotated[StatusQuery, Query()]) -> Overview:
        """Counts of repairs, and first those that wait or are under way."""
        served = {
            uid for model in cache.models.values() for uid in cache.route_table(model).by_request
        }
        held = (
            repair
            for repair in cache.requests.values()
            if wanted.model in (None, repair.spec.model)
        )
        return overview(held, lambda repair: repair.metadata.uid in served, wanted.limit)

    @api.reviewer.get("/v1/repairs/{name}/serving")
    async def get_serving(name: str, wanted: Annotated[ServingQuery, Query()]) -> Serving:
        """What a repair serves now, and what answers without it."""
        repair = repairs.named(name)
        route, gone = cache.route_of(repair), wanted.along_with.split(",")
        instead = repairs.instead(repair, deleted=wanted.deleted, gone=gone)
        return Serving(answer=route.repair.answer if route else None, instead=instead)

    @api.reviewer.get("/v1/revisions", response_model=Part[AdapterRevision])
    async def list_revisions(query: Annotated[PageQuery, Query()]) -> Response:
        """Revisions, by name."""
        page, more = query.of(cache.revisions)
        data = [revision.document() for revision in page]
        return bodies.JsonResponse({"object": "list", "data": data, "has_more": more})

    @api.reviewer.get("/v1/revisions/{name}")
    async def get_revision(name: str) -> AdapterRevision:
        """One revision."""
        return repairs.revision_named(name)

    @api.admin.post("/v1/revisions/{name}/withdraw")
    async def withdraw_revision(request: Request, name: str) -> AdapterRevision:
        """Roll a revision back."""
        return await repairs.withdraw_revision(request.state.caller, name)


def _not_live(request: RepairRequest) -> RepairRequest:
    shown = request.model_copy(deep=True)
    status = shown.status
    status.phase, status.reason = RepairPhase.VALIDATING, Reason.ROUTE_NOT_LIVE
    status.message = (
        "It was accepted, but this gateway cannot send its question to the adapter now."
    )
    for condition in status.conditions:
        condition.status = "Unknown" if condition.type == "Accepted" else "False"
        condition.reason, condition.message = status.reason, status.message
    return shown
