"""`/v1/modelsources`: how the models stand, for those without kubectl."""

from typing import Any

from fastapi import APIRouter

from errata.release import RELEASE
from errata_gateway.resources.cache import ResourceCache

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


def router(cache: ResourceCache) -> APIRouter:
    routes = APIRouter()

    @routes.get("/v1/modelsources")
    async def list_model_sources() -> dict[str, Any]:
        """Each model's status, and the part of its spec that explains it."""
        data = [
            model.model_dump(mode="json", exclude_none=True, include=_SHOWN)
            for _, model in sorted(cache.models.items())
        ]
        return {"object": "list", "data": data, "release": RELEASE}

    return routes
