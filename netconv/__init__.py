"""Converts Leela Chess Zero networks to Core ML, ONNX and TensorFlow, and checks that they play the same.

The public interface is the functions of `netconv.api` and the classes named here. Every module may change.
"""

import os
from importlib import import_module
from typing import TYPE_CHECKING

from netconv.errors import NetconvError as NetconvError
from netconv.errors import NetconvWarning as NetconvWarning
from netconv.version import VERSION

__version__ = VERSION

# ONNX Runtime and huggingface_hub read these once, when they are imported. Otherwise they report their use.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")

if TYPE_CHECKING:
    from netconv.api import *  # noqa: F403
    from netconv.comparing.row import ComparedModel as ComparedModel
    from netconv.convert.result import Conversion as Conversion
    from netconv.encoding.encoding import encode as encode
    from netconv.encoding.encoding import index_to_move as index_to_move
    from netconv.encoding.encoding import move_to_index as move_to_index
    from netconv.games.positions import read_positions as read_positions
    from netconv.inference.evaluation import Evaluation as Evaluation
    from netconv.inference.model import Model as Model
    from netconv.inference.prediction import Prediction as Prediction
    from netconv.kits.language import SwiftPackage as SwiftPackage
    from netconv.kits.language import WebPackage as WebPackage
    from netconv.model.net import Net as Net
    from netconv.scoring.figures import Score as Score
    from netconv.tuning.result import Tuning as Tuning
    from netconv.verification.report import Report as Report
else:
    # Names are imported on first use, so that `netconv --help` does not wait even for NumPy.
    _MODULES = {
        "ComparedModel": "comparing.row",
        "Conversion": "convert.result",
        "Evaluation": "inference.evaluation",
        "Model": "inference.model",
        "Net": "model.net",
        "Prediction": "inference.prediction",
        "Report": "verification.report",
        "Score": "scoring.figures",
        "SwiftPackage": "kits.language",
        "Tuning": "tuning.result",
        "WebPackage": "kits.language",
        "encode": "encoding.encoding",
        "index_to_move": "encoding.encoding",
        "move_to_index": "encoding.encoding",
        "read_positions": "games.positions",
    }

    def _public_names() -> list[str]:
        api = import_module("netconv.api")
        own = [name for name, x in vars(api).items() if getattr(x, "__module__", None) == api.__name__]
        return sorted(
            ["NetconvError", "NetconvWarning", *_MODULES, *(x for x in own if not x.startswith("_"))]
        )

    def __getattr__(name: str) -> object:
        if name == "__all__":
            return _public_names()
        if name not in _MODULES and (name.startswith("_") or name not in _public_names()):
            raise AttributeError(f"module 'netconv' has no attribute {name!r}")
        return getattr(import_module(f"netconv.{_MODULES.get(name, 'api')}"), name)

    def __dir__() -> list[str]:
        return [*_public_names(), "__version__"]
