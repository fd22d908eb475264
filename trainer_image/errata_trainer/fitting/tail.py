"""The end of the model: from the output of the adapted projection, the site, to the logits.

Nothing after the site looks at another position, so an update runs on the labelled rows alone. In
most families the site's output is simply added to the residual stream, and no block runs again.
In the others a norm, a gate or experts come after it. There the last block runs once more, with
attention and the site's own module replaced by what they gave the first time.
"""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import torch
from torch import Tensor, nn

from errata.resources.reasons import Reason
from errata_trainer.checkpoint import NotRepairable
from errata_trainer.fitting.blocks import Blocks, Pass, replaced
from errata_trainer.formats.architecture import Architecture
from errata_trainer.formats.weights import place

# How many rows of the head are converted together, if it is stored in another precision.
_HEAD_ROWS = 4096


@dataclass(frozen=True)
class Activations:
    """One row for each token of a target, taken at the position that predicts it."""

    inputs: Tensor
    """What the site reads."""
    outputs: Tensor
    """What an adapter adds to: the site's output, with the rest of the stream if that is added."""
    context: Tensor
    """What else the last block needs in order to run again. It has no columns if it never does."""

    def __getitem__(self, rows: slice | list[int] | Tensor) -> "Activations":
        return Activations(*(part[rows] for part in vars(self).values()))

    def split(self, sizes: int | list[int]) -> list["Activations"]:
        parts = (part.split(sizes) for part in vars(self).values())
        return [Activations(*rows) for rows in zip(*parts, strict=True)]

    @classmethod
    def join(cls, parts: Sequence["Activations"]) -> "Activations":
        columns = zip(*(vars(part).values() for part in parts), strict=True)
        return cls(*map(torch.cat, columns))


class Tail:
    """Reads the activations at the site, and computes the logits for a changed output of it."""

    def __init__(self, blocks: Blocks, architecture: Architecture) -> None:
        self._blocks, config = blocks, architecture.config
        self._layer: Any = blocks.layers[-1]
        self._additive = architecture.family.additive
        self._residual_scale: float = getattr(config, "residual_multiplier", 1.0)
        self._logit_scale: float = 1 / getattr(config, "logits_scaling", 1.0)
        self._cap: float | None = getattr(config, "final_logit_softcapping", None)

        modules = dict(self._layer.named_modules())
        path = next((site for site in architecture.family.sites if site in modules), None)
        if path is None:
            message = f"The last block of this {architecture.name} has no projection to adapt."
            raise NotRepairable(Reason.UNSUPPORTED_VARIANT, message)
        self.site: nn.Linear = modules[path]
        self._owner: nn.Module = modules[path.rpartition(".")[0]]
        self._mixer: nn.Module = blocks.recurrent(self._layer) or modules["self_attn"]

        self.head = blocks.weights.head().to(blocks.device)
        self._norm = blocks.weights.decoder.norm
        place(self._norm, "weight", self._norm.weight.to(blocks.device))
        # Some families store their gains less 1. A row of ones shows them as they act.
        self._gains = self._norm(self.head.new_ones(config.hidden_size, dtype=torch.float32))

    @torch.no_grad()
    def read(self, current: Pass, nodes: list[int]) -> Activations:
        """Run a pass through the last block, and keep the rows of these nodes."""
        seen: dict[nn.Module, tuple[Any, Any]] = {}

        def keep(module: nn.Module, given: Any, result: Any) -> None:
            seen[module] = given, result[0] if isinstance(result, tuple) else result

        def rows(tensor: Tensor) -> Tensor:
            return tensor.to(self._blocks.device).reshape(-1, tensor.shape[-1])[nodes].float()

        with self.site.register_forward_hook(keep), self._mixer.register_forward_hook(keep):
            stream = self._blocks.run(-1, current, current.stream)
        (inputs,), outputs = seen[self.site]
        if self._additive:
            outputs = rows(stream) / self._residual_scale
            return Activations(rows(inputs), outputs, outputs.new_empty(len(nodes), 0))
        # Gemma 4 gives each block a further input for each token.
        further = [argument for argument in current.calls[-1][0] if argument is not None]
        context = [current.stream, seen[self._mixer][1], *further]
        return Activations(rows(inputs), rows(outputs), torch.cat([*map(rows, context)], dim=1))

    def stream(self, outputs: Tensor, context: Tensor) -> Tensor:
        """Returns the residual stream just before the final norm, given the site's outputs."""
        if self._additive:
            return outputs * self._residual_scale
        width = outputs.shape[1]
        entering, mixed, further = context[None].tensor_split([width, 2 * width], dim=2)
        with ExitStack() as stack:
            for module, result in {self._mixer: mixed, self._owner: outputs[None]}.items():
                stack.enter_context(replaced(module, self._returning(module, result)))
            stack.enter_context(self._blocks.autocast())
            arguments = [entering, further] if further.numel() else [entering]
            stream: Tensor = self._resident(*arguments, position_embeddings=None)
        return stream[0]

    @cached_property
    def _resident(self) -> Any:
        """The last block, which from now on stays on the device."""
        self._blocks.loadable[-1].load()
        return self._layer

    def _returning(self, module: nn.Module, result: Tensor) -> Any:
        if module is getattr(self._layer, "self_attn", None):
            return lambda *_, **__: (result, None)
        return lambda hidden_states, *_, **__: result.view(hidden_states.shape)

    def logits(self, stream: Tensor, tokens: Tensor | None = None) -> Tensor:
        """Returns the logits of the whole vocabulary, or those of these tokens alone in float32."""
        normalised, precision = self._norm(stream), self._blocks.precision
        if tokens is not None:
            logits: Tensor = normalised @ self.head[tokens].float().T
        else:
            normalised = normalised.to(precision)
            parts = [self.head] if self.head.dtype == precision else self.head.split(_HEAD_ROWS)
            products = [normalised @ rows.to(precision).T for rows in parts]
            logits = (products[0] if len(parts) == 1 else torch.cat(products, dim=1)).float()
        if self._logit_scale != 1:
            logits = logits * self._logit_scale
        return self._cap * torch.tanh(logits / self._cap) if self._cap else logits

    def directions(self, rows: Activations, tokens: Tensor) -> Tensor:
        """For each token of each row, the push on the site's output that raises its logit.

        The final norm's divisor is left out.
        """
        directions: Tensor = self.head[tokens].float() * (self._gains * self._logit_scale)
        if self._additive:
            return directions * self._residual_scale
        with torch.enable_grad():
            outputs = rows.outputs.detach().requires_grad_()
            stream = self.stream(outputs, rows.context)
            pulled = [
                torch.autograd.grad(stream, outputs, direction, retain_graph=True)[0]
                for direction in directions.unbind(dim=1)
            ]
        return torch.stack(pulled, dim=1)
