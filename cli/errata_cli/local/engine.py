"""One model's engine as a child process with its sidecar, replaced without cutting a reply."""

import asyncio
import os
import socket
import tempfile
from collections.abc import Callable, Mapping
from contextlib import AsyncExitStack
from dataclasses import dataclass
from pathlib import Path

import aiohttp

from errata.endpoint import Endpoint
from errata.engine import EngineSpec, EngineState, Replica
from errata.engines import ENGINES, Engine
from errata.engines.lmstudio import LmStudio
from errata.resources import EngineName
from errata.steps import Failure, StepError
from errata.store import Store
from errata_cli.local.children import Child
from errata_sidecar.guard import Checked
from errata_sidecar.keeper import Keeper
from errata_sidecar.server import serve


@dataclass(frozen=True)
class Host:
    """What the children of one `errata serve` share."""

    store: Path
    logs: Path
    workspaces: Path
    programs: Mapping[EngineName, list[str]]
    engine_key: str
    session: aiohttp.ClientSession
    tasks: asyncio.TaskGroup


@dataclass(eq=False)
class _Process:
    spec: EngineSpec
    url: str | None = None
    trouble: Failure | None = None
    deaths: int = 0
    replaced: bool = False


class LocalEngine:
    def __init__(self, host: Host, model: str, on_change: Callable[[], None]) -> None:
        self._host = host
        self._model = model
        self._on_change = on_change
        self._processes: list[_Process] = []
        self._current: _Process | None = None
        self._checked: Checked = {}

    def state(self) -> EngineState:
        current = self._current
        return EngineState(
            spec=current.spec if current else None,
            replicas=tuple(
                Replica(each.spec.files, None if each.replaced else each.url, each.trouble)
                for each in self._processes
            ),
            settled=bool(current and current.url),
        )

    def run(self, spec: EngineSpec | None) -> None:
        """The process that serves now goes on until its successor is ready."""
        alive = [each for each in self._processes if each.url and not each.replaced]
        self._current = next((each for each in alive if each.spec == spec), None)
        if spec and not self._current:
            self._current = _Process(spec)
            self._processes.append(self._current)
            self._host.tasks.create_task(self._keep(self._current))
        self._changed()

    def _changed(self) -> None:
        current = self._current
        for process in self._processes:
            if process is not current and (not current or current.url or not process.url):
                process.replaced = True
        self._on_change()

    async def _keep(self, process: _Process) -> None:
        with tempfile.TemporaryDirectory(dir=self._host.workspaces) as workspace:
            while not process.replaced:
                try:
                    failure = await self._serve(process, Path(workspace))
                except StepError as error:
                    failure = error.failure
                except OSError as error:
                    failure = Failure(reason="EngineCannotStart", message=f"{error}.")
                if not process.replaced:
                    process.deaths += 1
                    process.url = None
                    process.trouble = failure.model_copy(update={"permanent": process.deaths > 2})
                    self._changed()
                    await asyncio.sleep(min(0.25 * 2 ** min(process.deaths, 8), 30))
        self._processes.remove(process)
        self._changed()

    async def _serve(self, process: _Process, workspace: Path) -> Failure:
        """Until the engine dies or is replaced."""
        host, setup = self._host, process.spec.setup(self._model)
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        kind = ENGINES[setup.serving.engine]
        engine = kind(setup, Store(host.store, self._model), workspace, port)
        api = Endpoint(host.session, f"http://127.0.0.1:{port}", host.engine_key)
        keeper = Keeper(engine, api, self._checked)
        await keeper.fetch()
        async with AsyncExitStack() as stack:
            child = None
            if isinstance(engine, LmStudio):
                joined = engine.joined(host.programs["lmstudio"], host.session)
                keeper.api = await stack.enter_async_context(joined)
                await keeper.look()
            listener = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
            await stack.enter_async_context(serve(keeper, host.engine_key, listener))
            if not isinstance(engine, LmStudio):
                # Relative paths: llama-server cannot take one with a colon or a comma in it.
                relative = kind(setup, Store(Path(), self._model), workspace, port)
                child = self._start(relative, process)
                stack.push_async_callback(child.stop)
            keeping = asyncio.create_task(keeper.run())
            stack.push_async_callback(asyncio.wait, [keeping])
            stack.callback(keeping.cancel)

            while (child.running if child else keeper.up) and not process.replaced:
                if keeping.done():
                    keeping.result()
                if keeper.spoiled:
                    raise StepError("FileCorrupt", f"{engine.base} has changed under the engine.")
                if keeper.ready and not process.url:
                    process.url = f"http://127.0.0.1:{listener.getsockname()[1]}"
                    process.trouble, process.deaths = None, 0
                    self._changed()
                if process.url:
                    await asyncio.sleep(0.1)
                else:
                    await keeper.until(lambda: keeper.ready, 0.1)
            if process.replaced and process.url:
                await keeper.drain()
            if child is None:
                return Failure(reason="LmStudioFailed", message="Its server stopped answering.")
            failure = child.failure() or Failure(reason="Crashed", message="It exited.")
            if not process.replaced:
                # vLLM gives the cause long before the end of its log.
                child.keep_log(kept := host.logs / f"{self._model}-engine-failed.log")
                failure.message += f" Its log is {kept}."
            return failure

    def _start(self, engine: Engine, process: _Process) -> Child:
        host = self._host
        own = {v.name: v.value for v in process.spec.runtime.env or () if v.value is not None}
        key = {engine.key_variable: host.engine_key} if engine.key_variable else {}
        return Child(
            [*host.programs[engine.serving.engine], *engine.arguments()],
            {**os.environ, **engine.environment(), **own, **key},
            host.store,
            host.logs / f"{self._model}-engine-{engine.port}.log",
        )
