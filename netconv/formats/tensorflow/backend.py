"""Loads and writes `.keras` files and SavedModels."""

import json
import zipfile
from pathlib import Path

from netconv.errors import NetconvError, explained
from netconv.formats.options import Options
from netconv.formats.plan import Job, Plan, Written
from netconv.formats.source import Source
from netconv.formats.tensorflow.format import KERAS, SAVED_MODEL
from netconv.formats.tensorflow.load import load_tensorflow
from netconv.formats.tensorflow.marks import KERAS_METADATA, SAVED_MODEL_METADATA, saved_model_digests
from netconv.formats.tensorflow.model import build_keras, from_keras
from netconv.formats.tensorflow.source import TensorFlowSource
from netconv.support import frameworks, progress


def load(path: Path) -> Source:
    format, model = SAVED_MODEL if path.is_dir() else KERAS, load_tensorflow(path)
    return TensorFlowSource(format.name, format.title, path, model.runnable, model)


def settings(plan: Plan[None], source: Source, options: Options) -> None:
    frameworks.require("tensorflow")
    if isinstance(source, TensorFlowSource) and source.path:
        raise NetconvError(
            f"a {source.title}, not an Lc0 net; netconv takes one only to other formats, "
            "since Keras has `model.save` and `model.export` for these two"
        )


def write(job: Job[None]) -> Written:
    model = build_keras(job.require_net(), job.metadata.precision)
    path, entries = job.path, job.metadata.entries()
    progress.report("writing")
    if path.suffix == KERAS.suffix:
        with frameworks.quiet(), explained("Keras cannot save the model"):
            model.save(str(path))
        with zipfile.ZipFile(path, "a") as archive:
            archive.writestr(zipfile.ZipInfo(KERAS_METADATA), json.dumps(entries, indent=2) + "\n")
        return Written()

    tf, function = frameworks.load("tensorflow"), from_keras(model).function
    with frameworks.quiet(), explained("TensorFlow cannot save the model"):
        # Only the variables and one function are saved, since each layer would be traced and stored again.
        module = tf.Module()
        module.weights = list(function.variables)
        tf.saved_model.save(module, str(path), signatures={"serving_default": function})
    (path / SAVED_MODEL_METADATA).parent.mkdir()
    text = json.dumps({**entries, "files": saved_model_digests(path)}, indent=2)
    (path / SAVED_MODEL_METADATA).write_text(text + "\n")
    return Written()
