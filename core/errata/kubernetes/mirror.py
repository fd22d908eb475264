"""A watched copy of one kind of resource, for the operator and the gateway."""

import asyncio
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from errata.kubernetes.admission import admit
from errata.kubernetes.api import Api, Json, Kind
from errata.resources import AdapterRevision, ModelSource, RepairRequest

_R = TypeVar("_R", ModelSource, RepairRequest, AdapterRevision)


@dataclass(frozen=True, slots=True)
class _Seen(Generic[_R]):
    name: str
    version: int
    """The resource version. The API server keeps those of one kind in order."""
    resource: _R | None
    """The resource, or None if it counts as deleted."""


class Mirror(Generic[_R]):
    """Holds every resource of a kind, and reports each change and whether it was a deletion.

    The copy may lag behind other processes' writes. It never lags behind its owner's, provided
    that the owner reports them with `written` and `deleted`.
    """

    def __init__(self, api: Api, kind: type[_R], on_change: Callable[[_R, bool], None]) -> None:
        self._api = api
        self._kind: type[_R] = kind
        self._on_change: Callable[[_R, bool], None] = on_change
        self._by_model: dict[str, dict[str, _R]] = defaultdict(dict)
        self._held: dict[str, _Seen[_R]] = {}
        self._deleted: set[str] = set()
        """The UIDs that the owner has deleted, until the watch says so too."""
        self.synced = asyncio.Event()
        """Set once every resource has been listed."""

    async def follow(self) -> None:
        """Keeps the copy current until it is cancelled."""
        await self._api.follow(Kind.of(self._kind), self._parse, self._replace, self._change)

    async def of(self, model: str) -> tuple[_R, ...]:
        await self.synced.wait()
        return tuple(self._by_model.get(model, {}).values())

    async def catch_up(self) -> None:
        """Lists everything again, without waiting for the watch."""
        self._replace(*await self._api.snapshot(Kind.of(self._kind), self._parse))

    async def reread(self, name: str) -> None:
        if found := await self._api.get(Kind.of(self._kind), name):
            self._change(self._parse(found), False)
        else:
            self.drop(name)

    def written(self, item: Json, *, created: bool = False) -> None:
        """Takes in the API server's reply to a write, unless the resource has gone since."""
        if created or item["metadata"]["name"] in self._held:
            self._change(self._parse(item), False)

    def deleted(self, resource: _R) -> None:
        """Takes in a deletion, so that a watch that lags cannot bring the resource back."""
        held = self._held.get(resource.name)
        if held and held.resource and held.resource.metadata.uid == resource.metadata.uid:
            self._deleted.add(resource.metadata.uid)
            self.drop(resource.name)

    def set_aside(self, name: str) -> None:
        """Counts a resource as deleted until it changes."""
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
            self._on_change(held.resource, True)

    def _parse(self, item: Json) -> _Seen[_R]:
        name, version = item["metadata"]["name"], int(item["metadata"]["resourceVersion"])
        if (held := self._held.get(name)) and held.version == version:
            return held
        # An unreadable request is left out, but doing without a revision would end its repairs.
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
        self.synced.set()

    def _change(self, seen: _Seen[_R], gone: bool) -> None:
        if seen.resource and seen.resource.metadata.uid in self._deleted:
            if gone:
                self._deleted.remove(seen.resource.metadata.uid)
            return
        held, resource = self._held.get(seen.name), None if gone else seen.resource
        # The event of a deletion can carry the version that is held, and is news all the same.
        if held and (held.version > seen.version if gone else held.version >= seen.version):
            return
        if resource is None or seen.name not in self._by_model.get(resource.model_name, ()):
            self.drop(seen.name)
        if not gone:
            self._held[seen.name] = seen
        if resource:
            self._by_model[resource.model_name][seen.name] = resource
            self._on_change(resource, False)
