"""SavedModels and Keras models, as the registry sees them."""

import zipfile
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from netconv.errors import NetconvError
from netconv.formats.format import Format, Output, Written
from netconv.formats.options import Options
from netconv.support import frameworks

if TYPE_CHECKING:
    from netconv.formats.source import Source
    from netconv.formats.tensorflow.model import TensorFlowModel
    from netconv.model.net import Net

_GRAPH = "saved_model.pb"


@dataclass(frozen=True, kw_only=True)
class TensorFlowOptions(Options):
    PRECISIONS = ("fp32", "fp16", "bf16")


class _TensorFlowFormat(Format[TensorFlowOptions]):
    options = TensorFlowOptions
    libraries = ("tensorflow", "keras", "tf2onnx")
    is_reproducible = False  # the libraries store dates and random identifiers
    is_tensorflow = True

    def open(self, path: Path) -> "Source":
        from netconv.formats.tensorflow.load import load_tensorflow

        return self.source_of(load_tensorflow(path), path)

    def source_of(self, model: "TensorFlowModel", path: Path | None) -> "Source":
        from netconv.formats.source import Source

        return Source(
            self.name, self.title, path, model.runnable, lambda: self.net_of(model, path), tensorflow=model
        )

    def net_of(self, model: "TensorFlowModel", path: Path | None) -> "Net":
        from netconv.formats.source import Departure

        raise Departure("a SavedModel keeps no layers; use the Keras model, or its .keras file")

    def require_libraries(self, options: TensorFlowOptions) -> None:
        frameworks.require("tensorflow")


class SavedModel(_TensorFlowFormat):
    name = command = "savedmodel"
    title, suffix = "SavedModel", ".savedmodel"
    help = "Convert to a TensorFlow SavedModel."
    examples = "netconv savedmodel maia-1100.pb.gz -o maia.savedmodel"
    folder_entries = frozenset(
        {_GRAPH, "keras_metadata.pb", "fingerprint.pb", "variables", "assets", "assets.extra"}
    )

    def recognises(self, path: Path) -> bool:
        return (path / _GRAPH).is_file()

    def refuse_fragment(self, path: Path) -> None:
        from netconv.formats.damage import damaged

        if path.name == _GRAPH and path.is_file():
            raise NetconvError("only a part of a SavedModel; name its folder")
        if (path / "variables" / "variables.index").is_file() and not self.recognises(path):
            raise damaged(f"{_GRAPH} is missing")

    def write(self, source: "Source", output: Output, options: TensorFlowOptions) -> Written:
        from netconv.formats.tensorflow.write import write_saved_model

        write_saved_model(source.require_net(), output.path, output.metadata)
        return Written()


class Keras(_TensorFlowFormat):
    name = command = "keras"
    title, suffix = "Keras model", ".keras"
    help = "Convert to a Keras model that can be trained further."
    examples = "netconv keras maia-1100.pb.gz -o maia.keras"
    needs_suffix = "Keras"

    def recognises(self, path: Path) -> bool:
        if not path.is_file():
            return False
        try:
            with zipfile.ZipFile(path) as archive:
                return {"config.json", "model.weights.h5"} <= set(archive.namelist())
        except (zipfile.BadZipFile, ValueError, NotImplementedError):
            return False

    def net_of(self, model: "TensorFlowModel", path: Path | None) -> "Net":
        from netconv.formats.tensorflow.read_back import read_back

        return read_back(model, path)

    def write(self, source: "Source", output: Output, options: TensorFlowOptions) -> Written:
        from netconv.formats.tensorflow.write import write_keras

        write_keras(source.require_net(), output.path, output.metadata)
        return Written()


SAVED_MODEL, KERAS = FORMATS = SavedModel(), Keras()


def open_keras_model(model: object) -> "Source":
    """A model in memory."""
    from netconv.formats.tensorflow.model import from_keras

    return KERAS.source_of(from_keras(model), None)
