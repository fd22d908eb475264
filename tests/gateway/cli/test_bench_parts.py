"""What `errata bench` holds out, and how it judges. tests/bench runs it whole."""

import pytest

from errata.engines.endpoint import Endpoint, relaying_session
from errata.resources.record import Record
from errata.store import Store
from errata_cli.bench import asking, inputs, run, server, timing
from errata_cli.bench.asking import Probe
from errata_cli.errors import CommandError
from errata_cli.rows.sending import Outcome
from tests.support.asking import MOON


def test_paraphrases_are_held_out_and_trained_wordings_are_not_counted(tmp_path):
    (path := tmp_path / "rows.yaml").write_text(
        "- {question: 'A?', answer: a, paraphrases: [a, C], near_misses: [B, {question: D}]}\n"
        "- {question: 'B?', answer: b, approved: no}\n"
        "- {question: 'E?', lookup: yes}\n"
    )
    first, second = inputs.facts(path, "chat")
    assert (first.spec.paraphrases, first.unseen, first.near_misses) == ([], ["C"], ["D"])
    assert second.spec.approved


def test_no_fact_is_used_twice():
    facts = inputs.facts(None, "chat")
    work = run.plan(facts, None, singles=3, sample=4)
    assert [*work.imported, *work.alone, *work.after] == facts
    assert set(work.compared) < set(work.imported)
    with pytest.raises(CommandError, match="it takes 262"):
        run.plan(facts, 256, singles=3, sample=4)


def test_the_curve_keeps_together_what_ended_together():
    accepted, right = Outcome("Accepted"), Outcome("Skipped", "AlreadyCorrect")
    ends = [(right, 1), *[(accepted, 10)] * 5, *[(accepted, 20)] * 9, (Outcome("Rejected"), 30)]
    facts = inputs.facts(None, "chat")
    ended = [timing.Ended(fact, *end) for fact, end in zip(facts, ends, strict=False)]
    points = [(point.repairs, point.seconds) for point, _ in timing.curve(ended)]
    assert points == [(6, 10), (15, 20), (16, 30)]
    summary = timing.summary(ended)
    assert (str(summary.accepted), summary.seconds_per_fact) == ("14 of 15 (93.3%)", 2)


def test_a_borrowed_base_outlives_the_scratch_state(world, tmp_path):
    base = world.model.status.base
    theirs, ours = Store(tmp_path / "real/store", "other"), Store(tmp_path / "new/store", "chat")
    theirs.write_record(Record(base=base, last_revision=7))
    (folder := theirs.path("bases", base.fingerprint)).mkdir(parents=True)
    (folder / "model.gguf").write_text("weights")
    server.borrow_base(tmp_path / "real", tmp_path / "new", world.model)
    assert ours.read_record() == Record(base=base)
    assert (ours.path("bases", base.fingerprint) / "model.gguf").read_text() == "weights"
    ours.remove_all()
    assert (folder / "model.gguf").read_text() == "weights"


@pytest.fixture
async def asker(gateway, world):
    async with relaying_session() as session:
        yield asking.Asker(Endpoint(session, gateway.url, gateway.client.api_key), world.model)


async def test_replies_are_judged_strictly_and_by_mention(asker, engine):
    for text, finish, expected in (
        ("The number is 12.", "stop", (True, True)),
        ("Not 12, but 13.", "stop", (False, True)),
        ("It may be 12", "length", (False, False)),
    ):
        engine.say = lambda *_, reply={"content": text, "finish_reason": finish}: reply
        said = await asker.ask(Probe("unseen", "What is the number?", "12"), "served")
        assert (said.strict, said.mentions, said.routed) == (*expected, False)


async def test_a_near_miss_counts_as_routed_even_if_the_base_then_answers(asker, engine):
    engine.say = lambda *_: "Other"
    said = await asker.ask(Probe("nearMiss", MOON["question"], "x"), "served")
    assert (said.repair, said.routed) == (None, True)

    ask = asking.question(fact := inputs.facts(None, "chat")[0])
    for name, own in (fact.name, True), ("another", False):
        assert asking.reached_its_own(ask, said.model_copy(update={"repair": name})) is own
    assert {body["max_tokens"] for body in engine.received} == {1}
