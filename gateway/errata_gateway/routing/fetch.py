"""Puts the same-fact model in a folder: `python -m errata_gateway.routing.fetch [FOLDER]`."""

import hashlib
import os
import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from errata.cache import cache_directory
from errata_gateway.routing.entailment import GRAPH, TOKENIZER

VARIABLE = "ERRATA_ROUTER_MODEL"

_REPOSITORY = "cross-encoder/nli-deberta-v3-xsmall"
_COMMIT = "a150876415327c80daeff35ca6f68f5ed8cf5c24"
_WEIGHTS = "model.safetensors"
_SHA256 = {
    TOKENIZER: "5124ef2ead1a10a717703bc436de7f353da76d6340e4587719b42b1693707964",
    _WEIGHTS: "4e4fc4977f8d29d2a164255c8f69b9d6c158deeb309bb5e70445b94666ccd9e9",
}
# Raise it when graph.py changes what it writes, so that a cached graph is made again.
_FORMAT = 1
_NOTICE = f"""\
{_REPOSITORY} at {_COMMIT},
by the Sentence Transformers project, under the Apache License 2.0:
https://www.apache.org/licenses/LICENSE-2.0
It derives from microsoft/deberta-v3-xsmall, Copyright Microsoft Corporation, MIT License.
Changed by Errata: converted to ONNX and quantised.
"""


class CannotFetch(Exception):
    pass


def folder() -> Path:
    """Where the model is: the folder that the environment names, or the user's cache."""
    if named := os.environ.get(VARIABLE):
        return Path(named)
    return cache_directory() / "router" / f"{_COMMIT[:12]}-{_FORMAT}"


def ensure() -> Path:
    """Download the model into `folder()` unless it is there."""
    target = folder()
    if not (target / GRAPH).exists():
        # In a process of its own, because converting takes more memory than a gateway ever needs.
        command = [sys.executable, "-m", "errata_gateway.routing.fetch", str(target)]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        if done.returncode:
            last = done.stderr.strip().rpartition("\n")[2]
            raise CannotFetch(last or f"fetching {_REPOSITORY} ended with {done.returncode}")
    return target


def fetch(target: Path) -> None:
    from safetensors.numpy import load_file

    from errata_gateway.routing import graph

    target.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=target) as scratch:
        downloads, made = Path(scratch, "downloads"), Path(scratch, "made")
        made.mkdir()
        shutil.copyfile(_download(TOKENIZER, downloads), made / TOKENIZER)
        graph.write(load_file(_download(_WEIGHTS, downloads)), made / GRAPH)
        (made / "NOTICE").write_text(_NOTICE)
        # The graph goes last: a folder that has it is complete.
        for path in sorted(made.iterdir(), key=lambda path: path.name == GRAPH):
            path.chmod(0o644)
            path.replace(target / path.name)


def _download(name: str, downloads: Path) -> Path:
    from huggingface_hub import hf_hub_download

    path = Path(hf_hub_download(_REPOSITORY, name, revision=_COMMIT, cache_dir=downloads))
    with path.open("rb") as file:
        if hashlib.file_digest(file, "sha256").hexdigest() != _SHA256[name]:
            raise CannotFetch(f"{name} does not have the pinned checksum")
    return path


def main() -> None:
    target = Path(sys.argv[1]) if sys.argv[1:] else folder()
    try:
        fetch(target)
    except Exception as error:
        cause = " ".join(str(error).split())
        sys.exit(f"cannot fetch {_REPOSITORY} into {target}: {cause}")


if __name__ == "__main__":
    main()
