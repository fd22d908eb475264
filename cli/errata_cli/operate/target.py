"""Where a command reads and writes, and what it has read there."""

from collections.abc import Callable, Iterable
from functools import cached_property
from typing import Literal, Protocol

from errata.ledgers import Ledgers, Route
from errata.resources import (
    AdapterRevision,
    AnyResource,
    Model,
    ModelSource,
    RepairRequest,
    RepairRequestSpec,
)
from errata_cli.kubectl import KubectlError

_NOUNS: dict[type[AnyResource], str] = {
    ModelSource: "model",
    RepairRequest: "repair",
    AdapterRevision: "revision",
}
_SHORT: dict[type[AnyResource], list[str]] = {ModelSource: ["ms"], AdapterRevision: ["rev"]}
_KIND_WORDS = {
    word: kind
    for kind, noun in _NOUNS.items()
    for word in (noun, f"{noun}s", kind.__name__.lower(), kind.plural, *_SHORT.get(kind, ()))
}


def kind_named(word: str) -> type[AnyResource] | None:
    """It may have its group, as kubectl prints it."""
    return _KIND_WORDS.get(word.lower().partition(".")[0])


class Cannot(Exception):
    """Its message says why, and what to do."""


TROUBLES = (Cannot, KubectlError)


class Place(Model):
    kind: Literal["cluster", "gateway"]
    context: str | None = None
    namespace: str | None = None
    url: str | None = None

    def __str__(self) -> str:
        if self.kind == "gateway":
            return f"the gateway at {self.url}"
        return f"namespace {self.namespace} of context {self.context or '(this pod)'}"


class Snapshot:
    def __init__(self, resources: Iterable[AnyResource]) -> None:
        self.resources = sorted(resources, key=lambda each: each.name)
        self.models = {r.name: r for r in self.resources if isinstance(r, ModelSource)}
        self.repairs = {r.name: r for r in self.resources if isinstance(r, RepairRequest)}
        self.revisions = {r.name: r for r in self.resources if isinstance(r, AdapterRevision)}

    @cached_property
    def routes(self) -> dict[str, Route]:
        """What is served, by its request's UID."""
        return self._by_request(Ledgers.routes)

    @cached_property
    def entries(self) -> dict[str, Route]:
        """With what is served again once a damaged adapter has been rebuilt."""
        return self._by_request(Ledgers.entries)

    def _by_request(self, of: Callable[[Ledgers, ModelSource], list[Route]]) -> dict[str, Route]:
        ledgers = Ledgers(self.revisions.values(), self.repairs.values())
        routes = (route for model in self.models.values() for route in of(ledgers, model))
        return {route.repair.request.uid: route for route in routes}

    def find(self, what: str, name: str | None = None) -> AnyResource:
        """By NAME, KIND/NAME or KIND NAME."""
        word, _, name = (what, "", name) if name else what.rpartition("/")
        kind = kind_named(word)
        if word and not kind:
            raise Cannot(f"{word!r} is not a kind. Use model, repair or revision.")
        found = [r for r in self.resources if r.name == name and kind in (None, type(r))]
        if not found:
            noun = _NOUNS[kind] if kind else "model, repair or revision"
            raise Cannot(f"There is no {noun} named {name!r}.")
        if len(found) > 1:
            raise Cannot(f"Say which: {' or '.join(f'{_NOUNS[type(r)]}/{name}' for r in found)}.")
        return found[0]


def choose_model(models: Iterable[ModelSource], name: str | None) -> ModelSource:
    known = {model.name: model for model in models}
    if name and "/" in name and kind_named(name.partition("/")[0]) is ModelSource:
        name = name.partition("/")[2]
    if name in known:
        return known[name]
    if name is None and len(known) == 1:
        return next(iter(known.values()))
    if not known:
        raise Cannot("There is no model here.")
    problem = "Name the model." if name is None else f"There is no model named {name!r}."
    raise Cannot(f"{problem} There are: {', '.join(sorted(known))}.")


class Target(Protocol):
    @property
    def place(self) -> Place: ...

    def models(self) -> list[ModelSource]: ...
    def snapshot(self) -> Snapshot: ...
    def repair(self, name: str) -> RepairRequest | None: ...
    def revision(self, name: str) -> AdapterRevision | None: ...

    def request(self, spec: RepairRequestSpec) -> tuple[RepairRequest, bool]:
        """The request, and whether it is new: the same one is not made twice."""

    def approve(self, shown: RepairRequest, answer: str | None, lookup: bool) -> RepairRequest:
        """Only if it is still exactly as it was shown."""

    def withdraw(self, revision: str) -> None: ...


def changed(name: str) -> Cannot:
    return Cannot(f"The repair {name} has changed since it was shown, and is not approved.")
