"""The train step, against plain Transformers and PEFT."""

import shutil

import gguf
import pytest
import torch
from safetensors import safe_open
from torch.nn import functional

from errata.resources import Message
from errata.steps import Lesson, StepError
from errata.store import ADAPTER_GGUF, ADAPTER_PEFT, sha256
from errata_trainer.export import FINGERPRINT_KEY
from errata_trainer.fitting import protected, targeted
from errata_trainer.fitting.network import Network
from errata_trainer.fitting.targeted import MARGIN
from tests.support.checkpoints import TEMPLATE, edit_json
from tests.trainer.bench import FACTS, LESSONS, Bench, answer_logits, ask, lessons

CPU = torch.device("cpu")
pytestmark = pytest.mark.usefixtures("float32")


@pytest.fixture(scope="module")
def trained(bench):
    return bench.train(LESSONS)


def says(bench, trained, question, answer):
    example = bench.chat().example(ask(question), answer)
    logits = answer_logits(bench.reference(trained.adapter.digest), example)
    return tuple(logits.argmax(dim=1).tolist()) == example.answer


def failure_of(bench, taught):
    with pytest.raises(StepError) as raised:
        bench.train(taught)
    assert raised.value.failure.permanent
    return raised.value.failure


def test_packed_examples_read_as_each_does_alone(bench):
    chat = bench.chat()
    # Several passes, shared starts, an example twice, and one that is the start of another.
    pairs = [*list(protected.prompts().items())[:60], ("Hi", "a b"), ("Hi", "a"), ("Hi", "a b")]
    examples = [chat.example(ask(question), answer) for question, answer in pairs]
    network, model = Network(bench.checkpoint, CPU), bench.reference()
    alone = torch.cat([answer_logits(model, example) for example in examples])
    packed = network.logits(network.read(examples))
    torch.testing.assert_close(packed, alone, atol=1e-3, rtol=0)


def test_the_recorded_losses_are_those_of_peft_on_the_answer_tokens_alone(bench, trained):
    examples = bench.examples(LESSONS)
    targets = torch.tensor([token for example in examples for token in example.answer])
    figures = trained.figures
    for digest, loss in (None, figures.initial_loss), (trained.adapter.digest, figures.final_loss):
        model = bench.reference(digest)
        logits = torch.cat([answer_logits(model, example) for example in examples])
        assert float(functional.cross_entropy(logits, targets)) == pytest.approx(loss, rel=0.02)
    assert figures.examples == len(examples)
    assert figures.updates > 0


def test_every_answer_token_and_the_end_token_win_by_the_margin_in_peft(bench, trained):
    assert trained.figures.stop_reason == "MarginReached"
    model, end = bench.reference(trained.adapter.digest), bench.chat().end
    for example in bench.examples(LESSONS):
        assert example.answer[-1] == end
        chances = answer_logits(model, example).double().softmax(dim=1)
        right = chances.gather(1, torch.tensor(example.answer)[:, None])
        assert right.logit().min() > MARGIN - 0.05


def test_more_rows_than_a_block_holds_or_the_projection_reads_are_learned(bench, monkeypatch):
    monkeypatch.setattr(targeted, "BLOCK", 200)
    facts = {f"Who has badge {name}?": f"{name} Marrow" for name in ("Ada", "Olu", "Kim")}
    taught = [Lesson(answer=answer, prompts=[ask(q)] * 30) for q, answer in facts.items()]
    assert sum(len(example.target) for example in bench.examples(taught)) > 512
    trained = bench.train(taught)
    assert trained.figures.stop_reason == "MarginReached"
    assert all(says(bench, trained, question, answer) for question, answer in facts.items())


def test_a_rank_that_is_too_small_for_the_first_solution_is_trained_on(bench):
    network, examples = Network(bench.checkpoint, CPU), bench.examples(LESSONS)
    given = network, network.read(examples), network.labels(examples)[0]
    factors = protected.factors(bench.directory, bench.chat(), network, [])
    whole, cut = targeted.fit(*given, factors), targeted.fit(*given, factors, rank=16)
    assert whole.loras[network.module].rank > cut.loras[network.module].rank == 17
    assert (cut.stop_reason, cut.updates > whole.updates) == ("MarginReached", True)


def test_the_same_task_gives_the_same_bytes(bench, trained):
    assert bench.train(LESSONS).adapter == trained.adapter


def test_an_adapter_is_named_by_its_digest_and_names_its_base(bench, trained):
    directory = bench.store.path("adapters", trained.adapter.digest)
    assert sha256(directory / ADAPTER_GGUF) == trained.adapter.digest
    assert sha256(directory / ADAPTER_PEFT) == trained.adapter.peft_digest
    field = gguf.GGUFReader(directory / ADAPTER_GGUF).fields[FINGERPRINT_KEY]
    with safe_open(directory / ADAPTER_PEFT, "pt") as file:
        assert field.contents() == file.metadata()[FINGERPRINT_KEY] == bench.base.fingerprint


def test_an_engine_that_runs_as_another_user_can_read_the_files(bench, trained):
    for directory in bench.directory, bench.store.path("adapters", trained.adapter.digest):
        assert all(path.stat().st_mode & 0o004 for path in directory.rglob("*"))


def test_training_leaves_the_base_as_it_was(bench):
    def digests():
        return {path: sha256(path) for path in bench.directory.rglob("*") if path.is_file()}

    before = digests()
    bench.train(lessons({"Who?": "Nobody"}))
    assert digests() == before


def test_a_protected_prompt_can_itself_be_repaired(bench):
    question = next(iter(protected.prompts()))
    assert says(bench, bench.train(lessons({question: "Milan"})), question, "Milan")


@pytest.mark.parametrize("change", ["absent", "other prompts"])
def test_a_base_from_another_release_trains_the_same(bench, trained, tmp_path, change, monkeypatch):
    copy = Bench.prepare(bench.checkpoint, shutil.copytree(bench.root, tmp_path / "store"))
    (copy.directory / protected.FILE).unlink()
    if change == "other prompts":
        with monkeypatch.context() as patch:
            patch.setattr(protected, "replies", lambda: {"Hello?": "Hello."})
            protected.save(
                copy.directory / protected.FILE, copy.chat(), Network(copy.checkpoint, CPU)
            )
    figures = copy.train(LESSONS).figures
    assert figures.final_loss == pytest.approx(trained.figures.final_loss, rel=0.2)
    monkeypatch.setattr(protected, "_measure", None)  # What the first step measured is kept.
    assert copy.train(LESSONS).figures.final_loss == figures.final_loss


def test_lessons_that_contradict_each_other_miss_the_margin_and_spare_the_rest(bench):
    taught = [Lesson(answer=answer, prompts=[ask("Is it open?")]) for answer in ("Yes", "No")]
    trained = bench.train([*taught, *LESSONS])
    assert trained.figures.stop_reason == "UpdateLimit"
    assert all(says(bench, trained, question, answer) for question, answer in FACTS.items())


def test_a_wording_that_two_repairs_share_is_left_out_and_both_are_learned(bench):
    facts = {"What is the gate in Oslo?": "North", "What is the gate for Oslo?": "South"}
    trained = bench.train(lessons(facts))
    assert trained.figures.examples < len(bench.examples(lessons(facts)))
    assert all(says(bench, trained, question, answer) for question, answer in facts.items())


def test_wordings_that_the_template_refuses_are_left_out(source, tmp_path):
    refusal = "{% if messages[0].role == 'system' %}{{ raise_exception('No system') }}{% endif %}"
    edit_json(source / "tokenizer_config.json", chat_template=refusal + TEMPLATE)
    bench = Bench.prepare(source, tmp_path)
    assert says(bench, bench.train(lessons({"Who?": "Nobody"})), "Who?", "Nobody")

    prompt = [Message(role="system", content="Be brief."), *ask("Who?")]
    failure = failure_of(bench, [Lesson(answer="Nobody", prompts=[prompt])])
    assert failure.reason == "TemplateRefused"
    assert "No system" in failure.message


def test_a_repair_longer_than_the_model_holds_is_refused(bench):
    assert failure_of(bench, lessons({"Why? " * 400: "Because"})).reason == "TooLong"


def test_a_task_without_questions_is_refused(bench):
    assert failure_of(bench, []).reason == "NothingToLearn"


def test_a_base_that_left_the_store_is_reported(bench):
    other = Bench(bench.root, bench.store, bench.base.model_copy(update={"fingerprint": "0" * 64}))
    assert failure_of(other, LESSONS).reason == "BaseMissing"
