"""What goes into review, and what comes out. Times are Unix seconds."""

from dataclasses import dataclass, field
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BaseModel, Field, StrictBool, model_validator
from pydantic_core import PydanticCustomError

from errata.resources import is_blank
from errata.resources.common import Answer, Message, ModelName
from errata_gateway.history.database import Json as Json
from errata_gateway.history.entry import Entry

Cause = Literal["rule", "risk", "pilot", "audit"]
Verdict = Literal["approve", "edit", "reject"]
Given = Literal["waiting", "released", "approved", "edited", "rejected", "expired"]
"""What the client got. `released` is the draft without review, at once or at the time limit.
`expired` is nothing, at the time limit."""
Word = Annotated[str, Field(max_length=253, pattern=r"^[A-Za-z0-9_.:-]+$")]

_Reason = Annotated[str, Field(max_length=40, pattern=r"^[A-Za-z0-9][A-Za-z0-9_-]*$")]
_LongText = Annotated[str, Field(max_length=200_000)]


@dataclass(frozen=True)
class Item:
    """An answer that was chosen for review."""

    entry: Entry
    """The history's entry for it, with the draft. Its id names the item."""
    request_id: str
    version: str
    cause: Cause
    probability: float
    """With which this answer was chosen: 1 for every cause but an audit."""
    risk: float | None = None
    calibrated: bool = False
    features: dict[str, float] = field(default_factory=dict)
    rules: tuple[str, ...] = ()
    """The names of the rules that it hit."""
    trainable: bool = True
    double_share: float = 0.05
    seed_share: float = 0.01


@dataclass(frozen=True)
class Outcome:
    """What the client of a held answer may have. It holds no text that the client may not."""

    completion: str
    owner: str
    model: str
    weights: str
    created: float
    deadline: float
    given: Given
    text: str | None = None
    """The draft if `approved` or `released`, and the reviewer's text if `edited`."""
    reply: bytes | None = None
    """What was stored with the hold, if `approved` or `released`."""


@dataclass(frozen=True)
class Task:
    """A review that is yet to be done. Nothing in it tells a seeded or a second one."""

    id: str
    model: str
    cause: Cause
    rules: list[str]
    risk: float | None
    calibrated: bool
    created: float
    deadline: float | None
    """Set while a client waits for it."""
    reviewer: str | None
    """Who has it now."""


@dataclass(frozen=True)
class Lease(Task):
    token: str
    leased: float
    expires: float
    messages: list[Json] | None
    """None if the conversation was too long to keep."""
    draft: str
    reasoning: str
    tool_calls: list[Any]
    other_drafts: list[str]
    """The other choices, where the client asked for several, with their reasoning and calls."""
    unfit: str | None
    """Why an edit cannot become a repair, if it cannot."""


class Decision(BaseModel):
    verdict: Verdict
    text: _LongText | None = None
    """With `edit`: what the answer should have been."""
    reasons: Annotated[
        list[_Reason], Field(max_length=16), AfterValidator(lambda codes: sorted(set(codes)))
    ] = []
    seconds: float | None = Field(default=None, ge=0, allow_inf_nan=False)
    """Time spent. It counts as at most the time since the lease began, which is the default."""
    repair: StrictBool = False
    """With `edit`: also make a RepairRequest."""
    answer: Answer | None = None
    """The repair's answer, if that is not the whole text."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.verdict == "edit" and is_blank(self.text or ""):
            raise PydanticCustomError("text", "an edit needs `text`")
        if self.verdict != "edit" and (self.text is not None or self.repair):
            raise PydanticCustomError("text", "only an edit has `text` or `repair`")
        if self.answer is not None and not self.repair:
            raise PydanticCustomError("answer", "`answer` needs `repair: true`")
        return self


@dataclass(frozen=True)
class Receipt:
    """The same for a seeded task as for a real one, and the same on every retry."""

    id: str
    verdict: Verdict
    seconds: float
    repair: bool
    """Whether a repair was asked for."""


@dataclass(frozen=True)
class Record:
    """A decided item, by its first decision. Never a seeded one."""

    number: int
    """Rises with the time of the decision; pass the last one as `after`."""
    completion: str
    request_id: str
    owner: str
    model: str
    version: str
    weights: str
    route_repair: str | None
    route_reason: str
    cause: Cause
    probability: float
    risk: float | None
    created: float
    decided: float
    messages: list[Json] | None
    thinking: bool | None
    draft: str
    reasoning: str
    unfit: str | None
    """As in the history: not None for a tool call, a truncated answer and the like."""
    verdict: Verdict
    final: str | None
    """The draft if approved, the reviewer's text if edited, and None if rejected."""
    reasons: list[str]
    reviewer: str
    seconds: float
    given: Given
    trainable: bool
    """Whether its model allowed training on its traffic at the time."""
    disputed: bool
    """One of two reviewers approved the draft and the other did not. Not for training."""
    second_reviewer: str | None
    second_verdict: Verdict | None
    repair: str | None
    """The RepairRequest that its edit went into."""


@dataclass(frozen=True)
class Label:
    version: str
    created: float
    features: dict[str, float]
    risk: float | None
    cause: Cause
    probability: float
    wrong: bool
    """Edited or rejected."""


@dataclass(frozen=True)
class Calibration:
    model: str
    version: str
    created: float
    numbers: Json


class Seed(BaseModel):
    """A conversation with an answer that is known to be bad."""

    model: ModelName | None = None
    """None for every model."""
    messages: list[Message] = Field(min_length=1, max_length=32)
    draft: _LongText = Field(min_length=1)
    rules: list[_Reason] = Field(default=[], max_length=16)
    """The rules that it would hit. It then stands in for their hits."""

    @model_validator(mode="after")
    def _asks(self) -> Self:
        if self.messages[-1].role != "user":
            raise PydanticCustomError("messages", "the last message must be the user's")
        return self


class AddedSeed(Seed):
    id: str


class Erasure(BaseModel):
    completion: Word | None = None
    request_id: Word | None = None
    owner: Word | None = None
    keep_repairs: StrictBool = False
    """Leave the RepairRequests that were made from these conversations."""

    @model_validator(mode="after")
    def _names_one(self) -> Self:
        if [self.completion, self.request_id, self.owner].count(None) != 2:
            raise PydanticCustomError("one", "give one of `completion`, `request_id` and `owner`")
        return self


@dataclass(frozen=True)
class Erased:
    entries: int
    items: int
    repairs: list[str]
