"""Withdrawing one repair, its expiry, and what goes on being served meanwhile."""

from datetime import timedelta

import pytest

from errata.control.incremental import Planner
from errata.resources import RepairRequest
from errata_gateway.resources.cache import ResourceCache
from tests.support.lifecycle import invariants
from tests.support.lifecycle.watched import Watched

DAY = timedelta(days=1)


@pytest.fixture
def world():
    made = Watched()
    made.compares = True
    made.apply_model()
    made.settle()
    return made


def keeps(world, **answers):
    """Settles, and checks after every pass that these questions have these answers."""

    def check():
        assert {name: world.answer(f"{name}?") for name in answers} == answers

    check()
    world.settle(until=check)
    world.converge()


def accept(world, name, question, answer, **more):
    """Stops short of any expiry, to which `settle` would move the clock."""
    world.apply(name, question, answer, **more)
    world.settle(until=lambda: world.requests[name].phase == "Accepted")


def test_a_withdrawn_repair_stops_alone_and_at_once(world):
    for name in "PQR":
        world.repair(name.lower(), f"{name}?", f"to {name}")
    world.edit("q", withdrawn=True)
    keeps(world, P="to P", Q=None, R="to R")
    status = world.requests["q"].status
    assert (status.phase, status.reason) == ("RolledBack", "Withdrawn")
    assert "The base answers" in status.message
    (serving,) = {route.revision for route in world.routes()}
    assert [repair.name for repair in world.revisions[serving].spec.repairs] == ["p", "r"]


def test_it_comes_back_with_what_it_had_inherited(world):
    world.repair("old", "Q?", "one", paraphrases=["Other?"], exclusions=["Not this?"])
    world.repair("new", "Q?", "two")
    del world.requests["old"]
    world.edit("new", withdrawn=True)
    world.settle()
    world.edit("new", withdrawn=False)
    world.converge()
    assert (world.answer("Q?"), world.answer("Other?")) == ("two", "two")
    assert world.routes()[0].repair.inherited_exclusions == ["Not this?"]


def test_a_wording_that_is_taken_out_stops_at_once_and_for_good(world):
    world.repair("old", "Q?", "one", paraphrases=["Inherited?"])
    world.repair("new", "Q?", "two", paraphrases=["Mistaken?", "Kept?"])
    world.edit("new", paraphrases=["Kept?"])
    cache = ResourceCache()
    invariants.serving_needs_only_the_resources(world, cache)
    assert cache.route_table(world.model).exclusions(world.routes()[0]) == ["Mistaken?"]
    keeps(world, Q="two", Kept="two", Inherited="two")
    assert (world.answer("Mistaken?"), world.phases()["new"]) == (None, "Accepted")


def test_the_answer_that_it_replaced_returns_without_training(world):
    world.repair("p", "P?", "to P")
    world.repair("old", "Q?", "one")
    world.repair("new", "Q?", "two")
    trained = world.started("train")
    world.edit("new", withdrawn=True)
    keeps(world, P="to P", Q="one")
    assert world.started("train") == trained
    assert world.phases() == {"p": "Accepted", "old": "Accepted", "new": "RolledBack"}
    assert "The repair old answers" in world.requests["new"].status.message


def test_after_later_revisions_it_is_trained_again(world):
    world.repair("old", "Q?", "one")
    world.repair("new", "Q?", "two")
    world.repair("p", "P?", "to P")
    world.edit("new", withdrawn=True)
    assert world.answer("Q?") is None
    keeps(world, P="to P")
    assert world.answer("Q?") == "one"
    world.edit("new", withdrawn=False)
    keeps(world, P="to P")
    assert (world.answer("Q?"), world.phases()["old"]) == ("two", "Superseded")


@pytest.mark.parametrize(
    ("withdrawn", "answer"), [("b", "three"), ("c", "two"), ("bc", "one"), ("cb", "one")]
)
def test_the_newest_answer_that_is_not_undone_is_served(world, withdrawn, answer):
    for name, given in zip("abc", ("one", "two", "three"), strict=True):
        world.repair(name, "Q?", given)
    for name in withdrawn:
        world.edit(name, withdrawn=True)
        world.converge()
    assert world.answer("Q?") == answer


def test_a_deleted_repair_brings_nothing_back(world):
    for name, given in zip("abc", ("one", "two", "three"), strict=True):
        world.repair(name, "Q?", given)
    del world.requests["c"]
    world.edit("b", withdrawn=True)
    keeps(world, Q=None)


def test_a_repair_expires_with_the_operator_down(world):
    world.repair("usual", "Q?", "nine")
    accept(world, "holiday", "Q?", "closed", expires=world.now + DAY)
    world.reconcile()
    cache = ResourceCache()
    invariants.serving_needs_only_the_resources(world, cache)
    assert world.answer("Q?") == "closed"
    world.now += DAY
    assert world.answer("Q?") == "nine"
    invariants.serving_needs_only_the_resources(world, cache)
    world.converge()
    assert world.phases() == {"usual": "Accepted", "holiday": "Expired"}


def test_the_operator_wakes_for_an_expiry_and_a_later_one_needs_no_training(world):
    accept(world, "a", "Q?", "one", expires=world.now + DAY)
    trained, later = world.started("train"), world.now + 2 * DAY
    world.edit("a", expires=later)
    world.settle(until=lambda: world.answer("Q?") is None)
    assert (world.now, world.phases(), world.started("train")) == (later, {"a": "Expired"}, trained)


@pytest.mark.parametrize("off", [{"withdrawn": True}, {"expires": "2001-01-01T00:00:00Z"}])
def test_nothing_is_searched_or_trained_for_a_request_that_is_off(world, off):
    assert world.repair("a", "Q?", **off).phase in ("RolledBack", "Expired")
    assert world.started("evidence") == world.started("ground") == []


@pytest.mark.parametrize("time", [2027, "2027", "2027-03-01", "2027-03-01T09:00:00", "soon"])
def test_an_expiry_must_be_a_time_with_a_zone(time):
    spec = {"model": "chat", "question": "Q?", "expires": time}
    with pytest.raises(ValueError, match="expires"):
        RepairRequest.model_validate({"metadata": {"name": "a"}, "spec": spec})


def test_a_lasting_repair_is_trained_although_an_expiring_one_gives_its_answer(world):
    accept(world, "brief", "Q?", "one", expires=world.now + DAY)
    world.repair("lasting", "Q?", "one")
    assert world.tasks("ground")[-1].trials[0].needed


def test_neighbours_serve_through_a_deletion_and_the_withdrawal_of_every_revision(world):
    for name in "PQR":
        world.repair(name.lower(), f"{name}?", f"to {name}")
    del world.requests["p"]
    keeps(world, P=None, Q="to Q", R="to R")
    for _ in range(2):
        world.withdraw(world.routes()[0].revision)
        keeps(world, Q="to Q", R="to R")
        assert not world.revisions[world.routes()[0].revision].spec.withdrawn


@pytest.mark.parametrize("end", ["delete", "withdraw", "withdraw its revision"])
def test_a_duplicate_stays_ended_with_the_repair_that_it_repeated(world, end):
    world.repair("first", "Q?", "one")
    world.skip_what_an_adapter_answers()
    assert world.repair("again", "Q?", note="one").reason == "AlreadyCorrect"
    if end == "delete":
        del world.requests["first"]
    elif end == "withdraw":
        world.edit("first", withdrawn=True)
    else:
        world.withdraw(world.routes()[0].revision)
    keeps(world, Q=None)
    assert "has ended" in world.requests["again"].status.message
    world.apply_model(training={"shardSize": 5})
    keeps(world, Q=None)
    world.lose_status()
    world.planner = Planner()
    keeps(world, Q=None)
    world.edit("again", answer="one")
    world.converge()
    assert world.answer("Q?") == "one"


def test_an_ended_duplicate_does_not_keep_the_earlier_answer_from_returning(world):
    world.repair("old", "Q?", "one")
    world.repair("new", "Q?", "two")
    world.repair("p", "P?", "to P")
    world.skip_what_an_adapter_answers()
    world.repair("again", "Q?", "two")
    world.edit("new", withdrawn=True)
    world.converge()
    assert world.answer("Q?") == "one"
