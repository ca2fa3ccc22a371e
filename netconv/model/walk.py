"""Visits or replaces every layer that has weights, wherever it lies in a net's records."""

from collections.abc import Callable, Iterator
from dataclasses import fields, is_dataclass, replace
from typing import Any, TypeVar, cast

from netconv.model.layers import Conv, Dense, Gates, Norm, Relative
from netconv.model.tensor import Tensor

Layer = Conv | Dense | Gates | Norm | Relative
Record = TypeVar("Record")


def layers_of(record: object) -> list[Layer]:
    """Each layer once, also if several encoders share it."""
    return list({layer.name: layer for layer in _layers(record)}.values())


def tensors_of(layer: Layer) -> dict[str, Tensor]:
    """The layer's tensors by role, such as "weight" and "bias"."""
    return {role: value for role, value in vars(layer).items() if isinstance(value, Tensor)}


def with_tensors(record: Record, change: Callable[[Layer], dict[str, Tensor]]) -> Record:
    """A copy in which each layer has the tensors that `change` gives for it, by role."""
    changed = {layer.name: replace(layer, **cast(Any, change(layer))) for layer in layers_of(record)}

    def rebuild(part: Any) -> Any:
        if isinstance(part, Layer):
            return changed[part.name]
        if isinstance(part, tuple):
            return tuple(map(rebuild, part))
        if is_dataclass(part) and not isinstance(part, type):
            return replace(part, **{field.name: rebuild(getattr(part, field.name)) for field in fields(part)})
        return part

    return cast(Record, rebuild(record))


def _layers(part: object) -> Iterator[Layer]:
    if isinstance(part, Layer):
        yield part
    elif isinstance(part, tuple) or is_dataclass(part):
        for child in part if isinstance(part, tuple) else vars(part).values():
            yield from _layers(child)
