"""The interfaces of an ONNX model. Each adds a few operations before and after the same net."""

from dataclasses import dataclass
from typing import Protocol

from netconv.encoding.encoding import Encoding
from netconv.formats.onnx.fen.adapter import FenAdapter
from netconv.formats.onnx.maia3 import Maia3Adapter
from netconv.formats.onnx.ops import OnnxOps
from netconv.formats.onnx.ports import BATCH, FLOAT, AddNet, Port, Ports
from netconv.formats.onnx.proto import tensor_type
from netconv.model.contract import CONTRACT, LC0, PLANES_SHAPE, Interface


class Adapter(Protocol):
    def require_fit(self, encoding: Encoding) -> None:
        """Raises if a net with this encoding cannot have the interface."""

    def surround(self, ops: OnnxOps, encoding: Encoding, add_net: AddNet) -> Ports:
        """Makes the planes from the model's inputs, adds the net, and makes the model's outputs."""


@dataclass(frozen=True)
class PlanesAdapter:
    """The model takes the planes and gives the logits as they are, under these names."""

    names: Interface
    is_for_the_engine: bool  # The engine wants the model's own precision at both ends, and not float32.

    def require_fit(self, encoding: Encoding) -> None:
        if self.is_for_the_engine:
            encoding.require_playable_by_lc0()

    def surround(self, ops: OnnxOps, encoding: Encoding, add_net: AddNet) -> Ports:
        planes, outer_type = self.names.planes, ops.dtype if self.is_for_the_engine else FLOAT
        if outer_type != ops.dtype:
            planes = ops.node("Cast", [planes], "planes", to=tensor_type(ops.dtype))
        outputs = add_net(planes)
        named = self.names.name_outputs(outputs, outputs.value.channels == 3)
        # Each last node has its output's name, since onnx2torch's users tell the outputs apart by that.
        for name, value in named.items():
            if name == self.names.wdl and self.names.softmaxed:
                ops.node("Softmax", [value.name], name, axis=1)
            elif outer_type != ops.dtype:
                ops.node("Cast", [value.name], name, to=tensor_type(outer_type))
            else:
                ops.node("Identity", [value.name], name)
        return Ports(
            [Port(self.names.planes, outer_type, (BATCH, *PLANES_SHAPE))],
            [Port(name, outer_type, (BATCH, value.channels)) for name, value in named.items()],
        )


ADAPTERS: dict[str, Adapter] = {
    "netconv": PlanesAdapter(CONTRACT, is_for_the_engine=False),
    "lc0": PlanesAdapter(LC0, is_for_the_engine=True),
    "fen": FenAdapter(),
    "maia3": Maia3Adapter(),
}
