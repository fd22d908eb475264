"""Time Errata's train step and Adaptible 1.0.0a3's trainer on the same facts, one at a time.

    python benchmarks/peer.py ROWS.jsonl

A row holds `question`, `answer` and `paraphrases`. Adaptible is installed from PyPI into the user's
cache, and used for nothing else. Every time runs from the checkpoint on disk to an adapter on disk:

- as a process: a new Python with its imports, as Adaptible's controller and a Job start theirs;
- without imports: Errata's step in a child of a process that has imported it, as in local mode,
  and Adaptible's process less one that only imports its libraries.

Errata's prepare step runs once for a model and is reported apart. Its adapters are then checked on
llama-server. Adaptible's are not checked.
"""

import argparse
import asyncio
import json
import multiprocessing
import os
import statistics
import subprocess
import sys
import tempfile
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from rows import Fact, read

from errata.cache import cache_directory
from errata.repair import wordings
from errata.steps import PrepareTask, Step, Task, Trained, TrainTask
from errata.store import CHECKPOINT, Store

VERSION = "1.0.0a3"
_MODEL = "benchmark"
_IMPORTS = "import adaptible.wrap.train, peft; from transformers import AutoModelForCausalLM"


def install() -> Path:
    """Without its dependencies: the trainer needs only libraries that Errata's has too."""
    target = cache_directory() / "peer" / f"adaptible-{VERSION}"
    if not target.exists():
        target.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=target.parent) as directory:
            staged = Path(directory, "packages")
            pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps"]
            subprocess.run([*pip, "--target", staged, f"adaptible=={VERSION}"], check=True)
            if not target.exists():
                staged.rename(target)
    return target


def seconds(checkpoint: Path, question: str, answer: str) -> float:
    """How long Adaptible's trainer takes on one fact, as the process that its controller starts.

    That passes the question and two rewordings by the model. Two of Errata's stand in for them.
    """
    repair = Fact(question, answer).repair
    asked = [[{"role": "user", "content": text}] for _, text in wordings.prompts(repair)[:3]]
    with tempfile.TemporaryDirectory() as directory:
        job = {
            "blob": str(checkpoint),
            "out": directory,
            "messages": asked[0],
            "target": answer,
            "examples": [{"messages": messages, "target": answer} for messages in asked[1:]],
        }
        (file := Path(directory, "job.json")).write_text(json.dumps(job))
        return _python("-m", "adaptible.wrap.train", file, PYTHONPATH=str(install()))


def _python(*arguments: str | Path, **variables: str) -> float:
    command, started = [sys.executable, *arguments], time.monotonic()
    done = subprocess.run(command, env=os.environ | variables, capture_output=True, text=True)
    if done.returncode:
        raise SystemExit(f"{' '.join(map(str, command))} failed:\n{done.stderr[-2000:]}")
    return time.monotonic() - started


def _step(root: Path, task: Task, *, forked: bool = False) -> tuple[float, Any]:
    """Its seconds and its output."""
    from errata_trainer.__main__ import run

    store, name, now = Store(root, _MODEL), f"peer-{os.urandom(4).hex()}", datetime.now(UTC)
    step = Step(name=name, started_at=now, deadline=now + timedelta(hours=1), task=task)
    store.write_step(step)
    if forked:
        child = multiprocessing.get_context("fork").Process(target=run, args=(step, store))
        started = time.monotonic()
        child.start()
        child.join()
        taken = time.monotonic() - started
    else:
        taken = _python("-m", "errata_trainer", root, _MODEL, step.name)
    result = store.read_result(step.name)
    store.remove("steps", step.name)
    if result is None or result.output is None:
        raise SystemExit(f"The {task.kind} step failed: {result and result.failure}")
    if isinstance(result.output, Trained) and not forked:
        # Or the next run would find it there, and skip publishing.
        store.remove("adapters", result.output.adapter.digest)
    return taken, result.output


def compare(root: Path, source: str, rows: list[dict[str, Any]]) -> dict[str, Any]:
    # Here, so that `seconds` alone needs no torch.
    from training_quality import Shard, examine

    import errata_trainer.steps.train  # noqa: F401
    from errata_trainer.ahead import load_base

    preparing, prepared = _step(root, PrepareTask(uri=source))
    fingerprint = prepared.base.fingerprint
    checkpoint = Store(root, _MODEL).path("bases", fingerprint) / CHECKPOINT
    load_base(checkpoint)
    times, shards = [], []
    for row in rows:
        fact = Fact(row["question"], row["answer"], row["paraphrases"])
        task = TrainTask(fingerprint=fingerprint, lessons=[wordings.lesson(fact.repair)])
        process, _ = _step(root, task)
        forked, trained = _step(root, task, forked=True)
        peer = seconds(checkpoint, fact.question, fact.answer)
        imports = _python("-c", _IMPORTS, PYTHONPATH=str(install()))
        times.append((peer, process, peer - imports, forked))
        shards.append(Shard("1", [fact], trained.adapter.digest))
    results = asyncio.run(examine(root, _MODEL, fingerprint, shards))
    peer, process, bare, forked = map(statistics.median, zip(*times, strict=True))
    return {
        "facts": len(rows),
        "learned": sum(all(result["Flagged"]) for result in results),
        "keptEveryControl": sum(all(result["Controls kept"]) for result in results),
        "prepareSeconds": round(preparing, 1),
        "asProcess": _ratio(peer, process),
        "withoutImports": _ratio(bare, forked),
    }


def _ratio(peer: float, errata: float) -> dict[str, float]:
    return {"peer": round(peer, 2), "errata": round(errata, 2), "ratio": round(peer / errata, 1)}


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("rows", type=Path)
    add("--source", default="hf://HuggingFaceTB/SmolLM2-360M-Instruct")
    add("--store", type=Path, help="keep the prepared base here, for the next run")
    add("--facts", type=int, default=3)
    add("--skip", type=int, default=0, help="leave out this many rows at the start")
    arguments = parser.parse_args()
    rows = read(arguments.rows)[arguments.skip :][: arguments.facts]
    if not rows:
        parser.error("there are no rows to train on")
    with tempfile.TemporaryDirectory() as directory:
        report = compare((arguments.store or Path(directory)).resolve(), arguments.source, rows)
    print("| Median seconds | Adaptible | Errata | Times faster |\n|---|---|---|---|")
    for label, key in ("As a process", "asProcess"), ("Without imports", "withoutImports"):
        print("| {} | {peer} | {errata} | {ratio} |".format(label, **report[key]))
    print(f"\n{json.dumps(report)}")


if __name__ == "__main__":
    main()
