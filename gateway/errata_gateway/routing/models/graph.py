"""Writes the pair model, a fine-tuned DeBERTa-v3, as an ONNX graph without torch.

The graph takes `ids` of shape [pairs, tokens], with no padding, and returns `scores`.

It is built by hand because Optimum's export needs torch and transformers, which the gateway does
not install, and this runs wherever the model is downloaded. The router's thresholds also go with
this graph's quantisation, so another quantiser would mean measuring them again.
"""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper
from safetensors.numpy import load

from errata_gateway.routing import data
from errata_gateway.routing.models.pair_model import MAX_TOKENS, REACH

Array = NDArray[Any]

_LAYERS, _HEADS, _HEAD_SIZE, _EPSILON = 12, 6, 64, 1e-7
_WIDTH = _HEADS * _HEAD_SIZE


class _Graph:
    def __init__(self, weights: Mapping[str, Array]) -> None:
        self.weights = weights
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[TensorProto] = []

    def op(self, kind: str, *inputs: str | Array, **attributes: Any) -> str:
        names = [value if isinstance(value, str) else self._constant(value) for value in inputs]
        output = f"value{len(self.nodes)}"
        self.nodes.append(helper.make_node(kind, names, [output], **attributes))
        return output

    def _constant(self, array: Array) -> str:
        self.constants.append(numpy_helper.from_array(array, f"constant{len(self.constants)}"))
        return self.constants[-1].name

    def parameters(self, name: str) -> tuple[Array, Array]:
        return self.weights[f"{name}.weight"], self.weights[f"{name}.bias"]

    def norm(self, x: str, name: str) -> str:
        return self.op("LayerNormalization", x, *self.parameters(name), epsilon=_EPSILON)

    def dense(self, x: str, name: str) -> str:
        """Adds a linear layer in integers. The weights take seven bits, as AVX2 overflows with
        eight."""
        weight, bias = self.parameters(name)
        scales = np.abs(weight).max(axis=1) / 63
        packed = np.rint(weight.T / scales).astype(np.int8, order="C")
        zeros = np.zeros(len(scales), np.int8)
        inputs = x, packed, scales, zeros, bias
        return self.op("DynamicQuantizeMatMul", *inputs, domain="com.microsoft")

    def exact_dense(self, x: str, name: str) -> str:
        """Adds a linear layer in floats, for an input whose outliers would leave integers no
        precision."""
        weight, bias = self.parameters(name)
        return self.op("Add", self.op("MatMul", x, weight.T.copy()), bias)


def _attention(graph: _Graph, x: str, name: str, positions: Array, distances: str) -> str:
    """Adds DeBERTa's attention: content to content, content to position and position to content."""

    def heads(part: str) -> str:
        shape = np.array([0, 0, _HEADS, _HEAD_SIZE])
        split = graph.op("Reshape", graph.dense(x, f"{name}.{part}_proj"), shape)
        return graph.op("Transpose", split, perm=[0, 2, 1, 3])

    def against_positions(content: str, part: str, axis: int) -> str:
        weight, bias = graph.parameters(f"{name}.{part}_proj")
        projected = (positions @ weight.T + bias).reshape(-1, _HEADS, _HEAD_SIZE)
        scores = graph.op("MatMul", content, projected.transpose(1, 2, 0).copy())
        return graph.op(
            "GatherElements", scores if axis == 3 else flip(scores), distances, axis=axis
        )

    def flip(value: str) -> str:
        return graph.op("Transpose", value, perm=[0, 1, 3, 2])

    query, key, value = heads("query"), heads("key"), heads("value")
    scores = graph.op(
        "Sum",
        graph.op("MatMul", query, flip(key)),
        against_positions(query, "key", axis=3),
        against_positions(key, "query", axis=2),
    )
    scaled = graph.op("Mul", scores, np.array((3 * _HEAD_SIZE) ** -0.5, np.float32))
    mixed = graph.op("MatMul", graph.op("Softmax", scaled), value)
    joined = graph.op("Transpose", mixed, perm=[0, 2, 1, 3])
    return graph.op("Reshape", joined, np.array([0, 0, _WIDTH]))


def _positions(graph: _Graph) -> Array:
    """One embedding per distance. Up to REACH, DeBERTa's distances are not bucketed."""
    table = graph.weights["deberta.encoder.rel_embeddings.weight"]
    middle = len(table) // 2
    near = table[middle - REACH : middle + REACH]
    scale, shift = graph.parameters("deberta.encoder.LayerNorm")
    centred = near - near.mean(axis=-1, keepdims=True)
    normed: Array = centred / np.sqrt(near.var(axis=-1, keepdims=True) + _EPSILON) * scale + shift
    return normed


def _distances(graph: _Graph) -> str:
    """For each pair, head and two tokens, the row of `_positions` for their distance."""
    pairs, tokens = graph.op("Shape", "ids", end=1), graph.op("Shape", "ids", start=1)
    square = graph.op("Concat", tokens, tokens, axis=0)
    steps = np.arange(MAX_TOKENS)
    rows = (steps[:, None] - steps + REACH).clip(0, 2 * REACH - 1)
    table = graph.op("Slice", rows, np.array([0, 0]), square)
    return graph.op("Expand", table, graph.op("Concat", pairs, np.array([_HEADS]), square, axis=0))


def _fine_tuned(weights: Mapping[str, Array]) -> dict[str, Array]:
    """The downloaded weights, with Errata's LoRA merged in and its own last layer."""
    tuned = dict(weights)
    delta = {
        name: array.astype(np.float32)
        for name, array in load(data.read("pair-model.safetensors")).items()
    }
    for name, array in delta.items():
        layer, _, part = name.rpartition(".")
        if part == "down":
            tuned[f"{layer}.weight"] = tuned[f"{layer}.weight"] + delta[f"{layer}.up"] @ array
        elif part != "up":
            tuned[name] = array
    return tuned


def write(weights: Mapping[str, Array], path: Path) -> None:
    graph = _Graph(_fine_tuned(weights))
    vocabulary = weights["deberta.embeddings.word_embeddings.weight"]
    # Each row gets its own scale, which need not be kept: the layer norm cancels it.
    scales = np.abs(vocabulary).max(axis=-1, keepdims=True).clip(min=1e-9) / 127
    rows = graph.op("Gather", np.rint(vocabulary / scales).astype(np.int8), "ids")
    x = graph.op("Cast", rows, to=TensorProto.FLOAT)
    x = graph.norm(x, "deberta.embeddings.LayerNorm")
    positions, distances = _positions(graph), _distances(graph)
    for number in range(_LAYERS):
        layer = f"deberta.encoder.layer.{number}"
        attended = _attention(graph, x, f"{layer}.attention.self", positions, distances)
        if number == _LAYERS - 1:  # The scores are read from the first token alone.
            x, attended = (graph.op("Gather", part, np.array(0), axis=1) for part in (x, attended))
        attended = graph.dense(attended, f"{layer}.attention.output.dense")
        x = graph.norm(graph.op("Add", x, attended), f"{layer}.attention.output.LayerNorm")
        inner = graph.op("Gelu", graph.dense(x, f"{layer}.intermediate.dense"))
        inner = graph.exact_dense(inner, f"{layer}.output.dense")
        x = graph.norm(graph.op("Add", x, inner), f"{layer}.output.LayerNorm")
    pooled = graph.op("Gelu", graph.exact_dense(x, "pooler.dense"))
    logits = graph.op("Gemm", pooled, *graph.parameters("classifier"), transB=1)
    graph.nodes.append(helper.make_node("Identity", [logits], ["scores"]))

    inputs = [helper.make_tensor_value_info("ids", TensorProto.INT64, ["pairs", "tokens"])]
    outputs = [helper.make_tensor_value_info("scores", TensorProto.FLOAT, ["pairs", 2])]
    model = helper.make_model(
        helper.make_graph(graph.nodes, "pair-model", inputs, outputs, graph.constants),
        opset_imports=[helper.make_opsetid("", 20), helper.make_opsetid("com.microsoft", 1)],
        ir_version=10,
    )
    # Weights in a file of their own are mapped, so the vocabulary's unused rows take no memory.
    onnx.save_model(model, path, save_as_external_data=True, location=f"{path.name}.data")
