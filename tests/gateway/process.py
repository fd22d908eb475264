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
from errata_gateway import parts
from errata_gateway.catalog import Catalog
from errata_gateway.routing import Checker, fetch
from errata_gateway.server import Server
from errata_gateway.settings import Settings


async def main(directory, engine, descriptor):
    catalog, checker = Catalog(), Checker.load(fetch.folder(), timeout=60)
    assert checker.available
    settings = Settings.read(ERRATA_KEYS=directory)
    with closing(Database(Path(directory, "resources.db"), catalog)) as desk:
        async with parts.start(settings, catalog, desk, checker, "engine-key") as running:
            catalog.engines["chat"], catalog.ready = [engine], True
            await Server(running).serve([socket.socket(fileno=int(descriptor))])


if __name__ == "__main__":
    logging.basicConfig(level=logging.WARNING)
    uvloop.run(main(*sys.argv[1:]))
