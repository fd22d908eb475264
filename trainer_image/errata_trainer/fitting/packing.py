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
    """Each node's index, by its parent node and its token."""
    rows: dict[Example, list[int]] = field(default_factory=dict)
    """For each example, the nodes that predict its target."""
    paths: list[list[int]] = field(default_factory=list)
    """For each example, all its nodes."""

    def add(self, example: Example) -> None:
        path, node = [], -1
        for position, token in enumerate(example.prompt + example.target[:-1]):
            node = self.nodes.setdefault((node, token), len(self.tokens))
            if node == len(self.tokens):
                self.tokens.append(token)
                self.positions.append(position)
            path.append(node)
        self.paths.append(path)
        self.rows[example] = path[-len(example.target) :]

    def mask(self) -> Tensor:
        """Returns the attention mask.

        A node sees only itself and its ancestors, so no other example.
        """
        visible = np.eye(len(self.tokens), dtype=bool)
        for (parent, _), node in self.nodes.items():
            if parent >= 0:
                visible[node] |= visible[parent]
        return torch.from_numpy(visible)

    def sequences(self) -> tuple[Tensor, Tensor]:
        """Returns the paths as padded rows, and where each node is in those rows, flattened."""
        paths = np.zeros((len(self.paths), max(map(len, self.paths))), dtype=np.int64)
        places = np.zeros(len(self.tokens), dtype=np.int64)
        for row, path in enumerate(self.paths):
            paths[row, : len(path)] = path
            places[path] = row * paths.shape[1] + np.arange(len(path))
        return torch.from_numpy(paths), torch.from_numpy(places)


def trees(examples: Sequence[Example], tokens: int) -> Iterator[Tree]:
    """Packs the examples into trees, each with about that many tokens beyond its first example."""
    waiting = sorted(set(examples), key=lambda example: example.prompt + example.target)[::-1]
    while waiting:
        tree = Tree()
        tree.add(waiting.pop())
        limit = len(tree.tokens) + tokens
        while waiting and len(tree.tokens) < limit:
            tree.add(waiting.pop())
        yield tree
