"""What the operator notes about a RepairRequest from one pass to the next."""

from typing import Any

from errata.resources.common import Digest, Model


class Scheduling(Model):
    evidence_for: str | None = None
    """Identifies the question and sources that were read, so that the answer that is approved
    is the one that was shown."""
    lookups: int | None = None
    """How many searches for the answer were inconclusive."""
    grounded_for: str | None = None
    """Identifies the checkpoint and mode that `before` and `thoughts` hold for."""
    wrong_with: Digest | None = None
    """The base or adapter that gave `before`, so that validation need not ask it again."""
    ground_seconds: float | None = None
    """The request's share of the time that grounding its batch took."""
    batch_limit: int | None = None
    """The most new repairs that it may be trained with, after a larger batch failed."""
    new_shard: bool | None = None
    """Set when it is to be tried in an empty shard, after a rejection that others had a part in."""
    ledger_generation: int | None = None
    """Set when an edit needed no training: the earlier generation whose ledger entry serves it."""
    inherited_for: str | None = None
    """Identifies the question for which it inherited wordings and exclusions."""
    undone_through: int | None = None
    """The last generation that was withdrawn or expired. No entry up to it is served again."""
    basis: str | None = None
    """Identifies the checkpoint and settings under which the request was Rejected, Skipped or
    Failed. When they change, it is tried again."""


_NOTES = frozenset(field.alias for field in Scheduling.model_fields.values())


def with_notes_gathered(status: dict[str, Any]) -> dict[str, Any]:
    """Migrates a status from the first release, which kept the notes beside the other fields.

    Every stored status comes through here, whether from Kubernetes, `resources.db` or a backup.
    """
    if _NOTES.isdisjoint(status):
        return status
    notes = {name: value for name, value in status.items() if name in _NOTES}
    return {name: status[name] for name in status.keys() - _NOTES} | {"scheduling": notes}
