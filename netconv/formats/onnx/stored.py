"""Finds a layer's weights in a saved ONNX model, and what an app needs to run it. The rest stays unread."""

import math
from collections import Counter
from collections.abc import Callable
from functools import cached_property
from pathlib import Path

import numpy as np

from netconv.model.packed import unpack_bits
from netconv.model.tensor import Array, Stored
from netconv.runtime.runnable import Needs
from netconv.support.wire import Fields

# The first ONNX Runtime for each opset and each IR version, from its table of compatibility. The table has
# 1.12 for opset 17, but that opset's layer norm came with 1.13.
_MINOR_FOR_OPSET = {13: 6, 14: 8, 15: 9, 16: 11, 17: 13, 18: 14, 19: 15, 20: 17, 21: 18}
_MINOR_FOR_IR = {7: 3, 8: 9, 9: 16, 10: 18}
_MINOR_FOR_FENS = 15  # The operations that read FENs keep to the types that this release can compute.
# Field numbers of ModelProto, OperatorSetIdProto, GraphProto, TensorProto and StringStringEntryProto.
_IR_VERSION, _GRAPH, _OPSETS = 1, 7, 8
_DOMAIN, _VERSION = 1, 2
_INITIALIZER = 5
_DIMS, _DATA_TYPE, _NAME, _RAW_DATA, _EXTERNAL_DATA = 1, 2, 8, 9, 13
_KEY, _VALUE = 1, 2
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
        for tensor in _tensors(_parse(self.model)):
            shape, types = tensor.numbers(_DIMS), tensor.numbers(_DATA_TYPE)
            if (numbers := tensor.delimited(_RAW_DATA)) and types and types[0] in _DTYPES:
                values = np.frombuffer(numbers[0], _DTYPES[types[0]])
                if values.size == math.prod(shape):
                    found[_text(tensor, _NAME)] = values.reshape(shape)
        return found


def count_weights(model: str | bytes) -> Counter[str]:
    """How many numbers the model stores in each precision."""
    counts: Counter[str] = Counter()
    for tensor in _tensors(_parse(model)):
        for data_type in set(tensor.numbers(_DATA_TYPE)) & set(_PRECISIONS):
            counts[_PRECISIONS[data_type]] += math.prod(tensor.numbers(_DIMS))
    return counts


def needs_of(model: str | bytes, folder: Path, reads_fens: bool) -> Needs:
    """`model` is a path, or the file's bytes. It must be one that the runtime has loaded."""
    fields = _parse(model)
    opsets = [x for x in _parts([fields], _OPSETS) if _text(x, _DOMAIN) in ("", "ai.onnx")]
    opset = max((version for x in opsets for version in x.numbers(_VERSION)), default=0)
    ir_version = max(fields.numbers(_IR_VERSION), default=0)
    if opset in _MINOR_FOR_OPSET and ir_version in _MINOR_FOR_IR:
        minor = max(_MINOR_FOR_OPSET[opset], _MINOR_FOR_IR[ir_version], _MINOR_FOR_FENS if reads_fens else 0)
        system = f"ONNX Runtime 1.{minor}"
    else:
        system = f"opset {opset}, IR {ir_version}"
    entries = _parts(_tensors(fields), _EXTERNAL_DATA)
    return Needs(
        system, frozenset(folder / _text(x, _VALUE) for x in entries if _text(x, _KEY) == "location")
    )


def _parse(model: str | bytes) -> Fields:
    return Fields(memoryview(model if isinstance(model, bytes) else np.memmap(model, np.uint8, "r").data))


def _tensors(model: Fields) -> list[Fields]:
    return _parts(_parts([model], _GRAPH), _INITIALIZER)


def _parts(messages: list[Fields], number: int) -> list[Fields]:
    return [Fields(part) for message in messages for part in message.delimited(number)]


def _text(message: Fields, number: int) -> str:
    return b"".join(message.delimited(number)).decode(errors="replace")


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
