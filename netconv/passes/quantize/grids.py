"""The values that a quantized weight may take, fitted to one layer."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from netconv.model.packed import BYTE_LEVELS, Packed
from netconv.model.scheme import CPU_MATH, PALETTE_BITS, IntegerMath, Storage
from netconv.model.tensor import Array

_FP16 = np.finfo(np.float16)
_DENSITY_BINS, _LLOYD_ROUNDS = 48, 50


@dataclass(frozen=True)
class Grid:
    """A weight may be `(level - zero) * scale`, with any of the levels and its own output's two numbers."""

    kind: Storage
    levels: Array  # They are sorted.
    scales: Array
    zeros: Array

    def pack(self, choices: Array) -> Packed:
        """Takes the index of each weight's level, as a byte."""
        if self.kind in PALETTE_BITS:
            return Packed(self.kind, PALETTE_BITS[self.kind], choices, palette=self.levels)
        codes = choices.view(np.int8) + np.int8(self.levels[0])  # The sum wraps round, as the view does.
        return Packed(self.kind, 8, codes, scales=self.scales, zeros=self.zeros.astype(np.int8))


def fit_grids(
    kinds: Sequence[Storage], weights: Array, power: Array, math: IntegerMath = CPU_MATH
) -> list[Grid]:
    """`weights` is (outputs, inputs), and `power` each input's mean square: how much its weights matter."""
    counted = cache(lambda: _count_values(weights, np.sqrt(power)))
    ones, zeros = np.ones(len(weights), np.float32), np.zeros(len(weights), np.float32)

    def fit(kind: Storage) -> Grid:
        if kind in PALETTE_BITS:
            return Grid(kind, _k_means(*counted(), size=2 ** PALETTE_BITS[kind]), ones, zeros)
        if kind is Storage.INTEGER:
            largest = math.largest_weight
            scales = _scales(np.abs(weights).max(axis=1) / largest)
            return Grid(kind, np.arange(-largest, largest + 1), scales, zeros)
        # A trained output's largest weights often have one sign, so its range need not be centred on zero.
        lowest, highest = weights.min(axis=1, initial=0), weights.max(axis=1, initial=0)
        scales = _scales((highest - lowest) / BYTE_LEVELS)
        own_zeros = np.where(highest > lowest, np.rint(-128 - lowest / scales).clip(-128, 127), 0)
        return Grid(kind, np.arange(-128, 128), scales, own_zeros)

    return list(map(fit, kinds))


def _scales(steps: Array) -> Array:
    """Never 0, not even for an output of zeros, and never so small that a device may take it for 0."""
    return _as_fp16(np.maximum(steps, _FP16.smallest_normal))


def _count_values(weights: Array, importance: Array) -> tuple[Array, Array]:
    """The fp16 numbers among the weights, sorted, and how much each matters. They are few in any tensor."""
    patterns = weights.clip(-_FP16.max, _FP16.max).astype(np.float16).view(np.uint16)
    counts = np.bincount(patterns.ravel(), np.tile(importance.astype(float), len(weights)))
    used = np.flatnonzero(counts)
    values = used.astype(np.uint16).view(np.float16).astype(float)
    order = values.argsort()
    # In trained nets, an error in one of the few large weights costs more than the same in a small one.
    return values[order], (counts[used] * np.hypot(values, weights.std()))[order]


def _k_means(values: Array, counts: Array, size: int) -> Array:
    """Returns a sorted palette."""
    if len(values) <= size:
        return np.pad(values, (0, size - len(values)), "edge").astype(np.float32)

    # The best palette has entries as dense as the cube root of the values' density. Lloyd's steps refine it.
    density, edges = np.histogram(values, _DENSITY_BINS, weights=counts)
    share = np.concatenate([[0], np.cumsum(np.cbrt(density + density[density > 0].min()))])
    palette = np.interp(np.linspace(0, share[-1], size), share, edges)
    mass, moment = (np.concatenate([[0], np.cumsum(x)]) for x in (counts, counts * values))
    for _ in range(_LLOYD_ROUNDS):
        cuts = np.concatenate([[0], values.searchsorted((palette[1:] + palette[:-1]) / 2), [len(values)]])
        masses = np.diff(mass[cuts])
        palette = np.divide(np.diff(moment[cuts]), masses, out=palette, where=masses > 0)
    return np.sort(_as_fp16(palette))


def _as_fp16(values: Array) -> Array:
    """Every format then stores the very same numbers."""
    return values.clip(-_FP16.max, _FP16.max).astype(np.float16).astype(np.float32)
