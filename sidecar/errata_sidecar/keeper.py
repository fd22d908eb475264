"""Keeping an engine's weights in step with the store.

The store holds exactly the active, previous and candidate adapters. So a replica that is new, or
whose engine has restarted, catches up by itself, whether or not the operator is running.
"""

import asyncio
import logging
import math
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from errata.engines.endpoint import FAULTS, Endpoint, EngineError
from errata.engines.interface import BASE, Engine
from errata.engines.sidecar import Holding
from errata.engines.state import ON_THE_CPU
from errata.resources.reasons import Reason
from errata.steps import Failure, StepError
from errata.store import BASE_GGUF
from errata_sidecar.guard import OTHER_BASE, Checked, Guard
from errata_sidecar.slots import Slots

log = logging.getLogger(__name__)

_POLL_SECONDS = 2.0
_STARTING_SECONDS = 0.03
_RETRY_SECONDS = 15.0


class Keeper:
    """Loads and unloads one engine's weights, and knows which of them may be served."""

    def __init__(self, engine: Engine, api: Endpoint, checked: Checked | None = None) -> None:
        """Files in `checked` were intact for an earlier engine, and are not hashed again."""
        self.engine = engine
        self.api = api
        self.adapter_api: Endpoint | None = None
        """The API of the adapters' own engine process, if they have one."""
        self.slots = Slots(engine.slots)
        """What the slots of the process behind `api` have cached."""
        self.up = False
        self.ready = False
        """Whether the engine is up, and has since been offered all the store's weights."""
        self.held: set[str] = set()
        self.busy: Counter[str] = Counter()
        """The requests in flight, by weights."""
        self._follows_store = not engine.serving.restarts_to_load
        self._stored: set[str] = set()
        self._failures: dict[str, tuple[float, Failure]] = {}
        self._changed = asyncio.Event()
        self._looking = asyncio.Lock()
        self._progress = asyncio.Event()
        self._guard = Guard(engine, {} if checked is None else checked)
        self._checking = asyncio.Lock()
        self._barred: dict[str, tuple[float, Failure]] = {}
        """Adapters that the engine holds, but that are damaged in the store.

        Each has the time until which it is not checked again.
        """
        self._fetched = self._restarted = self._spoiled = False

    @property
    def spoiled(self) -> bool:
        """Whether the base was written to while the engine ran. It must then not answer again."""
        self._spoiled |= self._guard.base_changed()
        return self._spoiled

    def api_for(self, weights: str) -> Endpoint:
        return self.api if weights == BASE else self.adapter_api or self.api

    async def fetch(self) -> None:
        """Put in place what the engine needs to start."""
        try:
            await asyncio.to_thread(self._fetch_files)
            self._fetched = True
        except FileNotFoundError as error:
            raise StepError(
                Reason.FILES_MISSING, f"The store lacks the engine's files: {error}"
            ) from error

    async def run(self) -> None:
        """Keeps the weights up to date until cancelled.

        Raises StepError if the base will not load.
        """
        watching = asyncio.create_task(self._watch())
        try:
            while True:
                self._changed.clear()
                if self.up:
                    await self.catch_up()
                with suppress(TimeoutError):
                    await asyncio.wait_for(self._changed.wait(), _POLL_SECONDS)
        finally:
            watching.cancel()
            self._guard.close()

    async def until(self, reached: Callable[[], bool], seconds: float) -> bool:
        """Waits at most that long for a condition on `up`, `ready` or `held`, and returns it."""
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                while not reached():
                    await self._progress.wait()
        return reached()

    def _announce(self) -> None:
        self._progress.set()
        self._progress = asyncio.Event()

    async def holding(self, digest: str) -> Holding:
        """Says whether the engine can answer with these weights now, and if not, why."""
        if not self.ready or self.spoiled:
            return Holding(state="loading")
        if digest in self.held and (digest in self._barred or self._guard.adapter_changed(digest)):
            await self._check_again(digest)
        if digest in self.held and digest not in self._barred:
            return Holding(state="held")
        if failed := self._barred.get(digest) or self._failures.get(digest):
            failure = failed[1]
            return Holding(state="failed", reason=failure.reason, message=failure.message)
        if digest in await self._wanted():
            self._changed.set()
            return Holding(state="loading")
        return Holding(state="absent")

    @contextmanager
    def using(self, weights: str) -> Iterator[None]:
        """Counts a request as in flight, so that its weights are not unloaded under it."""
        self.busy[weights] += 1
        try:
            yield
        finally:
            self.busy -= {weights: 1}

    async def drain(self) -> None:
        """Waits until the engine is idle twice in a row, as a request may be on its way here."""
        idle = 0
        while idle < 2:
            await asyncio.sleep(0.5)
            idle = 0 if self.busy else idle + 1

    async def look(self) -> None:
        """Asks the engine whether it is up and which weights it holds, and records the answer."""
        async with self._looking:
            try:
                if self.adapter_api:
                    await self.api.call("GET", "/health")
                up, held = True, await self.engine.held(self.adapter_api or self.api)
            except FAULTS:
                up, held = False, set()
            if up != self.up or self.held - held:
                self.ready = False
                self._restarted |= up and not self.up
                self._failures.clear()
                self._changed.set()
            self.up, self.held = up, held
            self._announce()

    async def _watch(self) -> None:
        while True:
            await self.look()
            # Only a restart clears a spoiled base. The engine is then polled quickly, so that no
            # restart can pass unseen.
            if self.up and not self._spoiled:
                await self.until(lambda: not self.up, _POLL_SECONDS)
            else:
                await asyncio.sleep(_STARTING_SECONDS)

    async def _wanted(self) -> set[str]:
        """Returns the adapters in the store.

        While it cannot be read, these are the last ones seen.
        """
        if self._follows_store:
            try:
                self._stored = set(await asyncio.to_thread(self.engine.store.names, "adapters"))
            except (StepError, OSError) as error:
                log.warning("Cannot read the store; keeping to what it held: %s", error)
        return self._stored

    async def catch_up(self) -> None:
        """Makes the engine hold the base and exactly the adapters that the store holds."""
        if self._restarted and self._fetched:
            await self._check_restarted()
        if BASE not in self.held and (failure := await self._load(BASE)):
            raise StepError(failure.reason, failure.message)
        if self.engine.gpu and not self.ready:
            try:
                if await self.engine.on_cpu(self.api):
                    raise StepError(Reason.GPU_UNUSABLE, ON_THE_CPU)
            except FAULTS:
                # The engine has gone away, and is asked again when it is back.
                return
        wanted = await self._wanted()
        # Unloading comes first, because on some engines it frees a whole model's space.
        unwanted = (self.held - wanted - {BASE}) | (self.held & self._barred.keys())
        for digest in unwanted if self._follows_store else ():
            await self._unload(digest)
        self._failures = {d: failed for d, failed in self._failures.items() if d in wanted}
        for digest in sorted(wanted - self.held):
            if digest in self._failures and time.monotonic() < self._failures[digest][0]:
                continue
            if failure := await self._load(digest):
                # During a change of base, the store holds the adapters of both.
                wait = math.inf if failure.reason == OTHER_BASE else _RETRY_SECONDS
                self._failures[digest] = time.monotonic() + wait, failure
        self.ready |= {BASE, *wanted} <= {*self.held, *self._failures}
        self._announce()

    async def _load(self, weights: str) -> Failure | None:
        """Loads the weights, and returns the failure if there is one.

        None is returned if the engine has gone away, because everything is tried again when it is
        back.
        """
        if not self.up:
            return None
        failure = None
        try:
            await asyncio.to_thread(self._fetch_weights, weights)
            await self.engine.load(self.api, weights)
        except StepError as error:
            failure = error.failure
        except EngineError as error:
            failure = Failure(reason=Reason.LOAD_FAILED, message=f"The engine refused it: {error}")
        except (*FAULTS, OSError) as error:
            failure = Failure(reason=Reason.LOAD_FAILED, message=f"{type(error).__name__}: {error}")
        await self.look()
        log.info("Loading %s: %s", weights[:12], failure.message if failure else "done")
        return failure if self.up else None

    async def _unload(self, digest: str) -> None:
        async with self._looking:
            if self.busy[digest]:
                return
            self.held.discard(digest)
            try:
                await self.engine.unload(self.api, digest)
                self._barred.pop(digest, None)
                await asyncio.to_thread(self.engine.store.release, "adapters", digest)
            except (*FAULTS, StepError, OSError) as error:
                log.warning("Cannot unload %s yet: %s", digest[:12], error)

    def _fetch_files(self) -> None:
        self._guard.fetch_base()
        self._guard.watch_base()
        for digest in self.engine.files.adapters:
            self._guard.fetch_adapter(digest)

    def _fetch_weights(self, weights: str) -> None:
        if weights != BASE:
            self._guard.fetch_adapter(weights)
        # Such an engine reads the base file again to make each adapted model.
        if self._fetched and BASE_GGUF in self.engine.base_files:
            self._guard.fetch_base()

    async def _check_again(self, digest: str) -> None:
        """Checks a loaded adapter whose files changed or were damaged, and bars or unbars it."""
        async with self._checking:
            if digest in self._barred and time.monotonic() < self._barred[digest][0]:
                return
            try:
                await asyncio.to_thread(self._guard.fetch_adapter, digest)
                self._barred.pop(digest, None)
            except (StepError, OSError) as error:
                if digest not in self._barred:
                    log.warning("%s is no longer served: %s", digest[:12], error)
                failure = Failure(reason=Reason.FILE_CORRUPT, message=str(error))
                self._barred[digest] = time.monotonic() + _POLL_SECONDS, failure
                self._changed.set()

    async def _check_restarted(self) -> None:
        """Checks the files after the engine has come up, since it has read them again."""
        self._restarted = False
        if not self._follows_store:
            self._barred.clear()
        for digest in await asyncio.to_thread(self._guard.damaged_adapters):
            # Mending the file does not mend what the engine holds.
            failure = Failure(
                reason=Reason.FILE_CORRUPT,
                message="The adapter's file was damaged when the engine loaded it.",
            )
            self._barred[digest] = math.inf, failure
            log.warning("%s is not served until the engine restarts: it is damaged", digest[:12])
        try:
            await asyncio.to_thread(self._guard.fetch_base)
            self._guard.watch_base()
            self._spoiled = False
        except (StepError, OSError) as error:
            log.warning("The base failed its check after the engine came up: %s", error)
            self._spoiled |= (
                isinstance(error, StepError) and error.failure.reason == Reason.FILE_CORRUPT
            )
