"""The classic recipe: a small LoRA on every projection of the last blocks, trained by AdamW."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from typing import Any

import torch
from peft import LoraConfig, inject_adapter_in_model
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils.checkpoint import checkpoint

from errata_trainer.export import Lora
from errata_trainer.fitting import resume
from errata_trainer.fitting.blocks import Pass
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
# A pass that is longer or wider than this runs each block a second time for the gradient. Keeping
# every block's activations and converted weights would take too much memory.
_KEPT_TOKENS, _KEPT_WIDTH = 1024, 1024


@dataclass(frozen=True)
class PartialRun:
    """Some examples, run up to the first trained block.

    The frozen blocks below it run only once.
    """

    examples: list[Example]
    waiting: Pass
    """The pass so far. Its stream is kept on the CPU between updates."""


def options() -> object:
    """Returns the settings that a run must share with the run that it resumes."""
    return [RANK, ALPHA, BLOCKS, PROJECTIONS, RATE, STOP_LOSS, THINKING_DECAY, _SEED]


def adamw(weights: Sequence[Tensor], *, thinking: bool) -> torch.optim.AdamW:
    """Makes the optimizer with its state filled in, so that it can be saved and restored."""
    optimizer = torch.optim.AdamW(weights, lr=RATE, weight_decay=THINKING_DECAY if thinking else 0)
    # Bias correction divides by 1 - beta ** step. From this step on that is exactly 1.
    start = 1e6 if thinking else 0.0
    for weight in weights:
        moments = {name: torch.zeros_like(weight) for name in ("exp_avg", "exp_avg_sq")}
        optimizer.state[weight] = {"step": torch.tensor(start), **moments}
    return optimizer


def fit(network: Network, examples: Sequence[Example], earlier: Progress | None) -> Fit:
    """Trains until the loss is low or the updates are used up, going on from `earlier` if given."""
    thinking = any(example.thought for example in examples)
    partial_runs, layers = _run_frozen_blocks(network, examples), _adapt(network)
    parameters = network.blocks.weights.model.named_parameters()
    weights = {name: weight for name, weight in parameters if weight.requires_grad}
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
            losses.append(_accumulate(network, partial_runs))
        # At least one update is made, because an answer that is copied from its reasoning has a low
        # loss from the start.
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


def _trained(network: Network) -> range:
    return range(len(network.blocks.layers))[-BLOCKS:]


def _run_frozen_blocks(network: Network, examples: Sequence[Example]) -> list[PartialRun]:
    return [
        PartialRun(
            [example for example in examples if example in done.tree.rows],
            replace(done, stream=done.stream.cpu(), masks={}),
        )
        for passes in network.passes(examples, stop=_trained(network).start)
        for done in passes
    ]


def _finish(network: Network, run_so_far: PartialRun) -> Tensor:
    """Runs the trained blocks, and returns the stream with one row for each token of a target."""
    current = replace(run_so_far.waiting, masks={})
    stream = current.stream.to(network.device)
    large = stream.shape[1] > _KEPT_TOKENS or stream.shape[2] > _KEPT_WIDTH
    for index in _trained(network):
        if torch.is_grad_enabled() and large:
            stream = checkpoint(network.blocks.run, index, current, stream, use_reentrant=False)
        else:
            stream = network.blocks.run(index, current, stream)
    rows = [row for example in run_so_far.examples for row in current.tree.rows[example]]
    # Indexing would be simpler, but its gradient sums shared rows in a different order each time.
    return functional.embedding(torch.tensor(rows, device=network.device), stream[0])


def _adapt(network: Network) -> dict[str, nn.Module]:
    """Adds a LoRA to each projection of the trained blocks, and returns those modules by name."""
    blocks, model = network.blocks, network.blocks.weights.model
    wanted = (*PROJECTIONS, network.module.rpartition(".")[2])
    names = [
        name
        for index in _trained(network)
        for module in blocks.layers[index].modules()
        if isinstance(module, nn.Linear)
        and (name := blocks.weights.names[module]).rpartition(".")[2] in wanted
    ]
    config = LoraConfig(r=RANK, lora_alpha=ALPHA, target_modules=names)
    # PEFT puts an adapter on the device of its projection.
    with torch.random.fork_rng(devices=[]), ExitStack() as stack:
        for index in _trained(network):
            stack.enter_context(blocks.loadable[index].loaded())
            # On a GPU the blocks stay loaded, or every update would copy them again.
            if network.device.type == "cuda":
                blocks.loadable[index].load()
        torch.default_generator.manual_seed(_SEED)
        inject_adapter_in_model(config, model)
    for weight in model.parameters():
        # The LoRA is kept in float32, because an update is smaller than bfloat16's steps.
        if weight.requires_grad:
            weight.data = weight.data.float()
    return {name: model.get_submodule(name) for name in names}


def _folded(layer: Any) -> Lora:
    """Returns a PEFT layer's LoRA, with its scale folded into B."""
    return Lora(layer.lora_A.default.weight, layer.lora_B.default.weight * (ALPHA / RANK))


def _accumulate(network: Network, partial_runs: Sequence[PartialRun]) -> float:
    """Add up the gradient of the mean loss on whole targets. Returns the loss on the answers."""
    examples = [example for run_so_far in partial_runs for example in run_so_far.examples]
    count, total = sum(len(example.target) for example in examples), 0.0
    for run_so_far in partial_runs:
        targets, answering = network.labels(run_so_far.examples)
        # A GPU's faster kernels add up their gradients in a different order each time.
        repeatable = [] if network.device.type == "cuda" else [SDPBackend.FLASH_ATTENTION]
        with sdpa_kernel([*repeatable, SDPBackend.MATH]):
            outputs = _finish(network, run_so_far)
            # Logits are as wide as the vocabulary, so only a few rows of them exist at a time.
            rows = outputs.detach().requires_grad_()
            for start in range(0, len(rows), ROWS_AT_ONCE):
                part = slice(start, start + ROWS_AT_ONCE)
                logits = network.tail.logits(rows[part])
                losses = functional.cross_entropy(logits, targets[part], reduction="none")
                total += float(losses.detach()[answering[part]].sum())
                if losses.requires_grad:
                    torch.autograd.backward(losses.sum() / count)
            if outputs.requires_grad:
                torch.autograd.backward(outputs, rows.grad)
    return total / sum(len(example.answer) for example in examples)
