"""`errata route`: runs the gateway's router on a file of repairs and a file of questions."""

import json
import sys
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import asynccontextmanager, closing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import aiohttp
from pydantic import ValidationError

from errata import judging
from errata.engines.endpoint import FAULTS, PATIENT, Endpoint, Json
from errata.inputs.decoding import DecodingError, decode
from errata.repair.ledgers import Route
from errata.repair.scopes import Decision
from errata.resources import Repair, RequestVersion, Routing
from errata.text import normalise
from errata_cli.errors import CommandError
from errata_cli.output.terminal import tell
from errata_gateway.chat.conversation import read_conversation
from errata_gateway.routing import Checker, Policy, Router, fetch, question
from errata_gateway.routing.conversation import Conversation
from errata_gateway.routing.judge import Judge

# Nobody waits for a reply here, and the result should not depend on how busy the machine is.
_TIMEOUT_SECONDS = 300


def _lines(path: Path) -> Iterator[tuple[int, str]]:
    """Yields the lines that are not blank, with their numbers."""
    try:
        decoded = decode(path.read_bytes())
    except OSError as error:
        raise CommandError(f"{path}: {error.strerror}") from error
    except DecodingError as error:
        raise CommandError(f"{path}: {error}") from error
    if decoded.notice:
        tell(f"{path}: {decoded.notice}")
    # Not splitlines(), which also splits at separators that a JSON string may hold.
    for number, line in enumerate(decoded.text.split("\n"), 1):
        if stripped := line.strip():
            yield number, stripped


def accepted(name: str, question: str, answer: str, **more: Any) -> Route:
    """Makes the route of an accepted repair whose scope is its question alone."""
    request = RequestVersion(uid=name, generation=1)
    repair = Repair(name=name, request=request, question=question, answer=answer, **more)
    return Route(repair, revision="", shard=0, digest="")


def _rows(path: Path) -> Iterator[tuple[str, Any]]:
    """Yields each line's JSON value, with the place to name in an error."""
    for number, line in _lines(path):
        where = f"{path}, line {number}"
        try:
            yield where, json.loads(line)
        except (ValueError, RecursionError) as error:
            cause = error.msg if isinstance(error, json.JSONDecodeError) else "too large"
            raise CommandError(f"{where}: not one JSON object ({cause})") from error


def _routes(path: Path) -> Iterator[Route]:
    for where, row in _rows(path):
        asked = row.get("question") if isinstance(row, dict) else None
        if not (isinstance(asked, str) and asked.strip()):
            raise CommandError(f'{where}: needs an object with the text of a "question"')
        # A row without an answer gets a unique one, so that no two such rows seem to agree.
        answer = row.get("answer")
        unknown = f"the answer to {normalise(asked).encode(errors='replace').hex()}"
        given = {name: row[name] for name in ("context", "exclusions") if row.get(name)}
        try:
            yield accepted(where, asked, unknown if answer in (None, "") else str(answer), **given)
        except ValidationError as error:
            problem = error.errors()[0]
            raise CommandError(f'{where}: "{problem["loc"][0]}": {problem["msg"]}') from error


def _conversations(path: Path) -> Iterator[Conversation | Decision]:
    if path.suffix.lower() != ".jsonl":
        yield from (Conversation((("user", line),)) for _, line in _lines(path))
        return
    for where, row in _rows(path):
        try:
            yield read_conversation(row)
        except ValueError as error:
            raise CommandError(f"{where}: {error}") from error


@dataclass(frozen=True)
class EngineJudge:
    """A model that a llama-server or a vLLM serves, and that has passed the exam."""

    ask: judging.Ask
    judge: Judge

    async def widened(self, route: Route) -> Route:
        found = await judging.widen(
            self.ask, self.judge.exam, route.repair.question, _TIMEOUT_SECONDS
        )
        return replace(route, repair=route.repair.model_copy(update=vars(found)))


@asynccontextmanager
async def examined(url: str | None) -> AsyncIterator[EngineJudge | None]:
    """Gives the judge's exam to the model at a server's root, and yields it if it passes.

    A model that fails is not used, as in the gateway.
    """
    if url is None:
        yield None
        return
    # llama-server and vLLM close an idle connection after 5 s.
    async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(force_close=True)) as session:
        server = Endpoint(session, url.rstrip("/").removesuffix("/v1"), "none")

        async def ask(body: Json) -> Json:
            reply = await server.call("POST", "/v1/chat/completions", body | model, PATIENT)
            return dict(reply["choices"][0])

        try:
            model = {"model": (await server.call("GET", "/v1/models"))["data"][0]["id"]}
            print(f"{model['model']} is taking the judge's exam.", file=sys.stderr)
            exam = await judging.exam.take(ask)
        except FAULTS as error:
            raise CommandError(f"cannot ask the judge at {url}: {error}") from error
        except (LookupError, TypeError) as error:
            raise CommandError(f"{url} does not answer as a llama-server or a vLLM does") from error
        print(exam.message, *([] if exam.passed else ["It will not judge."]), file=sys.stderr)
        with closing(Judge(ask, exam, _TIMEOUT_SECONDS)) as judge:
            yield EngineJudge(ask, judge) if exam.passed else None


async def _line(router: Router, chat: Conversation | Decision, policy: Policy) -> Json:
    asked, decision = None, chat
    if isinstance(decision, Conversation):
        asked = question.find(decision, policy.wrappers)
        decision = await router.decide(decision, policy)
    nearest = decision.nearest
    return {
        "question": asked and asked.message,
        "repair": decision.route and decision.route.repair.question,
        "reason": decision.reason,
        "nearest": nearest and {"repair": nearest.question, "score": nearest.score},
    }


def patient_checker() -> Checker:
    """Loads the router's model with a time limit so long that a busy machine changes no result."""
    try:
        folder = fetch.ensure()
    except fetch.CannotFetch as error:
        raise CommandError(f"{error} ({fetch.VARIABLE} can name a folder that has it)") from error
    checker = Checker.load(folder, timeout=_TIMEOUT_SECONDS)
    if not checker.available:
        raise CommandError(f"the model in {folder} does not load; delete it to fetch it again")
    return checker


async def route(
    repairs: Path, questions: Path, wrappers: Sequence[str], judge_url: str | None, widen: bool
) -> None:
    """Prints one line of JSON for each question, with the repair that it gets and the reason."""
    if widen and judge_url is None:
        raise CommandError("--widen needs --judge")
    try:
        routing = Routing(wrappers=list(wrappers))
    except ValidationError as error:
        raise CommandError(f"--wrapper: {error.errors()[0]['msg']}") from error
    routes, chats = list(_routes(repairs)), list(_conversations(questions))
    with closing(patient_checker()) as checker:
        async with examined(judge_url) as engine:
            if engine and widen:
                routes = [await engine.widened(narrow) for narrow in routes]
            router = Router(checker)
            router.update(routes)
            await router.indexed()
            policy = Policy(routing.wrappers, engine.judge if engine else None)
            for chat in chats:
                print(json.dumps(await _line(router, chat, policy)), flush=True)
