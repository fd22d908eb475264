"""`/v1/status` and `/v1/repairs/{name}/serving`, which spare a client reading every resource."""

from fastapi import APIRouter, Request, Response
from pydantic import Field

from errata.repair.overview import overview
from errata.repair.serving import Serving
from errata.resources import Model
from errata_gateway.services import Services
from errata_gateway.web import bodies


class StatusQuery(Model):
    model: str | None = None
    limit: int | None = Field(default=None, ge=0)
    """The most repairs to list. By default, all."""


class ServingQuery(Model):
    deleted: bool = False
    """Says what answers once the repair is deleted, and not once it is withdrawn."""
    along_with: str = ""
    """Other repairs that are deleted with it, with commas between their names."""


def router(services: Services) -> APIRouter:
    """For reviewers."""
    routes = APIRouter(prefix="/v1")
    cache, repairs = services.cache, services.repairs

    @routes.get("/status")
    async def get_status(request: Request) -> Response:
        wanted = bodies.query(StatusQuery, request)
        served = {
            uid for model in cache.models.values() for uid in cache.route_table(model).by_request
        }
        held = (one for one in cache.requests.values() if wanted.model in (None, one.spec.model))
        found = overview(held, lambda one: one.metadata.uid in served, wanted.limit)
        return Response(found.model_dump_json(), media_type="application/json")

    @routes.get("/repairs/{name}/serving")
    async def get_serving(request: Request, name: str) -> Response:
        repair, wanted = repairs.named(name), bodies.query(ServingQuery, request)
        route, gone = cache.route_of(repair), wanted.along_with.split(",")
        instead = repairs.instead(repair, deleted=wanted.deleted, gone=gone)
        return bodies.Json(Serving(answer=route.repair.answer if route else None, instead=instead))

    return routes
