"""The gateway's copy of the resources. It stays as it is while their source is away."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Protocol

from errata.ledgers import Ledgers, Route
from errata.resources import (
    AdapterRevision,
    AnyResource,
    ModelSource,
    RepairRequest,
    RepairRequestSpec,
)
from errata.resources.tuning import Tuning
from errata.scopes import Key, key, turns
from errata.text import fold, normalise
from errata_gateway.approval import waits


class Desk(Protocol):
    """Where resources are changed: the Kubernetes API, or local mode's database."""

    async def create_repair(self, request: RepairRequest) -> RepairRequest: ...
    async def approve(
        self, request: RepairRequest, answer: str | None, lookup: bool
    ) -> RepairRequest:
        """Refuses with 409 unless this version of the request is the current one."""

    async def delete_repair(self, request: RepairRequest, *, only_unchanged: bool) -> None: ...
    async def withdraw(self, name: str) -> None: ...
    async def tune(self, model: ModelSource, tuning: Tuning) -> None: ...


@dataclass(frozen=True)
class Routing:
    by_request: dict[str, Route]
    """By the request's UID."""
    wanted: dict[Key, set[str]]
    """The answers of approved requests that are not being served."""


class Catalog:
    def __init__(self) -> None:
        self.models: dict[str, ModelSource] = {}
        self.requests: dict[str, RepairRequest] = {}
        self.revisions: dict[str, AdapterRevision] = {}
        self.engines: dict[str, list[str]] = {}
        """The URLs of each model's ready replicas."""
        self.ready = False
        """Everything has been read once. Before that, a repaired question would get the base."""
        self.on_request: Callable[[RepairRequest], None] = lambda request: None
        """Sees each version of each request."""
        self._routing: dict[str, Routing] = {}

    def put(self, resource: AnyResource) -> None:
        self._forget_routing(self.find(resource), resource)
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

    def drop(self, resource: AnyResource) -> None:
        self._forget_routing(self._held(type(resource)).pop(resource.name, None), resource)

    def _forget_routing(self, *versions: AnyResource | None) -> None:
        """Not for a flag that waits: working routes out is slow, and any client can send those."""
        for each in filter(None, versions):
            routing = self._routing.get(each.model_name)
            unapproved = isinstance(each, RepairRequest) and not each.spec.approved
            if routing and (not unapproved or each.metadata.uid in routing.by_request):
                del self._routing[each.model_name]

    def replace(self, kind: type[AnyResource], resources: Iterable[AnyResource]) -> None:
        self._held(kind).clear()
        self._routing.clear()
        for resource in resources:
            self.put(resource)

    def _held(
        self, kind: type[AnyResource]
    ) -> dict[str, ModelSource] | dict[str, RepairRequest] | dict[str, AdapterRevision]:
        if kind is ModelSource:
            return self.models
        return self.requests if kind is RepairRequest else self.revisions

    def contested(self, spec: RepairRequestSpec) -> bool:
        """Whether another answer to this question may be on its way, to replace this one."""
        return any(
            each.spec.model == spec.model
            and not (waits(each) or (each.phase and each.phase.finished))
            and not _agrees(each, spec)
            and normalise(each.spec.question) == normalise(spec.question)
            for each in self.requests.values()
        )

    def routing(self, model: ModelSource) -> Routing:
        if model.name not in self._routing:
            routes = Ledgers(self.revisions.values(), self.requests.values()).routes(model)
            by_request = {route.repair.request.uid: route for route in routes}
            wanted = defaultdict(set)
            for request in self.requests.values():
                spec, route = request.spec, by_request.get(request.metadata.uid)
                served = route and route.repair.request == request.version
                retired = request.phase and request.phase.retired
                if spec.model == model.name and spec.approved and not (served or retired):
                    for wording in (spec.question, *spec.paraphrases):
                        asked = key(wording, turns(spec.context), model.thinks(spec.thinking))
                        wanted[asked].add(fold(request.answer or ""))
            self._routing[model.name] = Routing(by_request, wanted)
        return self._routing[model.name]


def _agrees(request: RepairRequest, spec: RepairRequestSpec) -> bool:
    """Whether it has the spec's answer, or looks for one in the same places."""
    if spec.answer is not None:
        return request.answer == spec.answer.strip()
    held = request.spec
    return (held.answer, held.note, held.documents) == (None, spec.note, spec.documents)
