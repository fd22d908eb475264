"""What the gateway counts and logs."""

import asyncio
import json
import logging
import threading
import uuid

import httpx
import openai
import pytest
from prometheus_client.parser import text_string_to_metric_families
from sqlalchemy.exc import OperationalError

from errata import logs
from errata_gateway.history import spool
from errata_gateway.history.database import Database
from errata_gateway.monitoring import figures
from errata_gateway.protocols.request import ChatRequest
from tests.gateway import reviewing
from tests.gateway.engine import error
from tests.gateway.gateway import get, until
from tests.support.asking import MOON, user

SECRET = "canary-5be1"


class Scrape:
    def __init__(self, text):
        self.text = text
        self._samples = [s for each in text_string_to_metric_families(text) for s in each.samples]

    def __call__(self, name, **labels):
        """The sum of the series that have these labels, or None."""
        named = (each for each in self._samples if each.name == f"errata_{name}")
        found = [each.value for each in named if labels.items() <= each.labels.items()]
        return sum(found) if found else None


@pytest.fixture
async def http(gateway, monkeypatch):
    monkeypatch.setattr(figures, "_LEAST_SECONDS", 0)
    monkeypatch.setattr(figures, "_CACHE_FACTOR", 0)
    monkeypatch.setattr(figures, "SCRAPE_WAIT_SECONDS", 20)
    headers = {"Authorization": f"Bearer {gateway.client.api_key}"}
    options = {"trust_env": False, "verify": False, "timeout": 30}
    async with httpx.AsyncClient(base_url=gateway.url, headers=headers, **options) as client:
        yield client


async def scrape(http):
    response = await http.get("/metrics", headers={"Authorization": ""})
    return Scrape(response.raise_for_status().text)


async def chat(http, question="Hi", path="/v1/chat/completions", headers=None, **more):
    body = {"model": "chat", "messages": user(question)} | more
    return await http.post(path, json=body, headers=headers)


async def test_every_way_that_a_chat_ends_is_counted(gateway, engine, http):
    before = await scrape(http)
    assert before("chat_requests_total", outcome="failed") == 0
    assert before("routes_total", reason="adapter-not-loaded") == 0
    assert before("gateway_engines", model="chat") == 1

    await chat(http)
    await chat(http, MOON["question"], stream=True)
    await chat(http, path="/api/chat")
    await chat(http, max_tokens=0)
    engine.damage = lambda events: events[:2]
    await chat(http, stream=True)
    engine.damage = lambda events: [events[0], None]
    async for _ in (stream := (await gateway.ask("Hi", stream=True))[0]):
        assert (await scrape(http))("gateway_engine_requests") == 1
        await stream.close()
        break
    await engine.abandoned.wait()
    engine.say = lambda *_: error(500, "No.")
    await chat(http)

    found = await scrape(http)
    outcomes = {"ok": 3, "refused": 1, "failed": 2, "abandoned": 1}
    assert {each: found("chat_requests_total", outcome=each) for each in outcomes} == outcomes
    assert [found("routes_total", reason=each) for each in ("exact", "no-match")] == [1, 4]
    for weights, answers, streams in (("adapter", 1, 1), ("base", 2, 3)):
        assert found("chat_duration_seconds_count", weights=weights) == answers
        assert found("chat_first_token_seconds_count", weights=weights) == streams
    assert found("http_requests_total", route="/api/chat", code="200") == 1


async def test_a_chat_is_counted_in_every_protocol_and_counting_its_tokens_is_not(gateway, http):
    for path, fields in (
        ("responses", {"input": "Hi"}),
        ("completions", {"prompt": "Hi"}),
        ("messages", {}),
        ("messages/count_tokens", {}),
    ):
        await chat(http, path=f"/v1/{path}", **fields)
    assert (await scrape(http))("chat_requests_total", outcome="ok") == 3


async def test_a_streams_tokens_are_counted_though_its_client_is_not_sent_them(
    gateway, engine, http
):
    usage = {"id": "a", "choices": [], "usage": {"prompt_tokens": 7, "completion_tokens": 2}}
    last = f"data: {json.dumps(usage)}\n\n".encode()
    engine.damage = lambda events: [*events[:-1], last, events[-1]]
    gateway.cache.models["chat"].spec.runtime.engine = "vllm"
    quiet = await chat(http, stream=True)
    assert engine.received[-1]["stream_options"] == {"include_usage": True}
    assert "usage" not in quiet.text
    assert quiet.text.endswith('"stop"}]}\n\ndata: [DONE]\n\n')
    assert "usage" in (await chat(http, stream=True, stream_options={"include_usage": True})).text
    found = await scrape(http)
    assert [found("chat_tokens_total", type=each) for each in ("input", "output")] == [14, 4]


async def test_holds_and_the_queue_are_reported_until_their_model_goes(gateway, http):
    rules = [{"name": "all", "pattern": "."}]
    gateway.set_review(rules=rules, holds={"enabled": True})
    await asyncio.gather(chat(http, stream=True), gateway.decide("edit", "Better."))
    await chat(http, headers={"Prefer": "respond-async"})
    reviewing.add(gateway, model="deleted")
    found = await scrape(http)
    assert [found("holds_total", outcome=each) for each in ("edited", "waiting")] == [1, 1]
    assert found("chat_requests_total", outcome="ok") == found("hold_wait_seconds_count") == 2
    assert found("chat_duration_seconds_count") == found("chat_first_token_seconds_count") == 0
    assert found("review_tasks") == found("review_tasks_held") == 1
    assert found("review_decisions", verdict="edit") == 1
    assert found("review_oldest_seconds") > 0

    gateway.cache.drop(gateway.cache.models["chat"])
    found = await scrape(http)
    for name in ("holds_total", "chat_duration_seconds_count", "gateway_engines", "review_tasks"):
        assert found(name) is None


async def test_a_scrape_outlasts_the_database(gateway, http, monkeypatch):
    assert (await scrape(http))("history_up") == 1
    freed = threading.Event()

    def hang(*_):
        freed.wait(30)
        raise OperationalError("SELECT", None, OSError("gone"))

    for method in ("read", "ping"):
        monkeypatch.setattr(Database, method, hang)
    monkeypatch.setattr(spool, "MOST_BYTES", 0)
    await chat(http)
    with monkeypatch.context() as patch:
        patch.setattr(figures, "SCRAPE_WAIT_SECONDS", 0.05)
        assert (await scrape(http))("history_dropped_total") == 1
    freed.set()
    await until(lambda: gateway.services.history._away)
    found = await scrape(http)
    assert (found("history_up"), found("review_tasks")) == (0, None)


async def test_lines_have_ids_and_neither_they_nor_labels_have_what_clients_send(
    gateway, engine, http, caplog, monkeypatch
):
    caplog.set_level(logging.DEBUG, "errata_gateway")
    caplog.handler.setFormatter(logs.JsonLines())
    proxy = str(uuid.uuid4())
    routed = await chat(http, MOON["question"], headers={"X-Request-Id": proxy})
    entry = await get(gateway.client, f"/history/{routed.json()['id']}")
    assert entry["request_id"] == routed.headers["x-request-id"] != proxy

    await chat(http, SECRET, model=SECRET, headers={"X-Request-Id": SECRET})
    await chat(http, SECRET, headers={"Authorization": f"Bearer {SECRET}"})
    for path in ("/", "/v1/models/", "/v1/history/a%20", "/console/", "/v1/tickets/", "/api/?"):
        assert (await http.get(path + SECRET)).headers["x-request-id"]
    engine.say = lambda *_: error(500, SECRET)
    with pytest.raises(openai.InternalServerError):
        await gateway.ask(SECRET)
    monkeypatch.setattr(ChatRequest, "read", lambda body: int(str(body)))
    crashed = await chat(http, SECRET)
    assert (crashed.status_code, crashed.json()["error"]["code"]) == (500, "internal_error")

    found = await scrape(http)
    assert found("http_requests_total", route="/v1/models/{name}", code="404") == 1
    assert found("http_requests_total", route="/v1/history/{completion}", code="200") == 1
    for private in (SECRET, gateway.client.api_key, *MOON.values()):
        assert private not in caplog.text + found.text
    assert "moon" not in found.text
    lines = [json.loads(each) for each in caplog.text.splitlines()]
    (line,) = (each for each in lines if each.get("request_id") == entry["request_id"])
    about = {"model": "chat", "repair": "moon", "revision": "chat-r1", "proxy_request_id": proxy}
    assert about.items() <= line.items()
    failure, _ = (e for e in lines if e.get("request_id") == crashed.headers["x-request-id"])
    assert failure["traceback"].endswith("\nValueError")
