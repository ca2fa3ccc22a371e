"""ONNX models, and nets that wrap one, as the registry sees them."""

import gzip
import re
import zlib
from pathlib import Path

from netconv.formats.format import Format
from netconv.formats.lc0.format import kind_of_net
from netconv.formats.onnx.options import OnnxOptions, WrapOptions
from netconv.support.signatures import GZIP, ONNX_START

# The producer, the opset, and then the metadata. netconv streams the graph last, while protobuf's own
# libraries put it before the opset. So this start does not outlive an `onnx.save`, as the metadata does.
_OWN_START = re.compile(
    rb"\x08.\x12\x07netconv\x1a[^\0]*\x42\x04\x0a\x00\x10.\x72..?\x0a.netconv\.", re.DOTALL
)
# No name, no time and no operating system, which is unlike the gzip header of Lc0's own tools.
_OWN_GZIP_HEADER = re.compile(rb"\x1f\x8b\x08\0{5}.\xff", re.DOTALL)
_ENOUGH_BYTES = 2**18  # a wrapped model comes after the net's licence


def _is_onnx(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        stream = gzip.GzipFile(fileobj=file) if file.peek(2).startswith(GZIP) else file
        try:
            return bool(ONNX_START.match(stream.read(4)))
        except (gzip.BadGzipFile, EOFError, zlib.error):
            return False


def _is_wrapped(path: Path) -> bool:
    return kind_of_net(path) == "wrapped"


def _is_own_model(path: Path) -> bool:
    return bool(_OWN_START.match(_start_of(path)))


def _is_own_wrapped_net(path: Path) -> bool:
    start = _start_of(path)
    try:
        unpacked = zlib.decompressobj(zlib.MAX_WBITS | 16).decompress(start, _ENOUGH_BYTES)
    except zlib.error:
        return False
    return bool(_OWN_GZIP_HEADER.match(start) and _OWN_START.search(unpacked))


def _start_of(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(_ENOUGH_BYTES)


ONNX = Format(
    name="onnx",
    command="onnx",
    title="ONNX model",
    suffix=".onnx",
    help="""Convert to an ONNX model.

    NET is an Lc0 net, a Maia-3, a .keras file or a SavedModel.
    From a net that wraps ONNX, the model is extracted.""",
    examples="""netconv onnx maia-1100.pb.gz
        netconv onnx maia-1100.pb.gz --interface fen -o maia.onnx
        netconv onnx net.pb.gz --interface lc0 --precision fp16 -o net.onnx
        netconv onnx net.pb.gz --compress auto --positions games.pgn""",
    options=OnnxOptions,
    module="onnx.backend",
    libraries=("onnx", "onnxruntime"),
    recognises=_is_onnx,
    is_own=_is_own_model,
    unwraps=True,
)
WRAPPED = Format(
    name="wrapped",
    command="wrap",
    title="net that wraps ONNX",
    suffix=".onnx.pb.gz",
    help="""Convert to ONNX inside a .pb.gz, for Lc0's ONNX back ends.

    NET is an Lc0 net, a .keras file or a SavedModel.""",
    examples="""netconv wrap net.pb.gz
        lc0 --backend=onnx-cpu --weights=net.pb.gz.onnx.pb.gz""",
    options=WrapOptions,
    module="onnx.wrapped",
    libraries=ONNX.libraries,
    recognises=_is_wrapped,
    is_for_the_engine=True,
    is_own=_is_own_wrapped_net,
)
