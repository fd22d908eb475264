"""When a request that did not get its way is tried again."""

from errata import steps
from errata.resources import Finding
from tests.support.lifecycle.world import KNOWN, UNLEARNABLE, succeed


def test_a_new_checkpoint_keeps_a_repair_whose_replacement_is_rejected(world):
    world.repair("old", "Q?", "A")
    world.repair("new", "Q?", UNLEARNABLE)
    world.apply_model("hf://org/other")
    world.settle()
    assert world.phases() == {"old": "Accepted", "new": "Rejected"}
    assert world.answer("Q?") == "A"


def test_a_newer_request_that_needs_no_repair_ends_one_that_waits(world):
    world.apply("old", "Q?", "A")
    world.repair("new", "Q?", KNOWN)
    assert world.phases() == {"old": "Superseded", "new": "Skipped"}


def test_a_base_that_seems_right_does_not_end_a_flag_with_the_same_answer(world):
    world.apply("flag", "Q?", KNOWN, wrong_answer="Something else")
    world.apply("plain", "Q?", KNOWN)
    world.settle()
    assert [task.trials[0].needed for task in world.tasks("ground")] == [False, True]


def test_a_duplicate_does_not_undo_a_rollback(world):
    world.skip_what_an_adapter_answers()
    world.repair("old", "Q?", "A")
    world.repair("new", "Q?", "A")
    world.withdraw("chat-r1")
    world.settle()
    assert (world.phases(), world.answer("Q?")) == ({"old": "RolledBack", "new": "Skipped"}, None)


def test_a_conflict_ends_with_the_repair_that_caused_it(world):
    world.repair("one", "Q?", "A", paraphrases=["Shared?"])
    assert world.repair("two", "R?", "B", paraphrases=["Shared?"]).reason == "ScopeConflict"
    del world.requests["one"]
    world.settle()
    assert world.answer("Shared?") == "B"


def test_a_new_control_retries_a_rejected_request_and_more_replicas_do_not(world):
    world.repair("hard", "Q?", UNLEARNABLE)
    world.apply_model(runtime={"replicas": 2})
    world.settle()
    assert len(world.started("train")) == 1
    world.apply_model(validation={"controls": [{"question": "C?", "answer": "D"}]})
    world.settle()
    assert len(world.started("train")) == 2


def test_repairs_that_break_a_control_only_together_get_shards_of_their_own(world):
    def perform(step):
        output = succeed(step)
        if isinstance(output, steps.Validated) and len(step.task.trials + step.task.earlier) > 2:
            output.verdict.accepted = False
            output.verdict.findings = [Finding(reason="ControlBroken", message="No.")]
        return output

    world.perform = perform
    for name in "abcd":
        world.apply(name, f"{name}?", name)
    world.repair("e", "e?", "e")
    world.repair("f", "f?", "f")
    world.repair("g", "g?", "g")
    assert set(world.phases().values()) == {"Accepted"}
    assert len({route.shard for route in world.routes()}) == 4
