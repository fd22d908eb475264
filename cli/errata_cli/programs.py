"""Programs from conda-forge, installed once into the user's cache."""

import asyncio
import re
import shutil
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path

from filelock import FileLock

from errata.cache import cache_directory
from errata.engines import lms
from errata.engines.drivers import ENGINES
from errata.engines.traits import TRAITS
from errata.resources import EngineName, digest_of
from errata_cli import native

TESTED = {name: traits.conda_package for name, traits in TRAITS.items() if traits.conda_package}
LLAMA_CPP = TESTED["llama.cpp"]
# A GPU is listed with memory of its own, and a BLAS library with none.
_GPU = re.compile(r"\([1-9]\d* MiB")


def install(*specs: str) -> Path:
    """Installs these packages once, and returns their environment's `bin` directory."""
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
    return _find("llama-server", LLAMA_CPP)


def command(engine: EngineName) -> list[str]:
    """Returns the command that starts an engine, as its official image's entrypoint would."""
    name, *rest = ENGINES[engine].program.split()
    return [str(_find(name, TESTED.get(engine))), *rest]


def llama_server_on_cpu(command: Sequence[str], env: Mapping[str, str]) -> bool:
    """Asks a llama-server for its devices, and returns whether it lists no GPU."""
    try:
        listed = subprocess.check_output(
            [*command, "--list-devices"], env=env, stderr=subprocess.DEVNULL, text=True, timeout=60
        )
    except (OSError, subprocess.SubprocessError):
        return False
    return "Available devices" in listed and not _GPU.search(listed)


def _find(name: str, tested: str | None) -> Path:
    """Looks for a program on PATH, then among those compiled here, then on conda-forge."""
    if found := shutil.which(name):
        return Path(found).absolute()
    if name == "llama-server" and (compiled := native.built()):
        return compiled
    if name == "lms":
        if shutil.which(usual := lms.usual_place()):
            return usual
        raise FileNotFoundError(
            f"lms is neither on PATH nor at {usual}. Install LM Studio, and run it once."
        )
    if tested is None:
        raise FileNotFoundError(f"{name} is not on PATH. Install it first.")
    try:
        return install(tested) / name
    except Exception as error:
        message = f"{name} is not on PATH, and conda-forge did not supply it: {error}"
        raise FileNotFoundError(message) from error
