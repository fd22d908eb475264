"""Editing, deleting and withdrawing."""

from errata.steps import Failure
from tests.support.lifecycle.world import HARMFUL, succeed


def test_an_edit_serves_the_old_answer_until_the_new_one_is_promoted(world):
    world.apply_model(training={"shardSize": 1})
    world.repair("a", "Q?", "old", paraphrases=["P?"])
    world.apply("a", "Q?", "new", paraphrases=["R?"])
    world.settle(until=lambda: world.requests["a"].phase == "Validating")
    assert world.answer("Q?") == "old"
    world.settle()
    assert [world.answer(question) for question in ("Q?", "P?", "R?")] == ["new", None, "new"]
    assert [route.shard for route in world.routes()] == [0]


def test_an_edit_of_the_question_ends_the_old_scope(world):
    world.repair("a", "Q?", "A", paraphrases=["P?"])
    world.repair("a", "R?", "A")
    assert [world.answer(question) for question in ("Q?", "P?", "R?")] == [None, None, "A"]


def test_a_rejected_edit_leaves_the_repair_and_reverting_it_trains_nothing(world):
    world.repair("a", "Q?", "A")
    status = world.repair("a", "Q?", HARMFUL)
    assert (status.phase, world.answer("Q?")) == ("Rejected", "A")
    assert status.message.count("still served") == 1
    assert world.repair("a", "Q?", "A").phase == "Accepted"
    assert len(world.started("train")) == 2
    world.withdraw("chat-r1")
    world.settle()
    assert (world.phases(), world.answer("Q?")) == ({"a": "RolledBack"}, None)


def test_a_newer_request_supersedes_only_once_it_is_promoted(world):
    world.repair("a", "Q?", "A")
    world.repair("bad", "q", HARMFUL)
    assert world.phases()["a"] == "Accepted"
    world.repair("b", "q", "B")
    assert (world.phases()["a"], world.answer("Q?")) == ("Superseded", "B")


def test_of_two_waiting_requests_only_the_newer_is_trained(world):
    world.apply("z", "Q?", "older")
    world.apply("a", "Q?", "newer")
    world.settle()
    assert world.phases() == {"z": "Superseded", "a": "Accepted"}


def test_deleting_the_newer_request_does_not_revive_the_older(world):
    world.repair("a", "Q?", "A")
    world.repair("b", "Q?", "B")
    del world.requests["b"]
    world.settle()
    world.lose_status()
    world.settle()
    assert (world.phases(), world.answer("Q?")) == ({"a": "Superseded"}, None)


def test_delete_ends_routing_at_once_then_retrains_and_purges(world):
    world.repair("a", "Q?", "A")
    world.repair("secret", "What is the password?", "hunter2")
    world.repair("c", "R?", "C")
    tainted = {world.revisions[name].digest for name in ("chat-r2", "chat-r3")}
    del world.requests["secret"]
    assert world.answer("What is the password?") is None
    world.settle(until=lambda: (world.answer("Q?"), world.answer("R?")) != ("A", "C"))
    assert {route.revision for route in world.routes()} == {"chat-r4"}
    assert "hunter2" not in world.stored_text()
    assert not tainted & {*world.adapters, *world.engine.spec.files.adapters}


def test_a_request_made_again_under_the_same_name_is_a_new_repair(world):
    world.repair("a", "Q?", "A")
    del world.requests["a"]
    world.apply("a", "Q?", "B")
    assert world.answer("Q?") is None
    world.settle()
    assert world.answer("Q?") == "B"


def test_deleting_a_request_in_training_abandons_its_candidate(world):
    world.apply("a", "Q?", "A")
    world.apply("secret", "R?", "hunter2")
    world.settle(until=lambda: world.started("validate"))
    del world.requests["secret"]
    world.settle()
    assert world.phases() == {"a": "Accepted"}
    assert "hunter2" not in world.stored_text()


def test_a_retrain_that_keeps_failing_stops_and_says_so(world):
    world.repair("a", "Q?", "A")
    world.repair("b", "R?", "B")
    broken = Failure(reason="Broken", message="No.", permanent=True)
    world.perform = lambda step: broken
    del world.requests["b"]
    world.settle()
    assert world.model.status.reason == "RetrainFailed"
    assert (world.answer("Q?"), world.answer("R?")) == ("A", None)
    world.perform = succeed
    del world.revisions["chat-r5"]
    world.settle()
    assert world.model.status.reason == "Serving"


def test_withdrawing_the_newest_revision_falls_back_without_the_operator(world):
    world.repair("a", "Q?", "A")
    world.repair("b", "Q?", "B")
    world.withdraw("chat-r2")
    assert world.answer("Q?") == "A"
    world.settle()
    assert world.phases() == {"a": "Accepted", "b": "RolledBack"}
    assert len(world.started("train")) == 2


def test_withdrawing_an_older_revision_keeps_later_repairs_serving(world):
    for name in "abc":
        world.repair(name, f"{name}?", name)
    world.withdraw("chat-r1")
    world.settle(until=lambda: [world.answer(f"{name}?") for name in "abc"] != [None, "b", "c"])
    assert world.phases() == {"a": "RolledBack", "b": "Accepted", "c": "Accepted"}
    assert [repair.name for repair in world.revisions["chat-r4"].spec.repairs] == ["b", "c"]
    world.withdraw("chat-r4")
    assert [world.answer(f"{name}?") for name in "abc"] == [None, "b", "c"]


def test_a_rolled_back_request_stays_so_until_it_is_edited(world):
    world.repair("a", "Q?", "A")
    world.withdraw("chat-r1")
    world.settle()
    del world.revisions["chat-r1"]
    world.lose_status()
    world.settle()
    assert world.phases() == {"a": "RolledBack"}
    assert world.repair("a", "Q?", "A", paraphrases=["P?"]).revision == "chat-r2"


def test_no_rollback_revives_a_deleted_repair(world):
    world.repair("a", "Q?", "A")
    world.repair("b", "R?", "B")
    del world.requests["a"]
    world.withdraw("chat-r2")
    assert world.routes() == []


def test_lost_status_is_recovered_from_the_record(world):
    world.repair("a", "Q?", "A")
    world.repair("b", "R?", "B")
    active = world.model.status.active_revisions
    world.lose_status()
    world.done.clear()
    world.settle()
    assert world.model.status.active_revisions == active
    assert set(world.phases().values()) == {"Accepted"}
    assert not world.started("train")
    assert not world.started("prepare")


def test_repairs_outlive_their_model_and_return_without_training(world):
    world.repair("a", "Q?", "A")
    world.model = None
    world.settle()
    assert (world.phases(), world.engine.spec, world.bases) == ({"a": "Pending"}, None, set())
    world.apply_model()
    world.settle()
    assert (world.phases(), len(world.started("train"))) == ({"a": "Accepted"}, 1)


def test_nothing_is_left_once_the_model_and_its_requests_are_gone(world):
    world.repair("a", "Q?", "A")
    world.model = None
    world.requests.clear()
    world.settle()
    assert not any([world.revisions, world.adapters, world.bases, world.record.last_revision])
