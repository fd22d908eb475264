"""Running steps as forks of a process that has done their imports.

The imports take longer than most steps.
"""

import asyncio
import json
import signal
import socket
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from errata.steps import Failure
from errata_cli.local.children import Child, failure_of, new_log


class Fork:
    """A forked step, with the same interface as a `Child`."""

    def __init__(self, line: socket.socket, log: Path) -> None:
        line.setblocking(False)
        self._line, self._log = line, log
        self._ended = asyncio.create_task(self._code())

    async def _code(self) -> int:
        with self._line, suppress(ConnectionError):
            if code := await asyncio.get_running_loop().sock_recv(self._line, 16):
                return int(code)
        return -signal.SIGKILL

    @property
    def running(self) -> bool:
        return not self._ended.done()

    async def wait(self) -> None:
        await asyncio.shield(self._ended)

    async def stop(self) -> None:
        with suppress(OSError):
            self._line.shutdown(socket.SHUT_WR)
        await self.wait()
        self._log.unlink(missing_ok=True)

    def failure(self) -> Failure | None:
        return None if self.running else failure_of(self._ended.result(), self._log)


class Forks:
    """The client of the fork server, `errata_trainer.forks`.

    Orders wait in the socket while the server starts.
    """

    def __init__(self, env: Mapping[str, str], directory: Path, log: Path) -> None:
        self._env, self._directory, self._log = env, directory, log
        self._open()

    def _open(self) -> None:
        self._orders, theirs = socket.socketpair(type=socket.SOCK_DGRAM)
        self._orders.setblocking(False)
        with theirs:
            command = [sys.executable, "-m", "errata_trainer.forks", str(theirs.fileno())]
            self._server = Child(command, self._env, self._directory, self._log, theirs.fileno())

    async def close(self) -> None:
        self._orders.close()
        await self._server.stop()

    def expect(self, checkpoint: Path) -> None:
        """Tells the server which base the next steps use, so that it can load ahead."""
        with suppress(OSError):
            self._orders.send(json.dumps({"base": str(checkpoint)}).encode())

    async def start(self, arguments: Sequence[str], log: Path) -> Fork | None:
        """Starts a step, or returns None if the server cannot take it now.

        A server that has died is replaced, for the next step.
        """
        if not self._server.running:
            await self.close()
            self._open()
            return None
        order = json.dumps({"arguments": list(arguments)}).encode()
        line, theirs = socket.socketpair()
        with theirs, new_log(log) as output:
            try:
                socket.send_fds(self._orders, [order], [output.fileno(), theirs.fileno()])
            except OSError:
                line.close()
                return None
        return Fork(line, log)
