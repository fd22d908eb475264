"""llama.cpp's own files and tools: vocabularies, templates, the converter and llama-quantize."""

import subprocess
import sys
import tarfile
import tempfile
from collections.abc import Callable
from pathlib import Path

from filelock import FileLock
from huggingface_hub import snapshot_download

from errata.cache import cache_directory
from errata_cli import native, programs

_KEPT = ("models/", "gguf-py/gguf/", "conversion/", "convert_hf_to_gguf.py")
# One process for all, because the imports take longer than a tiny model.
_CONVERT = """
import sys
import convert_hf_to_gguf
from conversion.base import TextModel

def no_tokenizer_model(self):
    raise FileNotFoundError  # As it would, had it the sentencepiece package to import first.

TextModel._set_vocab_sentencepiece = no_tokenizer_model
for source, target in zip(*[iter(sys.argv[1:])] * 2):
    sys.argv[1:] = [source, "--outfile", target, "--outtype", "f16"]
    convert_hf_to_gguf.main()
"""


def cached(name: str, make: Callable[[Path], Path]) -> Path:
    """What `make` leaves in a scratch directory, made once on this machine."""
    target = cache_directory() / "oracles" / name
    target.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{target}.lock"):
        if not target.exists():
            with tempfile.TemporaryDirectory(dir=target.parent) as scratch:
                make(Path(scratch)).rename(target)
    return target


def source_directory() -> Path:
    return cached(f"llama.cpp-{native.SHA256[:16]}", _fetch)


def _fetch(scratch: Path) -> Path:
    kept = tuple(native.INSIDE + start for start in _KEPT)
    with tarfile.open(native.download(scratch)) as archive:
        members = (member for member in archive if member.name.startswith(kept))
        archive.extractall(scratch, members, filter="data")
    return scratch / native.INSIDE


def convert(targets: dict[Path, Path]) -> None:
    """Each checkpoint to its F16 file."""
    paths = [path for pair in targets.items() for path in pair]
    _run([sys.executable, "-c", _CONVERT, *paths], source_directory())


def quantise(source: Path, target: Path, kind: str) -> Path:
    tool("llama-quantize", "--allow-requantize", source, target, kind, "2")
    return target


def tool(name: str, *arguments: object) -> None:
    _run([programs.install(programs.LLAMA_CPP) / name, *arguments])


def _run(command: list, directory: Path | None = None) -> None:
    done = subprocess.run(command, cwd=directory, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0, done.stderr[-3000:]


def converted(repository: str) -> Path:
    """The F16 file of a model on the hub. Read-only."""

    def make(scratch: Path) -> Path:
        files = ["*.json", "*.safetensors", "*.txt", "*.jinja"]
        convert({Path(snapshot_download(repository, allow_patterns=files)): scratch / "f16.gguf"})
        return scratch / "f16.gguf"

    return cached(f"{repository.partition('/')[2]}-F16.gguf", make)
