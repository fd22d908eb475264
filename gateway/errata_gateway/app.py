"""The gateway's routes. Nothing else is forwarded, so no request can go around the router."""

from typing import Any

from fastapi import Depends, FastAPI, Request, Response
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, REGISTRY, generate_latest
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from errata.resources import ModelSource
from errata_gateway import (
    bodies,
    chat,
    console,
    conversation,
    decisions,
    feedback,
    model_sources,
    openapi,
    repairs,
    tuning,
)
from errata_gateway.errors import Refusal, unavailable
from errata_gateway.keys import Role
from errata_gateway.limits import Rate
from errata_gateway.monitoring.exchange import Recorder
from errata_gateway.ollama import routes as ollama
from errata_gateway.parts import Parts
from errata_gateway.review import api as review
from errata_gateway.scoring import tickets


def _speaks_ollama(request: Request) -> bool:
    return f"{request.scope['path']}/".startswith("/api/")


def create(parts: Parts) -> FastAPI:
    app = FastAPI(title="Errata", openapi_url=None)
    app.add_middleware(Recorder, parts.metrics)
    catalog, rate = parts.catalog, Rate(parts.settings.requests_per_minute, "requests")

    def require_ready() -> None:
        if not catalog.ready:
            raise unavailable("gateway_starting", "The gateway has not read its routes yet.")

    async def client(request: Request) -> None:
        request.state.caller = parts.keys.identify(request.headers.get("authorization", ""))
        rate.spend(request.state.caller.name)
        require_ready()

    async def reviewer(request: Request) -> None:
        await client(request)
        request.state.caller.require(Role.REVIEWER)

    def find(name: str) -> ModelSource:
        if model := catalog.models.get(name):
            return model
        known = ", ".join(sorted(catalog.models)) or "none"
        message = f"There is no model {name[:80]!r}. The models are: {known}."
        raise Refusal(404, "model_not_found", message, "model")

    def completion(
        request: Request, model: ModelSource, body: dict[str, Any], room: bodies.Room
    ) -> Response:
        request.state.exchange.model = model.name
        if model.status.base is None and not catalog.engines.get(model.name):
            why = model.status.reason or "Preparing"
            raise unavailable("model_not_ready", f"The model {model.name} is not ready: {why}.")
        body = conversation.for_engine(body, model)
        return chat.Completion(
            parts, request.state.exchange, request.state.caller, model, body, room
        )

    def card(name: str) -> dict[str, Any]:
        created = find(name).metadata.creation_timestamp
        seconds = int(created.timestamp()) if created else 0
        return {"id": name, "object": "model", "created": seconds, "owned_by": "errata"}

    @app.post("/v1/chat/completions")
    async def complete(request: Request) -> Response:
        await client(request)
        body, room = await bodies.read_object(request, parts.capacity)
        if not isinstance(name := body.get("model"), str):
            raise Refusal(400, "invalid_value", "`model` must be a model's name.", "model")
        return completion(request, find(name), body, room)

    @app.get("/v1/models", dependencies=[Depends(client)])
    async def list_models() -> dict[str, Any]:
        return {"object": "list", "data": [card(name) for name in sorted(catalog.models)]}

    @app.get("/v1/models/{name}", dependencies=[Depends(client)])
    async def get_model(name: str) -> dict[str, Any]:
        return card(name)

    app.include_router(feedback.router(parts), dependencies=[Depends(client)])
    app.include_router(ollama.router(parts, find, completion), dependencies=[Depends(client)])
    app.include_router(tickets.router(parts), dependencies=[Depends(client)])
    app.include_router(repairs.router(parts), dependencies=[Depends(reviewer)])
    app.include_router(model_sources.router(catalog), dependencies=[Depends(reviewer)])
    app.include_router(tuning.router(parts, find), dependencies=[Depends(reviewer)])
    app.include_router(decisions.router(parts, find, client))
    app.include_router(review.router(parts), dependencies=[Depends(reviewer)])
    app.include_router(openapi.router)
    app.add_route("/console", console.home)
    app.mount("/console", console.create(parts))

    @app.get("/healthz")
    async def healthy() -> dict[str, str]:
        return {"status": "ok"}

    @app.get("/readyz")
    async def ready() -> dict[str, str]:
        require_ready()
        await parts.routes.catch_up()
        history = (parts.history.trouble or "ok") if parts.history else "off"
        return {"status": "ok", "history": history}

    @app.get("/metrics")
    async def metrics() -> Response:
        if parts.figures:
            await parts.figures.refresh()
        parts.metrics.refresh()
        # The first has the process's figures and, in local mode, the lifecycle's.
        text = generate_latest(REGISTRY) + generate_latest(parts.metrics.registry)
        return Response(text, media_type=CONTENT_TYPE_PLAIN_0_0_4)

    @app.exception_handler(Refusal)
    async def refused(request: Request, refusal: Refusal) -> Response:
        return refusal.ollama_response() if _speaks_ollama(request) else refusal.response()

    @app.exception_handler(HTTPException)
    async def no_route(request: Request, error: HTTPException) -> Response:
        message = f"Errata does not serve {request.method} {request.url.path[:200]}. "
        route = "/api/chat" if _speaks_ollama(request) else "/v1/chat/completions"
        message += f"Chat is at POST {route}."
        refusal = Refusal(error.status_code, "unknown_route", message, None, error.headers)
        return await refused(request, refusal)

    @app.exception_handler(ClientDisconnect)
    async def gone(_: Request, __: ClientDisconnect) -> Response:
        return Response(status_code=499)

    return app
