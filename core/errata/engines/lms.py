"""Runs LM Studio's command, `lms`."""

import asyncio
import json
import re
import signal
import subprocess
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from errata.resources.reasons import Reason
from errata.steps import StepError
from errata.text import last_lines

_QUICK_SECONDS, _PATIENT_SECONDS, _INDEXING_SECONDS = 60, 1800, 30
# Its errors come in colour, inside a drawn box.
_DECORATION = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]|[\u2500-\u257f]")


def usual_place() -> Path:
    """Returns where LM Studio installs `lms`."""
    home = Path.home()
    with suppress(OSError):
        return Path((home / ".lmstudio-home-pointer").read_text().strip(), "bin", "lms")
    return home / ".lmstudio/bin/lms"


def failed(message: str) -> StepError:
    return StepError(Reason.LM_STUDIO_FAILED, message)


class Lms:
    def __init__(self, command: list[str]) -> None:
        self._command = command

    async def port(self) -> int:
        """Returns the port of the user's server, and starts that if it is not running."""
        if not (status := await self._json("server", "status"))["running"]:
            await self._run("server", "start")
            status = await self._json("server", "status")
        if not status["running"]:
            raise failed("LM Studio's server is not running after `lms server start`.")
        return int(status["port"])

    async def folder(self, publisher: str, file: Path) -> Path:
        """Finds the folder where a publisher's imports go, by a dry run.

        LM Studio's versions keep that setting in different files.
        """
        _, log = await self._import(file, f"{publisher}/probe", "--dry-run")
        if found := re.search(rf"(/.*/{publisher})/probe/{re.escape(file.name)}", log):
            return Path(found[1])
        raise failed(f"`lms import --dry-run` named no destination. {last_lines(log)}")

    async def copy_in(self, file: Path, repository: str) -> None:
        await self._import(file, repository)

    async def _import(self, file: Path, repository: str, *more: str) -> tuple[str, str]:
        # Without --copy, it moves the file.
        options = ("--copy", "--yes", "--user-repo", repository, *more)
        return await self._run("import", str(file), *options, seconds=_PATIENT_SECONDS)

    async def load(self, path: str, identifier: str, *options: str) -> None:
        """Loads a model by its path under the models folder, once LM Studio has listed it."""
        deadline = time.monotonic() + _INDEXING_SECONDS
        while not any(model["path"] == path for model in await self._json("ls")):
            if time.monotonic() > deadline:
                raise failed("LM Studio does not list the model that was imported.")
            await asyncio.sleep(0.1)
        # Without --exact, it loads the first model whose name is alike.
        own = ("--exact", "--yes", "--identifier", identifier)
        await self._run("load", path, *options, *own, seconds=_PATIENT_SECONDS)

    async def unload(self, prefix: str) -> None:
        """Unloads every instance whose identifier starts with the prefix."""
        for instance in await self._json("ps"):
            if instance["identifier"].startswith(prefix):
                await self._run("unload", instance["identifier"])

    async def _json(self, *arguments: str) -> Any:
        output, _ = await self._run(*arguments, "--json")
        try:
            return json.loads(output.strip().rpartition("\n")[2])
        except ValueError:
            command = " ".join(arguments)
            raise failed(f"`lms {command} --json` printed no JSON. {last_lines(output)}") from None

    async def _run(self, *arguments: str, seconds: int = _QUICK_SECONDS) -> tuple[str, str]:
        """Runs `lms`, and returns its standard output and standard error."""
        # The output goes to files. `lms` may start LM Studio, which would hold pipes open.
        with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as log:
            try:
                process = await asyncio.create_subprocess_exec(
                    *self._command,
                    *arguments,
                    stdin=subprocess.DEVNULL,
                    stdout=output,
                    stderr=log,
                    start_new_session=True,
                )
            except OSError as error:
                raise failed(f"Cannot run {self._command[0]}: {error.strerror}") from error
            try:
                await asyncio.wait_for(process.wait(), seconds)
            except TimeoutError:
                raise failed(f"`lms {arguments[0]}` did not finish in {seconds} s.") from None
            finally:
                await _end(process)
            output.seek(0)
            log.seek(0)
            said, logged = (
                _DECORATION.sub("", file.read().decode(errors="replace")) for file in (output, log)
            )
        if process.returncode:
            cause = last_lines(logged or said) or f"It exited with code {process.returncode}."
            raise failed(f"`lms {arguments[0]}` failed. {cause}")
        return said, logged


async def _end(process: asyncio.subprocess.Process) -> None:
    # SIGINT comes first, because on that `lms` cancels a load that LM Studio would otherwise
    # finish.
    for number in (signal.SIGINT, signal.SIGKILL):
        if process.returncode is None:
            with suppress(TimeoutError, ProcessLookupError):
                process.send_signal(number)
                await asyncio.wait_for(process.wait(), 5)
