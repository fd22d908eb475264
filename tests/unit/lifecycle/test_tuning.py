"""The slow loop's lifecycle: nobody gets a tuned base before its checks and its approval."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from errata import steps
from errata.lifecycle import state
from errata.lifecycle.state import Job
from errata.resources import Finding, Unrepairable
from errata.resources.tuning import Comparison, TuningFigures
from errata.steps import Failure
from tests.support.lifecycle.world import World, sha, succeed

SOURCE = sha("hf://org/model")
NOT_BETTER = Failure(reason="NotBetter", message="No gain.")


class Tuning(World):
    def __init__(self):
        super().__init__()
        self.perform, self.objection, self.unlearnable = self.act, None, False
        self.spec, self.approvals = {}, set()
        self.apply_model()
        self.settle()
        self.repair("a", "Q?", "A")

    def act(self, step):
        match task := step.task:
            case steps.TuneTask():
                self.bases.add(fingerprint := sha(step.name))
                figures = TuningFigures(
                    pairs=9, held_out_from=task.until, updates=3, final_loss=0.1, seconds=1
                )
                return steps.Tuned(fingerprint=fingerprint, figures=figures)
            case steps.CompareTask():
                assert task.engines == [f"http://{task.fingerprint}"]
                assert task.parent_engines == [f"http://{task.parent}"]
                result = Comparison(decisions=[], reasons=[], chance=0, controls=1, controls_kept=1)
                return steps.Compared(comparison=result, objection=self.objection)
        output = succeed(step)
        if self.unlearnable and isinstance(output, steps.Validated):
            output.verdict.accepted = False
            output.verdict.findings = [Finding(reason="NotLearned", message="No.", repair="a")]
        return output

    def edit(self, **spec):
        self.spec |= spec
        self.apply_model(**self.spec)

    def tune(self, **fields):
        self.approvals.add(fields.get("approved"))
        self.edit(tuning=self.spec.get("tuning", {}) | fields)

    @property
    def round(self):
        return self.model.status.tuning

    def safe(self):
        served = self.model.fingerprint
        assert not self.model.status.base.tuned_from or served in self.approvals
        assert served in self.bases
        assert any(r.url == f"http://{served}" for e in self.engines for r in e.replicas)
        assert self.answer("Q?") == "A"

    def reach(self, phase):
        self.settle(until=lambda: self.safe() or (self.round and self.round.phase == phase))
        assert self.round.phase == phase, self.round

    def promote(self, run):
        self.tune(run=run)
        self.settle(until=lambda: self.round and self.round.run == run)
        self.reach("AwaitingApproval")
        self.tune(approved=self.round.fingerprint)
        self.settle(until=self.safe)
        assert (self.round.phase, self.model.fingerprint) == ("Promoted", self.round.fingerprint)
        return self.model.fingerprint

    def at_rest_on(self, *bases):
        self.settle(until=self.safe)
        assert (self.model.fingerprint, self.bases) == (bases[0], set(bases))
        assert (self.model.status.successor, self.steps) == (None, {})
        assert sum(bool(each.spec) for each in self.engines) == 1
        assert set(self.phases().values()) == {"Accepted"}


@pytest.fixture
def world():
    return Tuning()


def test_nothing_starts_by_default(world):
    assert (world.round, world.started("tune")) == (None, [])


@pytest.mark.parametrize("change", ["overlap", "replace"])
def test_a_tuned_base_waits_for_its_approval_and_then_takes_over(world, change):
    world.edit(baseChange=change)
    world.tune(run="one")
    world.reach("AwaitingApproval")
    status = world.model.status
    assert (status.base.fingerprint, status.reason) == (SOURCE, "ApprovalRequired")
    assert world.round.repairs_kept == 1
    assert {each.type: each.status for each in status.conditions}["Ready"] == "True"
    world.done.clear()
    world.tune(approved=world.round.fingerprint)
    world.at_rest_on(world.round.fingerprint, SOURCE)
    assert (world.round.phase, world.started("train")) == ("Promoted", [])


@pytest.mark.parametrize("kind", ["tune", "compare"])
def test_a_slow_step_is_left_to_run(world, kind):
    world.perform = lambda step: Job() if step.task.kind == kind else world.act(step)
    world.tune(run="one")
    world.settle(until=lambda: world.started(kind))
    world.reconcile()
    assert (world.plan().actions, [*world.jobs]) == ([], world.started(kind))


def test_a_model_that_serves_nobody_still_needs_the_approval(world):
    del world.requests["a"]
    world.edit(runtime={"replicas": 0})
    world.tune(run="one")
    world.settle()
    assert (world.model.fingerprint, world.round.phase) == (SOURCE, "Comparing")


def test_another_fingerprint_approves_nothing_and_undoes_nothing(world):
    first = world.promote("one")
    world.tune(run="two", approved="f" * 64)
    world.settle(until=world.safe)
    assert (world.model.fingerprint, world.round.phase) == (first, "AwaitingApproval")
    assert world.model.status.reason == "UnknownApproval"


def test_an_approval_does_not_overrule_a_check(world):
    world.objection = NOT_BETTER
    world.tune(run="one")
    world.reach("Comparing")
    world.done.clear()
    world.tune(approved=world.round.fingerprint)
    world.at_rest_on(SOURCE)
    assert (world.round.phase, world.round.reason) == ("Rejected", "NotBetter")
    assert world.round.comparison
    assert world.started("ground") == world.started("train") == []


def test_a_base_that_would_lose_a_repair_is_rejected(world):
    world.unlearnable = True
    world.tune(run="one")
    world.at_rest_on(SOURCE)
    assert (world.round.phase, world.round.reason) == ("Rejected", "RepairsWouldBeLost")
    assert "a (NotLearned)" in world.round.message
    assert world.model.status.reason == "Serving"


@pytest.mark.parametrize(
    ("reason", "phase"), [("TooFewDecisions", "Rejected"), ("TrainingDiverged", "Failed")]
)
def test_a_round_that_has_ended_is_not_tried_again_under_its_name(world, reason, phase):
    world.perform = lambda step: Failure(reason=reason, message="So.", permanent=True)
    world.tune(run="one")
    world.at_rest_on(SOURCE)
    world.lose_status()
    world.settle()
    assert (world.round.phase, world.round.reason) == (phase, reason)
    assert len(world.started("tune")) == 1
    world.perform = world.act
    world.promote("two")


@pytest.mark.parametrize("phase", ["Training", "AwaitingApproval"])
def test_new_repairs_wait_neither_for_training_nor_for_a_person(world, phase):
    if phase == "Training":
        world.perform = lambda step: Job() if step.task.kind == "tune" else world.act(step)
    world.tune(run="one")
    world.reach(phase)
    began = world.now
    world.apply("b", "R?", "B")
    world.settle(until=lambda: world.safe() or world.answer("R?"))
    assert (world.now - began).total_seconds() < 60
    assert (world.model.fingerprint, world.round.phase) == (SOURCE, phase)


def test_a_late_approval_retrains_the_repairs_made_since(world):
    world.tune(run="one")
    world.settle(until=world.safe)
    assert (world.round.phase, world.second.spec) == ("AwaitingApproval", None)
    world.repair("b", "R?", "B")
    world.tune(approved=world.round.fingerprint)
    world.at_rest_on(world.round.fingerprint, SOURCE)
    assert (world.answer("R?"), len(world.started("compare"))) == ("B", 1)


def test_a_deleted_repair_is_purged_without_waiting_for_the_approval(world):
    world.repair("b", "Secret?", "B")
    world.tune(run="one")
    world.reach("AwaitingApproval")
    began = world.now
    del world.requests["b"]
    world.settle(until=lambda: "Secret?" not in world.stored_text())
    assert (world.now - began).total_seconds() < 60


def test_new_controls_are_asked_before_the_takeover(world):
    world.tune(run="one")
    world.reach("AwaitingApproval")
    world.objection = Failure(reason="ControlBroken", message="No.")
    world.edit(validation={"controls": [{"question": "Peru?", "answer": "Lima"}]})
    world.tune(approved=world.round.fingerprint)
    world.at_rest_on(SOURCE)
    assert world.round.reason == "ControlBroken"


@pytest.mark.parametrize("phase", ["Training", "Comparing", "Retraining", "AwaitingApproval"])
@pytest.mark.parametrize(
    ("change", "reason"),
    [({"tuning": {}}, "Cancelled"), ({"review": {"forbidTraining": True}}, "TrainingForbidden")],
)
def test_a_round_can_be_called_off_at_any_point(world, phase, change, reason):
    world.tune(run="one")
    world.reach(phase)
    world.edit(**change)
    world.at_rest_on(SOURCE)
    assert world.round.reason == reason


def test_a_new_source_ends_the_round(world):
    world.tune(run="one")
    world.reach("AwaitingApproval")
    world.edit(uri="hf://org/other")
    world.at_rest_on(sha("hf://org/other"))
    assert world.round.phase == "Cancelled"


def test_a_source_that_has_only_moved_keeps_its_tuning(world):
    tuned = world.promote("one")

    def prepare_the_same(step):
        output = world.act(step)
        output.base.fingerprint = SOURCE
        return output

    world.perform = prepare_the_same
    world.edit(uri="hf://org/mirror")
    world.at_rest_on(tuned, SOURCE)
    assert world.model.prepared


def test_rounds_build_on_each_other_and_are_undone_in_turn(world):
    first, second = world.promote("one"), world.promote("two")
    assert world.tasks("tune")[1].fingerprint == first
    world.at_rest_on(second, first, SOURCE)
    world.tune(approved=first)
    world.at_rest_on(first, SOURCE)
    assert world.round.phase == "Undone"
    world.tune(approved=None)
    world.at_rest_on(SOURCE)
    assert len(world.started("tune")) == 2


def test_an_undo_keeps_serving_the_repairs_when_all_status_is_lost(world):
    world.promote("one")
    world.tune(approved=None)
    world.reconcile()
    world.roll_engine()
    world.lose_status()
    world.at_rest_on(SOURCE)


def test_settled_shards_are_carried_over_too(world):
    world.edit(training={"shardSize": 1})
    facts = {f"Q{number}?": f"A{number}" for number in range(12)}
    for number, fact in enumerate(facts.items()):
        world.repair(f"r{number}", *fact)
    world.compares = True
    world.tune(run="one")
    world.settle(until=world.safe)
    assert world.round.repairs_kept == 13
    for approved, bases in ((tuned := world.round.fingerprint, [tuned, SOURCE]), (None, [SOURCE])):
        world.tune(approved=approved)
        world.at_rest_on(*bases)
        assert {question: world.answer(question) for question in facts} == facts


def test_only_the_latest_bases_and_the_source_are_kept(world):
    tuned = [world.promote(f"run-{number}") for number in range(6)]
    world.at_rest_on(tuned[-1], *tuned[2:5], SOURCE)


def test_a_tuned_base_outlives_its_model_source_and_its_status(world):
    tuned = world.promote("one")
    world.model = None
    world.settle()
    world.done.clear()
    world.edit()
    world.settle()
    world.at_rest_on(tuned, SOURCE)
    assert not [each for each in world.done if isinstance(each, state.StartStep)]


def test_an_engine_with_no_room_does_not_hold_repairs_back_for_ever(world):
    no_room = Failure(reason="Unschedulable", message="Insufficient nvidia.com/gpu.")
    world.engine_trouble = lambda spec: no_room if spec.files.fingerprint != SOURCE else None
    world.tune(run="one")
    world.at_rest_on(SOURCE)
    assert (world.round.phase, world.round.reason) == ("Failed", "Unschedulable")


def test_suspend_holds_the_start_and_the_takeover(world):
    world.edit(suspend=True, tuning={"run": "one"})
    world.settle()
    assert (world.round.phase, world.started("tune")) == ("Pending", [])
    world.edit(suspend=False)
    world.reach("AwaitingApproval")
    world.edit(suspend=True)
    world.tune(approved=world.round.fingerprint)
    world.settle()
    assert world.model.fingerprint == SOURCE
    world.edit(suspend=False)
    world.at_rest_on(world.round.fingerprint, SOURCE)


def test_a_base_that_cannot_be_trained_is_said_to_be(world):
    world.model.status.base.unrepairable = Unrepairable(reason="Odd", message="It is odd.")
    world.tune(run="one")
    world.reach("Rejected")
    assert "It is odd." in world.round.message


@settings(max_examples=10)
@given(st.lists(st.tuples(st.integers(0, 4), st.booleans()), min_size=40, max_size=40))
def test_it_converges_through_crashes_and_lost_status(troubles):
    world = Tuning()
    world.tune(run="one")
    for crash_after, lose_status in troubles:
        world.reconcile(crash_after)
        if lose_status and crash_after == 4:
            world.lose_status()
            world.reconcile()
        world.safe()
        world.run_jobs()
        world.roll_engine()
    if world.round is None or world.round.phase != "AwaitingApproval":
        world.reach("AwaitingApproval")
    world.tune(approved=(tuned := world.round.fingerprint))
    for crash_after, _ in troubles[:10]:
        world.reconcile(crash_after)
        world.safe()
        world.roll_engine()
    world.at_rest_on(tuned, SOURCE)
