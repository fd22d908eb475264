"""A fused model as a temporary file, for the engines that take no adapters."""

import asyncio
import shutil
import subprocess
import sys
import tempfile
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from errata.resources.reasons import Reason
from errata.steps import StepError
from errata.store import ADAPTER_GGUF, BASE_GGUF
from errata.text import last_lines


def require_space(directory: Path, size: int) -> None:
    """Raises StepError unless the directory's disk has room for a model of this size."""
    # There is a margin, because adapted matrices grow to F16, and a full disk gets other pods
    # evicted.
    needed, free = size * 1.1 + 2**27, shutil.disk_usage(directory).free
    if free < needed:
        raise StepError(
            Reason.ENGINE_DISK_FULL,
            f"The engine needs {needed / 2**30:.1f} GiB of disk for a model, and has "
            f"{free / 2**30:.1f} GiB free. Each shard is a whole model on this engine.",
        )


@asynccontextmanager
async def fused(base: Path, adapter: Path, workspace: Path) -> AsyncIterator[Path]:
    """Fuses an adapter into a temporary copy of the base, and yields that file.

    `base` and `adapter` are their directories. The workspace must have room for the engine to copy
    the file too.
    """
    require_space(workspace, 2 * (base / BASE_GGUF).stat().st_size)
    with tempfile.TemporaryDirectory(dir=workspace) as directory:
        file = Path(directory, BASE_GGUF)
        # Fusing runs in a process of its own. Reading a vocabulary takes seconds of Python, which
        # would stall the replies that this process is relaying.
        process = await asyncio.create_subprocess_exec(
            *(
                sys.executable,
                "-m",
                "errata.gguf.fuse",
                base / BASE_GGUF,
                adapter / ADAPTER_GGUF,
                file,
            ),
            stderr=subprocess.PIPE,
        )
        try:
            _, log = await process.communicate()
        finally:
            if process.returncode is None:
                process.kill()
                await process.wait()
        if process.returncode:
            cause = last_lines(log.decode(errors="replace")) or "It was killed."
            raise StepError(
                Reason.FUSE_FAILED, f"The adapter could not be fused into the base. {cause}"
            )
        yield file
