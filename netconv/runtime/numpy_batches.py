"""NumPy for work that runs one net on many positions, such as compression."""

from dataclasses import dataclass, field

import numpy as np

from netconv.model.layers import Conv
from netconv.model.tensor import Array
from netconv.model.walk import Layer, tensors_of
from netconv.model.winograd import BACK, FORTH, KERNEL
from netconv.runtime.numpy_ops import NumpyOps
from netconv.support import progress


@dataclass(kw_only=True)
class BatchOps(NumpyOps):
    """Convolves by Winograd's method, and keeps a small net's decoded weights for the next batch.

    A board has the usual shape, but in memory its squares come first and its channels last.
    """

    _kept: dict[tuple[str, str], Array] = field(default_factory=dict)
    _room: int = 2**26  # in bytes

    def weights(self, layer: Layer, role: str) -> Array:
        tensor = tensors_of(layer)[role]
        progress.count(tensor.size)
        if (values := self._kept.get((layer.name, role))) is not None:
            return values
        values = tensor.array()
        if tensor.shape[2:] == (3, 3):
            values = (KERNEL @ values.reshape(-1, 9).T).reshape(36, *tensor.shape[:2])
        if values.nbytes <= self._room:
            self._kept[layer.name, role] = values
            self._room -= values.nbytes
        return values

    def convolve(self, board: Array, layer: Conv) -> Array:
        batch, channels = board.shape[:2]
        x, weights = board.transpose(2, 3, 0, 1), self.weights(layer, "weight")
        if layer.kernel_size == 1:
            y = x.reshape(-1, channels) @ weights.reshape(-1, channels).T
        else:
            x = (FORTH @ x.reshape(8, -1)).reshape(6, 2, 8, -1)
            # The ranks' tile moves behind the files' points, so that each point has its tiles together.
            tiles = np.empty((6, 12, 2, batch * channels), np.float32)
            np.matmul(FORTH, x, out=tiles.swapaxes(1, 2))
            y = tiles.reshape(36, -1, channels) @ weights.swapaxes(1, 2)
            y = BACK @ (BACK @ y.reshape(6, 12, 2, -1).swapaxes(1, 2)).reshape(12, -1)
        return y.reshape(8, 8, batch, -1).transpose(2, 3, 0, 1)
