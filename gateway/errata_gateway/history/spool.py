"""A bounded queue in memory, for rows that wait to be written."""

import sys
from collections import deque
from collections.abc import Awaitable, Callable
from itertools import accumulate, islice
from typing import Generic, TypeVar

MOST_BYTES = 64 * 2**20
BATCH = 500
# A driver makes several copies of what it writes.
_BATCH_BYTES = 4 * 2**20

_T = TypeVar("_T")


class Spool(Generic[_T]):
    def __init__(self) -> None:
        self._waiting: deque[tuple[_T, int]] = deque()
        self._bytes = 0

    def add(self, value: _T, document: str) -> bool:
        """Queues the value, and returns whether there was room. The document gives its size."""
        size = sys.getsizeof(document)
        if fits := self._bytes + size <= MOST_BYTES:
            self._waiting.append((value, size))
            self._bytes += size
        return fits

    async def drain(self, write: Callable[[list[_T]], Awaitable[object]]) -> None:
        """Writes what waits now, in batches.

        A batch that fails stays. Only one caller may run it.
        """
        left = len(self._waiting)
        while left > 0:
            totals = accumulate(size for _, size in islice(self._waiting, BATCH))
            count = max(1, sum(total <= _BATCH_BYTES for total in totals))
            await write([value for value, _ in islice(self._waiting, count)])
            self._bytes -= sum(self._waiting.popleft()[1] for _ in range(count))
            left -= count
