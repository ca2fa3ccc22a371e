"""The matrices of Winograd's method F(4x4, 3x3), for a 3x3 convolution of the whole board.

Four tiles of 4x4 squares cover the board. Each is transformed into 6x6 numbers, which are multiplied by the
transformed weights and transformed back. For each pair of channels that takes 144 multiplications, not 576.
"""

import numpy as np

from netconv.model.tensor import Array

# The method evaluates polynomials at these points and at infinity. They round less than the usual 1 and 2.
_POINTS = np.array([0, 5 / 8, -5 / 8, 3 / 2, -3 / 2])
_OTHER_POINTS = [np.delete(_POINTS, index) for index in range(len(_POINTS))]


def _powers(count: int) -> Array:
    """Evaluates a polynomial of so many terms at each point. At infinity, only the highest counts."""
    return np.vstack([np.vander(_POINTS, count, increasing=True), np.eye(count)[-1]])


def _kernel() -> Array:
    divisors = [np.prod(point - others) for point, others in zip(_POINTS, _OTHER_POINTS, strict=True)]
    line = _powers(3) / np.array([*divisors, 1])[:, None]
    return np.kron(line, line).astype(np.float32)


def _for_both_tiles(matrix: Array, first_square: int) -> Array:
    """Spreads one tile's transform over a line of the board. What lies beyond the edge counts as zero."""
    tiles = [matrix @ np.eye(matrix.shape[1], 8, first_square + offset) for offset in (0, 4)]
    return np.stack(tiles, axis=1).reshape(12, 8).astype(np.float32)


_TILE = np.array([np.pad(np.poly(roots)[::-1], (0, 5 - len(roots))) for roots in (*_OTHER_POINTS, _POINTS)])

KERNEL = _kernel()  # This takes the 3x3 weights to 6x6 points.
FORTH = _for_both_tiles(_TILE, -1)  # This takes a line of 8 squares to 6 points for each of its 2 tiles.
BACK = _for_both_tiles(_powers(4), 0).T  # This takes the products at those points back to the squares.
