"""`/`, `/healthz`, `/readyz`, `/metrics` and `/openapi.json`, which need no key."""

from functools import cache
from typing import Literal

from fastapi import Request, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, REGISTRY, generate_latest
from pydantic import BaseModel, Field

from errata_gateway.api.guards import Api
from errata_gateway.services import Services
from errata_gateway.web import description


class Health(BaseModel):
    status: Literal["ok"]


class Readiness(Health):
    history: str = Field(description="`ok`, `off`, or why the database cannot be used.")


def add(api: Api, services: Services) -> None:
    @api.public.get("/", response_class=PlainTextResponse)
    async def greet() -> Response:
        """Say that the gateway is running.

        Load balancers and the `ollama` command ask this first.
        """
        return PlainTextResponse("Errata is running. Its console is at /console.\n")

    @api.public.get("/healthz")
    async def get_health() -> Health:
        """Whether the process answers."""
        return Health(status="ok")

    @api.public.get("/readyz")
    async def get_readiness() -> Readiness:
        """Whether the gateway is ready to route every repair."""
        api.require_ready()
        await services.routers.catch_up()
        history = (services.history.trouble or "ok") if services.history else "off"
        return Readiness(status="ok", history=history)

    @api.public.get("/metrics", response_class=PlainTextResponse)
    async def get_metrics() -> Response:
        """Metrics for Prometheus."""
        if services.figures:
            await services.figures.refresh()
        services.metrics.refresh()
        # The first has the process's figures and, in local mode, the lifecycle's.
        text = generate_latest(REGISTRY) + generate_latest(services.metrics.registry)
        return Response(text, media_type=CONTENT_TYPE_PLAIN_0_0_4)

    written = cache(description.document)

    @api.public.get("/openapi.json")
    async def get_description(request: Request) -> description.Json:
        """This OpenAPI document."""
        return written(request.app)
