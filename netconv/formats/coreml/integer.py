"""Activations in 8 bits, in the pattern that coremltools' own quantization writes and Core ML fuses.

A layer's input passes through `quantize` and `dequantize`, and so does its result: after the ReLU, if one
follows. Where one such layer feeds the next, they share the bytes between them.
"""

from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

import numpy as np
from coremltools.converters.mil import Builder as mb

from netconv.model.layers import Conv, Dense
from netconv.model.packed import Steps

Var = Any
Layer = TypeVar("Layer", Conv, Dense)


def as_stored(layer: Layer) -> Layer:
    """Divides the layer by the factors that `out_of` will multiply its result with."""
    packed = layer.weight.packed
    if not packed or packed.scales is None or (factors := packed.result_scales) is None:
        return layer
    weight = layer.weight.stored_as(replace(packed, scales=packed.scales / factors))
    return replace(layer, weight=weight, bias=layer.bias and layer.bias.map(lambda bias: bias / factors))


@dataclass
class IntegerActivations:
    _steps_of: dict[Var, Steps] = field(default_factory=dict)  # of each value that came from bytes
    _rounded: dict[tuple[Var, Steps], Var] = field(default_factory=dict)  # inputs that several layers share
    _after_relu: dict[Var, Steps] = field(default_factory=dict)  # of results whose ReLU is yet to come

    def into(self, layer: Conv | Dense, x: Var, name: str) -> Var:
        steps = layer.weight.packed and layer.weight.packed.input_steps
        if not steps or self._steps_of.get(x) == steps:
            return x
        if x.op.op_type == "reshape" and self._steps_of.get(x.op.x) == steps:  # then the bytes are reshaped
            codes = mb.reshape(x=x.op.x.op.input, shape=x.op.shape, name=f"{x.name}_bytes")
            x.op.enclosing_block.remove_ops([x.op.x.op, x.op])  # a flattened value has no other reader
            return self._from_bytes(codes, steps, x.name)
        if (x, steps) not in self._rounded:
            self._rounded[x, steps] = self._through_bytes(x, steps, f"{name}_input")
        return self._rounded[x, steps]

    def out_of(self, layer: Conv | Dense, y: Var) -> Var:
        packed = layer.weight.packed
        if not packed or not packed.output_steps:
            return y
        if packed.is_before_relu:
            self._after_relu[y] = packed.output_steps
            return y
        name, y = y.name, self._through_bytes(y, packed.output_steps, y.name)
        if packed.result_scales is None:
            return y
        return mb.mul(x=y, y=packed.result_scales.astype(np.float16)[:, None, None], name=f"{name}_unscaled")

    def relu(self, x: Var, name: str) -> Var:
        y = mb.relu(x=x, name=name)
        return self._through_bytes(y, self._after_relu[x], name) if x in self._after_relu else y

    def _through_bytes(self, x: Var, steps: Steps, name: str) -> Var:
        codes = mb.quantize(input=x, output_dtype="uint8", name=f"{name}_bytes", **_grid(steps))
        return self._from_bytes(codes, steps, name)

    def _from_bytes(self, codes: Var, steps: Steps, name: str) -> Var:
        y = mb.dequantize(input=codes, name=f"{name}_rounded", **_grid(steps))
        self._steps_of[y] = steps
        return y


def _grid(steps: Steps) -> dict[str, Any]:
    return {"scale": np.float16(steps.size), "zero_point": np.uint8(steps.zero)}
