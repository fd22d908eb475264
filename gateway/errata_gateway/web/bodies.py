"""Reading a request's JSON and sending a reply's, within limits."""

import asyncio
from collections.abc import Iterator
from contextlib import ExitStack
from itertools import islice
from typing import Any, TypeVar

import orjson
from fastapi import Request, Response
from pydantic import BaseModel, ValidationError
from starlette.types import Receive, Scope, Send

from errata.inputs.manifests import explain
from errata_gateway.web.errors import HttpError
from errata_gateway.web.limits import LEAST_BYTES, MemoryBudget, count_values, footprint

MOST_BYTES = 16 * 2**20
MOST_LEVELS = 100
MOST_VALUES = 500_000
MOST_SECONDS = 120
# A body that is within each limit leaves room for small ones, even if it is near all of them.
_MOST_COUNTED = 112 * 2**20
# Each field that a model does not know becomes an error, of half a kilobyte.
_MOST_FIELDS = 100

_M = TypeVar("_M", bound=BaseModel)


async def read(request: Request, memory: MemoryBudget, most: int | None = None) -> bytes:
    """Reads a body, within limits on its size, its time and the gateway's memory.

    Bytes count against the budget as they arrive, so a length that is only declared takes no room
    from others.
    """
    most = most or MOST_BYTES
    if int(request.headers.get("content-length", 0)) > most:
        raise _too_large(most)
    received, counted = bytearray(), LEAST_BYTES
    try:
        with ExitStack() as held:
            held.enter_context(memory.hold(counted))
            async with asyncio.timeout(MOST_SECONDS):
                async for chunk in request.stream():
                    received += chunk
                    if len(received) > most:
                        raise _too_large(most)
                    if (more := len(received) - counted) > 0:
                        held.enter_context(memory.hold(more))
                        counted += max(more, LEAST_BYTES)
    except TimeoutError:
        message = f"The body must arrive within {MOST_SECONDS} seconds."
        raise HttpError(408, "body_too_slow", message) from None
    return bytes(received)


def _too_large(most: int) -> HttpError:
    return HttpError(413, "body_too_large", f"The body can have at most {most} bytes.")


class MemoryReservation(ExitStack):
    """A part of the memory budget, held until its request ends or it is closed."""

    def __init__(self, memory: MemoryBudget, size: int) -> None:
        super().__init__()
        self.size, request = size, asyncio.current_task()
        assert request is not None
        self.enter_context(memory.hold(size))
        request.add_done_callback(lambda _: self.close())


async def read_object(
    request: Request, memory: MemoryBudget, most_values: int = MOST_VALUES
) -> tuple[dict[str, Any], MemoryReservation]:
    """Reads a body as a JSON object, and reserves its memory before parsing it.

    No body is the same as an empty object.
    """
    received = await read(request, memory) or b"{}"
    room = MemoryReservation(memory, min(footprint(received), _MOST_COUNTED))
    return parse(received, most_values), room


async def read_model(kind: type[_M], request: Request, memory: MemoryBudget) -> _M:
    """Reads a body that is not a chat into a model, strictly."""
    body, _ = await read_object(request, memory)
    objects = (value for level in _levels(body) for value in level if type(value) is dict)
    if max(map(len, objects)) > _MOST_FIELDS:
        raise HttpError(400, "invalid_value", f"An object can have at most {_MOST_FIELDS} fields.")
    return validate(kind, body, strict=True)


def query(kind: type[_M], request: Request) -> _M:
    return validate(kind, dict(request.query_params))


def parse(received: bytes, most_values: int = MOST_VALUES) -> dict[str, Any]:
    if (values := count_values(received)) > most_values:
        message = f"The body can have at most {most_values} commas and opening brackets."
        raise HttpError(413, "body_too_large", message)
    try:
        # Windows tools start a file with a byte order mark.
        body = orjson.loads(received.removeprefix(b"\xef\xbb\xbf"))
    except orjson.JSONDecodeError as error:
        raise HttpError(400, "invalid_json", f"The body is not valid JSON: {error}") from error
    if not isinstance(body, dict):
        raise HttpError(400, "invalid_json", "The body must be a JSON object.")
    if values > MOST_LEVELS and any(islice(_levels(body), MOST_LEVELS, None)):
        raise HttpError(400, "body_too_deep", f"The body can have at most {MOST_LEVELS} levels.")
    return body


def _levels(body: dict[str, Any]) -> Iterator[list[Any]]:
    """The objects and arrays at each depth."""
    level: list[Any] = [body]
    while level:
        yield level
        children = (value.values() if type(value) is dict else value for value in level)
        level = [child for values in children for child in values if type(child) in (dict, list)]


def validate(kind: type[_M], body: dict[str, Any], *, strict: bool | None = None) -> _M:
    """Validates a body, or raises a 400.

    A query or a form is not strict, as its values are text.
    """
    try:
        return kind.model_validate(body, extra="forbid", strict=strict)
    except ValidationError as error:
        param = ".".join(map(str, error.errors()[0]["loc"]))
        raise HttpError(400, "invalid_value", explain(error)[:2000], param[:200]) from None


class JsonResponse(Response):
    media_type = "application/json"

    def render(self, content: object) -> bytes:
        return orjson.dumps(content, default=BaseModel.model_dump)


class CountedResponse(JsonResponse):
    """A reply that can be large. It takes room until its client has read it."""

    def __init__(self, content: object, memory: MemoryBudget) -> None:
        super().__init__(content)
        MemoryReservation(memory, len(self.body))

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await send({"type": "http.response.start", "status": 200, "headers": self.raw_headers})
        await send({"type": "http.response.body", "body": self.body, "more_body": True})
        # The server waits for its buffer to empty before a write, and not after one.
        await send({"type": "http.response.body", "body": b""})
