"""Measure the router: rewordings routed, false routes, time and memory.

    python benchmarks/routing.py rows FILE.jsonl... [--rows FIRST:LAST] [--judge URL [--widen]]
    python benchmarks/routing.py pairs pairs.jsonl [--every N] [--judge URL [--widen]]
    python benchmarks/routing.py turns turns.jsonl [--every N] [--judge URL]
    python benchmarks/routing.py languages languages.jsonl
    python benchmarks/routing.py speed FILE.jsonl --unrelated FILE.jsonl

For `rows`, a row has a `question`, and may have an `answer`, `paraphrases` and `near_misses`. Each
of those is a text, or has a `kind` and either a `question` or `messages`. Only `question` becomes a
scope. The scopes of a file are loaded together, or those of each `business` if it names any.
"""

import argparse
import asyncio
import re
import resource
import statistics
import time
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from rows import Row, read, share

from errata.repair.ledgers import Route
from errata.text import normalise
from errata_cli.route import EngineJudge, accepted, examined, patient_checker
from errata_gateway.routing import Checker, Policy, Router
from errata_gateway.routing.conversation import Conversation


@dataclass(frozen=True)
class Case:
    kind: str
    chat: Conversation
    wanted: str | None
    """The question of the repair that it should get."""


Trial = tuple[list[Row], list[Case]]
"""Some repairs, and what is asked while they are loaded."""


def chat_of(asked: str | Row) -> Conversation:
    if isinstance(asked, dict) and "messages" in asked:
        return Conversation(tuple((turn["role"], turn["content"]) for turn in asked["messages"]))
    return Conversation((("user", asked if isinstance(asked, str) else asked["question"]),))


def routes(rows: Iterable[Row]) -> list[Route]:
    return [
        accepted(f"row-{at}", row["question"], row.get("answer") or f"answer {at}")
        for at, row in enumerate(rows)
    ]


def rows(found: list[Row], options: argparse.Namespace) -> Iterator[Trial]:
    groups = defaultdict(list)
    for row in found:
        groups[row.get("business")].append(row)
    for group in groups.values():
        scopes = {normalise(row["question"]) for row in group}
        cases = [
            Case(asked.get("kind", "") if isinstance(asked, dict) else "", chat_of(asked), wanted)
            for row in group
            for field, wanted in (("paraphrases", row["question"]), ("near_misses", None))
            for asked in row.get(field, ())
        ]
        # A near miss of one row may be the very question of another.
        yield (
            group,
            [
                case
                for case in cases
                if case.wanted
                or len(case.chat.turns) > 1
                or normalise(case.chat.turns[0][1]) not in scopes
            ],
        )


def pairs(found: list[Row], options: argparse.Namespace) -> Iterator[Trial]:
    """Half of the groups trained the pair model or set its thresholds. This has the others."""
    for pair in found:
        group = f"{pair['set']}/{pair.get('group', pair['a'])}"
        if zlib.crc32(group.encode()) % 2 != options.tuning_half:
            wanted = pair["a"] if pair["same"] else None
            yield [{"question": pair["a"]}], [Case(pair["set"], chat_of(pair["b"]), wanted)]


def turns(found: list[Row], options: argparse.Namespace) -> Iterator[Trial]:
    for at, row in enumerate(found):
        repair, history = row["rewrite"], row["history"]
        strangers = found[(at + len(found) // 2) % len(found)]["history"]
        asked = [("standalone, on a later turn", history, repair, repair)]
        if normalise(row["question"]) != normalise(repair):
            asked.append(("follow-up", history, row["question"], repair))
            asked.append(("follow-up in another chat", strangers, row["question"], None))
        yield (
            [{"question": repair}],
            [
                Case(
                    kind,
                    chat_of({"messages": [*before, {"role": "user", "content": text}]}),
                    wanted,
                )
                for kind, before, text, wanted in asked
            ],
        )


async def languages(found: list[Row], checker: Checker) -> None:
    """A question in another language than its repair's is not routed, but names that repair."""
    router = Router(checker)
    router.update(routes({"question": row["en"]} for row in found))
    await router.indexed()
    for language in "de", "es", "fr":
        decisions = [(await router.decide(chat_of(row[language])), row["en"]) for row in found]
        routed = sum(bool(decision.route) for decision, _ in decisions)
        named = sum(bool(one.nearest and one.nearest.question == own) for one, own in decisions)
        print(
            f"  {language}: routed {share(routed, len(found))}, nearest {share(named, len(found))}"
        )


async def score(
    trials: Iterable[Trial], checker: Checker, engine: EngineJudge | None, widen: bool
) -> None:
    asked: Counter[tuple[bool, str]] = Counter()
    routed: Counter[tuple[bool, str]] = Counter()
    missed: Counter[str] = Counter()
    false = []
    for repairs, cases in trials:
        router, held = Router(checker), routes(repairs)
        router.update([await engine.widened(route) for route in held] if engine and widen else held)
        await router.indexed()
        for case in cases:
            decision = await router.decide(case.chat, Policy(judge=engine and engine.judge))
            got = decision.route and decision.route.repair.question
            wrong = bool(got) and normalise(got) != normalise(case.wanted or "")
            if wrong:
                false.append(f"    {' / '.join(text for _, text in case.chat.turns)}  ->  {got}")
            asked[bool(case.wanted), case.kind] += 1
            routed[bool(case.wanted), case.kind] += bool(got) and not (wrong and case.wanted)
            missed[str(decision.reason)] += bool(case.wanted and not got)
    for wanted, title in (True, "reached"), (False, "near misses routed"):
        kinds = sorted(key for key in asked if key[0] == wanted)
        print(f"  {title}: {share(sum(map(routed.get, kinds)), sum(map(asked.get, kinds)))}")
        for kind in kinds if len(kinds) > 1 else ():
            print(f"    {kind[1]:28} {share(routed[kind], asked[kind])}")
    print(f"  not reached: {dict((+missed).most_common())}")
    print(f"  false routes: {len(false)}", *false, sep="\n")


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
        decision = await router.decide(chat_of(question))
        found.setdefault(decision.reason, []).append((time.perf_counter() - start) * 1000)
    return found


async def speed(rows: list[Row], options: argparse.Namespace, checker: Checker) -> None:
    def report(what: str, times: list[float]) -> None:
        median, tail = statistics.median(times), statistics.quantiles(times, n=100)[-1]
        print(f"  {what:18} median {median:.2f} ms, p99 {tail:.2f} ms, of {len(times)}")

    def update(what: str, new: list[Route]) -> None:
        start = time.perf_counter()
        router.update(new)
        print(f"  {what:18} {(time.perf_counter() - start) * 1000:.0f} ms")

    held = routes(copies(rows, options.scopes))
    router = Router(checker)
    print(f"  {len(held)} scopes")
    update("first update", held[:-1])
    start = time.perf_counter()
    await router.indexed()
    print(f"  {'indexed after':18} {time.perf_counter() - start:.1f} s")
    update("one more route", [Route(r.repair, r.revision, r.shard, r.digest) for r in held])

    unrelated = [row["question"] for row in read(options.unrelated)]
    report("unrelated", [t for each in (await timings(router, unrelated)).values() for t in each])
    reworded = await timings(router, (each for row in rows for each in row["paraphrases"]))
    report("pair model", reworded["reworded"] + reworded.get("other-fact", []))
    print(f"  {'peak memory':18} {peak_megabytes()} MB")
    for turn in range(2):
        numbers = range(turn * options.requests // 2, (turn + 1) * options.requests // 2)
        letters = (str(at).translate(str.maketrans("0123456789", "abcdefghij")) for at in numbers)
        await timings(router, (f"{each} {unrelated[len(each)]}" for each in letters))
        print(f"  {'peak memory':18} {peak_megabytes()} MB after {numbers.stop} new questions")


async def measure(options: argparse.Namespace, checker: Checker) -> None:
    trials = {"rows": rows, "pairs": pairs, "turns": turns}.get(options.measure)
    async with examined(options.judge) as engine:
        for path in options.files:
            print(path.name)
            found = read(path)[slice(*options.rows)][:: options.every]
            if trials:
                await score(trials(found, options), checker, engine, options.widen)
            elif options.measure == "languages":
                await languages(found, checker)
            else:
                await speed(found, options, checker)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("measure", choices=["rows", "pairs", "turns", "languages", "speed"])
    parser.add_argument("files", type=Path, nargs="+")
    parser.add_argument(
        "--rows",
        type=lambda text: [int(end) for end in text.split(":")],
        default=[None],
        help="a slice, counted from 0",
    )
    parser.add_argument("--every", type=int, default=1, help="take only every Nth row")
    parser.add_argument("--tuning-half", action="store_true", help="pairs: take the other half")
    parser.add_argument("--judge", metavar="URL", help="a llama-server's or vLLM's root")
    parser.add_argument("--widen", action="store_true", help="the judge widens each scope first")
    parser.add_argument("--unrelated", type=Path, help="speed: rows that match no scope")
    parser.add_argument("--scopes", type=int, default=10_000, help="speed")
    parser.add_argument("--requests", type=int, default=100_000, help="speed")
    asyncio.run(measure(parser.parse_args(), patient_checker()))


if __name__ == "__main__":
    main()
