"""Layers that compute in integers: unsigned bytes for activations, and signed ones for weights."""

from dataclasses import dataclass, field

import numpy as np

from netconv.formats.onnx.graph import Graph
from netconv.formats.onnx.proto import proto
from netconv.model.layers import Conv, Dense
from netconv.model.packed import Steps


def is_integer(layer: Conv | Dense) -> bool:
    return bool(layer.weight.packed and layer.weight.packed.input_steps)


@dataclass
class IntegerLayers:
    graph: Graph
    # The byte form of a float value, so that it is made only once, or not at all after an integer layer.
    as_bytes: dict[tuple[str, Steps], str] = field(default_factory=dict)
    never_negative: set[str] = field(default_factory=set)

    @property
    def is_used(self) -> bool:
        return bool(self.as_bytes)

    def conv(self, board: str, layer: Conv) -> str:
        graph, name, packed, size = self.graph, layer.name, layer.weight.packed, layer.kernel_size
        assert packed and packed.scales is not None and packed.input_steps and packed.output_steps
        weight = [
            graph.constant(f"{name}_weight_codes", packed.codes),
            graph.constant(f"{name}_weight_scales", packed.scales),
            graph.constant(f"weight_zeros_{packed.scales.size}", np.zeros(packed.scales.shape, np.int8)),
        ]
        bias = np.rint(layer.bias.array(float) / (packed.scales * packed.input_steps.size))
        inputs = [
            self._bytes(board, packed.input_steps, name),
            *self._constants(packed.input_steps),
            *weight,
            *self._constants(packed.output_steps),
            graph.constant(f"{name}_bias_steps", bias.astype("<i4")),
        ]
        y = graph.node("QLinearConv", inputs, f"{name}_bytes", kernel_shape=[size] * 2, pads=[size // 2] * 4)
        self.as_bytes[name, packed.output_steps] = y
        if packed.output_steps.zero == 0:
            self.never_negative.add(name)
        return graph.node("DequantizeLinear", [y, *self._constants(packed.output_steps)], name)

    def product(self, x: str, layer: Dense, bias: list[str], name: str) -> str:
        """ONNX Runtime fuses these nodes into one."""
        graph, packed = self.graph, layer.weight.packed
        assert packed and packed.scales is not None and packed.input_steps
        weight = graph.constant(f"{layer.name}_weight_columns", packed.codes.T)
        size, zero = self._constants(packed.input_steps)
        sums = graph.node(
            "MatMulInteger", [self._bytes(x, packed.input_steps, name), weight, zero], f"{name}_sums"
        )
        wide = graph.node("Cast", [sums], f"{name}_wide", to=proto.TensorProto.FLOAT)
        scales = graph.constant(f"{layer.name}_weight_scales", packed.scales)
        factors = graph.node("Mul", [size, scales], f"{name}_factors")
        y = graph.node("Mul", [wide, factors], f"{name}_unbiased" if bias else name)
        return graph.node("Add", [y, *bias], name) if bias else y

    def _bytes(self, x: str, steps: Steps, reader: str) -> str:
        if (x, steps) not in self.as_bytes:
            inputs = [x, *self._constants(steps)]
            self.as_bytes[x, steps] = self.graph.node("QuantizeLinear", inputs, f"{reader}_input")
        return self.as_bytes[x, steps]

    def _constants(self, steps: Steps) -> list[str]:
        return [
            self.graph.constant(f"step_{steps.size:.9g}", np.array(steps.size, "<f4")),
            self.graph.constant(f"zero_{steps.zero}", np.array(steps.zero, np.uint8)),
        ]
