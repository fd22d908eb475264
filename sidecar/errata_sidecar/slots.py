"""Choosing the slot of a llama-server request, so that a conversation keeps its cached prompt.

Each slot caches its last prompt. Left to itself, the engine gives a short question the slot of a
long conversation if they begin alike, and the default system prompt is enough for that.
"""

import asyncio
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

import orjson

from errata.engines.endpoint import Json

# Errata's own questions leave a client's prompt alone if it is this long and this recent.
_LONG_BYTES, _RECENT_SECONDS = 1000, 300


@dataclass(frozen=True)
class SlotChoice:
    """Where a request runs."""

    slot: int | None
    """The slot's number, or None if the engine must choose."""
    foreign: bool
    """Whether the prompt that is cached there may be another application's, or Errata's own."""


@dataclass
class _Slot:
    number: int
    weights: str = ""
    prompt: bytes = b""
    senders: set[str | None] = field(default_factory=set)
    """The senders whose prompt it may hold. There are several once the engine has chosen a slot."""
    worth_keeping: bool = False
    last_request: int = 0
    busy: bool = False
    reserved_until: float = 0

    @property
    def reserved(self) -> bool:
        return time.monotonic() < self.reserved_until

    def match(self, weights: str, prompt: bytes, sender: str | None) -> int:
        """Returns how many bytes of the cached prompt a new one starts with: all, half, or 0."""
        usable = weights == self.weights and sender in self.senders
        sizes = (len(self.prompt), len(self.prompt) // 2) if usable else ()
        return next((size for size in sizes if prompt.startswith(self.prompt[:size])), 0)


class Slots:
    """Tracks what each slot has cached, and picks one for each request.

    A poor choice costs only time, and cannot change a reply, because the engine itself compares
    tokens and weights.
    """

    def __init__(self, count: int) -> None:
        self._slots = [_Slot(number) for number in range(count)]
        self._requests = self._unplaced = 0
        self.queue = asyncio.Semaphore(count)
        """Requests wait here, since in the engine's own queue they could not be given a slot."""

    def spare(self) -> int:
        """Returns how many questions a step may ask together without evicting a conversation."""
        return max(1, sum(not slot.reserved for slot in self._slots))

    @contextmanager
    def take(
        self, weights: str, body: Json, sender: str | None, *, worth_keeping: bool
    ) -> Iterator[SlotChoice]:
        """Takes an idle slot for an application's request, or for Errata's own if `sender` is None.

        The engine must choose when all are busy, or for several choices. Until such a request has
        ended, nobody else knows which slots are idle.
        """
        idle = [slot for slot in self._slots if not slot.busy]
        if self._unplaced or not idle or body.get("n") not in (None, 1):
            self._unplaced += 1
            for slot in self._slots:
                slot.senders.add(sender)
            try:
                yield SlotChoice(None, any(len(slot.senders) > 1 for slot in self._slots))
            finally:
                self._unplaced -= 1
            return
        self._requests += 1
        prompt = _prompt_of(body)
        if not worth_keeping:
            idle = [slot for slot in idle if not slot.reserved] or idle
        slot = min(idle, key=lambda slot: (-slot.match(weights, prompt, sender), self._loss(slot)))
        choice, slot.senders = SlotChoice(slot.number, bool(slot.senders - {sender})), {sender}
        slot.weights, slot.prompt, slot.worth_keeping = weights, prompt, worth_keeping
        slot.last_request, slot.busy = self._requests, True
        try:
            yield choice
        finally:
            reserved = worth_keeping and len(prompt) >= _LONG_BYTES
            slot.reserved_until = time.monotonic() + _RECENT_SECONDS if reserved else 0
            slot.busy = False

    def _loss(self, slot: _Slot) -> float:
        """Returns the cost of evicting a slot's prompt.

        A long prompt costs more to read again, and an old one is less likely to come back.
        """
        age = self._requests - slot.last_request
        return len(slot.prompt) / age if slot.worth_keeping else 0


def _prompt_of(body: Json) -> bytes:
    """Serialises a prompt without its closing brackets, so that the next turn's starts with it."""
    return orjson.dumps([body.get("tools"), body.get("messages") or body.get("prompt")])[:-2]
