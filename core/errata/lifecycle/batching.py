"""Drawing up the next revision: which shard, and which ledger."""

from collections import defaultdict
from collections.abc import Iterable

from errata.ledgers import Route
from errata.lifecycle import lanes
from errata.lifecycle.attempts import ATTEMPTS
from errata.lifecycle.draft import Draft
from errata.lifecycle.entries import Originals
from errata.lifecycle.requests import age, give_up, have_come
from errata.lifecycle.state import CreateRevision
from errata.resources import (
    GROUP,
    AdapterRevision,
    AdapterRevisionSpec,
    Metadata,
    ModelSource,
    Repair,
    RepairPhase,
    RepairRequest,
    RevisionPhase,
)
from errata.scopes import compete, overlap, question_key, scope_keys
from errata.steps import Failure
from errata.text import same_answer

# A ledger closes to new repairs at the first size. Edits may take it to the second, which leaves
# room for the status within etcd's 1.5 MB.
_FULL_BYTES, _MOST_BYTES = 400_000, 900_000
# Each candidate trains and generates all of its shard's answers again, so long ones share less.
_CHARACTERS_FOR_A_PLACE = 128
_ALL_FULL = (
    "Every shard is full, and no more may open. Delete a repair, or raise the ModelSource's "
    "spec.training.shardSize or spec.training.maxShards. On Ollama and LM Studio, each shard "
    "costs a whole model's disk and memory."
)


def _proposed(draft: Draft) -> bool:
    """At most one revision a pass, so that each sees the ones before it."""
    return any(isinstance(action, CreateRevision) for action in draft.actions)


def propose(draft: Draft, model: ModelSource, *, bulk: bool) -> None:
    queued = lanes.lane(draft, RepairPhase.TRAINING, bulk=bulk)
    if _proposed(draft) or not queued or not lanes.has_room(draft, model, bulk=bulk):
        return
    size = model.spec.training.shard_size
    queued.sort(key=age)
    if len(queued) >= size or have_come(draft, queued):
        # Those that a failed batch cast no doubt on go first.
        queued.sort(key=lambda request: -(request.status.batch_limit or size))
        _train_queued(draft, model, queued)


def failed_retrains(draft: Draft) -> dict[str, list[AdapterRevision]]:
    """By the serving revision that they were to follow."""
    ledgers, failed = draft.ledgers(), defaultdict(list)
    serving = {revision.name: revision for revision in draft.serving().values()}
    for revision in draft.revisions.values():
        parent = serving.get(revision.spec.parent or "")
        unsuccessful = revision.status.phase in (RevisionPhase.REJECTED, RevisionPhase.FAILED)
        if parent and unsuccessful and revision.spec.repairs == ledgers.live(parent):
            failed[parent.name].append(revision)
    return failed


def retrain(draft: Draft, model: ModelSource) -> bool:
    """Train a shard again, without its deleted and rolled back repairs or because its adapter is
    damaged. Returns whether it does."""
    now = not _proposed(draft) and lanes.has_room(draft, model, bulk=True, purge=True)
    ledgers, failures = draft.ledgers(), failed_retrains(draft)
    busy = {each.spec.shard for each in draft.candidates}
    for shard, serving in draft.serving().items():
        live, failed = ledgers.live(serving), failures[serving.name]
        spoilt = serving.status.damage or serving.spec.withdrawn
        if (len(live) == len(serving.spec.repairs) and not spoilt) or shard in busy:
            continue
        if len(failed) >= ATTEMPTS:
            draft.stalled = Failure(
                reason="RetrainFailed",
                message=f"Shard {shard} could not be retrained without its undone repairs, which "
                f"are no longer routed. {failed[-1].status.message} To try again, delete "
                f"AdapterRevision {failed[-1].name}.",
            )
        elif now:
            _create(draft, model, shard, live)
            return True
    return False


def _train_queued(draft: Draft, model: ModelSource, queued: list[RepairRequest]) -> None:
    size, routes = model.spec.training.shard_size, draft.routes()
    busy, originals = {each.spec.shard for each in draft.candidates}, Originals(draft, routes)
    # What a candidate holds may or may not come to be served, so its rivals wait to see.
    contested = {
        wording
        for each in draft.candidates
        for new in each.introduced
        for wording in scope_keys(new)
    }
    wanted = [
        (request, repair, original)
        for request in queued
        for repair, original in [originals.to_train(model, request)]
        if not (original and original.shard in busy) and contested.isdisjoint(scope_keys(repair))
    ]
    if not wanted:
        return

    foremost, first, original = wanted[0]
    fresh = [repair for _, repair, replaced in wanted if replaced is None]
    room = 0 if foremost.status.new_shard else size
    shard = original.shard if original else _open_shard(draft, routes, room, fresh[:size])
    if not draft.may_open_shard and all(route.shard != shard for route in routes):
        unfit = busy | {route.shard for route in routes if _kept_apart(first, [route.repair])}
        idle = [route for route in routes if route.shard not in unfit]
        if (emptiest := _emptiest(idle, first, size)) is None:
            if not busy:
                give_up(draft, foremost, RepairPhase.SKIPPED, "ShardLimit", _ALL_FULL)
            return
        shard = emptiest
    ledger = [route.repair for route in routes if route.shard == shard]
    elsewhere = [route.repair for route in routes if route.shard != shard]
    placed = {route.repair.request.uid for route in routes}
    elsewhere += [each for uid, each in draft.carried.items() if uid not in placed]
    covering = defaultdict(list)
    for other in elsewhere:
        for wording in scope_keys(other):
            covering[wording].append(other)

    added, shared = 0, bool(ledger) and draft.may_open_shard
    for request, repair, original in wanted:
        if added >= (request.status.batch_limit or size):
            break
        if original:
            if original.shard != shard or original.repair not in ledger:
                continue
        elif (
            _full(ledger, repair, size)
            or (draft.may_open_shard and ledger and _wordy([*ledger, repair], size))
            or (request.status.new_shard and shared)
            or _kept_apart(repair, ledger)
        ):
            continue
        others = [each for each in ledger if not original or each != original.repair]
        here = {each.request.uid for each in (repair, *others)}
        rivals = (each for wording in scope_keys(repair) for each in covering[wording])
        repair.introduced_by = _name(model, draft.last_revision + 1)
        if _admit(draft, request, repair, others, [r for r in rivals if r.request.uid not in here]):
            ledger = [*others, repair]
            added += 1
    if added:
        _create(draft, model, shard, ledger)


def _open_shard(draft: Draft, routes: list[Route], size: int, fresh: list[Repair]) -> int:
    """The last shard if it has room for the whole batch, or else an empty one.

    Never an earlier one: it may have been left behind because it could take no more.
    """
    taken = {each.spec.shard for each in draft.candidates}
    taken |= {each.shard for each in draft.observed.asleep.active}
    last = max((*taken, *(route.shard for route in routes)), default=0)
    held = [route.repair for route in routes if route.shard == last]
    fits = len(held + fresh) <= size and _bytes(held + fresh) <= _FULL_BYTES
    fits = fits and not _kept_apart(fresh[0], held) and not _wordy(held + fresh, size)
    return last if (fits or not held) and last not in taken else last + 1


def _kept_apart(repair: Repair, ledger: list[Repair]) -> bool:
    """An adapter is not told who asks, so it cannot give two applications their own answers."""
    others = [other for other in ledger if not compete(repair, other)]
    return any(overlap(repair, other) for other in others)


def _emptiest(routes: list[Route], repair: Repair, size: int) -> int | None:
    """Where no more shards may open: the one with the most room, if any has some."""
    ledgers: dict[int, list[Repair]] = {}
    for route in routes:
        ledgers.setdefault(route.shard, []).append(route.repair)
    roomy = (shard for shard, ledger in ledgers.items() if not _full(ledger, repair, size))
    return min(roomy, key=lambda shard: len(ledgers[shard]), default=None)


def _full(ledger: list[Repair], repair: Repair, size: int) -> bool:
    return len(ledger) >= size or (bool(ledger) and _bytes([*ledger, repair]) > _FULL_BYTES)


def _wordy(ledger: list[Repair], size: int) -> bool:
    return sum(len(repair.answer) for repair in ledger) > size * _CHARACTERS_FOR_A_PLACE


def _admit(
    draft: Draft,
    request: RepairRequest,
    repair: Repair,
    neighbours: list[Repair],
    elsewhere: list[Repair],
) -> bool:
    """Skip the request if its entry cannot stand beside the others."""
    question = question_key(repair)
    for other in (*neighbours, *sorted(elsewhere, key=lambda each: each.name)):
        rival = compete(repair, other) or other in neighbours
        differs = rival and not same_answer(other.answer, repair.answer)
        if question_key(other) == question or (differs and overlap(repair, other)):
            message = (
                f"The repair {other.name} already covers one of these wordings. "
                "Edit or delete that one, or take the wording out of this one."
            )
            give_up(draft, request, RepairPhase.SKIPPED, "ScopeConflict", message)
            return False
    if _bytes([*neighbours, repair]) > _MOST_BYTES:
        message = "Its shard has no room for this much text. Delete the repair and make it anew."
        give_up(draft, request, RepairPhase.SKIPPED, "ShardTooLarge", message)
        return False
    return True


def _bytes(ledger: Iterable[Repair]) -> int:
    """As the API server stores it, with six bytes for each of the characters that it escapes."""
    text = "".join(repair.model_dump_json() for repair in ledger)
    return len(text.encode()) + 5 * sum(map(text.count, "<>&\u2028\u2029"))


def _name(model: ModelSource, number: int) -> str:
    return f"{model.name}-r{number}"


def _create(draft: Draft, model: ModelSource, shard: int, ledger: list[Repair]) -> None:
    assert draft.fingerprint is not None
    number, parent = draft.last_revision + 1, draft.serving().get(shard)
    revision = AdapterRevision(
        # No owner: revisions outlive their ModelSource, so that making it again loses nothing.
        metadata=Metadata(name=_name(model, number), labels={f"{GROUP}/model": model.name}),
        spec=AdapterRevisionSpec(
            model=model.name,
            number=number,
            shard=shard,
            parent=parent.name if parent else None,
            base_fingerprint=draft.fingerprint,
            engine=model.spec.runtime.engine,
            recipe=model.spec.training.recipe,
            repairs=ledger,
        ),
    )
    draft.actions.append(CreateRevision(revision))
