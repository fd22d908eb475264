"""Programs from conda-forge, installed once into the user's cache."""

import asyncio
import shutil
from pathlib import Path

from filelock import FileLock

from errata.cache import cache_directory
from errata.resources import digest_of

LLAMA_CPP = "llama.cpp ==9222 cpu*"


def install(*specs: str) -> Path:
    """Return the `bin` directory of an environment that holds these packages."""
    prefix = cache_directory() / "programs" / digest_of(specs)
    prefix.mkdir(parents=True, exist_ok=True)
    with FileLock(prefix / "lock"):
        if not (prefix / "complete").exists():
            asyncio.run(_install(specs, prefix))
            (prefix / "complete").touch()
    return prefix / "bin"


async def _install(specs: tuple[str, ...], prefix: Path) -> None:
    import rattler

    machine = rattler.VirtualPackage.detect()
    records = await rattler.solve(["conda-forge"], list(specs), virtual_packages=machine)
    await rattler.install(records, prefix, show_progress=False)


def llama_server() -> Path:
    """The `llama-server` on PATH, or else the tested build."""
    found = shutil.which("llama-server")
    return Path(found).absolute() if found else install(LLAMA_CPP) / "llama-server"
