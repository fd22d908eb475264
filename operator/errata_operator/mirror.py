"""The operator's copy of the requests or revisions, so that a pass need not list them."""

import asyncio
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from errata.admission import admit
from errata.kube import Api, Json, Kind
from errata.resources import AdapterRevision, RepairRequest

_R = TypeVar("_R", RepairRequest, AdapterRevision)


@dataclass(frozen=True, slots=True)
class _Seen(Generic[_R]):
    name: str
    version: int
    """The API server keeps those of one kind in order."""
    resource: _R | None
    """None if it counts as deleted."""


class Mirror(Generic[_R]):
    """It may lag behind others' writes, but never behind those that are shown to it."""

    def __init__(self, api: Api, kind: type[_R], notice: Callable[[str], None]) -> None:
        self._api, self._notice = api, notice
        self._kind: type[_R] = kind
        self._by_model: dict[str, dict[str, _R]] = defaultdict(dict)
        self._held: dict[str, _Seen[_R]] = {}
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

    def set_aside(self, name: str) -> None:
        """Count it as deleted until it changes."""
        if held := self._held.get(name):
            self.drop(name)
            self._held[name] = _Seen(name, held.version, None)

    def drop(self, name: str) -> None:
        held = self._held.pop(name, None)
        if held and held.resource:
            model = held.resource.model_name
            del self._by_model[model][name]
            if not self._by_model[model]:
                del self._by_model[model]
            self._notice(model)

    def _parse(self, item: Json) -> _Seen[_R]:
        name, version = item["metadata"]["name"], int(item["metadata"]["resourceVersion"])
        if (held := self._held.get(name)) and held.version == version:
            return held
        # Only the operator writes revisions, and to do without one would end its repairs.
        read: Callable[[Json], Any] = (
            admit if self._kind is RepairRequest else self._kind.model_validate
        )
        return _Seen(name, version, read(item))

    def _replace(self, listed: list[_Seen[_R]], version: str) -> None:
        names = {seen.name for seen in listed}
        for name, held in list(self._held.items()):
            if name not in names and held.version <= int(version):
                self.drop(name)
        for seen in listed:
            self._change(seen, False)
        self._read.set()

    def _change(self, seen: _Seen[_R], gone: bool) -> None:
        held, resource = self._held.get(seen.name), None if gone else seen.resource
        if held and held.version >= seen.version + gone:
            return
        if resource is None or seen.name not in self._by_model.get(resource.model_name, ()):
            self.drop(seen.name)
        if not gone:
            self._held[seen.name] = seen
        if resource:
            self._by_model[resource.model_name][seen.name] = resource
            self._notice(resource.model_name)
