"""Finds a layer's weights in a saved model, by the names that netconv gives as their places in the source."""

from functools import cached_property
from typing import Any

import coreai.authoring as ai
import numpy as np
from coreai._compiler.ir import DenseElementsAttr

from netconv.model.packed import unpack_bits
from netconv.model.tensor import Array, Stored

_DTYPES = {"f16": "<f2", "f32": "<f4", "si8": "i1", "ui8": "u1"}
_ALIGNMENT_BYTES = 4  # with which a resource begins


class StoredWeights:
    def __init__(self, asset: Any) -> None:
        self.asset = asset

    def __call__(self, layer: str, role: str) -> Stored | None:
        if (table := self._unpacked(f"{layer}.{role}.by_square")) is not None:
            return Stored(table.values.reshape(-1, 64).T)
        stored, planes = self._unpacked(f"{layer}.{role}"), self._unpacked(f"{layer}.planes")
        if stored and planes and role == "weight":
            return Stored(stored.values * planes.values, stored.is_compressed)
        return stored

    def _unpacked(self, name: str) -> Stored | None:
        if (operation := self._operations.get(name)) is None:
            return None
        if operation.name == "coreai.constant":
            return Stored(_numbers(operation))
        codes, table, zeros = (_numbers(operand.owner) for operand in list(operation.operands)[:3])
        if operation.name == "coreai.lut_to_dense":
            return Stored(table.ravel()[codes], is_compressed=True)
        return Stored((codes.astype(np.float32) - zeros) * table, is_compressed=True)

    @cached_property
    def _operations(self) -> dict[str, Any]:
        self._program = self.asset.program  # it owns the operations
        kinds = ("coreai.constant", "coreai.lut_to_dense", "coreai.blockwise_shift_scale")
        return {
            ai.Operation._from_mlir(x.operation).debug_info.filename: x
            for x in self._program._get_graph("main").regions[0].blocks[0].operations
            if x.name in kinds
        }


def _numbers(constant: Any) -> Array:
    value, kind = constant.attributes["value"], constant.results[0].type
    shape, element = tuple(kind.shape), str(kind.element_type)
    if isinstance(value, DenseElementsAttr):
        if value.is_splat:
            return np.full(shape, value.get_splat_value().value)
        return np.array(value)
    # A large constant is a resource, which the library gives out only as hexadecimal text.
    alone = constant.clone(ip=False).operation
    text = alone.get_asm().partition('"0x')[2].partition('"')[0]
    alone.erase()
    data = np.frombuffer(bytes.fromhex(text), np.uint8, offset=_ALIGNMENT_BYTES)
    if element in _DTYPES:
        return data.view(_DTYPES[element]).reshape(shape)
    return unpack_bits(data, kind.element_type.width, shape)
