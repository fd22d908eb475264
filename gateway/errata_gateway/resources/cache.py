"""The gateway's copy of the resources. It stays as it is while their source is away."""

from collections.abc import Callable, Iterable
from typing import Protocol, runtime_checkable

from errata.repair.identity import wordings
from errata.repair.ledgers import Route
from errata.resources import (
    AdapterRevision,
    AnyResource,
    ModelSource,
    Repair,
    RepairRequest,
)
from errata.resources.tuning import Tuning
from errata.text import caseless
from errata_gateway.resources.route_table import RouteTable
from errata_gateway.web.errors import HttpError


class ResourceWriter(Protocol):
    """Where resources are changed: the Kubernetes API, or local mode's database."""

    async def create_repair(self, request: RepairRequest) -> RepairRequest: ...
    async def update_repair(self, changed: RepairRequest) -> RepairRequest:
        """Writes the request's spec, labels and annotations.

        It refuses with 409 unless the request's version is the current one.
        """

    async def delete_repair(self, request: RepairRequest, *, only_unchanged: bool) -> None: ...
    async def withdraw(self, name: str) -> None: ...
    async def tune(self, model: ModelSource, tuning: Tuning) -> None: ...


@runtime_checkable
class ModelRemover(Protocol):
    """Local mode's writer. On a cluster, the gateway has no right to delete a ModelSource."""

    async def delete_model(self, model: ModelSource) -> None:
        """Deletes the model, with its repairs and revisions."""


class ResourceCache:
    """Holds the models, requests and revisions by name, and each model's route table."""

    def __init__(self) -> None:
        self.models: dict[str, ModelSource] = {}
        self.requests: dict[str, RepairRequest] = {}
        self.revisions: dict[str, AdapterRevision] = {}
        self.engines: dict[str, list[str]] = {}
        """The URLs of each model's ready replicas."""
        self.ready = False
        """Whether everything has been read once. Until then, a repaired question would get the
        base."""
        self.on_request: Callable[[RepairRequest], None] = lambda request: None
        """A callback that is given each version of each request."""
        self._tables: dict[str, RouteTable] = {}
        self._asking: dict[tuple[str, str], set[str]] = {}

    def put(self, resource: AnyResource) -> None:
        self._index(self.find(resource), gone=True)
        self._index(resource, gone=False)
        match resource:
            case ModelSource():
                self.models[resource.name] = resource
            case RepairRequest():
                self.requests[resource.name] = resource
                self.on_request(resource)
            case AdapterRevision():
                self.revisions[resource.name] = resource

    def find(self, like: AnyResource) -> AnyResource | None:
        """The held resource of the same kind and name."""
        return self._held(type(like)).get(like.name)

    def model_named(self, name: str) -> ModelSource:
        """Raises a 404 that lists the models if there is none of this name."""
        if model := self.models.get(name):
            return model
        known = ", ".join(sorted(self.models)) or "none"
        message = f"There is no model {name[:80]!r}. The models are: {known}."
        raise HttpError(404, "model_not_found", message, "model")

    def drop(self, resource: AnyResource) -> None:
        self._index(self._held(type(resource)).pop(resource.name, None), gone=True)
        if isinstance(resource, ModelSource):
            self._tables.pop(resource.name, None)

    def _index(self, resource: AnyResource | None, *, gone: bool) -> None:
        if resource is None or isinstance(resource, ModelSource):
            return
        if table := self._tables.get(resource.model_name):
            table.notice(resource, gone=gone)
        if isinstance(resource, RepairRequest):
            for wording in set(map(caseless, wordings(resource))):
                asked = resource.model_name, wording
                names = self._asking.pop(asked, set())
                if names := names - {resource.name} if gone else names | {resource.name}:
                    self._asking[asked] = names

    def replace(self, kind: type[AnyResource], resources: Iterable[AnyResource]) -> None:
        """Makes these the only resources of their kind in the cache."""
        fresh = {resource.name: resource for resource in resources}
        for held in [*self._held(kind).values()]:
            if held.name not in fresh:
                self.drop(held)
        for resource in fresh.values():
            if resource != self.find(resource):
                self.put(resource)

    def _held(
        self, kind: type[AnyResource]
    ) -> dict[str, ModelSource] | dict[str, RepairRequest] | dict[str, AdapterRevision]:
        if kind is ModelSource:
            return self.models
        return self.requests if kind is RepairRequest else self.revisions

    def asking(self, model: str, question: str) -> list[RepairRequest]:
        """The requests that have this wording, in any case, mode, context and application."""
        names = self._asking.get((model, caseless(question)), ())
        return [self.requests[name] for name in sorted(names) if name in self.requests]

    def route_of(self, request: RepairRequest) -> Route | None:
        """The route that serves this request now, if one does."""
        model = self.models.get(request.spec.model)
        return self.route_table(model).by_request.get(request.metadata.uid) if model else None

    def route_table(self, model: ModelSource) -> RouteTable:
        """Returns the model's route table, brought up to date."""
        if model.name not in self._tables:
            table = self._tables[model.name] = RouteTable()
            for held in (self.requests, self.revisions):
                for resource in held.values():
                    if resource.model_name == model.name:
                        table.notice(resource, gone=False)
        self._tables[model.name].refresh(self.models.get(model.name, model), self.revisions)
        return self._tables[model.name]

    def serves(self, model: ModelSource, repair: Repair) -> bool:
        """Whether some revision still gives this repair's answer."""
        served = self.route_table(model).by_request.get(repair.request.uid)
        return served is not None and served.repair.answer == repair.answer
