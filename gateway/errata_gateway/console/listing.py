"""Searching the cache's resources, a page at a time."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

from errata.resources import AdapterRevision, RepairRequest

Listed = TypeVar("Listed", RepairRequest, AdapterRevision)


@dataclass(frozen=True)
class Page(Generic[Listed]):
    rows: Sequence[Listed]
    number: int
    start: int
    total: int


def phase_of(resource: RepairRequest | AdapterRevision) -> str:
    if isinstance(resource, RepairRequest):
        return resource.phase or "Pending"
    # The gateway stops routing to it before the operator writes that down.
    return "Withdrawn" if resource.spec.withdrawn else resource.status.phase or "Pending"


def _words(resource: RepairRequest | AdapterRevision) -> str:
    if isinstance(resource, RepairRequest):
        texts = [resource.spec.question, resource.answer or "", *resource.spec.paraphrases]
    else:
        texts = [f"{each.name} {each.question} {each.answer}" for each in resource.introduced]
    return " ".join([resource.name, *texts]).casefold()


def page(
    resources: Iterable[Listed],
    query: Mapping[str, str],
    size: int = 50,
    *,
    newest_first: bool = True,
) -> Page[Listed]:
    """Those that have the query's model and phase, and every word of its `q`."""
    model, phase = query.get("model"), query.get("phase")
    wanted = set(query.get("q", "")[:200].casefold().split())
    tests: list[tuple[object, Callable[[Listed], bool]]] = [
        (model, lambda each: each.model_name == model),
        (phase, lambda each: phase_of(each) == phase),
        (wanted, lambda each: all(map(_words(each).__contains__, wanted))),
    ]
    for given, test in tests:
        resources = filter(test, resources) if given else resources
    found = sorted(resources, key=_age, reverse=newest_first)
    asked = query.get("page", "")[:9]
    last = (len(found) + size - 1) // size
    number = max(1, min(int(asked) if asked.isdecimal() else 1, last))
    start = (number - 1) * size
    return Page(found[start : start + size], number, start, len(found))


def _age(resource: RepairRequest | AdapterRevision) -> tuple[float, int, str]:
    made = resource.metadata.creation_timestamp
    return made.timestamp() if made else 0, len(resource.name), resource.name
