"""Items for the review queue, and a reviewer at the API."""

import json
import secrets
import time

import sqlalchemy as sa

from errata_gateway.history import tables
from errata_gateway.history.entry import Entry
from errata_gateway.review import Item
from tests.gateway.gateway import get, post
from tests.support.asking import user


def item(draft="Draft.", messages=None, *, owner="client", model="chat", created=None, **more):
    name, created = f"chatcmpl-{secrets.token_hex(8)}", created or time.time()
    columns = {"id": name, "owner": owner, "model": model, "weights": "base", "repair": None}
    columns |= {"reason": "no-match", "created": created}
    document = columns | {
        "messages": messages or user("Who?"),
        "thinking": {"requested": None, "effective": False},
        **{"answer": draft, "reasoning": f"Perhaps {draft}", "tool_calls": []},
        **{"other_choices": [{"answer": f"Or {draft}"}], "finish_reason": "stop"},
        "unfit": more.pop("unfit", None),
    }
    usual = {"request_id": f"req-{name}", "version": "v1", "cause": "risk", "probability": 1}
    usual |= {"risk": 0.9, "double_share": 0, "seed_share": 0}
    return Item(Entry(**columns, document=json.dumps(document)), **usual | more)


def add(gateway, *args, **more):
    """Release an answer and queue it, as chat does. Returns its completion's id."""
    made = item(*args, **more)
    gateway.services.history.record(made.entry)
    gateway.services.reviews.add(made)
    return made.entry.id


async def hold(gateway, *args, seconds=600, fail_open=False, **more):
    made = item(*args, **more)
    deadline = time.time() + seconds
    await gateway.services.reviews.hold(made, b"the reply", deadline, fail_open=fail_open)
    return made.entry.id


async def lease(client, **wanted):
    return (await post(client, "/review/leases", wanted))["lease"]


async def act(client, leased, action, **more):
    body = {"token": leased["token"]} | more
    return await post(client, f"/review/tasks/{leased['id']}/{action}", body)


async def decide(client, leased, verdict, **more):
    return await act(client, leased, "decision", verdict=verdict, **more)


async def review(client, verdict, **more):
    leased = await lease(client)
    await decide(client, leased, verdict, **more)
    return leased


async def records(gateway, **query):
    return (await get(gateway.admin, "/review/records", **query))["data"]


async def stored(gateway):
    """Every row of every table, as text."""
    queries = [sa.select(table) for table in tables.metadata.sorted_tables]
    found = await gateway.services.history.query(lambda db: list(map(db.read, queries)))
    # A row's own text form leaves out the middle of a long value.
    return str([tuple(row) for rows in found for row in rows])
