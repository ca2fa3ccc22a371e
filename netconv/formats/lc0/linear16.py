"""Stores tensors in a net's message, as 16-bit steps between their least and greatest number."""

from collections.abc import Callable

import numpy as np

from netconv.errors import NetconvError
from netconv.lc0.fields import BATCH_NORM_EPSILON, Fields
from netconv.model.contract import FIFTY_MOVE_PLANE
from netconv.model.layers import Conv
from netconv.model.tensor import Array

_STEPS = 2**16 - 1
_LEAST_GAMMA = 1e-3
# These rows of a kernel lie on the board on the first rank, in the middle and on the last rank.
_TO_SUMS = np.array([[0, 1, 1], [1, 1, 1], [1, 1, 0]])
_FROM_SUMS = np.array([[-1, 1, 0], [1, -1, 1], [0, 1, -1]])


class Slots(Fields):
    """A message of weights that is being filled."""

    def store(self, field: str, values: Array, round: Callable[[Array], Array] = np.rint) -> None:
        layer = getattr(self.message, field)
        layer.Clear()
        layer.min_val, layer.max_val = float(values.min()), float(values.max())
        span = layer.max_val - layer.min_val
        if not np.isfinite(span):
            raise NetconvError(
                f"{self.path}.{field} would hold numbers that are not finite (NaN or infinity)"
            )
        steps = (values.astype(float) - layer.min_val) * (_STEPS / (span or 1))
        codes = np.frombuffer(self.payloads.allocate(layer, 2 * values.size), "<u2")
        codes[:] = round(steps).clip(0, _STEPS).reshape(-1)

    def store_conv(self, layer: Conv) -> None:
        """Adds a batch norm with means of 0 and variances of 1, since the trainer counts filters by it.

        A trained net's filters differ a hundredfold in size, and would share one step. So the gammas hold
        their sizes, and every filter spans all the steps.
        """
        weight, count = layer.weight.array().reshape(layer.outputs, -1), layer.outputs
        self.message.Clear()
        self.store("bn_means", np.zeros(count))
        self.store("bn_stddivs", np.full(count, 1 - BATCH_NORM_EPSILON))
        self.store("bn_betas", layer.bias.array())
        peaks = np.abs(weight).max(axis=1)
        self.store("bn_gammas", np.maximum(peaks / (peaks.max() or 1), _LEAST_GAMMA))
        weight = weight / self.tensor("bn_gammas", count, 1).array()
        self.store("weights", weight, _round_first_layer if self.path == "weights.input" else np.rint)


def _round_first_layer(steps: Array) -> Array:
    """The fifty-move plane holds up to 99, which multiplies the rounding errors of its weights.

    It is the same on all squares, so a kernel acts only through nine sums: for the middle, the edges and the
    corners of the board. Rounding those sums leaves one error on each square, in place of nine.
    """
    kernels = steps.reshape(len(steps), -1, 3, 3)
    sums = np.rint(_TO_SUMS @ kernels[:, FIFTY_MOVE_PLANE] @ _TO_SUMS.T)
    rounded: Array = np.rint(kernels)
    rounded[:, FIFTY_MOVE_PLANE] = _FROM_SUMS @ sums @ _FROM_SUMS.T
    return rounded
