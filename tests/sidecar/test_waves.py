import asyncio

from errata_sidecar.waves import Waves


async def ask(waves, log, weights, *, alone=False):
    async with waves.join(weights, alone=alone):
        log.append(weights)
        await asyncio.sleep(0.001)
        log.append(".")


async def test_waves_are_bounded_and_never_overlap():
    waves, log = Waves(2, lambda _: False), []
    await asyncio.gather(
        *(ask(waves, log, weights) for weights in "abab"),
        ask(waves, log, "a", alone=True),
        ask(waves, log, "a"),
    )
    assert "".join(log) == "aa..bb..a.a."


async def test_a_step_that_keeps_asking_does_not_shut_another_out():
    waves, log = Waves(4, lambda _: False), []

    async def bulk():
        for _ in range(3):
            await ask(waves, log, "a")

    await asyncio.gather(bulk(), bulk(), ask(waves, log, "b"))
    assert "".join(log) == "aa..b.aa..aa.."


async def test_questions_that_are_abandoned_hold_nobody_up():
    waves, log = Waves(4, lambda _: False), []
    first, second, third = (asyncio.create_task(ask(waves, log, weights)) for weights in "abc")
    await asyncio.sleep(0)
    second.cancel()
    first.cancel()
    await asyncio.wait_for(third, 20)
    assert log == ["c", "."]
