"""What the store remembers of a model, for when the resources' status is lost."""

from typing import Literal

from errata.resources import (
    ActiveRevision,
    AdapterRevisionStatus,
    Base,
    ExamStatus,
    Model,
    RepairPhase,
    Runtime,
)
from errata.resources.tuning import Round


class Retirement(Model):
    """A request that must not be trained again until it is edited."""

    generation: int
    phase: RepairPhase
    reason: str | None
    message: str | None
    gave_way_to: str | None = None


class Owner(Model):
    """The marker that says whose a model's files are."""

    version: Literal[1] = 1
    installation: str | None = None
    """The owner's id. It is None after a restore, and whoever claims the files then takes only
    those that resources name."""
    place: str = ""
    witness: str | None = None
    """The UID of a resource of this model. While that exists, the resources have not been lost."""
    deleted: bool = False
    """All of the model's resources were seen to be deleted, so its files may go."""
    kept: list[str] = []
    """Directories, as `AREA/NAME`, that were here before and that no resource explains."""


class Record(Model):
    """The store's copy of the parts of a model's statuses that cannot be worked out again."""

    version: Literal[1] = 1
    base: Base | None = None
    runtime: Runtime | None = None
    """What that base was last served with. It keeps this while another takes over."""
    tuning: Round | None = None
    exam: ExamStatus | None = None
    last_revision: int = 0
    active_revisions: list[ActiveRevision] = []
    revisions: dict[str, AdapterRevisionStatus] = {}
    """The status of the active and previous revisions, by name."""
    retired: dict[str, Retirement] = {}
    """The requests that have ended and must not be trained again, by UID."""
    served_as: dict[str, tuple[int, int]] = {}
    """By request UID: a generation that needed no training, and the one whose entry serves it."""
