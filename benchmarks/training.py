"""Measure what adapters learn and spare, by free generation on llama-server, and how fast.

    python benchmarks/training.py ROWS.jsonl [MORE.jsonl ...]

A row holds `question`, `answer`, `paraphrases`, which are never trained on, and `near_misses`.
Shards take the files' rows in turn. Time is compared with plain PEFT training on the same examples.
"""

import argparse
import asyncio
import os
import statistics
import tempfile
import time
from collections.abc import Iterator, Sequence
from itertools import chain, zip_longest
from pathlib import Path

import torch
from rows import Fact, read
from training_baseline import plain_peft
from training_quality import COLUMNS, Shard, examine

from errata.repair import wordings
from errata.steps import PrepareTask, TrainTask
from errata.store import CHECKPOINT, Store
from errata_trainer.steps.prepare import prepare
from errata_trainer.steps.train import train


def read_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("rows", type=Path, nargs="+")
    add("--source", default="hf://HuggingFaceTB/SmolLM2-360M-Instruct")
    add("--store", type=Path, help="keep the prepared base here, for the next run")
    add("--shards", nargs="*", default=["1x3", "4x1", "16x1"], metavar="FACTSxCOUNT")
    add("--twins", type=int, default=8, metavar="PAIRS", help="a shard of look-alike questions")
    add("--skip", type=int, default=0, help="leave out this many rows at the start")
    add("--sentences", type=int, default=4, metavar="N", help="every Nth answer is a sentence")
    add("--peft-up-to", type=int, default=1, metavar="FACTS", help="the largest shard for PEFT")
    add("--no-engine", action="store_true", help="measure time alone")
    return parser.parse_args()


def read_facts(paths: Sequence[Path], sentences: int) -> Iterator[Fact]:
    rows = filter(None, chain.from_iterable(zip_longest(*map(read, paths))))
    for number, row in enumerate(rows, start=1):
        answer = row["answer"]
        if sentences and number % sentences == 0:
            answer = _SENTENCES[number // sentences % len(_SENTENCES)].format(answer)
        yield Fact(row["question"], answer, row["paraphrases"], row["near_misses"][0]["question"])


# They share words with each other and with ordinary replies, which is what makes sentences hard.
_SENTENCES = (
    "The answer is {}, according to the latest records.",
    "It is {}, although older sources often say otherwise.",
    "The most recent edition of the handbook gives {} for this.",
)


def measure(arguments: argparse.Namespace, root: Path, scratch: Path) -> None:
    store = Store(root, "benchmark")
    kept, started = store.names("bases"), time.monotonic()
    fingerprint = prepare(PrepareTask(uri=arguments.source), store, scratch).base.fingerprint
    note = " (already in the store)" if fingerprint in kept else ""
    print(f"prepare: {time.monotonic() - started:.1f} s{note}", flush=True)

    facts = list(read_facts(arguments.rows, arguments.sentences))[arguments.skip :]
    shards: list[Shard] = []
    for size, count in (map(int, shape.split("x")) for shape in arguments.shards):
        if size * count > len(facts):
            raise SystemExit(f"{size}x{count} needs more rows than the {len(facts)} given.")
        groups = [facts[start : start + size] for start in range(0, size * count, size)]
        peft = size <= arguments.peft_up_to
        shards += train_shards(str(size), store, fingerprint, groups, scratch, peft=peft)
    if pairs := arguments.twins:
        # Each row beside its own near miss, which is given the answer of a later row.
        twins = [
            Fact(a.near_miss, b.answer) for a, b in zip(facts[:pairs], facts[pairs:], strict=False)
        ]
        groups, label = [facts[:pairs] + twins], f"{pairs} pairs of twins"
        shards += train_shards(label, store, fingerprint, groups, scratch, peft=False)
    if not arguments.no_engine:
        report(shards, asyncio.run(examine(root, "benchmark", fingerprint, shards)))


def train_shards(
    label: str,
    store: Store,
    fingerprint: str,
    groups: list[list[Fact]],
    scratch: Path,
    *,
    peft: bool,
) -> list[Shard]:
    """Print the times of the whole step, from loading the model to publishing the adapter."""
    shards, seconds = [], []
    taught = [[wordings.lesson(fact.repair) for fact in group] for group in groups]
    for group, lessons in zip(groups, taught, strict=True):
        task, started = TrainTask(fingerprint=fingerprint, lessons=lessons), time.monotonic()
        trained = train(task, store, Path(tempfile.mkdtemp(dir=scratch)))
        seconds.append(time.monotonic() - started)
        shards.append(Shard(label, group, trained.adapter.digest))
    figures = trained.figures
    print(
        f"train {label}: median {statistics.median(seconds):.1f} s on {figures.device}; "
        f"the last {seconds[-1]:.1f} s, {figures.updates} updates, rank {figures.rank}, "
        f"{figures.stop_reason}",
        flush=True,
    )
    if peft:
        plain = plain_peft(store.path("bases", fingerprint) / CHECKPOINT, taught[-1])
        print(
            f"  plain PEFT on the last: {plain.seconds:.1f} s, {plain.epochs} epochs, "
            f"{'learned' if plain.learned else 'not learned'}; "
            f"{plain.seconds / seconds[-1]:.1f} times as long",
            flush=True,
        )
    return shards


def report(shards: list[Shard], results: list[dict[str, list[bool]]]) -> None:
    print("\n| Facts |", " | ".join(COLUMNS), "|\n" + "|---" * (len(COLUMNS) + 1) + "|")
    for label in dict.fromkeys(shard.label for shard in shards):
        mine = [r for shard, r in zip(shards, results, strict=True) if shard.label == label]
        cells = [[value for result in mine for value in result[column]] for column in COLUMNS]
        print(f"| {label} |", " | ".join(f"{sum(cell)}/{len(cell)}" for cell in cells), "|")


def main() -> None:
    arguments = read_arguments()
    print(f"{arguments.source}; torch {torch.__version__}, {torch.get_num_threads()} threads")
    if arguments.store:
        arguments.store.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=arguments.store) as directory:
        scratch = Path(directory).resolve()
        measure(arguments, (arguments.store or scratch).resolve(), scratch)
    print(f"\nload average at the end: {os.getloadavg()[1]:.1f} on {os.cpu_count()} cores")


if __name__ == "__main__":
    main()
