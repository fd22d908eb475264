"""The lifecycle of a repair with thinking on, and of a candidate that trains further."""

import pytest

from errata import steps
from errata.resources import RETRY_ANNOTATION, Finding, Unrepairable, Verdict
from tests.support.lifecycle.world import sha, succeed

THINKER = "hf://org/thinker"


@pytest.fixture
def thinker(world):
    world.apply_model(THINKER, runtime={"thinking": True})
    world.settle()
    return world


def resumable(world, rounds, *verdicts):
    """Training can go on so many times, and each validation has the next list of findings."""
    findings = iter(verdicts)

    def perform(step):
        output = succeed(step)
        if step.task.kind == "train":
            more = len(world.tasks("train")) <= rounds
            output.figures = output.figures.model_copy(update={"resumable": more})
            assert step.task.resume is None or step.task.resume in world.adapters
        if step.task.kind == "validate":
            found = [Finding(reason=reason, message="No.") for reason in next(findings)]
            digest = step.task.adapter.digest
            return steps.Validated(
                verdict=Verdict(digest=digest, accepted=not found, findings=found)
            )
        return output

    world.perform = perform


def test_each_repair_is_trained_in_its_own_mode_with_its_drafts(thinker):
    assert thinker.repair("a", "Q?", "A", paraphrases=["Q, reworded?"]).thoughts is None
    thinker.repair("plain", "R?", "B", thinking=False)
    thinker.repair("a", "Q?", "Edited", paraphrases=["Q, reworded?"])
    plain, thought = thinker.tasks("train")[-1].lessons
    assert (plain.answer, plain.reasonings) == ("B", [])
    assert [prompt[-1].content for prompt in thought.prompts] == ["Q?", "Q, reworded?"]
    assert thought.reasonings == [sha(THINKER)] * 2


def test_a_new_base_drafts_its_own_reasoning(thinker):
    thinker.apply("a", "Q?", "A")
    thinker.settle(until=lambda: thinker.phases()["a"] == "Training")
    thinker.apply_model(f"{THINKER}2", runtime={"thinking": True}, baseChange="replace")
    thinker.settle()
    (route,) = thinker.routes()
    assert [each.reasoning for each in route.repair.thoughts] == [sha(f"{THINKER}2")]


def test_a_model_that_cannot_think_gets_no_plain_repair_instead(world):
    status = world.repair("a", "Q?", "A", thinking=True)
    assert (status.phase, status.reason) == ("Skipped", "ThinkingUnsupported")


def test_earlier_turns_are_trained_as_their_final_answers(thinker):
    said = {"role": "assistant", "content": "<think>\nHm.\n</think>\n\nHello"}
    thinker.repair("a", "Q?", "A", context=[{"role": "user", "content": "Hi"}, said])
    assert [each.content for each in thinker.routes()[0].repair.context] == ["Hi", "Hello"]


def test_a_candidate_that_has_only_not_improved_goes_on_from_its_own_weights(thinker):
    resumable(thinker, 5, ["NotLearned"], ["NoImprovement"], [])
    assert thinker.repair("a", "Q?", "A").phase == "Accepted"
    judged = [task.adapter.digest for task in thinker.tasks("validate")]
    assert [task.resume for task in thinker.tasks("train")] == [None, *judged[:2]]
    (revision,) = thinker.revisions.values()
    assert (revision.status.resumed, thinker.adapters) == (2, {judged[2]})


@pytest.mark.parametrize("regression", ["ControlBroken", "RepairLost", "WordingLost"])
def test_any_regression_ends_it(thinker, regression):
    resumable(thinker, 5, ["NotLearned"], ["NotLearned", regression])
    assert thinker.repair("a", "Q?", "A").phase == "Rejected"
    assert (len(thinker.tasks("train")), thinker.adapters) == (2, set())


def test_an_adapter_with_no_effect_fails_only_once_its_updates_are_spent(thinker):
    resumable(thinker, 2)
    train, failure = thinker.perform, steps.Failure(reason="AdapterHasNoEffect", message="No.")
    failure.permanent = True
    thinker.perform = lambda step: failure if step.task.kind == "validate" else train(step)
    status = thinker.repair("a", "Q?", "A")
    assert (status.phase, status.reason) == ("Failed", "AdapterHasNoEffect")
    assert len(thinker.tasks("train")) == 3


def test_it_ends_when_the_updates_are_spent(thinker):
    resumable(thinker, 1, ["NotLearned"], ["NotLearned"])
    status = thinker.repair("a", "Q?", "A")
    assert (status.phase, status.reason) == ("Rejected", "NotLearned")


def test_vllm_adapts_every_module_while_it_holds_a_classic_adapter(world):
    world.apply_model(runtime={"engine": "vllm"}, training={"recipe": "classic"})
    world.repair("a", "Q?", "A")
    assert world.tasks("train")[0].recipe == "classic"
    world.apply_model(runtime={"engine": "vllm"})
    world.settle()
    assert world.engine.spec.files.all_modules
    del world.requests["a"]
    world.settle()
    assert not world.engine.spec.files.all_modules


def test_a_model_that_always_thinks_is_repaired_in_that_mode_and_takes_no_exam(world):
    world.apply_model("hf://org/always-thinker")
    world.settle()
    assert world.repair("a", "Q?", "A", thinking=False).phase == "Accepted"
    (lesson,) = world.tasks("train")[-1].lessons
    assert len(lesson.reasonings) == len(lesson.prompts)
    assert world.model.fingerprint not in {task.fingerprint for task in world.tasks("exam")}
    assert world.model.status.judge.reason == "AlwaysThinks"


@pytest.mark.parametrize("other_files", [False, True])
@pytest.mark.parametrize("cured", [False, True])
def test_what_an_earlier_release_could_not_repair_is_prepared_again_when_asked(
    world, cured, other_files
):
    def perform(step):
        output = succeed(step)
        if step.task.kind == "prepare":
            output.base.unrepairable = None if cured else Unrepairable(reason="New", message="No.")
            if other_files:
                output.base.fingerprint = sha("other files")
        return output

    def retry(value):
        world.model.metadata.annotations = {RETRY_ANNOTATION: value}
        world.settle()

    world.model.status.base.unrepairable = Unrepairable(reason="Quantised", message="No.")
    world.perform = perform
    assert RETRY_ANNOTATION in world.repair("a", "Q?", "A").message
    assert len(world.tasks("prepare")) == 1

    retry("once")
    status = world.requests["a"].status
    assert (status.phase == "Accepted") if cured else (status.reason == "NotRepairable")
    assert RETRY_ANNOTATION not in status.message
    retry("twice")
    assert len(world.tasks("prepare")) == 2
