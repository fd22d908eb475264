"""Known-bad answers, which test the reviewers. Every function blocks.

A seed is never an item, and only items reach clients, labels, estimates, repairs and records.
"""

import secrets
from functools import cache
from pathlib import Path
from typing import Any

import orjson
import sqlalchemy as sa
import yaml

from errata.resources import digest_of
from errata_gateway.errors import Refusal
from errata_gateway.history.database import Database
from errata_gateway.history.tables import decisions, seeds
from errata_gateway.review.items import chance
from errata_gateway.review.values import Json, Seed

MOST_ADDED = 10_000


def _row(seed: Seed, source: str, now: float) -> Json:
    document = {
        "messages": [message.model_dump() for message in seed.messages],
        "answer": seed.draft,
        **{"reasoning": "", "tool_calls": [], "other_choices": [], "rules": []},
        **{"thinking": {"effective": False}, "unfit": None},
    }
    return {
        "id": digest_of(seed.model_dump_json()),
        "source": source,
        "model": seed.model,
        "ruled": False,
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
    return [_row(Seed.model_validate(each), "built-in", 0) for each in asked]


def add(database: Database, seed: Seed, now: float) -> str:
    row = _row(seed, "added", now)
    with database.change() as connection:
        count = sa.select(sa.func.count()).where(seeds.c.source == "added")
        if connection.execute(count).scalar_one() >= MOST_ADDED:
            raise Refusal(400, "too_many_seeds", f"At most {MOST_ADDED} seeds can be added.")
        connection.execute(database.insert(seeds).on_conflict_do_nothing(), row)
    return str(row["id"])


def added(database: Database) -> dict[str, Seed]:
    query = sa.select(seeds).where(seeds.c.source == "added").order_by(seeds.c.created)
    found = [(row, orjson.loads(row.document)) for row in database.read(query)]
    return {
        row.id: Seed(model=row.model, messages=document["messages"], draft=document["answer"])
        for row, document in found
    }


def remove(database: Database, seed: str) -> bool:
    with database.change() as connection:
        delete = sa.delete(seeds).where(seeds.c.id == seed, seeds.c.source == "added")
        return connection.execute(delete).rowcount > 0


def copy(connection: sa.Connection, item: sa.Row[Any], entry: Json, now: float) -> None:
    """Of a draft that two reviewers found wrong. It goes when its item does."""
    row = {"id": secrets.token_hex(5) + str(item.number), "item": item.number, "source": "reviewed"}
    about = {"model": item.model, "ruled": item.cause == "rule", "created": now}
    connection.execute(sa.insert(seeds), row | about | {"document": orjson.dumps(entry).decode()})


def choose(
    database: Database, connection: sa.Connection, task: sa.Row[Any], reviewer: str
) -> str | None:
    """One that is new to the reviewer, the most lifelike first."""
    seed, decided = seeds.c, decisions.c
    # With the reviewer in an expression, the other column's index is the one used.
    theirs = decided.reviewer.concat("") == reviewer
    unseen = sa.select(seed.id).where(
        ~sa.exists().where(decided.seed == seed.id, theirs),
        ~sa.exists().where(decided.item == seed.item, theirs),
        seed.model.is_(None) | (seed.model == task.model),
        # A reviewer is shown the rules that were hit, and could see that they do not fit.
        seed.ruled == (task.cause == "rule"),
    )
    if task.seed and connection.scalar(unseen.where(seed.id == task.seed)):
        return str(task.seed)
    for sources in (("reviewed", "added"), ("built-in",)):
        if "built-in" in sources:
            connection.execute(database.insert(seeds).on_conflict_do_nothing(), _built_in())
        if found := connection.scalars(unseen.where(seed.source.in_(sources)).limit(200)).all():
            return str(chance.choice(found))
    return None


def entry(connection: sa.Connection, seed: str) -> Json:
    query = sa.select(seeds.c.document).where(seeds.c.id == seed)
    document: Json = orjson.loads(connection.execute(query).scalar_one())
    return document
