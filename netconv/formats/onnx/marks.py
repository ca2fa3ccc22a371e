"""Tells an ONNX model that netconv wrote, bare or wrapped, from one that another tool saved."""

import re
import zlib
from pathlib import Path

# The producer, the opset, and then the metadata. netconv streams the graph last, while protobuf's own
# libraries put it before the opset. So this start does not outlive an `onnx.save`, as the metadata does.
_OWN_START = re.compile(
    rb"\x08.\x12\x07netconv\x1a[^\0]*\x42\x04\x0a\x00\x10.\x72..?\x0a.netconv\.", re.DOTALL
)
# No name, no time and no operating system, which is unlike the gzip header of Lc0's own tools.
_OWN_GZIP_HEADER = re.compile(rb"\x1f\x8b\x08\0{5}.\xff", re.DOTALL)
_ENOUGH_BYTES = 2**18  # a wrapped model comes after the net's licence


def is_own_model(path: Path) -> bool:
    return bool(_OWN_START.match(_start_of(path)))


def is_own_wrapped_net(path: Path) -> bool:
    start = _start_of(path)
    try:
        unpacked = zlib.decompressobj(zlib.MAX_WBITS | 16).decompress(start, _ENOUGH_BYTES)
    except zlib.error:
        return False
    return bool(_OWN_GZIP_HEADER.match(start) and _OWN_START.search(unpacked))


def _start_of(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(_ENOUGH_BYTES)
