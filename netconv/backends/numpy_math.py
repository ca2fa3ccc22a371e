"""Functions on arrays that both the reference and the package runner need."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from netconv.model.tensor import Array


def sigmoid(x: Array) -> Array:
    result: Array = 1 / (1 + np.exp(-x))
    return result


def softplus(x: Array) -> Array:
    result: Array = np.maximum(x, 0) + np.log1p(np.exp(-np.abs(x)))
    return result


def elu(x: Array, alpha: float) -> Array:
    return np.where(x > 0, x, alpha * np.expm1(x))


def softmax(x: Array, axis: int = -1) -> Array:
    powers: Array = np.exp(x - x.max(axis, keepdims=True))
    powers /= powers.sum(axis, keepdims=True)
    return powers


def standardize(x: Array, axes: tuple[int, ...], epsilon: float) -> Array:
    centered: Array = x - x.mean(axes, keepdims=True)
    centered /= np.sqrt(np.square(centered).mean(axes, keepdims=True) + np.float32(epsilon))
    return centered


def convolve(padded: Array, weight: Array) -> Array:
    """(batch, inputs, rows, columns) with (outputs, inputs, rows, columns), as one matrix product."""
    windows = sliding_window_view(padded, weight.shape[2:], axis=(2, 3))
    batch, _, rows, columns = windows.shape[:4]
    patches = windows.transpose(1, 4, 5, 0, 2, 3).reshape(-1, batch * rows * columns)
    product: Array = weight.reshape(len(weight), -1) @ patches
    return product.reshape(-1, batch, rows, columns).swapaxes(0, 1)


def peak(x: Array) -> float:
    """The largest magnitude; infinite if there is a NaN."""
    largest = abs(float(np.maximum(x.max(initial=0), -x.min(initial=0))))
    return np.inf if np.isnan(largest) else largest
