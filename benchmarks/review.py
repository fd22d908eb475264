"""Time the review queue and every statistic on a large history, and fail past a second.

    python benchmarks/review.py
    python benchmarks/review.py --history postgresql://USER@127.0.0.1/EMPTY_DATABASE

It fills the database with decided records and a full queue, all from the last 29 days, so that
every statistic covers every row. Each call is timed to its JSON. The peer is what a console
without aggregation would have to do first: read each item's numbers into Python.
"""

import argparse
import asyncio
import random
import secrets
import statistics
import sys
import time
from collections.abc import Awaitable, Callable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import orjson
import sqlalchemy as sa
from pydantic import BaseModel

from errata_gateway.history import History, tables
from errata_gateway.history.database import Database
from errata_gateway.history.entry import Entry
from errata_gateway.resources.cache import ResourceCache
from errata_gateway.review import Decision, Item, Reviews, items, retention
from errata_gateway.review.statistics import Plan
from errata_gateway.settings import Settings

Json = dict[str, Any]

_SPAN = 29 * 86_400
_MODELS = ("chat",) * 8 + ("support", "code")
_REASONS = ("wrong-fact", "made-up", "incomplete", "off-topic", "made-up,wrong-fact", "style")
_DOCUMENT = orjson.dumps(
    {
        "messages": [{"role": "user", "content": "A question of a usual length? " * 6}],
        **{"answer": "An answer of a usual length. " * 20, "reasoning": "", "tool_calls": []},
        **{"model": "chat", "repair": None, "reason": "no-match", "unfit": None},
        **{"thinking": {"effective": False}, "other_choices": []},
    }
).decode()


def _rows(number: int, created: float, decided: bool) -> Iterator[tuple[sa.Table, Json]]:
    risk, ruled = random.random(), random.random() < 0.1
    cause = "rule" if ruled else "risk" if risk >= 0.8 else random.choice(("audit", "pilot"))
    wrong, model = random.random() < risk, random.choice(_MODELS)
    verdict = random.choice(("edit", "reject")) if wrong else "approve"
    held = decided and cause in ("rule", "risk")
    given = {"approve": "approved", "edit": "edited", "reject": "rejected"}[verdict]
    both = {"model": model, "cause": cause, "risk": risk, "calibrated": True, "created": created}
    item = both | {
        **{"number": number, "completion": f"chatcmpl-{number}", "request_id": f"req-{number}"},
        **{"owner": "client", "version": f"v{number // 50_000}", "weights": "base"},
        "features": f'{{"mean":{-risk},"least":{-3 * risk},"tokens":120}}',
        "probability": random.choice((0.005, 0.05)) if cause == "audit" else 1,
        **{"trainable": True, "twice": False, "fail_open": False, "disputed": False},
        **{"percent": int(risk * 100), "deadline": created + 900 if held else None},
        **{"given": given if held else "released", "wrong": wrong if decided else None},
    }
    yield tables.items, item
    yield tables.texts, {"item": number, "document": _DOCUMENT}
    if not decided:
        task = {"id": secrets.token_hex(12), "item": number, "rules": "", "expires": 0}
        yield tables.tasks, both | task
        return
    kinds = [{}] + [{"first_verdict": verdict}] * (random.random() < 0.05)
    kinds += [{"item": None, "seed": str(number % 24)}] * (random.random() < 0.01)
    for kind in kinds:
        decision = {
            **{"task": secrets.token_hex(12), "token": secrets.token_hex(16), "item": number},
            **{"seed": None, "first_verdict": None, "created": created, "model": model},
            **{"reviewer": f"reviewer-{random.randrange(20)}", "seconds": random.uniform(5, 90)},
            **{"verdict": verdict, "reasons": random.choice(_REASONS) if wrong else ""},
            "document": '{"text":"A better answer.","repair":false,"answer":null}',
        }
        yield tables.decisions, decision | kind
        if wrong and "first_verdict" in kind:
            seed = {"id": f"seed-{number}", "item": number, "source": "reviewed", "ruled": ruled}
            yield tables.seeds, seed | {"model": model, "created": created, "document": _DOCUMENT}


def fill(database: Database, records: int, waiting: int) -> None:
    database.migrate()
    if database.read(sa.select(tables.items).where(tables.items.c.completion == "chatcmpl-1")):
        return
    if any(database.read(sa.select(each).limit(1)) for each in (tables.completions, tables.items)):
        sys.exit("This database holds a real history. Give an empty one.")
    random.seed(0)
    total, now = records + waiting, time.time()
    for start in range(0, total, 20_000):
        batch: dict[sa.Table, list[Json]] = {}
        for index in range(start, min(total, start + 20_000)):
            for table, row in _rows(index + 1, now - _SPAN * (1 - index / total), index < records):
                batch.setdefault(table, []).append(row)
        with database.change() as connection:
            for table, rows in batch.items():
                connection.execute(sa.insert(table), rows)
    hours = range(int(now - _SPAN) // 3600, int(now) // 3600)
    counts = {"answers": 8000, "certain": 120, "held": 50, "reviews": 200}
    with database.change() as connection:
        rows = [{"model": model, "hour": hour} | counts for model in {*_MODELS} for hour in hours]
        connection.execute(sa.insert(tables.traffic), rows)
    if database.engine.name == "postgresql":
        with database.engine.connect().execution_options(isolation_level="AUTOCOMMIT") as server:
            server.exec_driver_sql(f"SELECT setval('{tables.items.name}_number_seq', {total})")
            # As autovacuum would have, over the weeks that these rows stand for.
            server.exec_driver_sql("VACUUM ANALYZE")


def _calls(reviews: Reviews, history: History) -> dict[str, Callable[[], Awaitable[object]]]:
    async def review() -> object:
        lease = await reviews.lease("reviewer-1")
        assert lease is not None
        return await reviews.decide("reviewer-1", lease.id, lease.token, Decision(verdict="reject"))

    async def hold(seed_share: float = 0) -> object:
        name, now = secrets.token_hex(8), time.time()
        entry = Entry(name, now, "client", "chat", "base", None, "no-match", _DOCUMENT)
        item = Item(entry, name, "v0", "risk", 1, 0.9, double_share=0, seed_share=seed_share)
        await reviews.hold(item, b"", now + 60, fail_open=False)
        return await reviews.outcome(name)

    async def seeded() -> object:
        return await hold(seed_share=1), await review(), await review()

    async def queue() -> object:
        return await reviews.tasks("reviewer-1"), await reviews.backlog(None, "reviewer-1")

    async def peer() -> object:
        item = tables.items.c
        query = sa.select(item.cause, item.probability, item.risk, item.given, item.wrong)
        return len(await history.query(lambda database: database.read(query)))

    return {
        "peer: read every item": peer,
        "queue and its ages": queue,
        "queue of one model": lambda: reviews.tasks("reviewer-1", "code"),
        "lease and decide": review,
        "a hold, a seed, both decided": seeded,
        "hold and read its outcome": hold,
        "error, bins and thresholds": reviews.quality,
        "the same, of one model": lambda: reviews.quality("chat"),
        "reviewers, kappa, catches": reviews.team,
        "capacity": lambda: reviews.capacity(Plan()),
        "newest 100 records": lambda: reviews.records(newest_first=True),
        "1,000 records of one model": lambda: reviews.records("code", after=5000, limit=1000),
        "labels of one version": lambda: reviews.labels("chat", "v1"),
        "expiry": lambda: history.query(lambda db: retention.expire(db, 365, time.time())),
        "label counts": lambda: reviews.label_counts("chat"),
    }


async def measure(url: str, records: int, waiting: int, runs: int) -> bool:
    database = Database(url, days=30, most_entries=1)
    fill(database, records, waiting)
    database.engine.dispose()
    settings = Settings.model_validate({"ERRATA_KEYS": ".", "ERRATA_HISTORY": url})
    history = History(settings)
    reviews = Reviews(history, None, settings, ResourceCache())  # No call here makes a repair.
    print(f"{database.engine.name}: {records:,} records and {waiting:,} waiting, {runs} runs")
    print(f"{'':30}{'median ms':>10}{'worst ms':>10}{'own CPU ms':>12}{'of the peer':>13}")
    items.SEED_DELAY = 0, 0
    met, peer = True, 0.0
    for name, call in _calls(reviews, history).items():
        times, cpu = [], time.process_time()
        for _ in range(runs):
            start = time.perf_counter()
            orjson.dumps(await call(), default=BaseModel.model_dump)
            times.append(1000 * (time.perf_counter() - start))
        cpu, median = 1000 * (time.process_time() - cpu) / runs, statistics.median(times)
        met &= not peer or max(times) < 1000
        peer = peer or median
        print(f"{name:30}{median:10.0f}{max(times):10.0f}{cpu:12.0f}{median / peer:13.2f}")
    await history.close()
    return met


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--history", help="a database that is empty, or was filled by this program")
    parser.add_argument("--records", type=int, default=300_000)
    parser.add_argument(
        "--waiting", type=int, default=Settings.model_fields["review_waiting"].default
    )
    parser.add_argument("--runs", type=int, default=5)
    given = parser.parse_args()
    with TemporaryDirectory() as directory:
        url = given.history or f"sqlite:///{Path(directory) / 'history.db'}"
        if not asyncio.run(measure(url, given.records, given.waiting, given.runs)):
            sys.exit("Something took a second or more.")


if __name__ == "__main__":
    main()
