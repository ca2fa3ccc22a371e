"""The values that a quantized weight may take, fitted to one layer."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from netconv.model.packed import BYTE_LEVELS, Packed
from netconv.model.scheme import CPU_MATH, PALETTE_BITS, IntegerMath, Storage
from netconv.model.tensor import Array

_FP16 = np.finfo(np.float16)
_DENSITY_BINS, _LLOYD_ROUNDS = 48, 50


class Grid(Protocol):
    def nearest(self, column: Array) -> tuple[Array, Array]:
        """The codes and the values that are nearest to one input's weights."""

    def pack(self, codes: Array) -> Packed: ...


def fit_grid(kind: Storage, weights: Array, power: Array, math: IntegerMath = CPU_MATH) -> Grid:
    """`weights` is (inputs, outputs), and `power` each input's mean square: how much its weights matter."""
    if kind in PALETTE_BITS:
        palette = _k_means(weights, np.sqrt(power), 2 ** PALETTE_BITS[kind])
        return _Palette(kind, palette, (palette[1:] + palette[:-1]) / 2)
    if kind is Storage.INTEGER:
        scales = _scales(np.abs(weights).max(axis=0) / math.largest_weight)
        return _Scales(kind, scales, np.zeros_like(scales), -math.largest_weight, math.largest_weight)
    # A trained output's largest weights often have one sign, so its range need not be centred on zero.
    lowest, highest = weights.min(axis=0, initial=0), weights.max(axis=0, initial=0)
    scales = _scales((highest - lowest) / BYTE_LEVELS)
    zeros = np.where(highest > lowest, np.rint(-128 - lowest / scales).clip(-128, 127), 0)
    return _Scales(kind, scales, zeros, -128, 127)


def _scales(steps: Array) -> Array:
    """Never 0, not even for an output of zeros, and never so small that a device may take it for 0."""
    return _as_fp16(np.maximum(steps, _FP16.smallest_normal))


@dataclass(frozen=True)
class _Scales:
    kind: Storage
    scales: Array
    zeros: Array
    lowest: int
    highest: int

    def nearest(self, column: Array) -> tuple[Array, Array]:
        codes = np.minimum(np.maximum(np.rint(column / self.scales) + self.zeros, self.lowest), self.highest)
        return codes, (codes - self.zeros) * self.scales

    def pack(self, codes: Array) -> Packed:
        return Packed(
            self.kind, 8, codes.astype(np.int8), scales=self.scales, zeros=self.zeros.astype(np.int8)
        )


@dataclass(frozen=True)
class _Palette:
    kind: Storage
    palette: Array
    borders: Array

    def nearest(self, column: Array) -> tuple[Array, Array]:
        codes = self.borders.searchsorted(column)
        return codes, self.palette[codes]

    def pack(self, codes: Array) -> Packed:
        return Packed(self.kind, PALETTE_BITS[self.kind], codes.astype(np.uint8), palette=self.palette)


def _k_means(weights: Array, importance: Array, size: int) -> Array:
    """A sorted palette. It works on a count of the fp16 numbers, so a large tensor takes no longer."""
    patterns = weights.clip(-_FP16.max, _FP16.max).astype(np.float16).view(np.uint16)
    counts = np.bincount(patterns.ravel(), np.repeat(importance, weights.shape[1]))
    used = np.flatnonzero(counts)
    values = used.astype(np.uint16).view(np.float16).astype(float)
    order = values.argsort()
    values, counts = values[order], counts[used][order]
    if len(values) <= size:
        return np.pad(values, (0, size - len(values)), "edge").astype(np.float32)

    # In trained nets, an error in one of the few large weights costs more than the same in a small one.
    counts *= np.hypot(values, weights.std())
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
