"""Turn a published BERT checkpoint into an 8-bit ONNX model, without torch.

The checkpoint (safetensors) is the one form that every mirror of a model has, and holds no code.
The graph takes one text at a time: with no padding, a score cannot depend on what shares its batch.
"""

from __future__ import annotations

import json
import os
from typing import Any

import numpy
from onnx import TensorProto, helper, numpy_helper
from safetensors.numpy import load_file

_RUNTIME_OPERATORS = "com.microsoft"
# Seven bits: processors without VNNI overflow when they multiply by full 8-bit weights.
_LARGEST_WEIGHT = 63


def to_onnx(checkpoint_folder: str) -> bytes:
    """A model whose output is a classifier's logit, else the mean of the token vectors."""
    with open(os.path.join(checkpoint_folder, "config.json"), "rb") as file:
        settings = json.load(file)
    weights = load_file(os.path.join(checkpoint_folder, "model.safetensors"))
    graph = _Graph({name.removeprefix("bert."): value for name, value in weights.items()}, settings)
    hidden = graph.embed()
    for layer in range(settings["num_hidden_layers"]):
        hidden = graph.encode(hidden, f"encoder.layer.{layer}")
    if "classifier.weight" in weights:
        first_token = graph.add("Gather", hidden, graph.constant(numpy.array(0)), axis=1)
        output = graph.linear(graph.add("Tanh", graph.linear(first_token, "pooler.dense")), "classifier")
    else:
        output = graph.add("ReduceMean", hidden, axes=[1], keepdims=0)
    return graph.serialise(output)


class _Graph:
    def __init__(self, weights: dict[str, Any], settings: dict[str, Any]) -> None:
        self._weights, self._settings = weights, settings
        self._nodes: list[Any] = []
        self._constants: list[Any] = []

    def add(self, operator: str, *inputs: str, **attributes: Any) -> str:
        name = f"node{len(self._nodes)}"
        self._nodes.append(helper.make_node(operator, inputs, [name], **attributes))
        return name

    def constant(self, value: Any) -> str:
        name = f"constant{len(self._constants)}"
        self._constants.append(numpy_helper.from_array(value, name))
        return name

    def embed(self) -> str:
        def look_up(table: str, indexes: str) -> str:
            half = self.constant(self._weights[f"embeddings.{table}_embeddings.weight"].astype(numpy.float16))
            return self.add("Cast", self.add("Gather", half, indexes), to=TensorProto.FLOAT)

        tokens = self.add("Add", look_up("word", "ids"), look_up("token_type", "types"))
        return self._add_and_normalise(tokens, look_up("position", "positions"), "embeddings")

    def encode(self, hidden: str, layer: str) -> str:
        parts = (self.linear(hidden, f"{layer}.attention.self.{part}") for part in ("query", "key", "value"))
        heads = self._settings["num_attention_heads"]
        attended = self.add("MultiHeadAttention", *parts, num_heads=heads, domain=_RUNTIME_OPERATORS)
        attended = self.linear(attended, f"{layer}.attention.output.dense")
        hidden = self._add_and_normalise(attended, hidden, f"{layer}.attention.output")
        inner = self.add(
            "Gelu", self.linear(hidden, f"{layer}.intermediate.dense"), domain=_RUNTIME_OPERATORS
        )
        return self._add_and_normalise(self.linear(inner, f"{layer}.output.dense"), hidden, f"{layer}.output")

    def linear(self, value: str, name: str) -> str:
        weight = self._weights[f"{name}.weight"].T
        scale = numpy.maximum(numpy.abs(weight).max(axis=0), 1e-9) / _LARGEST_WEIGHT
        return self.add(
            "DynamicQuantizeMatMul",
            value,
            self.constant(numpy.round(weight / scale).astype(numpy.int8)),
            self.constant(scale.astype(numpy.float32)),
            "",
            self.constant(self._weights[f"{name}.bias"]),
            domain=_RUNTIME_OPERATORS,
        )

    def serialise(self, output: str) -> bytes:
        self._nodes.append(helper.make_node("Identity", [output], ["output"]))
        inputs = [
            helper.make_tensor_value_info(name, TensorProto.INT64, [1, "tokens"])
            for name in ("ids", "types", "positions")
        ]
        result = helper.make_tensor_value_info("output", TensorProto.FLOAT, None)
        graph = helper.make_graph(self._nodes, "bert", inputs, [result], self._constants)
        operators = [helper.make_opsetid("", 17), helper.make_opsetid(_RUNTIME_OPERATORS, 1)]
        return bytes(helper.make_model(graph, opset_imports=operators, ir_version=8).SerializeToString())

    def _add_and_normalise(self, one: str, other: str, name: str) -> str:
        scale, shift = (
            self.constant(self._weights[f"{name}.LayerNorm.{part}"]) for part in ("weight", "bias")
        )
        epsilon = self._settings["layer_norm_eps"]
        return self.add(
            "SkipLayerNormalization", one, other, scale, shift, epsilon=epsilon, domain=_RUNTIME_OPERATORS
        )
