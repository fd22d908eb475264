"""How often the reader is sure, and how often it is then right.

python -m benchmarks.reading ROWS.jsonl
python -m benchmarks.reading --notes NOTES.jsonl
"""

import argparse
import asyncio
import re
import string
import time
from collections.abc import Awaitable, Callable
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.rows import Row, read, share
from errata.engines.sidecar import Client
from errata.resources import Document, Outcome, Web
from errata.steps import Inquiry
from errata.text import fold
from errata_trainer.asking import Asker, open_session
from errata_trainer.evidence.documents import DocumentSet
from errata_trainer.reading import Found, Reader
from errata_trainer.reading.base import BaseReader
from errata_trainer.reading.found import alike
from errata_trainer.reading.sentences import split
from errata_trainer.steps.evidence import inquire
from tests.trainer.bench import Bench
from tests.trainer.serving import serve

CONTEXT_SIZE = 512
PARTS = ("own", "unrelated", "removed", "documents", "base")

Read = Callable[[str, str], Awaitable[Found | None]]


def normalised(answer: str) -> str:
    """As SQuAD compares answers: without case, punctuation and articles."""
    bare = answer.lower().translate(str.maketrans("", "", string.punctuation))
    return " ".join(re.sub(r"\b(a|an|the)\b", " ", bare).split())


def same(given: str, expected: str) -> bool:
    """Stricter than SQuAD: -5 is not 5."""
    return fold(given).removeprefix("the ") == fold(expected).removeprefix("the ")


def holds(text: str, answer: str) -> bool:
    return bool(normalised(answer)) and f" {normalised(answer)} " in f" {normalised(text)} "


def score(answers: list[tuple[str, str]], asked: int) -> str:
    right = sum(holds(given, gold) or holds(gold, given) for given, gold in answers)
    exact = sum(normalised(given) == normalised(gold) for given, gold in answers)
    given = len(answers)
    return f"sure {share(given, asked)}, right {share(right, given)}, exact {share(exact, given)}"


async def sure_answers(reading: Read, rows: list[Row]) -> list[tuple[str, str]]:
    found = [(await reading(row["question"], row["passage"]), row["answer"]) for row in rows]
    return [(each.answer, gold) for each, gold in found if each and each.sure]


def with_passages(part: str, rows: list[Row], passages: list[str]) -> list[Row]:
    def passage(row: Row) -> str:
        if part == "unrelated":  # A quarter of the file further on, so from another article.
            return passages[(passages.index(row["passage"]) + len(passages) // 4) % len(passages)]
        if part == "removed":
            return "".join(each for each in split(row["passage"]) if row["answer"] not in each)
        return str(row["passage"])

    return [row | {"passage": passage(row)} for row in rows]


def one_half(rows: list[Row], *, tuning: bool) -> list[Row]:
    """The readers were tuned on the first half of the passages."""
    known = list(dict.fromkeys(row["passage"] for row in rows))
    first = set(known[: len(known) // 2])
    return [row for row in rows if (row["passage"] in first) == tuning]


async def passages(reading: Read, part: str, rows: list[Row], every: int) -> None:
    known, asked = list(dict.fromkeys(row["passage"] for row in rows)), rows[::every]
    answers = await sure_answers(reading, with_passages(part, asked, known))
    print(f"{part}: {score(answers, len(asked))}", flush=True)
    if part == "removed":  # The answer may still stand there in other words.
        print(*(f"    {given!r}, for {gold!r}" for given, gold in answers), sep="\n")


async def documents(reader: Reader, rows: list[Row], every: int) -> None:
    async def reading(question: str, text: str) -> Found | None:
        given = [Document(text=text)] if text.strip() else []
        inquiry = Inquiry(name="benchmark", question=question, documents=given)
        found = await inquire(inquiry, reader, DocumentSet, Web())
        return Found(found.answer or "", found.quote or "", found.outcome == Outcome.FOUND)

    print("As an inline document:")
    for part in ("own", "removed"):
        await passages(reading, part, rows, every)


async def notes(reader: Reader, path: Path) -> None:
    rows = read(path)
    await notes_once(reader, rows, f"{path.name}, without the flagged reply", flagged=False)
    if any(row.get("wrong") for row in rows):
        await notes_once(reader, rows, f"{path.name}, with the flagged reply", flagged=True)


async def notes_once(reader: Reader, rows: list[Row], title: str, *, flagged: bool) -> None:
    taken, wrong, reworded = 0, [], []
    for row in rows:
        inquiry = Inquiry(name="benchmark", question=row["question"], note=row["note"])
        inquiry.wrong_answer = row.get("wrong") if flagged else None
        found = await inquire(inquiry, reader, DocumentSet, Web())
        if found.outcome != Outcome.FOUND:
            continue
        given, expected = found.answer or "", row["answer"] or ""
        account = f"{row['question']} {row['note']!r} gave {given!r}, for {row['answer']!r}"
        if not (expected and alike(given, expected)):
            wrong.append(account)
            continue
        taken += row["kind"] == "plain"
        if not same(given, expected):
            reworded.append(account)
    print(f"{title}: plain notes taken {share(taken, sum(r['kind'] == 'plain' for r in rows))}")
    print(f"  sure and wrong: {share(len(wrong), len(rows))}", *wrong, sep="\n    ")
    print(f"  sure, with more or fewer words: {len(reworded)}", *reworded, sep="\n    ", flush=True)


async def base_alone(base: BaseReader, rows: list[Row]) -> None:
    async def reading(question: str, text: str) -> Found | None:
        sentences = [each.strip() for each in split(text) if each.strip()]
        if (choice := await base.choose(question, sentences)) is None:
            return None
        quote = sentences[choice.index]
        return Found(choice.answer, quote, await base.supports(question, [quote], choice.answer))

    print(f"base alone: {score(await sure_answers(reading, rows), len(rows))}", flush=True)


async def measure(arguments: argparse.Namespace, asker: Asker | None) -> None:
    reader, base = Reader(asker, CONTEXT_SIZE), asker and BaseReader(asker, CONTEXT_SIZE)
    if base:
        print(f"{arguments.source} passes the reading test: {await base.capable()}", flush=True)
    for path in arguments.notes:
        await notes(reader, path)
    rows = one_half(read(arguments.rows), tuning=arguments.tuning) if arguments.rows else []
    for part in arguments.parts if rows else ():
        started = time.process_time()
        if part == "documents":
            await documents(reader, rows, arguments.every)
        elif part != "base":
            await passages(reader.note, part, rows, arguments.every)
        elif base:
            await base_alone(base, rows[:: arguments.every])
        print(f"  {time.process_time() - started:.0f} CPU seconds, without the engine's")


async def measure_with_base(arguments: argparse.Namespace, bench: Bench, url: str) -> None:
    async with open_session() as session:
        await measure(arguments, Asker([Client(session, url, "none")], bench.chat()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", type=Path, nargs="?", help="has question, passage and answer")
    parser.add_argument("--notes", type=Path, nargs="+", default=[], help="see data/README.md")
    parser.add_argument("--source", help="a base to read beside the small models, as hf://...")
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS[:4])
    parser.add_argument("--every", type=int, default=1, help="take every nth row")
    parser.add_argument(
        "--tuning", action="store_true", help="the first half, not the held-out one"
    )
    arguments = parser.parse_args()
    if not (arguments.rows or arguments.notes):
        parser.error("give a file of rows, or --notes")
    if not arguments.source:
        if "base" in arguments.parts:
            parser.error("--parts base needs --source")
        asyncio.run(measure(arguments, None))
        return
    with TemporaryDirectory() as root:
        bench = Bench.prepare(arguments.source, Path(root))
        with serve(bench, []) as engine:
            asyncio.run(measure_with_base(arguments, bench, engine.url))


if __name__ == "__main__":
    main()
