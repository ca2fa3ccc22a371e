"""Finds out why ONNX Runtime refused a model. It reads the whole model, so it runs only after a refusal."""

from pathlib import Path

from google.protobuf.message import DecodeError

from netconv.formats.damage import damaged, require_connected, require_part
from netconv.formats.onnx.proto import proto


def raise_known_damage(data: bytes, folder: Path) -> None:
    try:
        model = proto.ModelProto.FromString(data)
    except DecodeError as error:
        raise damaged("its ONNX data is cut short or garbled") from error
    if not model.graph.node or not model.opset_import:
        raise damaged(f"it has no {'opset' if model.graph.node else 'graph'}, and is probably cut short")
    for tensor in model.graph.initializer:
        _require_external_data(tensor, folder)
    _require_connected(model.graph)


def _require_external_data(tensor: proto.TensorProto, folder: Path) -> None:
    place = {entry.key: entry.value for entry in tensor.external_data}
    if "location" in place:
        end = sum(int(place[key]) for key in ("offset", "length") if place.get(key, "").isdecimal())
        require_part(folder / place["location"], f"its weights file {place['location']}", max(end, 1))


def _require_connected(graph: proto.GraphProto) -> None:
    known = {"", *(x.name for x in graph.input), *(x.name for x in graph.initializer)}
    known.update(x.values.name for x in graph.sparse_initializer)
    known.update(name for node in graph.node for name in node.output)
    steps = ((node.name or node.op_type, node.input, ()) for node in graph.node)
    require_connected(known, steps, (output.name for output in graph.output))
