"""The targeted recipe on lessons that think, against plain Transformers and PEFT."""

from itertools import islice

import pytest
import torch
from safetensors.torch import load_file

from errata.repair.acceptance import Reply
from errata.steps import Lesson, StepError
from errata.store import ADAPTER_PEFT
from errata_trainer.asking import own_replies
from errata_trainer.fitting import protected, targeted, thinking_fit
from errata_trainer.fitting.network import Network
from errata_trainer.fitting.thinking_fit import MARGIN
from tests.trainer import thoughts
from tests.trainer.bench import LESSONS, ask, target_logits
from tests.trainer.thoughts import MIXED, THINKING, losses

CPU = torch.device("cpu")
pytestmark = pytest.mark.usefixtures("float32")


@pytest.fixture(scope="module")
def bench(tmp_path_factory, float32):
    return thoughts.prepare(tmp_path_factory.mktemp("thinking"))


@pytest.fixture(scope="module")
def trained(bench):
    return bench.train(MIXED)


@torch.no_grad()
def assert_learned(bench, trained):
    assert trained.figures.stop_reason == "MarginReached"
    model, vocabulary = bench.reference(trained.adapter.digest), bench.chat().vocabulary
    for example in bench.examples(MIXED):
        chances = target_logits(model, example).double().softmax(dim=1)
        margins = chances.gather(1, torch.tensor(example.target)[:, None])[:, 0].logit()
        needed = torch.tensor(thinking_fit.margins_needed(vocabulary, example))
        assert (margins > needed - 0.05).all()


def test_reasoning_boundary_and_answer_all_win_beside_a_lesson_that_does_not_think(bench, trained):
    assert_learned(bench, trained)


def test_several_blocks_of_rows_are_learned_within_a_rank_below_the_width(bench, monkeypatch):
    monkeypatch.setattr(thinking_fit, "BLOCK", 40)
    monkeypatch.setattr(thinking_fit, "MOST_RANK", 48)
    trained = bench.train(MIXED)
    assert trained.figures.rank == 48
    assert_learned(bench, trained)


def test_only_the_last_down_projection_is_adapted(bench, trained):
    tensors = load_file(bench.store.path("adapters", trained.adapter.digest) / ADAPTER_PEFT)
    assert {name.partition(".lora_")[0] for name in tensors} == {
        "base_model.model.model.layers.1.mlp.down_proj"
    }


def test_the_recorded_losses_are_those_of_the_final_answers_alone(bench, trained):
    figures, examples = trained.figures, bench.examples(MIXED)
    for digest, loss in (None, figures.initial_loss), (trained.adapter.digest, figures.final_loss):
        whole, answers = losses(bench.reference(digest), examples)
        assert answers == pytest.approx(loss, rel=0.005)
        assert whole.item() != pytest.approx(loss, rel=0.005)


def test_the_tags_and_the_answer_within_the_reasoning_need_the_full_margin(bench):
    chat = bench.chat()
    example = chat.example(ask("Where?"), "Rome", "Not Milan. It is Rome, I think.")
    needed = thinking_fit.margins_needed(chat.vocabulary, example)
    firm = [token for token, need in zip(example.target, needed, strict=True) if need == MARGIN]
    text = "".join(map(chat.vocabulary.text, firm)).translate({ord("Ġ"): " ", ord("Ċ"): "\n"})
    assert text == "<think>\n Rome\n</think>\n\nRome<|end|>"


def test_an_easy_answer_does_not_end_training_while_its_reasoning_loses(bench):
    rivals = [Lesson(answer="Yes", prompts=[ask("Open?")], reasonings=[r]) for r in ("So.", "Hm.")]
    figures = bench.train(rivals).figures
    assert figures.final_loss < 0.01
    assert (figures.stop_reason, figures.updates, figures.resumable) == ("UpdateLimit", 64, False)


@pytest.mark.parametrize(
    ("reasonings", "reason"),
    [
        (["Fine.", "It is </think> Oslo."], "MalformedReasoning"),
        (["Fine.", ""], "MalformedReasoning"),
        (["Fine."], "MalformedReasoning"),
        (["Fine.", "Why? " * 4096], "TooLong"),
    ],
)
def test_a_reasoning_that_cannot_be_trained_on_is_refused(bench, reasonings, reason):
    with pytest.raises(StepError) as raised:
        bench.train([THINKING[0].model_copy(update={"reasonings": reasonings})])
    assert (raised.value.failure.reason, raised.value.failure.permanent) == (reason, True)


def test_a_shard_that_does_not_think_is_trained_as_on_any_model(bench):
    figures = bench.train(LESSONS).figures
    assert figures.optimizer == targeted.OPTIMIZER
    assert not figures.resumable


def test_the_protected_reasoning_is_the_engines_and_is_read_only_once(tmp_path, monkeypatch):
    monkeypatch.setattr(protected, "prompts", dict(islice(protected.prompts().items(), 5)).copy)
    bench = thoughts.prepare(tmp_path)
    chat, network = bench.chat(), Network(bench.checkpoint, CPU)
    whole, cut, tagged = list(protected.prompts())[::2]
    written = protected.prompts()

    def rows(repaired=()):
        thinking = protected.with_thinking(bench.store, bench.base.fingerprint, chat, network)
        plain = protected.load(bench.directory, chat, network, repaired).inputs
        both = protected.load(bench.directory, chat, network, repaired, thinking).inputs
        return both[len(plain) :]

    def assert_rows(found, *replies):
        examples = [chat.example(ask(question), *reply) for question, *reply in replies]
        torch.testing.assert_close(found, network.read(examples).inputs, atol=1e-3, rtol=2**-8)

    assert_rows(rows(), *((q, written[q], written[q]) for q in (whole, cut, tagged)))

    own = {
        whole: Reply("Rome", True, "I know it."),
        cut: Reply("", False, "Let me see, the"),
        tagged: Reply("Ottawa", True, "A <think> too many"),
    }
    own_replies.keep(bench.store, bench.base.fingerprint, own)
    expected = [
        (whole, "Rome", "I know it."),
        (cut, written[cut], "Let me see, the"),
        (tagged, written[tagged], written[tagged]),
    ]
    assert_rows(rows(), *expected)
    monkeypatch.delattr(protected, "_measure_thinking")
    assert_rows(rows([whole]), *expected[1:])
