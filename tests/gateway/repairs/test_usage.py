"""Hits, near matches and flagged questions. tests/postgres runs these on PostgreSQL too."""

import openai
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from errata_gateway.history import tables
from errata_gateway.history.database import Database
from errata_gateway.repairs import usage_queries
from errata_gateway.repairs.usage_questions import key
from tests.gateway.gateway import get, post
from tests.gateway.protocols.test_ollama_api import curl
from tests.gateway.reviewing import stored
from tests.support.asking import MOON, REWORDED, user
from tests.support.routing import RAG_PROMPTS

QUESTION = MOON["question"]
THIRD = QUESTION.replace("second", "third")
FIRST = QUESTION.replace("second", "first")


async def usage(gateway, name="moon"):
    return await get(gateway.reviewer, f"/repairs/{name}/usage")


def counts(rows):
    return [(row["question"], row["count"]) for row in rows]


async def near(gateway, **query):
    return counts((await get(gateway.reviewer, "/near-matches", **query))["data"])


async def flagged(gateway, **query):
    return (await get(gateway.reviewer, "/flagged", **query))["data"]


def edit(gateway, name="moon", **spec):
    request = gateway.cache.requests[name].model_copy(deep=True)
    request.spec = request.spec.model_copy(update=spec)
    request.metadata.generation += 1
    gateway.cache.put(request)


async def age(gateway):
    for table in (tables.completions, tables.matches):
        await gateway.services.history.query(
            lambda database, table=table: database.write(table.update().values(created=0))
        )


async def test_hits_are_summed_over_gateways_and_outlive_the_history(start):
    async with start() as one:
        assert await usage(one) == {
            **{"name": "moon", "hits": 0, "lastHit": None, "partial": False},
            **{"nearMatches": [], "rewordings": []},
        }
        async with start() as other:
            await other.ask(QUESTION, store=False)
            await curl(other, "chat", {"model": "chat", "messages": user(QUESTION)})
        await one.ask(QUESTION)
        await one.ask("Something else?")
        await post(one.admin, "/review/erasures", {"owner": "client"})
        assert "Moon" not in await stored(one)
        found = await usage(one)
        assert (found["hits"], found["lastHit"][-1]) == (3, "Z")
        listed = await get(one.reviewer, "/usage", names="moon,unknown")
        assert listed["data"] == [{"name": "moon", "hits": 3, "lastHit": found["lastHit"]}]
        assert (await get(one.reviewer, "/usage", model="other"))["data"] == []


async def test_a_reply_that_the_base_had_to_give_is_no_hit_and_no_near_match(gateway, engine):
    engine.say = lambda *_: "Neil Armstrong"
    _, headers = await gateway.ask(QUESTION)
    found = await usage(gateway)
    assert (headers["x-errata-reason"], found["hits"], found["nearMatches"]) == (
        "wrong-reply",
        0,
        [],
    )


async def test_usage_follows_an_edit_and_does_not_pass_to_a_namesake(gateway):
    await gateway.ask(QUESTION)
    await gateway.ask(THIRD)
    edit(gateway, answer="Edwin Aldrin")
    found = await usage(gateway)
    assert (found["hits"], counts(found["nearMatches"])) == (1, [(THIRD, 1)])
    namesake = gateway.cache.requests["moon"].model_copy(deep=True)
    namesake.metadata.uid = "another"
    gateway.cache.put(namesake)
    found = await usage(gateway)
    assert (found["hits"], found["nearMatches"], await near(gateway)) == (0, [], [])


async def test_hits_wait_while_the_database_fails(gateway, monkeypatch):
    def fail(*_):
        raise TimeoutError

    with monkeypatch.context() as broken:
        broken.setattr(usage_queries, "add_hits", fail)
        await gateway.ask(QUESTION)
        with pytest.raises(openai.InternalServerError):
            await get(gateway.reviewer, "/usage")
    assert (await get(gateway.reviewer, "/usage"))["data"][0]["hits"] == 1


async def test_without_the_history_a_gateway_gives_its_own_hits(start):
    async with start(history="off") as gateway:
        await gateway.ask(QUESTION)
        await gateway.ask(THIRD)
        found = await usage(gateway)
        assert (found["hits"], found["partial"], found["nearMatches"]) == (1, True, [])
        assert await flagged(gateway) == []


async def test_near_matches_are_grouped_and_ranked(gateway):
    wrapped = RAG_PROMPTS["langchain"].format(question=THIRD, context="Sam's private file.")
    spellings = (THIRD, wrapped, THIRD.lower().rstrip("?"), f"Hi there! {THIRD} Thanks.")
    for question in (FIRST, *spellings, "How do I bake bread?"):
        await gateway.ask(question)
    await gateway.ask("A long prompt.", metadata={"errata_question": f"Hello, {THIRD.upper()}"})
    await gateway.ask(THIRD, store=False)
    found = (await usage(gateway))["nearMatches"]
    assert counts(found) == await near(gateway) == [(THIRD, 5), (FIRST, 1)]
    assert (found[0]["repair"], found[0]["score"] >= 0.5) == ("moon", True)
    assert (await near(gateway, limit=1), await near(gateway, model="other")) == ([(THIRD, 5)], [])


async def test_a_near_match_drops_out_once_it_is_settled(gateway, monkeypatch):
    monkeypatch.setattr(usage_queries, "_FIRST_GROUPS", 1)
    fourth, fifth = (QUESTION.replace("second", word) for word in ("fourth", "fifth"))
    for question in (FIRST, FIRST, THIRD, fourth, fifth):
        await gateway.ask(question)
    edit(gateway, paraphrases=[FIRST.lower()], exclusions=[f"Hi, {THIRD}"])
    own = {"model": "chat", "question": fourth, "answer": "Alan Bean"}
    await post(gateway.admin, "/repairs", own | {"applications": ["shop"]})
    assert await near(gateway) == [(fifth, 1), (fourth, 1)]
    await post(gateway.admin, "/repairs", own)
    assert await near(gateway) == counts((await usage(gateway))["nearMatches"]) == [(fifth, 1)]


async def test_rewordings_that_reached_a_repair_are_listed_until_they_are_barred(gateway):
    for question in (QUESTION, REWORDED, REWORDED):
        assert (await gateway.ask(question))[1]["x-errata-repair"] == "moon"
    found = await usage(gateway)
    assert counts(found["rewordings"]) == await near(gateway, routed=True) == [(REWORDED, 2)]
    assert (found["hits"], found["nearMatches"]) == (3, [])
    edit(gateway, exclusions=[REWORDED])
    assert (await usage(gateway))["rewordings"] == []


async def test_near_matches_follow_the_history_s_roles_log_erasure_and_expiry(gateway):
    await gateway.ask(THIRD, user="sam")
    await gateway.ask(FIRST, user="kim")
    for path in ("/repairs/moon/usage", "/usage", "/near-matches", "/flagged"):
        with pytest.raises(openai.PermissionDeniedError):
            await get(gateway.other, path)
    await post(gateway.admin, "/review/erasures", {"user": "sam"})
    assert counts((await usage(gateway))["nearMatches"]) == [(FIRST, 1)]
    assert "third" not in await stored(gateway)
    (logged,) = (await get(gateway.admin, "/review/access", subject="moon"))["data"]
    assert (logged["actor"], logged["action"]) == ("reviewer", "read near matches")
    await age(gateway)
    assert await near(gateway) == []
    await gateway.services.history.query(Database.expire)
    assert "first" not in await stored(gateway)


async def test_the_most_flagged_questions_without_a_repair(gateway, engine):
    async def flag(question, client=None, **rating):
        return await gateway.flag((await gateway.ask(question, client))[0], client, **rating)

    await flag("What is the fee?", note="It changed in May.")
    await flag("Hello! what is the fee", gateway.other, answer="Five euros")
    await flag("Where is the depot?", rating="up")
    await flag(QUESTION, note="I doubt it.")
    engine.say = lambda *_: {"content": "The steps are", "finish_reason": "length"}
    await flag("How is a refund requested?", note="It stops halfway.")
    fee, refund = await flagged(gateway)
    assert (fee["count"], fee["notes"], fee["answers"]) == (
        2,
        ["It changed in May."],
        ["Five euros"],
    )
    assert (fee["applications"], len(fee["waiting"])) == (["other"], 2)
    assert (refund["question"], refund["reply"]) == ("How is a refund requested?", "The steps are")
    assert refund["notes"] == ["It stops halfway."]
    assert await flagged(gateway, model="other") == []

    repair = {"model": "chat", "question": "What is the fee?", "answer": "Five euros"}
    await post(gateway.admin, "/repairs", repair | {"applications": ["other"]})
    assert [row["count"] for row in await flagged(gateway)] == [1, 1], "the shared key lacks it"
    await post(gateway.admin, "/repairs", repair)
    assert await flagged(gateway) == [refund]
    await age(gateway)
    assert await flagged(gateway) == []


async def test_a_changed_rating_is_no_longer_a_flag(gateway):
    completion, _ = await gateway.ask("What is the fee?")
    await gateway.flag(completion)
    assert len(await flagged(gateway)) == 1
    await gateway.flag(completion, rating="up")
    assert await flagged(gateway) == []


@pytest.mark.parametrize(
    ("one", "other", "alike"),
    [
        ("What's the fee, please?", "whats the fee please", True),
        ("Is the sign-in page down?!", 'is the "sign in" page down', True),
        ("Is a 2 day pass valid in the UK?", "is a 2 Day pass valid in the uk", True),
        ("Is 5 mW safe?", "Is 5 MW safe?", False),
        ("What is C++?", "What is C?", False),
        ("Is 3.5 supported?", "Is 3 5 supported?", False),
        ("What is 5!?", "What is 5?", False),
        ("What is -5 squared?", "What is 5 squared?", False),
    ],
)
def test_questions_are_one_apart_from_case_and_punctuation(one, other, alike):
    assert (key(one) == key(other)) is alike


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.lists(st.text("abcdéß", min_size=5, max_size=8), min_size=1, max_size=6), st.data())
def test_no_punctuation_between_words_makes_another_question(words, data):
    marks = st.sampled_from([" ", ", ", "; ", "... ", "?! ", " - ", "\n"])
    punctuated = "".join(word.title() + data.draw(marks) for word in words)
    assert key(punctuated + "done") == key(" ".join([*words, "done"]))
