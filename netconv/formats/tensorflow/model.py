"""A Keras model or a SavedModel with the contract's names, whoever made it."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache, cached_property
from typing import Any

import numpy as np

from netconv.errors import NetconvError, explained
from netconv.formats.damage import require_planes
from netconv.formats.tensorflow import compat
from netconv.model.contract import CONTRACT, PLANES_SHAPE, Metadata
from netconv.model.net import Net
from netconv.model.scheme import Scheme
from netconv.model.tensor import Array
from netconv.runtime.runnable import Runnable
from netconv.runtime.wdl import WdlReader
from netconv.support import frameworks, progress

# Keras drops foreign metadata when a user saves a model again, but names survive, even into a SavedModel's
# graph. So names carry the facts that fine-tuning does not change. These spellings are a stored format.
_MODEL_NAME, _MODEL_NAME_PATTERN = "lc0_{}_{}", re.compile(r"\blc0_([a-z]+)_([a-z]+)")
FORMAT_NAME, _FORMAT_NAME_PATTERN = "input_format_{}", re.compile(r"\binput_format_(\d+)")


class GraphChanged(Exception):
    """Why a Keras model cannot be read back into a net."""


@dataclass(frozen=True)
class TensorFlowModel:
    get_function: Callable[[], Any]  # tracing takes seconds, and a model that is read back needs none
    output_shapes: dict[str, Any]
    metadata: Metadata
    owner: Any  # keeps the variables alive
    wdl_reader: WdlReader = field(default_factory=lambda: WdlReader("the Keras model", softmaxed=False))

    @property
    def function(self) -> Any:
        """This is a concrete function from the planes to a dictionary of outputs."""
        return self.get_function()

    @property
    def has_wdl(self) -> bool:
        return bool(self.output_shapes[CONTRACT.value][-1] == 3)

    @property
    def outputs(self) -> tuple[str, ...]:
        names = (CONTRACT.policy, CONTRACT.value, CONTRACT.moves_left)
        return tuple(name for name in names if name in self.output_shapes)

    @property
    def parameters(self) -> int:
        if hasattr(self.owner, "count_params"):
            return int(self.owner.count_params())
        return sum(variable.shape.num_elements() for variable in self.function.variables)

    @cached_property
    def is_softmaxed(self) -> bool:
        """Whether win/draw/loss comes as probabilities. This runs the model, and warns of a mismatch."""
        if self.has_wdl:
            self.runnable().run(np.ones((1, *PLANES_SHAPE), np.float32))
        return self.has_wdl and not self.wdl_reader.has_given_logits

    def runnable(self) -> Runnable:
        tf = frameworks.load("tensorflow")
        numbers = {node.attr["T"].type for node in _nodes(self.function) if "T" in node.attr}
        types = {tf.as_dtype(number).name for number in numbers if number}
        batches = tuple(size for size in self.function.inputs[0].shape[:1] if size)
        return self._runnable(self.function, types, batches)

    def eager_runnable(self) -> Runnable:
        """Runs a Keras model of stock layers without tracing it, which is quicker for a single run."""
        return self._runnable(_caller(self.owner), {layer.compute_dtype for layer in self.owner.layers}, ())

    def _runnable(self, function: Any, types: set[str], batches: tuple[int, ...]) -> Runnable:
        tf = frameworks.load("tensorflow")

        def compute(batches: list[Array]) -> list[Any]:
            with (
                frameworks.quiet(),
                tf.device("/CPU:0"),
                compat.runnable_in_fp16(),
                explained("TensorFlow cannot run the model"),
            ):
                return [function(**{CONTRACT.planes: tf.constant(batch)}) for batch in batches]

        return Runnable(
            "TensorFlow",
            Scheme.of("bf16" if "bfloat16" in types else "fp16" if "float16" in types else "fp32"),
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
        from netconv.formats.tensorflow.ops import build_model

        name = _MODEL_NAME.format(net.policy_head, net.value_head)
        return build_model(net, precision, name, FORMAT_NAME.format(net.input_format))


def named_outputs(model: Any) -> dict[str, Any]:
    """Returns a Keras model's output tensors, by their keys or else by their layers' names."""
    if isinstance(model.output, dict):
        return dict(model.output)
    return dict(zip(model.output_names, model.outputs, strict=True))


def from_keras(model: Any) -> TensorFlowModel:
    compat.require_tensorflow_backend()
    if not getattr(model, "inputs", None):
        raise NetconvError("the Keras model must be a functional one, with named inputs and outputs")
    shapes = {name: getattr(x, "shape", None) for name, x in named_outputs(model).items()}
    CONTRACT.require([x.name.split(":")[0] for x in model.inputs], list(shapes))
    require_planes(CONTRACT.planes, model.inputs[0].shape)

    @cache
    def get_function() -> Any:
        with frameworks.quiet(), explained("TensorFlow cannot trace the model"):
            return trace(_caller(model), batch=None)

    metadata = _metadata_in([model.name, *(layer.name for layer in model.layers)])
    if not metadata.input_format:  # a model of ours may lie inside this one, where only the graph shows it
        return describe(get_function(), model)
    return TensorFlowModel(get_function, shapes, metadata, model)


def _caller(model: Any) -> Callable[[Any], dict[str, Any]]:
    tf = frameworks.load("tensorflow")

    def call(input_planes: Any) -> dict[str, Any]:
        result = model(tf.nest.pack_sequence_as(model.input, [input_planes]), training=False)
        if not isinstance(model.output, dict):
            result = dict(zip(model.output_names, tf.nest.flatten(result), strict=True))
        return {name: tf.cast(x, tf.float32) for name, x in result.items()}

    return call


def trace(function: Callable[[Any], Any], batch: int | None) -> Any:
    tf = frameworks.load("tensorflow")
    planes = tf.TensorSpec((batch, *PLANES_SHAPE), tf.float32, CONTRACT.planes)
    return tf.function(function, autograph=False).get_concrete_function(planes)


def describe(function: Any, owner: Any) -> TensorFlowModel:
    metadata = _metadata_in([getattr(owner, "name", ""), *(node.name for node in _nodes(function))])
    shapes = {name: x.shape for name, x in function.structured_outputs.items()}
    return TensorFlowModel(lambda: function, shapes, metadata, owner)


def _nodes(function: Any) -> list[Any]:
    graph = function.graph.as_graph_def()
    return [*graph.node, *(node for inner in graph.library.function for node in inner.node_def)]


def _metadata_in(names: list[str]) -> Metadata:
    text = " ".join(names)
    heads, input_format = _MODEL_NAME_PATTERN.search(text), _FORMAT_NAME_PATTERN.search(text)
    return Metadata(
        input_format=input_format[1] if input_format else "",
        policy_head=heads[1] if heads else "",
        value_head=heads[2] if heads else "",
    )
