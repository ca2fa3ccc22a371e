"""A net that wraps an ONNX model, for the engine's ONNX back ends."""

from dataclasses import dataclass
from pathlib import Path

from isal import igzip

from netconv.errors import NetconvError
from netconv.lc0 import enums
from netconv.lc0.binary import Parsed
from netconv.lc0.decoding import LINEAR16
from netconv.lc0.schema import MAGIC, new_net
from netconv.model.contract import LC0, Interface
from netconv.model.net import NetFile
from netconv.support.wire import MAX_MESSAGE_BYTES, Stream

_DATA_TYPES = {"fp32": 1, "fp16": 10, "bf16": 16}


@dataclass(frozen=True)
class WrappedNet:
    file: NetFile
    input_format: int
    precision: str
    interface: Interface  # a tensor that the model lacks has an empty name
    model: bytes

    def lack_of_weights(self) -> NetconvError:
        return NetconvError(
            "wraps an ONNX model and has no Lc0 weights; use the original net, "
            "or extract the model with `netconv onnx`",
            self.file.path,
        )


def read_wrapped(parsed: Parsed, file: NetFile) -> WrappedNet:
    onnx, input_format = parsed.net.onnx_model, enums.read_settings(parsed).input
    names = (onnx.input_planes, onnx.output_policy, onnx.output_wdl, onnx.output_value, onnx.output_mlh)
    planes, policy, wdl, value, moves_left = (name.decode(errors="replace") for name in names)
    if not (model := onnx.model):
        raise NetconvError("should wrap an ONNX model, but onnx_model.model is missing")
    precision = {number: name for name, number in _DATA_TYPES.items()}.get(onnx.data_type, "fp32")
    interface = Interface(planes, policy, wdl, value, moves_left, softmaxed=True)
    return WrappedNet(file, input_format, precision, interface, model)


def oldest_release(precision: str) -> int:
    """Returns the minor number of the first Lc0 that plays a wrapped model of this precision.

    The ONNX back ends came with 0.28. Before 0.31 they fed fp32 to a wrapped model, whatever its data type.
    """
    return 28 if precision == "fp32" else 31


def write_wrapped(
    path: Path,
    model: Stream,
    *,
    input_format: int,
    precision: str,
    has_wdl: bool,
    has_moves_left: bool,
    license: str,
) -> None:
    """Writes `model`, which must have the engine's interface, as a `.pb.gz`."""
    net = new_net()
    net.magic = MAGIC
    if license:
        net.license = license.encode()
    net.min_version.major, net.min_version.minor, net.min_version.patch = 0, oldest_release(precision), 0
    net.format.weights_encoding = LINEAR16
    declared = net.format.network_format
    declared.network, declared.input, declared.policy = enums.WRAPPED_ONNX, input_format, enums.DENSE_POLICY
    declared.output = declared.value = enums.WDL if has_wdl else enums.ONE_NUMBER
    declared.moves_left = int(has_moves_left)

    onnx = new_net().onnx_model
    onnx.data_type = _DATA_TYPES[precision]
    onnx.input_planes, onnx.output_policy = LC0.planes.encode(), LC0.policy.encode()
    if has_wdl:
        onnx.output_wdl = LC0.wdl.encode()
    else:
        onnx.output_value = LC0.value.encode()
    if has_moves_left:
        onnx.output_mlh = LC0.moves_left.encode()

    wrapper = Stream.join(model.as_field(onnx.MODEL_FIELD_NUMBER), Stream.of(onnx.SerializeToString()))
    whole = Stream.join(Stream.of(net.SerializeToString()), wrapper.as_field(net.ONNX_MODEL_FIELD_NUMBER))
    if whole.size > MAX_MESSAGE_BYTES:
        raise NetconvError("the model is over 2 GiB, more than a net can wrap; try --precision fp16")
    # Without a name or a time in the header, the same model gives the same bytes.
    with path.open("wb") as file, igzip.IGzipFile("", "wb", compresslevel=1, fileobj=file, mtime=0) as packed:
        whole.write_to(packed.write)
