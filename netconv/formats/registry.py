"""The list of formats. The commands, the detection of models and the rules for outputs follow from it."""

from collections.abc import Iterable
from pathlib import Path

from netconv.formats.coreai.format import COREAI
from netconv.formats.coreml.format import COREML
from netconv.formats.format import Format
from netconv.formats.lc0.format import NATIVE
from netconv.formats.onnx.format import ONNX, WRAPPED
from netconv.formats.tensorflow.format import KERAS, SAVED_MODEL

FORMATS = (COREML, ONNX, WRAPPED, SAVED_MODEL, KERAS, NATIVE, COREAI)


def format_of(path: Path, among: Iterable[Format] = FORMATS) -> Format | None:
    """The format of the model or net at this path, by its content."""
    try:
        return next((format for format in among if format.recognises(path)), None)
    except OSError:
        return None  # whoever opens it will say why that fails


def model_format_of(path: Path) -> Format | None:
    return format_of(path, [format for format in FORMATS if not format.is_net])
