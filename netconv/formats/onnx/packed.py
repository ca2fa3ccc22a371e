"""Quantized weights as constants, with the nodes that unpack them.

These are plain operators, which ONNX Runtime computes once when it loads the model. It would compute
DequantizeLinear again in every run.
"""

import math

import numpy as np

from netconv.formats.onnx.graph import Graph
from netconv.formats.onnx.proto import proto, tensor_type
from netconv.model.packed import Packed


def add_unpacking(graph: Graph, packed: Packed, name: str) -> None:
    """The last node has the name that the plain weight would have."""
    to_float = tensor_type(graph.dtype)
    if packed.palette is not None:
        palette = graph.constant(f"{name}_palette", packed.palette.astype(graph.dtype))
        graph.node("Gather", [palette, _indices(graph, packed, name)], name)
    elif packed.scales is not None and packed.zeros is not None:
        by_output = (-1, *[1] * (packed.codes.ndim - 1))
        codes = graph.node(
            "Cast", [graph.constant(f"{name}_codes", packed.codes)], f"{name}_wide", to=to_float
        )
        zeros = graph.constant(f"{name}_zeros", packed.zeros.astype(graph.dtype).reshape(by_output))
        scales = graph.constant(f"{name}_scales", packed.scales.astype(graph.dtype).reshape(by_output))
        graph.node("Mul", [graph.node("Sub", [codes, zeros], f"{name}_steps"), scales], name)
    else:
        graph.node("Cast", [graph.constant(f"{name}_half", packed.codes)], name, to=to_float)


def _indices(graph: Graph, packed: Packed, name: str) -> str:
    """Reads a few bytes as one number, whose digits are the indices."""

    def whole_numbers(role: str, values: list[int]) -> str:
        return graph.constant(f"{packed.kind}_{role}", np.array(values, "<i4"))

    word_bits = math.lcm(packed.bits, 8)
    stream = graph.constant(f"{name}_stream", packed.bit_stream().reshape(-1, word_bits // 8))
    x = graph.node("Cast", [stream], f"{name}_bytes", to=proto.TensorProto.INT32)
    if word_bits > 8:
        places = whole_numbers("byte_places", [2**shift for shift in range(0, word_bits, 8)])
        x = graph.reduce("Sum", graph.node("Mul", [x, places], f"{name}_placed"), [1], f"{name}_words")
    if packed.bits < 8:
        places = whole_numbers("places", [2**shift for shift in range(0, word_bits, packed.bits)])
        x = graph.node("Div", [x, places], f"{name}_shifted")
        x = graph.node("Mod", [x, whole_numbers("size", [2**packed.bits])], f"{name}_digits")
    return graph.node("Reshape", [x, graph.integers(list(packed.codes.shape))], f"{name}_indices")
