"""Child processes that end when `errata serve` does."""

import asyncio
import os
import signal
import subprocess
import sys
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from errata.resources.reasons import Reason
from errata.steps import Failure
from errata.store.directory import privately
from errata.text import last_lines
from errata_cli.local import tether


def new_log(path: Path) -> BinaryIO:
    return open(path, "wb", opener=privately)


class Child:
    """A child process with a log file. It and its own children die when this process does."""

    def __init__(
        self,
        command: Sequence[str],
        env: Mapping[str, str],
        directory: Path,
        log: Path,
        *descriptors: int,
    ) -> None:
        self._log = log
        with new_log(log) as output:
            self._process = subprocess.Popen(
                [sys.executable, "-I", "-S", tether.__file__, *command],
                stdin=subprocess.PIPE,
                stdout=output,
                stderr=output,
                cwd=directory,
                env=env,
                pass_fds=descriptors,
            )

    @property
    def running(self) -> bool:
        return self._process.poll() is None

    async def wait(self) -> None:
        while self.running:  # noqa: ASYNC110 - asyncio's own processes would close the tether
            await asyncio.sleep(0.02)

    async def stop(self) -> None:
        """Ends it and everything that it started, and removes its log."""
        assert self._process.stdin is not None
        self._process.stdin.close()
        self._process.kill()
        await self.wait()
        self._log.unlink(missing_ok=True)

    def keep_log(self, target: Path) -> None:
        self._log.replace(target)

    def failure(self) -> Failure | None:
        return failure_of(self._process.poll(), self._log)


@dataclass(frozen=True)
class Listening:
    """A child process, and the port that it listens on."""

    child: Child
    port: int


class SharedChildren:
    """Keeps a child running while anyone uses it, so a new user can take over from an old one."""

    def __init__(self) -> None:
        self._uses: list[tuple[object, Listening]] = []

    @asynccontextmanager
    async def use(
        self, identity: object, start: Callable[[], Listening]
    ) -> AsyncIterator[Listening]:
        """Yields the running process of this `identity`, or else starts one.

        The identity must hold all that the process depends on.
        """
        running = (used for other, used in self._uses if other == identity and used.child.running)
        process = next(running, None) or start()
        self._uses.append((identity, process))
        try:
            yield process
        finally:
            self._uses.remove((identity, process))
            if (identity, process) not in self._uses:
                await process.child.stop()


def failure_of(code: int | None, log: Path) -> Failure | None:
    """Explains an exit code with the end of the log, or returns None if nothing has failed."""
    if not code:
        return None
    if code == -signal.SIGKILL:
        return Failure(reason=Reason.KILLED, message="It was killed, perhaps for want of memory.")
    with log.open("rb") as file:
        file.seek(max(0, file.seek(0, os.SEEK_END) - 4096))
        end = last_lines(file.read().decode(errors="replace"))
    return Failure(reason=Reason.CRASHED, message=f"It exited with code {code}. {end}".strip())
