"""`/v1/models` for OpenAI's clients, and `/v1/modelsources` for reviewers without kubectl."""

from datetime import UTC, datetime
from typing import Any

from fastapi import APIRouter, Request
from pydantic import BaseModel

from errata.release import RELEASE
from errata_gateway.services import Services
from errata_gateway.web import bodies
from errata_gateway.web.keys import Role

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
    """Confirms that the model's repairs go with it."""


def router(services: Services) -> APIRouter:
    routes, cache = APIRouter(), services.cache

    def card(name: str, request: Request) -> dict[str, Any]:
        created = cache.model_named(name).metadata.creation_timestamp or _EPOCH
        if "anthropic-version" in request.headers:
            about = {"display_name": name, "created_at": created, "lifecycle": "active"}
            return {"id": name, "type": "model"} | about
        seconds = int(created.timestamp())
        return {"id": name, "object": "model", "created": seconds, "owned_by": "errata"}

    @routes.get("/v1/models")
    async def list_models(request: Request) -> dict[str, Any]:
        return {"object": "list", "data": [card(name, request) for name in sorted(cache.models)]}

    @routes.get("/v1/models/{name}")
    async def get_model(request: Request, name: str) -> dict[str, Any]:
        return card(name, request)

    @routes.delete("/v1/models/{name}")
    async def delete_model(request: Request, name: str) -> dict[str, Any]:
        cascade = bodies.query(DeletionQuery, request).cascade
        await services.repairs.delete_model(request.state.caller, name, cascade=cascade)
        return {"id": name, "object": "model", "deleted": True}

    @routes.get("/v1/modelsources")
    async def list_model_sources(request: Request) -> dict[str, Any]:
        """Each model's status, and the part of its spec that explains it."""
        request.state.caller.require(Role.REVIEWER)
        data = [
            model.model_dump(mode="json", exclude_none=True, include=_SHOWN)
            for _, model in sorted(cache.models.items())
        ]
        return {"object": "list", "data": data, "release": RELEASE}

    return routes
