"""Tensors as constants of Core AI, with the operations that unpack the quantized ones."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import coreai.authoring as ai
import numpy as np
from coreai._compiler import ir
from coreai._compiler.dialects.coreai import ConstantOp
from coreai.authoring.constant import constant

from netconv.model.packed import Packed
from netconv.model.tensor import Array, Tensor
from netconv.support import progress

Value = Any

_LARGEST_INLINE = 16  # numbers
_ALIGNMENT = 16


@dataclass
class Weights:
    """Holds one model's weights. Each is decoded and stored once, however many functions use it.

    The library would name large constants by a hash that differs from run to run. So they are made here, one
    level below `constant`, which also has no types of fewer than 8 bits.
    """

    dtype: Any
    resources: dict[str, Any] = field(default_factory=dict)
    bytes: int = 0

    def tensor(self, tensor: Tensor, shape: tuple[int, ...], name: str) -> Value:
        """Operations have no names, so `name` stands as the place in the source, where it can be found."""
        if name not in self.resources:
            progress.count(tensor.size)
        place = ai.DebugInfo.file(name, 0)
        if tensor.packed:
            return self._unpacking(tensor.packed, shape, name, place)
        return self.numbers(name, lambda: tensor.array(self.dtype).reshape(shape), place)

    def numbers(self, name: str, make: Callable[[], Array], place: Any = None) -> Value:
        if name not in self.resources:
            values = make()
            if values.size <= _LARGEST_INLINE:
                return constant(values, loc=place)
            self._store(name, values, ai.TensorSpec(values.shape, values.dtype.type)._to_mlir_type())
        return self._constant(name, place)

    def _unpacking(self, packed: Packed, shape: tuple[int, ...], name: str, place: Any) -> Value:
        def table(role: str, values: Array, *shape: int) -> Value:
            return self.numbers(f"{name}.{role}", lambda: values.reshape(shape))

        ones = [1] * len(shape)
        if packed.palette is not None:
            if name not in self.resources:
                kind = ir.RankedTensorType.get(list(shape), ir.IntegerType.get_unsigned(packed.bits))
                self._store(name, packed.bit_stream(), kind)
            palette = table("palette", packed.palette.astype(self.dtype), *ones, -1, 1)
            return ai.lut_to_dense(self._constant(name), palette, np.array(0, np.int16), loc=place)
        assert packed.scales is not None and packed.zeros is not None
        by_output = (len(packed.scales), *ones[1:])
        return ai.blockwise_shift_scale(
            self.numbers(name, lambda: packed.codes.reshape(shape)),
            table("scales", packed.scales.astype(self.dtype), *by_output),
            table("zeros", packed.zeros, *by_output),
            np.zeros(by_output, self.dtype),
            loc=place,
        )

    def _store(self, name: str, data: Array, kind: Any) -> None:
        self.bytes += data.nbytes
        self.resources[name] = ir.DenseResourceElementsAttr.get_from_buffer(
            np.ascontiguousarray(data), name.replace(".", "_"), kind, alignment=_ALIGNMENT
        )

    def _constant(self, name: str, place: Any = None) -> Value:
        return ai.Value._from_mlir(
            ConstantOp(value=self.resources[name], loc=place and place._to_mlir()).result
        )
