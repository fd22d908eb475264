"""Decoding an engine's reply, whole or streamed, into events. Only here is a stream split."""

import time
from collections.abc import AsyncGenerator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, Literal

import aiohttp
import orjson

from errata_gateway.protocols.events import (
    MALFORMED,
    End,
    Event,
    Failure,
    KeepAlive,
    Output,
    Unreadable,
)
from errata_gateway.protocols.request import Json
from errata_gateway.protocols.transcript import Transcript
from errata_gateway.web.errors import HttpError

EVENT_STREAM = "text/event-stream"

InjectedLogprobs = Literal["logprobs", "alternatives"] | None
"""The part of the log-probabilities that the gateway asked for, and the client did not."""


class EngineError(HttpError):
    """An error in the engine's own words."""

    def __init__(self, status: int, code: str, message: str) -> None:
        super().__init__(status, code, message)
        self.code = code


def interrupted() -> HttpError:
    return HttpError(502, "engine_interrupted", "The engine stopped before the reply was complete.")


def unreadable() -> HttpError:
    return HttpError(502, "engine_error", "The engine sent a reply that cannot be read.")


def is_stream(upstream: aiohttp.ClientResponse) -> bool:
    return upstream.ok and upstream.content_type == EVENT_STREAM


@dataclass
class ReplyReader:
    """Reads one reply of an engine, and keeps its transcript.

    What only the gateway asked for goes into the transcript, and is left out of the events.
    """

    injected_logprobs: InjectedLogprobs = None
    injected_usage: bool = False
    transcript: Transcript = field(default_factory=Transcript)

    async def whole(self, upstream: aiohttp.ClientResponse) -> Output | Unreadable:
        """Reads a reply that is not a stream. Raises the engine's error, if that is what it is."""
        try:
            body = await upstream.read()
        except aiohttp.ClientError as error:
            raise interrupted() from error
        if not upstream.ok:
            raise error_of(upstream.status, body)
        self.transcript.complete = True
        return self.read(body)

    async def stream(self, upstream: aiohttp.ClientResponse) -> AsyncGenerator[list[Event]]:
        """Gives the events that arrived together as one list, so that they are sent together."""
        pending = b""
        with suppress(aiohttp.ClientError):
            # It reads past the last event, since only then can the connection be used again.
            async for piece in upstream.content.iter_any():
                *blocks, pending = (pending + piece).split(b"\n\n")
                if events := self._events(blocks):
                    yield events
                    if type(events[-1]) is Failure:
                        return
        if not self.transcript.complete:
            yield [Failure(interrupted())]

    def _events(self, blocks: list[bytes]) -> list[Event]:
        events: list[Event] = []
        now, transcript = time.monotonic(), self.transcript
        for block in blocks:
            if transcript.complete:
                break
            if not (data := block.partition(b"data:")[2].strip()):
                if block.startswith(b":"):
                    events.append(KeepAlive(block[1:].strip()))
            elif data.startswith(b'{"error"'):
                return [*events, _failure(data)]
            elif data == b"[DONE]":
                reasons = [choice.finish_reason for choice in transcript.choices.values()]
                transcript.complete = bool(reasons) and all(reasons)
                return [*events, End() if transcript.complete else Failure(interrupted())]
            else:
                event = self.read(data, now)
                if not (self.injected_usage and _only_usage(event)):
                    events.append(event)
        return events

    def read(self, raw: bytes, received: float | None = None) -> Output | Unreadable:
        """Reads the JSON of a whole completion, or of one chunk."""
        transcript = self.transcript
        try:
            document = orjson.loads(raw)
            transcript.id = transcript.id or str(document["id"])
            for choice in document["choices"]:
                if "logprobs" in choice:
                    self._take_logprobs(choice)
            if "id" not in document:
                document["id"] = transcript.id
            output = Output.of(document, None if self.injected_logprobs else raw, received)
        except MALFORMED:
            transcript.malformed = True
            return Unreadable(raw)
        transcript.add(output)
        return output

    def _take_logprobs(self, choice: Json) -> None:
        take = choice.pop if self.injected_logprobs == "logprobs" else choice.get
        given: Any = take("logprobs", None)
        if given is None:
            return
        # A reply is whole without them, whatever shape they have.
        with suppress(LookupError, TypeError, ValueError):
            for token in given["content"]:
                if self.injected_logprobs == "alternatives":
                    token["top_logprobs"] = []
                logprob = float(token["logprob"])
                self.transcript.logprobs.setdefault(choice["index"], []).append(logprob)


def _only_usage(event: Output | Unreadable) -> bool:
    return isinstance(event, Output) and not event.deltas and bool(event.usage)


def _failure(raw: bytes) -> Failure:
    try:
        problem = orjson.loads(raw)["error"]
        message = problem if isinstance(problem, str) else str(problem["message"])
    except MALFORMED:
        return Failure(unreadable(), raw)
    return Failure(HttpError(502, "engine_error", message), raw)


def error_of(status: int, body: bytes) -> HttpError:
    """Turns an engine's error reply into the error for the client."""
    if status == 401:
        return HttpError(502, "engine_key_refused", "The engine does not accept the gateway's key.")
    try:
        problem = orjson.loads(body)["error"]
        return EngineError(status, str(problem["type"]), str(problem["message"]))
    except MALFORMED:
        return EngineError(status, "engine_error", f"The engine answered with HTTP {status}.")
