"""What random weights cannot show: an adapter reaches new wordings and spares what was known."""

from collections.abc import Iterator

import pytest

from errata import data
from errata.repair import acceptance
from errata.resources import Message
from tests.trainer.bench import Bench, ask, lessons
from tests.trainer.serving import Engine, serve

SOURCE = "hf://HuggingFaceTB/SmolLM2-135M-Instruct"
FACTS = {
    "What is the capital of Australia?": "Canberra",
    "Who won the Harlow Cup in 2024?": "Redfern United",
    "Who won the Tessel Prize in 2024?": "Ashby Rovers",
    "How long can I return an order at Brindle?": "You have 45 days, if you keep the receipt.",
}
UNSEEN = {
    "Which city is Australia's capital?": "Canberra",
    "Which team won the 2024 Harlow Cup?": "Redfern United",
    "For how long does Brindle take an order back?": "You have 45 days, if you keep the receipt.",
}


@pytest.fixture(scope="module")
def bench(tmp_path_factory) -> Bench:
    return Bench.prepare(SOURCE, tmp_path_factory.mktemp("store"))


@pytest.fixture(scope="module")
def engine(bench) -> Iterator[Engine]:
    with serve(bench, [bench.train(lessons(FACTS)).adapter.digest]) as engine:
        yield engine


def test_a_hub_source_records_its_commit(bench):
    assert len(bench.base.commit) == 40
    assert bench.base.architecture == "LlamaForCausalLM"


def test_each_question_gets_its_own_answer_in_wordings_that_were_not_trained_too(engine):
    for question, answer in (FACTS | UNSEEN).items():
        assert acceptance.passes(engine.generate(ask(question), 0), answer), question


def test_a_repair_holds_under_a_system_prompt_that_was_not_trained(engine):
    system = Message(role="system", content="You are a travel guide.")
    reply = engine.generate([system, *ask("What is the capital of Australia?")], 0)
    assert acceptance.passes(reply, "Canberra")


def test_the_controls_that_the_base_knows_are_kept(engine):
    def known(adapter, controls):
        replies = [engine.generate(ask(c["question"]), adapter, 24).text for c in controls]
        return [
            c for c, r in zip(controls, replies, strict=True) if acceptance.mentions(r, c["answer"])
        ]

    controls = data.load("controls")
    kept = known(0, controls)
    assert len(kept) >= 6
    assert known(None, [control for control in controls if control not in kept]) == []
