"""The interfaces of an ONNX model. Each adds a few operations before and after the same net."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np

from netconv.encoding.encoding import Encoding
from netconv.formats.onnx.ops import OnnxOps, Value
from netconv.formats.onnx.proto import tensor_type
from netconv.model.contract import CONTRACT, LC0, PLANES_SHAPE, Interface, Outputs

BATCH = "batch"  # This axis is free, unless the user has fixed the batch size.


class Port(NamedTuple):
    """An input or an output of the model. A name in the shape is a free axis."""

    name: str
    dtype: np.dtype[Any]
    shape: tuple[int | str, ...]


class Adapter(Protocol):
    def require_fit(self, encoding: Encoding) -> None:
        """Raises if a net with this encoding cannot have the interface."""

    def add_inputs(self, ops: OnnxOps, encoding: Encoding) -> tuple[str, list[Port]]:
        """Returns the name of the net's planes, and the inputs that they are made from."""

    def add_outputs(self, ops: OnnxOps, outputs: Outputs[Value]) -> list[Port]: ...


@dataclass(frozen=True)
class PlanesAdapter:
    """The model takes the planes and gives the logits as they are, under these names."""

    names: Interface
    is_for_the_engine: bool  # The engine wants the model's own precision at both ends, and not float32.

    def require_fit(self, encoding: Encoding) -> None:
        if self.is_for_the_engine:
            encoding.require_playable_by_lc0()

    def add_inputs(self, ops: OnnxOps, encoding: Encoding) -> tuple[str, list[Port]]:
        port = Port(self.names.planes, self._outer_type(ops), (BATCH, *PLANES_SHAPE))
        if port.dtype == ops.dtype:
            return port.name, [port]
        return ops.node("Cast", [port.name], "planes", to=tensor_type(ops.dtype)), [port]

    def add_outputs(self, ops: OnnxOps, outputs: Outputs[Value]) -> list[Port]:
        named, outer_type = (
            self.names.name_outputs(outputs, outputs.value.channels == 3),
            self._outer_type(ops),
        )
        # Each last node has its output's name, since onnx2torch's users tell the outputs apart by that.
        for name, value in named.items():
            if name == self.names.wdl and self.names.softmaxed:
                ops.node("Softmax", [value.name], name, axis=1)
            elif outer_type != ops.dtype:
                ops.node("Cast", [value.name], name, to=tensor_type(outer_type))
            else:
                ops.node("Identity", [value.name], name)
        return [Port(name, outer_type, (BATCH, value.channels)) for name, value in named.items()]

    def _outer_type(self, ops: OnnxOps) -> np.dtype[Any]:
        return ops.dtype if self.is_for_the_engine else np.dtype("<f4")


ADAPTERS: dict[str, Adapter] = {
    "netconv": PlanesAdapter(CONTRACT, is_for_the_engine=False),
    "lc0": PlanesAdapter(LC0, is_for_the_engine=True),
}
