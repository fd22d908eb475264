"""The frozen model, run straight from its mapped files, and only as far as a result is needed.

The targeted recipe adapts the last block's `down_proj`. Nothing after that projection looks at
another position, so an update never runs a block again, and that block runs on labelled rows alone.
The listed architectures differ only in biases, norms on Q and K, and the rotary frequencies.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import torch
from safetensors.torch import load_file
from torch import Tensor
from torch.nn import functional

from errata_trainer.checkpoint import weight_files
from errata_trainer.fitting import device as hardware
from errata_trainer.fitting.packing import Tree, trees
from errata_trainer.formats.architecture import HEAD, Architecture
from errata_trainer.tokens.chat import Example

# How many rows are scored against the whole vocabulary together.
ROWS_AT_ONCE = 128
# Each pass reads every weight, so that fewer and larger ones are quicker.
_REPLIES_AT_ONCE = 50
_EMBEDDING, _NORM = "model.embed_tokens.weight", "model.norm"

# By block: the keys and the values of the nodes that have run.
_Cache = dict[int, tuple[Tensor, Tensor]]


@dataclass(frozen=True)
class Activations:
    """One row for each token of a target, taken at the position that predicts it."""

    inputs: Tensor
    """What the adapted projection reads."""
    outputs: Tensor
    """The residual stream that it has added to, just before the final norm."""

    def __getitem__(self, rows: slice | list[int] | Tensor) -> "Activations":
        return Activations(self.inputs[rows], self.outputs[rows])

    @classmethod
    def join(cls, parts: Sequence["Activations"]) -> "Activations":
        return cls(torch.cat([p.inputs for p in parts]), torch.cat([p.outputs for p in parts]))


class Network:
    def __init__(self, directory: Path, device: torch.device) -> None:
        self.device, self.precision = device, hardware.precision(device)
        self.architecture = architecture = Architecture(directory)
        self._config = config = architecture.config
        # Weights stay as they are stored. One of another precision is converted while it is used.
        self.weights: dict[str, Tensor] = {}
        for name in weight_files(directory):
            self.weights |= load_file(directory / name, str(device))
        self._frequencies = architecture.frequencies().to(device)
        self.module = f"model.layers.{config.num_hidden_layers - 1}.mlp.down_proj"
        self.head = self.weights.get(HEAD, self.weights[_EMBEDDING])
        self.gains = self.weights[f"{_NORM}.weight"].float()
        # In float32: the feed-forward's three products, and a few copies of the stream.
        self.pass_tokens = hardware.pass_tokens(
            device, 4 * (3 * config.intermediate_size + 8 * config.hidden_size)
        )

    def normalise(self, outputs: Tensor) -> Tensor:
        return self._norm(_NORM, outputs)

    def embed(self, tokens: list[int]) -> Tensor:
        return self.weights[_EMBEDDING][torch.tensor(tokens, device=self.device)].float()

    def angles(self, positions: list[int]) -> Tensor:
        return torch.tensor(positions, device=self.device)[:, None] * self._frequencies

    def directions(self, tokens: Tensor) -> Tensor:
        """For each token, the direction of the residual stream that raises its logit."""
        return self.head[tokens].float() * self.gains

    def logits(self, outputs: Tensor) -> Tensor:
        normalised = self.normalise(outputs).to(self.precision)
        if self.head.dtype == self.precision:
            return (normalised @ self.head.T).float()
        parts = [normalised @ rows.to(self.precision).T for rows in self.head.split(4096)]
        return torch.cat(parts, dim=1).float()

    def labels(self, examples: Sequence[Example]) -> tuple[Tensor, Tensor]:
        """For each row, the token that is due, and whether it belongs to a final answer."""
        targets = [token for example in examples for token in example.target]
        answering = [i >= len(each.thought) for each in examples for i in range(len(each.target))]
        return torch.tensor(targets).to(self.device), torch.tensor(answering).to(self.device)

    def read(self, examples: Sequence[Example]) -> Activations:
        """The rows of the first example's target, then those of the second, and so on."""
        found = self.read_each(examples)
        return Activations.join([found[example] for example in examples])

    def read_each(self, examples: Sequence[Example]) -> dict[Example, Activations]:
        found = {}
        for tree in trees(examples, self.pass_tokens):
            seen, start = self._run(tree, [row for own in tree.rows.values() for row in own]), 0
            for example, own in tree.rows.items():
                found[example] = seen[start : (start := start + len(own))]
        return found

    def write(
        self, prompts: Sequence[Sequence[int]], choose: Callable[[list[int], int], int | None]
    ) -> Iterator[Activations]:
        """Generate a reply to each prompt, and give its rows.

        Given a reply so far and the likeliest next token, `choose` gives the next or ends it.
        """
        for start in range(0, len(prompts), _REPLIES_AT_ONCE):
            tree = Tree()
            cache: _Cache = {}
            tips = dict(enumerate(tree.walk(p)[-1] for p in prompts[start:][:_REPLIES_AT_ONCE]))
            replies: list[list[int]] = [[] for _ in tips]
            rows: list[list[Activations]] = [[] for _ in tips]
            while tips:
                seen = self._run(tree, list(tips.values()), cache)
                likeliest = self.logits(seen.outputs).argmax(dim=1).tolist()
                for row, (index, best) in enumerate(zip(list(tips), likeliest, strict=True)):
                    tip = tips.pop(index)
                    rows[index].append(seen[row : row + 1])
                    if (token := choose(replies[index], best)) is not None:
                        replies[index].append(token)
                        tips[index] = tree.walk([token], tip)[0]
            yield from map(Activations.join, rows)

    def _run(self, tree: Tree, nodes: list[int], cache: _Cache | None = None) -> Activations:
        """The rows of these nodes. Only the nodes that the cache does not hold yet are run."""
        known = cache[0][0].shape[2] if cache else 0
        stream, angles = self.embed(tree.tokens[known:]), self.angles(tree.positions[known:])
        turns = angles.cos()[:, None], angles.sin()[:, None]
        mask = torch.where(tree.mask(known).to(self.device), 0.0, -torch.inf).to(self.precision)
        last = self._config.num_hidden_layers - 1
        for block in range(last + 1):
            name = f"model.layers.{block}"
            normalised = self._norm(f"{name}.input_layernorm", stream).to(self.precision)
            keys = self._heads(f"{name}.self_attn.k", normalised, turns)
            values = self._heads(f"{name}.self_attn.v", normalised)
            if cache is not None:
                if known:
                    keys = torch.cat([cache[block][0], keys], dim=2)
                    values = torch.cat([cache[block][1], values], dim=2)
                cache[block] = keys, values
            if block == last:
                rows = torch.tensor(nodes, device=self.device) - known
                stream, normalised, mask = stream[rows], normalised[rows], mask[rows]
                turns = turns[0][rows], turns[1][rows]
            queries = self._heads(f"{name}.self_attn.q", normalised, turns)
            attended = _attend(queries, keys, values, mask)
            stream += self._linear(f"{name}.self_attn.o_proj", attended)
            normalised = self._norm(f"{name}.post_attention_layernorm", stream).to(self.precision)
            inputs = functional.silu(self._linear(f"{name}.mlp.gate_proj", normalised))
            inputs *= self._linear(f"{name}.mlp.up_proj", normalised)
            stream += self._linear(f"{name}.mlp.down_proj", inputs)
        return Activations(inputs.float(), stream)

    def _heads(self, name: str, rows: Tensor, turns: tuple[Tensor, Tensor] | None = None) -> Tensor:
        """Queries, keys or values, as attention takes them: one batch, by head and then by row."""
        heads = self._linear(f"{name}_proj", rows).view(len(rows), -1, self.architecture.head_size)
        if f"{name}_norm.weight" in self.weights:
            heads = self._norm(f"{name}_norm", heads.float())
        if turns:
            (cos, sin), (first, second) = turns, heads.float().chunk(2, dim=2)
            heads = torch.cat([first * cos - second * sin, second * cos + first * sin], dim=2)
        return heads.to(self.precision).transpose(0, 1)[None]

    def _linear(self, name: str, rows: Tensor) -> Tensor:
        weight, bias = self.weights[f"{name}.weight"], self.weights.get(f"{name}.bias")
        product = functional.linear(rows, weight.to(self.precision))
        return product if bias is None else (product + bias.float()).to(self.precision)

    def _norm(self, name: str, rows: Tensor) -> Tensor:
        gains = self.weights[f"{name}.weight"].float()
        return functional.rms_norm(rows, gains.shape, gains, self._config.rms_norm_eps)


def _attend(queries: Tensor, keys: Tensor, values: Tensor, mask: Tensor) -> Tensor:
    """One row for each query, with its heads side by side."""
    if not queries.is_cpu:
        # CUDA's fused kernels take a mask or shared heads, and not both. The kernel that is left
        # holds every score at once: gigabytes for a whole pass.
        keys, values = (
            each.repeat_interleave(queries.shape[1] // each.shape[1], dim=1)
            for each in (keys, values)
        )
    shared = keys.shape[1] != queries.shape[1]
    heads = functional.scaled_dot_product_attention(queries, keys, values, mask, enable_gqa=shared)
    return heads[0].transpose(0, 1).flatten(1)
