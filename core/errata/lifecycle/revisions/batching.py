"""Proposes the next revision: chooses its shard, and the repairs in its ledger."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from errata.lifecycle.requests.arrival import arrival_order, batch_window_closed
from errata.lifecycle.requests.entries import Originals
from errata.lifecycle.requests.transitions import give_up
from errata.lifecycle.state import CreateRevision
from errata.lifecycle.steps import priority
from errata.lifecycle.steps.attempts import ATTEMPTS
from errata.lifecycle.working import WorkingState
from errata.repair.ledgers import Route
from errata.repair.scopes import Key, compete, overlap, question_key, scope_keys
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
from errata.resources.reasons import Reason
from errata.steps import Failure
from errata.text import same_answer

# A ledger closes to new repairs at the first size. Edits may take it to the second, which leaves
# room for the status within etcd's 1.5 MB.
_FULL_BYTES, _MOST_BYTES = 400_000, 900_000
# Each candidate trains and generates all of its shard's answers again. So a shard takes fewer
# repairs if their answers are longer than this on average.
_ANSWER_CHARACTERS_PER_REPAIR = 128
_ALL_FULL = (
    "Every shard is full, and no more may open. Delete a repair, or raise the ModelSource's "
    "spec.training.shardSize or spec.training.maxShards. On Ollama and LM Studio, each shard "
    "costs a whole model's disk and memory."
)


def _proposed(state: WorkingState) -> bool:
    """Whether this pass has proposed a revision. It may propose one, so that the next sees it."""
    return any(isinstance(action, CreateRevision) for action in state.actions)


def propose(state: WorkingState, model: ModelSource, *, bulk: bool) -> None:
    """Proposes a revision for the lane's grounded requests, once their batch is complete."""
    queued = priority.lane(state, RepairPhase.TRAINING, bulk=bulk)
    if _proposed(state) or not queued or not priority.has_room(state, model, bulk=bulk):
        return
    size = model.spec.training.shard_size
    queued.sort(key=arrival_order)
    if len(queued) >= size or batch_window_closed(state, queued):
        # Requests that may have caused a batch to fail have a smaller limit, and go last.
        queued.sort(key=lambda request: -(request.status.scheduling.batch_limit or size))
        _train_queued(state, model, queued)


def failed_retrains(state: WorkingState) -> dict[str, list[AdapterRevision]]:
    """Returns the unsuccessful attempts at retraining each shard, by its serving revision's
    name."""
    ledgers, failed = state.ledgers(), defaultdict(list)
    serving = {revision.name: revision for revision in state.serving().values()}
    for revision in state.revisions.values():
        parent = serving.get(revision.spec.parent or "")
        unsuccessful = revision.status.phase in (RevisionPhase.REJECTED, RevisionPhase.FAILED)
        if parent and unsuccessful and revision.spec.repairs == ledgers.live(parent):
            failed[parent.name].append(revision)
    return failed


def retrain(state: WorkingState, model: ModelSource) -> bool:
    """Proposes a revision for a shard that holds undone repairs or has a damaged adapter.

    Returns whether it has proposed one.
    """
    if _proposed(state) or not priority.has_room(state, model, bulk=True, purge=True):
        return False
    for serving, live, failed in _due_for_retraining(state):
        if len(failed) < ATTEMPTS:
            _create(state, model, serving.spec.shard, live)
            return True
    return False


def retraining_failure(state: WorkingState) -> Failure | None:
    """The failure of a shard that has used up its attempts at retraining."""
    for serving, _, failed in _due_for_retraining(state):
        if len(failed) >= ATTEMPTS:
            return Failure(
                reason=Reason.RETRAIN_FAILED,
                message=f"Shard {serving.spec.shard} could not be retrained without its undone "
                f"repairs, which are no longer routed. {failed[-1].status.message} To try again, "
                f"delete AdapterRevision {failed[-1].name}.",
            )
    return None


def _due_for_retraining(
    state: WorkingState,
) -> Iterator[tuple[AdapterRevision, list[Repair], list[AdapterRevision]]]:
    """Yields each serving revision that is damaged or withdrawn, or holds undone repairs.

    With it come its live entries, and the revisions that have failed to replace it.
    """
    ledgers, failures = state.ledgers(), failed_retrains(state)
    busy = _busy_shards(state)
    for shard, serving in state.serving().items():
        live = ledgers.live(serving)
        unusable = serving.status.damage or serving.spec.withdrawn
        if (unusable or len(live) != len(serving.spec.repairs)) and shard not in busy:
            yield serving, live, failures[serving.name]


class _Wanted(NamedTuple):
    """A queued request, its new ledger entry, and the served entry that this would replace."""

    request: RepairRequest
    repair: Repair
    original: Route | None


def _train_queued(state: WorkingState, model: ModelSource, queued: list[RepairRequest]) -> None:
    """Chooses a shard for the first request, and fills a revision with those that fit in it."""
    routes = state.routes()
    wanted = _free_to_train(state, model, queued, routes)
    shard = _choose_shard(state, model, wanted, routes) if wanted else None
    if shard is not None and (ledger := _new_ledger(state, model, wanted, routes, shard)):
        _create(state, model, shard, ledger)


def _busy_shards(state: WorkingState) -> set[int]:
    return {candidate.spec.shard for candidate in state.candidates}


def _free_to_train(
    state: WorkingState, model: ModelSource, queued: list[RepairRequest], routes: list[Route]
) -> list[_Wanted]:
    """Leaves out the requests whose entry depends on whether a candidate is promoted.

    Such a request replaces an entry of a candidate's shard, or shares a wording with its repairs.
    """
    busy, originals = _busy_shards(state), Originals(state, routes)
    in_training = (repair for candidate in state.candidates for repair in candidate.introduced)
    contested = {wording for repair in in_training for wording in scope_keys(repair)}
    free = []
    for request in queued:
        repair, original = originals.to_train(model, request)
        if not (original and original.shard in busy) and contested.isdisjoint(scope_keys(repair)):
            free.append(_Wanted(request, repair, original))
    return free


def _choose_shard(
    state: WorkingState, model: ModelSource, wanted: list[_Wanted], routes: list[Route]
) -> int | None:
    """Returns the shard for the first request, or None if no shard can take it now."""
    first, size = wanted[0], model.spec.training.shard_size
    if first.original:
        return first.original.shard
    new = [repair for _, repair, original in wanted if original is None]
    # A request that failed beside other repairs needs an empty shard, so no other counts as roomy.
    room = 0 if first.request.status.scheduling.new_shard else size
    shard = _open_shard(state, routes, room, new[:size])
    if state.may_open_shard or any(route.shard == shard for route in routes):
        return shard
    # The model is at its limit of shards, so the request must join an existing one.
    busy = _busy_shards(state)
    unfit = busy | {route.shard for route in routes if _kept_apart(first.repair, [route.repair])}
    emptiest = _emptiest(
        [route for route in routes if route.shard not in unfit], first.repair, size
    )
    if emptiest is None and not busy:
        give_up(state, first.request, RepairPhase.SKIPPED, Reason.SHARD_LIMIT, _ALL_FULL)
    return emptiest


def _new_ledger(
    state: WorkingState, model: ModelSource, wanted: list[_Wanted], routes: list[Route], shard: int
) -> list[Repair] | None:
    """Returns the shard's entries with the wanted ones that fit, or None if none does."""
    size = model.spec.training.shard_size
    ledger = [route.repair for route in routes if route.shard == shard]
    elsewhere = _entries_outside(state, routes, shard)
    an_empty_shard_is_better = bool(ledger) and state.may_open_shard
    added = 0
    for request, repair, original in wanted:
        notes = request.status.scheduling
        if added >= (notes.batch_limit or size):
            break
        if original:
            if original.shard != shard or original.repair not in ledger:
                continue
        elif (
            _full(ledger, repair, size)
            or (state.may_open_shard and ledger and _answers_too_long([*ledger, repair], size))
            or (notes.new_shard and an_empty_shard_is_better)
            or _kept_apart(repair, ledger)
        ):
            continue
        others = [entry for entry in ledger if not original or entry != original.repair]
        here = {entry.request.uid for entry in (repair, *others)}
        sharing = (entry for wording in scope_keys(repair) for entry in elsewhere[wording])
        rivals = [entry for entry in sharing if entry.request.uid not in here]
        repair.introduced_by = revision_name(model, state.last_revision + 1)
        if _admit(state, request, repair, others, rivals):
            ledger = [*others, repair]
            added += 1
    return ledger if added else None


def _entries_outside(
    state: WorkingState, routes: list[Route], shard: int
) -> defaultdict[Key, list[Repair]]:
    """By wording, the entries of other shards, and those that only the outgoing base has yet."""
    entries = [route.repair for route in routes if route.shard != shard]
    retrained = {route.repair.request.uid for route in routes}
    entries += [entry for uid, entry in state.carried.items() if uid not in retrained]
    by_wording = defaultdict(list)
    for entry in entries:
        for wording in scope_keys(entry):
            by_wording[wording].append(entry)
    return by_wording


def _open_shard(state: WorkingState, routes: list[Route], size: int, fresh: list[Repair]) -> int:
    """Chooses the last shard if it has room for the whole batch, or else an empty one.

    An earlier shard is never chosen: it may have been left behind because it could take no more.
    """
    taken = _busy_shards(state)
    taken |= {active.shard for active in state.observed.asleep.active}
    last = max((*taken, *(route.shard for route in routes)), default=0)
    held = [route.repair for route in routes if route.shard == last]
    fits = len(held + fresh) <= size and _bytes(held + fresh) <= _FULL_BYTES
    fits = fits and not _kept_apart(fresh[0], held) and not _answers_too_long(held + fresh, size)
    return last if (fits or not held) and last not in taken else last + 1


def _kept_apart(repair: Repair, ledger: list[Repair]) -> bool:
    """Whether the ledger has one of the repair's wordings for another application.

    An adapter is not told who asks, so it cannot give two applications their own answers.
    """
    others = [other for other in ledger if not compete(repair, other)]
    return any(overlap(repair, other) for other in others)


def _emptiest(routes: list[Route], repair: Repair, size: int) -> int | None:
    """Returns the shard with the most room, if any has some, for when no more shards may open."""
    ledgers: dict[int, list[Repair]] = {}
    for route in routes:
        ledgers.setdefault(route.shard, []).append(route.repair)
    roomy = (shard for shard, ledger in ledgers.items() if not _full(ledger, repair, size))
    return min(roomy, key=lambda shard: len(ledgers[shard]), default=None)


def _full(ledger: list[Repair], repair: Repair, size: int) -> bool:
    return len(ledger) >= size or (bool(ledger) and _bytes([*ledger, repair]) > _FULL_BYTES)


def _answers_too_long(ledger: list[Repair], size: int) -> bool:
    return sum(len(repair.answer) for repair in ledger) > size * _ANSWER_CHARACTERS_PER_REPAIR


def _admit(
    state: WorkingState,
    request: RepairRequest,
    repair: Repair,
    neighbours: list[Repair],
    elsewhere: list[Repair],
) -> bool:
    """Whether the entry can stand beside the others. If it cannot, its request is Skipped."""
    question = question_key(repair)
    for other in (*neighbours, *sorted(elsewhere, key=lambda entry: entry.name)):
        rival = compete(repair, other) or other in neighbours
        differs = rival and not same_answer(other.answer, repair.answer)
        if question_key(other) == question or (differs and overlap(repair, other)):
            message = (
                f"The repair {other.name} already covers one of these wordings. "
                "Edit or delete that one, or take the wording out of this one."
            )
            give_up(state, request, RepairPhase.SKIPPED, Reason.SCOPE_CONFLICT, message)
            return False
    if _bytes([*neighbours, repair]) > _MOST_BYTES:
        message = "Its shard has no room for this much text. Delete the repair and make it anew."
        give_up(state, request, RepairPhase.SKIPPED, Reason.SHARD_TOO_LARGE, message)
        return False
    return True


def _bytes(ledger: Iterable[Repair]) -> int:
    """Returns a ledger's size in the API server, which takes six bytes for an escaped character."""
    text = "".join(repair.model_dump_json() for repair in ledger)
    return len(text.encode()) + 5 * sum(map(text.count, "<>&\u2028\u2029"))


def revision_name(model: ModelSource, number: int) -> str:
    return f"{model.name}-r{number}"


def _create(state: WorkingState, model: ModelSource, shard: int, ledger: list[Repair]) -> None:
    assert state.fingerprint is not None
    number, parent = state.last_revision + 1, state.serving().get(shard)
    revision = AdapterRevision(
        # A revision has no owner reference. It outlives its ModelSource, so that making that again
        # loses nothing.
        metadata=Metadata(name=revision_name(model, number), labels={f"{GROUP}/model": model.name}),
        spec=AdapterRevisionSpec(
            model=model.name,
            number=number,
            shard=shard,
            parent=parent.name if parent else None,
            base_fingerprint=state.fingerprint,
            engine=model.spec.runtime.engine,
            recipe=model.spec.training.recipe,
            repairs=ledger,
        ),
    )
    state.actions.append(CreateRevision(revision))
