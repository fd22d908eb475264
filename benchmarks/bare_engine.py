"""An engine on its own defaults, with the weights that an `errata serve` has prepared."""

import asyncio
import os
import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path

import aiohttp

from errata.engines.drivers import ENGINES
from errata.engines.endpoint import FAULTS, Endpoint
from errata.engines.interface import BASE
from errata.engines.state import EngineFiles, EngineSpec
from errata.resources import ModelSource
from errata.store import BASE_GGUF, CHECKPOINT, Store
from errata_cli import programs
from errata_cli.local.children import Child


@asynccontextmanager
async def running(
    session: aiohttp.ClientSession, state: Path, model: ModelSource
) -> AsyncIterator[tuple[Endpoint, str]]:
    """Its API, and its name for the model. Of the ModelSource it takes `args` and `env`."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    runtime, workspace = model.spec.runtime, state / "bare"
    workspace.mkdir()
    setup = EngineSpec(files=EngineFiles(fingerprint=model.fingerprint or ""), runtime=runtime)
    store = Store(state / "store", model.name)
    engine = ENGINES[runtime.engine](setup.setup(model.name), store, workspace, port)
    address = ["--host", "127.0.0.1", "--port", str(port)]
    name, arguments, needed = {
        "llama.cpp": (model.name, ["--model", str(engine.base / BASE_GGUF), *address], ()),
        "vllm": (
            model.name,
            [str(engine.base / CHECKPOINT), "--served-model-name", model.name, *address],
            ("VLLM_CPU_KVCACHE_SPACE", "VLLM_NO_USAGE_STATS", "VLLM_HOST_IP", "GLOO_SOCKET_IFNAME"),
        ),
        "ollama": (
            f"errata/{model.name}:{BASE}",
            ["serve"],
            ("OLLAMA_HOST", "OLLAMA_MODELS", "OLLAMA_NO_CLOUD", "HOME"),
        ),
    }[runtime.engine]
    env = {key: value for key, value in engine.environment().items() if key in needed}
    env |= {variable.name: variable.value for variable in runtime.env or () if variable.value}
    program = await asyncio.to_thread(programs.command, runtime.engine)
    command = [*program, *arguments, *runtime.args]
    child = Child(command, {**os.environ, **env}, workspace, workspace / "log")
    try:
        api, held = Endpoint(session, f"http://127.0.0.1:{port}", "none"), None
        while held is None:
            if not child.running:
                raise RuntimeError(f"The engine has stopped: {child.failure()}")
            await asyncio.sleep(0.2)
            with suppress(*FAULTS):
                held = await engine.held(api)
        if BASE not in held:
            await engine.load(api, BASE)
        yield api, name
    finally:
        await child.stop()
