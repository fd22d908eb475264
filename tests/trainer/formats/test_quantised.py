"""A quantised checkpoint is trained on the values that it stands for."""

import pytest
import torch
from peft import PeftModel

from errata_trainer.fitting import device
from errata_trainer.fitting.network import Network
from errata_trainer.tokens.chat import Chat
from tests.support.checkpoints import edit_json
from tests.support.families import write_family
from tests.support.quantised import FORMATS, quantise
from tests.trainer.bench import LESSONS, Bench, answer_logits, examples_of, plain_model

CASES = [
    *(("llama", form) for form in FORMATS if form != "mxfp4"),
    *(("qwen3_moe", form) for form in ("fp8-blocks", "compressed-fp8", "compressed-int4", "awq")),
    ("mistral3", "fp8-blocks"),
    ("gpt_oss", "mxfp4"),
]


def write(root, family, form):
    plain = write_family(root / "plain", family)
    return plain, quantise(plain, root / "quantised", form)


@pytest.mark.parametrize(("family", "form"), CASES)
def test_its_logits_are_those_of_the_values_that_it_stands_for(family, form, tmp_path, monkeypatch):
    monkeypatch.setattr(device, "precision", lambda _: torch.float32)
    plain, quantised = write(tmp_path, family, form)
    examples, model = examples_of(Chat(plain), LESSONS), plain_model(plain)
    expected = torch.cat([answer_logits(model, example) for example in examples])
    network = Network(quantised, torch.device("cpu"))
    assert (network.logits(network.read(examples)) - expected).norm() / expected.norm() < 0.002


@pytest.mark.parametrize("form", ["compressed-int4", "awq"])
@pytest.mark.parametrize("recipe", ["targeted", "classic"])
def test_it_is_prepared_and_trained_as_it_is_stored(form, recipe, tmp_path, monkeypatch):
    monkeypatch.setattr("errata_trainer.fitting.resume.MOST_UPDATES", 3)
    plain, quantised = write(tmp_path, "llama", form)
    bench = Bench.prepare(quantised, tmp_path, engine="vllm")
    assert bench.base.unrepairable is None
    stored = "model.safetensors"
    assert (bench.checkpoint / stored).read_bytes() == (quantised / stored).read_bytes()

    trained = bench.train(LESSONS, recipe=recipe)
    adapter = bench.store.path("adapters", trained.adapter.digest)
    model, examples = (
        PeftModel.from_pretrained(plain_model(plain), adapter),
        bench.examples(LESSONS),
    )
    loss = torch.nn.functional.cross_entropy(
        torch.cat([answer_logits(model, example) for example in examples]),
        torch.tensor([token for example in examples for token in example.answer]),
    )
    assert trained.figures.final_loss == pytest.approx(loss.item(), rel=0.1)
    assert loss < trained.figures.initial_loss


@pytest.mark.parametrize(
    ("settings", "words"),
    [({"version": "gemv"}, "gemv"), ({"quant_method": "fp8"}, "lack the tensor")],
)
def test_one_that_cannot_be_read_is_still_served_by_vllm(settings, words, tmp_path):
    _, quantised = write(tmp_path, "llama", "awq")
    edit_json(quantised / "config.json", quantization_config=FORMATS["awq"][2] | settings)
    base = Bench.prepare(quantised, tmp_path, engine="vllm").base
    assert (base.unrepairable.reason, base.engines) == ("Quantised", ["vllm"])
    assert words in base.unrepairable.message
