"""`/v1/embeddings` and `/api/embed`. They are neither routed, reviewed nor kept in the history."""

from fastapi import Request, Response
from starlette.requests import ClientDisconnect

from errata.engines.sidecar import EMBEDDINGS, Embedded, EmbeddingRequest
from errata.resources import ModelSource
from errata_gateway.api.guards import Api
from errata_gateway.protocols import embeddings
from errata_gateway.protocols.embeddings import EmbeddingsRequest, OllamaEmbed, OllamaEmbedded
from errata_gateway.protocols.fields import MOST_VALUES, unsupported
from errata_gateway.services import Services
from errata_gateway.web import bodies
from errata_gateway.web.description import described

# Inputs go to the engine in batches, so that no single reply is large, or long in coming.
_BATCH = 64


def add(api: Api, services: Services) -> None:
    cache, memory = services.cache, services.memory

    async def embed(
        request: Request, model: ModelSource, asked: EmbeddingsRequest | OllamaEmbed, *, cut: bool
    ) -> Embedded:
        whole = Embedded(vectors=[], tokens=0)
        for start in range(0, len(asked.input), _BATCH):
            if start and await request.is_disconnected():
                raise ClientDisconnect
            batch = EmbeddingRequest(texts=asked.input[start : start + _BATCH], truncate=cut)
            body = batch.document() | {"model": model.name}
            part = Embedded.model_validate_json(
                await services.engines.call(model, EMBEDDINGS, body)
            )
            size = len(part.vectors[0])
            if asked.dimensions not in (None, size):
                raise unsupported("dimensions", f"the vectors of {model.name} have {size}")
            whole.vectors += part.vectors
            whole.tokens += part.tokens
        return whole

    @api.client.post(
        "/v1/embeddings",
        response_model=embeddings.EmbeddingList,
        openapi_extra=described(EmbeddingsRequest),
    )
    async def create_embeddings(request: Request) -> Response:
        """Embed texts with an embedding model."""
        body, _ = await bodies.read_object(request, memory)
        asked = EmbeddingsRequest.read(body)
        embedded = await embed(request, cache.model_named(asked.model), asked, cut=False)
        return bodies.CountedResponse(embeddings.encode(asked, embedded), memory)

    @api.client.post(
        "/api/embed", response_model=OllamaEmbedded, openapi_extra=described(OllamaEmbed)
    )
    async def ollama_embed(request: Request) -> Response:
        """Embed texts, as Ollama does."""
        body, _ = await bodies.read_object(request, memory, MOST_VALUES)
        asked = OllamaEmbed.read(body)
        model = cache.model_named(asked.model.lower().removesuffix(":latest"))
        embedded = await embed(request, model, asked, cut=asked.truncate)
        reply = OllamaEmbedded(
            model=asked.model, embeddings=embedded.vectors, prompt_eval_count=embedded.tokens
        )
        return bodies.CountedResponse(reply, memory)
