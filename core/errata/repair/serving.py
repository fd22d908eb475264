"""What answers a repair's question now, and what will once that repair is undone."""

from collections.abc import Iterable
from typing import Literal

from errata.repair import scopes
from errata.repair.identity import same_question, switched_off
from errata.repair.ledgers import Ledgers, Route
from errata.resources import AdapterRevision, Model, ModelSource, RepairRequest, RepairRequestSpec
from errata.text import quote


class Instead(Model):
    """What answers a repair's question without that repair."""

    kind: Literal["base", "earlier", "other"]
    """The base, the earlier repair that it had replaced, or another that covers the question."""
    repair: str | None = None
    answer: str | None = None
    message: str


class Serving(Model):
    """What a repair's question gets with that repair, and without it."""

    answer: str | None
    """The answer that it serves now. While an edit is trained, that is the earlier one."""
    instead: Instead


def served(spec: RepairRequestSpec, model: ModelSource, routes: Iterable[Route]) -> Route | None:
    """The route of the spec's very question, for the first of its applications that has one."""
    return next(filter(None, _by_application(spec, model, routes).values()), None)


def _by_application(
    spec: RepairRequestSpec, model: ModelSource, routes: Iterable[Route]
) -> dict[str | None, Route | None]:
    held, context = scopes.Scopes(routes), scopes.turns(spec.context)
    thinking = model.thinks(spec.thinking)
    return {
        application: held.decide(spec.question, context, thinking, application).route
        for application in scopes.audience(spec.applications) or (None,)
    }


def instead(
    request: RepairRequest,
    model: ModelSource | None,
    revisions: Iterable[AdapterRevision],
    requests: Iterable[RepairRequest],
    *,
    deleted: bool = False,
) -> Instead:
    """Says what answers the request's question once it is withdrawn or, with `deleted`, deleted.

    The result is the same before and after that happens. Of the model's requests, only those that
    have its question as a wording are needed.
    """
    if model is None:
        return Instead(kind="base", message="Its model does not exist, so nothing answers.")
    others = [other for other in requests if other.metadata.uid != request.metadata.uid]
    undone = request.model_copy(deep=True)
    undone.spec.withdrawn = True
    ledgers = Ledgers(revisions, others if deleted else [*others, undone])
    answering = _by_application(request.spec, model, ledgers.routes(model))
    route = next(filter(None, answering.values()), None)

    returning = (other for other in others if ledgers.returns(other) and not switched_off(other))
    earlier = next(iter(same_question(request.spec, returning, model)), None)
    if earlier and not (route and route.repair.name == earlier.name):
        message = (
            f"The earlier answer {quote(earlier.answer or '')} of {earlier.name} comes back once "
            f"it has been trained again. Until then, {_described(route)}."
        )
        return Instead(kind="earlier", repair=earlier.name, answer=earlier.answer, message=message)
    descriptions = {name: _described(found) for name, found in answering.items()}
    if len(set(descriptions.values())) > 1:
        message = " ".join(f"In {name}, {text}." for name, text in descriptions.items())
    else:
        message = f"Without it, {_described(route)}."
    if route is None:
        return Instead(kind="base", message=message)
    return Instead(
        kind="earlier" if earlier else "other",
        repair=route.repair.name,
        answer=route.repair.answer,
        message=message,
    )


def _described(route: Route | None) -> str:
    if route is None:
        return "the model gives its own, unrepaired answer"
    return f"the repair {route.repair.name} answers {quote(route.repair.answer)}"
