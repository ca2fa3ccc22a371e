"""A tensor as a constant of Core AI, with the operation that unpacks it if it is quantized."""

from typing import Any

import coreai.authoring as ai
import numpy as np
from coreai._compiler import ir
from coreai._compiler._mlir_libs._coreaiIR._bindings.mlir.dialects.coreai import create_elements_attr
from coreai._compiler.dialects.coreai import ConstantOp
from coreai.authoring.constant import constant

from netconv.model.packed import Packed
from netconv.model.tensor import Tensor


def constant_of(tensor: Tensor, shape: tuple[int, ...], dtype: Any, name: str) -> Any:
    """Operations have no names, so `name` stands as the place in the source, where verification finds it."""
    place, packed = ai.DebugInfo.file(name, 0), tensor.packed
    if not packed:
        return constant(tensor.array(dtype).reshape(shape), loc=place)
    if packed.palette is not None:
        palette = packed.palette.astype(dtype).reshape(*[1] * len(shape), -1, 1)
        return ai.lut_to_dense(_indices(packed, shape), palette, np.array(0, np.int16), loc=place)
    assert packed.scales is not None and packed.zeros is not None
    by_output = (-1, *[1] * (len(shape) - 1))
    scales, zeros = packed.scales.astype(dtype).reshape(by_output), packed.zeros.reshape(by_output)
    return ai.blockwise_shift_scale(
        packed.codes.reshape(shape), scales, zeros, np.zeros_like(scales), loc=place
    )


def _indices(packed: Packed, shape: tuple[int, ...]) -> Any:
    """`constant` has no types of fewer than 8 bits, so this goes one level below it."""
    kind = ir.RankedTensorType.get(list(shape), ir.IntegerType.get_unsigned(packed.bits))
    numbers = create_elements_attr(ir.Location.unknown(), kind, packed.bit_stream())
    return ai.Value._from_mlir(ConstantOp(value=numbers).result)
