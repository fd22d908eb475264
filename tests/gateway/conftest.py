from contextlib import asynccontextmanager

import pytest

from tests.gateway.engine import Engine
from tests.gateway.gateway import serve
from tests.support.asking import MOON


@pytest.fixture
def history_url(tmp_path):
    return f"sqlite:///{tmp_path}/history.db"


@pytest.fixture
async def engine(world):
    """It holds the adapter of one repair, `moon`, and that adapter gives its answer."""
    world.repair("moon", **MOON)
    engine = await Engine(["0" * 64, world.revisions["chat-r1"].digest]).start()
    engine.say = lambda _, adapter: MOON["answer"] if adapter == engine.adapters[1] else "Base."
    yield engine
    await engine.stop()


@pytest.fixture
def start(tmp_path_factory, checker, history_url, world, engine):
    @asynccontextmanager
    async def start(**settings):
        directory = tmp_path_factory.mktemp("gateway")
        async with serve(directory, checker, **{"history": history_url} | settings) as gateway:
            gateway.show(world)
            gateway.cache.engines["chat"] = [engine.url]
            yield gateway

    return start


@pytest.fixture
async def gateway(start):
    async with start() as gateway:
        yield gateway
