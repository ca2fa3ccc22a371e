"""Converts Leela Chess Zero networks to Core ML, ONNX and TensorFlow, and proves that they play the same.

The names in `__all__` are the public interface; every module below this one may change.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from netconv.errors import NetconvError, NetconvWarning
from netconv.version import VERSION

if TYPE_CHECKING:
    from netconv.api import evaluate, load, to_coreml, to_keras, to_onnx, to_savedmodel, verify, wrap
    from netconv.conversion import Conversion
    from netconv.model.net import Net
    from netconv.verification.encoding import encode, index_to_move, move_to_index
    from netconv.verification.evaluation import Evaluation
    from netconv.verification.report import Report

__version__ = VERSION
__all__ = [
    "Conversion",
    "Evaluation",
    "Net",
    "NetconvError",
    "NetconvWarning",
    "Report",
    "encode",
    "evaluate",
    "index_to_move",
    "load",
    "move_to_index",
    "to_coreml",
    "to_keras",
    "to_onnx",
    "to_savedmodel",
    "verify",
    "wrap",
]

# Names are imported on first use, so that `netconv --help` does not wait even for NumPy.
_HOMES = {
    "Conversion": "conversion",
    "Evaluation": "verification.evaluation",
    "Net": "model.net",
    "Report": "verification.report",
    "encode": "verification.encoding",
    "index_to_move": "verification.encoding",
    "move_to_index": "verification.encoding",
}

if not TYPE_CHECKING:  # or a type checker would accept any name

    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module 'netconv' has no attribute {name!r}")
        return getattr(import_module(f"netconv.{_HOMES.get(name, 'api')}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
