"""The gateway's routes. Nothing else is forwarded, so no request can go around the router."""

from typing import Any

from fastapi import Depends, FastAPI, Request, Response
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, REGISTRY, generate_latest
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from errata.resources import ModelSource
from errata_gateway import console
from errata_gateway.api import (
    decisions,
    feedback,
    model_sources,
    ollama,
    openapi,
    repairs,
    review,
    tickets,
    tuning,
)
from errata_gateway.chat.completion import Completion
from errata_gateway.monitoring.exchange import Recorder
from errata_gateway.protocols import conversation
from errata_gateway.services import Services
from errata_gateway.web import bodies
from errata_gateway.web.errors import HttpError, unavailable
from errata_gateway.web.keys import Role
from errata_gateway.web.limits import Rate


def _speaks_ollama(request: Request) -> bool:
    return f"{request.scope['path']}/".startswith("/api/")


def create(services: Services) -> FastAPI:
    app = FastAPI(title="Errata", openapi_url=None)
    app.add_middleware(Recorder, services.metrics)
    cache, rate = services.cache, Rate(services.settings.requests_per_minute, "requests")

    def require_ready() -> None:
        if not cache.ready:
            raise unavailable("gateway_starting", "The gateway has not read its routes yet.")

    async def client(request: Request) -> None:
        request.state.caller = services.keys.identify(request.headers.get("authorization", ""))
        rate.spend(request.state.caller.name)
        require_ready()

    async def reviewer(request: Request) -> None:
        await client(request)
        request.state.caller.require(Role.REVIEWER)

    def find(name: str) -> ModelSource:
        if model := cache.models.get(name):
            return model
        known = ", ".join(sorted(cache.models)) or "none"
        message = f"There is no model {name[:80]!r}. The models are: {known}."
        raise HttpError(404, "model_not_found", message, "model")

    def completion(
        request: Request, model: ModelSource, body: dict[str, Any], room: bodies.MemoryReservation
    ) -> Response:
        request.state.exchange.model = model.name
        if model.status.base is None and not cache.engines.get(model.name):
            why = model.status.reason or "Preparing"
            raise unavailable("model_not_ready", f"The model {model.name} is not ready: {why}.")
        body = conversation.for_engine(body, model)
        return Completion(services, request.state.exchange, request.state.caller, model, body, room)

    def card(name: str) -> dict[str, Any]:
        created = find(name).metadata.creation_timestamp
        seconds = int(created.timestamp()) if created else 0
        return {"id": name, "object": "model", "created": seconds, "owned_by": "errata"}

    @app.post("/v1/chat/completions")
    async def complete(request: Request) -> Response:
        await client(request)
        body, room = await bodies.read_object(request, services.memory)
        if not isinstance(name := body.get("model"), str):
            raise HttpError(400, "invalid_value", "`model` must be a model's name.", "model")
        return completion(request, find(name), body, room)

    @app.get("/v1/models", dependencies=[Depends(client)])
    async def list_models() -> dict[str, Any]:
        return {"object": "list", "data": [card(name) for name in sorted(cache.models)]}

    @app.get("/v1/models/{name}", dependencies=[Depends(client)])
    async def get_model(name: str) -> dict[str, Any]:
        return card(name)

    app.include_router(feedback.router(services), dependencies=[Depends(client)])
    app.include_router(ollama.router(services, find, completion), dependencies=[Depends(client)])
    app.include_router(tickets.router(services), dependencies=[Depends(client)])
    app.include_router(repairs.router(services), dependencies=[Depends(reviewer)])
    app.include_router(model_sources.router(cache), dependencies=[Depends(reviewer)])
    app.include_router(tuning.router(services, find), dependencies=[Depends(reviewer)])
    app.include_router(decisions.router(services, find, client))
    app.include_router(review.router(services), dependencies=[Depends(reviewer)])
    app.include_router(openapi.router)
    app.add_route("/console", console.home)
    app.mount("/console", console.create(services))

    @app.get("/healthz")
    async def healthy() -> dict[str, str]:
        return {"status": "ok"}

    @app.get("/readyz")
    async def ready() -> dict[str, str]:
        require_ready()
        await services.routers.catch_up()
        history = (services.history.trouble or "ok") if services.history else "off"
        return {"status": "ok", "history": history}

    @app.get("/metrics")
    async def metrics() -> Response:
        if services.figures:
            await services.figures.refresh()
        services.metrics.refresh()
        # The first has the process's figures and, in local mode, the lifecycle's.
        text = generate_latest(REGISTRY) + generate_latest(services.metrics.registry)
        return Response(text, media_type=CONTENT_TYPE_PLAIN_0_0_4)

    @app.exception_handler(HttpError)
    async def refused(request: Request, refusal: HttpError) -> Response:
        return refusal.ollama_response() if _speaks_ollama(request) else refusal.response()

    @app.exception_handler(HTTPException)
    async def no_route(request: Request, error: HTTPException) -> Response:
        message = f"Errata does not serve {request.method} {request.url.path[:200]}. "
        route = "/api/chat" if _speaks_ollama(request) else "/v1/chat/completions"
        message += f"Chat is at POST {route}."
        refusal = HttpError(error.status_code, "unknown_route", message, None, error.headers)
        return await refused(request, refusal)

    @app.exception_handler(ClientDisconnect)
    async def gone(_: Request, __: ClientDisconnect) -> Response:
        return Response(status_code=499)

    return app
