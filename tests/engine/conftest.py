import signal

import pytest

from tests.engine.server import Server
from tests.support.asking import CONTROL

SPEC = {
    "source": {"uri": "hf://HuggingFaceTB/SmolLM2-135M-Instruct"},
    "runtime": {"contextSize": 2048},
    "validation": {"controls": [CONTROL]},
}


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    server = Server(tmp_path_factory.mktemp("serve"), SPEC)
    try:
        server.start()
        yield server
    finally:
        print(server.log.read_text())
        if server.process.poll() is None:
            server.end(signal.SIGTERM)
