"""What goes with age, and what is erased. tests/postgres runs these on PostgreSQL too."""

import time

import openai
import pytest

from errata_gateway.review import retention
from tests.gateway.gateway import get, post, until
from tests.gateway.reviewing import add, hold, records, review, stored
from tests.support.asking import user

DAY = 86_400


async def test_retention_keeps_decisions_longer_and_never_drops_a_waiting_hold(gateway):
    async def expire(days):
        await gateway.services.history.query(lambda db: retention.expire(db, 365, now + days * DAY))

    now = time.time()
    add(gateway, "Decided")
    await review(gateway.reviewer, "approve")
    add(gateway, "Unseen")
    held = await hold(gateway, "Held", seconds=500 * DAY)
    assert (await gateway.services.reviews.backlog()).waiting == 2
    await expire(31)
    assert ((await gateway.services.reviews.backlog()).waiting, len(await records(gateway))) == (
        1,
        1,
    )
    await expire(366)
    assert (await gateway.services.reviews.access.entries(), await records(gateway)) == ([], [])
    await review(gateway.reviewer, "approve")
    assert (await gateway.services.reviews.outcome(held)).text == "Held"


async def test_erasure_leaves_no_copy(gateway, tmp_path):
    add(gateway, "Kept", owner="client-other")
    await review(gateway.reviewer, "approve")
    for field in ("completion", "request_id", "owner"):
        completion = await hold(gateway, "Private", user(f"Private {field}?"), double_share=1)
        await review(gateway.reviewer, "edit", text="Private too", repair=True)
        await review(gateway.admin, "reject")
        rating = {"completion_id": completion, "rating": "up", "note": "Private note"}
        await post(gateway.client, "/feedback", rating)
        await until(gateway.flagged)
        name = gateway.flagged()[0].name
        value = {"completion": completion, "request_id": f"req-{completion}", "owner": "client"}
        erased = await post(gateway.admin, "/review/erasures", {field: value[field]})
        assert erased == {"entries": 1, "items": 1, "repairs": [name]}
        assert ("Private" in await stored(gateway), gateway.flagged()) == (False, [])
        assert await gateway.services.reviews.outcome(completion) is None
    unreviewed, _ = await gateway.ask("Private?")
    entry = await get(gateway.client, f"/history/{unreviewed.id}")
    await post(gateway.admin, "/review/erasures", {"request_id": entry["request_id"]})
    assert "Private" not in await stored(gateway)
    assert not any(b"Private" in file.read_bytes() for file in tmp_path.glob("history.db*"))
    assert [record["draft"] for record in await records(gateway)] == ["Kept"]
    with pytest.raises(openai.BadRequestError, match="give one of"):
        await post(gateway.admin, "/review/erasures", {})
