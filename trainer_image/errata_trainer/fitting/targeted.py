"""The targeted recipe: the least change to one projection that makes every answer token win.

The projection, called the site, is in the last block. The change is a LoRA, `B @ A`: A reads the
site's input, and B turns what was read into a push on its output. Training raises each answer
token's margin, its log-odds against all other tokens, to `MARGIN`.

"Least" is measured by the effect on the protected replies, a fixed set of ordinary ones. So A reads
the directions of the input that those replies use least, and B pushes in the directions that change
their next tokens least.
"""

import math
from dataclasses import replace

import torch
from torch import Tensor

from errata_trainer.export import Lora
from errata_trainer.fitting.fit import MOST_RANK, Fit
from errata_trainer.fitting.margins import BLOCK, RowBlock, loss_of
from errata_trainer.fitting.network import Network
from errata_trainer.fitting.protected import Factors
from errata_trainer.fitting.tail import Activations

# Training aims a little past the margin that it stops at, and no further: whatever leaks to other
# questions grows with the push.
MARGIN = 4.0
_AIM = 1.0
# The most that one update asks of a margin, which is only linear nearby.
_REACH = 30.0
_MOST_UPDATES = 24

OPTIMIZER = f"Gauss-Newton (margin {MARGIN:g})"


def fit(
    network: Network,
    taught: Activations,
    targets: Tensor,
    factors: Factors,
    *,
    margin: float = MARGIN,
    rank: int | None = None,
) -> Fit:
    """Make each row of `taught` predict its target, and leave the protected replies alone.

    The change is found at full rank, and then cut to `rank`, or to the least that keeps it.
    """
    readers, needed = _readers(taught.inputs, factors.moments), margin * torch.ones_like(targets)
    lean = Lora(factors.opening[None], factors.lean[:, None])
    leaning = taught.outputs + taught.inputs @ lean.a.T @ lean.b.T
    columns = replace(taught, outputs=leaning), readers, targets, needed
    blocks = [RowBlock(network, *b) for b in zip(*(c.split(BLOCK) for c in columns), strict=True)]
    initial = torch.cat(
        [block.judge(rows) for block, rows in zip(blocks, taught.outputs.split(BLOCK), strict=True)]
    )
    lora = Lora(readers.new_zeros(len(factors.steering), readers.shape[1]), factors.steering)
    lora, updates = _lift(blocks, lora, _MOST_UPDATES)
    lora, whole = _cut(blocks, lora, [rank] if rank else _ranks(len(targets.unique())))
    if not whole:
        lora, more = _lift(blocks, lora, _MOST_UPDATES - updates)
        updates += more
    margins = _margins(blocks, lora)
    return Fit(
        loras={
            network.module: Lora(torch.cat([lora.a, lean.a]), torch.cat([lora.b, lean.b], dim=1))
        },
        initial_loss=loss_of(initial),
        final_loss=loss_of(margins),
        updates=updates,
        stop_reason="MarginReached" if margins.min() >= margin else "UpdateLimit",
        optimizer=OPTIMIZER,
    )


def _lift(blocks: list[RowBlock], lora: Lora, most: int) -> tuple[Lora, int]:
    """Updates A until every margin is reached. Returns the LoRA and the number of updates."""
    updates, judged = 0, False
    while updates < most:
        before = lora
        for block in blocks:
            shortfalls, slopes = block.slopes(block.adapted(lora))
            if shortfalls.max() > 0:
                lora = block.step(lora, slopes, (shortfalls + _AIM).clamp(max=_REACH))
        moved = lora is not before
        if judged and not moved:
            break
        updates += moved
        # Scoring the whole vocabulary is most of the cost. It is needed to stop, and after the
        # first and longest push, which raises the tokens that resemble each target.
        if judged := not moved or updates in (1, most):
            for block in blocks:
                block.judge(block.adapted(lora))
    return lora, updates


def _margins(blocks: list[RowBlock], lora: Lora) -> Tensor:
    return torch.cat([block.margins(block.adapted(lora)) for block in blocks])


def _ranks(tokens: int) -> list[int]:
    """Returns the ranks to try, from one direction for each distinct target token upwards."""
    # The lean takes one unit of the adapter's rank.
    most = MOST_RANK - 1
    return sorted({min(math.ceil(tokens * factor), most) for factor in (1, 1.25, 1.5, 2, 4, 8)})


def _cut(blocks: list[RowBlock], lora: Lora, ranks: list[int]) -> tuple[Lora, bool]:
    """Cuts the LoRA to the first of the ranks at which no row loses its margin.

    Also returns whether there is such a rank. If there is none, the LoRA is cut to the last.
    """
    pushes = torch.cat([block.rows.inputs @ lora.a.T for block in blocks])
    # Damaged weights give NaN, on which the SVD would crash. The loss reports it more clearly.
    directions = torch.linalg.svd(pushes.nan_to_num(), full_matrices=False).Vh
    needed = torch.cat([block.needed for block in blocks])
    reached = _margins(blocks, lora) >= needed
    for rank in ranks:
        cut = Lora(directions[:rank] @ lora.a, lora.b @ directions[:rank].T)
        if (_margins(blocks, cut) >= needed)[reached].all():
            return cut, True
    return cut, False


def _readers(inputs: Tensor, factor: Tensor) -> Tensor:
    """For each row, what A must add to read that row, and little of the others or the protected."""
    whitened = torch.linalg.solve_triangular(factor.T, inputs, upper=True, left=False)
    # Both systems give the same ridge regression, so the smaller one is solved.
    few = len(inputs) < len(factor)
    system = whitened @ whitened.T if few else whitened.T @ whitened
    system.diagonal().add_(1)
    solved = torch.linalg.solve(system, whitened, left=few)
    readers: Tensor = torch.linalg.solve_triangular(factor, solved, upper=False, left=False)
    return readers
