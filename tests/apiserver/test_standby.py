"""Jobs that start ahead of their step, on a real API server."""

import time
from datetime import UTC, datetime

from errata.steps import Result
from errata.store import open_store
from errata_operator.standby import ANNOTATION
from tests.apiserver.installation import READY, run_pod, set_status
from tests.support.asking import MOON
from tests.support.kubectl import apply, get, kubectl, names, reaches
from tests.support.lifecycle.world import succeed
from tests.support.waiting import eventually


def place(owner, name):
    """Gives a Job or Deployment a running pod on a node."""
    owner["spec"]["template"]["spec"]["nodeName"] = "node"
    run_pod(owner, name, READY)
    if owner["kind"] == "Job":
        set_status(f"job/{owner['metadata']['name']}", {"startTime": "2020-01-01T00:00:00Z"})


def grounding(installation, model, **spec):
    """Makes a model with one request, and returns the Job that grounds it, which has no pod yet."""
    spec |= {"source": {"uri": "hf://org/model"}, "routing": {"judge": "none"}}
    apply("ModelSource", model, spec)
    installation.finish(model, "prepare")
    engine = f"errata-engine-{model}"
    eventually(lambda: engine in names("deployments"), "the engine")
    place(get(f"deployment/{engine}"), engine)
    set_status(
        f"deployment/{engine}", {"observedGeneration": 1, "replicas": 1, "updatedReplicas": 1}
    )
    apply("RepairRequest", model, {"model": model, **MOON})
    return installation.job(f"{model}-ground")


def answer(installation, model, job):
    """Writes a step's result, while its pod goes on running."""
    store, name = open_store(installation.store, model), job["metadata"]["name"]
    output = succeed(store.read_step(name))
    store.write_result(name, Result(finished_at=datetime.now(UTC), output=output))


def taken_over(name):
    def found():
        job = get("jobs", "--field-selector", f"metadata.name={name}")["items"]
        return job[0] if job and ANNOTATION not in job[0]["metadata"]["annotations"] else None

    return eventually(found, "the step to have its Job", 30)


def test_a_step_takes_over_the_job_that_waits_for_it(installation):
    ground = grounding(installation, "chat")
    time.sleep(1)
    assert "chat-r1-train-1" not in names("jobs")
    place(ground, "chat-ground")
    ahead = installation.job("chat-r1-train")
    assert ANNOTATION in ahead["metadata"]["annotations"]
    assert ahead["spec"]["template"]["spec"]["containers"][0]["args"][3:5] == ["--ahead", "train"]
    place(ahead, "chat-train")

    installation.operator.kill()
    installation.operator.start()
    answer(installation, "chat", ground)
    job = taken_over("chat-r1-train-1")
    assert job["metadata"]["uid"] == ahead["metadata"]["uid"]
    waited = (datetime.now(UTC) - datetime(2020, 1, 1, tzinfo=UTC)).total_seconds()
    allowed = job["spec"]["activeDeadlineSeconds"] - waited
    assert abs(allowed - ahead["spec"]["activeDeadlineSeconds"]) < 60


def test_a_job_whose_pod_has_failed_is_replaced_and_costs_no_attempt(installation):
    place(ground := grounding(installation, "second"), "second-ground")
    place(ahead := installation.job("second-r1-train"), "second-train")
    set_status("pod/second-train", {"phase": "Failed", "reason": "Evicted"})
    answer(installation, "second", ground)
    job = taken_over("second-r1-train-1")
    assert job["metadata"]["uid"] != ahead["metadata"]["uid"]
    assert "--ahead" not in job["spec"]["template"]["spec"]["containers"][0]["args"]
    reaches("repair/second", "Training")


def test_a_job_whose_step_does_not_come_is_removed(installation):
    place(grounding(installation, "third"), "third-ground")
    installation.job("third-r1-train")
    kubectl("delete", "repair/third")
    eventually(lambda: not any(name.startswith("third") for name in names("jobs")), "no Job", 30)


def test_no_gpu_is_held_for_a_step_that_may_not_come(installation):
    gpu = {"train": {"resources": {"limits": {"nvidia.com/gpu": 1}}}}
    place(ground := grounding(installation, "fourth", steps=gpu), "fourth-ground")
    time.sleep(1)
    assert "fourth-r1-train-1" not in names("jobs")
    answer(installation, "fourth", ground)
    taken_over("fourth-r1-train-1")
