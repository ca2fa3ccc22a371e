"""Turns a tensor's stored bytes into numbers."""

import numpy as np
from numpy.typing import DTypeLike

from netconv.lc0.schema import Message
from netconv.model.tensor import Array

LINEAR16, FLOAT16, BFLOAT16, FLOAT32 = 1, 2, 3, 4
_STEP = 2**16  # keeps the work within the processor's cache
_ALL_CODES = np.arange(2**16, dtype=np.uint16)


def decode(
    layer: Message, data: memoryview, dtype: DTypeLike = np.float32, row_scales: Array | None = None
) -> Array:
    """`dtype` is a hint. With `row_scales`, the numbers form that many rows, each with its own factor."""
    codes = np.frombuffer(data, "<u2")
    if layer.encoding == FLOAT32:
        values = np.frombuffer(data, "<f4")
    elif layer.encoding == FLOAT16:
        values = np.frombuffer(data, "<f2")
    elif layer.encoding == BFLOAT16:
        values = (codes.astype(np.uint32) << 16).view(np.float32)
    elif codes.size <= _ALL_CODES.size:
        values = _linear16(layer, codes)
    else:
        return _look_up(_linear16(layer, _ALL_CODES), codes, dtype, row_scales)
    return values if row_scales is None else values.reshape(len(row_scales), -1) * row_scales[:, None]


def _linear16(layer: Message, codes: Array) -> Array:
    """Exactly the engine's arithmetic: other arrangements move a trained net's logits by up to 1e-3."""
    t = codes / np.float32(65535)
    return np.asarray(np.float32(layer.min_val) * (1 - t) + np.float32(layer.max_val) * t)


def _look_up(table: Array, codes: Array, dtype: DTypeLike, row_scales: Array | None) -> Array:
    """Decoding each possible code once is several times faster, above all to fp16."""
    if row_scales is None:
        table, rows = table.astype(dtype), codes[:, None]
    else:
        rows = codes.reshape(len(row_scales), -1)
    values, step = np.empty(rows.shape, dtype), max(_STEP // rows.shape[1], 1)
    for start in range(0, len(rows), step):
        piece = slice(start, start + step)
        if row_scales is None:
            table.take(rows[piece], out=values[piece], mode="wrap")
        else:
            np.multiply(table.take(rows[piece], mode="wrap"), row_scales[piece, None], out=values[piece])
    return values
