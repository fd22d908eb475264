"""The judge's exam and widening in the lifecycle, and what exclusions do to a repair."""

import pytest

from errata import steps
from errata.control.custody import Home
from errata.control.reconciler import Reconciler
from errata.engines.state import EngineState
from errata.judging import exam, judge_of
from errata.lifecycle.state import CreateRevision, Job, RunEngine, StartStep
from errata.lifecycle.steps.attempts import ATTEMPTS
from errata.repair import ledgers
from errata.resources import RETRY_ANNOTATION, ExamResult
from tests.support.lifecycle.installed import HERE
from tests.support.lifecycle.world import World, succeed

CRASH = steps.Failure(reason="Crashed", message="It died.")
FAILED = steps.Examined(result=ExamResult(passed=False, message="Failed."))


def exam_ends_with(outcome):
    return lambda step: outcome if step.task.kind == "exam" else succeed(step)


def fresh(outcome=None, **spec):
    world = World()
    if outcome:
        world.perform = exam_ends_with(outcome)
    world.apply_model(**spec)
    world.settle(until=lambda: isinstance(outcome, Job) and world.started("exam"))
    return world


def as_judge(world):
    """What a pass is shown of this world's model, as the judge of another."""
    model = world.model.model_copy(deep=True)
    model.metadata.name = "big"
    return {"judge": model, "judge_engines": world.engines}


def served(world):
    (route,) = world.routes()
    return route.repair


def test_a_base_takes_the_exam_once(world):
    assert judge_of(world.model, {}) is world.model
    assert world.model.status.exam.fingerprint == world.model.fingerprint
    assert (world.model.status.judge.reason, world.model.status.judge.model) == ("Judging", "chat")
    world.repair("a", "Q?", "A")
    world.lose_status()
    world.apply_model(annotations={RETRY_ANNOTATION: "1"}, runtime={"replicas": 2})
    world.settle()
    assert judge_of(world.model, {})
    assert len(world.started("exam")) == 1


def test_a_base_from_before_the_exam_takes_it_without_other_work(world):
    world.repair("a", "Q?", "A")
    world.model.status.exam = world.model.status.judge = world.record.exam = None
    world.done.clear()
    world.settle()
    assert [a.step.task.kind for a in world.done if isinstance(a, StartStep)] == ["exam"]
    assert not [a for a in world.done if isinstance(a, RunEngine | CreateRevision)]
    assert world.model.exam.passed


def test_a_new_edition_is_taken_again(world, monkeypatch):
    monkeypatch.setattr(exam, "edition", lambda: "next")
    world.reconcile()
    assert judge_of(world.model, {}) is None
    world.settle()
    assert len(world.started("exam")) == 2


def test_the_exam_holds_up_neither_readiness_nor_a_repair():
    world = fresh(Job())
    assert (world.model.status.reason, world.model.status.judge.reason) == (
        "Serving",
        "AwaitingExam",
    )
    world.apply("a", "Q?", "A")
    world.reconcile()
    assert ["-ground-" in name for name in world.jobs] == [True]
    world.settle(until=lambda: world.phases() == {"a": "Accepted"})
    assert served(world).rewordings == []
    world.perform = succeed
    world.settle()
    assert world.model.exam.passed
    assert {name[-2:] for name in world.started("exam")} == {"-1"}, "no attempt was counted"


@pytest.mark.parametrize(("outcome", "attempts"), [(FAILED, 1), (CRASH, ATTEMPTS)])
def test_a_failed_or_broken_exam_only_means_no_judge(outcome, attempts):
    world = fresh(outcome)
    assert world.repair("a", "Q?", "A").phase == "Accepted"
    assert (world.model.status.reason, world.model.status.judge.reason) == ("Serving", "ExamFailed")
    assert judge_of(world.model, {}) is world.tasks("ground")[0].judge is None
    assert len(world.started("exam")) == attempts
    world.perform = succeed
    world.apply_model(annotations={RETRY_ANNOTATION: "1"})
    world.settle()
    assert judge_of(world.model, {})


def test_a_new_base_takes_its_own_exam_and_repairs_keep_their_widening(world):
    world.repair("a", "Q?", "A")
    world.apply_model("hf://org/other")
    world.settle(until=lambda: world.model.status.successor)
    assert judge_of(world.model, {}), "the old base judges while it serves"
    world.settle(until=lambda: world.model.prepared)
    assert judge_of(world.model, {}) is None
    world.settle()
    assert world.tasks("exam")[1].fingerprint == world.model.exam.fingerprint
    assert served(world).rewordings == ["Say, Q?"]


def test_no_exam_is_taken_until_some_model_could_use_it():
    world = fresh(routing={"judge": "none"})
    assert (world.started("exam"), world.model.status.judge.reason) == ([], "Disabled")
    world.others = {"judges_for_others": True}
    world.settle()
    assert world.model.exam.passed
    assert judge_of(world.model, {}) is None


def test_another_model_judges_once_it_exists_and_has_passed():
    world = fresh(routing={"judge": "big"})
    assert world.model.status.judge.reason == "JudgeNotFound"
    for outcome, reason in ((Job(), "AwaitingExam"), (FAILED, "ExamFailed"), (None, "Judging")):
        other = fresh(outcome, uri="hf://org/big")
        world.others = as_judge(other)
        world.settle()
        assert world.model.status.judge.reason == reason
    world.repair("a", "Q?", "A")
    judge = world.tasks("ground")[0].judge
    assert (judge.engines, judge.fingerprint) == (other.engine.urls, other.model.fingerprint)
    world.others["judge_engines"] = ()
    assert world.repair("b", "R?", "B").phase == "Accepted"
    assert world.tasks("ground")[1].judge is None
    assert not world.started("exam")


async def test_the_reconciler_shows_a_model_its_judge_and_wakes_both(tmp_path):
    models = {"chat": fresh(routing={"judge": "big"}).model}

    class Platform:
        async def resources(self, name):
            return models.get(name), [], []

        async def model_source(self, name):
            return models.get(name)

        async def engine(self, name, model, place):
            return EngineState()

        async def jobs(self, name, model):
            return {}

    reconciler, woken = Reconciler(Platform(), tmp_path, Home(HERE)), []
    reconciler.notice = woken.append
    assert (await reconciler.observe("chat")).judge is None
    models["big"] = as_judge(fresh())["judge"]
    for _ in range(2):
        assert (await reconciler.observe("big")).judges_for_others
        assert (await reconciler.observe("chat")).judge is models["big"]
    assert woken == ["big", "chat"]


def test_editing_the_routing_starts_nothing(world):
    world.repair("a", "Q?", "A")
    world.repair("b", "R?", "unlearnable")
    world.done.clear()
    world.apply_model(
        routing={"wrappers": ["Q: {question}"], "judge": "none", "whenUnsure": "quote"}
    )
    world.settle()
    assert not [a for a in world.done if isinstance(a, StartStep | RunEngine | CreateRevision)]


def test_what_the_judge_writes_is_neither_trained_nor_validated(world):
    status = world.repair("a", "Q?", "A")
    repair = served(world)
    assert (repair.rewordings, repair.near_misses) == (["Say, Q?"], ["Not Q?"])
    assert (status.rewordings, repair.scope) == (["Say, Q?"], ["Q?"])
    assert "Say, Q?" not in world.tasks("train")[0].model_dump_json()
    assert "Say, Q?" not in [ask.wording for ask in world.tasks("validate")[0].trials[0].asks]


def test_a_person_outranks_the_judge(world):
    world.repair("a", "Q?", "A", exclusions=["say, q"], paraphrases=["Not Q?"])
    assert served(world).rewordings == served(world).near_misses == []


def test_a_ground_step_that_died_is_tried_without_widening(world):
    world.perform = lambda step: CRASH if getattr(step.task, "judge", None) else succeed(step)
    assert world.repair("a", "Q?", "A").phase == "Accepted"


@pytest.mark.parametrize("source", [{"answer": "A"}, {"note": "A"}, {}])
def test_an_edit_of_exclusions_needs_no_step_and_keeps_the_repair(world, source):
    world.repair("a", "Q?", paraphrases=["P?"], exclusions=["X?"], **source)
    world.done.clear()
    for edit in ({"exclusions": ["Y?"]}, {"exclusions": ["X?", "Y?"]}, {}):
        assert world.repair("a", "Q?", paraphrases=["P?"], **edit, **source).phase == "Accepted"
        assert ledgers.exclusions(served(world), world.requests["a"]) == edit.get("exclusions", [])
    assert not [a for a in world.done if isinstance(a, StartStep | CreateRevision)]


def test_a_newer_request_keeps_the_exclusions_unless_it_asks_for_that_wording(world):
    world.repair("a", "Q?", "A")
    world.repair("a", "Q?", "A", exclusions=["X?", "Y?"])
    assert world.repair("b", "Q?", "B", exclusions=["Z?"]).inherited_exclusions == ["X?", "Y?"]
    world.repair("c", "Q?", "C", paraphrases=["Y?"])
    assert ledgers.exclusions(served(world), world.requests["c"]) == ["Z?", "X?"]
