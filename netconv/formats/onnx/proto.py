"""ONNX's protobuf messages, without the rest of the `onnx` package.

Importing the package registers NumPy types that netconv never writes, which takes longer than converting
most nets. Its generated module of messages stands alone, so only that is loaded.
"""

import importlib.util
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from netconv.support import frameworks


def _load_messages() -> Any:
    package = importlib.util.find_spec("onnx")
    file = Path(package.origin).with_name("onnx_ml_pb2.py") if package and package.origin else None
    spec = file and file.is_file() and importlib.util.spec_from_file_location("onnx.onnx_ml_pb2", file)
    if not spec or not spec.loader:
        return frameworks.load("onnx")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


if TYPE_CHECKING:
    import onnx as proto
else:
    proto = _load_messages()

__all__ = ["proto", "tensor_type"]


def tensor_type(dtype: np.dtype[Any]) -> int:
    name = {"float32": "FLOAT", "float64": "DOUBLE"}.get(dtype.name, dtype.name.upper())
    return int(proto.TensorProto.DataType.Value(name))
