"""Weights that know their shape at once and decode on demand."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from netconv.errors import NetconvError
from netconv.model.packed import Packed

Array = NDArray[Any]


@dataclass(frozen=True)
class Stored:
    """A tensor as a saved model holds it, unpacked."""

    values: Array
    is_compressed: bool = False


@dataclass(frozen=True, eq=False)
class Tensor:
    """Nothing is cached, so that a big net is never in memory as float32 all at once."""

    name: str
    shape: tuple[int, ...]
    decode: Callable[[DTypeLike], Array]  # gets the wanted type as a hint, and may return another
    packed: Packed | None = None  # how a format is to store it, if it has been quantized

    @staticmethod
    def of(name: str, values: Array) -> "Tensor":
        return Tensor(name, values.shape, lambda _: values)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def array(self, dtype: DTypeLike = np.float32) -> Array:
        try:
            with np.errstate(over="raise", under="ignore"):
                return np.asarray(self.decode(dtype).reshape(self.shape), dtype, order="C")
        except FloatingPointError:
            peak = np.abs(self.decode(np.float32)).max()
            raise NetconvError(
                f"{self.name} has weights up to {peak:.3g}, which fp16 cannot hold; use --precision fp32"
            ) from None

    def map(self, function: Callable[[Array], Array], shape: tuple[int, ...] | None = None) -> "Tensor":
        return Tensor(self.name, shape or self.shape, lambda _: function(self.array()))

    def stored_as(self, packed: Packed) -> "Tensor":
        return Tensor(self.name, self.shape, lambda _: packed.values(), packed)

    def scaled(self, factor: float) -> "Tensor":
        return self if factor == 1 else self.map(lambda values: values * np.float32(factor))

    def transposed(self, *axes: int) -> "Tensor":
        return self.map(lambda values: values.transpose(axes), tuple(self.shape[axis] for axis in axes))

    def rows(self, start: int, stop: int) -> "Tensor":
        return self.map(lambda values: values[start:stop], (stop - start, *self.shape[1:]))
