"""Collects the nodes and the constants of an ONNX graph."""

from collections.abc import Collection
from typing import Any, NamedTuple

import numpy as np

from netconv.formats.onnx.proto import proto
from netconv.model.tensor import Array, Tensor

_FIRST_OPSET_WITH_AXES_AS_INPUT = 18  # ReduceSum takes them so from opset 13 on.


class Weight(NamedTuple):
    tensor: Tensor
    dtype: np.dtype[Any]


class Graph:
    def __init__(self, precision: str, opset: int) -> None:
        self.dtype = np.dtype("<f2" if precision == "fp16" else "<f4")
        self.opset = opset
        self.nodes: dict[str, proto.NodeProto] = {}
        self.weights: dict[str, Weight] = {}

    def node(self, kind: str, inputs: list[str], name: str, **attributes: float | str | list[int]) -> str:
        """The one output has the node's name. A shared layer may ask for a node again, and gets it once."""
        node = proto.NodeProto(op_type=kind, name=name, input=inputs, output=[name])
        for key, value in attributes.items():
            if isinstance(value, list):
                node.attribute.add(name=key, type=proto.AttributeProto.INTS, ints=value)
            elif isinstance(value, str):
                node.attribute.add(name=key, type=proto.AttributeProto.STRING, s=value.encode())
            elif isinstance(value, int):
                node.attribute.add(name=key, type=proto.AttributeProto.INT, i=value)
            else:
                node.attribute.add(name=key, type=proto.AttributeProto.FLOAT, f=value)
        first = self.nodes.setdefault(name, node)
        assert first is node or first == node, name
        return name

    def reduce(self, kind: str, x: str, axes: list[int], name: str, **attributes: int) -> str:
        if kind == "Sum" or self.opset >= _FIRST_OPSET_WITH_AXES_AS_INPUT:
            return self.node(f"Reduce{kind}", [x, self.integers(axes)], name, **attributes)
        return self.node(f"Reduce{kind}", [x], name, axes=axes, **attributes)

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
