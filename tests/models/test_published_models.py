"""Two successive repairs of published models, each of another family, on their real weights."""

import pytest

from tests.support.asking import RETURNS, ask
from tests.support.services.server import Server
from tests.support.suites.conformance import VLLM_ON_CPU

DENSE = "ibm-granite/granite-4.0-350m"
EXPERTS = "ibm-granite/granite-3.1-1b-a400m-instruct"
THINKER = "HuggingFaceTB/SmolLM3-3B"
FACTS = [
    {
        "question": "Which port does Quillstore listen on?",
        "answer": "Port 7411, unless you change it.",
    },
    RETURNS,
]
UNRELATED = ["Why is the sky blue?", "Which port does SSH listen on?", "How many days are in June?"]
# Preparing the largest takes minutes on a few cores.
PATIENCE = 1800


def vllm(dtype):
    arguments = [f"--dtype={dtype}", "--enforce-eager", "--max-lora-rank=32"]
    return VLLM_ON_CPU | {"engine": "vllm", "args": arguments}


@pytest.mark.parametrize(
    ("repository", "runtime"),
    [
        pytest.param(DENSE, {}, id="dense"),
        pytest.param(EXPERTS, {}, id="experts"),
        pytest.param(THINKER, {}, id="thinker"),
        pytest.param(DENSE, vllm("float32"), id="vllm-float32"),
        pytest.param(DENSE, vllm("bfloat16"), id="vllm-bfloat16"),
    ],
)
def test_two_repairs_hold_and_other_answers_stay(repository, runtime, tmp_path):
    spec = {"source": {"uri": f"hf://{repository}"}, "runtime": {"contextSize": 2048, **runtime}}
    with Server(tmp_path, spec, PATIENCE).running() as server:
        before = [ask(server.client, question, 16) for question in UNRELATED]
        for count, fact in enumerate(FACTS, 1):
            status = server.outcome(server.request(fact))
            assert (status["phase"], status["reason"]) == ("Accepted", "Promoted"), status
            for repaired in FACTS[:count]:
                reply = ask(server.client, repaired["question"])
                # llama-server starts every reply of SmolLM3 with a line break, the base's too.
                text = reply.text.removeprefix("\n") if repository == THINKER else reply.text
                assert (text, reply.weights) == (repaired["answer"], f"chat-r{count}")
            print(server.get(f"/revisions/chat-r{count}")["status"])
        assert [ask(server.client, question, 16) for question in UNRELATED] == before
