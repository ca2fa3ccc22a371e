"""Finds what an app needs to run an ONNX model, without reading its weights."""

from pathlib import Path

import numpy as np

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
_INITIALIZER, _EXTERNAL_DATA = 5, 13
_KEY, _VALUE = 1, 2


def needs_of(model: str | bytes, folder: Path, reads_fens: bool) -> Needs:
    """`model` is a path, or the file's bytes. It must be one that the runtime has loaded."""
    fields = Fields(memoryview(model if isinstance(model, bytes) else np.memmap(model, np.uint8, "r").data))
    opsets = [x for x in _parts([fields], _OPSETS) if _text(x, _DOMAIN) in ("", "ai.onnx")]
    opset = max((version for x in opsets for version in x.numbers(_VERSION)), default=0)
    ir_version = max(fields.numbers(_IR_VERSION), default=0)
    if opset in _MINOR_FOR_OPSET and ir_version in _MINOR_FOR_IR:
        minor = max(_MINOR_FOR_OPSET[opset], _MINOR_FOR_IR[ir_version], _MINOR_FOR_FENS if reads_fens else 0)
        system = f"ONNX Runtime 1.{minor}"
    else:
        system = f"opset {opset}, IR {ir_version}"
    entries = _parts(_parts(_parts([fields], _GRAPH), _INITIALIZER), _EXTERNAL_DATA)
    return Needs(
        system, frozenset(folder / _text(x, _VALUE) for x in entries if _text(x, _KEY) == "location")
    )


def _parts(messages: list[Fields], number: int) -> list[Fields]:
    return [Fields(part) for message in messages for part in message.delimited(number)]


def _text(message: Fields, number: int) -> str:
    return b"".join(message.delimited(number)).decode(errors="replace")
