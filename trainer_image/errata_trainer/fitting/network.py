"""The frozen model, as the recipes use it: examples go in, and the site's activations come out."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import torch
from torch import Tensor

from errata_trainer.fitting.blocks import Blocks, Pass
from errata_trainer.fitting.packing import trees
from errata_trainer.fitting.tail import Activations, Tail
from errata_trainer.formats.architecture import Architecture
from errata_trainer.tokens.chat import Example

# How many rows are scored against the whole vocabulary together.
ROWS_AT_ONCE = 128
# About this many tokens go through a block before the next is loaded. It bounds the activations.
_TOKENS_AT_ONCE = 16_384


class Network:
    """Runs examples through the frozen model: `blocks` up to the site, and `tail` from there."""

    def __init__(self, directory: Path, device: torch.device) -> None:
        self.device, self.architecture = device, Architecture(directory)
        self.blocks = Blocks(directory, self.architecture, device)
        self.tail = Tail(self.blocks, self.architecture)
        self.module = self.blocks.weights.names[self.tail.site]
        """The name of the projection that the targeted recipe adapts."""

    def labels(self, examples: Sequence[Example]) -> tuple[Tensor, Tensor]:
        """Returns each row's target token, and whether that token belongs to a final answer."""
        targets = [token for example in examples for token in example.target]
        answering = [
            place >= len(example.thought)
            for example in examples
            for place in range(len(example.target))
        ]
        return torch.tensor(targets).to(self.device), torch.tensor(answering).to(self.device)

    def logits(self, rows: Activations) -> Tensor:
        return self.tail.logits(self.tail.stream(rows.outputs, rows.context))

    def read(self, examples: Sequence[Example]) -> Activations:
        """Returns the rows of the first example's target, then those of the second, and so on."""
        found = self.read_each(examples)
        return Activations.join([found[example] for example in examples])

    def read_each(self, examples: Sequence[Example]) -> dict[Example, Activations]:
        found: dict[Example, Activations] = {}
        for passes in self.passes(examples, stop=len(self.blocks.layers) - 1):
            with self.blocks.loadable[-1].loaded():
                for current in passes:
                    wanted = current.tree.rows
                    rows = self.tail.read(current, [row for own in wanted.values() for row in own])
                    found |= zip(wanted, rows.split([*map(len, wanted.values())]), strict=True)
        return found

    def passes(self, examples: Sequence[Example], stop: int) -> Iterator[list[Pass]]:
        """Runs the examples through the blocks before index `stop`, a few passes at a time."""
        waiting = list(trees(examples, self.blocks.pass_tokens))[::-1]
        while waiting:
            passes: list[Pass] = []
            while waiting and sum(len(taken.tree.tokens) for taken in passes) < _TOKENS_AT_ONCE:
                passes.append(self.blocks.start(waiting.pop()))
            self.blocks.advance(passes, stop)
            yield passes
