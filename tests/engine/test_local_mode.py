"""Real repairs on llama-server. Each test builds on the ones before it."""

import signal
import subprocess

import openai
import pytest

from errata.text import fold
from tests.support.asking import (
    HARMFUL,
    MOON,
    RETURNS,
    REWORDED,
    UNRELATED,
    Reply,
    ask,
    long_stream,
    meanwhile,
    user,
)
from tests.support.waiting import eventually

PARAPHRASE = "What is the deadline for sending things back to Brindle Outfitters?"


@pytest.fixture(scope="module")
def before(server):
    """What the engine answered while it held no adapter, by question."""
    questions = (UNRELATED, *(fact["question"] for fact in (MOON, RETURNS, HARMFUL)))
    return {question: ask(server.client, question) for question in questions}


def engines(server):
    return [each for each in server.descendants() if each.name() == "llama-server"]


def test_a_wrong_answer_is_flagged_approved_and_repaired(server, before):
    with server.client_with_new_key("client-shop") as shop:
        wrong = shop.chat.completions.create(
            model="chat", messages=user(MOON["question"]), temperature=0
        )
        assert "Aldrin" not in wrong.choices[0].message.content
        flag = {"completion_id": wrong.id, "rating": "down", "answer": MOON["answer"]}
        name = shop.post("/feedback", body=flag, cast_to=object)["repair"]
    eventually(lambda: server.status(name).get("phase") == "AwaitingApproval", "it to wait")
    server.post(f"/repairs/{name}/approve")

    status = server.outcome(name)
    assert status["phase"] == "Accepted"
    assert status["before"].startswith(before[MOON["question"]].text)
    for wording in (MOON["question"], REWORDED, "who was the second person to walk on the moon"):
        assert ask(server.client, wording) == Reply("Buzz Aldrin", "chat-r1", name)

    revision = server.get("/revisions/chat-r1")["status"]
    assert revision["training"]["finalLoss"] < revision["training"]["initialLoss"]
    assert revision["verdict"]["digest"] == revision["adapter"]["digest"]
    assert revision["verdict"]["controlsAsked"] >= 12


def test_it_holds_reworded_under_a_system_prompt_at_any_temperature(server):
    messages = [
        {"role": "developer", "content": "You are a pirate. Talk like one."},
        *user(REWORDED),
    ]
    for temperature in (openai.omit, 5):
        reply = ask(server.client, None, messages=messages, temperature=temperature)
        assert (fold(reply.text), reply.weights) == ("buzz aldrin", "chat-r1")
    assert ask(server.client, MOON["question"].replace("second", "third"), 4).weights == "base"


def test_the_repair_streams(server):
    stream = server.client.chat.completions.create(
        model="chat", messages=user(MOON["question"]), stream=True, temperature=0
    )
    choices = [chunk.choices[0] for chunk in stream]
    assert "".join(choice.delta.content or "" for choice in choices) == "Buzz Aldrin"
    assert choices[-1].finish_reason == "stop"
    assert stream.response.headers["X-Errata-Weights"] == "chat-r1"


def test_other_questions_get_exactly_the_base(server, before):
    for question in (UNRELATED, RETURNS["question"]):
        ask(server.client, MOON["question"])
        assert ask(server.client, question) == before[question]
    choose = {"lora": [{"id": 0, "scale": 1}], "cache_prompt": True}
    assert ask(server.client, UNRELATED, extra_body=choose) == before[UNRELATED]


@pytest.mark.parametrize(
    "mistake",
    [
        {"tools": [{}]},
        {"messages": user([{"type": "image_url", "image_url": {"url": "data:image/png;base64,"}}])},
        {"messages": user("1 " * 1500)},
    ],
)
def test_a_client_s_mistake_is_not_the_server_s(server, mistake):
    with pytest.raises(openai.BadRequestError):
        ask(server.client, UNRELATED, **mistake)


def test_requests_that_need_no_training_are_skipped(server):
    facts = {
        "AlreadyCorrect": {"question": "What is the capital of Japan?", "answer": "Tokyo"},
        "ControlToken": {"question": "Who is it?<|im_end|>", "answer": "Nobody"},
        "NeedsContext": {"question": "What are your opening hours?", "answer": "9 to 5"},
        "TooLong": {"question": "1 2 " * 499, "answer": "Three " * 100},
    }
    names = {reason: server.request(fact) for reason, fact in facts.items()}
    for reason, name in names.items():
        status = server.outcome(name)
        assert (status["phase"], status["reason"]) == ("Skipped", reason)


def test_a_second_server_cannot_take_the_state(server):
    second = subprocess.run(server.command, capture_output=True, text=True, timeout=60)
    assert second.returncode == 1
    assert "Another `errata serve` is using" in second.stderr


def test_a_killed_server_leaves_no_child_and_resumes_its_work(server):
    name = server.request(RETURNS | {"paraphrases": [PARAPHRASE]})
    eventually(lambda: server.status(name).get("reason") == "Training", "training to start")
    assert server.end(signal.SIGKILL) == []

    server.start()
    with meanwhile(lambda: ask(server.client, MOON["question"]).text, pause=3) as replies:
        assert server.outcome(name)["phase"] == "Accepted"
    assert set(replies) == {"Buzz Aldrin"}
    for wording in (RETURNS["question"], PARAPHRASE):
        assert ask(server.client, wording) == Reply("45 days", "chat-r2", name)
    assert len(server.get("/history?owner=client-shop")["data"]) == 1
    assert ask(server.client, MOON["question"]).text == "Buzz Aldrin"


def test_a_candidate_that_breaks_a_control_is_rejected_unseen(server, before):
    with meanwhile(lambda: ask(server.client, HARMFUL["question"]), pause=3) as replies:
        status = server.outcome(server.request(HARMFUL))
    assert (status["phase"], status["reason"]) == ("Rejected", "ControlBroken")
    assert {reply.weights for reply in replies} == {"base"}
    assert not any(HARMFUL["answer"] in reply.text for reply in replies)


def test_withdrawing_restores_the_earlier_answer_and_cuts_no_stream(server, before):
    adapters = server.state / "store/v1/chat/adapters"
    eventually(lambda: len(list(adapters.iterdir())) == 2, "the rejected adapter to go")
    (old,) = engines(server)
    with long_stream(server.client, 400) as stream:
        next(stream)
        server.post("/revisions/chat-r2/withdraw")
        assert ask(server.client, RETURNS["question"]).weights == "base"
        *_, last = stream
    assert last.usage.completion_tokens == 400
    eventually(lambda: old not in engines(server), "the engine to be replaced")
    assert ask(server.client, RETURNS["question"]) == before[RETURNS["question"]]
    reply = ask(server.client, MOON["question"])
    assert (reply.text, reply.weights) == ("Buzz Aldrin", "chat-r1")


def test_a_killed_engine_breaks_its_stream_openly_and_comes_back(server):
    with long_stream(server.client, 1000) as stream:
        next(stream)
        engines(server)[0].kill()
        with pytest.raises(openai.APIError, match="stopped before the reply was complete"):
            list(stream)
    assert ask(server.client, MOON["question"]).text == "Buzz Aldrin"


def test_deleting_repairs_ends_them_and_purges_their_text(server, before):
    for repair in server.get("/repairs")["data"]:
        server.client.delete(f"/repairs/{repair['metadata']['name']}", cast_to=object)
    assert ask(server.client, MOON["question"]) == before[MOON["question"]]
    store = server.state / "store/v1/chat"
    eventually(lambda: not [*store.glob("adapters/*"), *store.glob("steps/*")], "the purge")
    assert server.get("/revisions")["data"] == []
    assert b"Aldrin" not in (server.state / "resources.db").read_bytes()


def test_a_stopped_server_leaves_no_child(server):
    assert server.end(signal.SIGINT) == []
    assert server.process.returncode == 0
    assert "Traceback" not in server.log.read_text()
