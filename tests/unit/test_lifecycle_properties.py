"""The invariants, under any order of user actions, failures and crashes."""

from datetime import timedelta

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule

from errata.lifecycle import cleanup
from errata.lifecycle.state import Job
from errata.resources import AdapterRevision, ModelSource, RepairRequest
from errata.scopes import question_key
from errata_gateway.catalog import Catalog
from tests.support.world import HARMFUL, KNOWN, UNLEARNABLE, World, succeed

TRAINING = {"shardSize": 2, "parallel": 2}
NAMES = st.sampled_from("abcde")
QUESTIONS = st.sampled_from(["P?", "Q?", "R?", "S?"])
URIS = st.sampled_from(["hf://org/model"] * 2 + ["hf://org/other", "hf://org/third"])


@pytest.fixture(autouse=True)
def short_history(monkeypatch):
    """The shards of the newest revisions stay awake, and some must sleep here."""
    monkeypatch.setattr(cleanup, "HISTORY", 2)


class Lifecycle(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.world = World()
        self.world.compares = True
        self.world.apply_model(training=TRAINING)
        self.world.settle()
        self.catalog = Catalog()
        self.rolled_back, self.undone = set(), set()

    @rule(
        name=NAMES,
        question=QUESTIONS,
        answer=st.sampled_from(["one", "two", "one", "two", HARMFUL, UNLEARNABLE, KNOWN]),
        paraphrases=st.lists(QUESTIONS, max_size=1),
        approved=st.sampled_from([True] * 5 + [False]),
        in_note=st.sampled_from([False, False, True]),
        wait=st.booleans(),
    )
    def apply(self, name, question, answer, paraphrases, approved, in_note, wait):
        given = {"note" if in_note else "answer": answer}
        self.world.apply(name, question, paraphrases=paraphrases, approved=approved, **given)
        if wait:
            self.converge()

    @rule(
        answers=st.lists(
            st.sampled_from(["one"] * 4 + [HARMFUL, UNLEARNABLE]), min_size=3, max_size=4
        )
    )
    def crowd(self, answers):
        for name, question, answer in zip("efab", ["T?", "U?", "V?", "P?"], answers, strict=False):
            self.world.apply(name, question, answer)

    @rule(name=NAMES)
    def delete(self, name):
        self.world.requests.pop(name, None)

    @precondition(lambda self: self.world.revisions)
    @rule(back=st.integers(0, 3))
    def withdraw(self, back):
        revisions = list(self.world.revisions.values())
        revision = revisions[-1 - back % len(revisions)]
        self.world.withdraw(revision.name)
        self.rolled_back |= {(repair.request, revision.name) for repair in revision.introduced}
        if revision.validated:
            self.undone |= {repair.request for repair in revision.introduced}

    @rule(uri=URIS, change=st.sampled_from(["overlap", "overlap", "replace", None]))
    def change_model(self, uri, change):
        if change:
            self.world.apply_model(uri, training=TRAINING, baseChange=change)
        else:
            self.world.model = None

    @rule(passes=st.lists(st.none() | st.integers(0, 4), min_size=1, max_size=12))
    def run_and_crash(self, passes):
        for crash_after in passes:
            self.world.now += timedelta(seconds=2)
            self.world.reconcile(crash_after)
            self.safe()
            self.world.run_jobs()
            self.world.roll_engine()

    @rule()
    def kill_jobs(self):
        self.world.perform = lambda step: Job(ended=True)
        self.world.run_jobs()
        self.world.perform = succeed

    @rule()
    def lose_status_at_rest(self):
        self.converge()
        served = self.world.routes()
        self.world.lose_status()
        self.world.reconcile()
        assert self.world.routes() == served

    @rule()
    def converge(self):
        world = self.world
        world.settle(until=self.safe)
        if world.model and world.model.status.reason == "RepairsWouldBeLost":
            uri = world.model.spec.source.uri
            world.apply_model(uri, training=TRAINING, baseChange="replace")
            world.settle(until=self.safe)
        assert not world.jobs
        assert not world.steps
        uids = {request.metadata.uid for request in world.requests.values()}
        held = [repair for each in world.revisions.values() for repair in each.spec.repairs]
        assert {repair.request.uid for repair in held} <= uids
        if world.model is None:
            return
        served = {route.repair.request for route in world.routes()}
        for request in world.requests.values():
            assert request.phase.finished or not request.spec.approved
            assert (request.phase == "Accepted") == (request.version in served)
            if request.phase == "Accepted":
                assert world.answer(request.spec.question) == request.answer
        (spec,) = (engine.spec for engine in world.engines if engine.spec)
        assert world.model.prepared
        assert world.bases == {spec.files.fingerprint} == {world.model.status.base.fingerprint}
        assert {route.digest for route in world.routes()} <= set(spec.files.adapters)

    @invariant()
    def safe(self):
        world, routes = self.world, self.world.routes()
        for route in routes:
            revision = world.revisions[route.revision]
            assert revision.status.verdict.accepted
            assert revision.spec.base_fingerprint == world.model.status.base.fingerprint
            assert route.digest in world.adapters
            assert route.repair.answer not in (HARMFUL, UNLEARNABLE)
            assert world.requests[route.repair.name].metadata.uid == route.repair.request.uid
            assert (route.repair.request, route.repair.introduced_by) not in self.rolled_back
            assert route.repair.request not in self.undone
        assert len({route.repair.request.uid for route in routes}) == len(routes)
        assert len({question_key(route.repair) for route in routes}) == len(routes)
        for files in (engine.spec.files for engine in world.engines if engine.spec):
            assert set(files.adapters) <= world.adapters
            assert {world.trained_on[digest] for digest in files.adapters} <= {files.fingerprint}
        phased = ((each.spec.shard, each.status.phase) for each in world.revisions.values())
        busy = [shard for shard, phase in phased if phase and phase.candidate]
        assert len(set(busy)) == len(busy) <= 3

    @invariant()
    def the_gateway_follows(self):
        world, catalog = self.world, self.catalog
        catalog.replace(ModelSource, map(world.shown, filter(None, [world.model])))
        catalog.replace(RepairRequest, map(world.shown, world.requests.values()))
        catalog.replace(AdapterRevision, map(world.shown, world.revisions.values()))
        if world.model:
            routes = {route.repair.request.uid: route for route in world.routes()}
            table = catalog.routing(world.model)
            assert table.by_request == routes
            ledgers = (each.spec.repairs for each in world.revisions.values())
            assert table._shards_of.keys() <= {r.request.uid for each in ledgers for r in each}

    def teardown(self):
        self.converge()


TestLifecycle = Lifecycle.TestCase
TestLifecycle.settings = settings(max_examples=150, stateful_step_count=30)
