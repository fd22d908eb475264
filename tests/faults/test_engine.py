"""The only engine dies while the operator is away."""

from tests.faults import node
from tests.faults.installation import OPERATOR, serves
from tests.support.asking import MOON
from tests.support.kubectl import kubectl, pods
from tests.support.waiting import eventually


def test_repairs_return_unaided(traffic, gateway, timed):
    kubectl("scale", OPERATOR, "--replicas", "0")
    try:
        eventually(lambda: not pods("operator"), "the operator to go")
        node.signal(node.one("engine"), "SIGKILL")
        with timed("Engine killed, until the repair is served"):
            assert serves(gateway, MOON)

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
