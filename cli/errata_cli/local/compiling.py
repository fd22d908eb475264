"""Replacing the fetched llama-server, which uses no vector instructions, with a compiled one."""

import asyncio
import logging
import os
import platform
import shutil
import sys
from pathlib import Path

from errata.resources import EngineName
from errata_cli import native
from errata_cli.local.children import Child

log = logging.getLogger(__name__)

VARIABLE = "ERRATA_COMPILE_ENGINE"
# The delay lets the first start's own downloads go first.
_DELAY_SECONDS = 60
# conda-forge's builds for other platforms have their processors' vector instructions.
_SLOW = (sys.platform, platform.machine()) == ("linux", "x86_64")


def _worthwhile() -> bool:
    fetched = not (shutil.which("llama-server") or native.built())
    return _SLOW and fetched and os.environ.get(VARIABLE) != "0"


async def compile_in_background(commands: dict[EngineName, list[str]], logs: Path) -> None:
    """Compiles at the lowest priority, and puts the new program in `commands` for later engines."""
    if "llama.cpp" not in commands or not _worthwhile():
        return
    if not (native.compiler() and shutil.which("cmake")):
        log.info("With a C++ compiler and CMake on PATH, a faster llama-server would be compiled.")
        return
    await asyncio.sleep(_DELAY_SECONDS)
    log.info("Compiling a faster llama-server in the background. %s=0 turns that off.", VARIABLE)
    command = [sys.executable, "-m", native.__name__, native.BACKGROUND]
    try:
        child = Child(command, os.environ, logs, logs / "compiling.log")
    except OSError as error:
        log.warning("The fetched llama-server stays in use: %s", error)
        return
    try:
        await child.wait()
        if failure := child.failure():
            log.warning("The fetched llama-server stays in use. %s", failure.message)
        elif program := native.built():
            commands["llama.cpp"] = [str(program)]
            log.info("The compiled llama-server takes over with the next repair.")
    finally:
        await child.stop()
