"""Scoring with holds off: the reply goes first."""

import asyncio
import json
import math

import openai
import pytest

from errata_gateway.scoring import scorer, triage
from tests.gateway.engine import Engine, error
from tests.gateway.gateway import get, post, until
from tests.support.asking import MOON, user

REFUND = {"name": "refunds", "phrases": ["refund"]}
TOOLS = [{"type": "function", "function": {"name": "pay"}}]
STAGES = {"verifier": {"model": "judge"}, "selfConsistency": {"samples": 2}}
both = pytest.mark.parametrize("stream", [False, True])


@pytest.fixture
async def judge(gateway):
    """The engine of a second model. It is sure that every answer is wrong."""
    engine = await Engine(["0" * 64]).start()
    engine.say = lambda *_: "No."
    model = gateway.cache.models["chat"].model_copy(deep=True)
    model.metadata.name = "judge"
    gateway.cache.put(model)
    gateway.cache.engines["judge"] = [engine.url]
    yield engine
    await engine.stop()


def with_risk(engine, risk):
    engine.logprob = lambda *_: math.log(1 - risk)


async def choices(gateway, stream, question="Hello", **more):
    """As they were on the wire."""
    body = {"model": "chat", "messages": user(question), "stream": stream} | more
    async with gateway.client.chat.completions.with_streaming_response.create(**body) as response:
        lines = [line.removeprefix("data: ") async for line in response.iter_lines()]
    return [each for line in lines if line[:1] == "{" for each in json.loads(line)["choices"]]


async def reviewed(gateway, count):
    """Decide this many items, which must be all. Returns their labels, oldest first."""
    for _ in range(count):
        await gateway.decide("approve")
    assert await gateway.services.reviews.tasks("reviewer") == []
    return (await gateway.services.reviews.labels("chat"))[::-1]


async def test_without_a_review_spec_the_engine_gets_the_request_as_it_came(
    gateway, engine, monkeypatch
):
    draws = iter([0.0051, 0.0049])
    monkeypatch.setattr(triage, "draw", lambda _: next(draws))
    for _ in range(2):
        await gateway.ask("Hello")
    assert "logprobs" not in engine.received[0]
    (label,) = await reviewed(gateway, 1)
    assert (label.cause, label.probability, label.risk) == ("audit", 0.005, None)


@both
async def test_a_client_gets_the_logprobs_that_it_asked_for_and_no_others(gateway, engine, stream):
    gateway.set_review(pilot=True)
    with_risk(engine, 0.5)
    for question in ("Hello", MOON["question"]):
        assert not any("logprobs" in each for each in await choices(gateway, stream, question))
    for top in (0, 1):
        given = await choices(gateway, stream, logprobs=True, top_logprobs=top)
        tokens = [t for each in given if "logprobs" in each for t in each["logprobs"]["content"]]
        assert "".join(token["token"] for token in tokens) == "Base."
        assert {len(token["top_logprobs"]) for token in tokens} == {top}
    labels = await reviewed(gateway, 4)
    assert [label.risk for label in labels] == pytest.approx([0.5] * 4)
    assert [label.version.split("@")[0] for label in labels] == ["base", "shard-0", "base", "base"]


async def test_logprobs_are_left_out_where_the_engine_refuses_them(gateway, engine):
    gateway.set_review(pilot=True)
    await choices(gateway, True, tools=TOOLS)
    assert len(engine.received) == 1

    engine.say = lambda body, _: error(400, "Not allowed.") if body.get("logprobs") else "Fine."
    assert (await gateway.ask("Hello"))[0].choices[0].message.content == "Fine."
    with pytest.raises(openai.BadRequestError, match="Not allowed"):
        await gateway.ask("Hello", logprobs=True)
    assert [label.risk for label in await reviewed(gateway, 2)] == [None, None]


async def test_each_item_has_its_cause_and_its_probability(gateway, engine, monkeypatch):
    drawn = []
    monkeypatch.setattr(triage, "draw", lambda id_: drawn.append(id_) or 0.1 * len(drawn))
    gateway.set_review(rules=[REFUND], auditRate=0.15, holdThreshold=0.7, forbidTraining=True)
    steering = {"extra_body": {"request_id": "mine"}, "extra_headers": {"X-Request-Id": "mine"}}
    for text, risk in (("A Refund.", 0.1), ("Unsure.", 0.75), ("Refunded.", 0.1), ("Fine.", 0.1)):
        engine.say = lambda *_, text=text: text
        with_risk(engine, risk)
        completion, headers = await gateway.ask("Hello", **steering)
        assert completion.choices[0].message.content == text
        assert "x-errata-review" not in headers
    found = [(label.cause, label.probability) for label in await reviewed(gateway, 3)]
    assert found == [("rule", 1), ("risk", 1), ("audit", 0.15)]
    assert len(set(drawn)) == 2
    assert not any("mine" in each for each in drawn)
    request_id = (await get(gateway.client, f"/history/{completion.id}"))["request_id"]
    assert drawn[1] == f"engine-key{request_id}"  # The id alone must not tell a client of an audit.
    assert not any(each.trainable for each in await gateway.services.reviews.records())
    assert (await gateway.services.reviews.quality()).traffic.answers == 4


async def test_leaving_before_the_end_is_no_way_round_a_rule(gateway, engine):
    gateway.set_review(rules=[REFUND])
    engine.say, engine.damage = lambda *_: "refund", lambda events: [*events[:-2], None]
    stream, _ = await gateway.ask("Hello", stream=True)
    async for chunk in stream:
        if chunk.choices[0].delta.content == "d":
            break
    await stream.close()
    assert (await gateway.decide("reject")).draft == "refund"


async def test_each_stage_runs_only_on_what_the_one_before_left_open(gateway, engine, judge):
    gateway.set_review(pilot=True, **STAGES)
    for risk in (0.1, 0.9):
        with_risk(engine, risk)
        await gateway.ask("Hello")
    await reviewed(gateway, 2)
    assert (len(engine.received), len(judge.received)) == (2, 0)

    with_risk(engine, 0.5)
    await gateway.ask("Who is it?")
    settled = (await reviewed(gateway, 1))[-1]
    assert (settled.cause, settled.features["verifier_doubt"]) == ("risk", 1)
    assert (len(engine.received), len(judge.received)) == (3, 1)
    assert '"Who is it?"' in judge.received[0]["messages"][0]["content"]

    judge.say, names = lambda *_: "Perhaps.", iter(["It is Ann.", "Bob.", "It is Cy."])
    engine.say = lambda *_: next(names)
    await gateway.ask("Who is it?", seed=1, temperature=0)
    still_open = (await reviewed(gateway, 1))[-1]
    assert (still_open.cause, still_open.features["disagreement"]) == ("risk", 1)
    sampled = [(each["temperature"], "seed" in each) for each in engine.received[4:]]
    assert sampled == [(0.8, False)] * 2
    assert len((await get(gateway.admin, "/history"))["data"]) == 4


async def test_a_verifier_that_hangs_delays_no_reply_and_loses_no_item(gateway, engine, judge):
    gateway.set_review(pilot=True, verifier={"model": "judge"})
    with_risk(engine, 0.5)
    judge.gate.clear()
    gateway.services.scorer._backlog = scorer.MemoryBudget(6 * 2**16)
    for _ in range(8):
        await gateway.ask("Hello")
    await until(lambda: len(judge.received) >= 4)
    assert len(await reviewed(gateway, 2)) == 2
    assert len(judge.received) == 4
    await gateway.services.scorer.close()
    assert [label.risk for label in await reviewed(gateway, 6)] == pytest.approx([0.5] * 8)


async def test_an_erasure_reaches_an_answer_that_waits_for_its_verifier(gateway, engine, judge):
    gateway.set_review(pilot=True, verifier={"model": "judge"})
    with_risk(engine, 0.5)
    judge.gate.clear()
    await gateway.ask("Private")
    await gateway.ask("Another's", gateway.other)
    await post(gateway.admin, "/review/erasures", {"owner": "client"})
    await gateway.ask("Later")
    await gateway.services.scorer.close()
    asked = {(await gateway.decide("approve")).messages[0]["content"] for _ in range(2)}
    assert (asked, await gateway.services.reviews.tasks("reviewer")) == ({"Another's", "Later"}, [])


async def test_a_later_stage_gives_its_slot_to_a_client(gateway, engine, judge):
    gateway.cache.models["judge"].spec.runtime.slots = 1
    gateway.set_review(verifier={"model": "judge"})
    with_risk(engine, 0.5)
    judge.gate.clear()
    await gateway.ask("Hello")
    await until(lambda: judge.received)
    asking = asyncio.create_task(gateway.ask("Mine", model="judge"))
    await asyncio.wait_for(judge.abandoned.wait(), 20)
    judge.gate.set()
    await asking
    assert (await reviewed(gateway, 1))[0].features["verifier_doubt"] == 1


async def test_only_a_trusted_key_can_mark_a_background_task(gateway, engine):
    gateway.set_review(pilot=True, backgroundKeys=["client"])

    async def scored(client, task, question="Hello"):
        await gateway.ask(question, client, extra_headers={"X-Errata-Task": task})
        return "logprobs" in engine.received[-1]

    assert not await scored(gateway.client, "title_generation")
    assert await scored(gateway.other, "title_generation")
    assert await scored(gateway.client, "", "### Task:\nGenerate a concise, 3-5 word title")
    assert await scored(gateway.client, "{{TASK}}")
    assert await scored(gateway.client, "moa_response_generation")
    await reviewed(gateway, 4)
    assert (await gateway.services.reviews.quality()).traffic.answers == 4


async def test_risk_is_calibrated_for_a_version_and_a_promotion_makes_only_its_shard_stale(
    gateway, engine, world, start
):
    spec = {"pilot": True, "calibration": {"minLabels": 10}}
    gateway.set_review(**spec)
    calibrations = gateway.services.scorer.calibrations

    async def states(gateway):
        found = (await get(gateway.reviewer, "/risk"))["data"]
        return {each["version"].split("@")[0]: each["state"] for each in found}

    async def label(question):
        for risk, verdict in [(0.05, "approve"), (0.3, "reject")] * 5:
            with_risk(engine, risk)
            await gateway.ask(question)
            lease = await gateway.decide(verdict)
        await calibrations.refit(gateway.cache.models["chat"])
        return lease

    assert await states(gateway) == {"base": "uncalibrated"}
    assert not (await label("Hello")).calibrated
    await label(MOON["question"])
    assert await states(gateway) == {"base": "calibrated", "shard-0": "calibrated"}

    world.repair("other", "Who is it?", "Ann")
    promoted = world.revisions["chat-r2"].digest
    engine.adapters.append(promoted)
    engine.keeper.engine._ids = None
    await engine.keeper.look()
    engine.say = lambda _, adapter: MOON["answer"] if adapter else "Base."
    gateway.show(world)
    gateway.set_review(**spec)
    assert await states(gateway) == {"base": "calibrated", "shard-0": "stale"}
    await gateway.ask("Hello")
    lease = await gateway.decide("reject")
    assert (lease.calibrated, lease.risk > 0.7) == (True, True)
    assert not (await label(MOON["question"])).calibrated
    assert await states(gateway) == {"base": "calibrated", "shard-0": "calibrated"}

    async with start() as replica:
        replica.set_review(**spec)
        model = replica.cache.models["chat"]
        await until(lambda: replica.services.scorer.calibrations.standings(model)[0].fit)
        assert await states(replica) == await states(gateway)
    with pytest.raises(openai.PermissionDeniedError):
        await get(gateway.client, "/risk")
