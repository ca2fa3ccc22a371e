"""Weights in fewer bits, as the quantizing pass makes them and as each format stores them."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from netconv.model.scheme import Storage

BYTE_LEVELS = 255


class Steps(NamedTuple):
    """How integer arithmetic holds an activation: as `size * (byte - zero)`."""

    size: float
    zero: int

    def round(self, x: NDArray[Any]) -> NDArray[Any]:
        size = np.float32(self.size)
        rounded: NDArray[Any] = x / size
        np.rint(rounded, out=rounded).clip(-self.zero, BYTE_LEVELS - self.zero, out=rounded)
        rounded *= size
        return rounded


@dataclass(frozen=True, eq=False)
class Packed:
    """Codes in the weight's shape: places in a palette, steps of each output's scale, or fp16 numbers."""

    kind: Storage
    bits: int
    codes: NDArray[Any]
    palette: NDArray[Any] | None = None
    scales: NDArray[Any] | None = None
    zeros: NDArray[Any] | None = None  # beside the scales: each output's code for 0
    # For a first convolution: a factor for each plane, which the model applies before the stored weights.
    plane_scales: NDArray[Any] | None = None
    # Set if the layer computes in integers. Whether a dense layer's result is rounded depends on the runtime.
    input_steps: Steps | None = None
    output_steps: Steps | None = None
    is_before_relu: bool = False  # the result then has no steps below 0
    # A factor for each output, by which the stored layer is too large and its rounded result is multiplied.
    result_scales: NDArray[Any] | None = None

    def round_result(self, y: NDArray[Any]) -> NDArray[Any]:
        if not self.output_steps:
            return y
        if self.result_scales is None:
            return self.output_steps.round(y)
        scales = self.result_scales[:, None, None] if self.codes.ndim == 4 else self.result_scales
        rounded: NDArray[Any] = self.output_steps.round(y / scales) * scales
        return rounded

    def values(self) -> NDArray[Any]:
        """The weights that the layer has in effect."""
        stored = self._stored_values()
        return stored if self.plane_scales is None else stored * self.plane_scales

    def _stored_values(self) -> NDArray[Any]:
        if self.palette is not None:
            return self.palette.take(self.codes, mode="wrap")  # This mode is the fastest.
        numbers = self.codes.astype(np.float32)
        if self.scales is not None and self.zeros is not None:
            by_output = (-1, *[1] * (numbers.ndim - 1))
            numbers -= self.zeros.reshape(by_output)
            numbers *= self.scales.reshape(by_output)
        return numbers

    @property
    def bytes(self) -> int:
        tables = sum(2 * table.size for table in (self.palette, self.scales) if table is not None)
        return self.codes.size * self.bits // 8 + tables + (0 if self.zeros is None else self.zeros.size)

    def bit_stream(self) -> NDArray[Any]:
        """A palette's codes as bytes, filled from the least significant bit on."""
        codes, (count, size) = self.codes.ravel(), _word(self.bits)
        digits = np.pad(codes, (0, -codes.size % count)).reshape(-1, count)
        words = np.zeros(len(digits), "<u4")
        for place in range(count):
            words |= digits[:, place].astype(np.uint32) << place * self.bits
        return words.view(np.uint8).reshape(-1, 4)[:, :size].ravel()[: -(-codes.size * self.bits // 8)]


def unpack_bits(packed: NDArray[Any], bits: int, shape: tuple[int, ...]) -> NDArray[Any]:
    """The reverse of `Packed.bit_stream`."""
    if bits == 8:
        return packed.reshape(shape)
    count, size = _word(bits)
    stream = np.pad(packed.ravel(), (0, -packed.size % size)).reshape(-1, size)
    words = sum(stream[:, place].astype(np.uint32) << 8 * place for place in range(size))
    digits = np.empty((len(stream), count), np.uint8)
    for place in range(count):
        digits[:, place] = (words >> place * bits) & (2**bits - 1)
    return digits.ravel()[: math.prod(shape)].reshape(shape)


def _word(bits: int) -> tuple[int, int]:
    """The fewest codes that fill whole bytes, and how many bytes those are."""
    word_bits = math.lcm(bits, 8)
    return word_bits // bits, word_bits // 8
