"""The model's blocks as Transformers' own modules, run over trees of tokens.

Transformers' forward pass runs once for each tree with every block skipped. That gives the
embeddings, and what the family passes to each block. The blocks then run one after another over
all the trees, so that only one block's weights are ever needed.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from errata_trainer.fitting import device as hardware
from errata_trainer.fitting.packing import Tree
from errata_trainer.formats.architecture import Architecture
from errata_trainer.formats.weights import Loadable, Weights, place

# Attention that no fused kernel covers holds a score for every pair of a pass's tokens.
_UNFUSED_TOKENS = 1024
# How many times a pass's tokens a recurrent module takes at once, with shared starts repeated.
_UNPACKED = 4
# Mamba's scan gives the same result for any chunk size, and its memory is quadratic in that.
_MAMBA_CHUNK = 32


@dataclass
class Pass:
    """A tree on its way through the blocks."""

    tree: Tree
    stream: Tensor
    calls: list[tuple[tuple[Any, ...], dict[str, Any]]]
    """For each block, the arguments other than the stream that the model calls it with."""
    masks: dict[str, Tensor] = field(default_factory=dict)
    """The attention masks that have been built so far, by type of attention."""


class Blocks:
    """Runs the model's blocks one at a time, and loads a block's weights only while it runs."""

    def __init__(self, directory: Path, architecture: Architecture, device: torch.device) -> None:
        self.device, self.precision = device, hardware.precision(device)
        self._config, self._family = architecture.config, architecture.family
        _match_the_engines(self._config)
        fused = architecture.model_class._supports_sdpa
        fused &= not getattr(self._config, "attn_logit_softcapping", None)
        self.weights = Weights(
            directory,
            architecture,
            dtype=self.precision,
            attn_implementation="sdpa" if fused else "eager",
            experts_implementation="eager",
        )
        self._decoder = self.weights.decoder
        self.layers: Sequence[nn.Module] = list(self._decoder.layers)
        self.loadable = [
            Loadable(layer, self.weights, device, self.precision) for layer in self.layers
        ]
        self._embeddings: dict[nn.Module, Tensor] = {}
        self._load_the_rest()
        # The bytes for one token, in float32: a feed-forward's three products, and a few copies of
        # the stream.
        width = self._config.hidden_size
        inner = getattr(self._config, "intermediate_size", 4 * width)
        self.pass_tokens = hardware.pass_tokens(device, 4 * (3 * inner + 8 * width))
        if not fused:
            self.pass_tokens = min(self.pass_tokens, _UNFUSED_TOKENS)

    def _load_the_rest(self) -> None:
        """Loads the weights outside the blocks.

        They stay on the CPU, and the embeddings in their files.
        """
        for name, module in self._decoder.named_children():
            if name == "layers":
                continue
            _compute_buffers(self._decoder, module)
            for path, tensor in self.weights.of(module).items():
                if isinstance(module, nn.Embedding):
                    self._embeddings[module], module.padding_idx = tensor, None
                else:
                    owner, _, own = path.rpartition(".")
                    place(module.get_submodule(owner), own, tensor.float())

    @torch.no_grad()
    def start(self, tree: Tree) -> Pass:
        """Embeds a tree's tokens, and records the arguments that the model gives each block."""
        started = Pass(tree, torch.empty(0), [])

        def skip(stream: Tensor, *arguments: Any, **options: Any) -> Tensor:
            if not started.calls:
                started.stream = stream.to(self.device)
            started.calls.append((arguments, options))
            return stream

        # Each embedding gets only the rows of this tree's tokens, in float32 and in order. So the
        # input ids below are simply 0, 1, 2 and so on.
        for embedding, table in self._embeddings.items():
            place(embedding, "weight", table[tree.tokens].float())
        with ExitStack() as stack:
            for layer in self.layers:
                stack.enter_context(replaced(layer, skip))
            stack.enter_context(replaced(self._decoder.norm, lambda stream: stream))
            self._decoder(
                input_ids=torch.arange(len(tree.tokens))[None],
                position_ids=torch.tensor([tree.positions]),
                # A mask of four dimensions is taken as it is, so the model builds none of its own.
                attention_mask=torch.zeros(1, 1, 1, 1).expand(1, 1, *[len(tree.tokens)] * 2),
                use_cache=False,
            )
        return started

    @torch.no_grad()
    def advance(self, passes: Sequence[Pass], stop: int) -> None:
        """Runs the passes through all the blocks before the one at index `stop`."""
        for index in range(stop):
            with self.loadable[index].loaded():
                for current in passes:
                    current.stream = self.run(index, current, current.stream)

    def run(self, index: int, current: Pass, stream: Tensor) -> Tensor:
        """Runs one block on a stream, with the mask and the arguments of that pass."""
        layer, (arguments, options) = self.layers[index], current.calls[index]
        options = {name: self._moved(value) for name, value in options.items()}
        with ExitStack() as stack:
            stack.enter_context(self.loadable[index].loaded())
            stack.enter_context(self.autocast())
            if recurrent := self.recurrent(layer):
                unpacked = partial(self._unpacked, recurrent, current.tree)
                stack.enter_context(replaced(recurrent, unpacked))
            else:
                options["attention_mask"] = self._mask(index, current)
            result: Tensor = layer(stream, *map(self._moved, arguments), **options)
        return result

    def recurrent(self, layer: nn.Module) -> nn.Module | None:
        """The module that takes the place of attention in this block, if there is one."""
        return getattr(layer, self._family.recurrent, None) if self._family.recurrent else None

    def autocast(self) -> torch.autocast:
        """Computes products in the hardware's precision, while the stream stays in float32."""
        reduced = self.precision == torch.bfloat16
        return torch.autocast(self.device.type, torch.bfloat16, reduced, cache_enabled=False)

    def _moved(self, value: Any) -> Any:
        if isinstance(value, tuple):
            return tuple(map(self._moved, value))
        return value.to(self.device) if isinstance(value, Tensor) and value.dim() < 4 else value

    def _mask(self, index: int, current: Pass) -> Tensor:
        config = self._config
        window = getattr(config, "sliding_window", None) or 0
        kinds = getattr(config, "layer_types", None)
        kind = kinds[index] if kinds else "sliding_attention" if window else "full_attention"
        if kind not in current.masks:
            visible, positions = current.tree.mask(), torch.tensor(current.tree.positions)
            if kind == "sliding_attention":
                visible &= positions[:, None] - window < positions
            elif kind == "chunked_attention" and config.attention_chunk_size:
                chunks = positions // config.attention_chunk_size
                visible &= chunks[:, None] == chunks
            mask = torch.zeros(visible.shape, dtype=self.precision).masked_fill(
                ~visible, -torch.inf
            )
            current.masks[kind] = mask.to(self.device)[None, None]
        return current.masks[kind]

    def _unpacked(self, module: nn.Module, tree: Tree, hidden_states: Tensor, **_: Any) -> Tensor:
        """Runs a recurrent module on each example's own sequence, because it takes no mask."""
        paths, places = (indices.to(self.device) for indices in tree.sequences())
        sequences = functional.embedding(paths, hidden_states[0])
        parts = sequences.split(max(1, _UNPACKED * self.pass_tokens // paths.shape[1]))
        # Rounding adds up along its state, so only its projections are in reduced precision.
        with ExitStack() as stack:
            stack.enter_context(torch.autocast(self.device.type, enabled=False))
            for linear in module.modules():
                if isinstance(linear, nn.Linear):
                    stack.enter_context(replaced(linear, partial(self._project, linear)))
            mixed = torch.cat([type(module).forward(module, part) for part in parts])
        return functional.embedding(places, mixed.flatten(0, 1))[None]

    def _project(self, linear: nn.Linear, rows: Tensor) -> Tensor:
        with self.autocast():
            return functional.linear(rows, linear.weight, linear.bias).float()


@contextmanager
def replaced(module: nn.Module, forward: Callable[..., Any]) -> Iterator[None]:
    """Have a module run another function for a while. Its hooks still run."""
    module.forward = forward
    try:
        yield
    finally:
        del module.forward


def _compute_buffers(model: Any, top: nn.Module) -> None:
    """Fill in what no checkpoint stores, such as the rotary frequencies."""
    for module in top.modules():
        if names := module._non_persistent_buffers_set:
            for name in names:
                place(module, name, torch.empty_like(getattr(module, name), device="cpu"))
            model._init_weights(module)


def _match_the_engines(config: Any) -> None:
    """Adjusts a configuration to compute what the engines do, and to bound Mamba's memory."""
    rope = config.rope_parameters or {}
    if rope.get("rope_type") == "longrope":
        # Transformers picks these by the length of the text. The engines pick them by their context
        # size, and so take the long ones unless that is 4,096 or less.
        rope["short_factor"] = rope["long_factor"]
    if hasattr(config, "mamba_chunk_size"):
        config.mamba_chunk_size = _MAMBA_CHUNK
