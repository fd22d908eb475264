"""The gateway as a process of its own, with its real router, and without the tests' libraries.

python -m tests.gateway.process DIRECTORY ENGINE_URL SOCKET_DESCRIPTOR
"""

import logging
import socket
import sys
from contextlib import closing
from pathlib import Path

import uvloop

from errata_cli.local.database import Database
from errata_gateway import services
from errata_gateway.resources.cache import ResourceCache
from errata_gateway.routing import Checker, fetch
from errata_gateway.server import Server
from errata_gateway.settings import Settings


async def main(directory, engine, descriptor):
    cache, checker = ResourceCache(), Checker.load(fetch.folder(), timeout=60)
    assert checker.available
    settings = Settings.read(ERRATA_KEYS=directory)
    with closing(Database(Path(directory, "resources.db"), cache)) as writer:
        async with services.start(settings, cache, writer, checker, "engine-key") as running:
            cache.engines["chat"], cache.ready = [engine], True
            await Server(running).serve([socket.socket(fileno=int(descriptor))])


if __name__ == "__main__":
    logging.basicConfig(level=logging.WARNING)
    uvloop.run(main(*sys.argv[1:]))
