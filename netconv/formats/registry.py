"""The list of formats. The commands, the detection of models and the rules for outputs follow from it."""

from collections.abc import Iterable
from importlib import import_module
from pathlib import Path

from netconv.formats.format import AnyFormat

# Each of these folders has a `format.py` with a tuple `FORMATS`.
_FOLDERS = (
    "coreml",
    "onnx",
    "tensorflow",
    "lc0",
    "coreai",
)
FORMATS: tuple[AnyFormat, ...] = tuple(
    format for folder in _FOLDERS for format in import_module(f"netconv.formats.{folder}.format").FORMATS
)


def format_of(path: Path, among: Iterable[AnyFormat] = FORMATS) -> AnyFormat | None:
    """The format of the model at this path, by its content."""
    try:
        return next((format for format in among if format.recognises(path)), None)
    except OSError:
        return None  # whoever opens it will say why that fails


def tensorflow_format_of(path: Path) -> AnyFormat | None:
    return format_of(path, [format for format in FORMATS if format.is_tensorflow])
