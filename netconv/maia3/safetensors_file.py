"""Finds a model's tensors in a `.safetensors` file, and its settings in that file's metadata."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from netconv.errors import NetconvError, explained
from netconv.maia3.archive import MAX_UNPACKED_BYTES
from netconv.maia3.checkpoint import BFLOAT16, View, sections_of, without_wrappers
from netconv.maia3.pickles import Object

_FLOAT_TYPES = {"F32": "f4", "F16": "f2", "BF16": BFLOAT16, "F64": "f8"}


def is_safetensors(path: Path) -> bool:
    """Such a file begins with the length of its header in eight bytes, and the header is a JSON object."""
    with path.open("rb") as file:
        return file.read(9)[4:] == b"\0\0\0\0{"


class SafetensorsFile:
    """Offers what a `Checkpoint` does. The tensors stay in memory as bytes, since NumPy has no bfloat16."""

    def __init__(self, path: Path) -> None:
        import safetensors

        if path.stat().st_size > MAX_UNPACKED_BYTES:
            raise NetconvError("is larger than 2 GiB, the most that a net can have")
        with explained("the safetensors file is damaged or cut off"):
            self.entries = without_wrappers(dict(sorted(safetensors.deserialize(path.read_bytes()))))
            with safetensors.safe_open(path, "numpy") as file:
                metadata = file.metadata() or {}
        self.sections = sections_of(Object("dict", items={key: _parsed(x) for key, x in metadata.items()}))

    def view(self, name: str) -> View:
        entry = self.entries[name]
        if entry["dtype"] not in _FLOAT_TYPES:
            raise NetconvError(
                f"{name} is stored as {entry['dtype']}; weights must be fp32, fp16, bf16 or fp64"
            )
        if not entry["data"]:
            raise NetconvError(f"{name} is empty")
        data, shape = np.frombuffer(entry["data"], np.uint8), tuple(entry["shape"])
        strides = tuple(int(np.prod(shape[axis + 1 :])) for axis in range(len(shape)))
        dtype = np.dtype("<" + _FLOAT_TYPES[entry["dtype"]])
        return View(lambda start, count: data[start : start + count].copy(), dtype, 0, shape, strides)


def _parsed(text: str) -> Any:
    """Metadata holds only text, so a number or a whole configuration is stored as JSON, or by `str`."""
    try:
        return json.loads(
            {"True": "true", "False": "false", "None": "null"}.get(text, text),
            object_hook=lambda items: Object("dict", items=items),
        )
    except (ValueError, RecursionError):
        return text
