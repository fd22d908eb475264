"""One model's engine as a child process with its sidecar, replaced without cutting a reply.

On a CPU, llama-server runs twice: one process for the base, and one for the adapters. It loads
adapters only at start, and runs one set of weights at a time. With a process of its own, the base
never restarts for a repair, and a repaired question does not wait for the base's replies. Both map
the same file. On a GPU each would need a copy of the weights, so there one process does both.
"""

import asyncio
import os
import socket
import tempfile
from collections.abc import Callable, Collection, Mapping
from contextlib import AsyncExitStack, suppress
from dataclasses import dataclass
from pathlib import Path
from weakref import WeakKeyDictionary

import aiohttp

from errata.engines import llama_cpp
from errata.engines.drivers import ENGINES
from errata.engines.endpoint import Endpoint
from errata.engines.lmstudio import LmStudio
from errata.engines.state import EngineSpec, EngineState, Replica, Setup
from errata.resources import EngineName
from errata.resources.reasons import Reason
from errata.steps import Failure, StepError
from errata.store import BASE_GGUF, Store
from errata_cli import programs
from errata_cli.local.children import Child, Listening, SharedChildren
from errata_cli.local.engines import small_context
from errata_sidecar.guard import Checked
from errata_sidecar.keeper import Keeper
from errata_sidecar.server import serve
from errata_sidecar.slots import Slots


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
    """Keeps one model's engine running, restarts it when it dies, and replaces it on request."""

    def __init__(
        self,
        host: Host,
        model: str,
        on_change: Callable[[], None],
        longest: Callable[[Collection[str]], int | None] = lambda digests: None,
    ) -> None:
        """`longest` bounds the tokens of what some adapters are asked and say, if it can."""
        self._longest = longest
        self._host = host
        self._model = model
        self._on_change = on_change
        self._processes: list[_Process] = []
        self._current: _Process | None = None
        self._checked: Checked = {}
        self._store = Store(host.store, model)
        self._known_on_cpu: object = None
        self._bases = SharedChildren()
        self._slots = WeakKeyDictionary[Child, Slots]()

    def state(self) -> EngineState:
        current = self._current
        return EngineState(
            spec=current.spec if current else None,
            replicas=tuple(
                Replica(
                    process.spec.files, None if process.replaced else process.url, process.trouble
                )
                for process in self._processes
            ),
            settled=bool(current and current.url),
        )

    def run(self, spec: EngineSpec | None) -> None:
        """Switches to this spec, or to no engine. The old one serves until the new is ready."""
        alive = [process for process in self._processes if process.url and not process.replaced]
        self._current = next((process for process in alive if process.spec == spec), None)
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
        """Runs a process, and restarts it after growing pauses, until it has been replaced."""
        with tempfile.TemporaryDirectory(dir=self._host.workspaces) as workspace:
            while not process.replaced:
                try:
                    failure = await self._serve(process, Path(workspace))
                except StepError as error:
                    failure = error.failure
                except OSError as error:
                    failure = Failure(reason=Reason.ENGINE_CANNOT_START, message=f"{error}.")
                if not process.replaced:
                    process.deaths += 1
                    process.url = None
                    process.trouble = failure.model_copy(update={"permanent": process.deaths > 2})
                    self._changed()
                    await asyncio.sleep(min(0.25 * 2 ** min(process.deaths, 8), 30))
        self._processes.remove(process)
        self._changed()

    async def _serve(self, process: _Process, workspace: Path) -> Failure:
        """Runs the engine and its sidecar until it dies or is replaced, and returns the cause."""
        host, setup, port = self._host, process.spec.setup(self._model), _free_port()
        engine = ENGINES[setup.serving.engine](setup, self._store, workspace, port)
        keeper = Keeper(engine, self._endpoint(port), self._checked)
        await keeper.fetch()
        async with AsyncExitStack() as stack:
            children: list[Child] = []
            listener = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
            if isinstance(engine, LmStudio):
                joined = engine.joined(host.programs["lmstudio"], host.session)
                keeper.api = await stack.enter_async_context(joined)
                await keeper.look()
            else:
                children = await self._start_children(process.spec, keeper, stack)
            await stack.enter_async_context(serve(keeper, host.engine_key, listener))
            keeping = asyncio.create_task(keeper.run())
            stack.push_async_callback(asyncio.wait, [keeping])
            stack.callback(keeping.cancel)

            def alive() -> bool:
                return all(child.running for child in children) if children else keeper.up

            while alive() and not process.replaced:
                if keeping.done():
                    keeping.result()
                if keeper.spoiled:
                    raise StepError(
                        Reason.FILE_CORRUPT, f"{engine.base} has changed under the engine."
                    )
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
            if not children:
                return Failure(
                    reason=Reason.LM_STUDIO_FAILED, message="Its server stopped answering."
                )
            child = min(children, key=lambda child: child.running)
            failure = child.failure() or Failure(reason=Reason.CRASHED, message="It exited.")
            if not process.replaced:
                # vLLM gives the cause long before the end of its log.
                kept = host.logs / f"{self._model}-engine-failed.log"
                with suppress(FileNotFoundError):  # Another sidecar of the same base has kept it.
                    child.keep_log(kept)
                failure.message += f" Its log is {kept}."
            return failure

    async def _start_children(
        self, spec: EngineSpec, keeper: Keeper, stack: AsyncExitStack
    ) -> list[Child]:
        """Starts the engine's processes and points the keeper at them. They end with the stack."""
        engine, setup = keeper.engine, spec.setup(self._model)
        own = {v.name: v.value for v in spec.runtime.env or () if v.value is not None}
        command = [*self._host.programs[setup.serving.engine], *setup.serving.args]
        apart = isinstance(engine, llama_cpp.LlamaCpp) and await self._on_cpu(command, own)
        if not apart:
            child = self._start(setup, engine.workspace, engine.port, own).child
            stack.push_async_callback(child.stop)
            return [child]

        def start(part: Setup) -> Listening:
            brief = llama_cpp.brief_spinning(part)
            spinning = {name: value for name, value in brief.items() if name not in os.environ}
            return self._start(part, engine.workspace, _free_port(), spinning | own)

        alone, file = llama_cpp.base_only(setup), (engine.base / BASE_GGUF).stat()
        # A process that has mapped an earlier file of this name may have mapped a damaged one.
        identity = alone, command, own, file.st_ino, file.st_mtime_ns
        base = await stack.enter_async_context(self._bases.use(identity, lambda: start(alone)))
        keeper.api = self._endpoint(base.port)
        # A new sidecar must know which slots hold conversations, or validation would evict them.
        keeper.slots = self._slots.setdefault(base.child, keeper.slots)
        if not setup.files.adapters:
            return [base.child]
        context = await small_context.size(engine, keeper.api, self._longest(setup.files.adapters))
        adapters = start(llama_cpp.adapters_only(setup, engine.slots, context))
        stack.push_async_callback(adapters.child.stop)
        keeper.adapter_api = self._endpoint(adapters.port)
        return [base.child, adapters.child]

    async def _on_cpu(self, command: list[str], own: Mapping[str, str]) -> bool:
        """Returns whether the engine has no GPU. A yes is kept, to save asking for each repair."""
        if self._known_on_cpu != (command, own):
            env = {**os.environ, **own}
            if not await asyncio.to_thread(programs.llama_server_on_cpu, command, env):
                return False
            self._known_on_cpu = command, own
        return True

    def _start(self, setup: Setup, workspace: Path, port: int, own: Mapping[str, str]) -> Listening:
        host, name = self._host, setup.serving.engine
        # Relative paths: llama-server cannot take one with a colon or a comma in it.
        engine = ENGINES[name](setup, Store(Path(), self._model), workspace, port)
        key = {engine.key_variable: host.engine_key} if engine.key_variable else {}
        child = Child(
            [*host.programs[name], *engine.arguments()],
            {**os.environ, **engine.environment(), **own, **key},
            host.store,
            host.logs / f"{self._model}-engine-{port}.log",
        )
        return Listening(child, port)

    def _endpoint(self, port: int) -> Endpoint:
        return Endpoint(self._host.session, f"http://127.0.0.1:{port}", self._host.engine_key)


def _free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])
