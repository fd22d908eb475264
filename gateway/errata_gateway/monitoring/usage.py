"""Learning a stream's tokens when its client has not asked for them."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import orjson

from errata.resources import ModelSource


def wanted(
    body: dict[str, Any], model: ModelSource
) -> tuple[dict[str, Any], Callable[[bytes], bytes]]:
    """The body for the engine, and what makes its events the ones that the client asked for."""
    options = body.get("stream_options") or {}
    # llama.cpp counts them in its timings, which asking for usage would move to another event.
    silent = body.get("stream") is True and model.spec.runtime.engine != "llama.cpp"
    if not silent or not isinstance(options, dict) or options.get("include_usage"):
        return body, bytes
    return body | {"stream_options": {"include_usage": True}}, _without_usage


def _without_usage(events: bytes) -> bytes:
    if b'"usage"' not in events:
        return events
    return b"\n\n".join(each for each in events.split(b"\n\n") if not _only_usage(each))


def _only_usage(event: bytes) -> bool:
    with suppress(ValueError, LookupError, TypeError):
        chunk = orjson.loads(event.partition(b"data:")[2])
        return bool(chunk["usage"] and not chunk["choices"])
    return False
