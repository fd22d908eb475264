"""One wrong answer's whole way, in Chromium, on `errata serve` with real weights."""

import asyncio

import pytest

from tests.support.asking import MOON, ask
from tests.support.server import Server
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
    with Server(tmp_path, SPEC).running() as server:
        yield server


async def test_a_held_answer_is_edited_for_its_client_and_repaired_for_the_next(server, tab):
    with (
        server.client_with_new_key("client-shop") as shop,
        server.client_with_new_key("reviewer-a") as reviewer,
    ):
        waiting = asyncio.create_task(asyncio.to_thread(ask, shop, MOON["question"], 200))
        await tab.sign_in(url := f"http://{server.address}", reviewer.api_key)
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

    await tab.page.goto(f"{url}/console/repairs/{name}")
    await tab.shows("Live", status["before"], f"Clients get now {MOON['answer']}", "Hits 1")
    await tab.page.get_by_role("link", name="Try it").focus()
    await tab.leave_by("Enter")
    await tab.leave_by("Control+Enter")
    await tab.shows("A repair answered", MOON["answer"])
