"""Base traffic on llama-server with many shards loaded, against none.

    python benchmarks/shards.py [--adapters 1250] [--json FILE]

Both engines run at once, behind Errata's own arguments and sidecar, and take turns to get the same
requests. The adapters are seeded noise in the shape of trained ones.
"""

import argparse
import asyncio
import json
import secrets
import statistics
import sys
import tempfile
import time
from contextlib import AsyncExitStack
from pathlib import Path

import aiohttp
import gguf
import numpy as np
import psutil

from errata import data
from errata.engines.sidecar import Client
from errata.engines.state import EngineFiles, EngineSpec
from errata.resources import Runtime
from errata.steps import PrepareTask
from errata.store import ADAPTER_GGUF, BASE_GGUF, Store, sha256
from errata_cli import programs
from errata_cli.local.engines.standalone import running

MODEL = "hf://HuggingFaceTB/SmolLM2-360M-Instruct"
TARGET = 0.9


def seed_adapters(store: Store, fingerprint: str, count: int, rank: int) -> list[str]:
    """On the last block's `down_proj`."""
    base = gguf.GGUFReader(store.path("bases", fingerprint) / BASE_GGUF)
    projections = [each for each in base.tensors if each.name.endswith("ffn_down.weight")]
    last = max(projections, key=lambda each: int(each.name.split(".")[1]))
    inputs, outputs = map(int, last.shape)
    architecture = base.fields["general.architecture"].contents()
    random, digests = np.random.default_rng(0), []
    for _ in range(count):
        (staged := store.scratch("seed")).mkdir(parents=True)
        writer = gguf.GGUFWriter(staged / ADAPTER_GGUF, architecture)
        writer.add_type(gguf.GGUFType.ADAPTER)
        writer.add_string(gguf.Keys.Adapter.TYPE, "lora")
        writer.add_float32(gguf.Keys.Adapter.LORA_ALPHA, rank)
        for side, shape in ("a", (rank, inputs)), ("b", (outputs, rank)):
            writer.add_tensor(f"{last.name}.lora_{side}", random.random(shape, np.float32) - 0.5)
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_tensors_to_file()
        writer.close()
        config = {"base_model_name_or_path": fingerprint}
        (staged / "adapter_config.json").write_text(json.dumps(config))
        digests.append(sha256(staged / ADAPTER_GGUF))
        store.publish(staged, "adapters", digests[-1])
    return digests


class Side:
    """One of the two engines."""

    def __init__(self, client: Client, process: psutil.Process, start_seconds: float) -> None:
        self.client, self.process, self.start_seconds = client, process, start_seconds
        self.rates: list[float] = []
        self.cpu_rates: list[float] = []

    async def ask(self, question: str, tokens: int, digest: str | None = None) -> dict:
        messages = [{"role": "user", "content": question}]
        body = {"messages": messages, "temperature": 0, "max_tokens": tokens, "ignore_eos": True}
        async with await self.client.chat(json.dumps(body).encode(), digest) as response:
            response.raise_for_status()
            return await response.json()

    async def says(self, question: str, digest: str | None = None) -> str:
        return (await self.ask(question, 8, digest))["choices"][0]["message"]["content"]

    async def round(self, questions: list[str], tokens: int) -> None:
        started, spent = time.perf_counter(), self._cpu()
        replies = await asyncio.gather(*(self.ask(each, tokens) for each in questions))
        made = sum(reply["usage"]["completion_tokens"] for reply in replies)
        self.rates.append(made / (time.perf_counter() - started))
        self.cpu_rates.append(made / (self._cpu() - spent))

    def _cpu(self) -> float:
        """The engine's and the sidecar's."""
        return sum(self.process.cpu_times()[:2]) + time.process_time()

    def figures(self) -> dict[str, float]:
        return {
            "tokens_per_second": round(statistics.median(self.rates), 2),
            "tokens_per_cpu_second": round(statistics.median(self.cpu_rates), 2),
            "start_seconds": round(self.start_seconds, 2),
            "memory_mib": self.process.memory_info().rss >> 20,
        }


async def measure(root: Path, fingerprint: str, digests: list[str], options) -> dict:
    key, sides = secrets.token_urlsafe(), []
    questions = [each["question"] for each in data.load("controls")]
    async with AsyncExitStack() as stack:
        session = await stack.enter_async_context(aiohttp.ClientSession())
        for adapters in [], digests:
            files = EngineFiles(fingerprint=fingerprint, adapters=adapters)
            started, others = time.perf_counter(), set(psutil.Process().children())
            engine = running(root, "chat", EngineSpec(files=files, runtime=Runtime()), key)
            url = await stack.enter_async_context(engine)
            (process,) = set(psutil.Process().children()) - others
            sides.append(Side(Client(session, url, key), process, time.perf_counter() - started))
        none, many = sides
        plain = await none.says(questions[0])
        assert await many.says(questions[0]) == plain, "The adapters change the base's reply."
        assert await many.says(questions[0], digests[-1]) != plain, "The last adapter is not on."
        for number in range(options.rounds):
            batch = [questions[(number + n) % len(questions)] for n in range(options.clients)]
            for side in sides if number % 2 else reversed(sides):
                await side.round(batch, options.tokens)
        return {
            "none": none.figures(),
            "many": many.figures(),
            "ratio": _ratio(many.rates, none.rates),
            "cpu_ratio": _ratio(many.cpu_rates, none.cpu_rates),
        }


def _ratio(ours: list[float], theirs: list[float]) -> float:
    """The median over the rounds, each of which has both sides within seconds of each other."""
    return round(statistics.median(a / b for a, b in zip(ours, theirs, strict=True)), 3)


def _base(store: Store, options) -> str:
    if options.base:
        linked = store.path("bases", options.base.resolve().name)
        linked.parent.mkdir(parents=True)
        linked.symlink_to(options.base.resolve())
        return linked.name
    from errata_trainer.steps.prepare import prepare

    (scratch := store.scratch("prepare")).mkdir(parents=True)
    return prepare(PrepareTask(uri=options.model), store, scratch).base.fingerprint


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--model", default=MODEL)
    parser.add_argument("--base", type=Path, help="a store's bases/FINGERPRINT, to skip preparing")
    parser.add_argument("--adapters", type=int, default=1250, help="two for each of 625 shards")
    parser.add_argument("--rank", type=int, default=60)
    parser.add_argument("--rounds", type=int, default=8)
    parser.add_argument("--clients", type=int, default=4)
    parser.add_argument("--tokens", type=int, default=32)
    parser.add_argument("--json", type=Path)
    options = parser.parse_args()

    with tempfile.TemporaryDirectory() as directory:
        store = Store(Path(directory), "chat")
        fingerprint = _base(store, options)
        digests = seed_adapters(store, fingerprint, options.adapters, options.rank)
        found = asyncio.run(measure(Path(directory), fingerprint, digests, options))
    settings = ("adapters", "rank", "rounds", "clients", "tokens")
    found |= {name: getattr(options, name) for name in settings}
    found |= {"program": str(programs.llama_server()), "target": TARGET}
    for name, count in ("none", 0), ("many", options.adapters):
        print(
            "{count:>6} adapters: {tokens_per_second} tokens/s, ready in {start_seconds} s, "
            "{memory_mib} MiB".format(count=count, **found[name])
        )
    print(f"Throughput ratio: {found['ratio']:.1%} (target {TARGET:.0%})")
    print(f"By processor time: {found['cpu_ratio']:.1%}")
    print(json.dumps(found))
    if options.json:
        options.json.write_text(json.dumps(found, indent=2))
    return 0


if __name__ == "__main__":
    sys.exit(main())
