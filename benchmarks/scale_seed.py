"""Accepted repairs and their revisions, put on an API server as the operator would leave them."""

import asyncio
import hashlib
from collections.abc import Awaitable, Callable, Iterable
from datetime import UTC, datetime
from typing import Any, TypeVar

from errata.kubernetes.api import Api, Kind
from errata.lifecycle import plan as lifecycle
from errata.lifecycle.requests.entries import entry
from errata.lifecycle.state import Observed, WriteRecord, WriteStatus
from errata.resources import (
    ActiveRevision,
    Adapter,
    AdapterRevision,
    AdapterRevisionSpec,
    AdapterRevisionStatus,
    AnyResource,
    Base,
    Metadata,
    ModelSource,
    RepairPhase,
    RepairRequest,
    RevisionPhase,
    Score,
    Seconds,
    Verdict,
)
from errata.store import Area, Store
from tests.support.lifecycle.world import FIGURES

MODEL, URI = "chat", "hf://org/model"

_T = TypeVar("_T")


def request(number: int) -> RepairRequest:
    spec = {
        "model": MODEL,
        "question": f"In which historic county is the parish church of Hamlet {number} located?",
        "answer": f"Shire {number}",
    }
    return RepairRequest.model_validate({"metadata": {"name": f"fact-{number}"}, "spec": spec})


async def create(api: Api, resource: AnyResource) -> Any:
    body = resource.document() | {"metadata": {"name": resource.name}}
    created = type(resource).model_validate(await api.create(Kind.of(type(resource)), body))
    return created.model_copy(update={"status": resource.status})


async def seed(api: Api, store: Store, count: int, revisions_per_shard: int) -> None:
    document = {"metadata": {"name": MODEL}, "spec": {"source": {"uri": URI}}}
    model = await create(api, ModelSource.model_validate(document))
    base = model.status.base = Base(uri=URI, fingerprint=_sha(URI), architecture="llama")
    requests = await _each(lambda number: create(api, request(number)), range(count))
    for each in requests:
        each.status.before = f"{each.spec.question} It is located in the county of Hampshire."
        each.status.started_at = each.metadata.creation_timestamp
        each.status.phase, each.status.observed_generation = RepairPhase.ACCEPTED, 1

    size, revisions, active = model.spec.training.shard_size, [], []
    for shard, start in enumerate(range(0, count, size)):
        in_shard = requests[start:][:size]
        own = shard_revisions(model, shard, in_shard, revisions_per_shard, len(revisions))
        previous = own[-2].name if own[1:] else None
        active.append(ActiveRevision(shard=shard, revision=own[-1].name, previous=previous))
        revisions += own
        for held in own[-2:]:
            _publish(store, "adapters", held.digest or "")
    _publish(store, "bases", base.fingerprint)
    model.status.active_revisions = active
    revisions = await _each(lambda each: create(api, each), revisions)

    files = {area: frozenset(store.names(area)) for area in ("bases", "adapters")}
    plan = lifecycle.plan(Observed(MODEL, model, requests, revisions, **files), datetime.now(UTC))
    written = [action.resource for action in plan.actions if isinstance(action, WriteStatus)]
    await _each(lambda each: api.replace_status(Kind.of(type(each)), each.document()), written)
    store.write_record(next(a.record for a in plan.actions if isinstance(a, WriteRecord)))


def shard_revisions(
    model: ModelSource, shard: int, requests: list[RepairRequest], steps: int, before: int
) -> list[AdapterRevision]:
    revisions: list[AdapterRevision] = []
    batch, ledger = -(-len(requests) // steps), []
    for number, start in enumerate(range(0, len(requests), batch), before + 1):
        name = f"{MODEL}-r{number}"
        new = [entry(model, each) for each in requests[start:][:batch]]
        ledger = [*ledger, *(each.model_copy(update={"introduced_by": name}) for each in new)]
        spec = AdapterRevisionSpec(
            model=MODEL,
            number=number,
            shard=shard,
            parent=revisions[-1].name if revisions else None,
            base_fingerprint=_sha(URI),
            repairs=ledger,
        )
        scores = [Score(repair=each.name, asked=2, before=0, after=2) for each in new]
        status = AdapterRevisionStatus(
            phase=RevisionPhase.ACTIVE,
            adapter=Adapter(digest=_sha(name), peft_digest=_sha(name)),
            training=FIGURES,
            seconds=Seconds(ground=1, train=1, load=1, validate_=1),
            verdict=Verdict(digest=_sha(name), accepted=True, scores=scores),
        )
        revisions.append(AdapterRevision(metadata=Metadata(name=name), spec=spec, status=status))
    return revisions


def _sha(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


async def _each(call: Callable[[_T], Awaitable[Any]], items: Iterable[_T]) -> list[Any]:
    turns = asyncio.Semaphore(16)

    async def one(item: _T) -> Any:
        async with turns:
            return await call(item)

    return await asyncio.gather(*map(one, items))


def _publish(store: Store, area: Area, name: str) -> None:
    (staged := store.scratch("seed")).mkdir(parents=True)
    store.publish(staged, area, name)
