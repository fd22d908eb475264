"""The typed events that a reply is made of.

A whole reply is one event. A stream is any number of them, and ends with `End` or a `Failure`.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Self

import orjson

from errata_gateway.protocols.request import Json
from errata_gateway.web.errors import HttpError

_REASONING_FIELDS = ("reasoning_content", "reasoning")


@dataclass(slots=True)
class Delta:
    """What an `Output` adds to one of the reply's choices."""

    index: int
    text: str
    reasoning: str
    tool_calls: Sequence[Any]
    """Fragments, which `join_tool_calls` puts together."""
    logprobs: Any
    finish_reason: str | None


@dataclass(slots=True)
class Output:
    """Something that the model said: a whole completion, or one chunk of a stream."""

    id: str
    deltas: list[Delta]
    document: Json
    """All of it in OpenAI's form, with the fields that the gateway does not know."""
    raw: bytes | None = None
    """The document as the engine wrote it, unless the gateway has made or changed it."""
    received: float | None = None
    """When a chunk of the engine's stream arrived, by the monotonic clock."""

    @classmethod
    def of(cls, document: Json, raw: bytes | None = None, received: float | None = None) -> Self:
        """Raises one of `MALFORMED` if the document is neither a completion nor a chunk."""
        deltas = []
        for choice in document["choices"]:
            said = choice.get("delta") or choice.get("message") or {}
            text, calls = said.get("content") or "", said.get("tool_calls") or ()
            # llama-server uses the first name, vLLM and Ollama the second.
            reasoning = said.get("reasoning_content") or said.get("reasoning") or ""
            if not (type(text) is type(reasoning) is str) or (calls and type(calls) is not list):
                raise TypeError("A choice has a field of the wrong type.")
            logprobs, finish = choice.get("logprobs"), choice.get("finish_reason")
            deltas.append(Delta(int(choice["index"]), text, reasoning, calls, logprobs, finish))
        return cls(str(document["id"]), deltas, document, raw, received)

    @property
    def usage(self) -> Any:
        return self.document.get("usage")

    @property
    def timings(self) -> Any:
        """llama.cpp's figures, which it sends unasked."""
        return self.document.get("timings")

    @property
    def review(self) -> Any:
        """What became of an answer that was held for review."""
        return self.document.get("review")

    def as_json(self) -> bytes:
        return self.raw or orjson.dumps(self.document)

    def with_fields(self, **fields: object) -> "Output":
        return Output.of(self.document | fields, received=self.received)


MALFORMED = (ValueError, LookupError, TypeError, AttributeError)


@dataclass(frozen=True)
class Unreadable:
    """Something from the engine that is neither a completion nor a chunk."""

    raw: bytes


@dataclass(frozen=True)
class Failure:
    """An error in place of a reply, or in place of the rest of a stream."""

    error: HttpError
    raw: bytes | None = None
    """The engine's own event, if the engine reported the error inside its stream."""


@dataclass(frozen=True)
class KeepAlive:
    """A sign of life in a stream that has nothing to say yet."""

    comment: bytes


@dataclass(frozen=True)
class End:
    """The end of a stream that is complete."""


WholeEvent = Output | Unreadable | Failure
Event = WholeEvent | KeepAlive | End


def as_stream(completion: Output, *, with_usage: bool) -> list[Event]:
    """The events of a stream that says what a whole completion does."""
    document = completion.document
    head = {name: value for name, value in document.items() if name not in ("choices", "usage")}
    head["object"] = "chat.completion.chunk"
    pieces = (piece for choice in document["choices"] for piece in _pieces(choice))
    chunks = [head | {"choices": [piece]} for piece in pieces]
    if with_usage:
        chunks.append(head | {"choices": [], "usage": completion.usage})
    return [*map(Output.of, chunks), End()]


def _pieces(choice: Json) -> Iterator[Json]:
    """A choice in three chunks: its role and reasoning, its content, and its finish reason."""
    said = {name: value for name, value in (choice.get("message") or {}).items() if value}
    if calls := said.get("tool_calls"):
        said["tool_calls"] = [{"index": index} | call for index, call in enumerate(calls)]
    opening = {"role": said.pop("role", "assistant")}
    opening |= {name: said.pop(name) for name in _REASONING_FIELDS if name in said}
    going = {"index": choice["index"], "finish_reason": None}
    yield going | {"delta": opening}
    yield going | {"delta": said} | {name: choice[name] for name in ("logprobs",) if name in choice}
    rest = {name: value for name, value in choice.items() if name not in ("message", "logprobs")}
    yield rest | {"delta": {}}
