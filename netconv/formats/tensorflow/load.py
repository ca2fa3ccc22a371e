"""Loads a `.keras` file or a SavedModel, or says what is wrong with it."""

import json
import re
import tempfile
import zipfile
from dataclasses import replace
from pathlib import Path
from typing import Any

from netconv.errors import NetconvError, explained
from netconv.formats.damage import damaged, require_part, require_planes
from netconv.formats.tensorflow.marks import KERAS_METADATA, SAVED_MODEL_METADATA
from netconv.formats.tensorflow.model import TensorFlowModel, describe, from_keras
from netconv.model.contract import CONTRACT, Metadata
from netconv.runtime.wdl import WdlReader
from netconv.support import frameworks, progress
from netconv.support.signatures import LFS_POINTER


def load_tensorflow(path: Path) -> TensorFlowModel:
    if path.is_dir():
        for file in [path / "saved_model.pb", *sorted(path.glob("variables/variables.*"))]:
            require_part(file, file.relative_to(path).as_posix())
    tf = frameworks.load("tensorflow")
    progress.report("loading the model")
    with frameworks.quiet(), explained("TensorFlow cannot load the model"):
        model, stored = _load_saved_model(tf, path) if path.is_dir() else _load_keras(path)
    with explained(f"the model is damaged: {KERAS_METADATA} cannot be read"):
        metadata = Metadata.from_entries(json.loads(stored)) if stored else model.metadata
    return replace(model, metadata=metadata, wdl_reader=WdlReader.of(path, metadata, by_names=False))


def _load_keras(path: Path) -> tuple[TensorFlowModel, bytes]:
    with zipfile.ZipFile(path) as archive:
        stored = archive.read(KERAS_METADATA) if KERAS_METADATA in archive.namelist() else b""
        with archive.open("model.weights.h5") as weights:
            if weights.read(len(LFS_POINTER)) == LFS_POINTER:
                raise NetconvError(
                    "model.weights.h5 is a Git LFS pointer; run `git lfs pull` and zip it again"
                )
    with tempfile.TemporaryDirectory() as folder:
        if path.suffix != ".keras":  # Keras loads only files with this suffix
            (Path(folder) / "model.keras").symlink_to(path.resolve())
            path = Path(folder) / "model.keras"
        try:
            model = frameworks.load("keras").models.load_model(str(path), compile=False, safe_mode=True)
        except OSError as error:
            if error.errno:
                raise
            raise damaged("model.weights.h5 is cut short or garbled") from error
        except (ValueError, TypeError) as error:
            if not re.search("safe_mode|register_keras_serializable", str(error)):
                raise
            raise NetconvError(
                "has a Lambda or a custom layer, whose code netconv will not run from a file; pass the model "
                "itself to netconv's Python functions, or `model.export` it as a SavedModel"
            ) from error
    return from_keras(model), stored


def _load_saved_model(tf: Any, path: Path) -> tuple[TensorFlowModel, bytes]:
    try:
        loaded = tf.saved_model.load(str(path))
    except Exception as error:
        _raise_known_damage(tf, path, error)
        raise
    if "serving_default" not in loaded.signatures:
        raise NetconvError(f"found the signatures {', '.join(loaded.signatures)}; needed is serving_default")
    function = loaded.signatures["serving_default"]
    inputs = function.structured_input_signature[1]
    CONTRACT.require(list(inputs), list(function.structured_outputs))
    require_planes(CONTRACT.planes, inputs[CONTRACT.planes].shape)
    stored = path / SAVED_MODEL_METADATA
    return describe(function, loaded), stored.read_bytes() if stored.is_file() else b""


def _raise_known_damage(tf: Any, path: Path, error: Exception) -> None:
    """Finds out why TensorFlow refused a SavedModel."""
    if "saved_model.pb" in str(error) and "parse" in str(error):
        raise damaged("saved_model.pb is cut short or garbled") from error
    require_part(path / "variables" / "variables.index", "variables/variables.index")
    if not any(path.glob("variables/variables.data-*")):
        raise damaged("its weights, variables/variables.data-*, are missing") from error
    try:
        checkpoint = tf.train.load_checkpoint(str(path / "variables" / "variables"))
        for name in checkpoint.get_variable_to_shape_map():
            checkpoint.get_tensor(name)
    except (tf.errors.OpError, ValueError, IndexError, RuntimeError):
        raise damaged("its weights in variables/ are cut short or garbled") from error
