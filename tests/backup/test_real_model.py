"""The promise itself, with `errata serve`, llama-server and real weights."""

import re

from tests.support.asking import MOON, REWORDED, UNRELATED, ask
from tests.support.backups import succeeds
from tests.support.services.server import Server

WORKING = ": (Preparing|Grounding|Training|Validating)"
SPEC = {
    "source": {"uri": "hf://HuggingFaceTB/SmolLM2-135M-Instruct"},
    "runtime": {"contextSize": 2048, "queueSeconds": 300},
}


def replies(server):
    return [ask(server.client, question) for question in (MOON["question"], REWORDED, UNRELATED)]


def test_a_restored_model_answers_the_same_with_no_step_and_no_source(tmp_path, monkeypatch):
    file, directories = tmp_path / "backup", (tmp_path / "first", tmp_path / "second")
    for directory in directories:
        directory.mkdir()
    first, second = (Server(directory, dict(SPEC)) for directory in directories)
    with first.running():
        name = first.request(MOON)
        assert first.outcome(name)["phase"] == "Accepted"
        before, history = replies(first), first.get("/history")["data"]
        succeeds("backup", file, "--state", first.state)
    assert re.search(WORKING, first.log.read_text())
    assert before[0].text == MOON["answer"]

    succeeds("restore", file, "--state", second.state)
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    with second.running():
        assert second.get("/history")["data"] == history
        assert [each.text for each in replies(second)] == [each.text for each in before]
        assert second.status(name)["phase"] == "Accepted"
        assert not re.search(WORKING, second.log.read_text())
        assert [each.name for each in second.adapters()] == [each.name for each in first.adapters()]
