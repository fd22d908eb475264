"""Repairs that serve only some applications."""

import pytest

from errata.repair.scopes import Scopes
from errata.resources import LEANS_ANNOTATION
from tests.support.routing import route

POLICY = "What is your return policy?"
PROMPT = (("system", "You help the customers of a shop."),)


def answers(world, question="Q?"):
    return [world.answer(question, application) for application in ("shop", "bank", None)]


def test_two_applications_get_their_own_answers_from_two_adapters(world):
    world.apply("shop", POLICY, "30 days", applications=["shop"])
    world.repair("bank", POLICY, "None", applications=["bank"])
    assert answers(world, POLICY) == ["30 days", "None", None]
    assert len({route.shard for route in world.routes()}) == 2


@pytest.mark.parametrize("order", ["abc", "cba", "bac"])
def test_the_repair_for_the_fewest_applications_answers(world, order):
    named = {"a": [], "b": ["shop", "bank"], "c": ["shop"]}
    for name in order:
        world.repair(name, "Q?", name, applications=named[name])
    assert answers(world) == ["c", "b", "a"]
    world.edit("c", withdrawn=True)
    assert answers(world) == ["b", "b", "a"]
    world.settle()
    assert "The repair b answers" in world.requests["c"].status.message


def test_a_star_is_everyone_and_replaces_a_repair_that_names_none(world):
    world.repair("a", "Q?", "one")
    world.repair("b", "Q?", "two", applications=["*"])
    assert (answers(world), world.phases()["a"]) == (["two"] * 3, "Superseded")


def test_lists_that_overlap_with_neither_the_narrower_must_agree(world):
    world.repair("a", "Q?", "one", applications=["shop", "bank"])
    assert world.repair("b", "Q?", "two", applications=["shop", "club"]).reason == "ScopeConflict"


def test_a_narrower_repair_is_trained_even_if_its_answer_is_served(world):
    world.skip_what_an_adapter_answers()
    world.repair("all", "Q?", "one")
    assert world.repair("shop", "Q?", "one", applications=["shop"]).phase == "Accepted"
    del world.requests["all"]
    assert answers(world) == ["one", None, None]


def test_an_edit_moves_a_repair_to_other_applications(world):
    world.skip_what_an_adapter_answers()
    world.repair("a", "Q?", "one")
    world.edit("a", applications=["bank"])
    world.settle()
    assert answers(world) == [None, "one", None]


def test_with_no_shard_left_the_second_answer_is_refused(world):
    world.apply_model(training={"maxShards": 1})
    world.repair("a", "Q?", "one", applications=["shop"])
    assert world.repair("b", "Q?", "two", applications=["bank"]).reason == "ShardLimit"


def test_a_question_that_leans_on_the_application_must_name_one(world):
    assert world.repair("a", POLICY, "30 days").reason == "NeedsContext"
    assert world.started("ground") == []
    assert world.repair("a", POLICY, "30 days", applications=["*"]).phase == "Accepted"


def test_a_flag_that_leans_on_its_conversation_waits_although_it_is_approved(world):
    world.apply("a", "What is my account number?", "4417", applications=["shop"])
    world.requests["a"].metadata.annotations = {LEANS_ANNOTATION: "asker"}
    world.settle()
    status = world.requests["a"].status
    assert (status.phase, status.reason) == ("AwaitingApproval", "NeedsContext")
    assert "shop" in status.message
    world.requests["a"].metadata.annotations = None
    world.settle()
    assert world.phases() == {"a": "Accepted"}


def test_it_holds_under_any_system_prompt_of_its_application():
    scopes = Scopes([route(POLICY, applications=["shop"])])
    assert scopes.decide(POLICY, PROMPT, False, "shop").reason == "exact"
    assert scopes.decide(POLICY, PROMPT, False, "bank").reason == "other-application"


def test_an_application_s_own_answer_holds_for_the_general_repair_s_wordings():
    general = route("Q?", "one", "all", paraphrases=["Other?"])
    scopes = Scopes([general, route("Q?", "two", "shop", applications=["shop"])])
    found = [scopes.decide("Other?", (), False, name).route for name in ("shop", "bank")]
    assert [route.repair.answer for route in found] == ["two", "one"]
