"""SavedModels and Keras models, as the registry sees them."""

from dataclasses import dataclass
from pathlib import Path

from netconv.errors import damage
from netconv.formats.format import Format
from netconv.formats.options import Options, precision_option
from netconv.formats.tensorflow import marks

_GRAPH = "saved_model.pb"


@dataclass(frozen=True, kw_only=True)
class TensorFlowOptions(Options):
    precision: str = precision_option("fp32", "fp16", "bf16")


def _is_saved_model(path: Path) -> bool:
    return (path / _GRAPH).is_file()


def _saved_model_fragment(path: Path) -> str | None:
    if path.name == _GRAPH and path.is_file():
        return "only a part of a SavedModel; name its folder"
    has_weights = (path / "variables" / "variables.index").is_file()
    return damage(f"{_GRAPH} is missing") if has_weights and not _is_saved_model(path) else None


def _is_keras(path: Path) -> bool:
    return path.is_file() and {"config.json", "model.weights.h5"} <= set(marks.zip_entries(path))


SAVED_MODEL = Format(
    name="savedmodel",
    command="savedmodel",
    title="SavedModel",
    suffix=".savedmodel",
    help="Convert to a TensorFlow SavedModel.",
    examples="netconv savedmodel maia-1100.pb.gz -o maia.savedmodel",
    options=TensorFlowOptions,
    module="tensorflow.backend",
    libraries=("tensorflow", "keras", "tf2onnx"),
    recognises=_is_saved_model,
    is_own=marks.is_own_saved_model,
    fragment=_saved_model_fragment,
    folder_entries=marks.SAVED_MODEL_FILES,
)


def _is_own_keras_file(path: Path) -> bool:
    return marks.zip_entries(path)[-1:] == [marks.KERAS_METADATA]


KERAS = Format(
    name="keras",
    command="keras",
    title="Keras model",
    suffix=".keras",
    help="Convert to a Keras model that can be trained further.",
    examples="netconv keras maia-1100.pb.gz -o maia.keras",
    options=TensorFlowOptions,
    module=SAVED_MODEL.module,
    libraries=SAVED_MODEL.libraries,
    recognises=_is_keras,
    # Keras writes the archive anew at each save, without the entry that netconv adds last.
    is_own=_is_own_keras_file,
    read_metadata=marks.read_keras_metadata,
    needs_suffix="Keras",
)
