"""Measure the router: rewordings routed, false routes, time and memory.

    python benchmarks/routing.py accuracy FILE.jsonl... [--skip N] [--background FILE.jsonl]
    python benchmarks/routing.py crossed FILE.jsonl
    python benchmarks/routing.py speed FILE.jsonl --unrelated FILE.jsonl

Rows have `question`, and may have `answer`, `paraphrases` and `near_misses`. Only `question`
becomes a scope.
"""

import argparse
import asyncio
import re
import resource
import statistics
import time
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from rows import Row, read, share

from errata.ledgers import Route
from errata.text import normalise
from errata_cli.route import accepted
from errata_gateway.routing import Checker, Router, fetch


def routes(rows: Iterable[Row]) -> list[Route]:
    return [
        accepted(f"row-{at}", row["question"], row.get("answer") or f"answer {at}")
        for at, row in enumerate(rows)
    ]


async def accuracy(path: Path, options: argparse.Namespace, checker: Checker) -> None:
    every = read(path)
    rows = every[options.skip :][: options.scopes]
    background = read(options.background) if options.background else []
    loaded = rows + background[: options.scopes - len(rows)]
    router = Router(checker)
    router.update(routes(loaded))
    await router.indexed()

    # Each question with the scope that it should get, or None.
    cases = [(each, row["question"]) for row in rows for each in row.get("paraphrases", ())]
    rewordings = len(cases)
    others = [miss["question"] for row in rows for miss in row.get("near_misses", ())]
    others += [row["question"] for row in every[options.skip + options.scopes :]]
    others += [row["question"] for row in read(options.unrelated)] if options.unrelated else []
    # A near miss of one row may be the very question of another.
    scopes = {normalise(row["question"]) for row in loaded}
    cases += [(each, None) for each in others if normalise(each) not in scopes]

    routed: Counter[str] = Counter()
    missed: Counter[str] = Counter()
    false = []
    for question, wanted in cases:
        decision = await router.decide(question, (), False)
        got = decision.route.repair.question if decision.route else None
        if got and normalise(got) != normalise(wanted or ""):
            false.append(f"    {question}  ->  {got}")
        elif wanted:
            (routed if got else missed)[decision.reason] += 1
    print(f"{path.name}: rows {options.skip + 1}-{options.skip + len(rows)}, {len(loaded)} scopes")
    print(f"  rewordings routed  {share(routed.total(), rewordings)}, {routed['exact']} exactly")
    print(f"  not routed         {dict(missed.most_common())}")
    print(f"  false routes       {share(len(false), len(cases) - rewordings)}", *false, sep="\n")


async def crossed(path: Path, options: argparse.Namespace, checker: Checker) -> None:
    """Each row alone is the scope, so no other can hide a false route by making it ambiguous."""
    rows, asked, false = read(path), 0, []
    router = Router(checker)
    for row, route in zip(rows, routes(rows), strict=True):
        router.update([route])
        await router.indexed()
        for other in (each for each in rows if each is not row):
            for question in other["question"], *other["paraphrases"]:
                asked += 1
                if (await router.decide(question, (), False)).route:
                    false.append(f"    {question}  ->  {row['question']}")
    print(f"{path.name}: {len(rows)} rows, each against the wordings of all others")
    print(f"  false routes       {share(len(false), asked)}", *false, sep="\n")


def peak_megabytes() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024


def copies(rows: list[Row], count: int) -> list[Row]:
    """The rows, then the same again with other names, until there are enough."""

    def renamed(at: int) -> Row:
        turn, row = at // len(rows), rows[at % len(rows)]
        return {"question": re.sub(r"(?<= )[A-Z]\w+", rf"\g<0>{'x' * turn}", row["question"])}

    return [renamed(at) for at in range(count)]


async def timings(router: Router, questions: Iterable[str]) -> dict[str, list[float]]:
    found: dict[str, list[float]] = {}
    for question in questions:
        start = time.perf_counter()
        decision = await router.decide(question, (), False)
        found.setdefault(decision.reason, []).append((time.perf_counter() - start) * 1000)
    return found


async def speed(path: Path, options: argparse.Namespace, checker: Checker) -> None:
    def report(what: str, times: list[float]) -> None:
        median, tail = statistics.median(times), statistics.quantiles(times, n=100)[-1]
        print(f"  {what:18} median {median:.2f} ms, p99 {tail:.2f} ms, of {len(times)}")

    def update(what: str, new: list[Route]) -> None:
        start = time.perf_counter()
        router.update(new)
        print(f"  {what:18} {(time.perf_counter() - start) * 1000:.0f} ms")

    rows = read(path)
    held = routes(copies(rows, options.scopes))
    router = Router(checker)
    print(f"{path.name}: {len(held)} scopes")
    update("first update", held[:-1])
    start = time.perf_counter()
    await router.indexed()
    print(f"  {'indexed after':18} {time.perf_counter() - start:.1f} s")
    update("one more route", [Route(r.repair, r.revision, r.shard, r.digest) for r in held])

    unrelated = [row["question"] for row in read(options.unrelated)]
    report("unrelated", [t for each in (await timings(router, unrelated)).values() for t in each])
    reworded = await timings(router, (each for row in rows for each in row["paraphrases"]))
    report("same-fact check", reworded["reworded"] + reworded.get("other-fact", []))
    print(f"  {'peak memory':18} {peak_megabytes()} MB")
    for turn in range(2):
        numbers = range(turn * options.requests // 2, (turn + 1) * options.requests // 2)
        letters = (str(at).translate(str.maketrans("0123456789", "abcdefghij")) for at in numbers)
        await timings(router, (f"{each} {unrelated[len(each)]}" for each in letters))
        print(f"  {'peak memory':18} {peak_megabytes()} MB after {numbers.stop} new questions")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    measures = parser.add_subparsers(required=True)
    command = measures.add_parser("crossed")
    command.set_defaults(measure=crossed)
    command.add_argument("files", type=Path, nargs="+")
    for measure, scopes in (accuracy, 1000), (speed, 10_000):
        command = measures.add_parser(measure.__name__)
        command.set_defaults(measure=measure)
        command.add_argument("files", type=Path, nargs="+")
        command.add_argument("--scopes", type=int, default=scopes)
        command.add_argument(
            "--unrelated", type=Path, required=measure is speed, help="rows that match no scope"
        )
        if measure is accuracy:
            command.add_argument("--skip", type=int, default=0, help="leave out the first rows")
            command.add_argument("--background", type=Path, help="rows that fill up the scopes")
        else:
            command.add_argument("--requests", type=int, default=100_000)
    options = parser.parse_args()
    checker = Checker.load(fetch.ensure(), timeout=60)
    for path in options.files:
        asyncio.run(options.measure(path, options, checker))


if __name__ == "__main__":
    main()
