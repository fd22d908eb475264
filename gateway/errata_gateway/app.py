"""The gateway's routes. Nothing else is forwarded, so no request can go around the router."""

from fastapi import Depends, FastAPI, Request, Response
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from errata_gateway import console
from errata_gateway.api import (
    chat,
    decisions,
    embeddings,
    feedback,
    history,
    models,
    ollama,
    openapi,
    overview,
    probes,
    repairs,
    review,
    tickets,
    translated,
    tuning,
    usage,
)
from errata_gateway.api.guards import Guards
from errata_gateway.monitoring.exchange import Recorder
from errata_gateway.protocols.messages import codec as messages
from errata_gateway.protocols.ollama import codec as ollama_codec
from errata_gateway.services import Services
from errata_gateway.web.cors import ApiCors
from errata_gateway.web.errors import HttpError


def create(services: Services) -> FastAPI:
    app = FastAPI(title="Errata", openapi_url=None)
    app.add_middleware(Recorder, services.metrics, services.cache)
    if origins := services.settings.cors_origins:
        app.add_middleware(ApiCors, origins)
    guards = Guards(services.keys, services.cache, services.settings.requests_per_minute)
    for_clients, for_reviewers = [Depends(guards.client)], [Depends(guards.reviewer)]

    chat.add_route(app, services, guards)
    app.include_router(translated.router(services), dependencies=for_clients)
    app.include_router(embeddings.router(services), dependencies=for_clients)
    app.include_router(ollama.router(services), dependencies=for_clients)
    app.include_router(models.router(services), dependencies=for_clients)
    app.include_router(feedback.router(services), dependencies=for_clients)
    app.include_router(history.router(services), dependencies=for_clients)
    app.include_router(tickets.router(services), dependencies=for_clients)
    app.include_router(repairs.router(services), dependencies=for_reviewers)
    app.include_router(usage.router(services), dependencies=for_reviewers)
    app.include_router(overview.router(services), dependencies=for_reviewers)
    app.include_router(tuning.router(services), dependencies=for_reviewers)
    app.include_router(review.router(services), dependencies=for_reviewers)
    app.include_router(decisions.router(services, guards))
    app.include_router(probes.router(services, guards))
    app.include_router(openapi.router)
    app.add_route("/console", console.home)
    app.mount("/console", console.create(services))

    app.exception_handler(HttpError)(_send_error)
    app.exception_handler(HTTPException)(_no_route)
    app.exception_handler(ClientDisconnect)(_client_left)
    return app


def _speaks_ollama(request: Request) -> bool:
    return f"{request.scope['path']}/".startswith("/api/")


async def _send_error(request: Request, error: HttpError) -> Response:
    """In the shape of the protocol that was spoken."""
    if _speaks_ollama(request):
        body = ollama_codec.encode_error(error)
    elif request.scope["path"].startswith("/v1/messages"):
        body = messages.encode_error(error)
    else:
        return error.response()
    return Response(body, error.status, error.headers, "application/json")


async def _no_route(request: Request, error: HTTPException) -> Response:
    message = f"Errata does not serve {request.method} {request.url.path[:200]}. "
    route = "/api/chat" if _speaks_ollama(request) else "/v1/chat/completions"
    message += f"Chat is at POST {route}."
    unknown = HttpError(error.status_code, "unknown_route", message, None, error.headers)
    return await _send_error(request, unknown)


async def _client_left(_: Request, __: ClientDisconnect) -> Response:
    return Response(status_code=499)
