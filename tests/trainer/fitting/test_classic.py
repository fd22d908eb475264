"""The classic recipe, against plain PEFT and the optimizers' formulas."""

import gguf
import pytest
import torch
from peft import LoraConfig, get_peft_model
from safetensors.torch import load_file

from errata.store import ADAPTER_GGUF, ADAPTER_PEFT
from errata_trainer.fitting import classic, device, resume
from tests.trainer import thoughts
from tests.trainer.bench import LESSONS
from tests.trainer.thoughts import MIXED, losses

pytestmark = pytest.mark.usefixtures("float32")


@pytest.fixture(scope="module")
def bench(tmp_path_factory):
    root = tmp_path_factory.mktemp("classic")
    return thoughts.prepare(root, "llama", num_hidden_layers=9, intermediate_size=64)


def formula(weight, moments, gradient, step, thinking):
    first = 0.9 * moments[0] + 0.1 * gradient
    second = 0.999 * moments[1] + 0.001 * gradient**2
    if thinking:
        change = first / (second.sqrt() + 1e-8) + 0.01 * weight
    else:
        change = first / (1 - 0.9**step) / ((second / (1 - 0.999**step)).sqrt() + 1e-8)
    return weight - 2e-5 * change, (first, second)


@pytest.mark.parametrize("thinking", [False, True])
def test_the_optimizer_follows_its_formula_for_64_updates(thinking):
    torch.manual_seed(0)
    weight = torch.randn(50, dtype=torch.float64, requires_grad=True)
    optimizer = classic.adamw([weight], thinking=thinking)
    expected, moments = weight.detach().clone(), (0, 0)
    for step in range(1, 65):
        weight.grad = torch.randn_like(weight) * torch.logspace(-9, 1, 50)
        expected, moments = formula(expected, moments, weight.grad, step, thinking)
        optimizer.step()
        torch.testing.assert_close(weight.detach(), expected, atol=1e-13, rtol=0)


@pytest.mark.parametrize("lessons", [LESSONS, MIXED], ids=["plain", "thinking"])
def test_it_trains_what_plain_peft_does_and_reports_the_answers_loss(bench, lessons, monkeypatch):
    monkeypatch.setattr(resume, "MOST_UPDATES", 3)
    # As for long examples: several passes, logits in parts, and blocks that are run again.
    monkeypatch.setattr(device, "pass_tokens", lambda *_: 20)
    monkeypatch.setattr(classic, "_KEPT_TOKENS", 70)
    monkeypatch.setattr(classic, "ROWS_AT_ONCE", 16)
    trained, examples = bench.train(lessons, recipe="classic"), bench.examples(lessons)

    modules = [f"{name}_proj" for name in ("q", "k", "v", "o", "gate", "up", "down")]
    config = LoraConfig(
        r=8, lora_alpha=80, target_modules=modules, layers_to_transform=[*range(1, 9)]
    )
    model = bench.reference()
    torch.manual_seed(0)
    model = get_peft_model(model, config)
    weights = [weight for weight in model.parameters() if weight.requires_grad]
    moments, initial = [(0, 0)] * len(weights), losses(model, examples)[1]
    for step in (1, 2, 3):
        gradients = torch.autograd.grad(losses(model, examples)[0], weights)
        for i, weight in enumerate(weights):
            stepped = formula(weight.data, moments[i], gradients[i], step, lessons is MIXED)
            weight.data, moments[i] = stepped

    figures = trained.figures
    assert (figures.updates, figures.stop_reason, figures.rank) == (3, "UpdateLimit", 8)
    assert figures.initial_loss == pytest.approx(initial, abs=1e-4)
    assert figures.final_loss == pytest.approx(losses(model, examples)[1], abs=1e-3)
    assert figures.final_loss < initial - 0.1
    exported = bench.reference(trained.adapter.digest)
    for found, expected in zip(losses(exported, examples), losses(model, examples), strict=True):
        assert abs(found - expected) < 1e-3

    directory = bench.store.path("adapters", trained.adapter.digest)
    assert len(load_file(directory / ADAPTER_PEFT)) == len(weights) == 8 * 7 * 2
    adapted = {
        each.name.split(".")[1] for each in gguf.GGUFReader(directory / ADAPTER_GGUF).tensors
    }
    assert adapted == set("12345678")


@pytest.mark.parametrize(
    ("curve", "updates", "reason"),
    [
        ([1, 0.5, 0.151, 0.15, 0], 3, "LossReached"),
        ([0.1] * 2, 1, "LossReached"),
        ([1] * 65, 64, "UpdateLimit"),
    ],
)
def test_it_stops_at_a_loss_of_0_15_after_one_update_at_least(
    bench, monkeypatch, curve, updates, reason
):
    measured = iter(curve)
    monkeypatch.setattr(classic, "_accumulate", lambda *_: next(measured))
    figures = bench.train(MIXED, recipe="classic").figures
    assert (figures.updates, figures.stop_reason) == (updates, reason)
    assert (figures.final_loss, figures.resumable) == (curve[updates], updates < 64)
