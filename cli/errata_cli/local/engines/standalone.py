"""An engine for one piece of work, with no lifecycle around it."""

import asyncio
import tempfile
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from errata.engines.endpoint import relaying_session
from errata.engines.state import EngineSpec
from errata.steps import StepError
from errata_cli import programs
from errata_cli.local.engines.supervisor import Host, LocalEngine


@asynccontextmanager
async def running(store: Path, model: str, spec: EngineSpec, key: str) -> AsyncIterator[str]:
    """Starts an engine and yields its sidecar's URL. Raises StepError if it dies first."""
    name, changed = spec.runtime.engine, asyncio.Event()
    commands = {name: await asyncio.to_thread(programs.command, name)}
    with tempfile.TemporaryDirectory(dir=store) as directory:
        try:
            async with relaying_session() as session, asyncio.TaskGroup() as tasks:
                host = Host(store, Path(directory), Path(directory), commands, key, session, tasks)
                engine = LocalEngine(host, model, changed.set)
                engine.run(spec)
                while not (replica := engine.state().replicas[0]).url:
                    if replica.trouble:
                        # The log's path is left out, since the log is removed with this directory.
                        cause = replica.trouble.message.partition(" Its log is ")[0]
                        raise StepError(replica.trouble.reason, cause)
                    changed.clear()
                    await changed.wait()
                yield replica.url
                engine.run(None)
        except BaseExceptionGroup as group:
            raise group.exceptions[0] from None
