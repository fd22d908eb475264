"""One model's store as the reconciler sees it: what it holds, and what is wrong with it."""

import asyncio
import logging
import math
from collections.abc import Awaitable, Callable
from concurrent.futures import Executor, ThreadPoolExecutor
from contextvars import copy_context
from dataclasses import replace
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import TypeVar

from errata.lifecycle.state import Observed, StepFiles
from errata.resources.reasons import Reason
from errata.resources.record import Owner, Record
from errata.steps import Failure, Result, Step, StepError
from errata.store import Store, faults, open_store
from errata.store.inspection import Inspector
from errata.store.manifest import DIGEST, is_damage

log = logging.getLogger(__name__)

_LOOK_SECONDS = 10.0
_SHORTEST_PAUSE = 0.05
# The store has threads of its own, so that one that hangs cannot use up the event loop's, which
# also resolve host names. Inspection has others, so that a pass never waits for a thread while
# whole models are hashed.
_READERS = ThreadPoolExecutor(4, "store-reader")
_INSPECTORS = ThreadPoolExecutor(thread_name_prefix="store-inspector")

_T = TypeVar("_T")


class StoreWatch:
    """Reads one model's store for each pass, and checks it for faults between passes."""

    def __init__(self, root: Path, model: str) -> None:
        self._root, self._model = root, model
        self._trouble: Failure | None = None
        self.marker: Owner | None = None
        """The ownership marker, as the last observation read it."""
        self._awaited: list[Step] = []
        """The running steps that ask the engine, whose results are worth looking out for."""
        self._observed = asyncio.Event()

    @cached_property
    def store(self) -> Store:
        return open_store(self._root, self._model)

    @cached_property
    def _inspector(self) -> Inspector:
        return Inspector(self.store)

    async def run(self, on_change: Callable[[], None]) -> None:
        """Checks the store for faults, damage and results until it is cancelled, and reports news.

        This runs apart from the passes, which must not wait for a file to be hashed.
        """

        async def repeat(work: Callable[[], Awaitable[tuple[bool, float]]]) -> None:
            pause = 0.0
            while True:
                await asyncio.sleep(pause)
                try:
                    news, pause = await work()
                except (StepError, OSError):
                    news, pause = True, _LOOK_SECONDS  # The pass says what is wrong.
                except Exception:
                    log.exception("Checking the store failed")
                    news, pause = False, _LOOK_SECONDS
                if news:
                    on_change()

        await asyncio.gather(repeat(self._look), repeat(self._scrub), repeat(self._results))

    async def _results(self) -> tuple[bool, float]:
        """Looks for the results of the steps that ask the engine, less often as those go on.

        Kubernetes takes a second or two longer to say that their pods have ended. Other steps are
        left to end, because what follows them may need their pod's GPU or memory.
        """
        while not (awaited := self._awaited):
            self._observed.clear()
            await self._observed.wait()
        age = datetime.now(UTC) - max(step.started_at for step in awaited)
        found = await _in_thread(_INSPECTORS, lambda: any(map(self._has_result, awaited)))
        pause = min(_SHORTEST_PAUSE + abs(age.total_seconds()) / 100, _LOOK_SECONDS)
        return found, pause

    def _has_result(self, step: Step) -> bool:
        return self.store.read_result(step.name) is not None

    async def _look(self) -> tuple[bool, float]:
        return await _in_thread(_INSPECTORS, self.look), _LOOK_SECONDS

    async def _scrub(self) -> tuple[bool, float]:
        damaged, rest = await _in_thread(_INSPECTORS, self._inspector.scrub)
        return damaged, _LOOK_SECONDS if rest == math.inf else rest

    def look(self) -> bool:
        """Checks for room and for changed files. Returns whether there is news for the
        lifecycle."""
        before = self._trouble
        try:
            self.store.require_room(by_writing=before is not None)
            self._trouble = None
        except (StepError, OSError) as error:
            self._trouble = faults.explain(error, writing=True)
        return self._inspector.look() or self._trouble != before

    async def write(self, change: Callable[[Store], None]) -> None:
        """Makes a change to the store.

        After a failure, passes are told that the store cannot be written, until `look` finds that
        it can.
        """
        try:
            await asyncio.to_thread(change, self.store)
        except (StepError, OSError) as error:
            self._trouble = faults.explain(error, writing=True)
            raise StepError(self._trouble.reason, self._trouble.message) from error

    async def observe(self, observed: Observed) -> Observed:
        """Adds what the store holds to an observation, or else why it cannot be read."""
        try:
            observed = await _in_thread(_READERS, lambda: self._with_store(observed))
        except (StepError, OSError) as error:
            return replace(
                observed, store_failure=faults.explain(error, writing=False), store_unreadable=True
            )
        running = (files.step for files in observed.steps.values() if not files.result)
        self._awaited = [step for step in running if step and step.engine is not None]
        self._observed.set()
        return observed

    def _with_store(self, observed: Observed) -> Observed:
        store = self.store
        unclaimed: Owner | None = Owner()
        self.marker = _unless_damaged(store.read_owner, unclaimed)
        steps = {name: self._step(name) for name in store.names("steps")}
        results = (files.result for files in steps.values() if files.result)
        replicas = (replica for engine in observed.engines for replica in engine.replicas)
        failures = (
            *(result.failure for result in results),
            *(replica.trouble for replica in replicas),
        )
        # A step or an engine that fails on a file names its digest, so that file is checked again.
        if named := {d for failure in failures if failure for d in DIGEST.findall(failure.message)}:
            self._inspector.suspect(named)
        # Damage is read before the names, so that a damaged directory that has just been removed is
        # in neither list.
        damaged = self._inspector.damaged()
        bases, adapters = (
            frozenset(store.names(area)) - {name for within, name in damaged if within == area}
            for area in ("bases", "adapters")
        )
        return replace(
            observed,
            steps=steps,
            bases=bases,
            adapters=adapters,
            record=_unless_damaged(store.read_record, Record()),
            damaged=damaged,
            store_failure=self._trouble if observed != Observed(observed.name) else None,
        )

    def _step(self, name: str) -> StepFiles:
        step = _unless_damaged(lambda: self.store.read_step(name), None)
        if step is None:
            return StepFiles(None)
        failure = Failure(
            reason=Reason.RESULT_CORRUPT, message=f"The result of step {name} is damaged."
        )
        garbled: Result | None = Result(finished_at=step.started_at, failure=failure)
        result = _unless_damaged(lambda: self.store.read_result(name), garbled)
        return StepFiles(step, result)


async def _in_thread(threads: Executor, work: Callable[[], _T]) -> _T:
    context = copy_context()  # For the log's fields.
    return await asyncio.get_running_loop().run_in_executor(threads, lambda: context.run(work))


def _unless_damaged(read: Callable[[], _T], instead: _T) -> _T:
    """Reads a file, or returns `instead` if it is damaged.

    That is safe because a step is run again, and the record and the marker are written anew from
    the resources.
    """
    # It is read twice, because the bytes may have been damaged only on their way here.
    for last in (False, True):
        try:
            return read()
        except StepError as error:
            if not is_damage(error):
                raise
            if last:
                log.warning("%s", error)
    return instead
