"""Which revision serves each shard: rollback, and the phases that follow from it."""

from collections import defaultdict

from errata.lifecycle.working import WorkingState
from errata.repair.ledgers import Ledgers
from errata.repair.scopes import Key, question_key
from errata.resources import ActiveRevision, AdapterRevision, ModelSource, Repair, RevisionPhase
from errata.resources.reasons import Reason


def settle(state: WorkingState) -> None:
    """Takes the revisions that may no longer serve out of the active set.

    Such a shard falls back to its previous revision, or closes.
    """
    state.active = _servable(state, state.active, state.model)
    if outgoing := state.outgoing:
        outgoing.status.active_revisions = _servable(state, state.active_outgoing, outgoing)


def _servable(
    state: WorkingState, shards: list[ActiveRevision], model: ModelSource | None
) -> list[ActiveRevision]:
    ledgers = state.ledgers()
    kept, holders = [], defaultdict(set)
    for active in shards:
        for revision in ledgers.servable(active, model)[:1]:
            for claim in _claims(ledgers.live(revision)):
                holders[claim].add(active.shard)
    for active in shards:
        usable = [
            revision
            for revision in ledgers.servable(active, model)
            # Without its ModelSource a shard cannot be retrained, and a purge must not wait.
            if model or not ledgers.holds_deleted(revision)
        ]
        if not usable or not ledgers.live(usable[0]):
            continue
        revision, *rest = usable
        previous = rest[0] if rest else None
        if previous and _due_for_purge(state, ledgers, previous, revision):
            previous = None
        # Falling back would bring back an entry whose place another shard has taken since.
        if previous and any(
            holders[claim] - {active.shard} for claim in _claims(previous.spec.repairs)
        ):
            previous = None
        kept.append(
            ActiveRevision(
                shard=active.shard,
                revision=revision.name,
                previous=previous.name if previous else None,
            )
        )
    return kept


def _claims(repairs: list[Repair]) -> list[str | Key]:
    """Returns the request UIDs and questions of these entries. Only one shard may serve each."""
    return [claim for repair in repairs for claim in (repair.request.uid, question_key(repair))]


def _due_for_purge(
    state: WorkingState, ledgers: Ledgers, previous: AdapterRevision, active: AdapterRevision
) -> bool:
    """Whether the previous revision must go because it keeps a deleted request's text."""
    if ledgers.holds_deleted(active):
        return False  # Both go once the shard has been retrained.
    return any(map(ledgers.holds_deleted, [previous, *withdrawn_sources(state, previous)]))


def withdrawn_sources(state: WorkingState, revision: AdapterRevision) -> list[AdapterRevision]:
    """Returns the withdrawn revisions that introduced entries of this ledger.

    They must be kept, because their withdrawal is all that keeps those entries from serving.
    """
    versions = {repair.request for repair in revision.spec.repairs}
    return [
        source
        for source in state.withdrawn
        if any(r.request in versions for r in source.introduced)
    ]


def report(state: WorkingState) -> None:
    """Sets the phase of every revision that is no longer a candidate."""
    ready = {active.revision for active in state.active}
    serving = {active.revision for active in state.active_outgoing} if state.outgoing else ready
    promoted = {revision.name for revision in state.active_and_previous()} | {
        repair.introduced_by
        for revision in state.active_and_previous()
        for repair in revision.spec.repairs
    }
    for revision in state.revisions.values():
        phase = revision.status.phase
        if phase and phase.unsuccessful:
            continue
        if revision.spec.withdrawn:
            message = "Withdrawn: the repairs that it introduced are rolled back."
            if revision.name in serving:
                message += " It answers for the others until its shard has been retrained."
            set_phase(revision, RevisionPhase.WITHDRAWN, Reason.WITHDRAWN, message)
        elif damage := revision.status.damage:
            active = revision.name in serving or revision.name in ready
            sequel = " A new revision is trained from its ledger." if active else ""
            phase = RevisionPhase.ACTIVE if active else RevisionPhase.RETIRED
            set_phase(revision, phase, damage.reason, damage.message + sequel)
        elif revision.name in serving:
            message = f"Serving shard {revision.spec.shard}."
            set_phase(revision, RevisionPhase.ACTIVE, Reason.PROMOTED, message)
        elif revision.name in ready:
            message = f"It serves shard {revision.spec.shard} once the new base takes over."
            set_phase(revision, RevisionPhase.ACTIVE, Reason.AWAITING_TAKEOVER, message)
        elif phase is RevisionPhase.ACTIVE or revision.name in promoted:
            set_phase(
                revision, RevisionPhase.RETIRED, Reason.RETIRED, "It no longer serves its shard."
            )


def set_phase(revision: AdapterRevision, phase: RevisionPhase, reason: str, message: str) -> None:
    status = revision.status
    status.phase, status.reason, status.message = phase, reason, message
    if phase is not RevisionPhase.LOADING:
        status.load_deadline = None
