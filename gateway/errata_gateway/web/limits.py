"""How often a caller may ask, and how much the gateway holds at once."""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager

from errata_gateway.web.errors import HttpError

_HELD_BYTES = 128 * 2**20
LEAST_BYTES = 64 * 2**10
# The most memory that one parsed JSON value takes. An object with one field is the largest, however
# few bytes it takes as JSON.
_VALUE_BYTES = 200
_BEYOND_16_BITS = (b"\xf0", b"\xf1", b"\xf2", b"\xf3", b"\xf4", b"\\ud", b"\\uD")


def count_values(document: bytes) -> int:
    """Returns an upper bound on the number of values in a JSON document, without parsing it."""
    return sum(map(document.count, b"{[,"))


def footprint(document: bytes) -> int:
    """The memory that this JSON can take once it is parsed, and written again."""
    copies = 2
    if not document.isascii() or b"\\u" in document:
        # Python stores a string at the width of its widest character, and keeps its UTF-8 too.
        copies += 4 if any(mark in document for mark in _BEYOND_16_BITS) else 2
    return copies * len(document) + _VALUE_BYTES * count_values(document)


class Rate:
    """A token bucket for each caller, which holds one minute's worth."""

    def __init__(self, per_minute: int, what: str) -> None:
        self._most = per_minute
        self._what = what
        self._buckets: dict[str, tuple[float, float]] = {}

    def spend(self, caller: str) -> None:
        now = time.monotonic()
        left, then = self._buckets.get(caller, (self._most, now))
        left = min(self._most, left + (now - then) * self._most / 60)
        if left < 1:
            wait = math.ceil((1 - left) * 60 / self._most)
            raise _too_many(f"A key can send {self._most} {self._what} a minute.", wait)
        self._buckets[caller] = left - 1, now


class MemoryBudget:
    """Bounds the memory of running requests: 2,048 small ones, or fewer that are large."""

    def __init__(self, most_bytes: int | None = None) -> None:
        self._free = most_bytes or _HELD_BYTES

    def fits(self, size: int) -> bool:
        return max(size, LEAST_BYTES) <= self._free

    @contextmanager
    def hold(self, size: int) -> Iterator[None]:
        if not self.fits(size):
            raise _too_many("The gateway holds as many requests as it can.", 1)
        size = max(size, LEAST_BYTES)
        self._free -= size
        try:
            yield
        finally:
            self._free += size


def _too_many(message: str, seconds: int) -> HttpError:
    return HttpError(429, "rate_limit_exceeded", message, headers={"Retry-After": str(seconds)})
