"""Finds a layer's weights in a saved ONNX model, without reading the rest of it."""

import math
from collections import Counter
from collections.abc import Callable, Iterator
from functools import cached_property

import numpy as np

from netconv.model.packed import unpack_bits
from netconv.model.tensor import Array, Stored
from netconv.support import wire

# Field numbers of ModelProto, GraphProto and TensorProto.
_GRAPH, _INITIALIZER = 7, 5
_DIMS, _DATA_TYPE, _NAME, _RAW_DATA = 1, 2, 8, 9
_DTYPES = {1: "<f4", 2: "u1", 3: "i1", 10: "<f2"}
_PRECISIONS = {1: "fp32", 2: "int8", 3: "int8", 10: "fp16"}


class StoredWeights:
    def __init__(self, model: str | bytes) -> None:
        """`model` is a path, or the file's bytes."""
        self.model = model

    def __call__(self, layer: str, role: str) -> Stored | None:
        def part(suffix: str) -> Array | None:
            return self._initializers.get(f"{layer}_{role}{suffix}")

        if (plain := part("")) is not None:
            return Stored(plain)
        values, plane_scales = _unpacked(part), part("_plane_scales")
        if values is not None and plane_scales is not None:
            size = values.size // len(self._initializers.get(f"{layer}_bias", values)) // len(plane_scales)
            values = values.reshape(-1, len(plane_scales), max(size, 1), 1) * plane_scales
        return None if values is None else Stored(values, is_compressed=True)

    @cached_property
    def _initializers(self) -> dict[str, Array]:
        found = {}
        for tensor in _tensors(self.model):
            shape, types = tensor.numbers(_DIMS), tensor.numbers(_DATA_TYPE)
            names, numbers = tensor.delimited(_NAME), tensor.delimited(_RAW_DATA)
            if names and numbers and types and types[0] in _DTYPES:
                values = np.frombuffer(numbers[0], _DTYPES[types[0]])
                if values.size == math.prod(shape):
                    found[bytes(names[0]).decode(errors="replace")] = values.reshape(shape)
        return found


def count_weights(model: str | bytes) -> Counter[str]:
    """How many numbers the model stores in each precision."""
    counts: Counter[str] = Counter()
    for tensor in _tensors(model):
        for data_type in set(tensor.numbers(_DATA_TYPE)) & set(_PRECISIONS):
            counts[_PRECISIONS[data_type]] += math.prod(tensor.numbers(_DIMS))
    return counts


def _tensors(model: str | bytes) -> Iterator[wire.Fields]:
    data = model if isinstance(model, bytes) else np.memmap(model, np.uint8, "r").data
    for graph in wire.Fields(memoryview(data)).delimited(_GRAPH):
        yield from map(wire.Fields, wire.Fields(graph).delimited(_INITIALIZER))


def _unpacked(part: Callable[[str], Array | None]) -> Array | None:
    """A quantized weight, from the constants whose names end in these suffixes."""
    palette, stream = part("_palette"), part("_stream")
    if palette is not None and stream is not None:
        bits = len(palette).bit_length() - 1
        return np.take(palette, unpack_bits(stream.ravel(), bits, (stream.size * 8 // bits,)))
    columns, scales, zeros = part("_columns"), part("_scales"), part("_zeros")
    codes = part("_codes") if columns is None else columns.T
    if codes is None or scales is None:
        return part("_half")
    steps = codes.astype(np.float32) - (0 if zeros is None else zeros)
    values: Array = steps.reshape(len(codes), -1) * scales.reshape(-1, 1)
    return values
