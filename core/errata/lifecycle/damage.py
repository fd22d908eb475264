"""Adapters that are corrupt or missing.

Such a revision keeps its place in its shard, because its ledger is what the shard is rebuilt from
(`batching.retrain`), but nothing is routed to it.
"""

from errata.lifecycle.attempts import ATTEMPTS
from errata.lifecycle.batching import failed_retrains
from errata.lifecycle.draft import Draft
from errata.lifecycle.state import RemoveFiles
from errata.resources import AdapterRevision, Damage, RevisionPhase


def remove(draft: Draft) -> None:
    """Before any step starts: what is made again may have the same name."""
    draft.actions += [RemoveFiles(area, name) for area, name in sorted(draft.observed.damaged)]


def of(draft: Draft, revision: AdapterRevision) -> Damage | None:
    if revision.digest in draft.observed.adapters:
        return None
    if finding := draft.observed.damaged.get(("adapters", revision.digest or "")):
        return Damage(reason="AdapterCorrupt", message=finding)
    return Damage(reason="AdapterMissing", message="Its adapter is not in the store.")


def mark(draft: Draft) -> None:
    for revision in draft.held():
        status = revision.status
        if status.damage is None or _came_back(draft, revision):
            status.damage = of(draft, revision)


def _came_back(draft: Draft, revision: AdapterRevision) -> bool:
    """As when the store is mounted again. What a rebuild publishes awaits a verdict of its own."""
    damage, shard = revision.status.damage, revision.spec.shard
    if not damage or damage.reason != "AdapterMissing" or of(draft, revision):
        return False
    others = (each for each in draft.revisions.values() if each is not revision)
    same = (each for each in others if each.digest == revision.digest)
    return all(each.spec.shard != shard for each in (*draft.candidates, *same))


def dissolve(draft: Draft) -> None:
    """Close the shards that cannot be rebuilt whole. Their requests are then trained like new ones,
    in smaller batches if need be, and each comes to an outcome of its own."""
    if not (damaged := draft.damaged()):
        return
    failures = failed_retrains(draft)
    closed = {
        revision.name
        for revision in damaged
        if len(failed := failures[revision.name]) >= ATTEMPTS
        or any(each.status.phase is RevisionPhase.REJECTED for each in failed)
    }
    draft.active = [each for each in draft.active if each.revision not in closed]
