"""Writes a net as a `.keras` file or as a SavedModel."""

import json
import zipfile
from pathlib import Path

from netconv.errors import explained
from netconv.formats.tensorflow.marks import KERAS_METADATA, SAVED_MODEL_METADATA, saved_model_digests
from netconv.formats.tensorflow.model import build_keras, from_keras
from netconv.model.contract import Metadata
from netconv.model.net import Net
from netconv.support import frameworks, progress


def write_keras(net: Net, path: Path, metadata: Metadata) -> None:
    model = build_keras(net, metadata.precision)
    progress.report("writing")
    with frameworks.quiet(), explained("Keras cannot save the model"):
        model.save(str(path))
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr(zipfile.ZipInfo(KERAS_METADATA), _as_json(metadata))


def write_saved_model(net: Net, path: Path, metadata: Metadata) -> None:
    tf = frameworks.load("tensorflow")
    model = from_keras(build_keras(net, metadata.precision))
    progress.report("writing")
    with frameworks.quiet(), explained("TensorFlow cannot save the model"):
        # Only the variables and one function: with the layers, each would be traced and stored again.
        module = tf.Module()
        module.weights = list(model.function.variables)
        tf.saved_model.save(module, str(path), signatures={"serving_default": model.function})
    (path / SAVED_MODEL_METADATA).parent.mkdir()
    (path / SAVED_MODEL_METADATA).write_text(_as_json(metadata, files=saved_model_digests(path)))


def _as_json(metadata: Metadata, **more: object) -> str:
    return json.dumps(metadata.entries() | more, indent=2) + "\n"
