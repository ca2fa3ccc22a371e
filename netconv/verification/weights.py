"""Compares the weights that a model stores with its net's.

Outputs alone cannot show every wrong weight: a layer norm hides most of a factor in the layer before it, and
fp16 or compression hides the rest. This needs netconv's names for the layers, so it skips other models.
"""

import math
from collections.abc import Iterator

import numpy as np

from netconv.model.net import Net
from netconv.model.tensor import Array, Stored, Tensor
from netconv.model.walk import Layer, layers_of, tensors_of, with_tensors
from netconv.runtime.runnable import Runnable

# A layer's name and a tensor's role, with that tensor's first numbers or all of them.
Sample = tuple[tuple[str, str], Array]

# The relative and the absolute error that storing a weight may add. The relative ones are two roundings.
_ROUNDING = {"fp32": (2**-22, 1e-30), "fp16": (2**-10, 2**-24)}
_LEAST_LIKENESS = 0.8  # the cosine between a compressed tensor and its original; unrelated ones have 0
_SIZE_TOLERANCE = 0.04


def wrong_weights(
    model: Runnable, samples: Iterator[Sample], is_quantized: bool = False
) -> tuple[list[str], int]:
    """The tensors that are not the net's, and how many could be compared.

    If the samples are of a quantized net, then compressed tensors must be copies too.
    """
    wrong, compared = [], 0
    for (layer, role), expected in samples if model.find_weights else ():
        stored = model.find_weights and model.find_weights(layer, role)
        if stored and stored.values.size >= expected.size:
            compared += 1
            actual = stored.values.reshape(-1)[: expected.size].astype(np.float32)
            expected = expected * np.float32(_rescaling(model, actual, expected))
            is_right = _is_compressed_copy if stored.is_compressed and not is_quantized else _is_copy
            if not is_right(actual, expected, model):
                wrong.append(f"{layer}.{role}")
    return wrong, compared


def whole_tensors(net: Net) -> Iterator[Sample]:
    for layer in layers_of(net):
        for role, tensor in tensors_of(layer).items():
            yield (layer.name, role), tensor.array().reshape(-1)


def as_compressed(net: Net, model: Runnable) -> Net | None:
    """The net with the model's compressed weights in place of its own, if every layer can be found."""

    def find(layer: Layer, role: str, tensor: Tensor) -> Stored | None:
        stored = model.find_weights and model.find_weights(layer.name, role)
        return stored if stored and stored.values.size == tensor.size else None

    def stored_tensor(layer: Layer, role: str, tensor: Tensor) -> Tensor:
        def decode(own: Array) -> Array:
            stored = find(layer, role, tensor)
            assert stored
            values = stored.values.astype(np.float32).reshape(own.shape)
            return values / np.float32(_rescaling(model, values, own)) if stored.is_compressed else own

        return tensor.map(decode)

    if not all(find(layer, *item) for layer in layers_of(net) for item in tensors_of(layer).items()):
        return None
    return with_tensors(
        net, lambda layer: {role: stored_tensor(layer, role, x) for role, x in tensors_of(layer).items()}
    )


def _rescaling(model: Runnable, actual: Array, expected: Array) -> float:
    """The power of two by which the tensor was scaled for fp16. The outputs show whether that was right."""
    if not model.metadata.rescaled or not 0 < _length(actual) < math.inf or not _length(expected):
        return 1.0
    return 2.0 ** round(math.log2(_length(actual) / _length(expected)))


def _is_copy(actual: Array, expected: Array, model: Runnable) -> bool:
    relative, absolute = _ROUNDING.get(model.scheme.precision, _ROUNDING["fp16"])
    return bool((np.abs(actual - expected) <= relative * np.abs(expected) + absolute).all())


def _is_compressed_copy(actual: Array, expected: Array, model: Runnable) -> bool:
    if not _length(actual) or not _length(expected):
        return _is_copy(actual, expected, model)
    likeness = float(actual.astype(float) @ expected) / _length(actual) / _length(expected)
    # Coarse rounding changes a tensor's length too, by no more than it loses in likeness.
    stretch = abs(math.log(_length(actual) / _length(expected)))
    return likeness >= _LEAST_LIKENESS and stretch <= _SIZE_TOLERANCE + 1 - likeness**2


def _length(values: Array) -> float:
    return float(np.linalg.norm(values.astype(float)))
