"""Margins, and the smallest change to a LoRA that raises them.

A row's margin is the log-odds of its right token against all others together. A step is a
Gauss-Newton update of the LoRA's A, with B held fixed. A row that has enough margin asks for no
push, and only keeps the step from taking that margin away.
"""

from dataclasses import dataclass, field
from functools import cached_property

import torch
from torch import Tensor
from torch.nn import functional

from errata_trainer.export import Lora
from errata_trainer.fitting.network import ROWS_AT_ONCE, Network
from errata_trainer.fitting.tail import Activations

# The most rows that are solved for together. The cost of a step is quadratic in them.
BLOCK = 2048
# Bounds the push on two rows that read almost alike and want different tokens, as for questions one
# digit apart. Telling those apart at any price gives their answers to every other question.
_BLUR = 0.02
_RIVALS = 16
_SOLVER_STEPS = 100
SETTINGS = _BLUR, _RIVALS, _SOLVER_STEPS


@dataclass
class RowBlock:
    """Rows that are solved for together, with their target tokens and the margins they need."""

    network: Network
    rows: Activations
    readers: Tensor
    """For each row, what A must add to read that row and little else."""
    targets: Tensor
    needed: Tensor
    """The margins that training may stop at."""
    listed: Tensor = field(init=False)
    """The tokens that an update scores: the targets, and their likeliest rivals so far."""
    unlisted: Tensor = field(init=False)
    """How much the tokens outside that list lowered each margin when all were last scored."""

    def __post_init__(self) -> None:
        self.listed, self.unlisted = self.targets, torch.zeros_like(self.needed)

    @cached_property
    def _overlaps(self) -> Tensor:
        return self.readers @ self.rows.inputs.T

    def adapted(self, lora: Lora) -> Tensor:
        """Returns the site's outputs with this LoRA applied."""
        return self.rows.outputs + self.rows.inputs @ lora.a.T @ lora.b.T

    def judge(self, outputs: Tensor) -> Tensor:
        """Returns each row's margin over the whole vocabulary, and lists its likeliest tokens."""
        stream = self.network.tail.stream(outputs, self.rows.context)
        margins, rivals = _judge(self.network, stream, self.targets)
        self.listed = torch.cat([self.listed, rivals]).unique()
        self.unlisted = self._score(stream) - margins
        return margins

    def margins(self, outputs: Tensor) -> Tensor:
        """Estimates each row's margin from the listed tokens alone, which is far quicker."""
        return self._score(self.network.tail.stream(outputs, self.rows.context)) - self.unlisted

    def slopes(self, outputs: Tensor) -> tuple[Tensor, Tensor]:
        """Returns how far each margin falls short, and its gradient by the site's output."""
        margins = self.margins(outputs := outputs.detach().requires_grad_())
        return self.needed - margins.detach(), torch.autograd.grad(margins.sum(), outputs)[0]

    def step(self, lora: Lora, slopes: Tensor, wanted: Tensor) -> Lora:
        """Returns the LoRA with A changed so that each margin rises by about `wanted` or more."""
        slopes = slopes @ lora.b
        # How far a push for one row moves the margin of another.
        effects = self._overlaps * (slopes @ slopes.T)
        pushes = _least_pushes(effects, wanted)
        return Lora(lora.a.addmm((pushes[:, None] * slopes).T, self.readers), lora.b)

    def _score(self, stream: Tensor) -> Tensor:
        logits = self.network.tail.logits(stream, self.listed)
        return _margins_of(logits, torch.searchsorted(self.listed, self.targets))


def _judge(network: Network, stream: Tensor, targets: Tensor) -> tuple[Tensor, Tensor]:
    """Each row's margin over the whole vocabulary, and the likeliest tokens of any row."""
    margins, rivals = [], []
    for rows, wanted in zip(stream.split(ROWS_AT_ONCE), targets.split(ROWS_AT_ONCE), strict=True):
        logits = network.tail.logits(rows)
        margins.append(_margins_of(logits, wanted))
        rivals.append(logits.topk(_RIVALS).indices.flatten())
    return torch.cat(margins), torch.cat(rivals).unique()


def _margins_of(logits: Tensor, targets: Tensor) -> Tensor:
    others = logits.scatter(1, targets[:, None], -torch.inf)
    return logits.gather(1, targets[:, None])[:, 0] - others.logsumexp(dim=1)


def _least_pushes(effects: Tensor, wanted: Tensor) -> Tensor:
    """The least pushes, none negative, for which `effects @ pushes` is about `wanted` or more."""
    scale = effects.diagonal().rsqrt()
    effects = scale[:, None] * effects * scale
    effects.diagonal().add_(_BLUR)
    wanted, rate = scale * wanted, 1 / effects.abs().sum(dim=1)
    pushes = ahead = torch.zeros_like(wanted)
    # Projected gradient descent with Nesterov's momentum.
    for step in range(_SOLVER_STEPS):
        stepped = (ahead + rate * (wanted - effects @ ahead)).clamp(min=0)
        pushes, ahead = stepped, stepped + step / (step + 3) * (stepped - pushes)
    return scale * pushes


def loss_of(margins: Tensor) -> float:
    """The mean cross-entropy per answer token."""
    return float(functional.softplus(-margins).mean())
