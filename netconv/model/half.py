"""Conversions between float32 and fp16, in integer steps. NumPy's own casts take several times as long."""

from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

_STEP = 2**16  # keeps the work within the processor's cache
_EXPONENT = np.uint32(0x7F800000)
_EXPONENT_GAP = np.float32(2.0**112)  # between the two types' biases
_MANTISSA_GAP = 13


def round_to_fp16(x: NDArray[Any]) -> NDArray[Any]:
    """Rounds float32 numbers as fp16 would."""
    if x.size < 1024:
        return x.astype(np.float16).astype(np.float32)
    rounded = np.copy(x)  # keeps the order in memory, so that the next line is a view
    numbers = rounded.ravel(order="K")
    for start in range(0, numbers.size, _STEP):
        _round_in_place(numbers[start : start + _STEP])
    return rounded


def _round_in_place(x: NDArray[Any]) -> None:
    exponents = x.view(np.uint32) & _EXPONENT
    exponents.clip(_bits(2.0**-14), _bits(2.0**15), out=exponents)
    may_overflow = exponents.max() == _bits(2.0**15)
    # Adding a number 1.5 * 2**13 times as large pushes out exactly the bits that fp16 lacks.
    exponents += _bits(1.5 * 2**_MANTISSA_GAP) - _bits(1.0)
    x += exponents.view(np.float32)
    x -= exponents.view(np.float32)
    if may_overflow:  # float32 then overflows just where fp16 would
        x *= _EXPONENT_GAP
        x /= _EXPONENT_GAP


def widen(half: NDArray[Any]) -> NDArray[Any]:
    """Gives the same as `half.astype(np.float32)`."""
    if half.size < _STEP:
        return half.astype(np.float32)
    codes, wide = half.reshape(-1).view(np.int16), np.empty(half.size, np.int32)
    for start in range(0, half.size, _STEP):
        piece = wide[start : start + _STEP]
        piece[:] = codes[start : start + _STEP]
        piece <<= _MANTISSA_GAP
        piece &= ~0x70000000  # the sign has spread into these three bits
        numbers = piece.view(np.float32)
        numbers *= _EXPONENT_GAP
        if max(numbers.max(), -numbers.min()) >= 2**16:  # was infinite, or NaN
            return half.astype(np.float32)
    return wide.view(np.float32).reshape(half.shape)


def fitted_epsilon(epsilon: float, dtype: Any) -> float:
    """A rescaled epsilon may round to 0 in fp16, and a layer norm of equal channels would divide by it."""
    return max(epsilon, float(np.finfo(dtype).smallest_subnormal))


@cache
def _bits(number: float) -> np.uint32:
    return np.float32(number).view(np.uint32)
