"""Finds a layer's weights in a saved ONNX model, without reading the rest of it."""

import math
from functools import cached_property

import numpy as np

from netconv.model.packed import unpack_bits
from netconv.model.tensor import Array, Stored
from netconv.support import wire

# Field numbers of ModelProto, GraphProto and TensorProto.
_GRAPH, _INITIALIZER = 7, 5
_DIMS, _DATA_TYPE, _NAME, _RAW_DATA = 1, 2, 8, 9
_DTYPES = {1: "<f4", 2: "u1", 3: "i1", 10: "<f2"}


class StoredWeights:
    def __init__(self, model: str | bytes) -> None:
        """`model` is a path, or the file's bytes."""
        self.model = model

    def __call__(self, layer: str, role: str) -> Stored | None:
        def part(suffix: str) -> Array | None:
            return self._initializers.get(f"{layer}_{role}{suffix}")

        if (plain := part("")) is not None:
            return Stored(plain)
        if (half := part("_half")) is not None:
            return Stored(half, is_compressed=True)
        palette, stream = part("_palette"), part("_stream")
        if palette is not None and stream is not None:
            bits = len(palette).bit_length() - 1
            return Stored(
                palette[unpack_bits(stream.ravel(), bits, (stream.size * 8 // bits,))], is_compressed=True
            )
        columns, scales, zeros = part("_columns"), part("_scales"), part("_zeros")
        codes = part("_codes") if columns is None else columns.T
        if codes is None or scales is None:
            return None
        steps = codes.astype(np.float32) - (0 if zeros is None else zeros)
        return Stored(steps.reshape(len(codes), -1) * scales.reshape(-1, 1), is_compressed=True)

    @cached_property
    def _initializers(self) -> dict[str, Array]:
        data = self.model if isinstance(self.model, bytes) else np.memmap(self.model, np.uint8, "r").data
        found = {}
        for graph in wire.Fields(memoryview(data)).delimited(_GRAPH):
            for tensor in map(wire.Fields, wire.Fields(graph).delimited(_INITIALIZER)):
                shape, types = tensor.numbers(_DIMS), tensor.numbers(_DATA_TYPE)
                names, numbers = tensor.delimited(_NAME), tensor.delimited(_RAW_DATA)
                if names and numbers and types and types[0] in _DTYPES:
                    values = np.frombuffer(numbers[0], _DTYPES[types[0]])
                    if values.size == math.prod(shape):
                        found[bytes(names[0]).decode(errors="replace")] = values.reshape(shape)
        return found
