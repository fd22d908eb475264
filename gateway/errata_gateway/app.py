"""The gateway's routes. Nothing else is forwarded, so no request can go around the router."""

from fastapi import FastAPI, Request, Response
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
    probes,
    repairs,
    review,
    tickets,
    translated,
    tuning,
    usage,
)
from errata_gateway.api.guards import Api
from errata_gateway.monitoring.exchange import RequestRecorder
from errata_gateway.protocols.messages import codec as messages
from errata_gateway.protocols.ollama import codec as ollama_codec
from errata_gateway.services import Services
from errata_gateway.web.cors import ApiCors
from errata_gateway.web.description import MessagesError, OllamaError, error_shape
from errata_gateway.web.errors import HttpError
from errata_gateway.web.shortcut import Shortcut

_MODULES = (
    *(chat, translated, embeddings, ollama, models, feedback, history, tickets),
    *(repairs, usage, tuning, review, decisions, probes),
)


def create(services: Services) -> FastAPI:
    """Builds the application: the API's handlers, their middleware, and the console."""
    app = FastAPI(title="Errata", openapi_url=None)
    api = app.state.api = Api(app, services)
    for module in _MODULES:
        module.add(api, services)
    # The last one that is added sees a request first.
    app.add_middleware(Shortcut, chat.operation(api))
    app.add_middleware(RequestRecorder, services.metrics, services.cache)
    if origins := services.settings.cors_origins:
        app.add_middleware(ApiCors, origins)
    app.add_route("/console", console.home)
    app.mount("/console", console.create(services))

    app.exception_handler(HttpError)(_send_error)
    app.exception_handler(HTTPException)(_no_route)
    app.exception_handler(ClientDisconnect)(_client_left)
    return app


async def _send_error(request: Request, error: HttpError) -> Response:
    """Sends an error in the shape of the protocol that the client spoke."""
    shape = error_shape(request.scope["path"])
    if shape is OllamaError:
        body = ollama_codec.encode_error(error)
    elif shape is MessagesError:
        body = messages.encode_error(error)
    else:
        return error.response()
    return Response(body, error.status, error.headers, "application/json")


async def _no_route(request: Request, error: HTTPException) -> Response:
    message = f"Errata does not serve {request.method} {request.url.path[:200]}. "
    speaks_ollama = error_shape(request.scope["path"]) is OllamaError
    route = "/api/chat" if speaks_ollama else "/v1/chat/completions"
    message += f"Chat is at POST {route}."
    unknown = HttpError(error.status_code, "unknown_route", message, None, error.headers)
    return await _send_error(request, unknown)


async def _client_left(_: Request, __: ClientDisconnect) -> Response:
    return Response(status_code=499)
