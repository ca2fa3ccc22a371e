"""Collects the nodes and the constants of an ONNX graph."""

from collections.abc import Collection
from typing import Any, NamedTuple

import numpy as np

from netconv.formats.onnx.proto import make_node, proto
from netconv.model.tensor import Array, Tensor


class Weight(NamedTuple):
    tensor: Tensor
    dtype: np.dtype[Any]


class Graph:
    def __init__(self, precision: str, opset: int) -> None:
        self.dtype = np.dtype("<f2" if precision == "fp16" else "<f4")
        self.opset = opset
        self.nodes: dict[str, proto.NodeProto] = {}
        self.weights: dict[str, Weight] = {}

    def node(self, kind: str, inputs: list[str], name: str, **attributes: Any) -> str:
        """A shared layer asks for the same node several times, and gets it once."""
        node = make_node(kind, inputs, name, **attributes)
        first = self.nodes.setdefault(name, node)
        assert first is node or first == node, name
        return name

    def constant(self, name: str, values: Array) -> str:
        self.weights[name] = Weight(Tensor.of(name, values), values.dtype)
        return name

    def number(self, value: float) -> str:
        return self.constant(f"constant_{value:.9g}", np.array([value], self.dtype))

    def integers(self, values: list[int]) -> str:
        return self.constant("integers_" + "_".join(map(str, values)), np.array(values, "<i8"))

    def nodes_for(self, outputs: Collection[str]) -> list[proto.NodeProto]:
        """In order, and without those that nothing reads."""
        needed = set(outputs)
        for name, node in reversed(self.nodes.items()):
            if name in needed:
                needed.update(node.input)
        return [node for name, node in self.nodes.items() if name in needed]

    def shorten_names(self, outputs: Collection[str]) -> None:
        """Names are most of a node's bytes, so this numbers all but the ends and the layers' weights."""
        nodes = self.nodes_for(outputs)
        shared = [name for name in self.weights if name.startswith(("integers_", "constant_"))]
        inner = [node.name for node in nodes if node.name not in outputs]
        numbers = {name: f"{index:x}" for index, name in enumerate([*shared, *inner])}
        for node in nodes:
            node.input[:] = [numbers.get(name, name) for name in node.input]
            if node.name in numbers:
                node.output[0] = numbers[node.name]
                node.ClearField("name")
        self.nodes = {node.output[0]: node for node in nodes}
        self.weights = {numbers.get(name, name): weight for name, weight in self.weights.items()}
