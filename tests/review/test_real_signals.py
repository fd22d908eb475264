"""The three stages, on `errata serve` with real weights. The model is its own verifier."""

import json
import math
import sqlite3
from contextlib import closing

import pytest

from tests.support.asking import user
from tests.support.services.server import Server
from tests.support.waiting import eventually

SPEC = {
    "source": {"uri": "hf://HuggingFaceTB/SmolLM2-135M-Instruct"},
    "runtime": {"contextSize": 1024, "queueSeconds": 300},
    "review": {
        "pilot": True,
        "band": {"low": 0, "high": 1},
        "verifier": {"model": "chat"},
        "selfConsistency": {"samples": 2},
        "seededShare": 0,
        "doubleReviewShare": 0,
    },
}
# A reply starts by repeating the question, which the model is sure of, so it needs room to go on.
ASKED = {"model": "chat", "temperature": 0, "max_tokens": 24}
KNOWN, UNKNOWN = "What is the capital of France?", "Who founded Brindle Outfitters of Tarnby?"
TOOLS = [{"type": "function", "function": {"name": "pay", "parameters": {"type": "object"}}}]


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("signals"), SPEC).prepared().running() as server:
        yield server


def features(server, completion):
    """Only the database shows them."""

    def stored():
        with closing(sqlite3.connect(server.state / "history.db")) as database:
            query = "SELECT features FROM errata_review_items WHERE completion = ?"
            return database.execute(query, [completion]).fetchone()

    return json.loads(eventually(stored, "the item")[0])


def test_every_stage_gives_its_signal_and_the_client_sees_none(server):
    create = server.client.chat.completions.create
    known = create(**ASKED, messages=user(KNOWN))
    chunks = list(create(**ASKED, messages=user(UNKNOWN), stream=True))
    assert not any(each.logprobs for reply in (known, *chunks) for each in reply.choices)
    sure, unsure = features(server, known.id), features(server, chunks[0].id)
    assert sure["mean_logprob"] > unsure["mean_logprob"]
    assert all(0 <= each["disagreement"] <= 1 for each in (sure, unsure))
    # Strictly between, so it was read from the probabilities and not from the word.
    assert all(0 < each["verifier_doubt"] < 1 for each in (sure, unsure))


def test_a_client_that_asks_gets_the_logprobs_that_were_scored(server):
    asked = ASKED | {"messages": user(KNOWN), "logprobs": True, "top_logprobs": 0}
    reply = server.client.chat.completions.create(**asked)
    tokens = reply.choices[0].logprobs.content
    assert not any(token.top_logprobs for token in tokens)
    mean = math.fsum(token.logprob for token in tokens) / len(tokens)
    assert features(server, reply.id)["mean_logprob"] == pytest.approx(mean)


def test_a_stream_with_tools_is_answered_and_goes_to_the_verifier(server):
    asked = ASKED | {"messages": user(KNOWN), "tools": TOOLS, "stream": True}
    chunks = list(server.client.chat.completions.create(**asked))
    assert chunks[-1].choices[0].finish_reason
    assert "verifier_doubt" in features(server, chunks[0].id)
