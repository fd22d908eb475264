import socket
from contextlib import closing

import pytest
from hypothesis import HealthCheck, settings

from errata_gateway.routing import Checker, fetch
from errata_gateway.routing.words.dictionary import Dictionary
from tests.support.lifecycle.world import World

pytest.register_assert_rewrite(
    "tests.support.suites.conformance",
    "tests.support.suites.embeddings",
    "tests.support.suites.thinking",
    "tests.support.suites.tool_calls",
    "tests.faults.traffic",
    "tests.faults.witness",
)

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def _no_real_search():
    """Unless a test names its stand-in, every search goes to a port of ours that refuses it."""
    with socket.socket() as closed, pytest.MonkeyPatch.context() as patch:
        closed.bind(("127.0.0.1", 0))
        patch.setenv("DDGS_PROXY", f"http://127.0.0.1:{closed.getsockname()[1]}")
        yield


@pytest.fixture(scope="session", autouse=True)
def _no_compiling():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ERRATA_COMPILE_ENGINE", "0")
        yield


@pytest.fixture
def world():
    """A world whose model is Ready."""
    world = World()
    world.apply_model()
    world.settle()
    return world


@pytest.fixture(scope="session")
def checker():
    """The real pair model, with time to answer on a busy machine."""
    checker = Checker.load(fetch.ensure(), timeout=60)
    assert checker.available
    yield checker
    checker.close()


@pytest.fixture(scope="session")
def dictionary():
    with closing(Dictionary(fetch.ensure())) as opened:
        yield opened
