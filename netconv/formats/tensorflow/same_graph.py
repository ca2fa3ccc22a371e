"""Compares a Keras model's graph with the one that netconv would write, and names the first difference."""

from collections.abc import Mapping
from typing import Any

import keras
import numpy as np

from netconv.formats.tensorflow import compat
from netconv.formats.tensorflow.model import GraphChanged, named_outputs

# Settings that do not change what a layer computes from the weights that were read. Every other one counts.
_IGNORED = {"name", "trainable", "dtype", "lora_rank", "lora_alpha"}
_IGNORED_ENDINGS = ("_initializer", "_regularizer", "_constraint")
_TENSOR = object()  # stands for a tensor among a call's arguments


def missing(name: str) -> GraphChanged:
    return GraphChanged(f"the layer {name} is missing")


def changed(name: str, setting: str) -> GraphChanged:
    return GraphChanged(f"the layer {name} does not have the {setting} that netconv wrote")


def require_same_graph(model: Any, expected: Any) -> None:
    outputs, expected_outputs = named_outputs(model), named_outputs(expected)
    if others := sorted(outputs.keys() - expected_outputs.keys()):
        raise GraphChanged(f"the output {others[0]} is not one that netconv wrote")
    _Walk(model, expected, "").compare([(outputs[name], x) for name, x in expected_outputs.items()])


class _Walk:
    """Follows two models from their outputs back to their inputs, step by step together."""

    def __init__(self, model: Any, expected: Any, prefix: str) -> None:
        self.model, self.expected, self.prefix = model, expected, prefix

    def compare(self, outputs: list[tuple[Any, Any]]) -> None:
        if type(self.model).call is not type(self.expected).call:
            raise GraphChanged(f"the model {self.model.name} has a `call` of its own")
        inputs = {id(y): x for x, y in zip(self.model.inputs, self.expected.inputs, strict=True)}
        waiting = [(x, y, compat.call_of(x)[0]) for x, y in outputs]
        seen = set()
        while waiting:
            tensor, wanted, user = waiting.pop()
            if (id(tensor), id(wanted)) in seen:
                continue
            seen.add((id(tensor), id(wanted)))
            (layer, arguments), (twin, twin_arguments) = compat.call_of(tensor), compat.call_of(wanted)
            if id(wanted) in inputs:
                if layer is not compat.call_of(inputs[id(wanted)])[0]:
                    raise self.misplaced(layer, twin, user)
                continue
            if layer.name != twin.name and not compat.is_bare_operation(twin):
                raise self.misplaced(layer, twin, user)
            self.compare_layers(layer, twin)
            sources: list[Any] = []
            twin_sources: list[Any] = []
            if _plain(_given(arguments), sources) != _plain(_given(twin_arguments), twin_sources):
                raise changed(self.prefix + layer.name, "arguments")
            waiting += [(x, y, layer) for x, y in zip(sources, twin_sources, strict=True)]

    def compare_layers(self, layer: Any, twin: Any) -> None:
        name = self.prefix + layer.name
        if isinstance(twin, keras.Model) and isinstance(layer, keras.Model):
            if (len(layer.inputs), len(layer.outputs)) != (len(twin.inputs), 1):
                raise changed(name, "inputs and outputs")
            _Walk(layer, twin, f"{name}/").compare([(layer.outputs[0], twin.outputs[0])])
            return
        if type(layer) is not type(twin):
            raise changed(name, "class")
        if "float" not in getattr(layer, "compute_dtype", "float"):
            raise changed(name, "dtype")
        # The settings hold only an activation's name, which another function may have too.
        if getattr(layer, "activation", None) is not getattr(twin, "activation", None):
            raise changed(name, "activation")
        settings, twin_settings = layer.get_config(), twin.get_config()
        for key in sorted(settings.keys() | twin_settings.keys()):
            counts = key not in _IGNORED and not key.endswith(_IGNORED_ENDINGS)
            if counts and _plain(settings.get(key), []) != _plain(twin_settings.get(key), []):
                raise changed(name, key)

    def misplaced(self, layer: Any, twin: Any, user: Any) -> GraphChanged:
        """`user` takes its input from `layer`, and should take it from `twin`."""
        if layer.name not in {x.name for x in self.expected.layers}:
            return GraphChanged(f"the layer {self.prefix}{layer.name} is not one that netconv wrote")
        if twin.name not in {x.name for x in self.model.layers}:
            return missing(self.prefix + twin.name)
        return changed(self.prefix + user.name, "input")


def _given(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """Drops what Keras fills in by itself. None of netconv's layers acts differently in training."""

    def is_empty(value: Any) -> bool:
        return all(map(is_empty, value)) if isinstance(value, list | tuple) else value is None

    return {key: value for key, value in arguments.items() if key != "training" and not is_empty(value)}


def _plain(value: Any, tensors: list[Any]) -> Any:
    """Gives a value a form that saving and loading do not change. Its tensors are moved to `tensors`."""
    if compat.is_keras_tensor(value):
        tensors.append(value)
        return _TENSOR
    if isinstance(value, slice):
        value = {"start": value.start, "stop": value.stop, "step": value.step}
    if isinstance(value, Mapping):
        return {key: _plain(value[key], tensors) for key in sorted(value)}
    if isinstance(value, list | tuple):
        return [_plain(item, tensors) for item in value]
    return np.asarray(value).tolist() if hasattr(value, "__array__") else value
