"""Time each command, API route and console page with 10 repairs and with 10,000.

    python -m benchmarks.interfaces

The repairs are seeded, with ten history entries each, and no engine or lifecycle runs. A command is
timed as a whole process, against the gateway. It prints the median of three runs, worst first.
"""

import argparse
import asyncio
import statistics
import time
from collections import defaultdict
from collections.abc import Awaitable
from pathlib import Path
from tempfile import TemporaryDirectory

import aiohttp
import uvloop

from benchmarks import console, history
from errata_gateway.history.database import Database
from errata_gateway.routing import Checker, fetch
from tests.gateway.console import visiting
from tests.gateway.gateway import Gateway, serve
from tests.support.services.server import ERRATA

SIZES = (10, 10_000)
PAGES = (
    *(page.replace("fact-10", "fact-1") for page in console.PAGES),
    *("repairs/fact-1/edit", "repairs/fact-1/delete", "new-repair", "revisions/chat-r1"),
    *("declined", "queue", "quality", "capacity", "access", "erasure", "try"),
)
READING = (
    *("--help", "status", "status --all", "describe fact-1", "describe revision/chat-r1"),
    *("history", "matches", "flagged", "doctor", "export --format csv"),
    *("rollback fact-1 --dry-run", "delete fact-1 --dry-run"),
)
# In this order, on one new repair.
WRITING = (
    "repair {question} --answer Oslo --propose --no-wait --output json",
    "edit {name} --answer Bergen --no-wait",
    "approve {name} --yes --no-wait",
    "delete {name} --yes",
)
# What stands for a path's parameter, by the part before it.
EXAMPLES = {"repairs": "fact-1", "revisions": "chat-r1", "models": "chat"}


class Timings:
    def __init__(self) -> None:
        self.seconds: dict[str, dict[int, list[float]]] = defaultdict(lambda: defaultdict(list))
        self.size = 0

    async def add(self, label: str, work: Awaitable[object]) -> None:
        started = time.perf_counter()
        await work
        self.seconds[label][self.size].append(time.perf_counter() - started)

    def show(self) -> None:
        medians = {
            label: [statistics.median(times[size]) for size in SIZES]
            for label, times in self.seconds.items()
        }
        print("| Milliseconds | 10 repairs | 10,000 repairs |\n|---|---|---|")
        for label, (few, many) in sorted(medians.items(), key=lambda row: -row[1][1]):
            print(f"| `{label}` | {1000 * few:,.0f} | {1000 * many:,.0f} |")


async def commands(gateway: Gateway, timings: Timings, run: int) -> None:
    async def errata(line: str, **words: str) -> None:
        arguments = [word.format(**words) for word in line.split()]
        where = [] if line == "--help" else ["--url", gateway.url, "--key", gateway.admin.api_key]
        pipe = asyncio.subprocess.PIPE
        process = await asyncio.create_subprocess_exec(
            ERRATA, *arguments, *where, stdout=pipe, stderr=pipe
        )
        _, said = await process.communicate()
        if process.returncode and line != "doctor":  # It rightly finds that no engine runs.
            raise SystemExit(f"errata {line} failed: {said.decode()}")

    for line in READING:
        await timings.add(f"errata {line}", errata(line))
    before, question = set(gateway.cache.requests), f"Where is depot {run}?"
    for line in WRITING:
        name = next(iter(gateway.cache.requests.keys() - before), "")
        await timings.add(f"errata {line.split()[0]}", errata(line, question=question, name=name))


async def routes(gateway: Gateway, timings: Timings, run: int) -> None:
    """Every GET that names nothing but a model, repair or revision, and the writes to repairs."""
    headers = {"Authorization": f"Bearer {gateway.admin.api_key}"}
    async with aiohttp.ClientSession(gateway.url, headers=headers) as session:

        async def call(method: str, path: str, body: object = None) -> None:
            async with session.request(method, path, json=body) as response:
                if said := await response.read() if not response.ok else b"":
                    raise SystemExit(f"{method} {path} failed: {said.decode()}")
                await response.read()

        async with session.get("/openapi.json") as described:
            paths = (await described.json())["paths"]
        for path, operations in paths.items():
            parts = path.split("/")
            filled = [
                EXAMPLES.get(earlier) if part.startswith("{") else part
                for earlier, part in zip(["", *parts], parts, strict=False)
            ]
            queries = (each for each in operations.get("get", {}).get("parameters", ()))
            needs_more = any(each["in"] == "query" and each.get("required") for each in queries)
            if "get" in operations and None not in filled and not needs_more:
                await timings.add(f"GET {path}", call("GET", "/".join(map(str, filled))))

        before = set(gateway.cache.requests)
        fact = {"model": "chat", "question": f"Where is yard {run}?", "answer": "Oslo"}
        await timings.add("POST /v1/repairs", call("POST", "/v1/repairs", fact))
        (name,) = gateway.cache.requests.keys() - before
        for method, body in (("PATCH", {"answer": "Bergen"}), ("DELETE", None)):
            label = f"{method} /v1/repairs/{{name}}"
            await timings.add(label, call(method, f"/v1/repairs/{name}", body))


async def pages(gateway: Gateway, timings: Timings) -> None:
    async with visiting(gateway, gateway.admin) as admin:

        async def load(page: str) -> None:
            (await admin.http.get(f"/console/{page}")).raise_for_status()

        for page in PAGES:
            await timings.add(f"/console/{page}", load(page))


async def measure(directory: Path, checker: Checker, timings: Timings, runs: int) -> None:
    url, entries = f"sqlite:///{directory / 'history.db'}", 10 * timings.size
    database = Database(url, days=30, most_entries=entries)
    history.fill(database, entries, timings.size)
    database.engine.dispose()
    async with serve(directory, checker, history=url) as gateway:
        console.seed(gateway.cache, timings.size)
        await gateway.services.routers.catch_up()
        for run in range(runs):
            await pages(gateway, timings)
            await routes(gateway, timings, run)
            await commands(gateway, timings, run)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--runs", type=int, default=3)
    runs, checker, timings = parser.parse_args().runs, Checker.load(fetch.ensure()), Timings()
    for timings.size in SIZES:
        with TemporaryDirectory() as directory:
            uvloop.run(measure(Path(directory), checker, timings, runs))
    checker.close()
    timings.show()


if __name__ == "__main__":
    main()
