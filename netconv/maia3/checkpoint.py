"""Finds a model's tensors in what `torch.save` wrote. It knows PyTorch's format, and nothing of Maia-3."""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from netconv.errors import NetconvError
from netconv.maia3.archive import Archive, damaged
from netconv.maia3.pickles import Global, Object, parse_pickle
from netconv.model.tensor import Array

MAX_PICKLE_BYTES = 64 * 2**20
MAX_DIMENSIONS = 8

Sections = list[tuple[str, Object]]  # Each dictionary or namespace comes with the key that it is under.

_TENSORS = ("torch._utils._rebuild_tensor", "torch._utils._rebuild_tensor_v2")
_PARAMETERS = ("torch._utils._rebuild_parameter", "torch._utils._rebuild_parameter_with_state")
BFLOAT16 = "u2"  # NumPy has no such type: it is the upper half of a float32
_FLOAT_TYPES = {
    "torch.FloatStorage": "f4",
    "torch.HalfStorage": "f2",
    "torch.BFloat16Storage": BFLOAT16,
    "torch.DoubleStorage": "f8",
}
_WEIGHT_KEYS = ("model_state_dict", "state_dict", "model")
# DistributedDataParallel and torch.compile put these before each name.
_WRAPPERS = re.compile(r"^(module\.|_orig_mod\.)+")


@dataclass(frozen=True)
class View:
    """A tensor as PyTorch stores it: where its numbers lie in a storage, which others may share."""

    read: Callable[[int, int], Array]  # gives the storage's bytes, from a start and a count
    dtype: np.dtype[Any]
    offset: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def span(self) -> int:
        """How many of the storage's numbers lie from its first to its last."""
        return 1 + sum((size - 1) * stride for size, stride in zip(self.shape, self.strides, strict=True))

    def rows(self, start: int, stop: int) -> "View":
        offset, shape = self.offset + start * self.strides[0], (stop - start, *self.shape[1:])
        return replace(self, offset=offset, shape=shape)

    def values(self) -> Array:
        step = self.dtype.itemsize
        data = self.read(self.offset * step, self.span * step)
        strides = [stride * step for stride in self.strides]
        values = np.ndarray(self.shape, self.dtype, data, strides=strides)
        if self.dtype.str.endswith(BFLOAT16):
            return (values.astype(np.uint32) << 16).view(np.float32)
        with np.errstate(all="ignore"):  # a double that is too large becomes infinite, and is refused as such
            return values.astype(np.float32, copy=False)


class Checkpoint:
    """The model's tensors by name. One is checked only when it is asked for."""

    def __init__(self, path: Path) -> None:
        self._archive = Archive(path)
        if "constants.pkl" in self._archive:
            raise NetconvError("a TorchScript program, not a checkpoint; save the model's state_dict()")
        self._byte_order = ">" if "byteorder" in self._archive and self._whole("byteorder") == b"big" else "<"
        top = parse_pickle(self._whole("data.pkl"))
        self.entries = without_wrappers(_weights_in(top))
        self.sections = sections_of(top, beside=_weights_in(top))

    def _whole(self, name: str) -> bytes:
        if (size := self._archive.size(name)) > MAX_PICKLE_BYTES:
            raise NetconvError(f"its {name} is larger than {MAX_PICKLE_BYTES >> 20} MiB, the limit")
        return self._archive.read(name, 0, size).tobytes()

    def view(self, name: str) -> View:
        entry = _unwrapped(self.entries[name])
        if not isinstance(entry, Object) or entry.maker not in _TENSORS:
            raise NetconvError(f"{name} is not a plain tensor with numbers in it")
        match entry.arguments:
            case (
                Object("persistent", ("storage", Global(kind), str(key), _, int(count))),
                int(offset),
                tuple(shape),
                tuple(strides),
                *rest,
            ) if len(shape) == len(strides) <= MAX_DIMENSIONS and all(
                type(number) is int and 0 <= number < 2**48 for number in (count, offset, *shape, *strides)
            ):
                pass
            case _:
                raise damaged(f"{name} has no valid storage, shape or strides")
        if any(isinstance(flags, Object) and flags.items for flags in rest[2:]):
            raise NetconvError(f"{name} is a negated or conjugated view, which is not supported")
        if kind not in _FLOAT_TYPES:
            raise NetconvError(f"{name} is stored as {kind}; weights must be fp32, fp16, bf16 or fp64")
        dtype, member = np.dtype(self._byte_order + _FLOAT_TYPES[kind]), f"data/{key}"
        view = View(partial(self._archive.read, member), dtype, offset, shape, strides)
        if not view.size:
            raise NetconvError(f"{name} is empty")
        if self._archive.size(member) != count * dtype.itemsize:
            raise damaged(f"the storage of {name} does not have the {count:,} numbers that it should")
        if offset + view.span > count:
            raise damaged(f"{name} reaches beyond its storage")
        return view


def _unwrapped(entry: Any) -> Any:
    """The tensor inside a parameter, or inside a tensor that was given attributes."""
    match entry:
        case Object(maker, (tensor, *_)) if maker in _PARAMETERS:
            return tensor
        case Object("torch._tensor._rebuild_from_type_v2", (Global(maker), Global("torch.Tensor"), rest, _)):
            return Object(maker, rest)
    return entry


def _weights_in(top: Any) -> dict[str, Any]:
    items = top.items if isinstance(top, Object) else {}
    inner = (items[key].items for key in _WEIGHT_KEYS if isinstance(items.get(key), Object))
    return next(filter(None, inner), items)


def sections_of(top: Any, beside: object = None) -> Sections:
    """Finds each dictionary or object that may hold settings, with its key. `beside` is left out."""
    sections = [("", top)] if isinstance(top, Object) else []
    seen = {id(section.fields) for _, section in sections} | {id(beside)}
    for _, section in sections:  # The list grows as it is read, and a pickle may refer to itself.
        for key, value in section.fields.items():
            if isinstance(value, Object) and value.fields and id(value.fields) not in seen:
                seen.add(id(value.fields))
                sections.append((key, value))
    return sections


def without_wrappers(items: dict[str, Any]) -> dict[str, Any]:
    entries = {_WRAPPERS.sub("", name): entry for name, entry in items.items()}
    if len(entries) < len(items):
        raise NetconvError("the checkpoint has tensors of the same name, with and without a wrapper's prefix")
    return entries
