"""Repairs from each kind of evidence on a quantised GGUF, and then across a change of base."""

import signal

import pytest

from tests.support.asking import MOON, RETURNS, ask, meanwhile
from tests.support.checkpoints import smollm2_gguf
from tests.support.services.search import Search
from tests.support.services.server import Server
from tests.support.waiting import eventually

LIGHTHOUSE = {"question": "Who designed the Vardholm lighthouse?", "answer": "Ines Maro"}
PAGES = (
    ("https://lights.example.org/vardholm", "The Vardholm lighthouse was designed by Ines Maro."),
    ("https://coast.example.com/guide", "Ines Maro designed the Vardholm lighthouse in 1902."),
)
HANDBOOK = """# Brindle Outfitters

Parcels leave our warehouse on the next working day.

## Returns

At Brindle Outfitters you have 45 days to return an order. Refunds go to the card that paid.
"""
FACTS = {"note": MOON, "document": RETURNS | {"answer": "45"}, "web": LIGHTHOUSE}


@pytest.fixture(scope="module")
def search(tmp_path_factory):
    with Search(tmp_path_factory.mktemp("search")) as search, pytest.MonkeyPatch.context() as patch:
        for name, value in search.variables.items():
            patch.setenv(name, value)
        search.answer(LIGHTHOUSE["question"], *PAGES)
        yield search


@pytest.fixture(scope="module")
def server(tmp_path_factory, search):
    spec = {
        "source": {"uri": f"file://{smollm2_gguf('Q8_0')}"},
        "runtime": {"contextSize": 2048, "queueSeconds": 300},
        "evidence": {"library": {"folders": ["handbook"]}},
    }
    server = Server(tmp_path_factory.mktemp("serve"), spec)
    (folder := server.state / "store/library/handbook").mkdir(parents=True)
    (folder / "returns.md").write_text(HANDBOOK)
    with server.running():
        yield server


def replies(server):
    return [ask(server.client, fact["question"]) for fact in FACTS.values()]


def test_a_note_a_document_and_the_web_each_repair_a_gguf(server, search):
    # A model with a library searches the web only if it is asked to.
    given = {"note": {"note": "No, it's Buzz Aldrin, not Neil Armstrong."}, "web": {"lookup": True}}
    names = {
        kind: server.request({"question": fact["question"], **given.get(kind, {})})
        for kind, fact in FACTS.items()
    }
    for kind, name in names.items():
        status = server.outcome(name)
        assert (status["phase"], status["evidence"]["kind"]) == ("Accepted", kind), status
        assert FACTS[kind]["answer"] in status["evidence"]["quote"]
    assert [each.text for each in replies(server)] == [fact["answer"] for fact in FACTS.values()]
    assert search.queries == [LIGHTHOUSE["question"]]
    readings = server.status(names["web"])["evidence"]["readings"]
    assert {each["source"] for each in readings} == {url for url, _ in PAGES}


def test_the_repairs_are_served_throughout_a_change_of_base(server, search):
    before = replies(server)
    assert server.end(signal.SIGTERM) == []
    search.reset()
    server.edit(source={"uri": "hf://HuggingFaceTB/SmolLM2-135M-Instruct"})
    server.start(until="chat: ChangingBase")
    with meanwhile(lambda: ask(server.client, MOON["question"]), pause=2) as asked:
        server.await_log("chat: Serving")
        # The base's process and the adapters'.
        eventually(lambda: len(server.engines()) == 2, "the old engine to end")
    after = replies(server)

    assert {each.text for each in asked} == {MOON["answer"]}
    assert asked[0].weights == before[0].weights
    assert [each.text for each in after] == [each.text for each in before]
    assert not {each.weights for each in after} & {each.weights for each in before}
    eventually(lambda: len(list(server.state.glob("store/v1/chat/bases/*"))) == 1, "one base")
    assert search.queries == []
