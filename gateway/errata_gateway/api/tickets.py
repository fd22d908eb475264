"""Scoring's routes: what became of a held answer, and how far a model's risk is calibrated."""

from typing import Any

from fastapi import APIRouter, Request, Response

from errata_gateway.chat import delivery, review_headers
from errata_gateway.protocols.events import Failure
from errata_gateway.services import Services
from errata_gateway.web.keys import Role

_MOST_WAIT_SECONDS = 60


def router(services: Services) -> APIRouter:
    routes = APIRouter(prefix="/v1")

    @routes.get("/tickets/{ticket}")
    async def collect(request: Request, ticket: str) -> Response:
        seconds = min(review_headers.preferred_wait(request.headers) or 0, _MOST_WAIT_SECONDS)
        outcome = await services.holds.collect(ticket, request.state.caller.name, seconds)
        delivered = delivery.of(outcome)
        if isinstance(delivered.content, Failure):
            raise delivered.content.error
        headers = {"x-errata-weights": outcome.weights, "cache-control": "no-store"}
        body = delivered.content.as_json()
        return Response(body, delivered.status, delivered.headers | headers, "application/json")

    @routes.get("/risk")
    async def standings(request: Request) -> dict[str, Any]:
        request.state.caller.require(Role.REVIEWER)
        models = [model for _, model in sorted(services.cache.models.items()) if model.spec.review]
        found = [each for model in models for each in services.scorer.calibrations.standings(model)]
        return {"object": "list", "data": found}

    return routes
