"""One model's llama-server as a child process, replaced without cutting a reply."""

import asyncio
import os
import re
import socket
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import aiohttp

from errata import llama_cpp
from errata.engine import EngineSpec, EngineState, Replica
from errata.steps import Failure
from errata.store import Store
from errata_cli.children import Child


@dataclass(frozen=True)
class Host:
    """What the children of one `errata serve` share."""

    store: Path
    logs: Path
    llama_server: Path
    engine_key: str
    session: aiohttp.ClientSession
    tasks: asyncio.TaskGroup


@dataclass(eq=False)
class _Process:
    spec: EngineSpec
    url: str | None = None
    trouble: Failure | None = None
    replaced: bool = False


class LocalEngine:
    def __init__(self, host: Host, model: str, on_change: Callable[[], None]) -> None:
        self._host = host
        self._model = model
        self._on_change = on_change
        self._processes: list[_Process] = []
        self._current: _Process | None = None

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
        deaths = 0
        while not process.replaced:
            child, url = self._start(process.spec)
            client = llama_cpp.Client(self._host.session, url, self._host.engine_key)
            try:
                while child.running and not process.replaced:
                    if not process.url and await _get(client, "/health") is not None:
                        process.url, process.trouble, deaths = url, None, 0
                        self._changed()
                    await asyncio.sleep(0.1)
                if process.replaced and process.url:
                    await _drain(client)
                failure = child.failure() or Failure(reason="Crashed", message="It exited.")
            finally:
                await child.stop()
            if not process.replaced:
                deaths += 1
                process.url = None
                process.trouble = failure.model_copy(update={"permanent": deaths > 2})
                self._changed()
                await asyncio.sleep(min(0.25 * 2 ** min(deaths, 8), 30))
        self._processes.remove(process)
        self._changed()

    def _start(self, spec: EngineSpec) -> tuple[Child, str]:
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            port = probe.getsockname()[1]
        host = self._host
        # Relative paths: llama-server cannot take one with a colon or a comma in it.
        arguments = llama_cpp.arguments(self._model, spec, Store(Path(), self._model))
        child = Child(
            [str(host.llama_server), *arguments, "--host", "127.0.0.1", "--port", str(port)],
            {**os.environ, llama_cpp.KEY_VARIABLE: host.engine_key},
            host.store,
            host.logs / f"{self._model}-engine-{port}.log",
        )
        return child, f"http://127.0.0.1:{port}"


async def _get(client: llama_cpp.Client, path: str) -> str | None:
    try:
        return await client.get_text(path)
    except (aiohttp.ClientError, TimeoutError):
        return None


async def _drain(client: llama_cpp.Client) -> None:
    """Wait until the engine has been idle twice running: a request may be on its way to it."""
    idle = 0
    while idle < 2:
        await asyncio.sleep(0.5)
        busy = re.search(llama_cpp.BUSY_PATTERN, await _get(client, "/metrics") or "", re.MULTILINE)
        idle = 0 if busy else idle + 1
