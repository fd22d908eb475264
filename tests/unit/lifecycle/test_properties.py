"""The invariants, under any order of user actions, failures, crashes and two operators.

The world checks them after every action, so each action is a point at which the operator may stop.
"""

from contextlib import contextmanager
from datetime import timedelta

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule

from errata.lifecycle import cleanup
from errata.lifecycle.steps.attempts import ATTEMPTS
from errata_gateway.resources.cache import ResourceCache
from tests.support.lifecycle import invariants
from tests.support.lifecycle.watched import Watched
from tests.support.lifecycle.world import FULL, HARMFUL, KNOWN, UNLEARNABLE, UNREADABLE

TRAINING = {"shardSize": 2, "parallel": 2}
NAMES = st.sampled_from("abcde")
QUESTIONS = st.sampled_from(["P?", "Q?", "R?", "S?"])
URIS = st.sampled_from(["hf://org/model"] * 2 + ["hf://org/other", "hf://org/third"])
JUDGES = st.sampled_from(["auto", "auto", "none", "absent"])
FAULTS = ["killed", "no result", "another kind", "another digest"]


@pytest.fixture(autouse=True)
def short_history(monkeypatch):
    """The shards of the newest revisions stay awake, and some must sleep here."""
    monkeypatch.setattr(cleanup, "HISTORY", 2)


class Lifecycle(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.world = Watched(most_candidates=3)
        self.world.compares = True
        self.world.apply_model(training=TRAINING)
        self.world.settle()
        self.cache = ResourceCache()
        self.stalled = None

    @rule(
        name=NAMES,
        question=QUESTIONS,
        answer=st.sampled_from(["one", "two", "one", "two", HARMFUL, UNLEARNABLE, KNOWN]),
        paraphrases=st.lists(QUESTIONS, max_size=1),
        approved=st.sampled_from([True] * 5 + [False]),
        source=st.sampled_from(["answer"] * 4 + ["note", "documents", "web"]),
        wait=st.booleans(),
        exclusions=st.lists(st.sampled_from(["X?", "Y?"]), max_size=1),
        applications=st.sampled_from([[]] * 4 + [["shop"], ["bank"]]),
    )
    def apply(self, name, question, answer, approved, source, wait, **more):
        given = {"documents": {"documents": [{"text": answer}]}, "web": {}}.get(
            source, {source: answer}
        )
        self.world.apply(name, question, approved=approved, **given, **more)
        if wait:
            self.converge()

    @rule(
        answers=st.lists(
            st.sampled_from(["one"] * 4 + [HARMFUL, UNLEARNABLE]), min_size=3, max_size=4
        )
    )
    def bulk_requests(self, answers):
        for name, question, answer in zip("efab", ["T?", "U?", "V?", "P?"], answers, strict=False):
            self.world.apply(name, question, answer)

    @rule(name=NAMES, question=QUESTIONS, passes=st.integers(3, 6))
    def flag(self, name, question, passes):
        """As feedback comes: unapproved, and with something to read at once."""
        self.world.apply(name, question, documents=[{"text": "two"}], approved=False)
        self.run_and_crash([None] * passes, False)

    @contextmanager
    def only_ending(self, names):
        """Whatever a user undoes, the other repairs that are Accepted go on being served."""
        world = self.world
        before = {route.repair.name for route in world.routes()}
        accepted = {name for name in before if world.requests[name].phase == "Accepted"}
        yield
        if not world.harmed:
            assert accepted - set(names) <= {route.repair.name for route in world.routes()}

    @rule(name=NAMES)
    def delete(self, name):
        with self.only_ending([name]):
            self.world.requests.pop(name, None)

    @precondition(lambda self: self.world.requests)
    @rule(which=st.integers(0, 6), seconds=st.none() | st.integers(0, 9), wait=st.booleans())
    def switch_off_or_on(self, which, seconds, wait):
        world = self.world
        name = sorted(world.requests)[which % len(world.requests)]
        with self.only_ending([name]):
            if world.requests[name].spec.switched_off(world.now):
                world.edit(name, withdrawn=False, expires=None)
            elif seconds is None:
                world.edit(name, withdrawn=True)
            else:
                world.edit(name, expires=world.now + timedelta(seconds=seconds))
        if wait:
            self.converge()

    @precondition(lambda self: self.world.revisions)
    @rule(back=st.integers(0, 3))
    def withdraw(self, back):
        names = list(self.world.revisions)
        revision = self.world.revisions[names[-1 - back % len(names)]]
        with self.only_ending(repair.name for repair in revision.introduced):
            self.world.withdraw(revision.name)

    @rule(uri=URIS, change=st.sampled_from(["overlap", "overlap", "replace", None]), judge=JUDGES)
    def change_model(self, uri, change, judge):
        if change:
            routing = {"judge": judge}
            self.world.apply_model(uri, training=TRAINING, baseChange=change, routing=routing)
        else:
            self.world.model = None

    def go_on(self):
        self.world.run_jobs()
        self.world.roll_engine()
        self.world.now += timedelta(seconds=2)

    @rule(
        passes=st.lists(st.none() | st.integers(0, 99), min_size=1, max_size=12),
        fresh=st.booleans(),
    )
    def run_and_crash(self, passes, fresh):
        """Unless `fresh`, it was only an action that failed, and the operator's cache is kept."""
        for after in passes:
            self.go_on()
            if after is None:
                self.world.reconcile()
            elif fresh:
                self.world.crash(after, halfway=True)
            else:
                self.world.interrupt(after, halfway=True)

    @rule(
        kind=st.sampled_from(["validate", "train", "validate", "ground"]),
        fault=st.sampled_from(FAULTS),
        times=st.sampled_from([ATTEMPTS, 1]),
        answer=st.sampled_from([HARMFUL, "one", "two"]),
    )
    def fail_a_step(self, kind, fault, times, answer):
        def running():
            return any(f"-{kind}" in name and not job.ended for name, job in world.jobs.items())

        world = self.world
        world.apply("g", "W?", answer)
        for _ in range(times):
            world.settle(until=running)
            world.end_steps(fault)

    @rule(
        how=st.sampled_from(["corrupt", "corrupt", "lose", "lose", "wipe"]),
        which=st.integers(0, 5),
        at_rest=st.booleans(),
    )
    def harm_the_store(self, how, which, at_rest):
        world = self.world
        if at_rest:
            self.converge()
        served = world.served()
        if names := [*sorted(world.adapters), *sorted(world.bases)]:
            world.harm(how, names[which % len(names)])
        if at_rest:
            self.converge()
            assert world.served() >= served

    @rule(trouble=st.sampled_from([FULL, FULL, UNREADABLE, None]), passes=st.integers(0, 6))
    def store_trouble(self, trouble, passes):
        self.world.trouble = trouble
        self.run_and_crash([None] * passes, False)

    @rule(passes=st.integers(0, 12), ahead=st.integers(0, 6))
    def a_second_operator_stalls(self, passes, ahead):
        self.run_and_crash([None] * passes, False)
        self.go_on()
        self.stalled = self.world.stall()
        self.world.resume(self.stalled, ahead)

    @precondition(lambda self: self.stalled and self.stalled.actions)
    @rule(count=st.none() | st.integers(1, 3))
    def it_goes_on(self, count):
        self.world.resume(self.stalled, count)

    @rule()
    def lose_status_at_rest(self):
        self.converge()
        served = self.world.routes()
        self.world.lose_status()
        self.world.reconcile()
        assert self.world.routes() == served

    @rule()
    def converge(self):
        self.world.converge()

    @invariant()
    def after_what_users_do_as_well(self):
        self.world.check()
        invariants.serving_needs_only_the_resources(self.world, self.cache)

    def teardown(self):
        self.converge()
        if self.stalled and self.stalled.actions:
            served = self.world.served()
            self.it_goes_on(None)
            self.converge()
            assert self.world.served() >= served


TestLifecycle = Lifecycle.TestCase
TestLifecycle.settings = settings(max_examples=80, stateful_step_count=30)


@pytest.mark.parametrize("kind", ["ground", "train", "validate"])
@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize(("times", "answer"), [(1, "one"), (1, HARMFUL), (ATTEMPTS, "one")])
def test_each_fault_of_each_step_is_met(kind, fault, times, answer):
    """A run of the machine may draw some of these pairs not even once."""
    machine = Lifecycle()
    machine.fail_a_step(kind, fault, times, answer)
    assert machine.world.steps_failed
    machine.after_what_users_do_as_well()
    machine.teardown()
