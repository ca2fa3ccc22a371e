"""Builds the ONNX graph of a net, between the two ends of an interface."""

from dataclasses import dataclass

from netconv.encoding.encoding import encoding_of
from netconv.formats.onnx import winograd
from netconv.formats.onnx.adapters import ADAPTERS, Adapter
from netconv.formats.onnx.ops import OnnxOps, Value
from netconv.formats.onnx.options import DEFAULT_OPSET
from netconv.formats.onnx.ports import BATCH, Port
from netconv.formats.onnx.proto import proto, tensor_type
from netconv.formats.onnx.write import OnnxModel
from netconv.model.contract import PLANES_SHAPE
from netconv.model.forward import forward
from netconv.model.net import Net
from netconv.model.scheme import Arithmetic


@dataclass(frozen=True)
class OnnxSettings:
    floats: Arithmetic = Arithmetic.FP32
    adapter: Adapter = ADAPTERS["netconv"]
    opset: int = DEFAULT_OPSET
    batch: int | None = None
    winograd: bool = False


def build_model(net: Net, settings: OnnxSettings) -> OnnxModel:
    ops = OnnxOps(settings.floats, settings.opset)
    inputs, outputs = settings.adapter.surround(
        ops, encoding_of(net.input_format), lambda planes: forward(ops, net, Value(planes, PLANES_SHAPE[0]))
    )
    names = [port.name for port in outputs]
    if settings.winograd:
        winograd.rewrite(ops, net, names)
    graph = proto.GraphProto(
        name="lc0",
        node=ops.nodes_for(names),
        input=[_declare(port, settings.batch) for port in inputs],
        output=[_declare(port, settings.batch) for port in outputs],
    )
    # An interface may leave a part of the net out, and ONNX Runtime warns of a constant that nothing reads.
    read = {name for node in graph.node for name in node.input}
    weights = {name: weight for name, weight in ops.weights.items() if name in read}
    return OnnxModel(proto.ModelProto(graph=graph), weights)


def _declare(port: Port, batch: int | None) -> proto.ValueInfoProto:
    value = proto.ValueInfoProto(name=port.name)
    tensor = value.type.tensor_type
    tensor.elem_type = tensor_type(port.dtype)
    for axis in port.shape:
        size = batch if axis == BATCH and batch else axis
        if isinstance(size, str):
            tensor.shape.dim.add(dim_param=size)
        else:
            tensor.shape.dim.add(dim_value=size)
    return value
