"""Made-up inputs in which every plane matters.

Real positions hardly ever set some planes, such as the repetitions of old history slots, and a trained net
gives the old slots little weight. A probe is a real position with noise added to some of its planes.
"""

import numpy as np

from netconv.encoding.planes import ARMAGEDDON, CASTLING_AS_SQUARES, PLANES_PER_SLOT, SLOTS
from netconv.model.contract import MAIA3, PLANES_SHAPE, RATING_PLANES
from netconv.model.forward import PIECE_PLANES
from netconv.model.net import Net
from netconv.model.tensor import Array

# The noise, where a piece is 1. Much more drives a trained tower to where rounding errors blow up.
STRENGTH = 0.3
_MOST_GAIN = 32


def settable_planes(input_format: int) -> list[int]:
    if input_format == MAIA3:
        return [
            *(plane for plane in range(SLOTS * PLANES_PER_SLOT) if plane % PLANES_PER_SLOT < PIECE_PLANES),
            *RATING_PLANES,
        ]
    always_empty = [106, 107] if input_format in CASTLING_AS_SQUARES else []
    always_empty += [] if input_format in ARMAGEDDON else [110]
    return [plane for plane in range(PLANES_SHAPE[0]) if plane not in always_empty]


def make_probes(position: Array, input_format: int, count: int, net: Net | None, strength: float) -> Array:
    """`count` inputs that share the planes among them. Given the net, a weak plane gets stronger noise."""
    gains = _gains(net) if net else np.ones(PLANES_SHAPE[0])
    noise = np.random.RandomState(0).standard_normal(PLANES_SHAPE) * strength * gains[:, None, None]
    probes = np.repeat(position[None], count, axis=0)
    for probe, planes in zip(probes, np.array_split(settable_planes(input_format), count), strict=True):
        probe[planes] += noise[planes]
    return probes.astype(np.float16).astype(np.float32)  # so that every model gets the very same numbers


def _gains(net: Net) -> Array:
    """For each plane, how much less the first layer weighs it than the current position's pieces."""
    weight = net.first_layer.weight.array()[:, : PLANES_SHAPE[0]].astype(float)
    weighed = np.sqrt(np.square(weight).reshape(len(weight), PLANES_SHAPE[0], -1).mean((0, 2)))
    gains: Array = np.clip(weighed[:PIECE_PLANES].mean() / np.maximum(weighed, 1e-30), 1, _MOST_GAIN)
    return gains
