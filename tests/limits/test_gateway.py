"""The limits of docs/gateway.md, history.md, review.md and bulk.md.

One process takes them all, so that what one test leaves behind counts in the next.
"""

import asyncio
import re
import sqlite3
import time
from collections import Counter
from contextlib import closing, suppress
from urllib.parse import urlencode

import orjson
import pytest
import pytest_asyncio

from tests.gateway.gateway import until
from tests.limits.capped import MIB
from tests.limits.gateway import chat, pieces, running
from tests.support.asking import REWORDED, user

pytestmark = pytest.mark.asyncio(loop_scope="module")

BODY, VALUES, EMOJI = 16 * MIB, 500_000, "\U0001f600"
OLLAMA_VALUES = 100_000
AT_ONCE = {"Prefer": "respond-async"}
HEAD = b"POST %b HTTP/1.1\r\nAuthorization: Bearer client\r\nContent-Length: %d\r\n\r\n"
# Rows for `fill`.
ITEM = {
    **dict.fromkeys(("completion", "request_id", "version", "weights"), "'copy-' || i"),
    **dict.fromkeys(("calibrated", "trainable", "twice", "fail_open", "disputed"), 0),
    **{"owner": "'client'", "model": "'chat'", "cause": "'pilot'", "features": "'{}'"},
    **{"created": time.time(), "probability": 1, "given": "'released'"},
}
TASK = {"id": "'task-' || i", "model": "'chat'", "cause": "'audit'", "rules": "''"}
TASK |= {"calibrated": 0, "created": time.time(), "expires": 0}


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def process(tmp_path_factory):
    async with running(tmp_path_factory.mktemp("gateway")) as gateway:
        yield gateway


@pytest_asyncio.fixture(loop_scope="module")
async def gateway(process):
    yield process
    await process.routes()
    print(f"The most so far: {process.capped.peak // MIB} MiB")


def of_size(size, start=""):
    """One emoji makes Python keep four bytes for each character."""
    return chat(start + "a" * (size - len(chat(start))))


def nested(values, question="Hello"):
    """Objects with one field, which take the most memory for their bytes."""
    chain = orjson.Fragment(b'{"":' * 49 + b"0" + b"}" * 49)
    return chat(question, messages=[user(question)[0] | {"more": [chain] * (values // 50 - 1)}])


async def test_a_calibration_takes_the_newest_20000_decisions(gateway):
    """First, since scikit-learn stays loaded."""

    async def standing():
        return (await gateway.call("/v1/risk")).json["data"][0]

    signals = "json_object('mean_logprob', -(i % 50) / 10.0, 'log_tokens', i % 7)"
    version = f"'{(await standing())['version']}'"
    labels = ITEM | {"version": version, "features": signals, "wrong": "i % 50 > 30"}
    gateway.fill("review_items", 20_001, labels)
    async with asyncio.timeout(200):
        while not (found := await standing())["fit"]:
            await asyncio.sleep(0.5)
    assert (found["labels"], found["fit"]["curves"]["logprobs"]["labels"]) == (20_001, 20_000)
    gateway.execute("DELETE FROM errata_review_items WHERE owner = 'client'")


async def test_a_body_is_bounded_in_bytes_levels_and_values(gateway):
    def deep(levels):
        return chat(more=orjson.Fragment(b"[" * (levels - 1) + b"]" * (levels - 1)))

    for body in (of_size(BODY, EMOJI), pieces(of_size(BODY)), deep(100)):
        assert (await gateway.ask(body)).status == 200
    (await gateway.ask(of_size(BODY + 1))).refuses(413, str(BODY))
    (await gateway.ask(pieces(of_size(BODY + 1)))).refuses(413, str(BODY))
    (await gateway.ask(deep(101))).refuses(400, "100 levels")
    (await gateway.ask(nested(VALUES + 50))).refuses(413, str(VALUES))


@pytest.mark.parametrize("shape", ["emoji", "values", "unsized", "ollama"])
async def test_many_of_the_costliest_bodies_at_once(gateway, shape):
    path, count = "/v1/chat/completions", 12
    if shape == "ollama":
        turns = [{"role": "user"}] * (OLLAMA_VALUES // 2 - 5)
        path, body = "/api/chat", chat(messages=turns, stream=False)
    elif shape == "values":
        body = nested(VALUES)
    else:
        body, count = of_size(BODY, EMOJI * (shape == "emoji")), 48 if shape == "unsized" else 12
    statuses = await gateway.crowd(
        count, lambda: gateway.call(path, pieces(body) if shape == "unsized" else body)
    )
    assert set(statuses) == {200, 429}


async def test_the_largest_bodies_run_while_others_wait_for_a_reviewer(gateway):
    held = asyncio.create_task(gateway.ask(nested(VALUES, "Hold"), key="client"))
    waiting = "SELECT 1 FROM errata_review_items WHERE owner = 'client'"
    await until(lambda: held.done() or gateway.execute(waiting), 200)
    assert (await gateway.ask(of_size(BODY, f"Hold {EMOJI}"))).status == 202  # No room to wait.
    await gateway.call("/v1/review/erasures", {"owner": "client"})
    (await held).refuses(404, "erased")


async def test_a_request_s_head_is_bounded(gateway):
    async def status(start, size):
        reader, writer = await asyncio.open_connection("127.0.0.1", gateway.port)
        with closing(writer):
            writer.write(start + b"a" * size + b"\r\n\r\n")
            with suppress(ConnectionError):
                return (await reader.readline())[9:12] or b"431"
        return b"431"  # The refusal can be lost when the connection closes on unread input.

    header = b"GET /healthz HTTP/1.1\r\nHost: errata\r\nPadding: "
    most = 2**16 - len(header) - 4
    assert [await status(header, size) for size in (most, most + 1)] == [b"200", b"431"]
    assert await status(b"GET /", 32 * MIB) == b"431"


async def test_bodies_that_never_come_take_little_room(gateway):
    idle = []
    for path, size, count in ((b"/v1/chat/completions", BODY, 20), (b"/console/login", 99, 2100)):
        for _ in range(count):
            idle.append((await asyncio.open_connection("127.0.0.1", gateway.port))[1])
            idle[-1].write(HEAD % (path, size))
    await gateway.routes()
    for writer in idle:
        writer.close()
        await writer.wait_closed()


async def test_a_poll_waits_60_seconds_and_a_body_may_take_120(gateway):
    async def unfinished(body):
        reader, writer = await asyncio.open_connection("127.0.0.1", gateway.port)
        writer.write(HEAD % (b"/v1/chat/completions", len(body)) + body[:-1])
        return reader, writer

    ticket = (await gateway.ask(chat("Hold"), **AT_ONCE)).headers["location"]
    (slow, finishing), (stuck, silent) = [await unfinished(of_size(MIB)) for _ in range(2)]
    with closing(finishing), closing(silent):
        assert (await gateway.call(ticket, Prefer="wait=600")).status == 202
        finishing.write(b"}")
        assert b" 200 " in await slow.readline()
        async with asyncio.timeout(120):
            refusal = await stuck.readuntil(b"}}")
    assert refusal.startswith(b"HTTP/1.1 408 ")
    assert b"within 120 seconds" in refusal


async def test_rewordings_past_the_check_s_queue_go_to_the_base(gateway):
    replies = await asyncio.gather(*(gateway.ask(chat(REWORDED)) for _ in range(200)))
    reasons = Counter(each.headers["x-errata-reason"] for each in replies)
    assert set(reasons) == {"reworded", "check-overloaded"}
    assert reasons["reworded"] >= 16


async def test_ollama_s_api_bounds_values_tool_calls_and_images(gateway):
    def calling(count):
        calls = {"role": "assistant", "tool_calls": [{"function": {"name": "pay"}}] * count}
        return chat(messages=[calls, *[{"role": "tool"}] * count] * 50, stream=False)

    assert (await gateway.call("/api/chat", calling(256))).status == 200
    (await gateway.call("/api/chat", calling(257))).refuses(400, "256")
    (await gateway.call("/api/chat", nested(OLLAMA_VALUES + 50))).refuses(413, str(OLLAMA_VALUES))
    image = {"model": "chat", "prompt": "What?", "images": ["ab\n" * (BODY // 4 - 100)]}
    assert (await gateway.call("/api/generate", image)).status == 200


async def test_pages_of_the_largest_conversations_end_early_and_miss_none(gateway):
    async def follow(path, key):
        found, page = [], (await gateway.call(path)).json
        found += page["data"]
        while page["has_more"]:
            page = (await gateway.call(f"{path}&after={page['last_id']}")).json
            found += page["data"]
        return [each[key] for each in found if each["messages"]]

    for owner in ("admin", "client"):
        await gateway.call("/v1/review/erasures", {"owner": owner})
    bodies = [nested(200_000), *[of_size(MIB, EMOJI)] * 6]
    made = [(await gateway.ask(body, key="client")).json["id"] for body in bodies]
    await gateway.ask(of_size(MIB + 100), key="client")
    leases = [(await gateway.call("/v1/review/leases", {})).json["lease"] for _ in made]
    assert (await gateway.call("/v1/review/leases")).json["has_more"]
    for lease in leases:
        decision = {"token": lease["token"], "verdict": "edit", "text": EMOJI * 200_000}
        decision["reasons"] = [f"reason-{number}" for number in range(16)]
        path = f"/v1/review/tasks/{lease['id']}/decision"
        (await gateway.call(path, decision | {"reasons": ["a"] * 17})).refuses(400, "16")
        repair = {"repair": True, "answer": "a" * 4001}
        (await gateway.call(path, decision | repair)).refuses(400, "4,000")
        (await gateway.call(path, decision | {"text": "a" * 200_001})).refuses(400, "200,000")
        assert (await gateway.call(path, decision)).status == 200
        lease.clear()
    assert await follow("/v1/history?limit=100&owner=client", "id") == made[::-1]
    assert await follow("/v1/review/records?limit=1000", "completion") == made
    paths = ["/v1/history?limit=100", "/v1/review/records?limit=1000", "/v1/models/chat/decisions"]
    replies = await asyncio.gather(*map(gateway.call, paths * 3))
    assert {each.status for each in replies} == {200}
    (await gateway.call("/v1/history?limit=101")).refuses(400, "100")
    (await gateway.call("/v1/review/records?limit=1001")).refuses(400, "1000")


async def test_what_waits_for_a_locked_database_is_bounded(gateway):
    with closing(sqlite3.connect(gateway.directory / "history.db", timeout=60)) as file:
        file.execute("BEGIN IMMEDIATE")
        for _ in range(20):
            assert (await gateway.ask(of_size(MIB, EMOJI))).status == 200
        assert (await gateway.ask(of_size(BODY, EMOJI))).status == 200
    async with asyncio.timeout(60):
        while "entries were dropped" not in gateway.log():
            await asyncio.sleep(0.1)
        while (await gateway.call("/v1/history?limit=1")).status != 200:
            await asyncio.sleep(0.1)


async def test_feedback_is_bounded_in_length_and_in_rate(gateway):
    made = (await gateway.ask(chat(), key="client")).json["id"]
    most = {"completion_id": made, "rating": "down", "answer": EMOJI * 4000, "note": EMOJI * 8000}
    assert (await gateway.call("/v1/feedback", most, "client")).json["status"] == "flagged"
    for name in ("answer", "note"):
        longer = most | {name: most[name] + "a"}
        (await gateway.call("/v1/feedback", longer, "client")).refuses(400, f"{len(most[name]):,}")
    unknown = dict.fromkeys(map(str, range(VALUES)), 0)
    (await gateway.call("/v1/feedback", unknown, "client")).refuses(400, "100 fields")
    sent = 4
    while (reply := await gateway.call("/v1/feedback", {}, "client")).status == 400:
        sent += 1
    reply.refuses(429, "600 ratings")
    assert sent >= 600


async def test_a_batch_has_1000_rows_and_progress_100000_names(gateway):
    spec = {"model": "chat", "answer": "Her", "note": EMOJI + "a" * 7999}
    spec["context"] = [{"role": "user", "content": EMOJI + "a" * 200}] * 32
    rows = [{"spec": spec | {"question": f"Who is {number}?"}} for number in range(1001)]
    batch = orjson.dumps({"rows": rows[:1000], "dryRun": True})
    replies = await asyncio.gather(*(gateway.call("/v1/repairs/batch", batch) for _ in range(4)))
    assert {len(each.json["data"]) for each in replies if each.status != 429} == {1000}
    (await gateway.call("/v1/repairs/batch", {"rows": rows})).refuses(400, "1000")
    unknown = dict.fromkeys(map(str, range(98)), 0)
    faulty = {"rows": [{"spec": {"context": [unknown] * 5}}] * 1000}
    (await gateway.call("/v1/repairs/batch", faulty)).refuses(400, "rows.0.spec")
    names = [f"{number:0160}" for number in range(100_001)]
    progress = await gateway.call("/v1/repairs/progress", {"names": names[1:]})
    assert len(progress.json["missing"]) == 100_000
    (await gateway.call("/v1/repairs/progress", {"names": names})).refuses(400, "100000")


async def test_the_console_s_forms_questions_and_sign_ins_are_bounded(gateway):
    async def send(path, address="", **fields):
        form = urlencode({"csrf": csrf} | fields).encode()
        return await gateway.call(f"/console/{path}", form, **{"X-Forwarded-For": address})

    def token(page):
        return re.search(r'name="csrf" value="(\w+)"', page.content.decode())[1]

    csrf = token(await gateway.call("/console/login"))
    largest = f"csrf=&text={EMOJI}".encode().ljust(3 * MIB, b"%")
    replies = await asyncio.gather(*(gateway.call("/console/login", largest) for _ in range(10)))
    assert {each.status for each in replies} == {403, 429}
    (await gateway.call("/console/login", largest + b"a")).refuses(413, str(3 * MIB))
    (await gateway.call("/console/login", b"a=&" * 100)).refuses(413, "100 fields")

    csrf = token(await send("login", key="reviewer"))
    await gateway.call("/v1/review/erasures", {"owner": "admin"})
    await gateway.call("/v1/review/erasures", {"owner": "client"})
    await gateway.ask(nested(200_000, "Hold"), **AT_ONCE)
    assert (await send("queue")).status == 200
    (lease,) = (await gateway.call("/v1/review/leases", key="reviewer")).json["data"]
    edit = {"token": lease["token"], "action": "edit", "reasons": "style", "text": EMOJI * 200_000}
    assert (await send(f"queue/{lease['id']}", **edit)).status == 200
    assert (await gateway.call("/v1/review/records")).json["data"][0]["final"] == edit["text"]

    tried = 0
    while (reply := await send("try", model="chat", text="Hi")).status == 200:
        tried += 1
    reply.refuses(429, "60 questions")
    assert tried >= 60
    assert [(await send("login", key="no")).status for _ in range(11)] == [403] * 10 + [429]
    failed = 10
    while (reply := await send("login", str(failed), key="no")).status == 403 and failed < 1000:
        failed += 1
    reply.refuses(429, "Too many sign-ins")
    assert failed >= 200


async def test_a_key_takes_half_of_the_holds_at_most(gateway):
    await gateway.call("/v1/review/erasures", {"owner": "admin"})
    due = {"deadline": time.time() + 900}
    gateway.fill("review_items", 4999, ITEM | due | {"given": "'waiting'"})
    gateway.fill("review_tasks", 4999, TASK | due)
    keys = ("client", "client", "admin")
    replies = [await gateway.ask(chat("Hold"), key=key, **AT_ONCE) for key in keys]
    assert [each.status for each in replies] == [202, 503, 202]
    await gateway.call("/v1/review/erasures", {"owner": "client"})
    gateway.execute("DELETE FROM errata_review_tasks")


async def test_review_s_tables_are_bounded(gateway):
    await gateway.call("/v1/review/erasures", {"owner": "admin"})
    small = {"messages": user("Who?"), "draft": "Him"}
    await gateway.call("/v1/review/seeds", small)
    ((held,),) = gateway.execute("SELECT document FROM errata_review_seeds WHERE source = 'added'")
    copy = {"id": "'copy-' || i", "source": "'added'", "document": f"'{held}'"}
    gateway.fill("review_seeds", 9998, copy | {"ruled": 0, "created": 0})
    seed = {"messages": user(EMOJI * 16_000) * 32, "draft": EMOJI * 200_000}
    assert (await gateway.call("/v1/review/seeds", seed)).status == 201
    (await gateway.call("/v1/review/seeds", seed | {"draft": "More"})).refuses(400, "10000")
    assert (await gateway.call("/v1/review/seeds?limit=1000")).json["has_more"]

    deadline = f"iif(i < 10000, {time.time() + 900}, NULL)"
    gateway.fill("review_tasks", 99_998, TASK | {"deadline": deadline})
    assert (await gateway.ask(chat("Hold"), **AT_ONCE)).status == 202
    (await gateway.ask(chat("Hold"), **AT_ONCE)).refuses(503, "Too many answers")
    for _ in range(2):
        await gateway.ask(chat())
    queue = (await gateway.call("/v1/review/queue?limit=1000")).json
    assert (queue["held"], queue["waiting"], len(queue["data"])) == (10_000, 100_000, 1000)
    for _ in range(100):
        assert (await gateway.call("/v1/review/leases", {}, "reviewer")).json["lease"]
    (await gateway.call("/v1/review/leases", {}, "reviewer")).refuses(429, "100 leases")
    gateway.execute("DELETE FROM errata_review_tasks")


async def test_2048_requests_run_and_as_many_wait_for_a_reviewer(gateway):
    """Last, since a poll of a ticket keeps its place for a minute after its client has left."""
    ticket, calls = (await gateway.ask(chat("Hold"), **AT_ONCE)).headers["location"], []
    gateway.engine.received.clear()
    gateway.engine.gate.clear()
    try:
        while len(calls) < 2048:  # In waves that fit the backlog of the engine's socket.
            calls += [asyncio.create_task(gateway.ask(of_size(30_000))) for _ in range(64)]
            await until(lambda calls=calls: len(gateway.engine.received) == len(calls), 60)
        (await gateway.ask(chat())).refuses(429, "as many requests as it can")
        calls += [asyncio.create_task(gateway.call(ticket, Prefer="wait=60")) for _ in range(2049)]
        done, _ = await asyncio.wait(calls, return_when=asyncio.FIRST_COMPLETED)
        assert [each.result().status for each in done] == [202]
    finally:
        for each in calls:
            each.cancel()
        await asyncio.wait(calls)
        gateway.engine.gate.set()
