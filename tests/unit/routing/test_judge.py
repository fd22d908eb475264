"""When the router asks the judge, and what it makes of a verdict, a delay or a fault."""

import asyncio
import math

import pytest

from errata.resources import ExamResult
from errata_gateway.routing import Checker, Policy, Router, weighing
from errata_gateway.routing.judge import Judge
from tests.support.routing import CAPITAL, REWORDED, Scripted, chat, route

OPEN = weighing.SAME - weighing.OPEN / 2
RESET = "How do I reset a Korvo router?"


class Engine:
    """Stands in for a judge that gives every case the same log-odds."""

    def __init__(self, log_odds=20.0):
        self.log_odds, self.cases, self.go = log_odds, [], asyncio.Event()
        self.go.set()

    async def __call__(self, body):
        self.cases.append(body["messages"][-1]["content"])
        await self.go.wait()
        yes = -math.log1p(math.exp(-self.log_odds))
        top = [{"token": "Yes", "logprob": yes}, {"token": "No", "logprob": yes - self.log_odds}]
        return {"logprobs": {"content": [{"top_logprobs": top}]}}


@pytest.fixture
def asking(dictionary):
    def make(engine, same=OPEN, harmless=10.0, timeout=10):
        router = Router(Checker(Scripted(same, harmless), dictionary))
        router.update([route(), route(RESET, "Hold the button.", name="reset")])
        policy = Policy(judge=engine and Judge(engine, ExamResult(passed=True), timeout))

        async def reason(question=REWORDED, context=()):
            return (await router.decide(chat(question, context), policy)).reason

        return reason

    return make


@pytest.mark.parametrize(
    ("same", "log_odds", "expected", "asked"),
    [
        (10.0, -20.0, "reworded", 0),
        (OPEN, 20.0, "judged", 1),
        (OPEN, -20.0, "other-fact", 1),
        (-20.0, 20.0, "other-fact", 0),
    ],
)
async def test_the_judge_decides_only_what_is_open(asking, same, log_odds, expected, asked):
    engine = Engine(log_odds)
    assert await asking(engine, same)() == expected
    assert len(engine.cases) == asked


async def test_the_judge_cannot_overrule_a_veto(asking):
    engine = Engine()
    assert await asking(engine)("What is the capital of Western Australia?") == "other-name"
    assert engine.cases == []


async def test_the_judge_sees_each_case_once_and_never_the_answer(asking):
    engine = Engine()
    reason = asking(engine)
    assert [*await asyncio.gather(reason(), reason()), await reason()] == ["judged"] * 3
    (case,) = engine.cases
    assert (CAPITAL in case, REWORDED in case, "Canberra" in case) == (True, True, False)


@pytest.mark.parametrize(
    ("said", "engine", "routed"),
    [
        ("I have a Korvo router.", Engine, True),
        ("I have a Korvo router.", lambda: Engine(-20.0), False),
        ("I have a Korvo router.", lambda: None, False),
        ("I have a Brindle kettle.", Engine, False),
        ("I have a Brindle router.", Engine, False),
    ],
)
async def test_a_follow_up_needs_its_subject_and_a_judge(asking, said, engine, routed):
    earlier = (("user", said), ("assistant", "How can I help?"))
    assert (await asking(engine(), same=10.0)("how do I reset it?", earlier) == "judged") == routed


async def test_a_follow_up_with_a_second_question_is_not_routed(asking):
    earlier = (("user", "I have a Korvo router."), ("assistant", "How can I help?"))
    asked = "how do I reset it? Do you also sell longer cables?"
    assert await asking(Engine(), same=10.0)(asked, earlier) != "judged"


async def test_a_late_verdict_means_base_and_serves_the_next_request(asking):
    engine = Engine()
    engine.go.clear()
    reason = asking(engine, timeout=0.2)
    assert await reason() == "judge-timeout"
    engine.go.set()
    assert (await reason(), len(engine.cases)) == ("judged", 1)


async def test_a_busy_judge_means_base(asking):
    engine = Engine()
    engine.go.clear()
    reason = asking(engine)
    waiting = [asyncio.create_task(reason(REWORDED + "?" * more)) for more in range(4)]
    while len(engine.cases) < 4:
        await asyncio.sleep(0.01)
    assert await reason(REWORDED.lower()) == "judge-overloaded"
    engine.go.set()
    assert await asyncio.gather(*waiting) == ["judged"] * 4


@pytest.mark.parametrize("reply", [lambda: 1 / 0, lambda: {"logprobs": None}])
async def test_a_judge_that_fails_means_base(asking, reply):
    async def engine(body):
        return reply()

    assert await asking(engine)() == "judge-failed"
