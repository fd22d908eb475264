"""The model's blocks as Transformers' modules, for gradients. Those below the cut run only once."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils import parametrize
from torch.utils.checkpoint import checkpoint
from transformers import AutoModelForCausalLM

from errata_trainer.fitting.network import Network
from errata_trainer.fitting.packing import Tree, trees
from errata_trainer.tokens.chat import Example

# A longer or wider pass runs each block a second time, instead of keeping all of them, with their
# converted weights, for the gradient.
_KEPT_TOKENS, _KEPT_WIDTH = 1024, 1024


@dataclass(frozen=True)
class Cut:
    """Some examples, as far as the blocks that are trained."""

    examples: list[Example]
    tree: Tree
    block: int
    stream: Tensor
    """What that block reads. It waits on the CPU."""


class Blocks:
    """They share the network's weights."""

    def __init__(self, network: Network) -> None:
        with torch.device("meta"):
            model: Any = AutoModelForCausalLM.from_config(  # type: ignore[no-untyped-call]
                network.architecture.config, attn_implementation="sdpa"
            )
        model.load_state_dict(network.weights, strict=False, assign=True)
        self.model, self.layers = model.requires_grad_(False).eval(), model.model.layers
        self._network = network
        for layer in self.layers.modules():
            if isinstance(layer, nn.Linear):
                for name, _ in list(layer.named_parameters()):
                    convert = _Convert(network.precision)
                    parametrize.register_parametrization(layer, name, convert, unsafe=True)

    @torch.no_grad()
    def cut(self, examples: Sequence[Example], blocks: int) -> list[Cut]:
        """Run all but that many blocks."""
        cuts, block = [], max(0, len(self.layers) - blocks)
        for tree in trees(examples, self._network.pass_tokens):
            stream = self._network.embed(tree.tokens)[None]
            stream = self._through(self.layers[:block], tree, stream)
            cuts.append(Cut([e for e in examples if e in tree.rows], tree, block, stream.cpu()))
        return cuts

    def finish(self, cut: Cut) -> Tensor:
        """Run the other blocks. The residual stream, with a row for each token of a target."""
        device = self._network.device
        stream = self._through(self.layers[cut.block :], cut.tree, cut.stream.to(device))
        rows = [row for example in cut.examples for row in cut.tree.rows[example]]
        # Not by indexing, whose gradient sums shared rows in a different order each time.
        return functional.embedding(torch.tensor(rows, device=device), stream[0])

    def _through(self, blocks: Sequence[nn.Module], tree: Tree, stream: Tensor) -> Tensor:
        device, precision = self._network.device, self._network.precision
        angles = self._network.angles(tree.positions).repeat(1, 1, 2)
        context: dict[str, Any] = {
            "position_embeddings": (angles.cos(), angles.sin()),
            "attention_mask": tree.mask().to(device)[None, None],
        }
        large = len(tree.tokens) > _KEPT_TOKENS or stream.shape[-1] > _KEPT_WIDTH
        with torch.autocast(device.type, torch.bfloat16, enabled=precision == torch.bfloat16):
            for block in blocks:
                if torch.is_grad_enabled() and large:
                    stream = checkpoint(block, stream, use_reentrant=False, **context)
                else:
                    stream = block(stream, **context)
        return stream


class _Convert(nn.Module):
    def __init__(self, precision: torch.dtype) -> None:
        super().__init__()
        self._precision = precision

    def forward(self, weight: Tensor) -> Tensor:
        return weight.to(self._precision)
