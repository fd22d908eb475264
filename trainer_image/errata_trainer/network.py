"""The frozen model, cut at the one projection that is adapted: the last block's `down_proj`.

Nothing after that projection looks at another position. So one pass over the examples gives all
that training needs, and an update never runs a block again.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.utils import parametrize
from transformers import AutoModelForCausalLM
from transformers.utils.logging import disable_progress_bar

from errata_trainer.chat import Example

# How many tokens a pass takes beyond its first example. Attention is quadratic in them.
_PASS_TOKENS = 448


@dataclass(frozen=True)
class Activations:
    """One row for each answer token, taken at the position that predicts it."""

    inputs: Tensor
    """What the adapted projection reads."""
    outputs: Tensor
    """The residual stream that it has added to, just before the final norm."""


def best_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


class Network:
    def __init__(self, directory: Path, device: torch.device) -> None:
        disable_progress_bar()  # type: ignore[no-untyped-call]
        model: Any = AutoModelForCausalLM.from_pretrained(
            directory,
            dtype="auto",
            use_safetensors=True,
            trust_remote_code=False,
            local_files_only=True,
            attn_implementation="sdpa",
        )
        model.requires_grad_(False).to(device)
        self.device = device
        self.module = f"model.layers.{len(model.model.layers) - 1}.mlp.down_proj"
        self.head: Tensor = model.lm_head.weight
        self._body = model.model
        self._projection = model.get_submodule(self.module)
        # Weights stay as narrow as they are stored, and each is widened only while it is used.
        for layer in self._body.modules():
            if isinstance(layer, nn.Linear):
                for name, _ in list(layer.named_parameters()):
                    parametrize.register_parametrization(layer, name, _Widen(), unsafe=True)

    def normalise(self, outputs: Tensor) -> Tensor:
        normalised: Tensor = self._body.norm(outputs)
        return normalised

    def directions(self, tokens: Tensor) -> Tensor:
        """For each token, the direction of the residual stream that raises its logit."""
        gains: Tensor = self._body.norm.weight
        return self.head[tokens].float() * gains

    def logits(self, outputs: Tensor) -> Tensor:
        normalised = self.normalise(outputs)
        return torch.cat([normalised @ rows.float().T for rows in self.head.split(4096)], dim=1)

    @torch.no_grad()
    def read(self, examples: Sequence[Example]) -> Activations:
        """The rows of the first example's answer, then those of the second, and so on."""
        seen: list[Tensor] = []
        hooks = [
            module.register_forward_pre_hook(lambda _, arguments: seen.append(arguments[0][0]))
            for module in (self._projection, self._body.norm)
        ]
        found: dict[Example, list[Tensor]] = {}
        try:
            for tree in _trees(examples):
                seen.clear()
                self._run(tree)
                found |= {key: [part[rows] for part in seen] for key, rows in tree.rows.items()}
        finally:
            for hook in hooks:
                hook.remove()
        return Activations(*(torch.cat([found[key][part] for key in examples]) for part in (0, 1)))

    def _run(self, tree: "_Tree") -> None:
        tokens = torch.tensor([tree.tokens], device=self.device)
        self._body(
            inputs_embeds=self._body.embed_tokens(tokens).float(),
            position_ids=torch.tensor([tree.positions], device=self.device),
            attention_mask=tree.mask().to(self.device)[None, None],
            use_cache=False,
        )


class _Widen(nn.Module):
    def forward(self, weight: Tensor) -> Tensor:
        return weight.float()


@dataclass
class _Tree:
    """Examples packed without padding. A start that several share is held, and run, once."""

    tokens: list[int] = field(default_factory=list)
    positions: list[int] = field(default_factory=list)
    nodes: dict[tuple[int, int], int] = field(default_factory=dict)
    """By parent node and token."""
    rows: dict[Example, list[int]] = field(default_factory=dict)

    def add(self, example: Example) -> None:
        path, node = [], -1
        for position, token in enumerate(example.prompt + example.answer[:-1]):
            node = self.nodes.setdefault((node, token), len(self.tokens))
            if node == len(self.tokens):
                self.tokens.append(token)
                self.positions.append(position)
            path.append(node)
        self.rows[example] = path[-len(example.answer) :]

    def mask(self) -> Tensor:
        """A token attends to its ancestors and itself, so never to another example."""
        visible = torch.eye(len(self.tokens), dtype=torch.bool)
        for (parent, _), node in self.nodes.items():
            if parent >= 0:
                visible[node] |= visible[parent]
        return visible


def _trees(examples: Sequence[Example]) -> Iterator[_Tree]:
    waiting = sorted(set(examples), key=lambda example: example.prompt + example.answer)[::-1]
    while waiting:
        tree = _Tree()
        tree.add(waiting.pop())
        limit = len(tree.tokens) + _PASS_TOKENS
        while waiting and len(tree.tokens) < limit:
            tree.add(waiting.pop())
        yield tree
