"""Asks the judge on a request's path: within a time limit, a few at once, and never twice."""

import asyncio
import hashlib
import logging
from collections import OrderedDict

from errata import judging
from errata.repair.scopes import Turns
from errata.resources import ExamResult
from errata_gateway.route_reasons import RouteReason
from errata_gateway.routing.checker import Undecided

log = logging.getLogger(__name__)

TIMEOUT_SECONDS = 3.0

_AT_ONCE = 4
_CACHED_VERDICTS = 10_000
# A late verdict is still cached, so that whoever asks the same next gets it.
_GIVE_UP_AFTER_TIMEOUTS = 10


class Judge:
    """Asks one base that has passed the judge's exam. Use it from one event loop."""

    def __init__(
        self, ask: judging.Ask, exam: ExamResult, timeout: float = TIMEOUT_SECONDS
    ) -> None:
        self.exam = exam
        self._ask = ask
        self._timeout = timeout
        self._verdicts: OrderedDict[bytes, float] = OrderedDict()
        self._running: dict[bytes, asyncio.Task[RouteReason]] = {}

    async def margin(self, stored: str, message: str, earlier: Turns) -> float:
        """How far the verdict is above the exam's threshold. Without one, it raises Undecided."""
        # The key is a digest, so that the cache keeps nobody's words.
        key = hashlib.sha256(ascii((stored, message, earlier)).encode()).digest()
        failure = RouteReason.JUDGE_FAILED
        if key not in self._verdicts:
            if key not in self._running:
                if len(self._running) >= _AT_ONCE:
                    raise Undecided(RouteReason.JUDGE_OVERLOADED)
                self._running[key] = asyncio.create_task(self._judge(key, stored, message, earlier))
            done, _ = await asyncio.wait([self._running[key]], timeout=self._timeout)
            failure = done.pop().result() if done else RouteReason.JUDGE_TIMEOUT
        if key not in self._verdicts:
            raise Undecided(failure)
        self._verdicts.move_to_end(key)
        return self._verdicts[key]

    async def _judge(self, key: bytes, stored: str, message: str, earlier: Turns) -> RouteReason:
        """Asks for a verdict and caches it. Returns the reason to give if there is none."""
        try:
            async with asyncio.timeout(_GIVE_UP_AFTER_TIMEOUTS * self._timeout):
                odds = await judging.log_odds(self._ask, stored, message, earlier)
            if odds is not None:
                self._verdicts[key] = self.exam.margin(odds)
                if len(self._verdicts) > _CACHED_VERDICTS:
                    self._verdicts.popitem(last=False)
        except Undecided as undecided:
            return undecided.reason
        except Exception as error:
            # The error's own text may quote the question, which does not belong in a log.
            log.warning("The judge gave no verdict: %s", type(error).__name__)
        finally:
            del self._running[key]
        return RouteReason.JUDGE_FAILED

    def close(self) -> None:
        for task in self._running.values():
            task.cancel()
