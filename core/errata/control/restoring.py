"""How `errata restore` keeps the operator away from a model until all of it is there."""

from errata.resources import GROUP, ModelSource, ModelSourceStatus
from errata.resources.reasons import Reason

RESTORING = f"{GROUP}/restoring"
"""While a ModelSource has this annotation, the operator does nothing but set the status below."""
RESTORED_FROM = f"{GROUP}/restored-from"
"""On the ModelSources and revisions that a restore made. Both hold the backup's id."""

_MESSAGE = "`errata restore` has not finished. If it was interrupted, run it again."


def is_held(model: ModelSource) -> bool:
    """Whether a restore of this model is unfinished, so that the operator must leave it alone."""
    return RESTORING in (model.metadata.annotations or {})


def held_status(status: ModelSourceStatus) -> ModelSourceStatus:
    return status.model_copy(update={"reason": Reason.RESTORING, "message": _MESSAGE})
