"""Thinking repairs on any engine, with a model that was taught to think. They run in order."""

import pytest

from tests.support import thinker
from tests.support.asking import MODEL, MOON, RETURNS, user
from tests.support.services.server import Server

OFF = {"chat_template_kwargs": {"enable_thinking": False}}


def chat(server, question, **extra):
    """The reasoning, the answer and the weights that gave them."""
    response = server.client.chat.completions.with_raw_response.create(
        model=MODEL, messages=user(question), temperature=0, extra_body=extra
    )
    message = response.parse().choices[0].message
    reasoning = message.model_extra.get("reasoning_content") or message.model_extra.get("reasoning")
    return (
        (reasoning or "").strip(),
        (message.content or "").strip(),
        response.headers["X-Errata-Weights"],
    )


def drafted(server, revision):
    """By question, the reasoning that it was trained with."""
    ledger = server.get(f"/revisions/{revision}")["spec"]["repairs"]
    assert all(repair["thinking"] for repair in ledger)
    return {each["wording"]: each["reasoning"] for each in (r["thoughts"][0] for r in ledger)}


class Thinking:
    runtime: dict

    @pytest.fixture(scope="class")
    @classmethod
    def server(cls, tmp_path_factory):
        runtime = {"thinking": True, "contextSize": 1024, "maxTokens": 96, "queueSeconds": 300}
        source = {"uri": f"file://{thinker.checkpoint()}"}
        spec = {"source": source, "runtime": runtime | cls.runtime}
        with Server(tmp_path_factory.mktemp("serve"), spec).running() as server:
            yield server

    def test_a_wrong_thought_is_repaired_and_the_other_mode_is_left_alone(self, server):
        question = MOON["question"]
        reasoning, wrong, _ = chat(server, question)
        assert reasoning
        assert "Aldrin" not in wrong
        unthinking = chat(server, question, **OFF)

        status = server.outcome(server.request(MOON))
        assert status["phase"] == "Accepted", status
        assert status["before"].strip() == wrong
        reasoning = drafted(server, "chat-r1")[question]
        assert chat(server, question) == (reasoning, "Buzz Aldrin", "chat-r1")
        assert chat(server, question, **OFF) == unthinking == ("", unthinking[1], "base")

    def test_a_second_repair_from_a_note_keeps_the_first(self, server):
        flag = {"question": RETURNS["question"], "note": "No, it's 45 days."}
        status = server.outcome(server.request(flag))
        assert status["phase"] == "Accepted", status
        reasonings = drafted(server, "chat-r2")
        for fact in (MOON, RETURNS):
            question = fact["question"]
            assert chat(server, question) == (reasonings[question], fact["answer"], "chat-r2")
        verdict = server.get("/revisions/chat-r2")["status"]["verdict"]
        assert verdict["repairsKept"] == 1
        assert verdict["controlsPassed"] >= 9
