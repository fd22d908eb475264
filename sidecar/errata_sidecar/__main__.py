"""A pod's sidecar: `python -m errata_sidecar STORE WORKSPACE PORT ENGINE_PORT ADAPTER...`."""

import os
import signal
import sys
from pathlib import Path

import uvloop

from errata import logs
from errata.engines.drivers import ENGINES
from errata.engines.endpoint import Endpoint, relaying_session
from errata.engines.state import KEY_VARIABLE, SETUP_VARIABLE, Setup
from errata.listening import listener
from errata.steps import StepError
from errata.store import open_store
from errata_sidecar.keeper import Keeper
from errata_sidecar.server import serve


async def main(setup: Setup, root: Path, workspace: Path, port: int, engine_port: int) -> None:
    key, store = os.environ[KEY_VARIABLE], open_store(root, setup.model)
    engine = ENGINES[setup.serving.engine](setup, store, workspace, engine_port)
    async with relaying_session() as session:
        keeper = Keeper(engine, Endpoint(session, f"http://127.0.0.1:{engine_port}", key))
        await keeper.fetch()
        # The port opens only after the fetch, because the kubelet starts the engine once it is
        # open.
        async with serve(keeper, key, listener(None, port)):
            await keeper.run()


if __name__ == "__main__":
    logs.configure()
    # The sidecar is told to stop only after the engine has ended, so nothing is left to finish.
    signal.signal(signal.SIGTERM, lambda *_: os._exit(0))
    root, workspace, port, engine_port, *adapters = sys.argv[1:]
    setup = Setup.model_validate_json(os.environ[SETUP_VARIABLE])
    setup.files.adapters = adapters
    try:
        with logs.about(model=setup.model):
            uvloop.run(main(setup, Path(root), Path(workspace), int(port), int(engine_port)))
    except StepError as error:
        sys.exit(str(error))
