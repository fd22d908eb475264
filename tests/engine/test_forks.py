"""Steps as forks: they end, fail and are stopped as child processes are."""

import asyncio
import os
from datetime import UTC, datetime

import psutil

from errata.steps import Step, TrainTask
from errata.store import Store
from errata_cli.local.forks import Forks


async def test_forks_keep_their_logs_and_causes_and_end_when_told(tmp_path):
    store, now = Store(tmp_path, "chat"), datetime.now(UTC)
    task = TrainTask(fingerprint="f" * 64, lessons=[])
    store.write_step(Step(name="train", started_at=now, deadline=now, task=task))
    others = set(psutil.Process().children())
    forks = Forks(os.environ, tmp_path, tmp_path / "forks.log")
    (server,) = set(psutil.Process().children()) - others

    async def start(name):
        return await forks.start([str(tmp_path), "chat", name], tmp_path / f"{name}.log")

    async def stuck(name):
        """A step that waits for its input, and its process."""
        store.path("steps", name).mkdir()
        os.mkfifo(store.path("steps", name) / "input.json")
        before, fork = set(server.children(recursive=True)), await start(name)
        while len(new := set(server.children(recursive=True)) - before) < 2:
            await asyncio.sleep(0.01)
        return fork, next(each for each in new if each.parent() in new)

    try:
        async with asyncio.timeout(200):
            forks.expect(tmp_path / "no-such-checkpoint")
            failed, unknown = await start("train"), await start("unknown")
            await asyncio.gather(failed.wait(), unknown.wait())
            assert store.read_result("train").failure.reason == "BaseMissing"
            assert "code 1. " in failed.failure().message
            assert "has no step unknown" in unknown.failure().message

            killed, process = await stuck("killed")
            process.kill()
            await killed.wait()
            assert killed.failure().reason == "Killed"

            stopped, process = await stuck("stopped")
            server.kill()
            while server.status() != psutil.STATUS_ZOMBIE:
                await asyncio.sleep(0.01)
            assert await start("train") is None
            assert stopped.running
            await stopped.stop()
            assert not process.is_running()
            assert not (tmp_path / "stopped.log").exists()
    finally:
        await forks.close()
