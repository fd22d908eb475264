"""The routes under `/api`."""

from typing import Any

from fastapi import APIRouter, Request, Response

from errata.resources import ModelSource
from errata_gateway.api import ollama_cards
from errata_gateway.api.chat import ChatResponse
from errata_gateway.protocols.fields import MOST_VALUES
from errata_gateway.protocols.ollama.codec import OllamaCodec, encode_loaded
from errata_gateway.protocols.ollama.requests import Chat, Generate, Show
from errata_gateway.services import Services
from errata_gateway.web import bodies
from errata_gateway.web.errors import HttpError

# The release of Ollama whose API this is. Clients turn features on by it.
VERSION = "0.24.0"
_ADMINISTRATION = ("pull", "push", "create", "copy", "delete", "blobs/{digest}")


def router(services: Services) -> APIRouter:
    routes, cache = APIRouter(prefix="/api"), services.cache

    def named(name: str) -> ModelSource:
        return cache.model_named(name.lower().removesuffix(":latest"))

    async def answer(request: Request, kind: type[Chat | Generate]) -> Response:
        given, reservation = await bodies.read_object(request, services.memory, MOST_VALUES)
        asked = kind.read(given)
        model = named(asked.model)
        if (body := asked.openai()) is None:
            return Response(encode_loaded(asked), media_type="application/json")
        if asked.think and model.status.base and not model.thinks(True):
            # The last words are Ollama's own, for clients that match on them.
            message = f"The model {model.name} does not support thinking."
            raise HttpError(400, "invalid_value", message, "think")
        request.state.exchange.model = model.name
        codec = OllamaCodec(asked, {"model": model.name} | body)
        return ChatResponse(services, request, model, codec, reservation)

    @routes.post("/chat")
    async def chat(request: Request) -> Response:
        return await answer(request, Chat)

    @routes.post("/generate")
    async def generate(request: Request) -> Response:
        return await answer(request, Generate)

    @routes.api_route("/tags", methods=["GET", "HEAD"])
    async def tags() -> dict[str, Any]:
        return {
            "models": [ollama_cards.listed(cache.models[name]) for name in sorted(cache.models)]
        }

    @routes.get("/ps")
    async def running() -> dict[str, Any]:
        names = filter(cache.engines.get, sorted(cache.models))
        return {"models": [ollama_cards.running(cache.models[name]) for name in names]}

    @routes.post("/show")
    async def show(request: Request) -> dict[str, Any]:
        given, _ = await bodies.read_object(request, services.memory, MOST_VALUES)
        asked = Show.read(given)
        if not (name := asked.model or asked.name):
            raise HttpError(400, "invalid_value", "`model` must be a model's name.", "model")
        return ollama_cards.shown(named(name))

    @routes.api_route("/version", methods=["GET", "HEAD"])
    async def version() -> dict[str, str]:
        return {"version": VERSION}

    async def administer() -> None:
        message = "Errata's models cannot be changed through this API: each is a ModelSource. "
        raise HttpError(403, "not_managed_here", message + "GET /api/tags lists them.")

    for path in _ADMINISTRATION:
        routes.add_api_route(f"/{path}", administer, methods=["POST", "DELETE", "HEAD"])
    return routes
