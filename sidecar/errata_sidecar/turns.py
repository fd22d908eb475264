"""Keeping requests for the base and for adapters apart, on an engine that would mix them up."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

# An adapter's request that was abandoned stays in the engine until that has noticed.
_LINGER_SECONDS = 0.5


class Turns:
    """A lock that any number of base requests can share, or any number of adapter requests.

    Neither kind overtakes a request that is waiting.
    """

    def __init__(self) -> None:
        self._entry_lock, self._empty = asyncio.Lock(), asyncio.Event()
        self._inside, self._adapted = 0, False

    @asynccontextmanager
    async def take(self, *, adapted: bool) -> AsyncIterator[None]:
        async with self._entry_lock:
            if self._inside and self._adapted != adapted:
                await self._empty.wait()
            self._inside, self._adapted = self._inside + 1, adapted
            self._empty.clear()
        try:
            yield
        finally:
            linger = _LINGER_SECONDS if adapted else 0
            asyncio.get_running_loop().call_later(linger, self._leave)

    def _leave(self) -> None:
        self._inside -= 1
        if not self._inside:
            self._empty.set()
