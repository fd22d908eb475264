"""`/v1/models` for OpenAI's clients, and `/v1/modelsources` for reviewers without kubectl."""

from datetime import UTC, datetime
from typing import Annotated, Any, Literal

from fastapi import Query, Request
from pydantic import BaseModel

from errata.release import RELEASE
from errata.resources import ModelSource
from errata_gateway.api.guards import Api
from errata_gateway.services import Services
from errata_gateway.web.replies import ApiReply, Deleted, Listing

_EPOCH = datetime.fromtimestamp(0, UTC)
# Pod settings, engine arguments and kubectl's annotations can hold secrets, and a reviewer has no
# right to the ModelSource itself.
_SHOWN: dict[str, Any] = {
    "api_version": True,
    "kind": True,
    "metadata": {"name", "namespace", "uid", "generation", "creation_timestamp"},
    "spec": {
        "source": {"uri"},
        "runtime": {"engine", "replicas", "thinking"},
        "training": True,
        "evidence": True,
        "suspend": True,
    },
    "status": True,
}


class DeletionQuery(BaseModel):
    cascade: bool = False
    """Confirms that the model's repairs are deleted with it."""


class ModelCard(ApiReply):
    id: str
    object: Literal["model"] = "model"
    created: int
    owned_by: str = "errata"


class AnthropicModelCard(ApiReply):
    """A model, as it is listed for a request with the header `anthropic-version`."""

    id: str
    type: Literal["model"] = "model"
    display_name: str
    created_at: datetime
    lifecycle: str = "active"


class DeletedModel(Deleted):
    object: Literal["model"] = "model"


class ModelSources(Listing[ModelSource]):
    """The ModelSources, each with only the part of its spec that explains its status."""

    release: str


Card = ModelCard | AnthropicModelCard


def add(api: Api, services: Services) -> None:
    cache = services.cache

    def card(name: str, request: Request) -> Card:
        created = cache.model_named(name).metadata.creation_timestamp or _EPOCH
        if "anthropic-version" in request.headers:
            return AnthropicModelCard(id=name, display_name=name, created_at=created)
        return ModelCard(id=name, created=int(created.timestamp()))

    @api.client.get("/v1/models")
    async def list_models(request: Request) -> Listing[Card]:
        """The models."""
        return Listing(data=[card(name, request) for name in sorted(cache.models)])

    @api.client.get("/v1/models/{name}")
    async def get_model(request: Request, name: str) -> Card:
        """One model."""
        return card(name, request)

    @api.admin.delete("/v1/models/{name}")
    async def delete_model(
        request: Request, name: str, query: Annotated[DeletionQuery, Query()]
    ) -> DeletedModel:
        """Delete a model, in local mode."""
        await services.repairs.delete_model(request.state.caller, name, cascade=query.cascade)
        return DeletedModel(id=name)

    @api.reviewer.get("/v1/modelsources", response_model=ModelSources)
    async def list_model_sources() -> dict[str, Any]:
        """How each model stands."""
        data = [
            model.model_dump(mode="json", exclude_none=True, include=_SHOWN)
            for _, model in sorted(cache.models.items())
        ]
        return {"object": "list", "data": data, "release": RELEASE}
