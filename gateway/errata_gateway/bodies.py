"""Reading a request's JSON, within limits."""

from typing import Any, TypeVar

import orjson
from fastapi import Request
from pydantic import BaseModel, ValidationError

from errata.manifest import explain
from errata_gateway.errors import Refusal
from errata_gateway.limits import Capacity

MOST_BYTES = 16 * 2**20
MOST_LEVELS = 100
# Parsed, each value takes some 60 bytes of memory, however few it takes here.
MOST_VALUES = 500_000

_M = TypeVar("_M", bound=BaseModel)


async def read(request: Request, capacity: Capacity) -> bytes:
    declared = int(request.headers.get("content-length", 2**20))
    if declared > MOST_BYTES:
        raise _too_large()
    received = bytearray()
    with capacity.hold(declared):
        async for chunk in request.stream():
            received += chunk
            if len(received) > MOST_BYTES:
                raise _too_large()
    return bytes(received)


def _too_large() -> Refusal:
    return Refusal(413, "body_too_large", f"The body can have at most {MOST_BYTES} bytes.")


def parse(received: bytes) -> dict[str, Any]:
    brackets = received.count(b"{") + received.count(b"[")
    if brackets + received.count(b",") > MOST_VALUES:
        message = f"The body can have at most {MOST_VALUES} commas and opening brackets."
        raise Refusal(413, "body_too_large", message)
    try:
        # Windows tools start a file with a byte order mark.
        body = orjson.loads(received.removeprefix(b"\xef\xbb\xbf"))
    except orjson.JSONDecodeError as error:
        raise Refusal(400, "invalid_json", f"The body is not valid JSON: {error}") from error
    if not isinstance(body, dict):
        raise Refusal(400, "invalid_json", "The body must be a JSON object.")
    if brackets > MOST_LEVELS and _too_deep(body):
        raise Refusal(400, "body_too_deep", f"The body can have at most {MOST_LEVELS} levels.")
    return body


def _too_deep(body: dict[str, Any]) -> bool:
    level: list[Any] = [body]
    for _ in range(MOST_LEVELS):
        children = (each.values() if type(each) is dict else each for each in level)
        level = [child for values in children for child in values if type(child) in (dict, list)]
    return bool(level)


def validate(kind: type[_M], body: dict[str, Any]) -> _M:
    try:
        return kind.model_validate(body, extra="forbid")
    except ValidationError as error:
        param = ".".join(map(str, error.errors()[0]["loc"]))
        raise Refusal(400, "invalid_value", explain(error), param) from error
