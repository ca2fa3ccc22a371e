"""Rounds a layer's weights so that its results change least, rather than the weights themselves.

It rounds the weights of one input after another. Inputs are correlated, so those that are still to be
rounded can make up for much of the error so far. This is the method of GPTQ (Frantar et al., 2022).
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from netconv.model.packed import Packed
from netconv.model.scheme import CPU_MATH, IntegerMath, Storage
from netconv.model.tensor import Array
from netconv.passes.quantize.grids import fit_grid

_BLOCK = 64  # inputs whose errors are passed on in one matrix product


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
        upper = np.linalg.cholesky(moments[np.ix_(backwards, backwards)])[::-1, ::-1]
        feedback = (upper / upper.diagonal()).astype(np.float32)
        power = moments.diagonal()[order].astype(np.float32)
        return Inputs(first + order, power, feedback, np.square(upper.diagonal()))


def round_weights(
    weights: Array, kind: Storage, runs: Sequence[Inputs], math: IntegerMath = CPU_MATH
) -> tuple[Packed, float]:
    """Also returns the mean squared error that this adds to the layer's results, summed over its outputs."""
    columns = weights.reshape(len(weights), -1).T
    order = np.concatenate([run.order for run in runs])
    grid = fit_grid(kind, columns[order], np.concatenate([run.power for run in runs]), math)
    codes, loss = np.empty(columns.shape, np.int16), 0.0
    for run in runs:
        exact = columns[run.order]
        errors = np.empty_like(exact)
        for start in range(0, len(exact), _BLOCK):
            block = slice(start, start + _BLOCK)
            targets = exact[block] + run.feedback[:start, block].T @ errors[:start]
            for index, target in enumerate(targets, start):
                target += run.feedback[start:index, index] @ errors[start:index]
                codes[run.order[index]], rounded = grid.nearest(target)
                errors[index] = exact[index] - rounded
                target -= rounded
            loss += float(run.leftover[block] @ np.square(targets).sum(axis=1))
    return grid.pack(np.ascontiguousarray(codes.T).reshape(weights.shape)), loss
