"""From reviewers' edits to a changed answer, on `errata serve` with real weights."""

import json
import re
import signal
import subprocess

import pytest

from tests.support.asking import MOON, ask
from tests.support.server import ERRATA, KEY, Server
from tests.support.waiting import eventually

SPEC = {
    "source": {"uri": "hf://HuggingFaceTB/SmolLM2-135M-Instruct"},
    "runtime": {"contextSize": 512, "queueSeconds": 300},
    "review": {"pilot": True, "logprobs": False, "seededShare": 0, "doubleReviewShare": 0},
}
COUNTRIES = (
    *("Spain", "Germany", "Egypt", "Kenya", "Peru", "Chile", "Cuba", "Greece", "Norway"),
    *("Sweden", "Poland", "Ireland", "Portugal", "Russia", "China", "Thailand", "Hungary"),
)
# At the end, where it cannot turn a reply away from the answer that a control looks for.
ENDING = ", my friend."
UNSEEN = "What is the capital of Italy?"


@pytest.fixture
def server(tmp_path):
    with Server(tmp_path, SPEC).running() as server:
        yield server


def errata(server, *arguments, code=0):
    command = [ERRATA, *map(str, arguments), "--url", f"http://{server.address}", "--key", KEY]
    done = subprocess.run(command, capture_output=True, text=True, timeout=1200)
    print(done.stdout, done.stderr)
    assert done.returncode == code
    return done.stdout + done.stderr


def ask_and_edit(server, country):
    draft = ask(server.client, f"What is the capital of {country}?").text
    lease = eventually(lambda: server.post("/review/leases", {})["lease"], "an item")
    edit = {"verdict": "edit", "text": draft.partition(".")[0] + ENDING, "reasons": ["style"]}
    server.post(f"/review/tasks/{lease['id']}/decision", edit | {"token": lease["token"]})


def test_edits_become_a_new_base_that_a_person_approves(server, tmp_path):
    repair = server.request(MOON)
    for country in COUNTRIES:
        ask_and_edit(server, country)
    assert server.outcome(repair)["phase"] == "Accepted"
    before, repaired = ask(server.client, UNSEEN), ask(server.client, MOON["question"])

    errata(server, "dataset", tmp_path / "data", "--held-out-percent", 35)
    files = json.loads((tmp_path / "data/dataset.json").read_text())["files"]
    assert (files["dpo/train.jsonl"]["rows"], files["dpo/test.jsonl"]["rows"]) == (11, 6)

    small = "--held-out-percent", 35, "--min-held-out", 6, "--learning-rate", 0.0007
    report = errata(server, "tune", "start", *small)
    assert re.search(r"style +6 +6 +0 ", report)
    assert "Repairs kept: all 1." in report
    assert (ask(server.client, UNSEEN), ask(server.client, MOON["question"])) == (before, repaired)
    stored = [path.read_text() for path in server.state.glob("store/**/steps/**/*.json")]
    assert not [text for text in stored if "Hungary" in text or "Kenya" in text]

    assert "does not await approval" in errata(server, "tune", "approve", "f" * 64, code=1)
    errata(server, "tune", "approve", re.search(r"errata tune approve (\w+)", report)[1])
    after = ask(server.client, UNSEEN).text
    assert (ENDING in before.text, after) == (False, f"The capital of Italy is Rome{ENDING}")

    # The file that it is started with says nothing of tuning.
    assert server.end(signal.SIGTERM) == []
    server.start()
    assert ask(server.client, UNSEEN).text == after
    kept = ask(server.client, MOON["question"])
    assert (kept.text, kept.repair) == (MOON["answer"], repair)
    assert kept.weights != repaired.weights
    assert "Promoted" in errata(server, "tune", "status")
