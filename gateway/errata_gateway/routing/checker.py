"""Runs the same-fact model off the event loop, behind a bounded queue."""

import asyncio
import logging
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Self

from errata_gateway.routing.entailment import Entailment

log = logging.getLogger(__name__)

Score = Callable[[str, str], float]

THRESHOLD = 0.5


class Checker:
    """One for the process, shared by every Router. Without a model it refuses every pair."""

    def __init__(self, score: Score | None, *, queue: int = 16, timeout: float = 1.0) -> None:
        self._score = score
        self._timeout = timeout
        self._places = threading.BoundedSemaphore(queue)
        self._thread = ThreadPoolExecutor(1, "same-fact")

    @classmethod
    def load(cls, folder: Path, *, timeout: float = 1.0) -> Self:
        """Blocks for about a second. A model that does not load leaves exact matching alone."""
        try:
            return cls(Entailment(folder), timeout=timeout)
        except Exception as error:
            log.warning(
                "Only exact matches are routed: no same-fact model in %s: %s", folder, error
            )
            return cls(None)

    @property
    def available(self) -> bool:
        return self._score is not None

    async def refusal(self, first: str, second: str) -> str | None:
        """Why the two questions are not taken for the same, or None if they are."""
        if self._score is None:
            return "no-router-model"
        if not self._places.acquire(blocking=False):
            return "check-overloaded"
        running = self._thread.submit(self._score, first, second)
        # Not when the wait ends: a run that has timed out still occupies the thread.
        running.add_done_callback(lambda _: self._places.release())
        try:
            async with asyncio.timeout(self._timeout):
                score: object = await asyncio.wrap_future(running)
        except TimeoutError:
            return "check-timeout"
        except Exception:
            log.exception("The same-fact check failed")
            return "check-failed"
        if not (isinstance(score, float) and 0 <= score <= 1):
            return "malformed-verdict"
        return None if score >= THRESHOLD else "other-fact"

    def close(self) -> None:
        self._thread.shutdown(cancel_futures=True)
