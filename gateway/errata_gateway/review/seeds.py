"""Known-bad answers, which test the reviewers. Every function blocks.

A seed is never an item, and only items reach clients, labels, estimates, repairs and records.
"""

from functools import cache
from pathlib import Path

import orjson
import sqlalchemy as sa
import yaml

from errata.resources import digest_of
from errata_gateway.history.database import Database, Page, Row
from errata_gateway.history.tables import decisions, seeds
from errata_gateway.protocols.request import read_turns
from errata_gateway.review.values import AddedSeed, Json, Seed
from errata_gateway.web.errors import HttpError

MOST_ADDED = 10_000
_SAMPLE = 50


def _row(seed: Seed, source: str, now: float) -> Json:
    messages = [message.model_dump() for message in seed.messages]
    turns = read_turns(messages)
    document = {
        "messages": messages,
        "answer": seed.draft,
        **{"reasoning": "", "tool_calls": [], "other_choices": [], "seed_rules": seed.rules},
        "thinking": {"effective": False},
        "unfit": turns if isinstance(turns, str) else None,
    }
    return {
        "id": digest_of(seed.model_dump_json()),
        "source": source,
        "model": seed.model,
        "ruled": bool(seed.rules),
        "created": now,
        "document": orjson.dumps(document).decode(),
    }


@cache
def _built_in() -> list[Json]:
    pairs = yaml.safe_load(Path(__file__).with_name("seeds.yaml").read_text(encoding="utf-8"))
    asked = [
        {"messages": [{"role": "user", "content": question}], "draft": draft}
        for question, draft in pairs.items()
    ]
    return [_row(Seed.model_validate(seed), "built-in", 0) for seed in asked]


def add(database: Database, seed: Seed, now: float) -> str:
    row = _row(seed, "added", now)
    with database.change() as connection:
        count = sa.select(sa.func.count()).where(seeds.c.source == "added")
        if connection.execute(count).scalar_one() >= MOST_ADDED:
            raise HttpError(400, "too_many_seeds", f"At most {MOST_ADDED} seeds can be added.")
        connection.execute(database.insert(seeds).on_conflict_do_nothing(), row)
    return str(row["id"])


def added(database: Database, after: str, limit: int) -> Page[AddedSeed]:
    query = sa.select(seeds).where(seeds.c.source == "added", seeds.c.id > after)
    return database.page(query.order_by(seeds.c.id), limit, _added)


def _added(row: Row) -> AddedSeed:
    held = orjson.loads(row.document)
    said = {"messages": held["messages"], "draft": held["answer"], "rules": held["seed_rules"]}
    return AddedSeed(id=row.id, model=row.model, **said)


def remove(database: Database, seed: str) -> bool:
    return database.write(sa.delete(seeds).where(seeds.c.id == seed, seeds.c.source == "added")) > 0


def copy(connection: sa.Connection, task: Row, entry: Json, now: float) -> None:
    """Makes a seed of a draft that two reviewers found wrong. The seed is deleted with its item."""
    document = orjson.dumps(entry | {"seed_rules": task.rules.split(",") if task.rules else []})
    row = {"id": task.id, "item": task.item, "source": "reviewed", "document": document.decode()}
    about = {"model": task.model, "ruled": bool(task.rules), "created": now}
    connection.execute(sa.insert(seeds), row | about)


def choose(database: Database, connection: sa.Connection, task: Row, reviewer: str) -> str:
    """Returns the id of the seed that this reviewer is least likely to recognise as one."""
    connection.execute(database.insert(seeds).on_conflict_do_nothing(), _built_in())
    seed, decided = seeds.c, decisions.c
    theirs = decided.reviewer == reviewer
    unlike = seed.ruled != bool(task.rules)
    # Only a sample is compared, or a slow lease would give a seed away.
    fitting = sa.select(seed.id).where(seed.model.is_(None) | (seed.model == task.model))
    sample = connection.scalars(fitting.order_by(unlike, sa.func.random()).limit(_SAMPLE)).all()
    query = sa.select(seed.id).where(
        seed.id.in_([*sample, *(row["id"] for row in _built_in()), task.seed or ""]),
        ~sa.exists().where(decided.item == seed.item, theirs),
    )
    preferences = (
        sa.select(sa.func.count()).where(decided.seed == seed.id, theirs).scalar_subquery(),
        # A task that was released comes back with the same text, as a real one does.
        seed.id != (task.seed or ""),
        unlike,
        seed.source == "built-in",
        sa.func.random(),
    )
    return str(connection.execute(query.order_by(*preferences).limit(1)).scalar_one())
