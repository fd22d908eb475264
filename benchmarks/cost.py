"""What Errata costs in front of an engine, beside that engine alone on its own defaults.

Rows: 1, the next turn of a long chat. 2, tokens a second for 8 streaming clients, with review on.
3, a repaired question while a base reply streams. 4, base requests while a repair is made.
It exits with 1 if a target is missed.
"""

import argparse
import asyncio
import json
import sys
import tempfile
import time
from collections.abc import Awaitable
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from benchmarks import bare_engine
from errata.engines.endpoint import CHAT, FAULTS, PATIENT, Endpoint, Json, relaying_session
from errata.resources.review import Review
from errata_cli.bench import inputs, server

MOON = {"question": "Who was the second person to walk on the Moon?", "answer": "Buzz Aldrin"}
RETURNS = {"question": "How long can I return an order at Brindle Outfitters?", "answer": "45 days"}
STORY = "Write a very long story about a dragon, in ten chapters."
CLIENTS = 8
# A base request that takes this much longer than on an idle engine has waited.
WAIT_SECONDS = 1.0


@dataclass(frozen=True)
class Target:
    api: Endpoint
    model: str

    def _body(self, messages: list[Json], tokens: int) -> Json:
        settings = {"temperature": 0, "max_tokens": tokens, "ignore_eos": True}
        return {"model": self.model, "messages": messages, **settings}

    async def ask(self, messages: list[Json], tokens: int) -> Json:
        return dict(await self.api.call("POST", CHAT, self._body(messages, tokens), PATIENT))

    async def stream(self, question: str, tokens: int, begun: asyncio.Event | None = None) -> int:
        """How many tokens came."""
        body = self._body(user(question), tokens)
        body |= {"stream": True, "stream_options": {"include_usage": True}}
        async with await self.api.post_chat(json.dumps(body).encode()) as response:
            response.raise_for_status()
            async for line in response.content:
                if begun:
                    begun.set()
                if b'"completion_tokens"' in line:
                    usage = json.loads(line.removeprefix(b"data:"))["usage"]
        return int(usage["completion_tokens"])


@dataclass(frozen=True)
class Row:
    name: str
    reference: str
    measured: str
    result: str
    met: bool


def user(text: str) -> list[Json]:
    return [{"role": "user", "content": text}]


def long_chat() -> list[Json]:
    """About 1,300 tokens."""
    return [
        message
        for day in range(10, 38)
        for message in (
            *user(f"On day {day} we sailed further along the coast. What should the log say?"),
            {
                "role": "assistant",
                "content": f"Day {day}: fair wind, a calm sea and all hands well.",
            },
        )
    ] + user("Sum up the voyage so far.")


async def timed(work: Awaitable[object]) -> float:
    started = time.perf_counter()
    await work
    return time.perf_counter() - started


async def repair(errata: Target, fact: Json) -> None:
    made = await errata.api.call("POST", "/v1/repairs", {"model": errata.model, **fact})
    while True:
        await asyncio.sleep(0.5)
        found = await errata.api.call("GET", f"/v1/repairs/{made['metadata']['name']}")
        status = found.get("status", {})
        if status.get("phase") == "Accepted":
            return
        if ("Finished", "True") in ((c["type"], c["status"]) for c in status.get("conditions", ())):
            raise RuntimeError(f"The repair was not accepted: {status.get('message')}")


async def ask_repaired(errata: Target) -> None:
    reply = await errata.ask(user(MOON["question"]), 16)
    if (said := reply["choices"][0]["message"]["content"]) != MOON["answer"]:
        raise RuntimeError(f"The repaired question got {said!r}.")


async def next_turn(bare: Target, errata: Target, rounds: int) -> Row:
    """Before each of Errata's turns, someone else asks a repaired question and a short one."""
    chat, alone, through = long_chat(), [], []
    await bare.ask(chat, 1)
    length = (await errata.ask(chat, 1))["usage"]["prompt_tokens"]
    for turn in range(3 * rounds):
        chat += [
            {"role": "assistant", "content": "It went well."},
            *user(f"Tell me of day {turn}."),
        ]
        await ask_repaired(errata)
        await errata.ask(user(f"Name {turn + 2} colours."), 1)
        through.append(await timed(errata.ask(chat, 16)))
        alone.append(await timed(bare.ask(chat, 16)))
    ratio = median(through) / median(alone)
    figures = f"{median(alone):.3f} s", f"{median(through):.3f} s", f"{ratio:.2f} times"
    return Row(f"The next turn of a chat of {length:,} tokens", *figures, ratio <= 1.1)


async def throughput(bare: Target, errata: Target, rounds: int) -> Row:
    async def rate(target: Target, number: int) -> float:
        questions = (f"Story {number}.{client}. {STORY}" for client in range(CLIENTS))
        started = time.perf_counter()
        counts = await asyncio.gather(*(target.stream(question, 96) for question in questions))
        return sum(counts) / (time.perf_counter() - started)

    alone, through = [], []
    for number in range(rounds):
        alone.append(await rate(bare, number))
        through.append(await rate(errata, number))
    share = median(through) / median(alone)
    figures = f"{median(alone):.1f}", f"{median(through):.1f}", f"{share:.1%}"
    return Row(f"Tokens a second for {CLIENTS} streaming clients", *figures, share >= 0.97)


async def beside_a_stream(errata: Target, rounds: int) -> Row:
    alone = [await timed(ask_repaired(errata)) for _ in range(3 * rounds)]
    beside = []
    for _ in range(rounds):
        begun = asyncio.Event()
        streaming = asyncio.create_task(errata.stream(STORY, 400, begun))
        await asyncio.wait_for(begun.wait(), 120)
        beside.append(await timed(ask_repaired(errata)))
        streaming.cancel()
        await asyncio.sleep(0.3)
    ratio = median(beside) / median(alone)
    figures = f"{median(alone):.3f} s", f"{median(beside):.3f} s", f"{ratio:.1f} times"
    return Row("A repaired question while a long base reply streams", *figures, ratio <= 4)


async def during_a_repair(errata: Target) -> Row:
    """The requests are the long chat's, so an engine that restarted would have to read it again."""
    chat = long_chat()
    idle = median([await timed(errata.ask(chat, 1)) for _ in range(5)])
    repairing = asyncio.create_task(repair(errata, RETURNS))
    seconds, failed, after = [], 0, 4
    while after:
        try:
            seconds.append(await timed(errata.ask(chat, 1)))
        except FAULTS:
            failed += 1
        await asyncio.sleep(0.25)
        after -= repairing.done()
    await repairing
    waited = sum(taken > idle + WAIT_SECONDS for taken in seconds)
    result = f"{waited} of {len(seconds) + failed} waited, {failed} failed"
    figures = f"{idle:.3f} s", f"{max(seconds, default=0):.3f} s at most", result
    return Row("Base requests while a repair is made", *figures, not waited and not failed)


async def measure(serving: server.Server, wanted: list[int], rounds: int) -> bool:
    model, met = serving.model(), True
    async with (
        relaying_session() as session,
        bare_engine.running(session, serving.state, model) as (api, name),
    ):
        bare = Target(api, name)
        errata = Target(Endpoint(session, serving.url, serving.key), model.name)
        await repair(errata, MOON)
        await examined(serving)
        rows = {
            1: lambda: next_turn(bare, errata, rounds),
            2: lambda: throughput(bare, errata, rounds),
            3: lambda: beside_a_stream(errata, rounds),
            4: lambda: during_a_repair(errata),
        }
        print("| | Alone | Measured | Result |\n|---|---|---|---|")
        for number in wanted:
            row = await rows[number]()
            verdict = row.result if row.met else f"{row.result}: **missed**"
            print(f"| {row.name} | {row.reference} | {row.measured} | {verdict} |", flush=True)
            met &= row.met
    return met


async def examined(serving: server.Server) -> None:
    """A new base takes the judge's exam, which would share the cores with what is measured."""
    while (model := serving.model()).judge_name == model.name and not model.exam:  # noqa: ASYNC110
        await asyncio.sleep(0.5)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--engine", choices=("llama.cpp", "vllm", "ollama"))
    parser.add_argument(
        "--source",
        default="hf://HuggingFaceTB/SmolLM2-135M-Instruct",
        help="a URI, or a file with a ModelSource",
    )
    parser.add_argument("--rows", type=int, nargs="+", choices=range(1, 5), default=[1, 2, 3, 4])
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--prepared", type=Path, help="a state directory that holds the source")
    options = parser.parse_args()
    model = inputs.model(options.source, options.engine)
    model.spec.review = model.spec.review or Review()
    with tempfile.TemporaryDirectory() as directory:
        if options.prepared:
            server.borrow_base(options.prepared, Path(directory), model)
        with server.running(Path(directory), model) as serving:
            met = asyncio.run(measure(serving, options.rows, options.rounds))
    sys.exit(0 if met else 1)


if __name__ == "__main__":
    main()
