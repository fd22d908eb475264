"""The operator's copy of the requests or revisions, so that a pass need not list them."""

import asyncio
from collections import defaultdict
from collections.abc import Callable
from typing import Generic, TypeVar

from errata.kube import Api, Json, Kind
from errata.resources import AdapterRevision, RepairRequest

_R = TypeVar("_R", RepairRequest, AdapterRevision)


def _version(resource: RepairRequest | AdapterRevision) -> int:
    # The API server keeps those of one kind in order.
    return int(resource.metadata.resource_version)


class Mirror(Generic[_R]):
    """It may lag behind others' writes, but never behind those that are shown to it."""

    def __init__(self, api: Api, kind: type[_R], notice: Callable[[str], None]) -> None:
        self._api, self._notice = api, notice
        self._kind: type[_R] = kind
        self._by_model: dict[str, dict[str, _R]] = defaultdict(dict)
        self._held: dict[str, _R] = {}
        self._read = asyncio.Event()

    async def follow(self) -> None:
        await self._api.follow(Kind.of(self._kind), self._parse, self._replace, self._change)

    async def of(self, model: str) -> tuple[_R, ...]:
        await self._read.wait()
        return tuple(self._by_model.get(model, {}).values())

    async def catch_up(self) -> None:
        self._replace(*await self._api.snapshot(Kind.of(self._kind), self._parse))

    async def reread(self, name: str) -> None:
        if found := await self._api.get(Kind.of(self._kind), name):
            self._change(self._parse(found), False)
        else:
            self.drop(name)

    def written(self, item: Json, *, created: bool = False) -> None:
        if created or item["metadata"]["name"] in self._held:  # Or it was deleted meanwhile.
            self._change(self._parse(item), False)

    def drop(self, name: str) -> None:
        if held := self._held.pop(name, None):
            del self._by_model[held.model_name][name]
            self._notice(held.model_name)

    def _parse(self, item: Json) -> _R:
        held = self._held.get(item["metadata"]["name"])
        if held and held.metadata.resource_version == item["metadata"]["resourceVersion"]:
            return held
        return self._kind.model_validate(item)

    def _replace(self, resources: list[_R], version: str) -> None:
        listed = {resource.name for resource in resources}
        for name, held in list(self._held.items()):
            if name not in listed and _version(held) <= int(version):
                self.drop(name)
        for resource in resources:
            self._change(resource, False)
        self._read.set()

    def _change(self, resource: _R, gone: bool) -> None:
        held = self._held.get(resource.name)
        if held and _version(held) >= _version(resource) + gone:
            return
        if held and (gone or held.model_name != resource.model_name):
            self.drop(held.name)
        if not gone:
            self._held[resource.name] = resource
            self._by_model[resource.model_name][resource.name] = resource
            self._notice(resource.model_name)
