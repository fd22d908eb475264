"""What an engine's pod meets on other clusters: IPv6, an idle GPU, and a short context."""

import asyncio
import socket

import pytest

from errata.engines.drivers import ENGINES
from errata.engines.endpoint import Endpoint
from errata.engines.state import EngineFiles, Setup
from errata.listening import listener
from errata.resources import Base, Serving
from errata.steps import StepError
from errata.store import Store
from errata_sidecar.keeper import Keeper
from tests.sidecar.test_keeper import FINGERPRINT, Faulty
from tests.sidecar.test_turns import INFO


class Answering:
    def __init__(self, reply):
        self.reply = reply

    async def call(self, method, path):
        return self.reply


def engine(tmp_path, serving, kind=None, gpu=False, **files):
    files = EngineFiles(fingerprint=FINGERPRINT, **files)
    setup = Setup(model="chat", files=files, serving=serving, gpu=gpu)
    return (kind or ENGINES[serving.engine])(setup, Store(tmp_path, "chat"), tmp_path, 0)


@pytest.mark.parametrize(("host", "reached"), [(None, "::1"), (None, "127.0.0.1"), ("::1", "::1")])
def test_a_pod_listens_on_both_families(host, reached):
    with listener(host, 0) as server:
        socket.create_connection((reached, server.getsockname()[1]), 5).close()


@pytest.mark.parametrize(
    ("name", "reply", "expected"),
    [
        ("ollama", {"models": [{"size": 9, "size_vram": 0}]}, True),
        ("ollama", {"models": [{"size": 9, "size_vram": 5}]}, False),
        ("ollama", {"models": []}, False),
        ("vllm", INFO.format(128, 4 << 30, False), True),
        ("vllm", INFO.format(128, None, True), False),
    ],
)
async def test_an_engine_shows_whether_it_is_on_the_cpu(name, reply, expected, tmp_path):
    assert await engine(tmp_path, Serving(engine=name)).on_cpu(Answering(reply)) is expected


@pytest.mark.parametrize("gpu", [True, False])
async def test_an_engine_on_the_cpu_is_never_ready_beside_a_gpu(gpu, tmp_path):
    class OnCpu(Faulty):
        async def on_cpu(self, api):
            return True

    keeper = Keeper(engine(tmp_path, Serving(engine="vllm"), OnCpu, gpu), Endpoint(None, "", ""))
    await keeper.look()
    (outcome,) = await asyncio.gather(keeper.catch_up(), return_exceptions=True)
    assert (isinstance(outcome, StepError), keeper.ready) == (gpu, not gpu)


@pytest.mark.parametrize(
    ("positions", "args", "expected"),
    [(2048, [], 2048), (40960, [], 8192), (None, [], 8192), (2048, ["--hf-overrides={}"], 8192)],
)
def test_vllm_is_given_no_longer_a_context_than_the_model_has(positions, args, expected, tmp_path):
    base = Base(uri="hf://a/b", fingerprint=FINGERPRINT, architecture="", positions=positions)
    serving = Serving(engine="vllm", args=args)
    arguments = engine(tmp_path, serving, positions=serving.positions(base)).arguments()
    assert arguments[arguments.index("--max-model-len") + 1] == str(expected)
    assert Serving().positions(base) is None
