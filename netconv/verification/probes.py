"""Made-up inputs in which every plane matters.

Real positions hardly ever set some planes, such as the repetitions of old history slots, and a trained net
gives the old slots little weight. A probe is a real position with noise added to some of its planes.
"""

import numpy as np

from netconv.encoding.encoding import Encoding
from netconv.model.contract import PLANES_SHAPE
from netconv.model.forward import PIECE_PLANES
from netconv.model.net import Net
from netconv.model.tensor import Array

# The noise, where a piece is 1. Much more drives a trained tower to where rounding errors blow up.
STRENGTH = 0.3
_MOST_GAIN = 32


def make_probes(position: Array, encoding: Encoding, count: int, net: Net | None, strength: float) -> Array:
    """`count` inputs that share the planes among them. Given the net, a weak plane gets stronger noise."""
    gains = _gains(net) if net else np.ones(PLANES_SHAPE[0])
    noise = np.random.RandomState(0).standard_normal(PLANES_SHAPE) * strength * gains[:, None, None]
    probes = np.repeat(position[None], count, axis=0)
    for probe, planes in zip(probes, np.array_split(encoding.used_planes, count), strict=True):
        probe[planes] += noise[planes]
    return probes.astype(np.float16).astype(np.float32)  # so that every model gets the very same numbers


def _gains(net: Net) -> Array:
    """For each plane, how much less the first layer weighs it than the current position's pieces."""
    weight = net.first_layer.weight.array()[:, : PLANES_SHAPE[0]].astype(float)
    weighed = np.sqrt(np.square(weight).reshape(len(weight), PLANES_SHAPE[0], -1).mean((0, 2)))
    gains: Array = np.clip(weighed[:PIECE_PLANES].mean() / np.maximum(weighed, 1e-30), 1, _MOST_GAIN)
    return gains
