"""The `Target` protocol, which a cluster and a gateway share, and the values that it uses."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, Protocol

from errata.repair import edits, identity
from errata.repair.approving import Approval
from errata.repair.ledgers import Ledgers, Route
from errata.repair.overview import Overview
from errata.repair.serving import Serving
from errata.resources import (
    AdapterRevision,
    AnyResource,
    Model,
    ModelSource,
    RepairRequest,
    RepairRequestSpec,
    apart_from,
)
from errata.text import caseless, quote
from errata_cli.connect.kubectl import KubectlError
from errata_cli.errors import CommandError

NOT_UTF8 = "The text is not UTF-8. Check your terminal's encoding."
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
    """Returns the kind that a word such as `repair` names. It may end in the API group."""
    return _KIND_WORDS.get(word.lower().partition(".")[0])


# The failures that a command reports as a message, without a traceback.
USER_ERRORS = (CommandError, KubectlError, edits.Refusal)


def parse_name(what: str, name: str | None = None) -> tuple[type[AnyResource] | None, str]:
    """Splits NAME, KIND/NAME or KIND NAME into the kind, if one is given, and the name."""
    word, _, name = (what, "", name) if name else what.rpartition("/")
    kind = kind_named(word)
    if word and not kind:
        raise CommandError(f"{word!r} is not a kind. Use model, repair or revision.")
    return kind, name


class Place(Model):
    """Which cluster or gateway a command used, as its reports say it."""

    kind: Literal["cluster", "gateway"]
    context: str | None = None
    namespace: str | None = None
    url: str | None = None

    def __str__(self) -> str:
        if self.kind == "gateway":
            return f"the gateway at {self.url}"
        return f"namespace {self.namespace} of context {self.context or '(this pod)'}"


class Snapshot:
    """The resources that were read from a target, indexed for the commands' questions."""

    def __init__(self, resources: Iterable[AnyResource]) -> None:
        self.resources = sorted(resources, key=lambda resource: resource.name)
        self.models = {r.name: r for r in self.resources if isinstance(r, ModelSource)}
        self.repairs = {r.name: r for r in self.resources if isinstance(r, RepairRequest)}
        self.revisions = {r.name: r for r in self.resources if isinstance(r, AdapterRevision)}

    @cached_property
    def routes(self) -> dict[str, Route]:
        """The repairs that are served, by their request's UID."""
        return self._by_request(Ledgers.routes)

    @cached_property
    def entries(self) -> dict[str, Route]:
        """The routes, plus the repairs that are served again once a damaged adapter is rebuilt."""
        return self._by_request(Ledgers.entries)

    def _by_request(self, of: Callable[[Ledgers, ModelSource], list[Route]]) -> dict[str, Route]:
        ledgers = Ledgers(self.revisions.values(), self.repairs.values())
        routes = (route for model in self.models.values() for route in of(ledgers, model))
        return {route.repair.request.uid: route for route in routes}

    def asking(self, model: str, question: str) -> list[RepairRequest]:
        """Finds the requests with this wording, in any case, mode, context or application."""
        return self._by_wording.get((model, caseless(question)), [])

    @cached_property
    def _by_wording(self) -> dict[tuple[str, str], list[RepairRequest]]:
        found: dict[tuple[str, str], list[RepairRequest]] = {}
        for repair in self.repairs.values():
            for wording in set(map(caseless, identity.wordings(repair))):
                found.setdefault((repair.spec.model, wording), []).append(repair)
        return found

    def find(self, what: str, name: str | None = None) -> AnyResource:
        kind, name = parse_name(what, name)
        found = [r for r in self.resources if r.name == name and kind in (None, type(r))]
        if not found:
            noun = _NOUNS[kind] if kind else "model, repair or revision"
            raise CommandError(f"There is no {noun} named {name!r}.")
        if len(found) > 1:
            raise CommandError(
                f"Say which: {' or '.join(f'{_NOUNS[type(r)]}/{name}' for r in found)}."
            )
        return found[0]


def choose_model(models: Iterable[ModelSource], name: str | None) -> ModelSource:
    """Returns the model of this name or, without a name, the only model."""
    known = {model.name: model for model in models}
    if name and "/" in name and kind_named(name.partition("/")[0]) is ModelSource:
        name = name.partition("/")[2]
    if name in known:
        return known[name]
    if name is None and len(known) == 1:
        return next(iter(known.values()))
    if not known:
        raise CommandError("There is no model here.")
    problem = "Name the model." if name is None else f"There is no model named {name!r}."
    raise CommandError(f"{problem} There are: {', '.join(sorted(known))}.")


@dataclass(frozen=True)
class Edit:
    """The changes that `errata edit` makes to one repair."""

    fields: Mapping[str, Any] = field(default_factory=dict)
    """The spec's fields to set, by their names in JSON. None clears one."""
    wordings: Sequence[str] = ()
    barred: Sequence[str] = ()
    removed: Sequence[str] = ()
    """Wordings and barred questions to take off."""

    def changes(self, spec: RepairRequestSpec) -> dict[str, Any]:
        """Returns the fields to set, before any wording is added or barred."""
        if not self.removed:
            return dict(self.fields)
        removed = list(self.removed)
        if unknown := apart_from(removed, [*spec.paraphrases, *spec.exclusions]):
            raise CommandError(
                f"{quote(unknown[0])} is none of its own paraphrases or barred questions."
            )
        lists = {"paraphrases": spec.paraphrases, "exclusions": spec.exclusions}
        return {**self.fields, **{name: apart_from(held, removed) for name, held in lists.items()}}

    def apply(self, request: RepairRequest) -> None:
        """Makes all of the changes to `request`, in place."""
        for text in (self.fields.get("answer", ""), *self.wordings, *self.barred):
            if any("\ud800" <= character <= "\udfff" for character in text):
                raise CommandError(NOT_UTF8)
        edits.respecify(request, self.changes(request.spec))
        for question in self.wordings:
            edits.add_wording(request, question)
        for question in self.barred:
            edits.bar_question(request, question)


class Target(Protocol):
    """A cluster or a gateway, where commands read and change repairs."""

    @property
    def place(self) -> Place: ...

    def models(self) -> list[ModelSource]: ...
    def revisions(self, model: str | None) -> list[AdapterRevision]: ...
    def snapshot(self) -> Snapshot: ...
    def overview(self, model: str | None, limit: int | None) -> Overview: ...
    def find(self, what: str, name: str | None = None) -> AnyResource: ...
    def repair(self, name: str) -> RepairRequest | None: ...
    def repairs(self, names: Sequence[str]) -> dict[str, RepairRequest]: ...
    def revision(self, name: str) -> AdapterRevision | None: ...

    def serving(self, repair: RepairRequest, deleted: Sequence[str] = ()) -> Serving:
        """Says what the repair serves now, and what would answer without it.

        That is once it is withdrawn or, with `deleted`, once it and those others are deleted.
        """

    def request(self, spec: RepairRequestSpec) -> tuple[RepairRequest, bool]:
        """Returns the request and whether it is new. The same one is not made twice."""

    def approve(self, shown: RepairRequest, given: Approval) -> RepairRequest:
        """Approves a request, but only if it is still exactly as it was shown."""

    def restore(self, repair: RepairRequest) -> RepairRequest:
        """Brings a repair back. An answer that was replaced comes back as a new request."""

    def decline(self, shown: RepairRequest) -> RepairRequest: ...
    def edit(self, repair: RepairRequest, edit: Edit) -> RepairRequest: ...
    def withdraw(self, repair: RepairRequest) -> RepairRequest: ...
    def delete(self, repair: RepairRequest) -> None: ...
    def delete_model(self, name: str, *, cascade: bool) -> None: ...
    def withdraw_revision(self, name: str) -> None: ...


def repair_named(target: Target, name: str) -> RepairRequest:
    """Finds a repair by NAME or repair/NAME."""
    found = target.find(name) if "/" in name else target.find("repair", name or " ")
    if not isinstance(found, RepairRequest):
        raise CommandError(
            f"This works only on a repair, and {found.name} is a {_NOUNS[type(found)]}."
        )
    return found


def changed_meanwhile(name: str) -> CommandError:
    return CommandError(f"The repair {name} has changed since it was read, so nothing was done.")
