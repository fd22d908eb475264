"""Ollama's replies: one JSON object, or one on each line of a stream."""

import time
from datetime import UTC, datetime
from functools import partial
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError
from pydantic_core import from_json, to_json

from errata_gateway.protocols.engine import unreadable
from errata_gateway.protocols.events import (
    End,
    Event,
    Failure,
    KeepAlive,
    Output,
    Unreadable,
    WholeEvent,
)
from errata_gateway.protocols.ollama.requests import Chat, GenerationRequest
from errata_gateway.protocols.request import ChatRequest, Json
from errata_gateway.protocols.transcript import join_tool_calls
from errata_gateway.web.errors import HttpError

# JSON allows these in a string, but httpx, and so the ollama client, ends a line at them.
_LINE_ENDS = {end.encode(): b"\\u%04x" % ord(end) for end in "\x85\u2028\u2029"}

_M = TypeVar("_M", bound=BaseModel)


class _Token(BaseModel):
    token: str
    logprob: float
    bytes: list[int] | None = None
    top_logprobs: list["_Token"] | None = None


class _Logprobs(BaseModel):
    content: list[_Token] | None = None


class _Usage(BaseModel):
    prompt_tokens: int = 0
    completion_tokens: int = 0


class _Timings(BaseModel):
    prompt_ms: float = 0
    predicted_ms: float = 0


def encode_error(error: HttpError) -> bytes:
    return _line({"error": str(error)})


def encode_loaded(asked: GenerationRequest) -> bytes:
    """The reply to a request that only loads or unloads a model."""
    done = {"done": True, "done_reason": "unload" if asked.unload else "load"}
    return _line(_object(asked.model, isinstance(asked, Chat)) | done)


class OllamaCodec:
    """Encodes a reply in Ollama's form.

    Text is sent as it comes. Tool calls, token counts and durations are gathered, and sent at the
    end.
    """

    stream_media_type = "application/x-ndjson"

    def __init__(self, asked: GenerationRequest, body: Json) -> None:
        """`body` is the OpenAI chat body that the request means."""
        self.request = ChatRequest.read(body)
        # It does not keep `asked`, which is a second copy of the conversation.
        self._object = partial(_object, asked.model, isinstance(asked, Chat))
        self._alternatives = asked.top_logprobs
        self._started = time.monotonic()
        self._first_chunk: float | None = None
        self._id: str | None = None
        self._text = self._reasoning = ""
        self._logprobs: list[_Token] = []
        self._fragments: list[Any] = []
        self._finish_reason: str | None = None
        self._usage = self._timings = self._review = None

    def encode_whole(self, event: WholeEvent) -> bytes:
        if isinstance(event, Failure):
            return encode_error(event.error)
        self._gather(event)
        figures = self._figures()
        return _line(self._take(self._tool_calls()) | figures)

    def encode_streamed(self, event: Event) -> bytes:
        if isinstance(event, Failure):
            return encode_error(event.error)
        if isinstance(event, KeepAlive):
            # Ollama's framing has no comments, and its clients stumble on an empty line.
            return _line(self._object())
        if isinstance(event, End):
            figures, calls = self._figures(), self._tool_calls()
            # As in Ollama, the last object of a stream says nothing: clients may not look into it.
            return (_line(self._take(calls)) if calls else b"") + _line(self._take([]) | figures)
        self._gather(event)
        return _line(self._take([])) if self._text or self._reasoning else b""

    def _gather(self, output: Output | Unreadable) -> None:
        if isinstance(output, Unreadable):
            raise unreadable()
        self._id = self._id or output.id
        self._first_chunk = self._first_chunk or output.received
        self._usage = output.usage or self._usage
        self._timings = output.timings or self._timings
        self._review = output.review or self._review
        for delta in output.deltas:
            self._text += delta.text
            self._reasoning += delta.reasoning
            self._fragments += delta.tool_calls
            self._finish_reason = delta.finish_reason or self._finish_reason
            if delta.logprobs:
                self._logprobs += _read(_Logprobs, delta.logprobs).content or ()

    def _take(self, calls: list[Json]) -> Json:
        """An object with what has been gathered since the last one."""
        taken = self._object(self._text, thinking=self._reasoning, tool_calls=calls)
        if self._logprobs:
            for token in self._logprobs:
                token.top_logprobs = (token.top_logprobs or [])[: self._alternatives] or None
            taken["logprobs"] = [token.model_dump(exclude_none=True) for token in self._logprobs]
        self._text, self._reasoning, self._logprobs = "", "", []
        return {"id": self._id} | taken | ({"review": self._review} if self._review else {})

    def _figures(self) -> Json:
        """The fields of the last object. Its durations are in nanoseconds."""
        if self._finish_reason is None:
            raise _malformed("a reply without an end")
        total = round((time.monotonic() - self._started) * 1e9)
        prompt = round(((self._first_chunk or self._started) - self._started) * 1e9)
        rest, usage = total - prompt, _read(_Usage, self._usage or {})
        if self._timings:
            timings = _read(_Timings, self._timings)
            prompt, rest = round(timings.prompt_ms * 1e6), round(timings.predicted_ms * 1e6)
        return {
            "done": True,
            "done_reason": "length" if self._finish_reason == "length" else "stop",
            "total_duration": total,
            "load_duration": 0,
            "prompt_eval_count": usage.prompt_tokens,
            "prompt_eval_duration": prompt,
            "eval_count": usage.completion_tokens,
            "eval_duration": rest,
        }

    def _tool_calls(self) -> list[Json]:
        calls, joined = [], join_tool_calls(self._fragments)
        for call in joined:
            cut = self._finish_reason == "length" and call is joined[-1]
            try:
                arguments = from_json(call.arguments) if call.arguments or cut else {}
            except ValueError:
                arguments = None
            if call.name and isinstance(arguments, dict):
                function = {"index": call.index, "name": call.name, "arguments": arguments}
                calls.append({"id": call.id or f"call_{call.index}", "function": function})
            elif not cut:
                raise _malformed("a tool call without a name, or whose arguments are no object")
        return calls


def _read(kind: type[_M], given: object) -> _M:
    try:
        return kind.model_validate(given)
    except ValidationError as error:
        raise unreadable() from error


def _malformed(what: str) -> HttpError:
    return HttpError(502, "engine_error", f"The engine sent {what}.")


def _object(model: str, chat: bool, content: str = "", **more: object) -> Json:
    head = {"model": model, "created_at": datetime.now(UTC)}
    more = {name: value for name, value in more.items() if value}
    if chat:
        return head | {"message": {"role": "assistant", "content": content} | more, "done": False}
    return head | {"response": content} | more | {"done": False}


def _line(document: Json) -> bytes:
    line = to_json(document, inf_nan_mode="null") + b"\n"
    for end, escaped in _LINE_ENDS.items():
        line = line.replace(end, escaped)
    return line
