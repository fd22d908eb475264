"""Keeping the cache current from Kubernetes, and writing to it."""

import asyncio
from collections import defaultdict
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import aiohttp
from yarl import URL

from errata.admission import admit
from errata.kube import MODEL_LABEL, Api, ApiError, Json, Kind
from errata.repair.patch import repair_patch
from errata.resources import KINDS, AdapterRevision, AnyResource, ModelSource, RepairRequest
from errata.resources.tuning import Tuning
from errata_gateway.resources.cache import ResourceCache
from errata_gateway.web.errors import HttpError, unavailable

_SLICES = Kind("discovery.k8s.io/v1", "endpointslices")
_Named = tuple[str, AnyResource | None]


class Cluster:
    def __init__(self, api: Api, cache: ResourceCache) -> None:
        self._api = api
        self._cache = cache
        self._unread = {*map(Kind.of, KINDS), _SLICES}
        self._slices: dict[str, Json] = {}
        self._deleted: set[str] = set()
        """The UIDs that this gateway has deleted, until the watch says so too."""

    async def follow(self) -> None:
        async with asyncio.TaskGroup() as tasks:
            for kind in KINDS:
                tasks.create_task(self._follow_resources(kind))
            handlers = self._all_slices, self._one_slice
            tasks.create_task(self._api.follow(_SLICES, dict, *handlers, labelSelector=MODEL_LABEL))

    async def _follow_resources(self, kind: type[AnyResource]) -> None:
        def parse(item: Json) -> _Named:
            read = admit if kind is RepairRequest else kind.model_validate
            return item["metadata"]["name"], read(item)

        def replace(found: list[_Named], _: str) -> None:
            self._cache.replace(kind, (resource for _, resource in found if resource))
            self._read(Kind.of(kind))

        def change(found: _Named, gone: bool) -> None:
            name, resource = found
            if resource and gone:
                self._deleted.discard(resource.metadata.uid)
                self._cache.drop(resource)
            elif resource:
                if not self._is_outdated(resource):
                    self._cache.put(resource)
            elif held := self._cache.requests.get(name):
                self._cache.drop(held)

        await self._api.follow(Kind.of(kind), parse, replace, change)

    def _is_outdated(self, resource: AnyResource) -> bool:
        """This gateway's own changes are in the cache first. A watch that lags behind them must
        not bring back what has just been undone."""
        held, seen = self._cache.find(resource), resource.metadata
        same = held is not None and held.metadata.uid == seen.uid
        older = held is not None and seen.generation < held.metadata.generation
        return (same and older) or seen.uid in self._deleted

    def _read(self, kind: Kind) -> None:
        self._unread.discard(kind)
        self._cache.ready = not self._unread

    def _all_slices(self, items: list[Json], _: str) -> None:
        self._read(_SLICES)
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
        async with _refusing():
            created = await self._api.create(Kind.of(RepairRequest), body)
        return RepairRequest.model_validate(created)

    async def update_repair(self, changed: RepairRequest) -> RepairRequest:
        patch = repair_patch(self._cache.requests.get(changed.name, changed), changed)
        async with _refusing():
            updated = await self._api.merge(Kind.of(RepairRequest), changed.name, patch)
        return RepairRequest.model_validate(updated)

    async def delete_repair(self, request: RepairRequest, *, only_unchanged: bool) -> None:
        version = request.metadata.resource_version if only_unchanged else None
        async with _refusing():
            await self._api.delete(Kind.of(RepairRequest), request.name, version)
        if request.name in self._cache.requests:
            self._deleted.add(request.metadata.uid)

    async def withdraw(self, name: str) -> None:
        async with _refusing():
            await self._api.merge(Kind.of(AdapterRevision), name, {"spec": {"withdrawn": True}})

    async def tune(self, model: ModelSource, tuning: Tuning) -> None:
        patch = {"spec": {"tuning": tuning.model_dump(mode="json")}}
        async with _refusing():
            try:
                await self._api.merge(Kind.of(ModelSource), model.name, patch)
            except ApiError as error:
                if error.status != 403:
                    raise
                message = "Edit spec.tuning with kubectl, or set the chart's gateway.mayTune."
                raise HttpError(403, "gateway_may_not_tune", message) from error


@asynccontextmanager
async def _refusing() -> AsyncIterator[None]:
    try:
        yield
    except (ApiError, aiohttp.ClientError, TimeoutError) as error:
        if isinstance(error, ApiError) and error.status in (404, 409, 422):
            raise HttpError(error.status, "refused", str(error)) from error
        message = f"The Kubernetes API did not take the change: {error}"
        raise unavailable("cluster_unavailable", message) from error
