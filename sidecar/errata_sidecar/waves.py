"""Letting the steps' questions into an engine in waves, so that they cannot shut anyone out.

llama-server batches only requests with the same weights, and keeps to those weights while any of
them is generating. Questions that overlapped would starve every request for other weights.
"""

import asyncio
from collections import deque
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass, field

# How long a wave waits for the questions that were sent together to arrive.
_GATHER_SECONDS = 0.005
# How long it waits instead if a client is waiting, so that the engine can notice an abandoned
# question and turn to that client.
_PAUSE_SECONDS = 0.2


@dataclass(eq=False)
class _Wave:
    weights: str
    room: int
    inside: int = 0
    begun: asyncio.Event = field(default_factory=asyncio.Event)


class Waves:
    """Groups the steps' questions by their weights, and runs one group, a wave, at a time.

    Waves run in the order of their first questions.
    """

    def __init__(self, size: int, clients_wait: Callable[[str], bool]) -> None:
        """`clients_wait` says whether a client is waiting for other weights than the given ones."""
        self._size, self._clients_wait = size, clients_wait
        self._waves: deque[_Wave] = deque()

    @asynccontextmanager
    async def join(
        self, weights: str, *, alone: bool, room: int | None = None
    ) -> AsyncIterator[None]:
        """Waits for the question's wave to begin.

        If the question opens a new wave, `room` makes that smaller than usual.
        """
        fitting = (w for w in self._waves if w.weights == weights and w.inside < w.room)
        wave = None if alone else next(fitting, None)
        if wave is None:
            wave = _Wave(weights, 1 if alone else room or self._size)
            self._waves.append(wave)
            if len(self._waves) == 1:
                self._call(wave)
        wave.inside += 1
        try:
            await wave.begun.wait()
            yield
        finally:
            wave.inside -= 1
            if not wave.inside:
                was_first = wave is self._waves[0]
                self._waves.remove(wave)
                if was_first and self._waves:
                    self._call(self._waves[0])

    def _call(self, wave: _Wave) -> None:
        def begin() -> None:
            wave.room = 0
            wave.begun.set()

        wait = _PAUSE_SECONDS if self._clients_wait(wave.weights) else _GATHER_SECONDS
        asyncio.get_running_loop().call_later(wait, begin)
