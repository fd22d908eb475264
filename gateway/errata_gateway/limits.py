"""How often a caller may ask, and how much the gateway holds at once."""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager

from errata_gateway.errors import Refusal

_HELD_BYTES = 128 * 2**20
_LEAST_BYTES = 64 * 2**10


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


class Capacity:
    """Bounds the bodies of running requests: 2,048 small ones, or 8 of the largest."""

    def __init__(self, most_bytes: int | None = None) -> None:
        self._free = most_bytes or _HELD_BYTES

    def fits(self, size: int) -> bool:
        return max(size, _LEAST_BYTES) <= self._free

    @contextmanager
    def hold(self, size: int) -> Iterator[None]:
        if not self.fits(size):
            raise _too_many("The gateway holds as many requests as it can.", 1)
        size = max(size, _LEAST_BYTES)
        self._free -= size
        try:
            yield
        finally:
            self._free += size


def _too_many(message: str, seconds: int) -> Refusal:
    return Refusal(429, "rate_limit_exceeded", message, headers={"Retry-After": str(seconds)})
