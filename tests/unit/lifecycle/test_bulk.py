"""Imports: shards in parallel, bad facts set apart, urgent repairs first, and passes kept small."""

from collections import Counter
from datetime import timedelta

import pytest

from errata.control import incremental
from errata.engines.state import EngineState
from errata.lifecycle import cleanup
from errata.lifecycle import plan as lifecycle
from errata.lifecycle.state import FailStep, Job, RunEngine, WriteStatus
from errata.resources import BULK_LABELS
from errata.steps import Failure
from errata_gateway.resources.cache import ResourceCache
from tests.support.lifecycle.world import HARMFUL, KNOWN, UNLEARNABLE, succeed


def bulk_requests(world, count, answers=None, **training):
    world.apply_model(training={"shardSize": 4, "parallel": 2, **training})
    for number in range(count):
        world.apply(f"n{number:03}", f"Question {number}?", (answers or {}).get(number, "A"))


def candidates(world):
    phased = ((each, each.status.phase) for each in world.revisions.values())
    return [each for each, phase in phased if phase and phase.candidate]


def stuck(*prefixes):
    return lambda step: Job() if step.name.startswith(prefixes) else succeed(step)


def urgent(world, question="Urgent?"):
    world.now += timedelta(seconds=3)
    world.apply("urgent", question, "Now")
    world.settle(until=lambda: world.answer(question) == "Now")
    assert world.answer(question) == "Now"


@pytest.mark.parametrize(("most_shards", "sizes"), [(None, [1, 1, 2, 2]), (2, [2, 4])])
def test_long_answers_share_a_shard_with_fewer_while_more_may_open(world, most_shards, sizes):
    answers = {0: "a" * 4000, 1: "b" * 4000} | dict.fromkeys(range(2, 6), "c" * 200)
    bulk_requests(world, 6, answers, parallel=1, maxShards=most_shards)
    world.settle()
    assert {request.status.reason for request in world.requests.values()} == {"Promoted"}
    active = world.model.status.active_revisions
    assert sorted(len(world.revisions[one.revision].spec.repairs) for one in active) == sizes


@pytest.mark.parametrize(
    ("training", "most"),
    [({"parallel": 1}, 1), ({"parallel": 3}, 3), ({"parallel": 3, "device": "yield"}, 1)],
)
def test_shards_train_in_parallel_up_to_the_limit(world, training, most):
    bulk_requests(world, 24, **training)
    seen, asked = [], Counter()

    def slow_to_train(step):
        asked[step.name] += 1
        return Job() if step.task.kind == "train" and asked[step.name] < 12 else succeed(step)

    world.perform = slow_to_train
    for _ in range(300):
        world.reconcile()
        seen.append(len(candidates(world)))
        world.run_jobs()
        world.roll_engine()
    assert max(seen) == most
    assert set(world.phases().values()) == {"Accepted"}
    assert len(world.revisions) == len(world.model.status.active_revisions) == 6
    # No restart has interrupted a step.
    assert len(world.started("validate")) == len(world.started("ground")) == 6


@pytest.mark.parametrize("engine", ["llama.cpp", "vllm"])
def test_bad_facts_are_rejected_and_the_rest_accepted(world, engine):
    bad = {2: HARMFUL, 3: UNLEARNABLE, 9: UNLEARNABLE, 17: HARMFUL}
    bulk_requests(world, 20, bad)
    world.apply_model(training={"shardSize": 4}, runtime={"engine": engine})
    world.settle()
    assert world.phases() == {f"n{n:03}": "Rejected" if n in bad else "Accepted" for n in range(20)}


@pytest.mark.parametrize("kind", ["ground", "train", "validate"])
def test_an_urgent_repair_does_not_wait_for_a_step_of_an_import(world, kind):
    def slow_in_bulk(step):
        return Job() if step.task.kind == kind and len(step.holds) > 1 else succeed(step)

    world.perform = slow_in_bulk
    bulk_requests(world, 20)
    world.settle(until=lambda: world.started(kind))
    before = world.now
    urgent(world)
    assert world.now - before < timedelta(seconds=5)
    assert world.model.status.repairs <= 1

    world.perform = succeed
    world.settle()
    assert set(world.phases().values()) == {"Accepted"}
    assert not any(isinstance(action, FailStep) for action in world.done)


def test_an_urgent_answer_wins_over_one_that_waits_in_an_import(world):
    bulk_requests(world, 40)
    world.reconcile()
    urgent(world, "Question 39?")
    world.settle()
    assert (world.answer("Question 39?"), world.phases()["n039"]) == ("Now", "Superseded")


def test_an_urgent_answer_replaces_one_that_is_being_trained(world):
    bulk_requests(world, 12)
    world.settle(until=lambda: world.started("train"))
    urgent(world, "Question 0?")
    world.settle()
    assert (world.answer("Question 0?"), world.phases()["n000"]) == ("Now", "Superseded")


def test_a_candidate_that_will_not_load_fails_no_other(world):
    bulk_requests(world, 8)
    world.perform = stuck("chat-r1-validate")
    world.settle(until=lambda: world.started("validate"))
    broken = Failure(reason="Crashed", message="bad magic", permanent=True)

    def trouble(spec):
        name = world.requests["urgent"].status.revision
        return broken if name and world.revisions[name].digest in spec.files.adapters else None

    world.now += timedelta(seconds=3)
    world.apply("urgent", "Urgent?", "Now")
    world.engine_trouble = trouble
    world.settle(until=lambda: world.phases()["urgent"] == "Failed")
    world.perform = succeed
    world.settle()
    assert [name for name, phase in world.phases().items() if phase != "Accepted"] == ["urgent"]
    assert world.revisions["chat-r1"].status.phase == "Active"


def test_a_purge_does_not_wait_for_an_import(world):
    world.apply("kept", "Kept?", "A")
    world.repair("secret", "Secret?", "A")
    bulk_requests(world, 60)
    world.reconcile()
    del world.requests["secret"]
    world.settle(until=lambda: "Secret?" not in world.stored_text())
    assert world.model.status.repairs < 20


def test_a_rejection_in_an_import_costs_no_restart_of_its_own(world):
    bulk_requests(world, 12, {1: UNLEARNABLE}, parallel=1)
    world.done.clear()
    world.settle()
    assert (
        sum(isinstance(each, RunEngine) for each in world.done)
        <= len(world.started("validate")) + 2
    )


def test_stages_are_timed_and_the_baseline_is_not_asked_twice(world):
    def slowly(step):
        world.now += timedelta(seconds={"ground": 2, "train": 3, "validate": 5}[step.task.kind])
        return succeed(step)

    world.perform = slowly
    world.repair("a", "Q?", "A")
    seconds = world.revisions["chat-r1"].status.seconds.document()
    assert seconds == {"ground": 2, "train": 3, "load": 0, "validate": 5}
    (trial,) = world.tasks("validate")[0].trials
    assert [ask.passed for ask in trial.asks] == [False, None]


def test_a_pass_is_shown_no_more_for_the_repairs_that_have_settled(world, monkeypatch):
    bulk_requests(world, 160)
    world.settle()
    assert world.model.status.repairs == 160
    shown, plan = [], lifecycle.plan
    monkeypatch.setattr(
        lifecycle, "plan", lambda seen, now: shown.append(len(seen.requests)) or plan(seen, now)
    )
    world.done.clear()
    urgent(world)
    world.apply("n000", "Question 0?", "B")
    del world.requests["n020"]
    world.settle()
    assert max(shown) < 60
    written = {each.resource.name for each in world.done if isinstance(each, WriteStatus)}
    neighbours = {"n021", "n022", "n023"}  # Their revision is purged.
    assert {each for each in written if "chat" not in each} == {"urgent", "n000"} | neighbours
    assert (world.answer("Question 0?"), world.answer("Question 20?")) == ("B", None)
    assert world.model.status.repairs == len(world.routes()) == 160
    world.compares = True
    assert world.plan().actions == []


def tick(world, count=1, seconds=1):
    for _ in range(count):
        world.now += timedelta(seconds=seconds)
        world.reconcile()
        world.run_jobs()
        world.roll_engine()


@pytest.mark.parametrize("bad", ["urgent", "n000"])
def test_of_two_candidates_on_their_way_in_only_the_broken_one_fails(world, bad):
    bulk_requests(world, 2, shardSize=1, parallel=1)
    world.perform = stuck("chat-r1-train")
    world.settle(until=lambda: world.started("train"))
    world.now += timedelta(seconds=3)
    world.apply("urgent", "Urgent?", "Now")
    world.perform = lambda step: Job() if step.task.kind == "train" else succeed(step)
    world.settle(until=lambda: len(world.started("train")) == 2)
    world.perform = stuck("chat-r2-train")
    world.run_jobs()
    world.reconcile()

    def trouble(spec):
        held = (each for each in world.revisions.values() if each.digest in spec.files.adapters)
        broken = any(repair.name == bad for each in held for repair in each.spec.repairs)
        return Failure(reason="Crashed", message="bad magic", permanent=True) if broken else None

    world.perform, world.engine_trouble = succeed, trouble
    world.run_jobs()
    world.settle()
    assert [name for name, phase in world.phases().items() if phase != "Accepted"] == [bad]


def test_a_validated_candidate_is_promoted_before_the_next_restart(world):
    bulk_requests(world, 8)
    world.perform = stuck("chat-r1-validate")
    world.settle(until=lambda: sum(bool(each.digest) for each in candidates(world)) == 2)
    world.perform = succeed
    world.settle(until=lambda: world.revisions["chat-r1"].validated)
    world.reconcile()
    assert world.answer("Question 0?") == "A"


@pytest.mark.parametrize("every", [1, 30])
def test_a_stream_of_urgent_repairs_does_not_put_off_a_purge_for_ever(world, every):
    world.apply_model(training={"shardSize": 2})
    world.apply("kept", "Kept?", "A")
    world.repair("secret", "Secret?", "A")

    def slowly(step):
        purges = step.task.kind == "validate" and not step.task.trials
        slow = purges and world.now < step.started_at + timedelta(minutes=20)
        return Job() if slow else succeed(step)

    world.perform = slowly
    world.apply("first", "First?", "A")
    tick(world)
    del world.requests["secret"]
    for number in range(120):
        if number % every == 0 and sum(p == "Pending" for p in world.phases().values()) == 0:
            world.apply(f"u{number}", f"Urgent {number}?", "A")
        tick(world, seconds=30)
    assert "Secret?" not in world.stored_text()


def test_a_purge_does_not_wait_for_an_import_that_needs_no_training(world):
    world.apply("kept", "Kept?", "A")
    world.repair("secret", "Secret?", "A")
    bulk_requests(world, 60, dict.fromkeys(range(60), KNOWN))
    world.reconcile()
    del world.requests["secret"]
    world.settle(until=lambda: "Secret?" not in world.stored_text())
    assert "Pending" in world.phases().values()


def test_an_urgent_repair_between_two_imports_stays_urgent(world):
    bulk_requests(world, 40)
    world.reconcile()
    world.now += timedelta(seconds=3)
    world.apply("urgent", "Urgent?", "Now")
    world.reconcile()
    world.now += timedelta(seconds=3)
    for number in range(8):
        world.apply(f"m{number}", f"More {number}?", "A")
    world.settle(until=lambda: world.answer("Urgent?"))
    assert world.model.status.repairs < 10


def test_an_urgent_note_is_read_before_those_of_an_import(world):
    world.apply_model(training={"shardSize": 4})
    for number in range(8):
        world.apply(f"n{number}", f"Question {number}?", note="A")
    world.perform = lambda step: Job() if len(step.holds) > 1 else succeed(step)
    world.settle(until=lambda: world.started("evidence"))
    before = world.now = world.now + timedelta(seconds=3)
    world.apply("urgent", "Urgent?", note="Now")
    world.settle(until=lambda: world.answer("Urgent?"))
    assert world.now - before < timedelta(seconds=5)


@pytest.mark.parametrize("down", [False, True])
@pytest.mark.parametrize(
    "given",
    [
        {"answer": "A"},
        {"note": "A"},
        {"answer": "A", "approved": False},
        {"note": "A", "approved": False},
    ],
    ids=str,
)
def test_a_pass_is_shown_only_the_front_of_an_import(world, monkeypatch, given, down):
    monkeypatch.setattr(incremental, "_INTAKE", 10)
    world.apply_model(training={"shardSize": 2})
    world.settle()
    if down:
        world.engine = EngineState(world.engine.spec)
    for number in range(90):
        world.apply(f"n{number:03}", f"Question {number}?", **given)
    shown, plan = [], lifecycle.plan
    monkeypatch.setattr(
        lifecycle, "plan", lambda seen, now: shown.append(len(seen.requests)) or plan(seen, now)
    )
    for _ in range(12):
        world.reconcile()
    assert None not in world.phases().values()
    assert max(shown) < 70


def test_the_gateway_keeps_a_route_when_a_rollback_revives_its_request_in_another_shard(world):
    world.apply_model(training={"shardSize": 1})
    world.repair("a", "Q?", "One")
    world.repair("b", "Q?", "Two")
    world.repair("a", "P?", "Three")
    cache = ResourceCache()
    for resource in (world.model, *world.requests.values(), *world.revisions.values()):
        cache.put(world.shown(resource))
    routes = dict(cache.route_table(world.model).by_request)
    world.withdraw("chat-r2")
    cache.put(world.shown(world.revisions["chat-r2"]))
    uid = world.requests["a"].metadata.uid
    assert cache.route_table(world.model).by_request == {uid: routes[uid]}


def test_a_request_that_comes_in_the_middle_of_an_import_overtakes_it(world):
    bulk_requests(world, 20)
    for request in world.requests.values():
        request.metadata.labels = BULK_LABELS
    world.requests["n010"].metadata.labels = None
    world.settle(until=lambda: world.model.status.repairs)
    assert [route.repair.name for route in world.routes()] == ["n010"]


@pytest.mark.parametrize(
    ("second", "third"),
    [
        (("x", "P?", "two"), ("z", "Q?", "three")),
        (("y", "Q?", "two"), ("x", "P?", "three")),
    ],
)
def test_a_rollback_revives_nothing_that_another_shard_has_taken_over(world, second, third):
    world.apply_model(training={"shardSize": 1})
    for request in (("x", "Q?", "one"), second, third):
        world.repair(*request)
    world.withdraw("chat-r2")
    assert [route.repair.answer for route in world.routes()] == ["three"]
    world.settle()
    assert [route.repair.answer for route in world.routes()] == ["three"]


def test_when_the_last_shard_closes_the_one_before_takes_new_repairs(world, monkeypatch):
    monkeypatch.setattr(cleanup, "HISTORY", 1)
    world.compares = True
    world.apply_model(training={"shardSize": 2})
    world.repair("a", "A?", "A")
    for name in "bc":
        world.apply(name, f"{name}?", name)
    world.settle()
    world.apply("d", "D?", "D")
    world.settle(until=lambda: world.requests["d"].phase == "Training")
    del world.requests["b"], world.requests["c"]
    world.now += timedelta(seconds=5)
    world.settle()
    assert len({route.shard for route in world.routes()}) == 1
