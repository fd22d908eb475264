"""After any history, a restored model goes on as the original does."""

import itertools
from copy import deepcopy
from datetime import timedelta

from hypothesis import given, settings
from hypothesis import strategies as st

from errata.control.incremental import Planner
from errata.engines.state import EngineState
from errata.resources import Metadata
from errata_cli.backup.identity import Identities, renumbered
from errata_cli.backup.saved import SavedModel
from tests.support.backups import PHASES, eventful_world, served
from tests.support.lifecycle.world import HARMFUL, KNOWN, UNLEARNABLE, World, succeed
from tests.unit.lifecycle.test_tuning import Tuning

_UIDS = itertools.count()


def restarted(world):
    """A copy that has lost its steps and engines, as a restored one has."""
    world.planner, world._shown, world.done = Planner(), {}, []
    copy = deepcopy(world)
    copy.jobs, copy.steps, copy.engine, copy.second = {}, {}, EngineState(), EngineState()
    return copy


def restored(world, bases=True):
    """Into Kubernetes, where each request is new, at generation 1, and made in the same second."""
    requests, revisions = [*world.requests.values()], [*world.revisions.values()]
    saved = SavedModel(
        name="chat", model=world.model, requests=requests, revisions=revisions, record=world.record
    )
    saved = SavedModel.model_validate_json(saved.model_dump_json(exclude_none=True))
    kept = {each.name for each in saved.directories() if bases or each != saved.fetchable()}
    made = [each.model_copy() for each in saved.requests]
    for each in made:
        uid = f"new-{next(_UIDS)}"
        each.metadata = Metadata(name=each.name, uid=uid, creation_timestamp=world.now)
    saved = renumbered(saved, Identities(saved.requests, made), world.now)
    new = restarted(world)
    new.model, new.record = saved.model, saved.record
    new.requests = {each.name: each for each in saved.requests}
    new.revisions = {each.name: each for each in saved.revisions}
    new.bases, new.adapters = world.bases & kept, world.adapters & kept
    new.now += timedelta(milliseconds=1)
    return new


def answers(world):
    return served(
        [*filter(None, [world.model]), *world.requests.values(), *world.revisions.values()]
    )


def apply(world, name, question, answer, paraphrases, approved, in_note):
    given = {"note" if in_note else "answer": answer}
    world.apply(name, question, paraphrases=paraphrases, approved=approved, **given)


def delete(world, name):
    world.requests.pop(name, None)


def withdraw(world, back):
    for name in list(world.revisions)[-1 - back :][:1]:
        world.withdraw(name)


def change_model(world, uri):
    if uri:
        world.apply_model(uri, training={"shardSize": 2})
    else:
        world.model = None


def run(world, passes, crash_after):
    for left in reversed(range(passes)):
        world.now += timedelta(seconds=2)
        world.reconcile(None if left else crash_after)
        world.run_jobs()
        world.roll_engine()


ASKED = ["P?", "Q?", "R?"]
NAMES, QUESTIONS = st.sampled_from("abcd"), st.sampled_from(ASKED)
APPLY = st.tuples(
    st.just(apply),
    NAMES,
    QUESTIONS,
    st.sampled_from(["one", "two"] * 3 + [HARMFUL, UNLEARNABLE, KNOWN]),
    st.lists(QUESTIONS, max_size=1),
    st.sampled_from([True] * 5 + [False]),
    st.sampled_from([False, False, True]),
)
OTHER = st.one_of(
    st.tuples(st.just(delete), NAMES),
    st.tuples(st.just(withdraw), st.integers(0, 2)),
    st.tuples(st.just(change_model), st.sampled_from(["hf://org/model", "hf://org/other", None])),
)
EVENT = st.sampled_from([APPLY, APPLY, OTHER]).flatmap(lambda kind: kind)
# Each event, and how many passes the operator gets after it; with None, all that it needs.
PAUSE = st.none() | st.tuples(st.integers(0, 9), st.none() | st.integers(0, 3))
HISTORY = st.lists(st.tuples(EVENT, PAUSE), min_size=3, max_size=9)


def live(world, history):
    for (event, *arguments), pause in history:
        event(world, *arguments)
        run(world, *pause) if pause else world.settle()


@settings(max_examples=60)
@given(HISTORY, st.lists(st.tuples(EVENT, st.none()), max_size=2), st.booleans())
def test_a_restored_model_goes_on_as_the_original_does(history, future, twice):
    world = World()
    change_model(world, "hf://org/model")
    world.settle()
    live(world, history)
    original, copy = restarted(world), restored(restored(world) if twice else world)
    assert answers(copy) == answers(world)
    for each in (original, copy):
        each.settle()
    assert bool(copy.started("train")) == bool(original.started("train"))
    for each in (original, copy):
        live(each, future)
    assert copy.phases() == original.phases()
    # Not by revision: bulk requests are told by their creation times, so batches may differ.
    assert [*map(copy.answer, ASKED)] == [*map(original.answer, ASKED)]


def test_a_model_at_rest_needs_no_step():
    world = eventful_world()
    copy = restored(world)
    copy.settle()
    assert not any(map(copy.started, ("prepare", "evidence", "ground", "train", "validate")))
    assert (answers(copy), copy.phases()) == (answers(world), PHASES)


def test_a_base_that_was_left_out_is_fetched_and_nothing_is_trained():
    world = eventful_world()
    copy = restored(world, bases=False)
    assert not copy.bases
    copy.settle()
    assert copy.started("prepare")
    assert not any(map(copy.started, ("evidence", "ground", "train", "validate")))
    assert (answers(copy), copy.phases()) == (answers(world), PHASES)


def test_statuses_that_were_lost_come_from_the_record():
    world = eventful_world()
    del world.requests["copy"]  # The record does not remember a skip.
    before = answers(world)
    world.lose_status()
    copy = restored(world)
    copy.settle()
    assert answers(copy) == before
    assert copy.phases()["undone"] == "RolledBack"


def test_an_edit_that_is_not_trained_yet_is_not_taken_as_trained(world):
    world.repair("a", "Q?", "one")
    world.apply("a", "Q?", "two")
    copy = restored(world)
    assert copy.answer("Q?") == "one"
    copy.settle()
    assert copy.answer("Q?") == "two"


def test_the_newer_of_two_requests_that_came_together_still_wins(world):
    world.apply("z", "Q?", "older")
    world.apply("a", "Q?", "newer")
    copy = restored(world)
    copy.settle()
    assert copy.answer("Q?") == "newer"


def test_a_tuned_base_is_never_left_out_and_can_still_be_undone():
    world = Tuning()
    source = world.model.fingerprint
    world.tune(run="one")
    world.settle(until=lambda: world.round.phase == "AwaitingApproval")
    world.tune(approved=world.round.fingerprint)
    world.settle()
    world.perform = succeed
    copy = restored(world, bases=False)
    copy.settle()
    assert copy.bases == {source, world.model.fingerprint}
    assert answers(copy) == answers(world)
    assert not copy.started("train")
    copy.tune(approved=None)
    copy.settle()
    assert copy.model.fingerprint == source
