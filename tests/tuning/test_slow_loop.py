"""From reviewers' edits to a changed answer, on `errata serve` with real weights."""

import json
import re
import signal
import subprocess

import pytest

from tests.support.asking import MOON, ask
from tests.support.services.server import ERRATA, KEY, Server
from tests.support.waiting import eventually
from tests.tuning.edits import KINDS

SPEC = {
    "source": {"uri": "hf://HuggingFaceTB/SmolLM2-135M-Instruct"},
    "runtime": {"contextSize": 512, "queueSeconds": 300},
    "review": {"pilot": True, "logprobs": False, "seededShare": 0, "doubleReviewShare": 0},
}


@pytest.fixture
def server(tmp_path):
    with Server(tmp_path, SPEC).prepared().running() as server:
        yield server


def errata(server, *arguments, code=0):
    command = [ERRATA, *map(str, arguments), "--url", f"http://{server.address}", "--key", KEY]
    done = subprocess.run(command, capture_output=True, text=True, timeout=3600)
    print(done.stdout, done.stderr)
    assert done.returncode == code
    return done.stdout + done.stderr


def ask_and_edit(server, code, question, text):
    ask(server.client, question, max_tokens=16)
    lease = eventually(lambda: server.post("/review/leases", {})["lease"], "an item")
    edit = {"verdict": "edit", "text": text, "reasons": [code]}
    server.post(f"/review/tasks/{lease['id']}/decision", edit | {"token": lease["token"]})


def unseen(server):
    return [ask(server.client, kind.unseen).text for kind in KINDS.values()]


def test_edits_become_a_new_base_that_a_person_approves(server, tmp_path):
    repair = server.request(MOON)
    # A hundred edits are the fewest that the default settings take.
    for number in range(50):
        for code, kind in KINDS.items():
            ask_and_edit(server, code, *kind.edits[number])
    assert server.outcome(repair)["phase"] == "Accepted"
    before, repaired = unseen(server), ask(server.client, MOON["question"])

    errata(server, "dataset", tmp_path / "data")
    files = json.loads((tmp_path / "data/dataset.json").read_text())["files"]
    assert (files["dpo/train.jsonl"]["rows"], files["dpo/test.jsonl"]["rows"]) == (80, 20)

    report = errata(server, "tune", "start")
    for code in KINDS:
        assert re.search(rf"{code} +10 +10 +0 ", report)
    assert re.search(r"Controls kept: (\d+) of \1\.", report)
    assert "Repairs kept: all 1." in report
    assert (unseen(server), ask(server.client, MOON["question"])) == (before, repaired)
    stored = [path.read_text() for path in server.state.glob("store/**/steps/**/*.json")]
    assert not [text for text in stored if "Hungary" in text or "Kenya" in text]

    assert "does not await approval" in errata(server, "tune", "approve", "f" * 64, code=1)
    errata(server, "tune", "approve", re.search(r"errata tune approve (\w+)", report)[1])
    after = unseen(server)
    for kind, old, new in zip(KINDS.values(), before, after, strict=True):
        assert (kind.expected in old, kind.expected in new) == (False, True), (old, new)

    # The file that it is started with says nothing of tuning.
    assert server.end(signal.SIGTERM) == []
    server.start()
    assert unseen(server) == after
    kept = ask(server.client, MOON["question"])
    assert (kept.text, kept.repair) == (MOON["answer"], repair)
    assert kept.weights != repaired.weights
    assert "Promoted" in errata(server, "tune", "status")
