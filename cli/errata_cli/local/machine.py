"""The lifecycle's view of one machine: resources in SQLite, steps and engines as children."""

import logging
import os
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from errata.engine import KEY_VARIABLE, PLACES, EngineSpec, EngineState
from errata.engines.llama_cpp import HUGE_PAGES
from errata.lifecycle.state import Job
from errata.resources import AdapterRevision, AnyResource, ModelSource, RepairRequest
from errata.steps import Step, StepError
from errata.store import CHECKPOINT, Store
from errata_cli.local.children import Child
from errata_cli.local.database import CannotWrite, Database
from errata_cli.local.engine import Host, LocalEngine
from errata_cli.local.forks import Fork, Forks
from errata_gateway.resources.cache import ResourceCache

log = logging.getLogger(__name__)

_NO_GPU = {"CUDA_VISIBLE_DEVICES": ""}
# NVIDIA's driver, AMD's, and either under WSL.
_GPU_DEVICES = ("/dev/nvidiactl", "/dev/kfd", "/dev/dxg")


@contextmanager
def _writing() -> Iterator[None]:
    """The reconciler logs a StepError as one line, and tries again."""
    try:
        yield
    except CannotWrite as error:
        raise StepError("StateUnwritable", str(error)) from error


class Machine:
    def __init__(self, host: Host, database: Database, cache: ResourceCache) -> None:
        self._host = host
        self._database = database
        self._cache = cache
        self._jobs: dict[str, tuple[str, Child | Fork]] = {}
        self._engines: dict[tuple[str, int], LocalEngine] = {}
        self._env = {**HUGE_PAGES, **os.environ, KEY_VARIABLE: host.engine_key}
        self._has_gpu = any(Path(device).exists() for device in _GPU_DEVICES)
        self._forks = None
        if sys.platform == "linux":  # macOS's own libraries do not survive a fork.
            self._forks = Forks(self._env | _NO_GPU, host.store, host.logs / "forks.log")

    async def close(self) -> None:
        for name in list(self._jobs):
            await self.stop_job(name)
        if self._forks:
            await self._forks.close()

    async def resources(
        self, model: str
    ) -> tuple[ModelSource | None, Sequence[AdapterRevision], Sequence[RepairRequest]]:
        cache = self._cache
        return (
            cache.models.get(model),
            [each for each in cache.revisions.values() if each.model_name == model],
            [each for each in cache.requests.values() if each.model_name == model],
        )

    async def model_source(self, name: str) -> ModelSource | None:
        return self._cache.models.get(name)

    async def write_status(self, resource: AnyResource) -> None:
        with _writing():
            self._database.write_status(resource)

    async def announce(self, resource: AnyResource, kind: str, reason: str, message: str) -> None:
        level = logging.WARNING if kind == "Warning" else logging.INFO
        line = f"{resource.kind} {resource.name}: {reason}"
        # Other messages can quote a question or an answer, as can an engine's or an error's.
        if isinstance(resource, ModelSource) and kind == "Warning":
            ask = f"`errata describe model/{resource.name}` has the cause."
            line += f". {ask if reason in ('Crashed', 'ActionFailed') else message}"
        log.log(level, "%s", line)

    async def create_revision(self, revision: AdapterRevision) -> None:
        with _writing():
            self._database.apply(revision)

    async def delete_revision(self, revision: AdapterRevision) -> None:
        with _writing():
            self._database.delete(revision)

    async def jobs(self, name: str, model: ModelSource | None) -> Mapping[str, Job]:
        return {
            step: Job() if child.running else Job(ended=True, trouble=child.failure())
            for step, (owner, child) in self._jobs.items()
            if owner == name
        }

    async def start_job(self, model: ModelSource, step: Step) -> None:
        host = self._host
        arguments, output = [str(host.store), model.name, step.name], host.logs / f"{step.name}.log"
        # CUDA does not survive a fork, and importing a library can be enough to start it.
        fresh = step.gpu and self._has_gpu
        fork = await self._forks.start(arguments, output) if self._forks and not fresh else None
        child = fork or Child(
            [sys.executable, "-m", "errata_trainer", *arguments],
            self._env | ({} if step.gpu else _NO_GPU),
            host.store,
            output,
        )
        self._jobs[step.name] = model.name, child

        async def report() -> None:
            await child.wait()
            self._database.on_change(model.name)

        host.tasks.create_task(report())

    async def stop_job(self, name: str) -> None:
        if name in self._jobs:
            await self._jobs.pop(name)[1].stop()

    async def engine(self, name: str, model: ModelSource | None, place: int) -> EngineState:
        return self._state(name, place)

    def _state(self, name: str, place: int) -> EngineState:
        engine = self._engines.get((name, place))
        return engine.state() if engine else EngineState()

    async def run_engine(self, model: ModelSource, spec: EngineSpec, place: int) -> None:
        name = model.name
        if self._forks:
            base = Store(self._host.store, name).path("bases", spec.files.fingerprint)
            self._forks.expect(base / CHECKPOINT)

        def changed() -> None:
            self._cache.engines[name] = [u for p in PLACES for u in self._state(name, p).urls]
            self._database.on_change(name)

        if (name, place) not in self._engines:
            self._engines[name, place] = LocalEngine(self._host, name, changed)
        self._engines[name, place].run(spec)

    async def stop_engine(self, name: str, place: int) -> None:
        self._engines[name, place].run(None)

    async def yield_gpu(self, name: str, place: int) -> None:
        raise AssertionError("A child process never waits for a GPU.")
