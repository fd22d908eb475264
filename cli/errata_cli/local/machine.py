"""The lifecycle's view of one machine: resources in SQLite, steps and engines as children."""

import logging
import os
import sys
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from errata.engines.llama_cpp import HUGE_PAGES
from errata.engines.state import ENGINE_INDEXES, KEY_VARIABLE, EngineSpec, EngineState
from errata.lifecycle.state import Job, Upcoming
from errata.resources import AdapterRevision, AnyResource, ModelSource, RepairRequest
from errata.resources.reasons import Reason
from errata.steps import PROTECT_LATER_VARIABLE, Prepared, Step, StepError
from errata.store import CHECKPOINT, Store
from errata_cli.local.children import Child
from errata_cli.local.database import Database, StateUnwritable
from errata_cli.local.engines import small_context
from errata_cli.local.engines.supervisor import Host, LocalEngine
from errata_cli.local.forks import Fork, Forks
from errata_gateway.resources.cache import ResourceCache

log = logging.getLogger(__name__)

_NO_GPU = {"CUDA_VISIBLE_DEVICES": "", PROTECT_LATER_VARIABLE: "1"}
# NVIDIA's driver, AMD's, and either under WSL.
_GPU_DEVICES = ("/dev/nvidiactl", "/dev/kfd", "/dev/dxg")


@contextmanager
def _writing() -> Iterator[None]:
    """Turns a failed write into a StepError, which the reconciler logs in one line and retries."""
    try:
        yield
    except StateUnwritable as error:
        raise StepError(Reason.STATE_UNWRITABLE, str(error)) from error


class Machine:
    """Local mode's `Platform`, on which the reconciler runs the same lifecycle as in a cluster."""

    def __init__(self, host: Host, database: Database, cache: ResourceCache) -> None:
        self._host = host
        self._database = database
        self._cache = cache
        self._jobs: dict[str, tuple[str, Child | Fork]] = {}
        self._protecting: dict[str, Child | Fork] = {}
        self._engines: dict[tuple[str, int], LocalEngine] = {}
        self._env = {**HUGE_PAGES, **os.environ, KEY_VARIABLE: host.engine_key}
        self._has_gpu = any(Path(device).exists() for device in _GPU_DEVICES)
        self._forks = None
        if sys.platform == "linux":  # macOS's own libraries do not survive a fork.
            self._forks = Forks(self._env | _NO_GPU, host.store, host.logs / "forks.log")

    async def close(self) -> None:
        for name in list(self._jobs):
            await self.stop_job(name)
        for child in self._protecting.values():
            await child.stop()
        if self._forks:
            await self._forks.close()

    async def resources(
        self, model: str
    ) -> tuple[ModelSource | None, Sequence[AdapterRevision], Sequence[RepairRequest]]:
        cache = self._cache
        return (
            cache.models.get(model),
            [revision for revision in cache.revisions.values() if revision.model_name == model],
            [request for request in cache.requests.values() if request.model_name == model],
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
            line += f". {ask if reason in (Reason.CRASHED, Reason.ACTION_FAILED) else message}"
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
        gpu = step.gpu and self._has_gpu
        child = await self._trainer([model.name, step.name], step.name, gpu=gpu)
        self._jobs[step.name] = model.name, child

        async def report() -> None:
            await child.wait()
            if step.task.kind == "prepare" and not gpu:
                await self._protect(model.name, step)
            self._database.on_change(model.name)

        self._host.tasks.create_task(report())

    async def _trainer(self, arguments: list[str], name: str, *, gpu: bool) -> Child | Fork:
        host = self._host
        arguments, output = [str(host.store), *arguments], host.logs / f"{name}.log"
        # CUDA does not survive a fork, and importing a library can be enough to start it.
        fork = await self._forks.start(arguments, output) if self._forks and not gpu else None
        command = [sys.executable, "-m", "errata_trainer", *arguments]
        return fork or Child(command, self._env | ({} if gpu else _NO_GPU), host.store, output)

    async def _protect(self, model: str, step: Step) -> None:
        """Does the slow part of preparing in the background, while the engine already serves.

        If it has not finished by then, the first train step does that work.
        """
        with suppress(StepError, OSError):
            result = Store(self._host.store, model).read_result(step.name)
            done = result.output if result else None
            if isinstance(done, Prepared) and not done.base.unrepairable:
                if earlier := self._protecting.pop(model, None):
                    await earlier.stop()
                arguments = [model, "--protect", done.base.fingerprint]
                child = await self._trainer(arguments, f"{model}-protect", gpu=False)
                self._protecting[model] = child

    async def stop_job(self, name: str) -> None:
        if name in self._jobs:
            await self._jobs.pop(name)[1].stop()

    async def stand_by(self, model: ModelSource, upcoming: Sequence[Upcoming]) -> None:
        """Does nothing, because the fork server is always ready."""

    async def engine(self, name: str, model: ModelSource | None, engine_index: int) -> EngineState:
        return self._state(name, engine_index)

    def _state(self, name: str, engine_index: int) -> EngineState:
        engine = self._engines.get((name, engine_index))
        return engine.state() if engine else EngineState()

    async def run_engine(self, model: ModelSource, spec: EngineSpec, engine_index: int) -> None:
        name = model.name
        if self._forks:
            base = Store(self._host.store, name).path("bases", spec.files.fingerprint)
            self._forks.expect(base / CHECKPOINT)

        def changed() -> None:
            self._cache.engines[name] = [
                u for p in ENGINE_INDEXES for u in self._state(name, p).urls
            ]
            self._database.on_change(name)

        def longest(digests: Collection[str]) -> int | None:
            current = self._cache.models.get(name, model)
            return small_context.longest(current, self._cache.revisions.values(), digests)

        if (name, engine_index) not in self._engines:
            self._engines[name, engine_index] = LocalEngine(self._host, name, changed, longest)
        self._engines[name, engine_index].run(spec)

    async def stop_engine(self, name: str, engine_index: int) -> None:
        self._engines[name, engine_index].run(None)

    async def yield_gpu(self, name: str, engine_index: int) -> None:
        raise AssertionError("A child process never waits for a GPU.")
