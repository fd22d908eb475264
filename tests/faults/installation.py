"""The model and the repairs that the faults are tried on."""

from itertools import cycle
from pathlib import Path

import yaml

from errata_cli import bench
from tests.faults.traffic import exchange
from tests.support.kubectl import apply, pods, rolled_out, run, status
from tests.support.waiting import eventually

OPERATOR, GATEWAY = "deployment/errata-operator", "deployment/errata-gateway"
ENGINE = "deployment/errata-engine-chat"

_FACTS = cycle(yaml.safe_load(Path(bench.__file__).with_name("facts.yaml").read_text()))


def request(name):
    """Ask for a repair that no other test has made."""
    row = next(_FACTS)
    fact = {"question": row["question"], "answer": str(row["answer"])}
    apply("RepairRequest", name, {"model": "chat", **fact})
    return fact


def serves(gateway, fact):
    reply = exchange(gateway, fact["question"], 16)
    return reply.text == fact["answer"] and reply.weights != "base"


def active():
    (shard,) = status("modelsource/chat")["activeRevisions"]
    return shard["revision"]


def settle():
    """Until no step runs and no engine comes or goes."""

    def quiet():
        found = status("modelsource/chat")
        running = [pod for pod in pods("step") if pod["status"]["phase"] in ("Pending", "Running")]
        engines = len(pods("engine"))
        return not running and found["reason"] == "Serving" and engines == found["readyReplicas"]

    rolled_out(OPERATOR, GATEWAY, ENGINE)
    eventually(quiet, "the model to settle")


def upgrade(*settings, chart="charts/errata"):
    options = [f"--set={each}" for each in settings]
    run("helm", "upgrade", "errata", str(chart), "--reset-then-reuse-values", "--wait", *options)
