"""The working copy of a model's resources, which one pass of the lifecycle edits."""

from collections.abc import Iterator
from datetime import datetime
from operator import attrgetter
from typing import TypeVar

from errata.engines.state import ENGINE_INDEXES, EngineState
from errata.lifecycle.state import Action, Observed, StepFiles
from errata.repair.ledgers import Ledgers, Route
from errata.resources import (
    ActiveRevision,
    AdapterRevision,
    ModelSource,
    Repair,
    RepairRequest,
    RepairRequestStatus,
    Successor,
    digest_of,
)

_R = TypeVar("_R", ModelSource, RepairRequest, AdapterRevision)


def _editable(resource: _R) -> _R:
    status = resource.status.model_copy()
    if isinstance(status, RepairRequestStatus):
        status.scheduling = status.scheduling.model_copy()
    return resource.model_copy(update={"status": status})


def work_of(step: str) -> str:
    """Returns the name of a step's work: `chat-r3-train` for its first attempt,
    `chat-r3-train-1`."""
    return step.rpartition("-")[0]


class WorkingState:
    """Editable copies of the observed resources, and the actions that the pass has decided on.

    Stages edit the statuses of the copies. At the end, `status.py` writes those that differ.
    """

    def __init__(self, observed: Observed, now: datetime) -> None:
        self.observed = observed
        self.now = now
        self.model = _editable(observed.model) if observed.model else None
        self.requests = [_editable(request) for request in observed.requests]
        self.by_uid = {request.metadata.uid: request for request in self.requests}
        self.revisions = {
            revision.name: _editable(revision)
            for revision in sorted(observed.revisions, key=lambda revision: revision.spec.number)
        }
        for name, revision in self.revisions.items():
            if revision.status.phase is None and name in observed.record.revisions:
                revision.status = observed.record.revisions[name].model_copy()
        self.withdrawn = [
            revision for revision in self.revisions.values() if revision.spec.withdrawn
        ]
        self.actions: list[Action] = []
        self.wake_at: datetime | None = None
        self.wanted_work: set[str] = set()
        """The work that is still wanted. Every other step is cleaned up."""
        self.outgoing: ModelSource | None = None
        """During a change of base, the model as clients get it. `model` is then its successor."""
        self.carried: dict[str, Repair] = {}
        """The repairs that the outgoing base serves, by request UID. The successor must learn
        them."""

        # With no ModelSource, or one whose status was lost, the record says what was active.
        held = self.model.status.active_revisions if self.model else None
        asleep = {active.shard for active in observed.asleep.active}
        known = observed.record.active_revisions if held is None else held
        self.active = [active for active in known if active.shard not in asleep]
        self.last_revision = max(
            observed.record.last_revision,
            self.model.status.last_revision if self.model else 0,
            *(revision.spec.number for revision in observed.revisions),
        )

    @property
    def active(self) -> list[ActiveRevision]:
        """The active revisions of the shards that are awake in this pass."""
        return self._active

    @active.setter
    def active(self, active: list[ActiveRevision]) -> None:
        self._active = sorted(active, key=attrgetter("shard"))
        if self.model:
            self.model.status.active_revisions = self.all_active

    @property
    def all_active(self) -> list[ActiveRevision]:
        return sorted((*self._active, *self.observed.asleep.active), key=attrgetter("shard"))

    @property
    def fingerprint(self) -> str | None:
        return self.model.fingerprint if self.model else None

    @property
    def base_lost(self) -> bool:
        """Whether the base's files are gone from the store, and can be fetched again.

        The base stays in the status meanwhile, and the engines that have it go on serving.
        """
        model, observed = self.model, self.observed
        if model is None or (base := model.status.base) is None or observed.store_unreadable:
            return False
        if base.fingerprint in observed.bases or base.uri != model.spec.source.uri:
            return False
        round_ = model.status.tuning
        return not (base.tuned_from or model.status.successor or (round_ and round_.phase.open))

    def engine_index(self, model: ModelSource | None) -> int:
        """Says which of the model's two engines runs this base: the one that has it, or a free
        one."""
        taken = [
            engine.spec.files.fingerprint if engine.spec else "" for engine in self.observed.engines
        ]
        if model and model.fingerprint and model.fingerprint in taken:
            return taken.index(model.fingerprint)
        if self.outgoing and model is self.model:
            return 1 - self.engine_index(self.outgoing)
        return min(
            ENGINE_INDEXES,
            key=lambda engine_index: (
                taken[engine_index] == self.fingerprint,
                bool(taken[engine_index]),
            ),
        )

    @property
    def engine(self) -> EngineState:
        """The engine that steps ask."""
        return self.observed.engines[self.engine_index(self.model)]

    def published(self) -> ModelSource | None:
        """Returns the model as its status is written.

        During a change of base, that shows the outgoing base as `base` and the new one as
        `successor`.
        """
        model, outgoing = self.model, self.outgoing
        if model is None or outgoing is None or model.status.base is None:
            return model
        sides = {
            "base": outgoing.status.base,
            "active_revisions": outgoing.status.active_revisions,
            "successor": Successor(base=model.status.base, active_revisions=self.active),
        }
        return model.model_copy(update={"status": model.status.model_copy(update=sides)})

    @property
    def retry_basis(self) -> str:
        """A digest that changes when the user has done something that could cure a failed step."""
        if self.model is None:
            return ""
        spec = self.model.spec
        return digest_of(
            spec.source, spec.runtime.engine, spec.training, spec.steps, self.model.retry
        )

    @property
    def candidates(self) -> list[AdapterRevision]:
        """The revisions that are being trained, loaded or validated, oldest first."""
        phased = ((revision, revision.status.phase) for revision in self.revisions.values())
        return [revision for revision, phase in phased if phase and phase.candidate]

    def serving(self) -> dict[int, AdapterRevision]:
        """The active revision of each shard."""
        return {active.shard: self.revisions[active.revision] for active in self.active}

    def damaged(self) -> list[AdapterRevision]:
        """The active revisions that are to be rebuilt."""
        return [revision for revision in self.serving().values() if revision.status.damage]

    @property
    def active_outgoing(self) -> list[ActiveRevision]:
        return (self.outgoing.status.active_revisions or []) if self.outgoing else []

    def active_and_previous(self) -> Iterator[AdapterRevision]:
        """The active and previous revisions, of the outgoing base too."""
        for active in (*self.active, *self.active_outgoing):
            yield from (self.revisions[name] for name in (active.revision, active.previous) if name)

    @property
    def may_open_shard(self) -> bool:
        most = self.model.max_shards if self.model else None
        taken = {active.shard for active in self.active} | {
            candidate.spec.shard for candidate in self.candidates
        }
        return most is None or len(taken) < most

    def ledgers(self) -> Ledgers:
        return Ledgers(self.revisions.values(), self.requests, self.now)

    def routes(self) -> list[Route]:
        """Returns the route of every live repair, even one whose adapter is damaged.

        Such a repair is not answered until its shard is rebuilt, but its question is still taken.
        """
        return self.ledgers().entries(self.model) if self.model else []

    def answering(self) -> list[Route]:
        """Returns the routes that the engine has weights for."""
        return self.ledgers().routes(self.model) if self.model else []

    def served(self) -> list[Route]:
        """Returns the routes that clients get. During a change of base, they are the old base's."""
        return self.ledgers().routes(self.outgoing) if self.outgoing else self.answering()

    def wanted_steps(self) -> Iterator[StepFiles]:
        """The attempts at the work that this pass has asked for so far."""
        for name, files in self.observed.steps.items():
            if work_of(name) in self.wanted_work:
                yield files

    def wake(self, at: datetime) -> None:
        """Asks for another pass at this time at the latest."""
        self.wake_at = min(at, self.wake_at or at)
