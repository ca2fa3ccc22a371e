"""The first bytes of the files that netconv tells apart. This module imports nothing slow."""

import re

GZIP, ZIP, EMPTY_ZIP = b"\x1f\x8b", b"PK\x03\x04", b"PK\x05\x06"
LFS_POINTER = b"version https://git-lfs"
# An ONNX model begins with ir_version, and then the key of another of ModelProto's fields.
ONNX_START = re.compile(rb"\x08[\x01-\x10][\x12\x1a\x22\x28\x32\x3a\x42]")
