"""Time usage, the history's lists and search at a million entries, and fail past a second.

    python benchmarks/history.py
    python benchmarks/history.py --history postgresql://USER@127.0.0.1/EMPTY_DATABASE

It fills a database of version 1 with SQL, times its upgrade, and then adds what a gateway would
have written since. Three in ten entries are near matches, half of them asked only once; one in
ten is a rewording, and one in twenty is flagged. Each call is timed to its JSON.
"""

import argparse
import asyncio
import statistics
import sys
import time
from collections.abc import Awaitable, Callable
from pathlib import Path
from tempfile import TemporaryDirectory

import alembic.command
import alembic.config
import orjson
import sqlalchemy as sa
from pydantic import BaseModel

from errata.resources import Metadata, RepairRequest, RepairRequestSpec
from errata_gateway import history as history_package
from errata_gateway.history import History, erasures, tables
from errata_gateway.history.database import Database
from errata_gateway.repairs.usage import Usage
from errata_gateway.repairs.usage_questions import group
from errata_gateway.resources.cache import ResourceCache
from errata_gateway.review.erasure import queries
from errata_gateway.review.erasure.search import search
from errata_gateway.review.values import Erasure, Search
from errata_gateway.settings import Settings

_SPAN = 29 * 86_400
_DOCUMENT = orjson.dumps(
    {
        **{"id": "chatcmpl-#", "created": 0, "owner": "client-shop", "model": "chat"},
        "messages": [{"role": "user", "content": "What is the fee for parcel size #?"}],
        **{"answer": "An answer of a usual length. " * 20, "repair": None},
    }
).decode()
_MATCH = '{"question":"What is the fee for parcel size #?","score":0.7,"reason":"other-fact"}'
_RATING = '{"rating":"down","note":"It has changed.","answer":null}'
_UID = "'00000000-0000-0000-0000-00000000' || "
_NUMBERS = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < :entries) "
# A question that is asked once, or one of a few thousand that are asked often.
_QUESTION = "CASE WHEN number % 20 < 10 THEN number ELSE number % 5000 END"

_VERSION_1 = [
    _NUMBERS + "INSERT INTO errata_completions SELECT i, 'chatcmpl-' || i, :start + i * :step,"
    " 'client-app' || (i % 20), 'chat', 'base', 'repair-' || (i % 100000), 'no-match',"
    " replace(:document, '#', CAST(i AS TEXT)), 'req-' || i FROM n",
    "INSERT INTO errata_feedback (completion, sender, created, document)"
    " SELECT id, owner, created, :rating FROM errata_completions WHERE number % 20 = 0",
]
_SINCE = [
    f"INSERT INTO errata_matches SELECT id, {_UID}(({_QUESTION}) % :repairs), number % 10 = 3,"
    f" 'question-' || {_QUESTION}, created, replace(:match, '#', CAST(number AS TEXT))"
    " FROM errata_completions WHERE number % 10 < 4",
    f"INSERT INTO errata_hits SELECT {_UID}(number - 1), number, created"
    " FROM errata_completions WHERE number <= :repairs",
    "INSERT INTO errata_completion_users SELECT id,"
    " CASE WHEN number % 10000 = 0 THEN :user ELSE :user || (number / 10) END"
    " FROM errata_completions",
    "UPDATE errata_feedback SET question = 'chat/' || substr(completion, 10, 5) || '/'",
]


def _timed(name: str, start: float, cpu: float) -> None:
    spent = 1000 * (time.perf_counter() - start), 1000 * (time.process_time() - cpu)
    print(f"{name}: {spent[0]:,.0f} ms, and {spent[1]:,.0f} ms of own CPU")


def fill(database: Database, entries: int, repairs: int) -> None:
    if sa.inspect(database.engine).get_table_names():
        sys.exit("Give an empty database.")
    values = {"entries": entries, "repairs": repairs, "start": time.time() - _SPAN}
    texts = {"document": _DOCUMENT, "rating": _RATING, "match": _MATCH}
    given = values | texts | {"step": _SPAN / entries, "user": erasures.digest("sam")}
    with database.change() as connection:
        config = alembic.config.Config(attributes={"connection": connection})
        scripts = Path(history_package.__file__).with_name("migrations")
        config.set_main_option("script_location", str(scripts))
        alembic.command.upgrade(config, "1")
        for statement in _VERSION_1:
            connection.execute(sa.text(statement), given)
    database.forget_journal()
    started = time.perf_counter(), time.process_time()
    database.migrate()
    _timed("The upgrade from version 1", *started)
    with database.change() as connection:
        for statement in _SINCE:
            connection.execute(sa.text(statement), given)
        # The most flagged questions have been repaired since, so a list has to pass over them.
        flagged = tables.feedback.c.question == sa.bindparam("old")
        rows = [
            {"old": f"chat/{10_000 + number}/", "new": f"chat/{group(_question(number))}/"}
            for number in range(repairs)
        ]
        connection.execute(
            tables.feedback.update().where(flagged).values(question=sa.bindparam("new")), rows
        )
    database.forget_journal()
    if database.engine.name == "postgresql":
        with database.engine.connect().execution_options(isolation_level="AUTOCOMMIT") as server:
            # As autovacuum would have, over the weeks that these rows stand for.
            server.exec_driver_sql("VACUUM ANALYZE")


def _question(number: int) -> str:
    return f"How long does delivery to zone {number} take?"


def _cache(repairs: int) -> ResourceCache:
    cache = ResourceCache()
    for number in range(repairs):
        question = _question(number)
        others = [f"When does a parcel reach zone {number}?", f"Delivery time for zone {number}"]
        spec = RepairRequestSpec(
            model="chat", question=question, paraphrases=others, answer="A day"
        )
        uid = f"00000000-0000-0000-0000-00000000{number}"
        cache.put(RepairRequest(metadata=Metadata(name=f"repair-{number}", uid=uid), spec=spec))
    return cache


def _calls(history: History, cache: ResourceCache) -> dict[str, Callable[[], Awaitable[object]]]:
    usage, repair, query = Usage(cache, history), cache.requests["repair-10"], history.query

    async def one_repair() -> object:
        near, routed = await usage.matches(repair), await usage.matches(repair, routed=True)
        return await usage.of([repair]), near, routed

    return {
        "near matches of all repairs": usage.matches,
        "usage of one repair": one_repair,
        "hits of all repairs": lambda: usage.of(cache.requests.values()),
        "most flagged questions": usage.flagged,
        "newest entries": lambda: query(lambda db: db.entries({}, limit=100)),
        "entries of one key": lambda: query(
            lambda db: db.entries({"owner": "client-app3"}, limit=100)
        ),
        "entries of a rare repair": lambda: query(
            lambda db: db.entries({"repair": "repair-7"}, limit=100)
        ),
        "entries of a user": lambda: query(lambda db: db.entries({}, limit=100, user="sam")),
        "entries of the first hour": lambda: query(
            lambda db: db.entries({}, limit=100, until=time.time() - _SPAN + 3600)
        ),
        "search by user": lambda: query(lambda db: search(db, Search(user="sam"))),
        "search for absent text": lambda: query(lambda db: search(db, Search(text="Roe"))),
        "preview of a user": lambda: query(lambda db: queries.count(db, Erasure(user="sam"))),
        "preview of a key": lambda: query(
            lambda db: queries.count(db, Erasure(owner="client-app3"))
        ),
    }


async def measure(url: str, entries: int, repairs: int, runs: int) -> bool:
    database = Database(url, days=30, most_entries=entries)
    print(f"{database.engine.name}: {entries:,} entries and {repairs:,} repairs, {runs} runs")
    fill(database, entries, repairs)
    database.engine.dispose()
    history = History(Settings.model_validate({"ERRATA_KEYS": ".", "ERRATA_HISTORY": url}))
    await history.query(lambda database: database.read(sa.select(tables.hits).limit(1)))
    print(f"{'':30}{'median ms':>10}{'worst ms':>10}{'median CPU ms':>15}{'worst CPU ms':>14}")
    met = True
    for name, call in _calls(history, _cache(repairs)).items():
        times, cpus = [], []
        for _ in range(runs):
            start, cpu = time.perf_counter(), time.process_time()
            orjson.dumps(await call(), default=BaseModel.model_dump)
            times.append(1000 * (time.perf_counter() - start))
            cpus.append(1000 * (time.process_time() - cpu))
        met &= max(times) < 1000
        median, median_cpu = statistics.median(times), statistics.median(cpus)
        print(f"{name:30}{median:10.0f}{max(times):10.0f}{median_cpu:15.0f}{max(cpus):14.0f}")
    covered = await history.query(lambda database: search(database, Search(text="Roe")))
    print(f"A search for absent text goes on at {covered.next}")
    await history.close()
    return met


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--history", help="an empty database")
    parser.add_argument("--entries", type=int, default=1_000_000)
    parser.add_argument("--repairs", type=int, default=10_000)
    parser.add_argument("--runs", type=int, default=3)
    given = parser.parse_args()
    with TemporaryDirectory() as directory:
        url = given.history or f"sqlite:///{Path(directory) / 'history.db'}"
        if not asyncio.run(measure(url, given.entries, given.repairs, given.runs)):
            sys.exit("Something took a second or more.")


if __name__ == "__main__":
    main()
