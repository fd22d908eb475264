"""The only engine dies while the operator is away, and pods are stopped as they start."""

import time

import pytest

from tests.faults import node
from tests.faults.installation import ENGINE, GATEWAY, OPERATOR, serves
from tests.support.asking import MOON
from tests.support.kubectl import kubectl, names, pods, rolled_out
from tests.support.waiting import eventually


def test_repairs_return_unaided(traffic, gateway, timed):
    kubectl("scale", OPERATOR, "--replicas", "0")
    try:
        eventually(lambda: not pods("operator"), "the operator to go")
        node.signal(node.one("engine"), "SIGKILL")
        with timed("Engine killed, until the repair is served"):
            assert serves(gateway, MOON)

        # A request that sees two engines die is taken for the cause, and not sent again.
        since = time.monotonic()
        eventually(lambda: traffic.all_asked(since), "the requests that waited to be answered")
        pod = node.one("engine")
        node.signal(pod, "SIGKILL")
        with timed("Engine lost with its pod, until the repair is served"):
            kubectl("delete", "pod", pod["metadata"]["name"], "--now", "--wait=false")
            assert serves(gateway, MOON)
    finally:
        kubectl("scale", OPERATOR, "--replicas", "1")
    # Requests wait for the next engine. Only a stream that had begun is lost, with an error.
    assert all(each.weights == "base" for each in traffic.exchanges if each.failure)
    assert len(traffic.failures()) <= 2
    assert {text for text, _ in traffic.answers()} == {MOON["answer"]}


@pytest.mark.parametrize("deployment", [GATEWAY, ENGINE])
def test_a_pod_that_is_stopped_while_it_starts_goes(deployment, traffic):
    component = deployment.split("-")[1]
    old = set(names("pods"))

    def starting():
        found = (pod["metadata"]["name"] for pod in node.running(component))
        return next((name for name in found if name not in old), None)

    kubectl("rollout", "restart", deployment)
    kubectl("delete", "pod", eventually(starting, "a new pod"), "--timeout", "120s")
    rolled_out(deployment)
    traffic.undisturbed()
