"""The HTTP server."""

import asyncio
import signal
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import uvicorn

from errata_gateway import app
from errata_gateway.services import Services
from errata_gateway.web.header_limits import HeaderLimits


class Server(uvicorn.Server):
    """Uvicorn's server, with limits on headers and a shutdown that releases waiting clients."""

    def __init__(self, services: Services, **options: Any) -> None:
        self._holds = services.holds
        super().__init__(
            uvicorn.Config(
                app.create(services),
                http=HeaderLimits,
                access_log=False,
                log_config=None,
                proxy_headers=False,
                # Above a load balancer's usual 60 s, so that it never reuses a closing connection.
                timeout_keep_alive=75,
                **options,
            )
        )

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        # Uvicorn waits for open requests, and a held one would outlast the grace period.
        self._holds.dismiss()
        await super().shutdown(sockets)

    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        # Uvicorn's own would raise the signal again, before the history's queue has been written.
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            asyncio.get_running_loop().add_signal_handler(number, self.handle_exit, number, None)
        yield
