"""Descriptions of chat's requests and replies, for the OpenAPI document only.

The gateway does not parse with these models. It passes the bodies on as plain JSON, for speed and
so that they stay unchanged.
"""

from datetime import datetime
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

from errata_gateway.protocols.request import MOST_QUESTION_CHARACTERS, MOST_USER_CHARACTERS, Json

_TokenLimit = Annotated[int, Field(ge=1)] | Literal[-1] | None
_UserId = Annotated[str, Field(max_length=MOST_USER_CHARACTERS)] | int | None


class ChatMetadata(BaseModel):
    model_config = ConfigDict(extra="allow")

    errata_question: str | None = Field(
        default=None,
        max_length=MOST_QUESTION_CHARACTERS,
        description="The end user's own words, where a message wraps them in a template.",
    )


class ChatRequest(BaseModel):
    """OpenAI's chat request. The gateway checks these fields, and the engine checks the rest."""

    model_config = ConfigDict(extra="allow")

    model: str
    messages: list[Json] = Field(min_length=1, description="Each has a `role` and a `content`.")
    max_tokens: _TokenLimit = None
    max_completion_tokens: _TokenLimit = None
    stream: bool | None = None
    metadata: ChatMetadata | None = None
    user: _UserId = Field(default=None, description="The end user, for filters and erasure.")
    safety_identifier: _UserId = Field(default=None, description="As `user`.")
    store: bool | None = Field(default=None, description="With false, it gets no history entry.")


class CompletionRequest(BaseModel):
    """OpenAI's completion request. The gateway checks these fields, and the engine the rest."""

    model_config = ConfigDict(extra="allow")

    model: str
    prompt: str | list[str]
    max_tokens: _TokenLimit = None
    stream: bool | None = None


class Said(BaseModel):
    role: str = "assistant"
    content: str | None = None
    reasoning_content: str | None = None
    reasoning: str | None = None
    tool_calls: list[Json] | None = None


class Alternative(BaseModel):
    index: int
    message: Said
    finish_reason: str | None


class Held(BaseModel):
    status: Literal["held", "approved", "edited", "released"]
    ticket: str = ""
    url: str = ""
    expires: int = 0
    author: Literal["reviewer"] | None = None


class ChatCompletion(BaseModel):
    """The engine's own completion, which has more fields than these."""

    id: str
    model: str
    choices: list[Alternative]
    usage: Json | None = None
    review: Held | None = None


class OllamaReply(BaseModel):
    id: str | None = None
    model: str
    created_at: datetime
    done: bool
    done_reason: Literal["stop", "length", "load", "unload"] | None = None
    total_duration: int = 0
    prompt_eval_count: int = 0
    eval_count: int = 0
    review: Held | None = None


class OllamaMessage(BaseModel):
    role: str
    content: str
    thinking: str = ""
    tool_calls: list[Json] = []


class OllamaChatReply(OllamaReply):
    message: OllamaMessage


class OllamaGenerateReply(OllamaReply):
    response: str
    thinking: str = ""


class OllamaCard(BaseModel):
    modified_at: datetime
    details: Json


class OllamaModel(OllamaCard):
    name: str
    model: str
    size: int
    digest: str


class OllamaModels(BaseModel):
    models: list[OllamaModel]


class OllamaDetails(OllamaCard):
    parameters: str
    model_info: Json
    capabilities: list[str]
