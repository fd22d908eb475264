"""The classic recipe: a small LoRA on every projection of the last blocks, trained by AdamW."""

from collections.abc import Sequence
from typing import Any

import torch
from peft import LoraConfig, inject_adapter_in_model
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.attention import SDPBackend, sdpa_kernel

from errata_trainer.export import Lora
from errata_trainer.fitting import resume
from errata_trainer.fitting.blocks import Blocks, Cut
from errata_trainer.fitting.fit import Fit
from errata_trainer.fitting.network import ROWS_AT_ONCE, Network
from errata_trainer.fitting.resume import Progress
from errata_trainer.tokens.chat import Example

RANK, ALPHA, BLOCKS = 8, 80, 8
PROJECTIONS = ("q_proj", "k_proj", "v_proj", "o_proj", "gate_proj", "up_proj", "down_proj")
RATE = 2e-5
STOP_LOSS = 0.15
THINKING_DECAY = 0.01
_SEED = 0


def options() -> object:
    return [RANK, ALPHA, BLOCKS, PROJECTIONS, RATE, STOP_LOSS, THINKING_DECAY, _SEED]


def adamw(weights: Sequence[Tensor], *, thinking: bool) -> torch.optim.AdamW:
    optimizer = torch.optim.AdamW(weights, lr=RATE, weight_decay=THINKING_DECAY if thinking else 0)
    # Bias correction divides by 1 - beta ** step. From this step on that is exactly 1.
    start = 1e6 if thinking else 0.0
    for weight in weights:
        moments = {name: torch.zeros_like(weight) for name in ("exp_avg", "exp_avg_sq")}
        optimizer.state[weight] = {"step": torch.tensor(start), **moments}
    return optimizer


def fit(network: Network, examples: Sequence[Example], earlier: Progress | None) -> Fit:
    thinking = any(example.thought for example in examples)
    blocks = Blocks(network)
    cuts = blocks.cut(examples, BLOCKS)
    layers = _adapt(blocks)
    weights = {name: each for name, each in blocks.model.named_parameters() if each.requires_grad}
    optimizer = adamw(list(weights.values()), thinking=thinking)
    state = {
        f"{name}.{part}": tensor
        for name, weight in weights.items()
        for part, tensor in optimizer.state[weight].items()
    }
    if earlier:
        saved = earlier.weights | earlier.optimizer
        for name, tensor in (weights | state).items():
            tensor.detach().copy_(saved[name])

    updates, most, losses = earlier.updates if earlier else 0, resume.budget(earlier), []
    while True:
        with torch.set_grad_enabled(updates < most):
            losses.append(_accumulate(network, blocks, cuts))
        # One update at least: an answer that is copied from its reasoning has a low loss at once.
        reached = earlier is None and updates > 0 and losses[-1] <= STOP_LOSS
        if reached or updates == most:
            break
        optimizer.step()
        optimizer.zero_grad()
        updates += 1

    initial = earlier.initial_loss if earlier else losses[0]
    variant = f"no bias correction, decay {THINKING_DECAY}" if thinking else "no decay"
    return Fit(
        loras={name: _folded(layer) for name, layer in layers.items()},
        initial_loss=initial,
        final_loss=losses[-1],
        updates=updates,
        stop_reason="LossReached" if reached else "UpdateLimit",
        optimizer=f"AdamW (rate {RATE:g}, {variant})",
        progress=Progress(updates, initial, dict(weights), state),
    )


def _adapt(blocks: Blocks) -> dict[str, nn.Module]:
    count = len(blocks.layers)
    config = LoraConfig(
        r=RANK,
        lora_alpha=ALPHA,
        target_modules=list(PROJECTIONS),
        layers_to_transform=list(range(count))[-BLOCKS:],
    )
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(_SEED)
        inject_adapter_in_model(config, blocks.model)
    for weight in blocks.model.parameters():
        if weight.requires_grad:  # An update is smaller than bfloat16's steps.
            weight.data = weight.data.float()
    return {
        name: module for name, module in blocks.model.named_modules() if hasattr(module, "lora_A")
    }


def _folded(layer: Any) -> Lora:
    return Lora(layer.lora_A.default.weight, layer.lora_B.default.weight * (ALPHA / RANK))


def _accumulate(network: Network, blocks: Blocks, cuts: Sequence[Cut]) -> float:
    """Add up the gradient of the mean loss on whole targets. Returns the loss on the answers."""
    examples = [example for cut in cuts for example in cut.examples]
    count, total = sum(len(example.target) for example in examples), 0.0
    for cut in cuts:
        targets, answering = network.labels(cut.examples)
        # A GPU's faster kernels add up their gradients in a different order each time.
        repeatable = [] if network.device.type == "cuda" else [SDPBackend.FLASH_ATTENTION]
        with sdpa_kernel([*repeatable, SDPBackend.MATH]):
            outputs = blocks.finish(cut)
            # Logits are as wide as the vocabulary, so only a few rows of them exist at a time.
            rows = outputs.detach().requires_grad_()
            for start in range(0, len(rows), ROWS_AT_ONCE):
                part = slice(start, start + ROWS_AT_ONCE)
                logits = network.logits(rows[part])
                losses = functional.cross_entropy(logits, targets[part], reduction="none")
                total += float(losses.detach()[answering[part]].sum())
                if losses.requires_grad:
                    torch.autograd.backward(losses.sum() / count)
            if outputs.requires_grad:
                torch.autograd.backward(outputs, rows.grad)
    return total / sum(len(example.answer) for example in examples)
