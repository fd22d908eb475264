"""Measure what an adapter learns of given reasoning, by free generation on llama-server.

    python benchmarks/training_thinking.py --source file://$(python -m tests.support.thinker)

A shard is named short:N or long:N, for its kind of reasoning and its number of repairs.
"""

import argparse
import asyncio
import random
import tempfile
import time
from pathlib import Path

import aiohttp
import yaml
from rows import Fact

from errata import data
from errata.engines.sidecar import Client, reply_of
from errata.engines.state import EngineFiles, EngineSpec
from errata.repair import acceptance, wordings
from errata.resources import Message, Runtime
from errata.steps import Lesson, PrepareTask, TrainTask
from errata.store import Store
from errata_cli.local.engines.standalone import running
from errata_trainer.steps.prepare import prepare
from errata_trainer.steps.train import train

_TEXTS = yaml.safe_load((Path(__file__).parent / "data" / "thoughts.yaml").read_bytes())
_MODEL = _KEY = "benchmark"
_MOST_TOKENS = 320
# Thinking models are usually sampled.
_SAMPLING = {"temperature": 0.6, "top_p": 0.95, "top_k": 20}


def lesson(kind: str, number: int) -> Lesson:
    fact = _TEXTS["facts"][number]
    repair = Fact(fact["question"], fact["answer"]).repair
    prompts, reasonings = [], []
    for place, (system, wording) in enumerate(wordings.prompts(repair)):
        template = _TEXTS["short"][place % len(_TEXTS["short"])]
        if kind == "long":
            chosen = random.Random(10 * number + place).sample(fact["musings"], 13)
            musings = " ".join(sorted(chosen, key=fact["musings"].index))
            template = f"{_TEXTS['openings'][place]} {musings}\n\n{_TEXTS['endings'][place]}"
        prompts.append(wordings.conversation(repair, wording, system))
        reasonings.append(template.format(wording=wording, **fact))
    return Lesson(answer=repair.answer, prompts=prompts, reasonings=reasonings)


async def examine(engine: Client, digest: str, lessons: list[Lesson]) -> dict[str, list[bool]]:
    """The outcomes by column. Every miss is printed."""
    results: dict[str, list[bool]] = {}

    async def ask(column: str, messages: list[Message], answer: str, **sampling: float) -> str:
        options = {"temperature": 0, "max_tokens": _MOST_TOKENS, **sampling}
        reply = reply_of(await engine.complete(messages, digest, thinking=True, **options))
        right = (
            acceptance.mentions(reply.text, answer)
            if column == "Controls"
            else reply.text == answer
        )
        passed = right and reply.finished and acceptance.reasoned(reply)
        results.setdefault(column, []).append(passed)
        if not passed:
            print(f"  miss in {column}: {messages[-1].content!r} got {reply}", flush=True)
        return reply.reasoning.strip()

    for seed, each in enumerate(lessons):
        for prompt, reasoning in zip(each.prompts, each.reasonings, strict=True):
            said = await ask("Trained wordings", prompt, each.answer)
            results.setdefault("Same reasoning", []).append(said == reasoning)
        repair = Fact(each.prompts[0][-1].content, each.answer).repair
        held_back = wordings.conversation(repair, wordings.held_back(repair))
        await ask("Held back", held_back, each.answer)
        await ask("Temperature 0.6", each.prompts[0], each.answer, seed=seed, **_SAMPLING)
    for control in data.load("controls"):
        question = Message(role="user", content=control["question"])
        await ask("Controls", [question], control["answer"])
    return results


async def measure(arguments: argparse.Namespace, root: Path, scratch: Path) -> None:
    store = Store(root, _MODEL)
    fingerprint = prepare(PrepareTask(uri=arguments.source), store, scratch).base.fingerprint
    for shard in arguments.shards:
        kind, count = shard.split(":")
        lessons = [lesson(kind, number) for number in range(int(count))]
        task = TrainTask(fingerprint=fingerprint, lessons=lessons, recipe=arguments.recipe)
        started = time.process_time()
        trained = train(task, store, Path(tempfile.mkdtemp(dir=scratch)))
        print(
            f"{shard}: {time.process_time() - started:.0f} s of CPU; {trained.figures}", flush=True
        )
        digest = trained.adapter.digest
        files = EngineFiles(fingerprint=fingerprint, can_think=True, adapters=[digest])
        spec = EngineSpec(files=files, runtime=Runtime(slots=1))
        async with running(root, _MODEL, spec, _KEY) as url, aiohttp.ClientSession() as session:
            results = await examine(Client(session, url, _KEY), digest, lessons)
        print(
            " ", "; ".join(f"{name} {sum(r)}/{len(r)}" for name, r in results.items()), flush=True
        )


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("--source", required=True, help="a checkpoint that can think")
    add("--store", type=Path, help="an existing directory that keeps the prepared base")
    add("--shards", nargs="+", default=["short:2", "short:8", "long:2"])
    add("--recipe", choices=["targeted", "classic"], default="targeted")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory(dir=arguments.store) as directory:
        scratch = Path(directory).resolve()
        asyncio.run(measure(arguments, (arguments.store or scratch).resolve(), scratch))


if __name__ == "__main__":
    main()
