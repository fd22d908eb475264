"""The routes of Ollama's API, under `/api`."""

from typing import Any

from fastapi import Request, Response
from pydantic import BaseModel

from errata.resources import ModelSource
from errata_gateway.api.chat import ChatResponse, chat_route
from errata_gateway.api.guards import Api
from errata_gateway.protocols import shapes
from errata_gateway.protocols.fields import MOST_VALUES
from errata_gateway.protocols.ollama import cards
from errata_gateway.protocols.ollama.codec import OllamaCodec, encode_loaded
from errata_gateway.protocols.ollama.requests import Chat, Generate, Show
from errata_gateway.services import Services
from errata_gateway.web import bodies
from errata_gateway.web.description import described
from errata_gateway.web.errors import HttpError

# The release of Ollama whose API this is. Clients turn features on by it.
VERSION = "0.24.0"
_ADMINISTRATION = ("pull", "push", "create", "copy", "delete", "blobs/{digest}")
_LINES = "application/x-ndjson"


class OllamaVersion(BaseModel):
    version: str


def add(api: Api, services: Services) -> None:
    cache = services.cache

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

    @api.client.post("/api/chat", **chat_route(Chat, shapes.OllamaChatReply, _LINES))
    async def ollama_chat(request: Request) -> Response:
        """Chat, as Ollama's clients do."""
        return await answer(request, Chat)

    @api.client.post("/api/generate", **chat_route(Generate, shapes.OllamaGenerateReply, _LINES))
    async def ollama_generate(request: Request) -> Response:
        """Ask one question."""
        return await answer(request, Generate)

    @api.client.get("/api/tags", response_model=shapes.OllamaModels)
    async def ollama_list() -> dict[str, Any]:
        """The models."""
        return {"models": [cards.listed(cache.models[name]) for name in sorted(cache.models)]}

    @api.client.get("/api/ps", response_model=shapes.OllamaModels)
    async def ollama_running() -> dict[str, Any]:
        """The models that have a ready engine."""
        names = filter(cache.engines.get, sorted(cache.models))
        return {"models": [cards.running(cache.models[name]) for name in names]}

    @api.client.post(
        "/api/show", response_model=shapes.OllamaDetails, openapi_extra=described(Show)
    )
    async def ollama_show(request: Request) -> dict[str, Any]:
        """One model."""
        given, _ = await bodies.read_object(request, services.memory, MOST_VALUES)
        asked = Show.read(given)
        if not (name := asked.model or asked.name):
            raise HttpError(400, "invalid_value", "`model` must be a model's name.", "model")
        return cards.shown(named(name))

    @api.client.get("/api/version")
    async def ollama_version() -> OllamaVersion:
        """The release of Ollama whose API this is."""
        return OllamaVersion(version=VERSION)

    async def administer() -> None:
        message = "Errata's models cannot be changed through this API: each is a ModelSource. "
        raise HttpError(403, "not_managed_here", message + "GET /api/tags lists them.")

    for path in _ADMINISTRATION:
        api.client.add_api_route(
            f"/api/{path}", administer, methods=["POST", "DELETE", "HEAD"], include_in_schema=False
        )
