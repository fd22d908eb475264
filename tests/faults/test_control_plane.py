"""The operator and the API server fail."""

import time
from contextlib import ExitStack, suppress

from tests.faults import node
from tests.faults.installation import OPERATOR, active, request, serves
from tests.support.asking import user
from tests.support.kubectl import Refused, get, kubectl, pods, reaches, rolled_out, status
from tests.support.waiting import eventually


def lease():
    return get("lease/errata-operator")["spec"]


def test_the_operator_is_killed_in_each_phase(witness, traffic, gateway, timed):
    def kill(pod, *, with_its_pod):
        node.signal(pod, "SIGKILL")
        before = lease()["renewTime"]
        how = "lost with its pod" if with_its_pod else "killed"
        with timed(f"Operator {how}, until one holds the Lease"):
            # Also because the kubelet would wait longer before each further restart.
            if with_its_pod:
                kubectl("delete", "pod", pod["metadata"]["name"], "--now")
            eventually(lambda: lease()["renewTime"] != before, "an operator to take over")

    def next_operator(last):
        def other():
            return next((each for each in node.running("operator") if _id(each) != _id(last)), None)

        return eventually(other, "the next operator")

    operator, fact = node.one("operator"), request("phases")
    witness.wait("phases", "Grounding")
    kill(operator, with_its_pod=False)
    revision = witness.candidate("phases")
    for number, phase in enumerate(("Training", "Loading", "Validating", "Validated")):
        operator = next_operator(operator)
        witness.wait(revision, phase)
        kill(operator, with_its_pod=number % 2 == 0)

    assert reaches("repair/phases", "Promoted")["revision"] == revision
    assert witness.revisions_of("phases") == [revision]
    assert serves(gateway, fact)
    traffic.undisturbed()


def _id(pod):
    return pod["status"]["containerStatuses"][0]["containerID"]


def test_a_second_operator_takes_over_from_one_that_hangs_and_wakes(witness, traffic, timed):
    first = node.one("operator")
    kubectl("scale", OPERATOR, "--replicas", "2")
    rolled_out(OPERATOR)
    holder = lease()["holderIdentity"]
    assert holder.startswith(first["metadata"]["name"])

    request("hanging")
    witness.wait("hanging", "Training")
    with node.frozen(first):
        with timed("Operator hangs, until a second one holds the Lease"):
            eventually(lambda: lease()["holderIdentity"] != holder, "the second to take over")
        witness.wait("hanging", "Validating")
    assert reaches("repair/hanging", "Promoted")["revision"] == active()
    assert witness.revisions_of("hanging") == [active()]
    assert lease()["holderIdentity"] != holder
    kubectl("scale", OPERATOR, "--replicas", "1")
    traffic.undisturbed()


def test_two_operators_that_both_work_make_one_revision(witness, traffic, gateway):
    """With one identity, each takes the Lease for its own. Only conditional writes are left."""
    kubectl("set", "env", OPERATOR, "ERRATA_IDENTITY=twin")
    kubectl("scale", OPERATOR, "--replicas", "2")
    try:
        rolled_out(OPERATOR)
        for pod in pods("operator"):
            logs = ("logs", pod["metadata"]["name"])
            eventually(lambda logs=logs: "holds the Lease" in kubectl(*logs), "both to work")
        fact = request("twins")
        assert reaches("repair/twins", "Promoted")["revision"] == active()
        assert witness.revisions_of("twins") == [active()]
        assert serves(gateway, fact)
    finally:
        kubectl("scale", OPERATOR, "--replicas", "1")
        kubectl("set", "env", OPERATOR, "ERRATA_IDENTITY-")
    traffic.undisturbed()


def test_the_api_server_is_down_for_a_minute(traffic, gateway, timed):
    def phase():
        with suppress(Refused):
            return status(f"repair/{name}").get("phase")

    def delivered():
        entry = gateway.get(f"/history/{completion.id}", cast_to=object)
        return entry["feedback"][0]["repair"]

    with ExitStack() as outage:
        outage.enter_context(node.api_server_down())
        ends, before = time.monotonic() + 60, len(traffic.exchanges)
        question = user("What is the capital of Japan?")
        completion = gateway.chat.completions.create(model="chat", messages=question, temperature=0)
        flag = {"completion_id": completion.id, "rating": "down", "answer": "Kyoto"}
        assert gateway.post("/feedback", body=flag, cast_to=object)["status"] == "queued"
        time.sleep(ends - time.monotonic())
        assert len(traffic.exchanges) > before + 10

        with timed("API server started again, until the operator has seen queued feedback"):
            outage.close()
            name = eventually(delivered, "the feedback to arrive")
            eventually(lambda: phase() == "AwaitingApproval", "the operator to see it")
    assert get(f"repair/{name}")["spec"]["answer"] == "Kyoto"
    traffic.undisturbed()
