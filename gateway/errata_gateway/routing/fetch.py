"""Puts the router's models in a folder: `python -m errata_gateway.routing.fetch [FOLDER]`."""

import os
import subprocess
import sys
from pathlib import Path

from errata.cache import cache_directory
from errata.pinned import ENTAILMENT, CannotFetch
from errata_gateway.routing.models.pair_model import edition, graph_file

__all__ = ["VARIABLE", "CannotFetch", "ensure", "fetch", "folder"]

VARIABLE = "ERRATA_ROUTER_MODEL"


def folder() -> Path:
    """Where the models are: the folder that the environment names, or the user's cache."""
    if named := os.environ.get(VARIABLE):
        return Path(named)
    return cache_directory() / "router" / edition()


def ensure() -> Path:
    """Downloads and converts the models into `folder()`, unless they are there."""
    target = folder()
    if not (target / graph_file()).exists():
        # It runs in a process of its own, because converting takes more memory than a gateway ever
        # needs.
        command = [sys.executable, "-m", "errata_gateway.routing.fetch", str(target)]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        if done.returncode:
            last = done.stderr.strip().rpartition("\n")[2]
            raise CannotFetch(last or f"the download ended with {done.returncode}")
    return target


def fetch(target: Path) -> None:
    """Downloads the pair model, and writes its ONNX graph and the dictionary into the folder."""
    from errata_gateway.routing.models import graph
    from errata_gateway.routing.words import dictionary

    def convert(weights: dict[str, graph.Array], path: Path) -> None:
        dictionary.write(path.with_name(dictionary.FILE))
        path.with_name("NOTICE-dictionary").write_text(dictionary.CREDIT)
        graph.write(weights, path)

    ENTAILMENT.install(
        target / graph_file(), convert, "fine-tuned, converted to ONNX and quantised"
    )


if __name__ == "__main__":
    try:
        fetch(Path(sys.argv[1]) if sys.argv[1:] else folder())
    except CannotFetch as error:
        sys.exit(str(error))
