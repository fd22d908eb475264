"""The targeted recipe for a shard that thinks: the least change that makes every token win.

Reasoning has too many distinct tokens to give each a direction, and the base predicts most of them
already. So B is fixed from the start to the directions that the losing tokens need most, and A
alone takes the steps of `targeted`. They are shorter, and can be resumed.
"""

import re
from collections.abc import Sequence
from itertools import accumulate, groupby

import torch
from torch import Tensor
from torch.nn import functional

from errata_trainer.export import Lora
from errata_trainer.fitting import protected, resume
from errata_trainer.fitting.fit import MOST_RANK, Fit
from errata_trainer.fitting.margins import BLOCK, SETTINGS, RowBlock, loss_of
from errata_trainer.fitting.network import Network
from errata_trainer.fitting.protected import Protection
from errata_trainer.fitting.resume import Progress
from errata_trainer.tokens.chat import Example
from errata_trainer.tokens.vocabulary import Vocabulary

# The margin for the think tags, and for the answer wherever it is stated.
MARGIN = 6.0
# The margin for the rest of the reasoning, which only has to survive quantisation.
REASONING_MARGIN = 1.5
# Each update aims this much further past the margins, so that a resumed run has work to do.
_AIM, _GROWTH = 0.5, 1 / 16
# The most that one update asks of a margin, which is only linear nearby.
_REACH = 8.0
# Updates score only the likely tokens. After this many, all are scored and training may stop.
_UPDATES_PER_LIST = 4
# These mean what they do in `protected`, except that the ridge is the same for all inputs.
_RIDGE, _PROTECTION, _DAMPING = 0.002, 8.0, 0.3
# What the optimizer keeps for each block, beside the count of updates.
_STATE = ("listed", "unlisted")

OPTIMIZER = f"Gauss-Newton on A (margins {MARGIN:g}, and {REASONING_MARGIN:g} in reasoning)"


def options() -> object:
    """Returns the settings that a run must share with the run that it resumes."""
    steps = [_AIM, _GROWTH, _REACH, _UPDATES_PER_LIST, BLOCK, *SETTINGS]
    return [OPTIMIZER, MOST_RANK, _RIDGE, _PROTECTION, _DAMPING, *steps]


def fit(
    network: Network,
    vocabulary: Vocabulary,
    examples: Sequence[Example],
    protection: Protection,
    earlier: Progress | None,
) -> Fit:
    """Makes every token of the examples win, going on from `earlier` if it is given."""
    taught = network.read(examples)
    targets, answering = network.labels(examples)
    wanted = [margin for example in examples for margin in margins_needed(vocabulary, example)]
    needed = torch.tensor(wanted, device=network.device)
    columns = taught, _readers(taught.inputs, protection), targets, needed
    sizes = _sizes(examples)
    blocks = [RowBlock(network, *b) for b in zip(*(c.split(sizes) for c in columns), strict=True)]
    kept = {f"{part}.{i}": (block, part) for i, block in enumerate(blocks) for part in _STATE}

    if earlier:
        lora = Lora(*(earlier.weights[side].to(network.device) for side in "ab"))
        updates, initial = earlier.updates, earlier.initial_loss
        for name, (block, part) in kept.items():
            setattr(block, part, earlier.optimizer[name].to(network.device))
    else:
        margins = torch.cat([block.judge(block.rows.outputs) for block in blocks])
        b = _directions(blocks, protection.sensitivity)
        lora = Lora(b.new_zeros(b.shape[1], taught.inputs.shape[1]), b)
        updates, initial = 0, loss_of(margins[answering])

    most, reached = resume.budget(earlier), False
    while not reached and updates < most:
        updates += 1
        for block in blocks:
            shortfalls, slopes = block.slopes(block.adapted(lora))
            aims = shortfalls + _AIM + _GROWTH * updates
            lora = block.step(lora, slopes, aims.clamp(max=_REACH))
        if updates % _UPDATES_PER_LIST == 0 or updates == most:
            margins = torch.cat([block.judge(block.adapted(lora)) for block in blocks])
            # The reasoning's margins count too. It makes the answer easy to copy, but the model has
            # to write it first.
            reached = earlier is None and bool((margins >= needed).all())
    state = {name: getattr(block, part) for name, (block, part) in kept.items()}
    return Fit(
        loras={network.module: lora},
        initial_loss=initial,
        final_loss=loss_of(margins[answering]),
        updates=updates,
        stop_reason="MarginReached" if reached else "UpdateLimit",
        optimizer=OPTIMIZER,
        progress=Progress(updates, initial, {"a": lora.a, "b": lora.b}, state),
    )


def margins_needed(vocabulary: Vocabulary, example: Example) -> list[float]:
    """Returns the margin that each token of the target needs.

    The answer is looked for in the reasoning as text, because a space before it would change its
    tokens.
    """
    pieces = [vocabulary.text(token) for token in example.thought]
    answer = re.escape("".join(map(vocabulary.text, example.answer[:-1])))
    # The match takes in the character before the answer, which may be a token of its own.
    stated = re.finditer(f".(?:{answer})", "".join(pieces), re.IGNORECASE)
    places = {place + 1 for found in stated for place in range(*found.span())}
    reasoning = range(example.framing[0], len(pieces) - example.framing[1])
    thought = [
        REASONING_MARGIN if index in reasoning and end not in places else MARGIN
        for index, end in enumerate(accumulate(map(len, pieces)))
    ]
    return thought + [MARGIN] * len(example.answer)


def _sizes(examples: Sequence[Example]) -> list[int]:
    """Returns the sizes of the blocks of rows.

    A lesson stays in one block if it can, because its wordings pull against each other most.
    """
    sizes: list[int] = []
    for _, lesson in groupby(examples, lambda example: example.answer):
        rows = sum(len(example.target) for example in lesson)
        if sizes and sizes[-1] + rows <= BLOCK:
            sizes[-1] += rows
        else:
            sizes += [min(BLOCK, rows - start) for start in range(0, rows, BLOCK)]
    return sizes


def _readers(inputs: Tensor, protection: Protection) -> Tensor:
    moments = (inputs.T @ inputs).addmm_(protection.inputs.T, protection.inputs, alpha=_PROTECTION)
    moments.diagonal().add_(_RIDGE * moments.diagonal().mean())
    return protected.solve(protected.cholesky_(moments), inputs)


def _directions(blocks: Sequence[RowBlock], sensitivity: Tensor) -> Tensor:
    """Chooses B: the pushes that the rows need most.

    Its columns are scaled so that each changes the protected replies by the same amount.
    """
    steering = protected.steering(sensitivity, _DAMPING)
    wanted = torch.zeros_like(sensitivity)
    for block in blocks:
        shortfalls, slopes = block.slopes(block.rows.outputs)
        pushes = functional.normalize(slopes @ steering, dim=1)
        wanted += (shortfalls.clamp(min=_AIM)[:, None] * pushes).T @ pushes
    principal: Tensor = torch.linalg.eigh(wanted).eigenvectors[:, -MOST_RANK:]
    return steering @ principal
