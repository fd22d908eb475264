"""Time the preparing and the training of a repair on a random model of Llama 3.1 8B's shape.

    python -m benchmarks.large_model

It needs no network, and 32 GB of disk. Random weights cannot be validated, so the conversion to
GGUF and the engine's part of a repair are left out. Memory is the GPU's peak if there is one, and
otherwise the peak of the process's anonymous memory, which does not count mapped weights.
"""

import argparse
import re
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import groupby
from pathlib import Path

import torch
from safetensors.torch import save_file

from errata_trainer.checkpoint import INDEX, WEIGHTS, write_json
from errata_trainer.formats.architecture import Architecture
from tests.support.checkpoints import edit_json, randomise, small_language, write_checkpoint
from tests.trainer.bench import FACTS, Bench, lessons

SHAPES = {
    "8b": {"hidden_size": 4096, "intermediate_size": 14_336, "num_attention_heads": 32},
    "70b": {"hidden_size": 8192, "intermediate_size": 28_672, "num_attention_heads": 64},
}
_COMMON = {"vocab_size": 128_256, "num_key_value_heads": 8, "head_dim": 128}


def write(directory: Path, shape: dict[str, int]) -> Path:
    """One block at a time, each to a file of its own."""
    write_checkpoint(directory, "llama", small_language())
    (directory / WEIGHTS).unlink()
    edit_json(directory / "config.json", **shape)
    placed = {}
    shapes = Architecture(directory).shapes
    for number, (_, names) in enumerate(groupby(shapes, lambda name: name.split(".")[:3])):
        tensors = {name: torch.ones(shapes[name], dtype=torch.bfloat16) for name in names}
        for name, tensor in tensors.items():
            randomise(name, tensor)
            placed[name] = f"part-{number}.safetensors"
        save_file(tensors, directory / f"part-{number}.safetensors")
    write_json(directory / INDEX, {"weight_map": placed})
    return directory


@contextmanager
def measured(label: str) -> Iterator[None]:
    done, peak = threading.Event(), 0

    def sample() -> None:
        nonlocal peak
        while not done.wait(0.02):
            status = Path("/proc/self/status").read_text()
            peak = max(peak, 1024 * int(re.findall(r"RssAnon:\s*(\d+)", status)[0]))

    if on_gpu := torch.cuda.is_available():
        torch.cuda.reset_peak_memory_stats()
    else:
        threading.Thread(target=sample, daemon=True).start()
    started = time.monotonic()
    yield
    done.set()
    peak = torch.cuda.max_memory_allocated() if on_gpu else peak
    print(f"{label}: {time.monotonic() - started:.1f} s, {peak / 1e9:.1f} GB", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--shape", choices=SHAPES, default="8b")
    parser.add_argument("--blocks", type=int, default=32, help="the memory does not depend on it")
    arguments = parser.parse_args()
    shape = _COMMON | SHAPES[arguments.shape] | {"num_hidden_layers": arguments.blocks}
    with tempfile.TemporaryDirectory() as directory:
        source = write(Path(directory, "source"), shape)
        with measured("Prepare"):
            bench = Bench.prepare_for_training(source, Path(directory, "store"))
        taught, parent = lessons(FACTS), None
        for count, label in enumerate(("One repair", "The next repair"), 1):
            with measured(label):
                trained = bench.train(taught[:count], parent=parent)
            parent, figures = trained.adapter.digest, trained.figures
            print(f"  on {figures.device}: {figures.stop_reason} after {figures.updates} updates")


if __name__ == "__main__":
    main()
