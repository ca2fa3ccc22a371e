"""A Keras model or a SavedModel with the contract's names, whoever made it."""

import json
import re
import tempfile
import zipfile
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from netconv import compat, frameworks, progress
from netconv.errors import NetconvError, explained
from netconv.lc0.container import LFS_POINTER
from netconv.model.contract import CONTRACT, PLANES_SHAPE, Metadata
from netconv.model.net import Net
from netconv.model.tensor import Array
from netconv.targets.damage import damaged, require_part, require_planes
from netconv.targets.runnable import Runnable
from netconv.targets.wdl import WdlReader

KERAS_METADATA = "netconv.json"
SAVED_MODEL_METADATA = "assets.extra/netconv.json"

# Keras drops foreign metadata when a user saves a model again, but names survive, even into a SavedModel's
# graph. So names carry the facts that fine-tuning does not change. These spellings are a stored format.
_MODEL_NAME, _MODEL_NAME_PATTERN = "lc0_{}_{}", re.compile(r"\blc0_([a-z]+)_([a-z]+)")
_FORMAT_NAME, _FORMAT_NAME_PATTERN = "input_format_{}", re.compile(r"\binput_format_(\d+)")


@dataclass(frozen=True)
class TensorFlowModel:
    kind: str
    function: Any  # concrete, from the planes to a dictionary of outputs
    metadata: Metadata
    precision: str
    owner: Any  # keeps the variables alive
    wdl_reader: WdlReader = field(default_factory=lambda: WdlReader("the Keras model"))

    @property
    def has_wdl(self) -> bool:
        return bool(self.function.structured_outputs[CONTRACT.value].shape[-1] == 3)

    @property
    def has_moves_left(self) -> bool:
        return CONTRACT.moves_left in self.outputs

    @property
    def outputs(self) -> tuple[str, ...]:
        names = (CONTRACT.policy, CONTRACT.value, CONTRACT.moves_left)
        return tuple(name for name in names if name in self.function.structured_outputs)

    @property
    def parameters(self) -> int:
        return sum(variable.shape.num_elements() for variable in self.function.variables)

    @cached_property
    def is_softmaxed(self) -> bool:
        """Whether win/draw/loss comes as probabilities. This runs the model, and warns of a mismatch."""
        if self.has_wdl:
            self.runnable().run(np.ones((1, *PLANES_SHAPE), np.float32))
        return self.has_wdl and not self.wdl_reader.has_given_logits

    def runnable(self) -> Runnable:
        tf = frameworks.load("tensorflow")

        def compute(batches: list[Array]) -> list[Any]:
            with (
                frameworks.quiet(),
                tf.device("/CPU:0"),
                compat.runnable_in_fp16(),
                explained("TensorFlow cannot run the model"),
            ):
                return [self.function(**{CONTRACT.planes: tf.constant(batch)}) for batch in batches]

        batches = tuple(size for size in self.function.inputs[0].shape[:1] if size)
        return Runnable(
            self.kind,
            "TensorFlow",
            self.precision,
            self.metadata,
            CONTRACT,
            self.outputs,
            compute,
            batches,
            wdl_reader=self.wdl_reader,
        )


def build_keras(net: Net, precision: str) -> Any:
    frameworks.load("keras")
    progress.report("building the Keras model")
    with frameworks.quiet():
        from netconv.backends.keras_ops import build_model

        name = _MODEL_NAME.format(net.policy_head, net.value_head)
        return build_model(net, precision, name, _FORMAT_NAME.format(net.input_format))


def from_keras(model: Any) -> TensorFlowModel:
    compat.require_tensorflow_backend()
    tf = frameworks.load("tensorflow")
    if not getattr(model, "inputs", None):
        raise NetconvError("the Keras model must be a functional one, with named inputs and outputs")
    has_keys = isinstance(model.output, dict)
    names = list(model.output if has_keys else model.output_names)
    CONTRACT.require([x.name.split(":")[0] for x in model.inputs], names)
    require_planes(CONTRACT.planes, model.inputs[0].shape)

    def call(input_planes: Any) -> dict[str, Any]:
        result = model(tf.nest.pack_sequence_as(model.input, [input_planes]), training=False)
        named = result if has_keys else dict(zip(names, tf.nest.flatten(result), strict=True))
        return {name: tf.cast(x, tf.float32) for name, x in named.items()}

    with frameworks.quiet(), explained("TensorFlow cannot trace the model"):
        return _describe("keras", trace(call, batch=None), model)


def trace(function: Callable[[Any], Any], batch: int | None) -> Any:
    tf = frameworks.load("tensorflow")
    planes = tf.TensorSpec((batch, *PLANES_SHAPE), tf.float32, CONTRACT.planes)
    return tf.function(function, autograph=False).get_concrete_function(planes)


def load_tensorflow(path: Path) -> TensorFlowModel:
    """Loads a `.keras` file or a SavedModel."""
    if path.is_dir():
        _require_saved_model_files(path)
    tf = frameworks.load("tensorflow")
    progress.report("loading the model")
    with frameworks.quiet(), explained("TensorFlow cannot load the model"):
        model, stored = _load_saved_model(tf, path) if path.is_dir() else _load_keras(path)
    with explained(f"the model is damaged: {KERAS_METADATA} cannot be read"):
        metadata = Metadata.from_entries(json.loads(stored)) if stored else model.metadata
    return replace(model, metadata=metadata, wdl_reader=WdlReader(path))


def _require_saved_model_files(path: Path) -> None:
    require_part(path / "saved_model.pb", "saved_model.pb")
    for file in sorted(path.glob("variables/variables.*")):
        require_part(file, f"variables/{file.name}")


def _load_keras(path: Path) -> tuple[TensorFlowModel, bytes]:
    with zipfile.ZipFile(path) as archive:
        stored = archive.read(KERAS_METADATA) if KERAS_METADATA in archive.namelist() else b""
        with archive.open("model.weights.h5") as weights:
            if weights.read(len(LFS_POINTER)) == LFS_POINTER:
                raise NetconvError(
                    "model.weights.h5 is a Git LFS pointer; run `git lfs pull` and zip it again"
                )
    with tempfile.TemporaryDirectory() as folder:
        if path.suffix != ".keras":  # Keras goes by the name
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
    return _describe("savedmodel", function, loaded), stored.read_bytes() if stored.is_file() else b""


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


def _describe(kind: str, function: Any, owner: Any) -> TensorFlowModel:
    tf = frameworks.load("tensorflow")
    graph = function.graph.as_graph_def()
    nodes = [*graph.node, *(node for inner in graph.library.function for node in inner.node_def)]
    names = " ".join([getattr(owner, "name", ""), *(node.name for node in nodes)])
    heads, input_format = _MODEL_NAME_PATTERN.search(names), _FORMAT_NAME_PATTERN.search(names)
    metadata = Metadata(
        input_format=input_format[1] if input_format else "",
        policy_head=heads[1] if heads else "",
        value_head=heads[2] if heads else "",
    )
    types = {node.attr["T"].type for node in nodes if "T" in node.attr}
    narrow = {"bf16": tf.bfloat16, "fp16": tf.float16}
    precision = next((name for name, dtype in narrow.items() if dtype.as_datatype_enum in types), "fp32")
    return TensorFlowModel(kind, function, metadata, precision, owner)
