"""Functions on arrays that both the NumPy reference and the Core ML simulator need."""

import math
from collections.abc import Callable, Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from netconv.model.tensor import Array

_CACHED_NUMBERS = 2**15


def _in_pieces(function: Callable[[Array], Array]) -> Callable[[Array], Array]:
    """A function of many passes is faster on pieces that stay in the processor's cache."""

    def whole(x: Array) -> Array:
        numbers = np.array(x, order="K")
        flat = numbers.ravel(order="K")
        for start in range(0, flat.size, _CACHED_NUMBERS):
            flat[start : start + _CACHED_NUMBERS] = function(flat[start : start + _CACHED_NUMBERS])
        return numbers

    return whole


def relu(x: Array) -> Array:
    """NumPy clips at two ends more than twice as fast as it takes a maximum with a number."""
    return x.clip(0, np.inf)


def sigmoid(x: Array) -> Array:
    result: Array = 1 / (1 + np.exp(-x))
    return result


def softplus(x: Array) -> Array:
    return relu(x) + np.log1p(np.exp(-np.abs(x)))


@_in_pieces
def mish(x: Array) -> Array:
    """`x * tanh(softplus(x))` with one exp: the tanh is `n / (n + 2)`, where `n = e * (e + 2)`."""
    n: Array = np.exp(x.clip(-np.inf, 20))  # from there on the tanh is 1 in float32
    n *= n + 2
    n /= n + 2
    n *= x
    return n


def erf(x: Array) -> Array:
    """NumPy has no erf. This is formula 7.1.26 of Abramowitz and Stegun, which is off by at most 1.5e-7."""
    t = 1 / (1 + np.float32(0.3275911) * np.abs(x))
    tail = t * np.float32(1.061405429)
    for coefficient in (-1.453152027, 1.421413741, -0.284496736, 0.254829592):
        tail += np.float32(coefficient)
        tail *= t
    tail *= np.exp(-np.square(x))
    return np.copysign(1 - tail, x)


@_in_pieces
def gelu(x: Array) -> Array:
    result: Array = x * ((1 + erf(x * np.float32(0.5**0.5))) / 2)
    return result


def elu(x: Array, alpha: float) -> Array:
    return np.where(x > 0, x, alpha * np.expm1(x))


def softmax(x: Array, axis: int = -1) -> Array:
    powers: Array = np.exp(x - x.max(axis, keepdims=True))
    powers /= powers.sum(axis, keepdims=True)
    return powers


def log_softmax(x: Array) -> Array:
    """Works on the last axis. A row of nothing but minus infinity gives NaN."""
    with np.errstate(invalid="ignore"):
        shifted: Array = x - x.max(-1, keepdims=True)
        shifted -= np.log(np.exp(shifted).sum(-1, keepdims=True))
    return shifted


def standardize(x: Array, axes: tuple[int, ...], epsilon: float) -> Array:
    centered: Array = x - x.mean(axes, keepdims=True)
    centered /= np.sqrt(np.square(centered).mean(axes, keepdims=True) + np.float32(epsilon))
    return centered


def convolve(board: Array, weight: Array, border: Sequence[Sequence[int]]) -> Array:
    """Convolves (batch, inputs, rows, columns) with (outputs, inputs, rows, columns), in one matrix product.

    `border` has the zeros to add before and after the rows, and before and after the columns.
    """
    columns, shape = patches(board, weight.shape[2:], border)
    product: Array = weight.reshape(len(weight), -1) @ columns
    return product.reshape(-1, *shape).swapaxes(0, 1)


def patches(
    board: Array, kernel: Sequence[int], border: Sequence[Sequence[int]]
) -> tuple[Array, tuple[int, int, int]]:
    """Returns a column for each place of the kernel, and the result's batch, rows and columns."""
    batch, channels, rows, columns = board.shape
    if tuple(kernel) == (3, 3) and np.all(np.equal(border, 1)):
        return _neighbours(board), (batch, rows, columns)
    padded = np.pad(board, np.array([(0, 0), (0, 0), *border])) if np.any(border) else board
    windows = sliding_window_view(padded, tuple(kernel), axis=(2, 3))
    by_place = windows.transpose(1, 4, 5, 0, 2, 3).reshape(channels * math.prod(kernel), -1)
    return by_place, (batch, windows.shape[2], windows.shape[3])


def _neighbours(board: Array) -> Array:
    """Copies 3x3 patches in long runs. With all squares in one line, a step is a shift of that line."""
    batch, channels, rows, columns = board.shape
    count, margin = batch * rows * columns, columns + 1
    line = np.zeros((channels, count + 2 * margin), board.dtype)
    line[:, margin:-margin] = board.swapaxes(0, 1).reshape(channels, count)
    inside = np.pad(np.ones((batch, rows, columns), board.dtype), [(0, 0), (1, 1), (1, 1)])
    result = np.empty((channels, 3, 3, count), board.dtype)
    for down, right in np.ndindex(3, 3):
        start, is_on_board = down * columns + right, inside[:, down : down + rows, right : right + columns]
        np.multiply(line[:, start : start + count], is_on_board.reshape(-1), out=result[:, down, right])
    return result.reshape(-1, count)


def peak(x: Array) -> float:
    """Returns the largest magnitude, which is infinite if there is a NaN."""
    largest = abs(float(np.maximum(x.max(initial=0), -x.min(initial=0))))
    return np.inf if np.isnan(largest) else largest
