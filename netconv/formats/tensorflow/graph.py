"""Freezes a TensorFlow model into the graph that coremltools and tf2onnx are given.

Doing this on the graph rather than on Keras layers serves changed models and SavedModels alike.
"""

from functools import partial
from typing import Any

import numpy as np
import tensorflow as tf
from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2

from netconv.formats.tensorflow.model import TensorFlowModel, trace
from netconv.model.activations import spell_out
from netconv.model.contract import CONTRACT
from netconv.model.layers import Activation
from netconv.support import progress

Node = Any

_FLOAT = tf.float32.as_datatype_enum
_NARROW = (tf.float16.as_datatype_enum, tf.bfloat16.as_datatype_enum)
# The converters translate plain operations better than netconv's einsums.
_PLAIN_EINSUMS = {b"bsc,sc->bsc": "Mul", b"bsc,c->bsc": "Mul"}
_PLAIN_EINSUMS |= dict.fromkeys([b"bsc,cd->bsd", b"bhsi,hio->bhso"], "BatchMatMulV2")


def export_graph(
    model: TensorFlowModel, batch: int | None, softmax: bool, splits_logits: bool = False
) -> tuple[Any, list[str]]:
    """Returns a float32 graph whose input and outputs have the contract's names, and the outputs' names."""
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
        if splits_logits and node.op == "Softmax":
            editor.split_logits(node)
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
        """Finds the tensor that this one is a mere copy of."""
        tensor = tensor.removesuffix(":0")
        name, _, index = tensor.partition(":")
        node = self.nodes[name]
        is_idle_cast = node.op == "Cast" and node.attr["SrcT"].type == node.attr["DstT"].type
        if is_idle_cast or node.op in ("Identity", "IdentityN", "StopGradient"):
            return self.source(node.input[int(index or 0)])
        return tensor

    def rewrite(self, node: Node) -> None:
        if node.op == "Mul":
            for x, other in (node.input, reversed(node.input)):
                if self._input_of(self._input_of(other, "Tanh"), "Softplus") == x:
                    spell_out(partial(self._step, node), x, Activation.MISH, node.name)
                    break
        elif node.op == "Selu":
            spell_out(partial(self._step, node), node.input[0], Activation.SELU, node.name)
        elif node.op == "Erfc":  # GELU has it, and neither converter knows it.
            self.add("Sub", node.name, 1, self.add("Erf", f"{node.name}/erf", node.input[0]))
        elif node.op == "Reshape":
            self._constant_shape(node)
        elif node.op == "Einsum" and (kind := _PLAIN_EINSUMS.get(node.attr["equation"].s)):
            self.add(kind, node.name, *node.input)

    def _step(self, last: Node, kind: str, name: str, *operands: str | float) -> str:
        """The steps before the last get names below its own, which no other node has."""
        return self.add(kind, name.replace(f"{last.name}_", f"{last.name}/", 1), *operands)

    def split_logits(self, softmax: Node) -> None:
        """Splits and joins biased attention logits, as `MilOps.attention` does and for the same reason."""
        name, sizes = softmax.name, softmax.attr["_output_shapes"].list.shape[0].dim
        if self._input_of(softmax.input[0], "AddV2") and sizes and sizes[-1].size == 64:
            axis = self._constant(f"{name}/axis", np.int32(len(sizes) - 1))
            halves = self.add("Split", f"{name}/halves", axis, softmax.input[0])
            softmax.input[0] = joined = self.add("ConcatV2", f"{name}/joined", halves, f"{halves}:1", axis)
            self.nodes[halves].attr["num_split"].i = self.nodes[joined].attr["N"].i = 2

    def _constant_shape(self, node: Node) -> None:
        """Keras computes each shape from the batch size, which would take a graph off the Neural Engine."""
        shapes = node.attr["_output_shapes"].list.shape
        if shapes and not shapes[0].unknown_rank:
            sizes = [dimension.size for dimension in shapes[0].dim]
            if sizes.count(-1) <= 1:
                node.input[1] = self._constant(f"{node.name}/constant_shape", np.array(sizes, np.int32))
                node.attr["Tshape"].type = tf.int32.as_datatype_enum

    def _input_of(self, tensor: str, kind: str) -> str:
        node = self.nodes.get(tensor)
        return str(node.input[0]) if node and node.op == kind else ""

    def add(self, kind: str, name: str, *operands: str | float) -> str:
        """Adds a node, or replaces the one that has this name."""
        inputs = [x if isinstance(x, str) else self._constant(f"{name}/number", float(x)) for x in operands]
        node = self.nodes[name] = self.nodes.get(name) or self.graph.node.add(name=name)
        node.op, node.input[:] = {"Add": "AddV2", "Div": "RealDiv"}.get(kind, kind), inputs
        node.ClearField("attr")
        node.attr["T"].type = _FLOAT
        return name

    def _constant(self, name: str, value: Any) -> str:
        node = self.graph.node.add(name=name, op="Const")
        node.attr["value"].tensor.CopyFrom(tf.make_tensor_proto(value))
        node.attr["dtype"].type = node.attr["value"].tensor.dtype
        return name
