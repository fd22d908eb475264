"""A real Prometheus scrapes real repairs, and every panel and alert has data."""

import json
import subprocess
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from tests.support.asking import CONTROL, HARMFUL, MOON, UNRELATED, ask, user
from tests.support.services import prometheus
from tests.support.services.server import KEY, Server
from tests.support.waiting import eventually

NAMESPACE = "team"
SPEC = {
    "source": {"uri": "hf://HuggingFaceTB/SmolLM2-135M-Instruct"},
    "runtime": {"contextSize": 2048, "queueSeconds": 300},
    "validation": {"controls": [CONTROL]},
    "review": {
        "rules": [{"name": "refund", "phrases": ["refund"], "where": "question"}],
        "holds": {"enabled": True},
        **{"holdThreshold": 1, "auditRate": 1, "seededShare": 0, "doubleReviewShare": 0},
    },
}


@pytest.fixture
def server(tmp_path, monkeypatch):
    monkeypatch.setenv("ERRATA_LOG_FORMAT", "json")
    monkeypatch.setenv("ERRATA_LOG_LEVEL", "debug")
    with Server(tmp_path, SPEC).running() as server:
        yield server


def decide(server, verdict):
    lease = eventually(lambda: server.post("/review/leases", {})["lease"], "a task")
    decision = {"token": lease["token"], "verdict": verdict}
    server.post(f"/review/tasks/{lease['id']}/decision", decision)


def act(server):
    """Returns the name of the repair, and the id of a request that it answered."""
    name = server.request(MOON)
    status = server.outcome(name)
    assert status["phase"] == "Accepted", status
    body = {"model": "chat", "messages": user(MOON["question"]), "temperature": 0, "stream": True}
    stream = server.client.chat.completions.create(**body)
    assert "".join(each.choices[0].delta.content or "" for each in stream) == MOON["answer"]
    decide(server, "approve")
    ask(server.client, UNRELATED, 4)
    decide(server, "reject")
    with ThreadPoolExecutor() as pool:
        held = pool.submit(ask, server.client, "Can I have a refund?", 4)
        decide(server, "approve")
        assert held.result().text
    ask(server.client, UNRELATED, 4)  # It stays in the queue.
    server.post(f"/revisions/{status['revision']}/withdraw")
    assert server.outcome(server.request(HARMFUL))["phase"] == "Rejected"
    return name, stream.response.headers["x-request-id"]


def test_every_panel_and_alert_has_data_and_the_log_has_no_text(server, tmp_path):
    with prometheus.scraping(tmp_path, NAMESPACE, server.address) as url:

        def value(query):
            return sum(prometheus.values(url, query))

        name, request_id = act(server)
        rejected = 'errata_repair_outcomes_total{outcome="Rejected"}'
        eventually(lambda: value(rejected) and value("errata_audit_reviews") == 3, "a scrape")

        assert prometheus.without_data(url, NAMESPACE) == []
        shown = {key: max(found) for key, found in prometheus.panels(url, NAMESPACE).items()}
        groups = prometheus.call(url, "rules")["groups"]
        assert {rule["health"] for group in groups for rule in group["rules"]} == {"ok"}
        assert value('ALERTS{alertstate="firing"}') == 0

        for outcome in ("Accepted", "RolledBack", "Rejected"):
            assert value(f'errata_repair_outcomes_total{{outcome="{outcome}"}}') == 1
        assert value("errata_repairs") == value('errata_repairs{phase=~"R.*"}') == 2
        for stage in ("ground", "train", "load", "validate"):
            assert value(f'errata_stage_duration_seconds_count{{stage="{stage}"}}') >= 2
        usages = [each["usage"] for each in server.get("/history")["data"]]
        output = value('errata_chat_tokens_total{type="output"}')
        assert output == sum(each["completion_tokens"] for each in usages)
        assert 0 < value('errata_audit_error_ratio{bound="estimate"}') < 1

    for key in (
        "serving: Repaired answers: repaired",
        "repairs: Rollbacks: rollbacks",
        "review: In the queue: tasks",
        "review: What held requests ended with: {{outcome}}",
    ):
        assert shown[key] == 1, key

    scraped = httpx.get(f"http://{server.address}/metrics", trust_env=False).content
    subprocess.run([prometheus.program("promtool"), "check", "metrics"], input=scraped, check=True)

    text = server.log.read_text()
    lines = [json.loads(each) for each in text.splitlines()]
    (answered,) = (each for each in lines if each.get("request_id") == request_id)
    assert (answered["repair"], answered["reason"]) == (name, "exact")
    promoted = {"repair": name, "revision": answered["revision"], "model": "chat"}
    assert any(promoted.items() <= each.items() and "Promoted" in each["message"] for each in lines)
    for private in (KEY, UNRELATED, *MOON.values(), *HARMFUL.values(), *CONTROL.values()):
        assert private not in text + scraped.decode()
