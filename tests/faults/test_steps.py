"""A step dies, or its result is not what it should be."""

import json

from errata_operator.standby import ANNOTATION
from tests.faults import node
from tests.faults.installation import active, request, serves
from tests.support.kubectl import get, kubectl, reaches, status, wait
from tests.support.waiting import eventually


def begun(step):
    """Waits until the step has its Job, which may have been started ahead of it."""

    def working():
        jobs = get("jobs", "--field-selector", f"metadata.name={step}")["items"]
        return any(ANNOTATION not in job["metadata"]["annotations"] for job in jobs)

    eventually(working, step)


def test_a_killed_trainer_and_a_deleted_validation_pod_are_retried(
    witness, traffic, gateway, timed
):
    fact = request("killed")
    revision = witness.candidate("killed")
    node.signal(node.one("step", f"{revision}-train-1"), "SIGKILL")
    with timed("Trainer killed, until the next attempt runs"):
        assert "137" in witness.wait(revision, "Crashed").message
        node.one("step", f"{revision}-train-2")

    pod = node.one("step", f"{revision}-validate-1")
    node.signal(pod, "SIGSTOP")  # Or it might finish in its second of grace.
    begun(f"{revision}-validate-1")
    kubectl("delete", "pod", pod["metadata"]["name"], "--now", "--wait=false")
    assert reaches("repair/killed", "Promoted")["revision"] == revision
    messages = [each.message or "" for each in witness.statuses(revision)]
    assert any("validate-2" in each and "The attempt before failed" in each for each in messages)
    assert witness.revisions_of("killed") == [revision]
    assert serves(gateway, fact)
    traffic.undisturbed()


def test_a_missing_result_is_retried_and_one_for_another_digest_fails(witness, traffic, gateway):
    def tamper(step, change):
        """After the step has written its result, and before the operator has read it."""
        operator = node.one("operator")
        begun(step)
        with node.frozen(operator):
            wait(f"job/{step}", "Complete")
            change(node.files("steps", step, "result.json"))

    def for_another_digest(file):
        result = json.loads(file.read_text())
        assert result["output"]["verdict"]["accepted"]
        result["output"]["verdict"]["digest"] = "0" * 64
        file.write_text(json.dumps(result))

    before, fact = active(), request("tampered")
    revision = witness.candidate("tampered")
    tamper(f"{revision}-validate-1", lambda file: file.unlink())
    witness.wait(revision, "ResultMissing")
    tamper(f"{revision}-validate-2", for_another_digest)

    assert reaches("repair/tampered", "VerdictMismatch")["phase"] == "Failed"
    assert status(f"adapterrevision/{revision}")["phase"] == "Failed"
    assert active() == before
    assert not serves(gateway, fact)
    assert revision not in {weights for _, weights in traffic.answers()}
    traffic.undisturbed()
