"""Each shortcut of the train step, against a plain forward and backward pass of PEFT.

They run on every listed architecture, in both precisions, and on a GPU too if there is one.
"""

import re
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest
import torch
from peft import LoraConfig, get_peft_model
from safetensors.torch import load_file

from errata.resources import Message
from errata.steps import Lesson
from errata_trainer.export import Lora
from errata_trainer.fitting import activation_cache, classic, device, protected
from errata_trainer.fitting.margins import RowBlock
from errata_trainer.fitting.network import Network
from errata_trainer.fitting.targeted import MARGIN
from errata_trainer.tokens.chat import Chat
from tests.support.families import MODELS, write_family
from tests.trainer.bench import LESSONS, Bench, ask, examples_of, plain_model, target_logits
from tests.trainer.thoughts import losses

DEVICES = ["cpu", *["cuda"] * torch.cuda.is_available()]
# Of a difference's length, as a share of the whole.
TOLERANCES = {torch.float32: 1e-3, torch.bfloat16: 0.06}
BRIEFED = [Message(role="system", content="Be brief."), *ask("Who runs Marrow Labs?")]
# Shared starts, another system prompt, an example twice, and one that is the start of another.
TAUGHT = [
    *LESSONS,
    Lesson(answer="Dana Reyes", prompts=[BRIEFED, BRIEFED]),
    Lesson(answer="Dana", prompts=[BRIEFED]),
]
ROPES = {
    "llama": {"rope_type": "llama3", "factor": 8.0, "original_max_position_embeddings": 32}
    | {"low_freq_factor": 1.0, "high_freq_factor": 4.0},
    "mistral": {"rope_type": "linear", "factor": 4.0},
}


@pytest.fixture(scope="module", autouse=True)
def few_protected_prompts():
    with pytest.MonkeyPatch.context() as patch:
        few = dict(list(protected.replies().items())[::12])
        patch.setattr(protected, "replies", few.copy)
        yield


def write(directory, name):
    rope = {"rope_parameters": {"rope_theta": 500.0} | ROPES[name]} if name in ROPES else {}
    blocks = MODELS[name][1].get("num_hidden_layers", 3)
    return write_family(directory, name, num_hidden_layers=blocks, **rope)


def choose_every_expert(checkpoint):
    """Rounding to bfloat16 can tip the choice of two among four, which is no small error."""
    config, chosen = checkpoint / "config.json", r'("(num_experts_per_tok|top_k_experts)": )2'
    config.write_text(re.sub(chosen, r"\g<1>4", config.read_text()))
    return checkpoint


@pytest.fixture(scope="module", params=MODELS)
def checkpoint(request, tmp_path_factory):
    return write(tmp_path_factory.mktemp(request.param), request.param)


@pytest.fixture(scope="module", params=["llama", "qwen3_moe"])
def bench(request, tmp_path_factory):
    root = tmp_path_factory.mktemp(request.param)
    source = choose_every_expert(write(root / "source", request.param))
    return Bench.prepare_for_training(source, root)


@dataclass
class Case:
    checkpoint: Path
    network: Network
    examples: list

    def assert_close(self, found, expected):
        difference = (found.detach().cpu() - expected).norm() / expected.norm()
        assert difference < TOLERANCES[self.network.blocks.precision]

    def peft(self, modules):
        """With a random adapter, since a new one's B is 0 and leaves A without a gradient."""
        model = plain_model(self.checkpoint)
        torch.manual_seed(0)
        config = LoraConfig(
            r=8, lora_alpha=8, target_modules=list(modules), init_lora_weights=False
        )
        return get_peft_model(model, config)


@pytest.fixture(params=[(d, p) for d in DEVICES for p in TOLERANCES], ids=str)
def where(request, monkeypatch):
    where, precision = torch.device(request.param[0]), request.param[1]
    monkeypatch.setattr(device, "precision", lambda _: precision)
    monkeypatch.setattr("errata_trainer.steps.train.best_device", lambda: where)
    return where


@pytest.fixture
def case(checkpoint, where, tmp_path):
    if device.precision(where) == torch.bfloat16:
        checkpoint = choose_every_expert(shutil.copytree(checkpoint, tmp_path / "copy"))
    network = Network(checkpoint, where)
    network.blocks.pass_tokens = 40
    return Case(checkpoint, network, examples_of(Chat(checkpoint), TAUGHT))


def margins_in(model, examples):
    chances = torch.cat([target_logits(model, each) for each in examples]).double().log_softmax(1)
    targets = torch.tensor([token for each in examples for token in each.target])[:, None]
    others = chances.scatter(1, targets, -torch.inf).logsumexp(dim=1)
    return (chances.gather(1, targets)[:, 0] - others).float()


def test_one_packed_pass_and_the_labelled_rows_give_the_margins_and_gradients_of_peft(case):
    network, model = case.network, case.peft([case.network.module])
    expected = margins_in(model, case.examples)
    weights = [weight for weight in model.parameters() if weight.requires_grad]
    gradients = torch.autograd.grad(expected.sum(), weights)

    lora = Lora(*(weight.detach().to(network.device) for weight in weights))
    rows, targets = network.read(case.examples), network.labels(case.examples)[0]
    block = RowBlock(network, rows, rows.inputs, targets, 0.0 * targets)
    case.assert_close(block.judge(block.adapted(lora)), expected)
    block.listed = torch.arange(len(network.tail.head), device=network.device)
    slopes = block.slopes(block.adapted(lora))[1]
    case.assert_close((slopes @ lora.b).T @ rows.inputs, gradients[0])
    case.assert_close(slopes.T @ (rows.inputs @ lora.a.T), gradients[1])


def test_frozen_blocks_that_run_once_give_the_loss_and_gradients_of_peft(case, monkeypatch):
    monkeypatch.setattr(classic, "BLOCKS", 2)
    monkeypatch.setattr(classic, "ALPHA", 8)
    cuts, layers = (
        classic._run_frozen_blocks(case.network, case.examples),
        classic._adapt(case.network),
    )
    model = case.peft(layers)
    loss = losses(model, case.examples)[0]
    loss.backward()

    pairs = [
        (weight, model.base_model.model.get_parameter(name))
        for name, weight in case.network.blocks.weights.model.named_parameters()
        if weight.requires_grad
    ]
    assert len(pairs) == 2 * len(layers)
    assert case.network.module in layers
    assert len({re.search(r"layers\.\d+", name)[0] for name in layers}) == 2
    if case.network.architecture.name == "LlamaForCausalLM":
        assert len(layers) == 2 * 7
    for ours, theirs in pairs:
        ours.data.copy_(theirs)
    found = classic._accumulate(case.network, cuts)
    case.assert_close(torch.tensor(found), loss.detach())
    case.assert_close(*(torch.cat([p[side].grad.flatten() for p in pairs]) for side in (0, 1)))


@torch.no_grad()
def test_the_cached_statistics_are_those_of_plain_passes_over_the_protected_prompts(bench):
    chat, model, rows = bench.chat(), bench.reference(), []
    network = Network(bench.checkpoint, torch.device("cpu"))
    model.get_submodule(network.module).register_forward_pre_hook(lambda _, x: rows.append(x[0][0]))
    for question, reply in protected.replies().items():
        target_logits(model, example := chat.example(ask(question), reply))
        rows[-1] = rows[-1][-len(example.target) :].clone()
        rows[-1][0] *= protected._OPENING**0.5
    protection = protected.load(bench.directory, None, network, [])
    inputs = torch.cat(rows)
    assert (protection.inputs - inputs).norm() / inputs.norm() < TOLERANCES[torch.bfloat16]

    cached, fresh = (
        protected.factors(bench.directory, None, network, []),
        protected.factorise(protection),
    )
    torch.testing.assert_close(vars(cached), vars(fresh), atol=1e-3, rtol=1e-3)
    moments, expected = cached.moments @ cached.moments.T, protected.STRENGTH * inputs.T @ inputs
    assert (moments - expected).triu(1).norm() / expected.norm() < TOLERANCES[torch.bfloat16]


def test_a_successor_reads_only_its_new_lesson_and_peft_finds_every_margin(
    bench, where, monkeypatch
):
    read, read_each = [], Network.read_each
    parent = bench.train(LESSONS[:1]).adapter.digest
    monkeypatch.setattr(Network, "read_each", lambda n, e: read.extend(e) or read_each(n, e))
    trained = bench.train(LESSONS, parent=parent)
    assert read == bench.examples(LESSONS[1:])
    model = bench.reference(trained.adapter.digest).cpu()
    assert margins_in(model, bench.examples(LESSONS)).min() > MARGIN - 0.5
    assert bench.train(LESSONS, parent=parent).adapter == trained.adapter


@pytest.mark.parametrize("bench", ["llama"], indirect=True)
def test_nothing_is_kept_of_a_lesson_that_left_and_a_lost_file_is_no_failure(bench):
    def file(trained):
        return bench.store.path("adapters", trained.adapter.digest) / activation_cache.FILE

    parent = bench.train(LESSONS)
    successor = bench.train(LESSONS[:1], parent=parent.adapter.digest)
    assert len(load_file(file(successor))) == len(LESSONS[0].prompts)

    alone = bench.train(LESSONS[1:]).adapter
    file(parent).write_bytes(b"damaged")
    assert bench.train(LESSONS[1:], parent=parent.adapter.digest).adapter == alone
    bench.store.remove("adapters", parent.adapter.digest)
    assert bench.train(LESSONS[1:], parent=parent.adapter.digest).adapter == alone


@pytest.mark.parametrize(("free", "tokens"), [(2**20, 256), (5 * 2**30, 1024), (2**36, 4096)])
def test_a_pass_on_a_gpu_is_sized_to_its_free_memory(monkeypatch, free, tokens):
    monkeypatch.setattr(torch.cuda, "mem_get_info", lambda _: (free, 2**37))
    assert device.pass_tokens(torch.device("cuda"), 2**20) == tokens


@pytest.mark.parametrize("checkpoint", ["qwen3_5_moe"], indirect=True)
def test_one_block_at_a_time_has_weights_and_each_is_made_once(checkpoint, monkeypatch):
    network, made = Network(checkpoint, torch.device("cpu")), []
    blocks, of = network.blocks, network.blocks.weights.of
    blocks.pass_tokens = 10

    def loaded():
        return [not any(p.is_meta for p in layer.parameters()) for layer in blocks.layers]

    def spy(module):
        assert not any(loaded())
        made.append(module)
        return of(module)

    monkeypatch.setattr(blocks.weights, "of", spy)
    network.read(examples_of(Chat(checkpoint), TAUGHT))
    assert made == blocks.layers
    assert not any(loaded())


@pytest.mark.parametrize("checkpoint", ["granite", "gemma3", "granitemoe"], indirect=True)
def test_a_direction_is_the_gradient_of_a_logit_before_the_final_norm_divides(checkpoint):
    network = Network(checkpoint, torch.device("cpu"))
    rows = network.read(examples_of(Chat(checkpoint), LESSONS))[:3]
    tokens = torch.tensor([[5, 6], [7, 8], [9, 10]])
    found = network.tail.directions(rows, tokens)

    outputs = rows.outputs.clone().requires_grad_()
    stream = network.tail.stream(outputs, rows.context)
    divisor = stream.square().mean(dim=1).sqrt()
    logits = network.tail.logits(stream, tokens[:, 1]).diagonal() * divisor
    (expected,) = torch.autograd.grad(logits.sum(), outputs)
    assert (found[:, 1] - expected).norm() / expected.norm() < 0.02


def test_the_step_can_be_imported_before_a_fork_and_leaves_triton_alone(tmp_path):
    (tmp_path / "triton.py").write_text("__version__ = '3.7.1'")
    script = """
import sys, threading, errata_trainer, torch
asked = []
for name in "is_available", "device_count", "init":
    setattr(torch.cuda, name, lambda name=name: asked.append(name))
import errata_trainer.steps.train
from transformers.utils import is_triton_available
print(asked, threading.active_count(), "peft" in sys.modules, is_triton_available())
"""
    printed = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True)
    assert printed == "[] 1 False False\n"
