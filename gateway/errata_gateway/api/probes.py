"""`/`, `/healthz`, `/readyz` and `/metrics`, which need no key."""

from fastapi import APIRouter, Response
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, REGISTRY, generate_latest

from errata_gateway.api.guards import Guards
from errata_gateway.services import Services


def router(services: Services, guards: Guards) -> APIRouter:
    routes = APIRouter()

    @routes.api_route("/", methods=["GET", "HEAD"])
    async def greet() -> Response:
        """Load balancers and the `ollama` command ask this first."""
        return Response("Errata is running. Its console is at /console.\n", media_type="text/plain")

    @routes.get("/healthz")
    async def healthy() -> dict[str, str]:
        return {"status": "ok"}

    @routes.get("/readyz")
    async def ready() -> dict[str, str]:
        guards.require_ready()
        await services.routers.catch_up()
        history = (services.history.trouble or "ok") if services.history else "off"
        return {"status": "ok", "history": history}

    @routes.get("/metrics")
    async def metrics() -> Response:
        if services.figures:
            await services.figures.refresh()
        services.metrics.refresh()
        # The first has the process's figures and, in local mode, the lifecycle's.
        text = generate_latest(REGISTRY) + generate_latest(services.metrics.registry)
        return Response(text, media_type=CONTENT_TYPE_PLAIN_0_0_4)

    return routes
