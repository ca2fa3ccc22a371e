"""Quantized weights as the operations from which Core ML unpacks them."""

from typing import Any

import numpy as np
from coremltools.converters.mil import Builder as mb
from coremltools.converters.mil.mil import types

from netconv.model.packed import Packed

_IOS18 = 9  # the specification's version from which a palette's indices have a shape and a type


def unpacking(packed: Packed, shape: tuple[int, ...], dtype: Any, opset: int, name: str) -> Any:
    codes = packed.codes.reshape(shape)
    if packed.scales is not None:
        return mb.constexpr_affine_dequantize(
            quantized_data=codes,
            zero_point=packed.zeros,
            scale=packed.scales.astype(dtype),
            axis=0,
            name=name,
        )
    assert packed.palette is not None
    palette = packed.palette.astype(dtype)
    if opset < _IOS18:
        return mb.constexpr_lut_to_dense(
            indices=packed.bit_stream(), lut=palette, shape=np.array(shape, np.uint32), name=name
        )
    indices = codes.astype(types.nptype_from_builtin(types.string_to_builtin(f"uint{packed.bits}")))
    return mb.constexpr_lut_to_dense(
        indices=indices, lut=palette.reshape(*[1] * len(shape), -1, 1), name=name
    )
