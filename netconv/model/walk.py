"""Visits or replaces every layer that has weights, wherever it lies in a net."""

from collections.abc import Callable, Iterator
from dataclasses import fields, is_dataclass, replace
from typing import Any, TypeVar, cast

from netconv.model.layers import Conv, Dense, Gates, Norm, Relative
from netconv.model.tensor import Tensor

Layer = Conv | Dense | Gates | Norm | Relative
Record = TypeVar("Record")


def layers_of(record: object) -> list[Layer]:
    """Lists each layer once, even if several encoders share it."""
    return list({layer.name: layer for layer in _layers(record)}.values())


def tensors_of(layer: Layer) -> dict[str, Tensor]:
    """Returns the layer's tensors by role, such as "weight" and "bias"."""
    return {role: value for role, value in vars(layer).items() if isinstance(value, Tensor)}


def with_tensors(record: Record, change: Callable[[Layer], dict[str, Tensor]]) -> Record:
    """Makes a copy in which each layer has the tensors that `change` gives for it, by role."""
    changed = {layer.name: replace(layer, **cast(Any, change(layer))) for layer in layers_of(record)}
    return rebuilt(record, lambda part: changed[part.name] if isinstance(part, Layer) else part)


def rebuilt(record: Record, change: Callable[[Any], Any]) -> Record:
    """Makes a copy in which every part has passed through `change`, the inner parts first."""
    part: Any = record
    if isinstance(part, tuple):
        part = tuple(rebuilt(item, change) for item in part)
    elif is_dataclass(record) and not isinstance(record, Layer):
        part = replace(part, **{x.name: rebuilt(getattr(part, x.name), change) for x in fields(part)})
    return cast(Record, change(part))


def _layers(part: object) -> Iterator[Layer]:
    if isinstance(part, Layer):
        yield part
    elif isinstance(part, tuple) or is_dataclass(part):
        for child in part if isinstance(part, tuple) else vars(part).values():
            yield from _layers(child)
