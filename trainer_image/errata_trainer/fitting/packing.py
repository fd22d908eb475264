"""Many examples in one pass, as a tree of tokens."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
import torch
from torch import Tensor

from errata_trainer.tokens.chat import Example


@dataclass
class Tree:
    """Examples packed without padding. A start that several share is held, and run, once."""

    tokens: list[int] = field(default_factory=list)
    positions: list[int] = field(default_factory=list)
    nodes: dict[tuple[int, int], int] = field(default_factory=dict)
    """By parent node and token."""
    rows: dict[Example, list[int]] = field(default_factory=dict)

    def add(self, example: Example) -> None:
        self.rows[example] = self.walk(example.prompt + example.target[:-1])[-len(example.target) :]

    def walk(self, tokens: Sequence[int], node: int = -1) -> list[int]:
        """The nodes of these tokens, after `node`. Those that are missing are added."""
        path = []
        for token in tokens:
            position = self.positions[node] + 1 if node >= 0 else 0
            node = self.nodes.setdefault((node, token), len(self.tokens))
            if node == len(self.tokens):
                self.tokens.append(token)
                self.positions.append(position)
            path.append(node)
        return path

    def mask(self, start: int = 0) -> Tensor:
        """Each node from `start` on attends to its ancestors and itself, so to no other example."""
        parents = [parent for parent, _ in self.nodes]
        visible = np.zeros((len(parents) - start, len(parents)), dtype=bool)
        for node, row in enumerate(visible, start):
            row[node], ancestor = True, parents[node]
            if ancestor >= start:
                row |= visible[ancestor - start]
            while 0 <= ancestor < start:
                row[ancestor], ancestor = True, parents[ancestor]
        return torch.from_numpy(visible)


def trees(examples: Sequence[Example], tokens: int) -> Iterator[Tree]:
    """Each takes about that many tokens beyond its first example."""
    waiting = sorted(set(examples), key=lambda example: example.prompt + example.target)[::-1]
    while waiting:
        tree = Tree()
        tree.add(waiting.pop())
        limit = len(tree.tokens) + tokens
        while waiting and len(tree.tokens) < limit:
            tree.add(waiting.pop())
        yield tree
