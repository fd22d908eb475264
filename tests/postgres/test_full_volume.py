"""SQLite on a volume that fills up: a small tmpfs that only the gateway's process has."""

import asyncio
from contextlib import suppress
from pathlib import Path

from tests.limits.gateway import chat, running

MOUNT = 'mount -t tmpfs -o size=8m tmpfs "$0" && exec "$@"'


async def test_chat_goes_on_and_nothing_is_lost_once_there_is_room(tmp_path):
    async def says(wanted):
        async with asyncio.timeout(60):
            while (await gateway.call("/readyz")).json != {"status": "ok", "history": wanted}:
                await asyncio.sleep(0.05)

    def rating(reply):
        return {"completion_id": reply.json["id"], "rating": "up"}

    (volume := tmp_path / "volume").mkdir()
    prefix = ["unshare", "--map-root-user", "--mount", "sh", "-c", MOUNT, volume]
    async with running(tmp_path, prefix, history=f"sqlite:///{volume}/history.db") as gateway:
        before = await gateway.ask(chat("Before"))
        assert (await gateway.call("/v1/feedback", rating(before))).status == 200
        ballast = Path(f"/proc/{gateway.capped.process.pid}/root{volume}/ballast")
        with suppress(OSError):
            ballast.write_bytes(bytes(8 * 2**20))

        during = await gateway.ask(chat("During"))
        await gateway.routes()
        await says("its disk is full")
        (await gateway.ask(chat("Hold"))).refuses(503, "its disk is full")
        (await gateway.call("/v1/feedback", rating(during))).refuses(503, "its disk is full")
        (await gateway.call("/v1/review/leases", {})).refuses(503, "its disk is full")
        for _ in range(30):  # Reads still succeed, and must not clear the status.
            assert (await gateway.call("/readyz")).json["history"] == "its disk is full"
            await asyncio.sleep(0.1)

        ballast.unlink()
        await says("ok")
        assert (await gateway.call("/v1/feedback", rating(during))).status == 200
        for reply in (before, during):
            assert (
                len((await gateway.call(f"/v1/history/{reply.json['id']}")).json["feedback"]) == 1
            )
