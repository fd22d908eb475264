"""Puts the same-fact model in a folder: `python -m errata_gateway.routing.fetch [FOLDER]`."""

import os
import subprocess
import sys
from pathlib import Path

from errata.cache import cache_directory
from errata.pinned import ENTAILMENT, CannotFetch
from errata_gateway.routing.entailment import GRAPH

__all__ = ["VARIABLE", "CannotFetch", "ensure", "fetch", "folder"]

VARIABLE = "ERRATA_ROUTER_MODEL"

# Raise it when graph.py changes what it writes, so that a cached graph is made again.
_FORMAT = 1


def folder() -> Path:
    """Where the model is: the folder that the environment names, or the user's cache."""
    if named := os.environ.get(VARIABLE):
        return Path(named)
    return cache_directory() / "router" / f"{ENTAILMENT.commit[:12]}-{_FORMAT}"


def ensure() -> Path:
    """Download the model into `folder()` unless it is there."""
    target = folder()
    if not (target / GRAPH).exists():
        # In a process of its own, because converting takes more memory than a gateway ever needs.
        command = [sys.executable, "-m", "errata_gateway.routing.fetch", str(target)]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        if done.returncode:
            last = done.stderr.strip().rpartition("\n")[2]
            raise CannotFetch(last or f"the download ended with {done.returncode}")
    return target


def fetch(target: Path) -> None:
    from errata_gateway.routing import graph

    ENTAILMENT.install(target / GRAPH, graph.write, "converted to ONNX and quantised")


if __name__ == "__main__":
    try:
        fetch(Path(sys.argv[1]) if sys.argv[1:] else folder())
    except CannotFetch as error:
        sys.exit(str(error))
