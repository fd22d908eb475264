"""What the lifecycle does differently by engine, and when it is scaled."""

from errata.engines.state import EngineState, Replica
from errata.steps import Failure
from tests.support.asking import MOON, RETURNS
from tests.support.lifecycle.world import HARMFUL, succeed


def test_a_verdict_does_not_carry_over_to_another_engine(world):
    world.repair("moon", **MOON)
    world.apply_model(runtime={"engine": "vllm"})
    assert world.answer(MOON["question"]) is None
    world.settle()
    assert world.answer(MOON["question"]) == MOON["answer"]
    assert world.started("validate") == ["chat-r1-validate-1", "chat-r2-validate-1"]
    assert world.engine.spec.files.adapters == []


def test_ollama_fills_four_shards_and_then_waits_for_room(world):
    world.apply_model(runtime={"engine": "ollama"}, training={"shardSize": 3})
    for batch in range(7):
        for name in (f"a{batch}", f"b{batch}"):
            world.apply(name, f"What is {name}?", name)
        world.settle()
    skipped = {name for name, r in world.requests.items() if r.status.reason == "ShardLimit"}
    assert (skipped, len(world.routes())) == ({"a6", "b6"}, 12)
    assert len(world.model.status.active_revisions) == 4

    del world.requests["a0"]
    world.settle()
    assert (world.phases()["a6"], world.phases()["b6"]) == ("Accepted", "Skipped")
    assert world.repair("a1", "What is a1?", "An edit").phase == "Accepted"


def test_with_no_shard_to_spare_a_rejection_is_final(world):
    world.apply_model(training={"maxShards": 1})
    world.repair("moon", **MOON)
    assert world.repair("harmful", "Why?", HARMFUL).phase == "Rejected"
    assert len(world.started("train")) == 2


def test_scaling_retries_nothing_and_zero_holds_a_candidate(world):
    world.repair("harmful", "Why?", HARMFUL)
    world.apply("returns", **RETURNS)
    world.settle(until=lambda: len(world.started("train")) == 2)
    world.apply_model(runtime={"replicas": 0})
    world.settle()
    assert world.model.status.reason == world.requests["returns"].status.reason == "ScaledToZero"

    world.apply_model(runtime={"replicas": 3})
    world.settle()
    assert world.phases() == {"harmful": "Rejected", "returns": "Accepted"}
    assert len(world.started("train")) == 2


def test_a_shard_whose_adapter_outgrows_the_engine_closes(world):
    def perform(step):
        too_large = step.task.kind == "validate" and step.task.earlier
        return Failure(reason="LoadFailed", message="Rank.") if too_large else succeed(step)

    world.perform = perform
    world.repair("moon", **MOON)
    assert world.repair("returns", **RETURNS).phase == "Accepted"
    assert [route.shard for route in world.routes()] == [0, 1]


def test_a_candidate_that_kills_a_running_engine_leaves_the_store_at_once(world):
    world.apply_model(runtime={"engine": "vllm"})
    world.apply("moon", **MOON)
    world.settle(until=lambda: world.adapters)
    crash = Failure(reason="Crashed", message="No memory.", permanent=True)
    world.engine = EngineState(world.engine.spec, (Replica(world.engine.spec.files, None, crash),))
    for _ in range(4):
        world.reconcile()
    assert (world.revisions["chat-r1"].status.reason, world.adapters) == ("Crashed", set())
