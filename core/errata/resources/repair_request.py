"""RepairRequest: one question, and the answer that it should get."""

from datetime import datetime
from enum import StrEnum
from typing import Annotated, ClassVar, Literal

from pydantic import AfterValidator, Field
from pydantic_core import PydanticCustomError

from errata.resources.adapter_revision import RequestVersion
from errata.resources.common import (
    Answer,
    Message,
    Model,
    ModelName,
    Note,
    Question,
    Resource,
    Status,
    rule,
)

_CONTEXT_LENGTH = 16000
_LONG_CONTEXT = f"the messages can have at most {_CONTEXT_LENGTH} characters together"


def _short_context(messages: list[Message]) -> list[Message]:
    if sum(len(message.content) for message in messages) > _CONTEXT_LENGTH:
        raise PydanticCustomError("context", _LONG_CONTEXT)
    return messages


class RepairRequestSpec(Model):
    model: ModelName = Field(
        json_schema_extra=rule("self == oldSelf", "cannot be changed; make a new RepairRequest")
    )
    """The ModelSource to repair. If it does not exist yet, the request waits for it."""
    question: Question
    """The question that gets a wrong answer, as a user asks it."""
    answer: Answer | None = None
    """The right answer, as the model should give it. Without one, the request waits."""
    note: Note | None = None
    """What whoever flagged the question had to say, for the person who approves it."""
    paraphrases: list[Question] = Field(default=[], max_length=16)
    """Other wordings of the same question. They are trained, validated and routed too."""
    context: Annotated[list[Message], Field(max_length=32), AfterValidator(_short_context)] = Field(
        default=[],
        json_schema_extra=rule(
            f"self.map(m, size(m.content)).sum() <= {_CONTEXT_LENGTH}", _LONG_CONTEXT
        ),
    )
    """The messages before the question. The repair then applies only after these messages."""
    thinking: bool | None = None
    """The mode to repair; by default the model's `runtime.thinking`. A repair with thinking on
    is Skipped."""
    approved: bool = True
    """While false, the request waits in AwaitingApproval."""

    @property
    def trainable(self) -> bool:
        """Whether it needs nothing more from a person."""
        return self.approved and self.answer is not None


class RepairPhase(StrEnum):
    PENDING = "Pending"
    GROUNDING = "Grounding"
    AWAITING_APPROVAL = "AwaitingApproval"
    TRAINING = "Training"
    VALIDATING = "Validating"
    ACCEPTED = "Accepted"
    REJECTED = "Rejected"
    SKIPPED = "Skipped"
    SUPERSEDED = "Superseded"
    ROLLED_BACK = "RolledBack"
    FAILED = "Failed"

    @property
    def retired(self) -> bool:
        """Only an edit starts such a request again."""
        return self in (self.SUPERSEDED, self.ROLLED_BACK)

    @property
    def unsuccessful(self) -> bool:
        return self in (self.REJECTED, self.SKIPPED, self.FAILED)

    @property
    def finished(self) -> bool:
        return self is self.ACCEPTED or self.retired or self.unsuccessful


class RepairRequestStatus(Status):
    phase: RepairPhase | None = None
    """Pending, AwaitingApproval, Grounding, Training or Validating; then Accepted, Rejected,
    Skipped, Superseded, RolledBack or Failed."""
    answer: str | None = None
    """The answer that is trained."""
    before: str | None = None
    """How the served reply began before the repair."""
    revision: str | None = None
    """The AdapterRevision that brings this repair, or tried to."""
    started_at: datetime | None = None
    """When the operator first saw this generation of the spec."""
    batch_limit: int | None = None
    """The most new repairs that it may be trained with, after a larger batch failed."""
    new_shard: bool | None = None
    """Set when it is to be tried in an empty shard, after a rejection that others had a part in."""
    ledger_generation: int | None = None
    """Set when an edit needed no training: the earlier generation whose ledger entry serves it."""
    basis: str | None = None
    """Identifies the checkpoint and settings under which the request was Rejected, Skipped or
    Failed. When they change, it is tried again."""


class RepairRequest(Resource):
    """A question that a model answers wrongly, and what is known of the right answer."""

    plural: ClassVar[str] = "repairrequests"

    kind: Literal["RepairRequest"] = "RepairRequest"
    spec: RepairRequestSpec
    """The question and its answer. Edit it to change the repair; delete it to end the repair."""
    status: RepairRequestStatus = RepairRequestStatus()
    """How far the repair has come. Conditions: Accepted and Finished."""

    @property
    def model_name(self) -> str:
        return self.spec.model

    @property
    def phase(self) -> RepairPhase | None:
        """The phase of the current spec: none just after an edit."""
        current = self.status.observed_generation == self.metadata.generation
        return self.status.phase if current else None

    @property
    def version(self) -> RequestVersion:
        """What this request's ledger entry is known by."""
        earlier = self.status.ledger_generation if self.phase else None
        return RequestVersion(uid=self.metadata.uid, generation=earlier or self.metadata.generation)
