"""Runs the pair model off the event loop, behind a bounded queue."""

import asyncio
import logging
import math
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Self

from threadpoolctl import threadpool_limits

from errata.errors import ErrataError
from errata_gateway.route_reasons import RouteReason
from errata_gateway.routing.models.pair_model import PairModel
from errata_gateway.routing.words.dictionary import Dictionary
from errata_gateway.routing.words.text import Reader

log = logging.getLogger(__name__)


class Undecided(ErrataError):
    """A model gave no verdict, so the request goes to the base."""

    def __init__(self, reason: RouteReason) -> None:
        super().__init__(reason)
        self.reason = reason


class Checker:
    """The router's models. One for the process is shared by every Router."""

    def __init__(
        self,
        model: PairModel | None,
        dictionary: Dictionary | None = None,
        *,
        queue: int = 16,
        timeout: float = 1.0,
    ) -> None:
        self.reader = Reader(dictionary)
        self._model = model
        self._dictionary = dictionary
        self._timeout = timeout
        self._places = threading.BoundedSemaphore(queue)
        self._thread = ThreadPoolExecutor(1, "pair-model")

    @classmethod
    def load(cls, folder: Path, *, timeout: float = 1.0) -> Self:
        """Loads the models, which blocks for about a second. If that fails, only exact matches
        route."""
        # NumPy would search a large index on every core, and its threads spin between requests.
        threadpool_limits(1, "blas")
        try:
            return cls(PairModel(folder), Dictionary(folder), timeout=timeout)
        except Exception as error:
            log.warning("Only exact matches are routed: no router model in %s: %s", folder, error)
            return cls(None)

    @property
    def available(self) -> bool:
        return self._model is not None

    async def score(self, question: Callable[[PairModel], float]) -> float:
        """Puts one question to the model, or raises Undecided."""
        if self._model is None:
            raise Undecided(RouteReason.NO_ROUTER_MODEL)
        if not self._places.acquire(blocking=False):
            raise Undecided(RouteReason.CHECK_OVERLOADED)
        running = self._thread.submit(question, self._model)
        # The place is freed when the run ends, not the wait: a run that has timed out still
        # occupies the thread.
        running.add_done_callback(lambda _: self._places.release())
        try:
            async with asyncio.timeout(self._timeout):
                score = await asyncio.wrap_future(running)
        except TimeoutError:
            raise Undecided(RouteReason.CHECK_TIMEOUT) from None
        except Exception as error:
            log.exception("The pair model failed")
            raise Undecided(RouteReason.CHECK_FAILED) from error
        if not math.isfinite(score):
            raise Undecided(RouteReason.MALFORMED_VERDICT)
        return score

    def close(self) -> None:
        self._thread.shutdown(cancel_futures=True)
        if self._dictionary:
            self._dictionary.close()
