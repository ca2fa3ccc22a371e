"""Runs a net on real positions, and shows each layer's inputs to whoever is to round it."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np

from netconv.model.layers import Conv, Dense
from netconv.model.net import Net
from netconv.model.packed import BYTE_LEVELS, Steps
from netconv.model.tensor import Array, Tensor
from netconv.passes.quantize.rounding import Inputs
from netconv.runtime.numpy_math import patches
from netconv.runtime.numpy_ops import NumpyOps, run_net
from netconv.support.cores import in_parallel

Visit = Callable[[Conv | Dense, Array, Array], None]  # a layer, its input, and its result

_CHUNK = 64  # positions; a convolution's patches are nine times its input
_LONGEST_RUN = 2304  # of inputs whose correlations are used together; the work grows with its cube
_CHANNEL_ROOM, _LEAST_SCALE = 1.25, 1 / 8
_DAMPING = 0.003  # of the mean variance, added to each input's: other positions will wake the quiet ones


def visit_layers(net: Net, planes: Array, visit: Visit) -> None:
    """All positions advance together, so that nothing need be kept of a layer once it has been visited."""
    visitor = _Visitor(visit)
    run_net(net, planes, visitor)
    for layer, inputs, extremes in visitor.shared.values():
        visit(layer, np.concatenate(inputs, axis=1), np.array(extremes))


@dataclass
class _Visitor(NumpyOps):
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


def describe_inputs(layer: Conv | Dense, x: Array) -> list[Inputs]:
    width = layer.weight.size // layer.outputs
    step = -(-width // -(-width // _LONGEST_RUN))
    starts = range(0, width, step)

    def summed(chunks: list[Array]) -> tuple[Array, int, list[Array]]:
        products = [np.zeros((min(step, width - start),) * 2) for start in starts]
        sums, count = np.zeros(width), 0
        for rows in (_input_rows(layer, chunk) for chunk in chunks):
            sums += rows.sum(axis=1)
            count += rows.shape[1]
            for start, total in zip(starts, products, strict=True):
                run = rows[start : start + step]
                total += run @ run.T
        return sums, count, products

    first, second = in_parallel(summed, [_chunks(half) for half in np.array_split(x, 2)])
    sums, count = first[0] + second[0], first[1] + second[1]

    def described(index: int) -> Inputs:
        moments, start = (first[2][index] + second[2][index]) / count, starts[index]
        return Inputs.of(_shrunk(moments, sums[start : start + step] / count, count), start)

    return in_parallel(described, range(len(starts)))


def _shrunk(moments: Array, mean: Array, samples: int) -> Array:
    """Weakens the correlations, the more the fewer samples there are: the rounding would fit their noise."""
    of_means = np.outer(mean, mean)
    covariance = moments - of_means
    variance = covariance.diagonal().clip(0)
    shrinkage = min(0.5 * len(mean) / samples, 0.9)
    floor = max(_DAMPING * variance.mean(), 1e-4 * moments.diagonal().mean()) or 1.0
    shrunk: Array = (1 - shrinkage) * covariance + of_means + np.diag(shrinkage * variance + floor)
    return shrunk


def _input_rows(layer: Conv | Dense, x: Array) -> Array:
    """A row for each input of the layer, with a column for each sample."""
    if isinstance(layer, Dense):
        return x.reshape(-1, x.shape[-1]).T
    return patches(x, layer.weight.shape[2:], [(layer.kernel_size // 2,) * 2] * 2)[0]


def _chunks(x: Array) -> list[Array]:
    return [x[start : start + _CHUNK] for start in range(0, len(x), _CHUNK)]
