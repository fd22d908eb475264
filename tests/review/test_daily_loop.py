"""A support lead's whole loop, in Chromium, on `errata serve` with real weights."""

import asyncio
from urllib.parse import urlsplit

import pytest

from tests.support.asking import MOON, RETURNS, ask
from tests.support.services.server import KEY, Server
from tests.support.waiting import eventually

SPEC = {
    "source": {"uri": "hf://HuggingFaceTB/SmolLM2-135M-Instruct"},
    "runtime": {"contextSize": 2048, "queueSeconds": 300},
    "review": {
        "rules": [{"name": "first-man", "phrases": ["Armstrong"]}],
        "holds": {"enabled": True, "waitSeconds": 120},
        "holdThreshold": 1,
        "seededShare": 0,
    },
}


@pytest.fixture
def server(tmp_path):
    with Server(tmp_path, SPEC).prepared().running() as server:
        yield server


async def test_answers_are_corrected_barred_and_undone(server, tab):
    with (
        server.client_with_new_key("client-shop") as shop,
        server.client_with_new_key("reviewer-a") as reviewer,
    ):
        await tab.sign_in(f"http://{server.address}", reviewer.api_key)
        name = await edit_a_held_answer(server, tab, shop)
        other = await correct_what_try_shows(server, tab, shop)

        await tab.page.get_by_role("button", name="Sign out").click()
        await tab.shows("Sign in to Errata")
        await tab.sign_in(tab.url, KEY)
        await tab.open(f"repairs/{name}")
        await tab.follow("Undo…")
        await tab.follow("Undo this repair")
        await tab.leave_by("t")
        await tab.leave_by("Control+Enter")
        await tab.shows("The model answered by itself", "Armstrong")
        neighbour = ask(shop, RETURNS["question"])
        assert (neighbour.text, neighbour.repair) == (RETURNS["answer"], other)


async def correct_what_try_shows(server, tab, shop):
    await tab.open("try")
    await tab.type(RETURNS["question"])
    await tab.leave_by("Control+Enter")
    await tab.shows("The model answered by itself")
    await tab.leave_by("c")
    await tab.type(RETURNS["answer"])
    await tab.leave_by("Control+Enter")
    name = urlsplit(tab.page.url).path.rpartition("/")[2]
    status = await asyncio.to_thread(server.outcome, name)
    assert status["phase"] == "Accepted", status
    await tab.shows(f"Clients get now {RETURNS['answer']}")

    near = RETURNS["question"].replace("Brindle", "Corvid")
    assert ask(shop, near).repair is None
    await tab.open("matches")
    await tab.shows(near, "A name differs")
    await tab.press("b")
    await tab.shows("Barred")
    assert server.get(f"/repairs/{name}")["spec"]["exclusions"] == [near]
    return name


async def edit_a_held_answer(server, tab, shop):
    waiting = asyncio.create_task(asyncio.to_thread(ask, shop, MOON["question"], 200))
    held = lambda: waiting.done() or server.get("/review/queue")["held"]  # noqa: E731
    await asyncio.to_thread(eventually, held, "the answer to be held")
    assert not waiting.done(), waiting.result()

    await tab.leave_by("n")
    await tab.shows(MOON["question"], "Armstrong", "first-man", " left")
    assert "cannot become a repair" not in await tab.page.content()
    await tab.press("1", "e")
    await tab.type(MOON["answer"])
    assert not waiting.done()
    await tab.leave_by("Control+Shift+Enter")
    await tab.shows("A repair is asked for", "The queue is empty")
    assert (await waiting).text == MOON["answer"]

    (repair,) = eventually(lambda: server.get("/repairs")["data"], "the repair to be made")
    status = await asyncio.to_thread(server.outcome, name := repair["metadata"]["name"])
    assert status["phase"] == "Accepted", status
    corrected = ask(shop, MOON["question"])
    assert (corrected.text, corrected.repair) == (MOON["answer"], name)

    (record,) = server.get("/review/records")["data"]
    assert (record["reviewer"], record["reasons"]) == ("reviewer-a", ["wrong-fact"])
    assert (record["final"], record["repair"]) == (MOON["answer"], name)
    assert record["seconds"] > 0

    await tab.open(f"repairs/{name}")
    await tab.shows("Live", status["before"], f"Clients get now {MOON['answer']}", "Hits 1")
    await tab.page.get_by_role("link", name="Try it").focus()
    await tab.leave_by("Enter")
    await tab.leave_by("Control+Enter")
    await tab.shows("A repair answered", MOON["answer"])
    return name
