"""Reading an engine's reply, streamed or whole."""

from collections.abc import AsyncIterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, Literal

import aiohttp
import orjson

from errata_gateway.web.errors import HttpError

EVENT_STREAM = "text/event-stream"

InjectedLogprobs = Literal["logprobs", "alternatives"] | None
"""What the engine was asked for, and the client did not ask for."""


class EngineError(HttpError):
    """In the engine's own words."""

    def __init__(self, status: int, code: str, message: str) -> None:
        super().__init__(status, code, message)
        self.code = code


@dataclass
class Choice:
    answer: str = ""
    reasoning: str = ""
    tool_calls: list[Any] = field(default_factory=list)
    """From a stream, these are the fragments as they came."""
    finish_reason: str | None = None

    def calls(self) -> list[str]:
        """Each tool's name and arguments. A stream cuts them anywhere, and may interleave them."""
        calls: dict[str, str] = {}
        for position, piece in enumerate(self.tool_calls):
            key, function = str(_field(piece, "index", position)), _field(piece, "function", {})
            name, arguments = _field(function, "name", ""), _field(function, "arguments", "")
            calls[key] = f"{calls.get(key, '')}{name}{' ' if name else ''}{arguments}"
        return list(calls.values())


def _field(holder: Any, name: str, default: object) -> Any:
    found = holder.get(name) if isinstance(holder, dict) else None
    return default if found is None else found


@dataclass
class Transcript:
    """What an engine has said so far."""

    id: str | None = None
    choices: dict[int, Choice] = field(default_factory=dict)
    usage: Any = None
    timings: Any = None
    """llama.cpp's, which it sends unasked."""
    complete: bool = False
    malformed: bool = False
    logprobs: dict[int, list[float]] = field(default_factory=dict)
    """Of each choice's tokens, where the engine gave them."""
    unasked: InjectedLogprobs = None

    @property
    def tokens(self) -> tuple[int, int]:
        """Of the prompt and of the reply; 0 where the engine has not said."""

        def count(holder: Any, *names: str) -> int:
            found = (_field(holder, name, 0) for name in names)
            return sum(each for each in found if type(each) is int and each > 0)

        return (
            count(self.usage, "prompt_tokens") or count(self.timings, "prompt_n", "cache_n"),
            count(self.usage, "completion_tokens") or count(self.timings, "predicted_n"),
        )

    def add(self, document: bytes) -> bytes:
        """Takes a whole completion, or one chunk of a stream. Returns it for the client."""
        try:
            parsed = orjson.loads(document)
            self.id = self.id or str(parsed["id"])
            for each in parsed["choices"]:
                self._take_logprobs(each)
            if self.unasked:
                document = orjson.dumps(parsed)
            self.usage = parsed.get("usage") or self.usage
            self.timings = parsed.get("timings") or self.timings
            for each in parsed["choices"]:
                choice = self.choices.setdefault(int(each["index"]), Choice())
                said = each.get("delta") or each.get("message") or {}
                choice.answer += said.get("content") or ""
                choice.reasoning += said.get("reasoning_content") or said.get("reasoning") or ""
                choice.tool_calls += said.get("tool_calls") or ()
                choice.finish_reason = each.get("finish_reason") or choice.finish_reason
        except (ValueError, LookupError, TypeError, AttributeError):
            self.malformed = True
        return document

    def _take_logprobs(self, choice: dict[str, Any]) -> None:
        take = choice.pop if self.unasked == "logprobs" else choice.get
        given: Any = take("logprobs", None)
        # A reply is whole without them, whatever shape they have.
        with suppress(LookupError, TypeError, ValueError):
            for token in given["content"]:
                if self.unasked == "alternatives":
                    token["top_logprobs"] = []
                self.logprobs.setdefault(choice["index"], []).append(float(token["logprob"]))


def interrupted() -> HttpError:
    return HttpError(502, "engine_interrupted", "The engine stopped before the reply was complete.")


def is_stream(upstream: aiohttp.ClientResponse) -> bool:
    return upstream.ok and upstream.content_type == EVENT_STREAM


async def events(upstream: aiohttp.ClientResponse, transcript: Transcript) -> AsyncIterator[bytes]:
    """Whole events only, and an error event at the end of a stream that broke."""
    pending = b""
    with suppress(aiohttp.ClientError):
        async for chunk in upstream.content.iter_any():
            *whole, pending = (pending + chunk).split(b"\n\n")
            for index, event in enumerate(whole):
                data = event.partition(b"data:")[2].strip()
                if data.startswith(b'{"error"'):
                    yield _joined(whole[: index + 1])
                    return
                if data == b"[DONE]":
                    reasons = [choice.finish_reason for choice in transcript.choices.values()]
                    transcript.complete = bool(reasons) and all(reasons)
                    if not transcript.complete:
                        yield _joined([*whole[:index], b"data: " + interrupted().body])
                        return
                elif data and (shown := transcript.add(data)) is not data:
                    whole[index] = b"data: " + shown
            if whole:
                yield _joined(whole)
    if not transcript.complete:
        yield _joined([b"data: " + interrupted().body])


def _joined(whole: list[bytes]) -> bytes:
    return b"\n\n".join(whole) + b"\n\n"


async def whole(upstream: aiohttp.ClientResponse, transcript: Transcript) -> bytes:
    """Raises the engine's error, in OpenAI's shape."""
    try:
        body = await upstream.read()
    except aiohttp.ClientError as error:
        raise interrupted() from error
    if upstream.ok:
        transcript.complete = True
        return transcript.add(body)
    if upstream.status == 401:
        raise HttpError(502, "engine_key_refused", "The engine does not accept the gateway's key.")
    try:
        error_body = orjson.loads(body)["error"]
        code, message = str(error_body["type"]), str(error_body["message"])
    except (orjson.JSONDecodeError, KeyError, TypeError):
        code, message = "engine_error", f"The engine answered with HTTP {upstream.status}."
    raise EngineError(upstream.status, code, message)
