"""From request to promotion, and what happens when a step or the engine fails."""

import pytest

from errata.lifecycle.state import Job, RunEngine, StartStep, StopJob, WriteStatus
from errata.resources import RETRY_ANNOTATION, Message
from errata.steps import Failure
from tests.support.lifecycle.world import HARMFUL, KNOWN, UNLEARNABLE, World, sha, succeed

OOM = Failure(reason="OutOfMemory", message="The pod ran out of memory.")


def failing(kind, outcome):
    return lambda step: outcome if step.task.kind == kind else succeed(step)


def conditions(resource):
    return {each.type: each.status for each in resource.status.conditions}


def test_a_repair_goes_through_every_phase_and_leaves_nothing_behind(world):
    status = world.repair("a", "Q?", "A")
    writes = [each.resource for each in world.done if isinstance(each, WriteStatus)]
    phases = dict.fromkeys(each.status.phase for each in writes if each.name == "a")
    assert list(phases) == ["Grounding", "Training", "Validating", "Accepted"]
    assert (status.answer, status.revision, status.before) == ("A", "chat-r1", "Wrong.")
    assert conditions(world.requests["a"]) == {"Accepted": "True", "Finished": "True"}
    true = {kind for kind, status in conditions(world.model).items() if status != "False"}
    assert true == {"Ready", "Repairable"}
    assert world.answer("q") == "A"
    assert not world.jobs
    assert not world.steps
    assert world.plan().actions == []


def test_planning_is_pure(world):
    world.apply("a", "Q?", "A")

    def changes_what_it_is_shown():
        before = world.stored_text(), world.model.model_dump_json()
        assert world.plan() == world.plan()
        return (world.stored_text(), world.model.model_dump_json()) != before

    world.settle(until=changes_what_it_is_shown)
    assert world.phases() == {"a": "Accepted"}


def test_a_request_waits_for_its_model():
    world = World()
    assert world.repair("a", "Q?", "A").reason == "ModelNotFound"
    world.apply_model()
    world.settle()
    assert world.phases() == {"a": "Accepted"}


def test_requests_that_wait_together_share_a_revision(world):
    for name in "abc":
        world.apply(name, f"{name}?", name)
        world.reconcile()
    world.settle()
    assert {request.status.revision for request in world.requests.values()} == {"chat-r1"}


def test_a_full_shard_opens_the_next(world):
    world.apply_model(training={"shardSize": 2})
    for name in "abcde":
        world.apply(name, f"{name}?", name)
    world.settle()
    assert [route.shard for route in world.routes()] == [0, 0, 1, 1, 2]


def test_a_shard_closes_before_its_revision_outgrows_etcd(world):
    for number in range(16):
        context = [Message(role="user", content=chr(0x1F600 + number) * 16000)]
        world.apply(f"r{number}", "Q?", "A", context=context)
    world.settle()
    assert set(world.phases().values()) == {"Accepted"}
    assert max(len(each.model_dump_json().encode()) for each in world.revisions.values()) < 500_000


def test_an_unapproved_request_starts_no_step(world):
    assert world.repair("a", "Q?", "A", approved=False).phase == "AwaitingApproval"
    assert not world.started("ground")
    assert world.repair("a", "Q?", "A").phase == "Accepted"


def test_a_skipped_request_trains_nothing(world):
    assert world.repair("a", "Q?", KNOWN).phase == "Skipped"
    assert not world.revisions


@pytest.mark.parametrize("bad", [UNLEARNABLE, HARMFUL])
def test_one_bad_request_does_not_block_its_batch(world, bad):
    for name in "abcde":
        world.apply(name, f"{name}?", bad if name == "b" else name)
    world.settle()
    assert world.phases() == dict.fromkeys("acde", "Accepted") | {"b": "Rejected"}
    assert world.answer("b?") is None


def test_a_rejected_candidate_is_unloaded_and_removed(world):
    world.repair("a", "Q?", "A")
    assert world.repair("b", "R?", HARMFUL).reason == "ControlBroken"
    kept = [world.revisions["chat-r1"].digest]
    assert world.engine.spec.files.adapters == list(world.adapters) == kept


def test_overlapping_scopes_with_different_answers_are_refused(world):
    world.repair("a", "Q?", "A", paraphrases=["P?"])
    assert world.repair("b", "P?", "B").reason == "ScopeConflict"
    assert world.repair("c", "R?", "C", paraphrases=["q"]).reason == "ScopeConflict"
    assert (world.answer("P?"), world.answer("Q?")) == ("A", "A")


def test_each_repair_restarts_the_engine_once_and_keeps_active_and_previous(world):
    for name in "abcd":
        world.done.clear()
        world.repair(name, f"{name}?", name)
        assert sum(isinstance(each, RunEngine) for each in world.done) == 1
    digests = [revision.digest for revision in world.revisions.values()]
    assert set(digests[-2:]) <= world.adapters <= set(digests[-3:])


@pytest.mark.parametrize("kind", ["ground", "train", "validate"])
@pytest.mark.parametrize(
    ("outcome", "reason", "attempts"),
    [
        (Job(ended=True, trouble=OOM), "OutOfMemory", 3),
        (Job(ended=True), "ResultMissing", 3),
        (Job(), "DeadlineExceeded", 3),
        (Job(trouble=Failure(reason="Unschedulable", message="No node.")), "Unschedulable", 1),
        (Failure(reason="Hopeless", message="No.", permanent=True), "Hopeless", 1),
    ],
)
def test_a_failing_step_is_retried_within_bounds(world, kind, outcome, reason, attempts):
    world.perform = failing(kind, outcome)
    status = world.repair("a", "Q?", "A")
    assert (status.phase, status.reason) == ("Failed", reason)
    assert len(world.started(kind)) == attempts
    assert world.answer("Q?") is None
    assert not world.jobs


def test_a_failed_request_is_tried_again_when_the_user_says_so(world):
    world.perform = failing("train", OOM)
    world.repair("a", "Q?", "A")
    world.perform = succeed
    world.apply_model(runtime={"replicas": 2})
    world.settle()
    assert world.phases() == {"a": "Failed"}
    world.apply_model(annotations={RETRY_ANNOTATION: "1"})
    world.settle()
    assert world.phases() == {"a": "Accepted"}


def test_a_job_that_cannot_start_is_remade_when_its_settings_change(world):
    stuck = Failure(reason="Unschedulable", message="No node.")
    world.perform = failing("train", Job(trouble=stuck))
    world.apply("a", "Q?", "A")
    world.settle(until=lambda: world.requests["a"].status.reason == "Unschedulable")
    world.jobs["chat-r1-train-1"] = Job(trouble=stuck, outdated=True)
    assert StopJob("chat-r1-train-1") in world.reconcile().actions
    assert any(isinstance(action, StartStep) for action in world.reconcile().actions)


def test_a_verdict_for_another_adapter_promotes_nothing(world):
    def perform(step):
        output = succeed(step)
        if step.task.kind == "validate":
            output.verdict.digest = sha("another")
        return output

    world.perform = perform
    assert world.repair("a", "Q?", "A").reason == "VerdictMismatch"
    assert world.model.status.active_revisions == []


@pytest.mark.parametrize("permanent", [True, False])
def test_a_candidate_that_will_not_load_fails_and_the_engine_is_restored(world, permanent):
    trouble = Failure(reason="Crashed", message="bad magic", permanent=permanent)
    world.engine_trouble = lambda spec: trouble if spec.files.adapters else None
    status = world.repair("a", "Q?", "A")
    assert status.phase == "Failed"
    assert "bad magic" in status.message
    assert world.engine.settled


def test_a_refused_source_stalls_until_it_is_changed():
    world = World()
    world.perform = failing("prepare", Failure(reason="HubRefused", message="403", permanent=True))
    world.apply_model()
    world.settle()
    assert (world.model.status.reason, conditions(world.model)["Stalled"]) == ("HubRefused", "True")
    assert len(world.started("prepare")) == 1
    world.perform = succeed
    world.apply_model("hf://org/other")
    world.settle()
    assert conditions(world.model)["Ready"] == "True"


def test_suspend_holds_back_repairs_but_not_withdrawals(world):
    world.repair("a", "Q?", "A")
    world.apply_model(suspend=True)
    assert world.repair("b", "R?", "B").reason == "Suspended"
    world.withdraw("chat-r1")
    world.settle()
    assert world.phases() == {"a": "RolledBack", "b": "Pending"}


def test_lost_files_are_made_again(world):
    world.repair("a", "Q?", "A")
    world.adapters.clear()
    world.bases.clear()
    world.settle()
    assert [route.revision for route in world.routes()] == ["chat-r2"]
