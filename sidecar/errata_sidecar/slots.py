"""Choosing the slot of a llama-server request, so that a conversation keeps its cached prompt.

Each slot caches its last prompt. Left to itself, the engine gives a short question the slot of a
long conversation if they begin alike, and the default system prompt is enough for that.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import orjson

from errata.endpoint import Json


@dataclass
class _Slot:
    number: int
    weights: str = ""
    prompt: bytes = b""
    worth_keeping: bool = False
    last_request: int = 0
    busy: bool = False

    def match(self, weights: str, prompt: bytes) -> int:
        """How much of its prompt the new one begins with: all of it, half of it, or else 0."""
        sizes = (len(self.prompt), len(self.prompt) // 2) if weights == self.weights else ()
        return next((size for size in sizes if prompt.startswith(self.prompt[:size])), 0)


class Slots:
    """It affects only speed: the engine itself compares the tokens and the weights."""

    def __init__(self, count: int) -> None:
        self._slots = [_Slot(number) for number in range(count)]
        self._requests = self._unplaced = 0

    @contextmanager
    def take(self, weights: str, body: Json, *, worth_keeping: bool) -> Iterator[int | None]:
        """The number of an idle slot, or None if the engine must choose.

        It must when all are busy, or for several choices. Until such a request has ended, nobody
        else knows which slots are idle.
        """
        idle = [slot for slot in self._slots if not slot.busy]
        if self._unplaced or not idle or body.get("n") not in (None, 1):
            self._unplaced += 1
            try:
                yield None
            finally:
                self._unplaced -= 1
            return
        self._requests += 1
        prompt = _prompt_of(body)
        slot = min(idle, key=lambda slot: (-slot.match(weights, prompt), self._loss(slot)))
        slot.weights, slot.prompt, slot.worth_keeping = weights, prompt, worth_keeping
        slot.last_request, slot.busy = self._requests, True
        try:
            yield slot.number
        finally:
            slot.busy = False

    def _loss(self, slot: _Slot) -> float:
        """A long prompt costs more to read again, and an old one is less likely to come back."""
        age = self._requests - slot.last_request
        return len(slot.prompt) / age if slot.worth_keeping else 0


def _prompt_of(body: Json) -> bytes:
    """Without its closing brackets, so that the next turn's begins with it."""
    return orjson.dumps([body.get("tools"), body.get("messages") or body.get("prompt")])[:-2]
