"""Finds moves whose logits stand at the wrong index.

Two moves can be so alike that a swap stays within any threshold that leaves room for rounding. But rounding
never makes a logit follow another move's from input to input, and a swap does.
"""

import numpy as np

from netconv.model.tensor import Array

_OUTLIER = 4  # how many times the usual error makes a move suspect
_BETTER_FIT = 4  # how many times closer another move must be
_MOST_SUSPECTS = 32
_FP16_STEP = 2**-10


def misplaced_moves(expected: Array, actual: Array) -> list[tuple[int, int]]:
    """Each index whose logits are another's, with that other index. The arrays have a row for each input."""
    # Each row counts alike, whatever the size of its errors.
    usual = np.maximum(_median(np.abs(actual - expected)), 1e-9)[:, None]
    expected, actual = expected / usual, actual / usual
    # Each move's worst input is left out: one large error in a deep net can land on another logit by chance.
    counts = np.arange(len(expected))[:, None] != np.abs(actual - expected).argmax(axis=0)
    errors = np.linalg.norm((actual - expected) * counts, axis=0)
    explained = np.maximum(_OUTLIER * _median(errors), 2 * _FP16_STEP * np.linalg.norm(expected, axis=0))
    found = []
    for index in np.argsort(explained - errors)[:_MOST_SUSPECTS]:
        if errors[index] > explained[index]:
            distances = np.linalg.norm(actual[:, index, None] - expected, axis=0)
            if distances.min() * _BETTER_FIT < errors[index]:
                found.append((int(index), int(distances.argmin())))
    return sorted(found)


def _median(x: Array) -> Array:
    """Over the last axis. NumPy's own takes longer to import than a small net takes to verify."""
    return np.sort(x)[..., x.shape[-1] // 2]
