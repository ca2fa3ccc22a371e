"""Writes an ONNX model, one tensor at a time.

Building it whole would hold four copies of the weights. Protobuf lets fields be appended to a serialized
message, so the graph is serialized without its weights, and each is decoded as the file reaches it.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from netconv.formats.onnx.graph import Weight
from netconv.formats.onnx.proto import proto, tensor_type
from netconv.model.contract import Metadata
from netconv.support import progress
from netconv.support.digest import file_sha256
from netconv.support.wire import MAX_MESSAGE_BYTES, Stream
from netconv.version import VERSION

# The oldest that each opset allows, since a runtime refuses a newer one than it knows.
_IR_VERSIONS = {13: 7, 14: 7, 15: 8, 16: 8, 17: 8, 18: 8, 19: 9, 20: 9, 21: 10}
_SMALLEST_EXTERNAL_BYTES = 1024  # shape inference reads the small constants, and only from the model itself
_EXTERNAL_ALIGNMENT = 4096  # lets a runtime map the file


@dataclass
class OnnxModel:
    """A model whose `weights` are yet to be appended to its graph's initializers."""

    skeleton: proto.ModelProto
    weights: dict[str, Weight]

    def stream(self) -> Stream:
        shell = proto.ModelProto()
        shell.CopyFrom(self.skeleton)
        shell.ClearField("graph")
        advance = self._counter()
        initializers = [
            Stream.join(
                Stream.of(_header(name, weight).SerializeToString()),
                _numbers(weight, advance).as_field(proto.TensorProto.RAW_DATA_FIELD_NUMBER),
            ).as_field(proto.GraphProto.INITIALIZER_FIELD_NUMBER)
            for name, weight in self.weights.items()
        ]
        graph = Stream.join(Stream.of(self.skeleton.graph.SerializeToString()), *initializers)
        return Stream.join(
            Stream.of(shell.SerializeToString()), graph.as_field(proto.ModelProto.GRAPH_FIELD_NUMBER)
        )

    def save(self, path: Path, final_name: str, limit: int = MAX_MESSAGE_BYTES) -> Path | None:
        """Returns the file of external data, which a model over `limit` bytes gets beside it."""
        data_path = None
        stream = self.stream()
        if stream.size > limit:
            data_path = self._move_weights_out(path.with_name(final_name))
            stream = self.stream()
        with path.open("wb") as file:
            stream.write_to(file.write)
        return data_path

    def _move_weights_out(self, model_path: Path) -> Path:
        advance, unnamed, places = self._counter(), model_path.with_name("unfinished.data"), {}
        with unnamed.open("wb") as file:
            for name, weight in self.weights.items():
                numbers = _numbers(weight, advance)
                if numbers.size >= _SMALLEST_EXTERNAL_BYTES:
                    file.write(bytes(-file.tell() % _EXTERNAL_ALIGNMENT))
                    places[name] = {"offset": file.tell(), "length": numbers.size}
                    file.writelines(numbers.chunks)
        # The name follows the content, so that a model which is being replaced never meets another's data.
        data_path = unnamed.replace(f"{model_path}.{file_sha256(unnamed)[:8]}.data")
        for name, place in places.items():
            header = _header(name, self.weights.pop(name))
            header.data_location = proto.TensorProto.EXTERNAL
            for key, value in {"location": data_path.name, **place}.items():
                header.external_data.add(key=key, value=str(value))
            self.skeleton.graph.initializer.append(header)
        return data_path

    def _counter(self) -> Callable[[int], None]:
        return progress.counter("writing", sum(weight.tensor.size for weight in self.weights.values()))


def _header(name: str, weight: Weight) -> proto.TensorProto:
    data_type = tensor_type(weight.dtype)
    return proto.TensorProto(name=name, dims=weight.tensor.shape, data_type=data_type)


def _numbers(weight: Weight, advance: Callable[[int], None]) -> Stream:
    def decode() -> Iterator[memoryview]:
        yield weight.tensor.array(weight.dtype).reshape(-1).data.cast("B")
        advance(weight.tensor.size)

    return Stream(weight.tensor.size * weight.dtype.itemsize, decode())


def stamp(model: proto.ModelProto, opset: int, metadata: Metadata, license: str) -> None:
    del model.opset_import[:]
    model.opset_import.add(domain="", version=opset)
    model.ir_version = _IR_VERSIONS[opset]
    model.producer_name, model.producer_version = "netconv", VERSION
    model.doc_string, license = metadata.description, license or metadata.origin_license
    for key, value in (metadata.entries() | ({"model_license": license} if license else {})).items():
        model.metadata_props.add(key=key, value=value)
