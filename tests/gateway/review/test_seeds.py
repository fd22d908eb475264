"""Seeded tasks. tests/postgres runs these on PostgreSQL too."""

from errata_gateway.review import Decision, items
from tests.gateway.gateway import get, post
from tests.gateway.review.test_queue import records, stored
from tests.gateway.reviewing import add, hold, lease, review
from tests.support.asking import user


async def test_seeds_look_real_and_count_only_towards_the_catch_rate(gateway, monkeypatch):
    monkeypatch.setattr(items, "SEED_DELAY", (0, 0))
    reviews = gateway.services.reviews
    add(gateway, "Twice wrong", double_share=1)
    await review(gateway.reviewer, "reject")
    await review(gateway.admin, "reject")
    own = {"messages": user("Who?"), "draft": "Added"}
    added = await post(gateway.admin, "/review/seeds", own)

    async def seed_for(reviewer, decision):
        await hold(gateway, "Real", seed_share=1, cause="rule", rules=("money",))
        leases = [await reviews.lease(reviewer) for _ in range(2)]
        real, seed = sorted(leases, key=lambda each: each.draft != "Real")
        for name in ("model", "cause", "rules", "risk", "created", "deadline", "unfit"):
            assert getattr(seed, name) == getattr(real, name)
        await reviews.decide(reviewer, real.id, real.token, Decision(verdict="approve"))
        await reviews.decide(reviewer, seed.id, seed.token, decision)
        return seed.draft

    edit = Decision(verdict="edit", text="Caught", repair=True, reasons=["made-up"])
    assert await seed_for("reviewer", edit) == "Added"
    assert await seed_for("reviewer", Decision(verdict="approve")) not in ("Added", "Twice wrong")
    await gateway.admin.delete(f"/review/seeds/{added['id']}", cast_to=object)
    assert await seed_for("reviewer-new", edit) == "Twice wrong"

    team = await get(gateway.admin, "/review/team")
    rates = {each["name"]: each["catch_rate"] for each in team["reviewers"]}
    assert (rates, team["reasons"]) == ({"admin": None, "reviewer": 0.5, "reviewer-new": 1}, {})
    assert [each["draft"] for each in await records(gateway)] == ["Twice wrong"] + ["Real"] * 3
    assert (
        len(await reviews.labels("chat")) == (await reviews.quality()).released_error.reviewed == 4
    )
    assert len((await get(gateway.reviewer, "/history"))["data"]) == 4
    assert "Caught" not in await stored(gateway)


async def test_a_seed_with_a_broken_history_does_not_block_the_queue(gateway, monkeypatch):
    monkeypatch.setattr(items, "SEED_DELAY", (0, 0))
    messages = [*user("Hi"), {"role": "assistant", "content": ""}, *user("Who?")]
    await post(gateway.admin, "/review/seeds", {"messages": messages, "draft": "Added"})
    add(gateway, "Real", seed_share=1)
    leases = [await lease(gateway.reviewer) for _ in range(2)]
    found = {each["draft"]: each["unfit"] for each in leases}
    assert found == {"Real": None, "Added": "malformed-history"}
