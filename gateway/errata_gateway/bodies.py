"""Reading a request's JSON, within limits."""

from typing import Any

import orjson
from fastapi import Request

from errata_gateway.errors import Refusal

MOST_BYTES = 16 * 2**20


async def read_object(request: Request) -> dict[str, Any]:
    too_large = Refusal(413, "body_too_large", f"The body can have at most {MOST_BYTES} bytes.")
    if int(request.headers.get("content-length", 0)) > MOST_BYTES:
        raise too_large
    received = bytearray()
    async for chunk in request.stream():
        received += chunk
        if len(received) > MOST_BYTES:
            raise too_large
    try:
        body = orjson.loads(received)
    except orjson.JSONDecodeError as error:
        raise Refusal(400, "invalid_json", f"The body is not valid JSON: {error}") from error
    if not isinstance(body, dict):
        raise Refusal(400, "invalid_json", "The body must be a JSON object.")
    return body


def write(body: dict[str, Any]) -> bytes:
    try:
        return orjson.dumps(body)
    except orjson.JSONEncodeError as error:
        message = "The body is nested more than 254 levels deep."
        raise Refusal(400, "body_too_deep", message) from error
