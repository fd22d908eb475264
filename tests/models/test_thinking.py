"""Two successive repairs of a published thinking model, with reasoning that it drafts itself."""

from tests.support.asking import MOON, RETURNS
from tests.support.services.server import Server
from tests.support.suites.thinking import chat, drafted

FACTS = [RETURNS, {"question": "Which port does Quillstore listen on?", "answer": "7411"}]
# On a few cores, the model reasons for a minute or more before each answer.
PATIENCE = 4 * 3600


def test_two_repairs_hold_with_thinking_on(tmp_path):
    spec = {
        "source": {"uri": "hf://HuggingFaceTB/SmolLM3-3B"},
        "runtime": {"thinking": True, "contextSize": 2048, "maxTokens": 1024},
        "training": {"deadlineSeconds": PATIENCE},
        "routing": {"judge": "none"},
    }
    with Server(tmp_path, spec, PATIENCE).running() as server:
        for count, fact in enumerate(FACTS, 1):
            status = server.outcome(server.request(fact))
            assert (status["phase"], status["reason"]) == ("Accepted", "Promoted"), status
            revision = f"chat-r{count}"
            for repaired in FACTS[:count]:
                reasoning, *served = chat(server, repaired["question"])
                assert served == [repaired["answer"], revision]
                assert reasoning == drafted(server, revision)[repaired["question"]]
            print(server.get(f"/revisions/{revision}"))
        assert chat(server, MOON["question"], max_tokens=16)[2] == "base"
