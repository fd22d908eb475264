"""Feedback while a real API server hangs, and while it is dead."""

import signal
from contextlib import asynccontextmanager

from errata.kubernetes.api import connect
from errata_gateway.resources.cluster import ClusterResources
from tests.apiserver.conftest import control_plane, namespace
from tests.gateway.gateway import until
from tests.support.kubectl import kubectl

__all__ = ["control_plane", "namespace"]


async def test_flags_are_acknowledged_and_arrive_after_a_restart(start, control_plane, namespace):
    @asynccontextmanager
    async def in_the_cluster():
        async with connect(namespace) as api, start() as gateway:
            gateway.services.repairs._writer = ClusterResources(api, gateway.cache)
            yield gateway

    async def flag(gateway, answer):
        return (await gateway.flag((await gateway.ask("Who?"))[0], answer=answer))["status"]

    async with in_the_cluster() as gateway:
        control_plane.server.process.send_signal(signal.SIGSTOP)
        assert [await flag(gateway, answer) for answer in ("One", "Two")] == ["queued"] * 2
        control_plane.server.kill()
        assert await flag(gateway, "Three") == "queued"
    control_plane.start_server()
    async with in_the_cluster() as gateway:
        await until(lambda: len(gateway.flagged()) == 3, 60)
    answers = kubectl("get", "repairs", "--output", "jsonpath={.items[*].spec.answer}")
    assert sorted(answers.split()) == ["One", "Three", "Two"]
