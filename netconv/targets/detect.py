"""Tells the kinds of model apart by content, without importing a framework."""

import gzip
import re
import zipfile
import zlib
from pathlib import Path

from netconv.errors import NetconvError

# ir_version, and then the key of another of ModelProto's fields
_ONNX_START = re.compile(rb"\x08[\x01-\x10][\x12\x1a\x22\x28\x32\x3a\x42]")
# specificationVersion and the description, which begins with an input's name or with a list of functions
_MLMODEL_START = re.compile(
    rb"\x08[\x01-\x10]\x12[\x80-\xff]*[\x01-\x7f](\x0a[\x80-\xff]*[\x01-\x7f]\x0a|\xa2\x01)"
)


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
        if head.startswith(b"\x1f\x8b"):
            with gzip.open(path) as unpacked:
                head = unpacked.read(4)
        return "onnx" if _ONNX_START.match(head) else None
    except (OSError, EOFError, zlib.error, zipfile.BadZipFile, ValueError, NotImplementedError):
        return None  # the reader will say what is wrong with it


def refuse_part_of_a_model(path: Path) -> None:
    """Names what has the look of a model but is only a part of one, or a form that netconv does not read."""
    from netconv.targets.damage import damaged  # it needs NumPy, which `--help` does not load

    if path.is_file():
        with path.open("rb") as file:
            head = file.read(16)
        if path.name == "saved_model.pb":
            raise NetconvError("only a part of a SavedModel; name its folder")
        if _MLMODEL_START.match(head):
            raise NetconvError("a bare .mlmodel, which netconv does not read; name a whole .mlpackage")
    elif path.is_dir() and not model_kind(path):
        if (path / "coremldata.bin").exists():
            raise NetconvError("a compiled Core ML model; name the .mlpackage that it was compiled from")
        if (path / "Data" / "com.apple.CoreML").is_dir():
            raise damaged("Manifest.json is missing")
        if (path / "Manifest.json").is_file():
            raise damaged("Data/com.apple.CoreML, with its specification and weights, is missing")
        if (path / "variables" / "variables.index").is_file():
            raise damaged("saved_model.pb is missing")


def is_tensorflow_model(path: Path) -> bool:
    return model_kind(path) in ("keras", "savedmodel")
