"""What the lifecycle is shown, and what it can ask for."""

from collections.abc import Callable, Container, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

from errata.engines.state import EngineSpec, EngineState
from errata.resources import (
    ActiveRevision,
    AdapterRevision,
    AnyResource,
    ModelSource,
    Recipe,
    RepairRequest,
)
from errata.resources.record import Record
from errata.steps import Failure, Result, Step, UpcomingKind


@dataclass(frozen=True)
class Job:
    """The process or Kubernetes Job that runs a step."""

    ended: bool = False
    trouble: Failure | None = None
    """Why it died or, if it has not ended, why it is not starting."""
    outdated: bool = False
    """Whether the platform would start it differently now."""
    gpu: bool = False
    """Whether it holds a GPU, or waits for one."""
    needs_gpu: bool = False
    """Whether it has no node because no GPU is free."""


@dataclass(frozen=True)
class StepFiles:
    """What a step's directory in the store holds."""

    step: Step | None
    """The step's input. It is None if that is damaged, or a crash left the directory without it."""
    result: Result | None = None


@dataclass(frozen=True)
class Asleep:
    """A summary of the settled shards and requests that are left out of this pass.

    `control/incremental.py` leaves them out, and calls them asleep. The rest are awake.
    """

    active: Sequence[ActiveRevision] = ()
    revisions: Container[str] = frozenset()
    """The names of their active and previous revisions."""
    adapters: frozenset[str] = frozenset()
    recipes: frozenset[Recipe] = frozenset()
    repairs: int = 0
    has_request: Callable[[str], bool] = frozenset[str]().__contains__
    """Says whether the request with this UID exists and is asleep."""


@dataclass(frozen=True)
class Observed:
    """Everything that concerns one model's name. The ModelSource itself may not exist."""

    name: str
    model: ModelSource | None = None
    requests: Sequence[RepairRequest] = ()
    revisions: Sequence[AdapterRevision] = ()
    jobs: Mapping[str, Job] = field(default_factory=dict)
    engines: Sequence[EngineState] = (EngineState(), EngineState())
    """A model has two engines, so that a new base can start beside the one that serves."""
    steps: Mapping[str, StepFiles] = field(default_factory=dict)
    bases: frozenset[str] = frozenset()
    adapters: frozenset[str] = frozenset()
    record: Record = field(default_factory=Record)
    damaged: Mapping[tuple[Literal["bases", "adapters"], str], str] = field(default_factory=dict)
    """What is wrong with each damaged directory. These are not among `bases` and `adapters`."""
    store_failure: Failure | None = None
    """Why the store cannot be written."""
    store_unreadable: bool = False
    """Whether the store cannot be read either, so that nothing here says what it holds."""
    judge: ModelSource | None = None
    """The other ModelSource that this one names as its judge, if it exists."""
    judge_engines: Sequence[EngineState] = ()
    judges_for_others: bool = False
    """Whether another ModelSource names this one as its judge."""
    asleep: Asleep = field(default=Asleep(), compare=False)


@dataclass(frozen=True)
class WriteStatus:
    """Writes a status, provided that the resource is still at the version that was observed."""

    resource: AnyResource
    event: Literal["Normal", "Warning"] | None = None


@dataclass(frozen=True)
class WriteRecord:
    """Writes the store's copy of the statuses, from which they are restored if they are lost."""

    record: Record


@dataclass(frozen=True)
class CreateRevision:
    revision: AdapterRevision


@dataclass(frozen=True)
class DeleteRevision:
    revision: AdapterRevision


@dataclass(frozen=True)
class StartStep:
    model: ModelSource
    step: Step


@dataclass(frozen=True)
class StopJob:
    name: str


@dataclass(frozen=True)
class FailStep:
    """Writes the result of a step that will not write its own."""

    name: str
    result: Result


@dataclass(frozen=True)
class RunEngine:
    model: ModelSource
    spec: EngineSpec
    engine_index: int


@dataclass(frozen=True)
class StopEngine:
    engine_index: int


@dataclass(frozen=True)
class YieldGpu:
    """Lends an engine's GPU to a step, by storing the step as given and ending one replica.

    The replica's replacement waits for the GPU behind the step, so the engine comes back when the
    step ends, with no help from the operator.
    """

    step: Step
    engine_index: int


@dataclass(frozen=True)
class RemoveFiles:
    area: Literal["bases", "adapters", "steps"]
    name: str


@dataclass(frozen=True)
class ForgetModel:
    """Removes the model's directory from the store, once nothing refers to the model any more."""


Action = (
    WriteStatus
    | WriteRecord
    | CreateRevision
    | DeleteRevision
    | StartStep
    | StopJob
    | FailStep
    | RunEngine
    | StopEngine
    | YieldGpu
    | RemoveFiles
    | ForgetModel
)


@dataclass(frozen=True)
class Upcoming:
    """A step that is likely to start soon."""

    name: str
    kind: UpcomingKind
    gpu: bool
    """Whether it may use a GPU."""
    fingerprint: str
    """The base that it will work on."""


@dataclass(frozen=True)
class Plan:
    """What one pass has decided."""

    actions: list[Action]
    """The actions to apply in order, stopping at the first that fails."""
    wake_at: datetime | None = None
    """When to look again, even if nothing changes."""
    upcoming: Sequence[Upcoming] = ()
    """The steps that a platform may get ready for."""
