"""Storing items, and settling what the client of a held one gets. Every function blocks.

A hold's history entry is written here alone, and never has more than its client was given.
"""

import random
import secrets
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace

import orjson
import sqlalchemy as sa

from errata_gateway.history import erasures
from errata_gateway.history.database import Database, Row
from errata_gateway.history.entry import Entry
from errata_gateway.history.tables import (
    completions,
    decisions,
    item_users,
    items,
    tasks,
    texts,
    traffic,
)
from errata_gateway.review.estimates import percent
from errata_gateway.review.values import Given, Item, Json, Outcome
from errata_gateway.web.errors import unavailable

# This is not the `random` module's shared generator, which any library may seed.
chance: random.Random = random.SystemRandom()

# A seeded task arrives this long after the item that it is modelled on, so as not to be its twin.
SEED_DELAY = 5.0, 60.0
_LAPSED_AT_ONCE = 200
_NOTHING: Json = {"answer": "", "reasoning": "", "tool_calls": [], "other_choices": []}


@dataclass
class Tally:
    """One model's counts for one hour: a row of the table `traffic`."""

    answers: float = 0
    certain: float = 0
    held: float = 0
    reviews: float = 0


def add(database: Database, batch: Sequence[Item], most_waiting: int) -> int:
    """Queues released answers for review, and returns how many found the queue full.

    Those are kept without their text, for the estimates.
    """
    with database.change() as connection:
        if not (batch := _not_erased(connection, batch)):
            return 0
        room = max(0, most_waiting - _count(connection))
        numbers = _insert(database, connection, [_row(item) for item in batch])
        if known := [item.entry.id for item in batch if item.entry.id not in numbers]:
            _unhold(connection, known)
        # Only new items get tasks, so that the call is safe to repeat after a lost acknowledgement.
        new = [(n, item) for item in batch if (n := numbers.pop(item.entry.id, None))]
        if kept := new[:room]:
            connection.execute(sa.insert(texts), [_text(*pair) for pair in kept])
            connection.execute(sa.insert(tasks), [row for pair in kept for row in _tasks(*pair)])
        _add_users(connection, new)
    return len(new) - len(kept)


def _unhold(connection: sa.Connection, released: list[str]) -> None:
    """Marks as released any of these answers that is stored as a hold.

    A hold can commit after the gateway has given up waiting for that, and has failed open.
    """
    held = sa.select(items).where(items.c.completion.in_(released), items.c.deadline.is_not(None))
    for item in connection.execute(held.with_for_update()).all():
        settle(connection, item, "released")
        for own in (items.c.number, tasks.c.item):
            connection.execute(sa.update(own.table).where(own == item.number).values(deadline=None))


def _not_erased(connection: sa.Connection, batch: Sequence[Item]) -> Sequence[Item]:
    """Returns the items that no erasure covers.

    An answer can wait minutes for its verifier, on any replica, and be erased meanwhile.
    """
    erased = erasures.Record.read(connection, min(item.entry.created for item in batch))

    def stays(item: Item) -> bool:
        entry = item.entry
        return not erased.covers(
            entry.created,
            completion=entry.id,
            request_id=item.request_id,
            owner=entry.owner,
            users=erasures.users_of(entry.document),
        )

    return list(filter(stays, batch))


def hold(
    database: Database, item: Item, reply: bytes, deadline: float, fail_open: bool, most: int
) -> None:
    """Stores a held answer with its tasks, and a history entry that does not show the draft."""
    with database.change() as connection:
        if not _has_room(connection, item.entry, most):
            raise unavailable("review_queue_full", "Too many answers are waiting for review.")
        if not _not_erased(connection, [item]):
            return
        row = _row(item) | {"given": "waiting", "deadline": deadline, "fail_open": fail_open}
        row["repair"] = item.repair
        if not (number := _insert(database, connection, [row]).get(item.entry.id)):
            return
        connection.execute(sa.insert(texts), _text(number, item) | {"reply": reply})
        connection.execute(sa.insert(tasks), _tasks(number, item, deadline))
        _add_users(connection, [(number, item)])
        if item.entry.stored:
            shown = _shown(orjson.loads(item.entry.document), "waiting", None)
            database.add_within(connection, [replace(item.entry, document=shown)])
            its_entry = sa.update(completions).where(completions.c.id == item.entry.id)
            connection.execute(its_entry.values(document=shown))


def _add_users(connection: sa.Connection, numbered: Sequence[tuple[int, Item]]) -> None:
    rows = [
        {"item": number, "digest": user}
        for number, item in numbered
        for user in erasures.users_of(item.entry.document)
    ]
    if rows:
        connection.execute(sa.insert(item_users), rows)


def _has_room(connection: sa.Connection, entry: Entry, most: int) -> bool:
    """Whether the entry's key may have another hold.

    A key never holds more places than it leaves free, so it cannot shut the others out.
    """
    taken = _count(connection, tasks.c.deadline > entry.created)
    if taken < (free := most - taken):
        return True
    item = items.c
    # With the owner in an expression, the database walks the holds and not the key's items.
    own = item.given == "waiting", item.deadline > entry.created, item.owner + "" == entry.owner
    return connection.execute(sa.select(sa.func.count()).where(*own)).scalar_one() < free


def _count(connection: sa.Connection, *where: sa.ColumnElement[bool]) -> int:
    return connection.scalar(sa.select(sa.func.count()).select_from(tasks).where(*where)) or 0


def _insert(database: Database, connection: sa.Connection, rows: list[Json]) -> dict[str, int]:
    insert = database.insert(items).on_conflict_do_nothing()
    found = connection.execute(insert.returning(items.c.completion, items.c.number), rows)
    return {row.completion: row.number for row in found}


def _row(item: Item) -> Json:
    own = ("request_id", "version", "cause", "probability", "risk", "calibrated", "trainable")
    return {
        **{name: getattr(item, name) for name in own},
        **{name: getattr(item.entry, name) for name in ("created", "owner", "model", "weights")},
        "completion": item.entry.id,
        "retention": item.retention,
        "features": orjson.dumps(item.features).decode(),
        "percent": None if item.risk is None else percent(item.risk),
        "twice": chance.random() < item.double_share,
        "given": "released",
        "fail_open": False,
        "disputed": False,
    }


def _text(number: int, item: Item) -> Json:
    return {"item": number, "document": item.entry.document}


def task_id() -> str:
    return f"task-{secrets.token_hex(10)}"


def _tasks(number: int, item: Item, deadline: float | None = None) -> list[Json]:
    def task(of: int | None, delay: float) -> Json:
        return {
            "id": task_id(),
            "item": of,
            "model": item.entry.model,
            "cause": item.cause,
            "rules": ",".join(item.rules),
            "risk": item.risk,
            "calibrated": item.calibrated,
            "created": item.entry.created + delay,
            "deadline": deadline and deadline + delay,
            "expires": 0,
        }

    rows = [task(number, 0)]
    if chance.random() < item.seed_share:
        rows.append(task(None, chance.uniform(*SEED_DELAY)))
    return rows


def _shown(entry: Json, given: Given, text: str | None) -> str:
    if given == "edited":
        entry |= _NOTHING | {"answer": text, "finish_reason": "stop"}
    elif given not in ("approved", "released"):
        entry |= _NOTHING | {"finish_reason": None, "unfit": "held"}
    return orjson.dumps(entry | {"review": given}).decode()


def settle(connection: sa.Connection, item: Row, given: Given, text: str | None = None) -> None:
    """Records what a held item's client gets, in the item and the history. Lock its row first."""
    its_text = texts.c.item == item.number
    entry = orjson.loads(
        connection.execute(sa.select(texts.c.document).where(its_text)).scalar_one()
    )
    connection.execute(sa.update(items).where(items.c.number == item.number).values(given=given))
    its_entry = sa.update(completions).where(completions.c.id == item.completion)
    connection.execute(its_entry.values(document=_shown(entry, given, text)))
    if given not in ("approved", "released"):
        connection.execute(sa.update(texts).where(its_text).values(reply=None))


def time_out(connection: sa.Connection, item: Row, now: float) -> None:
    settle(connection, item, "released" if item.fail_open else "expired")
    connection.execute(sa.update(items).where(items.c.number == item.number).values(lapsed=now))


def lapse(database: Database, now: float, only: Collection[str] | None = None) -> None:
    """Applies the time limit's policy to holds that are past it. They stay in the queue."""
    due = sa.select(items).where(items.c.given == "waiting", items.c.deadline <= now)
    if only is not None:
        due = due.where(items.c.completion.in_(only))
    due = due.limit(_LAPSED_AT_ONCE)
    if database.read(due):
        with database.change() as connection:
            for item in connection.execute(due.with_for_update(skip_locked=True)).all():
                time_out(connection, item, now)


def held_repairs(database: Database, only: str | None) -> set[tuple[str, str]]:
    """The model and the repair of each waiting hold that a repair answered."""
    held = items.c.given == "waiting", items.c.repair.is_not(None)
    query = sa.select(items.c.model, items.c.repair).where(*held)
    if only is not None:
        query = query.where(items.c.completion == only)
    return {(row.model, row.repair) for row in database.read(query)}


def withdraw(database: Database, repair: str, now: float) -> None:
    """Ends the wait for the answers that this repair gave. They stay in the queue."""
    held = sa.select(items).where(items.c.given == "waiting", items.c.repair == repair)
    with database.change() as connection:
        for item in connection.execute(held.order_by(items.c.number).with_for_update()).all():
            settle(connection, item, "withdrawn")
            connection.execute(
                sa.update(tasks).where(tasks.c.item == item.number).values(deadline=now)
            )


def last_lapses(database: Database, since: float) -> dict[str, float]:
    # With the model in an expression, SQLite does not walk the index of models.
    model = items.c.model.concat(sa.literal_column("''"))
    query = sa.select(model, sa.func.max(items.c.lapsed)).where(items.c.lapsed > since)
    return {row[0]: row[1] for row in database.read(query.group_by(model))}


def still_waiting(database: Database, wanted: Collection[str]) -> set[str]:
    query = sa.select(items.c.completion, items.c.given).where(items.c.completion.in_(wanted))
    return {row.completion for row in database.read(query) if row.given == "waiting"}


def outcome(database: Database, completion: str, now: float) -> Outcome | None:
    lapse(database, now, [completion])
    first = (decisions.c.item == items.c.number) & decisions.c.first_verdict.is_(None)
    query = (
        sa.select(items, texts.c.document, texts.c.reply, decisions.c.document.label("decision"))
        .select_from(items.join(texts).outerjoin(decisions, first))
        .where(items.c.completion == completion, items.c.deadline.is_not(None))
    )
    for row in database.read(query):
        text = reply = None
        if row.given == "edited":
            text = orjson.loads(row.decision)["text"]
        elif row.given in ("approved", "released"):
            text, reply = orjson.loads(row.document)["answer"], row.reply
        about = row.owner, row.model, row.weights, row.created, row.deadline
        return Outcome(completion, *about, row.given, text, reply, row.repair)
    return None


def count(database: Database, tallies: Mapping[tuple[str, int], Tally]) -> None:
    insert = database.insert(traffic)
    sums = {name: traffic.c[name] + insert.excluded[name] for name in vars(Tally())}
    # The rows are written in a fixed order, so that two gateways cannot deadlock.
    rows = [{"model": key[0], "hour": key[1], **vars(tallies[key])} for key in sorted(tallies)]
    database.write(insert.on_conflict_do_update(index_elements=["model", "hour"], set_=sums), rows)
