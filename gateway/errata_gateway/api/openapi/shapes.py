"""What the gateway reads or writes as plain JSON, for speed or to pass it on unchanged.

These models only describe it. tests/gateway/test_openapi.py holds the gateway to them.
"""

from datetime import datetime
from typing import Annotated, Any, Generic, Literal, TypeVar

from pydantic import BaseModel, ConfigDict, Field

from errata.repair.serving import Instead
from errata.resources import ModelSource, ModelSourceStatus, RepairPhase, RepairRequest
from errata.resources.evidence import Evidence
from errata.resources.tuning import Tuning
from errata_gateway.api.feedback import Rating
from errata_gateway.protocols.request import MOST_QUESTION_CHARACTERS, MOST_USER_CHARACTERS
from errata_gateway.protocols.transcript import Choice
from errata_gateway.review.statistics import Age
from errata_gateway.review.values import Given, Lease, Task

Json = dict[str, Any]
_T = TypeVar("_T")
_TokenLimit = Annotated[int, Field(ge=1)] | Literal[-1] | None
_UserId = Annotated[str, Field(max_length=MOST_USER_CHARACTERS)] | int | None


class _Problem(BaseModel):
    message: str
    type: str
    param: str | None
    code: str


class Error(BaseModel):
    error: _Problem


class Listing(BaseModel, Generic[_T]):
    object: Literal["list"]
    data: list[_T]


class Part(Listing[_T], Generic[_T]):
    has_more: bool


class Paged(Part[_T], Generic[_T]):
    last_id: str | int | None = Field(description="While `has_more`, pass it as `after`.")


class Deleted(BaseModel):
    id: str
    deleted: Literal[True]


class Health(BaseModel):
    status: Literal["ok"]


class Readiness(Health):
    history: str = Field(description="`ok`, `off`, or why the database cannot be used.")


class _ChatMetadata(BaseModel):
    model_config = ConfigDict(extra="allow")

    errata_question: str | None = Field(
        default=None,
        max_length=MOST_QUESTION_CHARACTERS,
        description="The end user's own words, where a message wraps them in a template.",
    )


class ChatRequest(BaseModel):
    """OpenAI's. The gateway checks these fields, and the engine checks the rest."""

    model_config = ConfigDict(extra="allow")

    model: str
    messages: list[Json] = Field(min_length=1, description="Each has a `role` and a `content`.")
    max_tokens: _TokenLimit = None
    max_completion_tokens: _TokenLimit = None
    stream: bool | None = None
    metadata: _ChatMetadata | None = None
    user: _UserId = Field(default=None, description="The end user, for filters and erasure.")
    safety_identifier: _UserId = Field(default=None, description="As `user`.")
    store: bool | None = Field(default=None, description="With false, it gets no history entry.")


class CompletionRequest(BaseModel):
    """OpenAI's. The gateway checks these fields, and the engine checks the rest."""

    model_config = ConfigDict(extra="allow")

    model: str
    prompt: str | list[str]
    max_tokens: _TokenLimit = None
    stream: bool | None = None


class MessagesError(BaseModel):
    type: Literal["error"]
    error: Json


class _Said(BaseModel):
    role: str = "assistant"
    content: str | None = None
    reasoning_content: str | None = None
    reasoning: str | None = None
    tool_calls: list[Json] | None = None


class _Alternative(BaseModel):
    index: int
    message: _Said
    finish_reason: str | None


class _Held(BaseModel):
    status: Literal["held", "approved", "edited", "released"]
    ticket: str = ""
    url: str = ""
    expires: int = 0
    author: Literal["reviewer"] | None = None


class ChatCompletion(BaseModel):
    """The engine's own, which has more fields."""

    id: str
    model: str
    choices: list[_Alternative]
    usage: Json | None = None
    review: _Held | None = None


class ModelCard(BaseModel):
    id: str
    object: Literal["model"]
    created: int
    owned_by: str


class DeletedModel(Deleted):
    object: Literal["model"]


class ModelSources(Listing[ModelSource]):
    """Of each spec, only the part that explains the status."""

    release: str


class _Thinking(BaseModel):
    requested: bool | None
    effective: bool | None


class _Feedback(BaseModel):
    rating: Literal["up", "down"]
    note: str | None
    answer: str | None
    sender: str
    created: int
    repair: str | None
    evidence: Evidence | None = None


class _Nearest(BaseModel):
    """The repair that a request came closest to, if the base answered it."""

    repair: str
    score: float


class HistoryEntry(BaseModel):
    id: str
    request_id: str | None
    created: int
    owner: str
    user: str | None
    safety_identifier: str | None
    question: str | None
    model: str
    weights: str
    repair: str | None
    scope: str | None
    reason: str
    nearest: _Nearest | None
    messages: list[Json] | None
    tools: Any
    thinking: _Thinking
    answer: str
    reasoning: str
    tool_calls: list[Any]
    finish_reason: str | None
    other_choices: list[Choice]
    usage: Json | None
    unfit: str | None
    review: Given | None = None
    feedback: list[_Feedback]


class Rated(Rating):
    status: Literal["recorded", "flagged", "queued", "unfit"]
    repair: str | None
    message: str


class WithdrawnRepair(RepairRequest):
    instead: Instead


class DeletedRepair(Deleted):
    instead: Instead


class _Settled(BaseModel):
    phase: RepairPhase
    reason: str | None
    message: str | None


class Progress(BaseModel):
    settled: dict[str, _Settled]
    missing: list[str]
    waiting: dict[str, int]


class TuningState(BaseModel):
    spec: Tuning
    status: ModelSourceStatus = Field(description="Its base, tuning, reason and message.")


class Queue(Listing[Task]):
    waiting: int
    held: int
    leased: int
    oldest_seconds: float | None
    ages: list[Age]


class Leased(BaseModel):
    lease: Lease | None


class Released(BaseModel):
    id: str
    released: Literal[True]


class Added(BaseModel):
    id: str


class OllamaError(BaseModel):
    error: str


class _OllamaReply(BaseModel):
    id: str | None = None
    model: str
    created_at: datetime
    done: bool
    done_reason: Literal["stop", "length", "load", "unload"] | None = None
    total_duration: int = 0
    prompt_eval_count: int = 0
    eval_count: int = 0
    review: _Held | None = None


class _OllamaMessage(BaseModel):
    role: str
    content: str
    thinking: str = ""
    tool_calls: list[Json] = []


class OllamaChatReply(_OllamaReply):
    message: _OllamaMessage


class OllamaGenerateReply(_OllamaReply):
    response: str
    thinking: str = ""


class _OllamaCard(BaseModel):
    modified_at: datetime
    details: Json


class _OllamaModel(_OllamaCard):
    name: str
    model: str
    size: int
    digest: str


class OllamaModels(BaseModel):
    models: list[_OllamaModel]


class OllamaDetails(_OllamaCard):
    parameters: str
    model_info: Json
    capabilities: list[str]


class OllamaVersion(BaseModel):
    version: str
