"""`errata route`: the gateway's router on two files, with no engine."""

import asyncio
import codecs
import json
from collections.abc import Iterator
from pathlib import Path

from errata.ledgers import Route
from errata.resources import Repair, RequestVersion
from errata.text import normalise
from errata_gateway.routing import Checker, Router, fetch

# Nobody waits for a reply here, and the result should not depend on how busy the machine is.
_TIMEOUT_SECONDS = 60


class CannotRoute(Exception):
    pass


def _lines(path: Path) -> Iterator[tuple[int, str]]:
    """The lines that are not blank, with their numbers."""
    try:
        raw = path.read_bytes()
    except OSError as error:
        raise CannotRoute(f"{path}: {error.strerror}") from error
    wide = raw.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    encoding = "utf-16" if wide else "utf-8-sig"
    try:
        text = raw.decode(encoding)
    except UnicodeDecodeError as error:
        number = error.object[: error.start].count(b"\n") + 1
        raise CannotRoute(f"{path}, line {number}: not UTF-8; save the file as UTF-8") from error
    # Not splitlines(), which also splits at separators that a JSON string may hold.
    for number, line in enumerate(text.replace("\r\n", "\n").replace("\r", "\n").split("\n"), 1):
        if "\0" in line:
            raise CannotRoute(f"{path}, line {number}: not text; save the file as UTF-8")
        if stripped := line.lstrip("\ufeff").strip():
            yield number, stripped


def accepted(name: str, question: str, answer: str) -> Route:
    """A repair whose scope is its question alone."""
    request = RequestVersion(uid=name, generation=1)
    repair = Repair(name=name, request=request, question=question, answer=answer)
    return Route(repair, revision="", shard=0, digest="")


def _routes(path: Path) -> Iterator[Route]:
    for number, line in _lines(path):
        where = f"{path}, line {number}"
        try:
            row = json.loads(line)
        except (ValueError, RecursionError) as error:
            cause = error.msg if isinstance(error, json.JSONDecodeError) else "too large"
            raise CannotRoute(f"{where}: not one JSON object ({cause})") from error
        question = row.get("question") if isinstance(row, dict) else None
        if not (isinstance(question, str) and question.strip()):
            raise CannotRoute(f'{where}: needs an object with the text of a "question"')
        # Without an answer, no other question can be taken to have the same one.
        answer = row.get("answer")
        unknown = f"the answer to {normalise(question).encode(errors='replace').hex()}"
        yield accepted(f"line-{number}", question, unknown if answer in (None, "") else str(answer))


async def _print(routes: list[Route], questions: list[str], checker: Checker) -> None:
    router = Router(checker)
    router.update(routes)
    await router.indexed()
    for question in questions:
        decision = await router.decide(question, (), False)
        repair = decision.route.repair.question if decision.route else None
        print(json.dumps({"question": question, "repair": repair, "reason": decision.reason}))


def patient_checker() -> Checker:
    try:
        folder = fetch.ensure()
    except fetch.CannotFetch as error:
        raise CannotRoute(f"{error} ({fetch.VARIABLE} can name a folder that has it)") from error
    checker = Checker.load(folder, timeout=_TIMEOUT_SECONDS)
    if not checker.available:
        raise CannotRoute(f"the model in {folder} does not load; delete it to fetch it again")
    return checker


def route(repairs: Path, questions: Path) -> None:
    routes, asked = list(_routes(repairs)), [line for _, line in _lines(questions)]
    checker = patient_checker()
    try:
        asyncio.run(_print(routes, asked, checker))
    finally:
        checker.close()
