"""Proposes the next revision: chooses its shard, and the repairs in its ledger."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from errata.lifecycle.requests.arrival import arrival_order, batch_window_closed
from errata.lifecycle.requests.entries import Originals
from errata.lifecycle.requests.transitions import give_up
from errata.lifecycle.state import CreateRevision
from errata.lifecycle.steps import priority
from errata.lifecycle.steps.attempts import ATTEMPTS
from errata.lifecycle.working import WorkingState
from errata.repair.ledgers import Route
from errata.repair.scopes import compete, overlap, question_key, scope_keys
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
    busy = {candidate.spec.shard for candidate in state.candidates}
    for shard, serving in state.serving().items():
        live = ledgers.live(serving)
        unusable = serving.status.damage or serving.spec.withdrawn
        if (unusable or len(live) != len(serving.spec.repairs)) and shard not in busy:
            yield serving, live, failures[serving.name]


def _train_queued(state: WorkingState, model: ModelSource, queued: list[RepairRequest]) -> None:
    """Chooses a shard for the first request, and fills a revision with those that fit in it."""
    size, routes = model.spec.training.shard_size, state.routes()
    busy, originals = (
        {candidate.spec.shard for candidate in state.candidates},
        Originals(state, routes),
    )
    # A request that shares a wording with a candidate's new repair waits, because it depends on
    # whether that candidate is promoted.
    contested = {
        wording
        for candidate in state.candidates
        for new in candidate.introduced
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
    room = 0 if foremost.status.scheduling.new_shard else size
    shard = original.shard if original else _open_shard(state, routes, room, fresh[:size])
    if not state.may_open_shard and all(route.shard != shard for route in routes):
        unfit = busy | {route.shard for route in routes if _kept_apart(first, [route.repair])}
        idle = [route for route in routes if route.shard not in unfit]
        if (emptiest := _emptiest(idle, first, size)) is None:
            if not busy:
                give_up(state, foremost, RepairPhase.SKIPPED, Reason.SHARD_LIMIT, _ALL_FULL)
            return
        shard = emptiest
    ledger = [route.repair for route in routes if route.shard == shard]
    elsewhere = [route.repair for route in routes if route.shard != shard]
    placed = {route.repair.request.uid for route in routes}
    elsewhere += [carried for uid, carried in state.carried.items() if uid not in placed]
    covering = defaultdict(list)
    for other in elsewhere:
        for wording in scope_keys(other):
            covering[wording].append(other)

    added, shared = 0, bool(ledger) and state.may_open_shard
    for request, repair, original in wanted:
        if added >= (request.status.scheduling.batch_limit or size):
            break
        if original:
            if original.shard != shard or original.repair not in ledger:
                continue
        elif (
            _full(ledger, repair, size)
            or (state.may_open_shard and ledger and _answers_too_long([*ledger, repair], size))
            or (request.status.scheduling.new_shard and shared)
            or _kept_apart(repair, ledger)
        ):
            continue
        others = [entry for entry in ledger if not original or entry != original.repair]
        here = {entry.request.uid for entry in (repair, *others)}
        rivals = (rival for wording in scope_keys(repair) for rival in covering[wording])
        repair.introduced_by = _name(model, state.last_revision + 1)
        if _admit(state, request, repair, others, [r for r in rivals if r.request.uid not in here]):
            ledger = [*others, repair]
            added += 1
    if added:
        _create(state, model, shard, ledger)


def _open_shard(state: WorkingState, routes: list[Route], size: int, fresh: list[Repair]) -> int:
    """Chooses the last shard if it has room for the whole batch, or else an empty one.

    An earlier shard is never chosen: it may have been left behind because it could take no more.
    """
    taken = {candidate.spec.shard for candidate in state.candidates}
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


def _name(model: ModelSource, number: int) -> str:
    return f"{model.name}-r{number}"


def _create(state: WorkingState, model: ModelSource, shard: int, ledger: list[Repair]) -> None:
    assert state.fingerprint is not None
    number, parent = state.last_revision + 1, state.serving().get(shard)
    revision = AdapterRevision(
        # A revision has no owner reference. It outlives its ModelSource, so that making that again
        # loses nothing.
        metadata=Metadata(name=_name(model, number), labels={f"{GROUP}/model": model.name}),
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
