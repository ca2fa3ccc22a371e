"""Writes a checkpoint of Maia-3 with seeded random weights, in PyTorch's format but without PyTorch.

Usage: python benchmarks/random_maia3.py SIZE OUTPUT.pt
"""

import pickle
import struct
import sys
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from netconv.model.tensor import Array


@dataclass(frozen=True)
class Shape:
    width: int
    heads: int
    per_square: int  # what the attention bias keeps of each square; 0 if it takes their mean
    generator: int
    encoders: int = 8
    rating_embedding: int = 128


SIZES = {
    "3m": Shape(192, 6, 0, 64),
    "5m": Shape(256, 8, 0, 64),
    "23m": Shape(512, 16, 32, 128),
    "79m": Shape(1024, 32, 32, 128),
}
_STORAGES = {
    "float32": "Float",
    "float16": "Half",
    "float64": "Double",
    "uint16": "BFloat16",
    "int64": "Long",
}


def random_weights(shape: Shape, seed: int = 0) -> dict[str, Array]:
    random, width, generator = np.random.default_rng(seed), shape.width, shape.generator
    weights: dict[str, Array] = {}

    def add(name: str, size: tuple[int, ...], deviation: float, mean: float = 0) -> None:
        weights[name] = random.standard_normal(size, np.float32) * deviation + mean

    def dense(stem: str, inputs: int, outputs: int, bias: bool = True, gain: float = 1) -> None:
        add(f"{stem}.weight", (outputs, inputs), gain * inputs**-0.5)
        if bias:
            add(f"{stem}.bias", (outputs,), 0.1)

    def norm(stem: str, size: int, bias: bool = True) -> None:
        add(f"{stem}.weight", (size,), 0.1, mean=1)
        if bias:
            add(f"{stem}.bias", (size,), 0.1)

    add("gab_shared_weight", (4096, generator), generator**-0.5)
    for end in ("low", "high"):
        add(f"elo_embedding_{end}.weight", (1, shape.rating_embedding), shape.rating_embedding**-0.5)
    dense("token_projection", 96 + 2 * shape.rating_embedding, width, gain=8)  # few inputs are not 0
    for index in range(shape.encoders):
        layer = f"transformer.layers.{index}"
        attention = f"{layer}.self_attn"
        weights[f"{attention}.gab_weight"] = weights["gab_shared_weight"]
        add(f"{attention}.mha.in_proj_weight", (3 * width, width), width**-0.5)
        dense(f"{attention}.mha.out_proj", width, width, bias=False, gain=0.5)
        if shape.per_square:
            dense(f"{attention}.sm1", width, shape.per_square)
        dense(f"{attention}.sm2", 64 * shape.per_square or width, generator)
        norm(f"{attention}.ln1", generator)
        dense(f"{attention}.sm3", generator, shape.heads * generator)
        norm(f"{attention}.ln2", shape.heads * generator)
        dense(f"{layer}.linear1", width, 2 * width)
        dense(f"{layer}.linear2", 2 * width, width, gain=0.5)
        norm(f"{layer}.norm1", width, bias=False)
        norm(f"{layer}.norm2", width, bias=False)
    norm("transformer.norm", width)
    norm("last_ln", width)
    for head, outputs in (("value", 3), ("ponder", 1)):
        dense(f"fc_{head}_hid", width, width)
        dense(f"fc_{head}", width, outputs)
    dense("proj_sq_from", width, width, bias=False)
    dense("proj_sq_to", width, width, bias=False)
    dense("promo_bias_proj", width, 4, bias=False, gain=width**-0.5)  # the net multiplies by the root
    return weights


@dataclass(frozen=True)
class Call:
    """Pickled as a call of `module.name`, which need not exist here."""

    module: str
    name: str
    arguments: tuple[Any, ...] | None = None  # without any, it is only named


def save(contents: Any, path: Path) -> None:
    """Like `torch.save`, with arrays for tensors. Views keep their strides, and uint16 stands for bf16."""
    storages: dict[int, Array] = {}

    def tensor(view: Array) -> Iterator[bytes]:
        storage = view if view.base is None else view.base
        storages[id(storage)] = storage
        kind = Call("torch", f"{_STORAGES[view.dtype.name]}Storage")
        key = str(list(storages).index(id(storage)))
        yield from pickled(Call("torch._utils", "_rebuild_tensor_v2"))
        yield pickle.MARK
        yield from pickled(("storage", kind, key, "cpu", storage.size))
        yield pickle.BINPERSID
        offset = (view.ctypes.data - storage.ctypes.data) // view.itemsize
        strides = tuple(stride // view.itemsize for stride in view.strides)
        for argument in (offset, view.shape, strides, False, Call("collections", "OrderedDict", ())):
            yield from pickled(argument)
        yield pickle.TUPLE + pickle.REDUCE

    def pickled(value: Any) -> Iterator[bytes]:
        if isinstance(value, np.ndarray):
            yield from tensor(value)
        elif isinstance(value, Call):
            yield pickle.GLOBAL + f"{value.module}\n{value.name}\n".encode()
            if value.arguments is not None:
                yield from (*pickled(value.arguments), pickle.REDUCE)
        elif isinstance(value, dict):
            items = (part for item in value.items() for each in item for part in pickled(each))
            yield from (pickle.EMPTY_DICT, pickle.MARK, *items, pickle.SETITEMS)
        elif isinstance(value, tuple):
            yield from (pickle.MARK, *(part for each in value for part in pickled(each)), pickle.TUPLE)
        elif isinstance(value, str):
            yield pickle.BINUNICODE + struct.pack("<I", len(text := value.encode())) + text
        else:
            yield pickle.dumps(value, protocol=2)[2:-1]

    with zipfile.ZipFile(path, "w") as archive:

        def add(name: str, data: bytes) -> None:
            archive.writestr(zipfile.ZipInfo(f"archive/{name}"), data)  # undated, so that it is reproducible

        add("data.pkl", b"".join((pickle.PROTO, b"\x02", *pickled(contents), pickle.STOP)))
        add("byteorder", sys.byteorder.encode())
        for key, storage in enumerate(storages.values()):
            add(f"data/{key}", storage.tobytes(order="A"))
        add("version", b"3\n")


if __name__ == "__main__":
    save(random_weights(SIZES[sys.argv[1]]), Path(sys.argv[2]))
