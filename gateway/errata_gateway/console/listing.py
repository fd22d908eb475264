"""Searching the cache's resources, a page at a time."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

from errata.resources import AdapterRevision, RepairRequest
from errata_gateway.console.formats import columns

Listed = TypeVar("Listed", RepairRequest, AdapterRevision)


@dataclass(frozen=True)
class ListPage(Generic[Listed]):
    rows: Sequence[Listed]
    number: int
    start: int
    total: int


def _searched(resource: RepairRequest | AdapterRevision) -> str:
    if isinstance(resource, RepairRequest):
        spec = resource.spec
        answers = resource.answer, resource.status.before, spec.wrong_answer, spec.note
        lists = *spec.paraphrases, *spec.applications, *columns(resource).values()
        texts = [spec.question, *filter(None, answers), *lists]
    else:
        texts = [f"{new.name} {new.question} {new.answer}" for new in resource.introduced]
    return " ".join([resource.name, *texts]).casefold()


def matching(resources: Iterable[Listed], query: Mapping[str, str]) -> list[Listed]:
    """Returns the resources with the query's model and every word of its `q`, the newest first."""
    if model := query.get("model"):
        resources = (resource for resource in resources if resource.model_name == model)
    if wanted := set(query.get("q", "")[:200].casefold().split()):
        resources = (
            resource for resource in resources if all(map(_searched(resource).__contains__, wanted))
        )
    return sorted(resources, key=_creation_order, reverse=True)


def page(found: Sequence[Listed], query: Mapping[str, str], size: int = 50) -> ListPage[Listed]:
    asked = query.get("page", "")[:9]
    last = (len(found) + size - 1) // size
    number = max(1, min(int(asked) if asked.isdecimal() else 1, last))
    start = (number - 1) * size
    return ListPage(found[start : start + size], number, start, len(found))


def _creation_order(resource: RepairRequest | AdapterRevision) -> tuple[float, int, str]:
    made = resource.metadata.creation_timestamp
    return made.timestamp() if made else 0, len(resource.name), resource.name
