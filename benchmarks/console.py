"""Time the console's pages at 10,000 served repairs and a million entries, and fail past a second.

    python -m benchmarks.console

The history is that of history.py. Each page is timed to its last byte, over a socket, from the
gateway's own process.
"""

import argparse
import asyncio
import statistics
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks import history, scale_seed
from errata.resources import ActiveRevision, RepairPhase
from errata_gateway.history.database import Database
from errata_gateway.resources.cache import ResourceCache
from errata_gateway.routing import Checker, fetch
from tests.gateway.console import visiting
from tests.gateway.gateway import serve
from tests.support.lifecycle.world import World

PAGES = (
    "repairs",
    "repairs?q=hampshire+parish+77",
    "repairs?state=live&order=hits",
    "repairs/fact-10",
    "repairs/fact-10/undo",
    "matches",
    "feedback",
    "flagged",
    "revisions",
)


def seed(cache: ResourceCache, count: int) -> None:
    world = World()
    world.apply_model()
    world.settle()
    model, requests = world.model, list(map(scale_seed.request, range(count)))
    for number, request in enumerate(requests):
        request.metadata.uid = f"00000000-0000-0000-0000-00000000{number}"
        request.status.before = "It is located in the county of Hampshire."
        request.status.phase, request.status.observed_generation = RepairPhase.ACCEPTED, 1
        cache.put(request)
    size, model.status.active_revisions = model.spec.training.shard_size, []
    for shard, start in enumerate(range(0, count, size)):
        (revision,) = scale_seed.shard_revisions(model, shard, requests[start:][:size], 1, shard)
        model.status.active_revisions.append(ActiveRevision(shard=shard, revision=revision.name))
        cache.put(revision)
    cache.put(model)
    assert all(map(cache.route_of, requests))


async def measure(directory: Path, checker: Checker, given: argparse.Namespace) -> bool:
    url = f"sqlite:///{directory / 'history.db'}"
    database = Database(url, days=30, most_entries=given.entries)
    history.fill(database, given.entries, given.repairs)
    database.engine.dispose()
    met = True
    async with serve(directory, checker, history=url) as gateway:
        seed(gateway.cache, given.repairs)
        await gateway.services.routers.catch_up()
        print(f"{'':32}{'median ms':>10}{'worst ms':>10}{'median CPU ms':>15}{'worst CPU ms':>14}")
        async with visiting(gateway, gateway.admin) as admin:
            for page in PAGES:
                times, cpus = [], []
                for _ in range(given.runs):
                    start, cpu = time.perf_counter(), time.process_time()
                    (await admin.http.get(f"/console/{page}")).raise_for_status()
                    times.append(1000 * (time.perf_counter() - start))
                    cpus.append(1000 * (time.process_time() - cpu))
                met &= max(times) < 1000
                median, median_cpu = statistics.median(times), statistics.median(cpus)
                print(
                    f"{page:32}{median:10.0f}{max(times):10.0f}{median_cpu:15.0f}{max(cpus):14.0f}"
                )
    return met


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--entries", type=int, default=1_000_000)
    parser.add_argument("--repairs", type=int, default=10_000)
    parser.add_argument("--runs", type=int, default=3)
    given, checker = parser.parse_args(), Checker.load(fetch.ensure())
    with TemporaryDirectory() as directory:
        met = asyncio.run(measure(Path(directory), checker, given))
    checker.close()
    if not met:
        sys.exit("A page took a second or more.")


if __name__ == "__main__":
    main()
