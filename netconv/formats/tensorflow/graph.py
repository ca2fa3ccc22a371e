"""Freezes a TensorFlow model into the graph that coremltools and tf2onnx are given.

Doing this on the graph rather than on Keras layers serves changed models and SavedModels alike.
"""

from typing import Any

import numpy as np
import tensorflow as tf
from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2

from netconv.formats.tensorflow.model import TensorFlowModel, trace
from netconv.model.contract import CONTRACT
from netconv.model.layers import SELU_ALPHA, SELU_SCALE
from netconv.support import progress

Node = Any

_FLOAT = tf.float32.as_datatype_enum
_NARROW = (tf.float16.as_datatype_enum, tf.bfloat16.as_datatype_enum)


def export_graph(model: TensorFlowModel, batch: int | None, softmax: bool) -> tuple[Any, list[str]]:
    """A float32 graph whose input and outputs are nodes with the contract's names, and the outputs' names."""
    progress.report("freezing the graph")
    names = list(model.outputs)

    def call(input_planes: Any) -> list[Any]:
        outputs = model.function(**{CONTRACT.planes: input_planes})
        if softmax and model.has_wdl:
            outputs[CONTRACT.value] = tf.nn.softmax(outputs[CONTRACT.value])
        return [outputs[name] for name in names]

    frozen = convert_variables_to_constants_v2(trace(call, batch), aggressive_inlining=True)
    editor = _Editor(frozen.graph.as_graph_def(add_shapes=True))
    editor.widen()
    editor.skip_identities()
    for node in list(editor.graph.node):
        editor.rewrite(node)
    for name, output in zip(names, frozen.outputs, strict=True):
        editor.add("Identity", name, editor.source(output.name))
    return tf.compat.v1.graph_util.extract_sub_graph(editor.graph, names), names


class _Editor:
    def __init__(self, graph: Any) -> None:
        self.graph = graph
        self.nodes = {node.name: node for node in graph.node}

    def widen(self) -> None:
        """Undoes mixed precision: each converter narrows the graph itself, without casts in between."""
        for node in self.graph.node:
            if node.op == "Const" and node.attr["dtype"].type in _NARROW:
                values = tf.make_ndarray(node.attr["value"].tensor).astype(np.float32)
                node.attr["value"].tensor.CopyFrom(tf.make_tensor_proto(values))
            for attribute in node.attr.values():
                if attribute.type in _NARROW:
                    attribute.type = _FLOAT

    def skip_identities(self) -> None:
        for node in self.graph.node:
            node.input[:] = [self.source(name) for name in node.input if not name.startswith("^")]

    def source(self, tensor: str) -> str:
        """The tensor that this one is a mere copy of."""
        tensor = tensor.removesuffix(":0")
        name, _, index = tensor.partition(":")
        node = self.nodes[name]
        is_idle_cast = node.op == "Cast" and node.attr["SrcT"].type == node.attr["DstT"].type
        if is_idle_cast or node.op in ("Identity", "IdentityN", "StopGradient"):
            return self.source(node.input[int(index or 0)])
        return tensor

    def rewrite(self, node: Node) -> None:
        if node.op == "Mul":
            self._mish(node)
        elif node.op == "Selu":
            self._selu(node)
        elif node.op == "Erfc":  # in GELU; neither converter knows it
            erf = self.add("Erf", f"{node.name}/erf", node.input[0])
            self._become(node, "Sub", self._constant(f"{node.name}/one", 1.0), erf)
        elif node.op == "Reshape":
            self._constant_shape(node)
        elif node.op == "Einsum":
            self._einsum(node)

    def _mish(self, node: Node) -> None:
        """`x * tanh(softplus(x))` becomes `x / (1 + 2 / (e * (e + 2)))`, as in a direct conversion."""
        for x, other in (node.input, reversed(node.input)):
            if self._input_of(self._input_of(other, "Tanh"), "Softplus") == x:
                name = node.name
                e, two = self.add("Exp", f"{name}/exp", x), self._constant(f"{name}/two", 2.0)
                product = self.add(
                    "Mul", f"{name}/product", e, self.add("AddV2", f"{name}/exp_plus_2", e, two)
                )
                ratio = self.add("RealDiv", f"{name}/ratio", two, product)
                divisor = self.add("AddV2", f"{name}/divisor", ratio, self._constant(f"{name}/one", 1.0))
                self._become(node, "RealDiv", x, divisor)
                return

    def _selu(self, node: Node) -> None:
        name, x = node.name, node.input[0]
        positive = self.add("Relu", f"{name}/positive", x)
        e = self.add("Exp", f"{name}/exp", self.add("Sub", f"{name}/negative", x, positive))
        tail = self.add("Sub", f"{name}/exp_minus_1", e, self._constant(f"{name}/one", 1.0))
        tail = self.add("Mul", f"{name}/tail", tail, self._constant(f"{name}/alpha", SELU_ALPHA))
        elu = self.add("AddV2", f"{name}/elu", positive, tail)
        self._become(node, "Mul", elu, self._constant(f"{name}/scale", SELU_SCALE))

    def _constant_shape(self, node: Node) -> None:
        """Keras computes each shape from the batch size, which would take a graph off the Neural Engine."""
        shapes = node.attr["_output_shapes"].list.shape
        if shapes and not shapes[0].unknown_rank:
            sizes = [dimension.size for dimension in shapes[0].dim]
            if sizes.count(-1) <= 1:
                node.input[1] = self._constant(f"{node.name}/constant_shape", np.array(sizes, np.int32))
                node.attr["Tshape"].type = tf.int32.as_datatype_enum

    def _einsum(self, node: Node) -> None:
        """Replaces netconv's two einsums with plain operations, which the converters translate better."""
        plain = {b"bsc,sc->bsc": "Mul", b"bsc,c->bsc": "Mul"}
        plain |= dict.fromkeys([b"bsc,cd->bsd", b"bhsi,hio->bhso"], "BatchMatMulV2")
        if kind := plain.get(node.attr["equation"].s):
            self._become(node, kind, *node.input)

    def _input_of(self, tensor: str, kind: str) -> str:
        node = self.nodes.get(tensor)
        return str(node.input[0]) if node and node.op == kind else ""

    def add(self, kind: str, name: str, *inputs: str) -> str:
        self._become(self.graph.node.add(name=name), kind, *inputs)
        return name

    def _become(self, node: Node, kind: str, *inputs: str) -> None:
        node.op, node.input[:] = kind, inputs
        node.ClearField("attr")
        node.attr["T"].type = _FLOAT

    def _constant(self, name: str, value: Any) -> str:
        node = self.graph.node.add(name=name, op="Const")
        node.attr["value"].tensor.CopyFrom(tf.make_tensor_proto(value))
        node.attr["dtype"].type = node.attr["value"].tensor.dtype
        return name
