"""Loads and writes `.keras` files and SavedModels."""

from pathlib import Path

from netconv.errors import NetconvError
from netconv.formats.options import Options
from netconv.formats.plan import Job, Plan, Written
from netconv.formats.source import Source
from netconv.formats.tensorflow.format import KERAS, SAVED_MODEL
from netconv.formats.tensorflow.load import load_tensorflow
from netconv.formats.tensorflow.source import TensorFlowSource
from netconv.formats.tensorflow.write import write_keras, write_saved_model
from netconv.support import frameworks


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
    save = write_keras if job.path.suffix == KERAS.suffix else write_saved_model
    save(job.require_net(), job.path, job.metadata)
    return Written()
