"""Keeping the cache current from Kubernetes, and writing to it."""

import asyncio
from collections import defaultdict
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import aiohttp
from yarl import URL

from errata.kubernetes.api import MODEL_LABEL, Api, ApiError, Json, Kind
from errata.kubernetes.mirror import Mirror
from errata.kubernetes.patch import repair_patch
from errata.resources import AdapterRevision, AnyResource, ModelSource, RepairRequest
from errata.resources.tuning import Tuning
from errata_gateway.resources.cache import ResourceCache
from errata_gateway.web.errors import HttpError, unavailable

_SLICES = Kind("discovery.k8s.io/v1", "endpointslices")


class ClusterResources:
    """Fills the cache from the Kubernetes API, and is the `ResourceWriter` in a cluster."""

    def __init__(self, api: Api, cache: ResourceCache) -> None:
        self._api = api
        self._cache = cache
        self._models = Mirror(api, ModelSource, self._changed)
        self._requests = Mirror(api, RepairRequest, self._changed)
        self._revisions = Mirror(api, AdapterRevision, self._changed)
        self._slices: dict[str, Json] = {}
        self._slices_synced = asyncio.Event()

    async def follow(self) -> None:
        mirrors = self._models, self._requests, self._revisions
        async with asyncio.TaskGroup() as tasks:
            for mirror in mirrors:
                tasks.create_task(mirror.follow())
            handlers = self._all_slices, self._one_slice
            tasks.create_task(self._api.follow(_SLICES, dict, *handlers, labelSelector=MODEL_LABEL))
            for synced in (self._slices_synced, *(mirror.synced for mirror in mirrors)):
                await synced.wait()
            self._cache.ready = True

    def _changed(self, resource: AnyResource, gone: bool) -> None:
        if gone:
            self._cache.drop(resource)
        else:
            self._cache.put(resource)

    def _all_slices(self, items: list[Json], _: str) -> None:
        self._slices_synced.set()
        self._slices = {item["metadata"]["name"]: item for item in items}
        self._publish_engines()

    def _one_slice(self, item: Json, gone: bool) -> None:
        self._slices[item["metadata"]["name"]] = item
        if gone:
            del self._slices[item["metadata"]["name"]]
        self._publish_engines()

    def _publish_engines(self) -> None:
        engines: dict[str, list[str]] = defaultdict(list)
        for item in self._slices.values():
            engines[item["metadata"]["labels"][MODEL_LABEL]] += [
                str(URL.build(scheme="http", host=endpoint["addresses"][0], port=port["port"]))
                for endpoint in item.get("endpoints") or ()
                for port in item.get("ports") or ()
                if endpoint.get("conditions", {}).get("ready", True)
            ]
        self._cache.engines = dict(engines)

    async def create_repair(self, request: RepairRequest) -> RepairRequest:
        named = {"name", "labels", "annotations"}
        metadata = request.metadata.model_dump(include=named, exclude_none=True)
        body = request.document() | {"metadata": metadata}
        async with _as_http_errors():
            created = await self._api.create(Kind.of(RepairRequest), body)
        self._requests.written(created, created=True)
        return RepairRequest.model_validate(created)

    async def update_repair(self, changed: RepairRequest) -> RepairRequest:
        patch = repair_patch(self._cache.requests.get(changed.name, changed), changed)
        async with _as_http_errors():
            updated = await self._api.merge(Kind.of(RepairRequest), changed.name, patch)
        self._requests.written(updated)
        return RepairRequest.model_validate(updated)

    async def delete_repair(self, request: RepairRequest, *, only_unchanged: bool) -> None:
        version = request.metadata.resource_version if only_unchanged else None
        async with _as_http_errors():
            await self._api.delete(Kind.of(RepairRequest), request.name, version)
        self._requests.deleted(request)

    async def withdraw(self, name: str) -> None:
        patch = {"spec": {"withdrawn": True}}
        async with _as_http_errors():
            updated = await self._api.merge(Kind.of(AdapterRevision), name, patch)
        self._revisions.written(updated)

    async def tune(self, model: ModelSource, tuning: Tuning) -> None:
        patch = {"spec": {"tuning": tuning.model_dump(mode="json")}}
        async with _as_http_errors():
            try:
                await self._api.merge(Kind.of(ModelSource), model.name, patch)
            except ApiError as error:
                if error.status != 403:
                    raise
                message = "Edit spec.tuning with kubectl, or set the chart's gateway.mayTune."
                raise HttpError(403, "gateway_may_not_tune", message) from error


@asynccontextmanager
async def _as_http_errors() -> AsyncIterator[None]:
    try:
        yield
    except (ApiError, aiohttp.ClientError, TimeoutError) as error:
        if isinstance(error, ApiError) and error.status in (404, 409, 422):
            raise HttpError(error.status, "refused", str(error)) from error
        message = f"The Kubernetes API did not take the change: {error}"
        raise unavailable("cluster_unavailable", message) from error
