"""Runs a net on real positions, and shows each layer's inputs to whoever is to round it."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np

from netconv.model.layers import Conv, Dense
from netconv.model.net import Net
from netconv.model.packed import BYTE_LEVELS, Steps
from netconv.model.tensor import Array, Tensor
from netconv.runtime.numpy_batches import BatchOps
from netconv.runtime.numpy_ops import NumpyOps, run_net
from netconv.support.cores import in_parallel

Visit = Callable[[Conv | Dense, Array, Array], None]  # a layer, its input, and its result

_CHUNK = 32  # So many positions are computed together.
_CHANNEL_ROOM, _LEAST_SCALE = 1.25, 1 / 8


def visit_layers(net: Net, planes: Array, visit: Visit) -> None:
    """All positions advance together, so that nothing need be kept of a layer once it has been visited."""
    visitor = _Visitor(visit)
    run_net(net, planes, visitor)
    for layer, inputs, extremes in visitor.shared.values():
        visit(layer, np.concatenate(inputs, axis=1), np.array(extremes))


@dataclass
class _Visitor(BatchOps):
    visit: Visit
    # Each encoder adds its input, and only the extremes of its result, which is large.
    shared: dict[str, tuple[Dense, list[Array], list[float]]] = field(default_factory=dict)

    def conv(self, board: Array, layer: Conv) -> Array:
        y = np.concatenate(in_parallel(lambda chunk: NumpyOps.conv(self, chunk, layer), _chunks(board)))
        self.visit(layer, board, y)
        return y

    def dense(self, x: Array, layer: Dense) -> Array:
        plain = replace(layer, weight=Tensor.of(layer.name, layer.weight.array()))  # decoded only once
        y = np.concatenate(in_parallel(lambda chunk: NumpyOps.dense(self, chunk, plain), _chunks(x)))
        if layer.name in self.shared:
            self.shared[layer.name][1].append(x)
            self.shared[layer.name][2].extend([y.min(), y.max()])
        else:
            self.visit(layer, x, y)
        return y

    def attention_bias(self, vector: Array, heads: int, layer: Dense, name: str) -> Array:
        self.shared.setdefault(layer.name, (layer, [], []))
        return super().attention_bias(vector, heads, layer, name)


def steps_for(x: Array) -> Steps:
    """The 256 levels that span these activations. They include 0, with which a convolution pads the board."""
    lowest, highest = float(x.min(initial=0)), float(x.max(initial=0))
    # An fp16 number, so that every format stores the very same step.
    size = float(np.float16(np.clip((highest - lowest) / BYTE_LEVELS, 2**-14, 2**15)))
    return Steps(size, min(round(-lowest / size), BYTE_LEVELS))


def even_scales(result: Array) -> Array:
    """Each channel's share of the whole range, with room for other positions. Channels are axis 1."""
    others = (0, *range(2, result.ndim))
    ends = np.array([-result.min(others, initial=0), result.max(others, initial=0)])
    shares = (ends / np.maximum(ends.max(axis=1, keepdims=True), 1e-30)).max(axis=0)
    scales: Array = (shares * _CHANNEL_ROOM).clip(_LEAST_SCALE, 1).astype(np.float16).astype(np.float32)
    return scales


def _chunks(x: Array) -> list[Array]:
    return [x[start : start + _CHUNK] for start in range(0, len(x), _CHUNK)]
