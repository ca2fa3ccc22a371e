"""Rounds a layer's weights so that its results change least, rather than the weights themselves.

It rounds the weights of one input after another. Inputs are correlated, so those that are still to be
rounded can make up for much of the error so far. This is the method of GPTQ (Frantar et al., 2022).
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from netconv.model.packed import Packed
from netconv.model.scheme import CPU_MATH, IntegerMath, Storage
from netconv.model.tensor import Array
from netconv.passes.quantize.grids import Grid, fit_grids
from netconv.support.cores import in_parallel

_CELLS = 2**15  # A grid's range is cut into so many cells, and a table has the nearest level for each.
_OUTPUTS_AT_ONCE = 512
# Errors are passed on in blocks of these many inputs, since matrix products are faster than single rows.
_BLOCKS = (128, 16, 1)


@dataclass(frozen=True)
class Inputs:
    """What is known of a run of a layer's inputs."""

    order: Array  # their numbers, the strongest first, since the first have the most others to help them
    power: Array  # the mean square of each, in that order
    feedback: Array  # [i, j]: how much of input i's error input j takes on
    leftover: Array  # how much each one's own rounding step then costs

    @staticmethod
    def of(moments: Array, first: int) -> "Inputs":
        """From the mean products of the inputs that are numbered from `first` on."""
        order = np.argsort(-moments.diagonal(), kind="stable")
        backwards = order[::-1]
        # The transpose changes nothing, but has the order in memory that LAPACK wants.
        lower = np.linalg.cholesky(moments.take(backwards, axis=0).take(backwards, axis=1).T)
        steps = lower.diagonal()
        feedback = np.ascontiguousarray((lower / steps)[::-1, ::-1], np.float32)
        power = moments.diagonal()[order].astype(np.float32)
        return Inputs(first + order, power, feedback, np.square(steps[::-1]))


def round_weights(
    weights: Array, kinds: Sequence[Storage], runs: Sequence[Inputs], math: IntegerMath = CPU_MATH
) -> list[tuple[Packed, float]]:
    """Rounds to each kind. Also gives the mean squared error that this adds, summed over the outputs."""
    rows = weights.reshape(len(weights), -1)
    power = np.concatenate([run.power[run.order.argsort()] for run in runs])
    grids = fit_grids(kinds, rows, power, math)
    ruler = _Ruler(grids)
    choices = [np.empty(rows.shape, np.uint8) for _ in grids]

    def round_outputs(first: int) -> Array:
        outputs = slice(first, first + _OUTPUTS_AT_ONCE)
        units, origins, losses = ruler.units[:, outputs], ruler.origins[:, outputs], np.zeros(len(grids))
        for run in runs:
            columns = np.ascontiguousarray(rows[outputs].take(run.order, axis=1).T)
            chosen, misses = _round_in_turn(columns[:, None] / units + origins, run.feedback, ruler)
            misses *= units
            losses += run.leftover @ np.einsum("igo,igo->ig", misses, misses)
            own = slice(run.order.min(), run.order.max() + 1)
            for all_chosen, of_grid in zip(choices, chosen[run.order.argsort()].swapaxes(0, 1), strict=True):
                all_chosen[outputs, own] = of_grid.T
        return losses

    losses = np.sum(in_parallel(round_outputs, range(0, len(rows), _OUTPUTS_AT_ONCE)), axis=0)
    packed = [grid.pack(chosen.reshape(weights.shape)) for grid, chosen in zip(grids, choices, strict=True)]
    return list(zip(packed, losses.tolist(), strict=True))


class _Ruler:
    """Lays the grids end to end along one line of cells, so that one look-up rounds to all of them.

    On this line, a weight stands at `weight / unit + origin`. Both numbers are (grids, outputs).
    """

    def __init__(self, grids: Sequence[Grid]) -> None:
        units, origins, nearest, places = [], [], [], []
        for index, grid in enumerate(grids):
            levels, first = grid.levels.astype(float), index * _CELLS
            cell = (np.ptp(levels) or 1) / (_CELLS - 1)
            marks = first + (levels - levels[0]) / cell
            units.append(grid.scales * cell)
            origins.append(first + (grid.zeros - levels[0]) / cell)
            nearest.append(((marks[1:] + marks[:-1]) / 2).searchsorted(first + np.arange(0.5, _CELLS)))
            places.append(marks[nearest[-1]])
        self.units, self.origins = np.array(units, np.float32), np.array(origins, np.float32)
        self.nearest = np.concatenate(nearest).astype(np.uint8)  # Each cell's level is given by its index,
        self.places = np.concatenate(places).astype(np.float32)  # and by where it stands on the line.


def _round_in_turn(exact: Array, feedback: Array, ruler: _Ruler) -> tuple[Array, Array]:
    """Takes (inputs, grids, outputs). Returns each one's level, and how far that is from its target."""
    shape, exact = exact.shape, exact.reshape(len(exact), -1)
    first_cells = np.repeat(np.arange(shape[1], dtype=np.float32) * _CELLS, shape[2])
    last_cells = first_cells + (_CELLS - 1)
    targets, errors, chosen = exact.copy(), np.empty_like(exact), np.empty(exact.shape, np.uint8)
    for index, target in enumerate(targets):
        for outer, size in pairwise((len(exact), *_BLOCKS)):
            if index % size == 0 and index % outer:
                done, block = slice(index - index % outer, index), slice(index, index + size)
                targets[block] += feedback[done, block].T @ errors[done]
        cells = np.minimum(np.maximum(target, first_cells), last_cells).astype(np.intp)
        rounded, chosen[index] = ruler.places.take(cells), ruler.nearest.take(cells)
        np.subtract(exact[index], rounded, out=errors[index])
        target -= rounded
    return chosen.reshape(shape), targets.reshape(shape)
