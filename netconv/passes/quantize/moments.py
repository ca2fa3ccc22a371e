"""Finds how the inputs of a layer are correlated."""

from itertools import product
from typing import NamedTuple

import numpy as np

from netconv.model.layers import Conv, Dense
from netconv.model.tensor import Array
from netconv.passes.quantize.rounding import Inputs
from netconv.support.cores import in_parallel

_LONGEST_RUN = 2304  # So many inputs' correlations are used together. The work grows with the cube.
_DAMPING = 0.003  # This share of the mean variance is added to each, since other games wake the quiet inputs.
_ROWS_IN_FLOAT32 = 4096  # A longer sum would round too much.


class _Sums(NamedTuple):
    samples: int
    inputs: Array
    products: Array  # for each pair of inputs


def describe_inputs(layer: Conv | Dense, x: Array) -> list[Inputs]:
    """Cuts the layer's inputs into runs, and describes each."""
    size = layer.kernel_size if isinstance(layer, Conv) else 1
    x = x.transpose(2, 3, 0, 1) if isinstance(layer, Conv) else x
    runs = np.array_split(x, -(-x.shape[-1] * size**2 // _LONGEST_RUN), axis=-1)
    sums = [_of_rows(run) if size == 1 else _of_patches(np.ascontiguousarray(run), size) for run in runs]
    firsts = np.cumsum([0, *(len(run.inputs) for run in sums)])
    return in_parallel(lambda index: Inputs.of(_shrunk(sums[index]), firsts[index]), range(len(sums)))


def _of_rows(x: Array) -> _Sums:
    def products(half: Array) -> Array:
        total = np.zeros((half.shape[1],) * 2)
        for start in range(0, len(half), _ROWS_IN_FLOAT32):
            piece = half[start : start + _ROWS_IN_FLOAT32]
            total += piece.T @ piece
        return total

    rows = x.reshape(-1, x.shape[-1])
    first, second = in_parallel(products, np.array_split(rows, 2))
    return _Sums(len(rows), rows.sum(axis=0, dtype=float), np.add(first, second, out=first))


def _of_patches(squares: Array, size: int) -> _Sums:
    """`squares` is (8, 8, positions, channels). An input is one channel at one place of the kernel.

    Pairs of places that are the same step apart see the same pairs of squares, except at the board's edge.
    So each pair of squares is multiplied only once, which is a quarter of the work.
    """
    channels, edge = squares.shape[-1], size // 2
    products = np.empty((channels, size, size) * 2)

    def seen_from(by_square: Array, y: int, x: int) -> Array:
        """The sum over the squares that this place of the kernel ever covers."""
        ranks, files = (slice(max(at - edge, 0), 8 + at - edge) for at in (y, x))
        return np.asarray(by_square[ranks, files].sum((0, 1)))

    def fill(step: tuple[int, ...]) -> None:
        down, right = step
        files, other_files = (slice(max(-shift, 0), 8 - shift) for shift in (right, -right))
        pairs = np.zeros((8, 8, channels, channels), np.float32)
        first, second = squares[: 8 - down, files], squares[down:, other_files]
        np.matmul(first.swapaxes(2, 3), second, out=pairs[: 8 - down, files])
        for y, x in product(range(size - down), range(max(-right, 0), min(size - right, size))):
            products[:, y, x, :, y + down, x + right] = block = seen_from(pairs, y, x)
            products[:, y + down, x + right, :, y, x] = block.T

    in_parallel(fill, [step for step in product(range(1 - size, size), repeat=2) if step >= (0, 0)])
    by_square = squares.sum(axis=2, dtype=float)
    inputs = np.stack([seen_from(by_square, y, x) for y, x in np.ndindex(size, size)], axis=1).ravel()
    return _Sums(squares.size // channels, inputs, products.reshape(len(inputs), -1))


def _shrunk(sums: _Sums) -> Array:
    """The mean products, with weaker correlations the fewer samples there are: rounding would fit noise."""
    mean, power = sums.inputs / sums.samples, sums.products.diagonal() / sums.samples
    variance = (power - mean**2).clip(0)
    shrinkage = min(0.5 * len(mean) / sums.samples, 0.9)
    floor = max(_DAMPING * variance.mean(), 1e-4 * power.mean()) or 1.0
    moments: Array = sums.products * ((1 - shrinkage) / sums.samples)
    moments += np.outer(shrinkage * mean, mean)
    moments[np.diag_indices(len(mean))] += shrinkage * variance + floor
    return moments
