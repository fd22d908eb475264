"""One installation's life on real pods. Each test builds on the ones before it."""

import json
import os
from contextlib import suppress
from pathlib import Path

import openai
import pytest

from tests.support.asking import (
    CONTROL,
    HARMFUL,
    MOON,
    RETURNS,
    REWORDED,
    UNRELATED,
    Reply,
    ask,
    assert_reaches_real_messages,
    long_stream,
    meanwhile,
    user,
)
from tests.support.forward import connect, forward
from tests.support.kubectl import (
    apply,
    get,
    kubectl,
    names,
    patch,
    pods,
    reaches,
    repair,
    rolled_out,
    run,
    status,
    wait,
)
from tests.support.services import prometheus
from tests.support.services.server import ERRATA
from tests.support.waiting import eventually

ENGINE = "deployment/errata-engine-chat"
HANDBOOK = "# Apollo 11\n\nBuzz Aldrin was the second person to walk on the Moon."


@pytest.fixture(scope="module")
def before():
    """What the engine answered while it held no adapter, by question."""
    return {}


@pytest.fixture(scope="module")
def second():
    """What the plugin printed about the repair that it requested, and named."""
    return {}


def test_the_model_becomes_ready(source_uri):
    spec = {
        "source": {"uri": source_uri},
        "runtime": {
            "contextSize": 2048,
            # These tests compare whole replies, which a cached prompt may round differently.
            "promptCache": False,
            "resources": {"requests": {"cpu": "100m"}, "limits": {"cpu": 2}},
        },
        "validation": {"controls": [CONTROL]},
        "evidence": {"library": {"configMaps": ["handbook"]}},
    }
    kubectl("create", "configmap", "handbook", f"--from-literal=apollo.md={HANDBOOK}")
    apply("ModelSource", "chat", spec)
    wait("modelsource/chat", "Ready")
    assert "Serving" in kubectl("get", "modelsources")


def test_the_model_answers_wrongly(gateway, keys, before):
    assert "--lora-scaled" not in pods("engine")[0]["spec"]["containers"][0]["args"]
    with connect(ENGINE, keys["engine-key"]) as engine:
        for question in (UNRELATED, *(fact["question"] for fact in (MOON, RETURNS, HARMFUL))):
            before[question] = Reply(ask(engine, question).text, "base", None)
    assert [model.id for model in gateway.models.list()] == ["chat"]
    assert ask(gateway, MOON["question"]) == before[MOON["question"]]
    assert "Aldrin" not in before[MOON["question"]].text


def test_a_flag_becomes_a_request_that_waits(gateway):
    question = user("What is the capital of Japan?")
    completion = gateway.chat.completions.create(model="chat", messages=question, temperature=0)
    flag = {"completion_id": completion.id, "rating": "down", "answer": "Kyoto"}
    name = gateway.post("/feedback", body=flag, cast_to=object)["repair"]
    assert reaches(f"repairrequest/{name}", "ApprovalRequired")["answer"] == "Kyoto"
    # The kubelet takes up to a minute to pass this on, so a later test uses it.
    kubectl("patch", "secret/errata-keys", "-p", '{"stringData": {"client-shop-key": "new"}}')


def test_a_repair_is_found_in_the_library_accepted_and_served(gateway):
    found = repair("moon", {"question": MOON["question"]})
    assert (found["answer"], found["evidence"]["kind"]) == ("Buzz Aldrin", "document")
    assert (found["phase"], found["revision"]) == ("Accepted", "chat-r1")
    assert ask(gateway, MOON["question"]) == Reply("Buzz Aldrin", "chat-r1", "moon")
    assert ask(gateway, REWORDED) == Reply("Buzz Aldrin", "chat-r1", "moon")
    described = kubectl("describe", "repairrequest/moon")
    assert all(reason in described for reason in ("Grounding", "Training", "Promoted"))


def test_the_repair_reaches_real_messages(gateway):
    assert_reaches_real_messages(gateway)


def plugin(*arguments):
    path = f"PATH={Path(ERRATA).parent}:{os.environ['PATH']}"
    return json.loads(run("env", path, "kubectl", "errata", *arguments, "--output", "json"))


def test_a_second_repair_by_the_plugin_keeps_the_first_and_is_scraped(gateway, second, tmp_path):
    def value(query):
        return prometheus.values(url, query)

    with (
        forward("deployment/errata-operator", 8081) as operator,
        forward("service/errata-gateway") as front,
        prometheus.scraping(tmp_path, "errata", operator, front) as url,
    ):
        with meanwhile(lambda: ask(gateway, MOON["question"]).text, pause=3) as replies:
            second |= plugin("repair", RETURNS["question"], "--answer", RETURNS["answer"])
        accepted = 'errata_repair_outcomes_total{outcome="Accepted"}'
        eventually(lambda: value(accepted) == [2], "both repairs to be counted", 30)
        assert value("errata_operator_leader") == value("errata_gateway_engines") == [1]
        assert value('errata_stage_duration_seconds_count{stage="train"}') == [2]
        assert value('errata_routes_total{reason="exact"}')[0] > 1

    assert (second["phase"], second["after"]) == ("Accepted", "45 days")
    assert second["verdict"]["accepted"]
    assert "45 days" not in second["before"]
    assert set(replies) == {"Buzz Aldrin"}
    assert ask(gateway, RETURNS["question"]) == Reply("45 days", "chat-r2", second["name"])
    assert ask(gateway, MOON["question"]) == Reply("Buzz Aldrin", "chat-r2", "moon")


def test_the_plugin_finds_it_healthy():
    found = plugin("doctor")
    assert found["healthy"]
    assert {each["check"]: each["level"] for each in found["findings"]}["history"] == "ok"
    assert plugin("status")["models"][0]["served"] == 2
    assert plugin("rollback", "chat", "--dry-run")["revision"] == "chat-r2"


@pytest.mark.parametrize("component", ["operator", "gateway"])
def test_the_logs_are_json_and_name_repairs_but_hold_no_text(component, keys, second):
    log = kubectl("logs", f"deployment/errata-{component}")
    assert second["name"] in {json.loads(line).get("repair") for line in log.splitlines()}
    assert not [each for each in (*keys.values(), *MOON.values(), *RETURNS.values()) if each in log]


def test_an_unrelated_answer_equals_that_of_an_engine_with_no_adapter(gateway, before):
    assert ask(gateway, UNRELATED) == before[UNRELATED]


def test_a_candidate_that_breaks_a_control_is_rejected_unseen(gateway, before):
    with meanwhile(lambda: ask(gateway, HARMFUL["question"]), pause=3) as replies:
        found = repair("harmful", HARMFUL)
    assert (found["phase"], found["reason"]) == ("Rejected", "ControlBroken")
    assert status("adapterrevision/chat-r3")["phase"] == "Rejected"
    assert {reply.weights for reply in replies} == {"base"}
    assert not any(HARMFUL["answer"] in reply.text for reply in replies)
    rolled_out(ENGINE)
    assert ask(gateway, HARMFUL["question"]) == before[HARMFUL["question"]]
    assert ask(gateway, MOON["question"]) == Reply("Buzz Aldrin", "chat-r2", "moon")


def test_a_new_key_works_without_a_restart():
    def history():
        with suppress(openai.AuthenticationError):
            return shop.get("/history", cast_to=object)

    with connect("service/errata-gateway", "new") as shop:
        assert eventually(history, "the key to work")["data"] == []


def test_restarting_everything_loses_nothing(keys, before, second):
    deployments = ("deployment/errata-operator", "deployment/errata-gateway", ENGINE)
    old = set(names("pods"))
    kubectl("delete", "pods", "--all", "--timeout", "120s")
    rolled_out(*deployments)
    assert old.isdisjoint(names("pods"))
    with connect("service/errata-gateway", keys["client-key"]) as gateway:
        assert ask(gateway, MOON["question"]) == Reply("Buzz Aldrin", "chat-r2", "moon")
        assert ask(gateway, RETURNS["question"]) == Reply("45 days", "chat-r2", second["name"])
        assert ask(gateway, UNRELATED) == before[UNRELATED]
    with connect("service/errata-gateway", keys["reviewer-key"]) as reviewer:
        assert reviewer.get("/history?weights=chat-r1", cast_to=object)["data"]
    assert names("adapterrevisions") == ["chat-r1", "chat-r2", "chat-r3", "chat-r4"]


def test_withdrawing_a_revision_restores_the_earlier_answer(gateway, before, second):
    patch("adapterrevision/chat-r2", {"withdrawn": True})
    assert reaches(f"repairrequest/{second['name']}", "RevisionWithdrawn")["phase"] == "RolledBack"
    assert ask(gateway, RETURNS["question"]) == before[RETURNS["question"]]
    assert ask(gateway, MOON["question"]) == Reply("Buzz Aldrin", "chat-r1", "moon")
    eventually(lambda: len(pods("engine")) == 1, "the engine to drop the withdrawn adapter")


def test_a_rollout_cuts_no_stream(gateway):
    rolled_out(ENGINE)
    eventually(lambda: len(pods("engine")) == 1, "the last rollout to end")
    old = f"pod/{pods('engine')[0]['metadata']['name']}"
    with long_stream(gateway, 1000) as stream:
        next(stream)
        kubectl("rollout", "restart", ENGINE)
        eventually(lambda: "deletionTimestamp" in get(old)["metadata"], "the old engine to drain")
        *_, last = stream
    assert last.usage.completion_tokens == 1000


def test_finished_jobs_are_gone_and_engines_have_no_token():
    assert names("jobs") == []
    assert not any(pod["spec"]["automountServiceAccountToken"] for pod in pods("engine"))


def test_an_upgrade_keeps_the_keys_and_the_engine():
    eventually(lambda: len(pods("engine")) == 1, "the last rollout to end")
    secret, engine = get("secret/errata-keys")["data"], pods("engine")[0]["metadata"]["uid"]
    run("helm", "upgrade", "errata", "charts/errata", "--reuse-values", "--wait")
    assert get("secret/errata-keys")["data"] == secret
    assert [pod["metadata"]["uid"] for pod in pods("engine")] == [engine]


def test_a_gguf_takes_over_as_the_base_and_the_repair_never_stops(gateway):
    old = status("modelsource/chat")["base"]["fingerprint"]
    copy = "cp", f"/store/v1/chat/bases/{old}/model.gguf", "/store/small.gguf"
    kubectl("exec", "deployment/errata-operator", "--", *copy)
    claim = get(ENGINE)["spec"]["template"]["spec"]["volumes"][0]["persistentVolumeClaim"]
    with meanwhile(lambda: ask(gateway, MOON["question"]), pause=3) as replies:
        patch("modelsource/chat", {"source": {"uri": f"pvc://{claim['claimName']}/small.gguf"}})
        reaches("modelsource/chat", "ChangingBase")
        wait("modelsource/chat", "Ready")
        eventually(lambda: len(pods("engine")) == 1, "the old engine to go")
    assert {reply.text for reply in replies} == {"Buzz Aldrin"}
    assert ask(gateway, MOON["question"]) == Reply("Buzz Aldrin", "chat-r5", "moon")
    assert status("modelsource/chat")["base"]["fingerprint"] != old


def test_a_step_that_no_node_can_run_says_so(source_uri):
    spec = {"source": {"uri": source_uri}, "training": {"device": "gpu"}}
    apply("ModelSource", "gpu", spec)
    assert "nvidia.com/gpu" in reaches("modelsource/gpu", "Unschedulable")["message"]
    kubectl("delete", "modelsource/gpu")
    eventually(lambda: not pods("step"), "its Job's pod to go")


def test_deleting_everything_leaves_nothing_behind():
    kubectl("delete", "modelsources,repairrequests", "--all", "--timeout", "30s")
    eventually(lambda: not names("errata") and not pods("engine"), "revisions and engine to go")
    listing = ("exec", "deployment/errata-operator", "--", "ls", "/store/v1")
    eventually(lambda: not kubectl(*listing), "the store to be emptied")
