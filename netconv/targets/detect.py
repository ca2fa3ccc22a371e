"""Tells the kinds of model apart by content, without importing a framework."""

import re
import zipfile
from pathlib import Path

# ir_version, and then the key of another of ModelProto's fields
_ONNX_START = re.compile(rb"\x08[\x01-\x10][\x12\x1a\x22\x28\x32\x3a\x42]")


def model_kind(path: Path) -> str | None:
    """None for all else, which includes nets: whether one wraps ONNX shows only when it is read."""
    try:
        if path.is_dir():
            if (path / "Manifest.json").is_file() and (path / "Data" / "com.apple.CoreML").is_dir():
                return "coreml"
            return "savedmodel" if (path / "saved_model.pb").is_file() else None
        if not path.is_file():
            return None
        with path.open("rb") as file:
            head = file.read(4)
        if head.startswith(b"PK"):
            with zipfile.ZipFile(path) as archive:
                return "keras" if {"config.json", "model.weights.h5"} <= set(archive.namelist()) else None
        return "onnx" if _ONNX_START.match(head) else None
    except (OSError, zipfile.BadZipFile, ValueError, NotImplementedError):
        return None  # the reader will say what is wrong with it


def is_tensorflow_model(path: Path) -> bool:
    return model_kind(path) in ("keras", "savedmodel")
