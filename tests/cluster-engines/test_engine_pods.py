"""The operator's own Deployments of vLLM and Ollama."""

import pytest

from tests.support.asking import MOON, RETURNS, UNRELATED, Reply, ask
from tests.support.forward import ask_each_replica
from tests.support.kubectl import apply, kubectl, names, pods, repair, status, wait
from tests.support.suites.conformance import VLLM_ON_CPU
from tests.support.waiting import eventually

# The pod's containers see each other's processes. The main one has our mounts, and no parent here.
STOP_MAIN = """
cd /proc
for pid in [0-9]*; do
  if [ $pid != $$ ] && [ $pid/ns/mnt -ef $$/ns/mnt ] && grep -q '^PPid:.0$' $pid/status; then
    kill $pid && exit
  fi
done
exit 1
"""


def restarts():
    return [pod["status"]["containerStatuses"][0]["restartCount"] for pod in pods("engine")]


def ready():
    return status("modelsource/chat")["readyReplicas"]


@pytest.mark.parametrize(("engine", "settings"), [("ollama", {}), ("vllm", VLLM_ON_CPU)])
def test_repairs_reach_every_replica_with_no_restart(
    engine, settings, images, source_uri, keys, gateway
):
    runtime = {"engine": engine, "image": images[engine], "contextSize": 2048, **settings}
    apply("ModelSource", "chat", {"source": {"uri": source_uri}, "runtime": runtime})
    wait("modelsource/chat", "Ready")
    before, (first,) = ask(gateway, UNRELATED), pods("engine")
    assert repair("moon", MOON)["phase"] == "Accepted"
    assert ask(gateway, MOON["question"]) == Reply("Buzz Aldrin", "chat-r1", "moon")

    kubectl("scale", "modelsource/chat", "--replicas", "2")
    eventually(lambda: ready() == 2, "a second replica")
    assert ask_each_replica(keys["engine-key"], "chat-r1", MOON["question"]) == ["Buzz Aldrin"] * 2
    assert repair("returns", RETURNS)["phase"] == "Accepted"
    assert first["metadata"]["name"] in names("pods")
    assert restarts() == [0, 0]

    kubectl("exec", first["metadata"]["name"], "-c", "engine", "--", "sh", "-c", STOP_MAIN)
    eventually(lambda: ready() == 1, "the engine to stop")
    assert ask(gateway, RETURNS["question"]).text == "45 days"
    eventually(lambda: ready() == 2 and sum(restarts()) == 1, "the engine to restart")
    assert ask_each_replica(keys["engine-key"], "chat-r2", RETURNS["question"]) == ["45 days"] * 2
    assert ask(gateway, UNRELATED) == before

    kubectl("delete", "modelsources,repairrequests", "--all")
    eventually(lambda: not names("errata") and not pods("engine"), "revisions and engines to go")
    listing = ("exec", "deployment/errata-operator", "--", "ls", "/store/v1")
    eventually(lambda: not kubectl(*listing), "the store to be emptied")
