"""Adapters that are corrupt or missing.

Such a revision keeps its place in its shard, because its ledger is what the shard is rebuilt from
(`batching.retrain`), but nothing is routed to it.
"""

from errata.lifecycle.revisions.batching import failed_retrains
from errata.lifecycle.state import RemoveFiles
from errata.lifecycle.steps.attempts import ATTEMPTS
from errata.lifecycle.working import WorkingState
from errata.resources import AdapterRevision, Damage, RevisionPhase
from errata.resources.reasons import Reason


def remove_files(state: WorkingState) -> None:
    """Asks for the removal of damaged directories.

    This comes before any step starts, because what a step makes again may have the same name.
    """
    state.actions += [RemoveFiles(area, name) for area, name in sorted(state.observed.damaged)]


def of(state: WorkingState, revision: AdapterRevision) -> Damage | None:
    """Says what is wrong with the revision's adapter, or returns None if it is in the store."""
    if revision.digest in state.observed.adapters:
        return None
    if finding := state.observed.damaged.get(("adapters", revision.digest or "")):
        return Damage(reason=Reason.ADAPTER_CORRUPT, message=finding)
    return Damage(reason=Reason.ADAPTER_MISSING, message="Its adapter is not in the store.")


def mark(state: WorkingState) -> None:
    """Notes the damage in the status of each active or previous revision, or clears it."""
    for revision in state.active_and_previous():
        status = revision.status
        if status.damage is None or _came_back(state, revision):
            status.damage = of(state, revision)


def _came_back(state: WorkingState, revision: AdapterRevision) -> bool:
    """Whether a missing adapter has reappeared, as when the store is mounted again.

    The same files from a rebuild do not count, because they await a verdict of their own.
    """
    damage, shard = revision.status.damage, revision.spec.shard
    if not damage or damage.reason != Reason.ADAPTER_MISSING or of(state, revision):
        return False
    others = (other for other in state.revisions.values() if other is not revision)
    same = (other for other in others if other.digest == revision.digest)
    return all(other.spec.shard != shard for other in (*state.candidates, *same))


def close_hopeless_shards(state: WorkingState) -> None:
    """Closes the damaged shards that cannot be rebuilt whole.

    Their requests are then trained like new ones, in smaller batches if need be, and each comes to
    an outcome of its own.
    """
    if not (damaged := state.damaged()):
        return
    failures = failed_retrains(state)
    closed = {
        revision.name
        for revision in damaged
        if len(failed := failures[revision.name]) >= ATTEMPTS
        or any(attempt.status.phase is RevisionPhase.REJECTED for attempt in failed)
    }
    state.active = [active for active in state.active if active.revision not in closed]
