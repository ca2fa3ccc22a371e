"""Hostile files are refused clearly, with 3 GB of memory."""

import gzip
import resource
import sys

import pytest

from helpers import PLAIN, assert_refused, field, run, zipped
from netconv.lc0.schema import SIGNATURE
from netconv.support.wire import varint

MIB = 2**20


def many(block, count):
    """A gzip stream may have any number of members, so a bomb is cheap to make."""
    return gzip.compress(block) * count


def nested(depth):
    return gzip.compress(nested(depth - 1)) if depth else PLAIN.read_bytes()


def lying_tensor(size):
    """Weights, a layer in them, and its numbers, each of which claims about `size` bytes."""
    return b"\x52" + varint(size + 12) + b"\x22" + varint(size + 6) + b"\x1a" + varint(size) + bytes(99)


START = gzip.compress(SIGNATURE)
HOSTILE = {
    "zeros": (lambda: many(bytes(16 * MIB), 256), "not an Lc0 net"),
    "zeros after the magic": (lambda: START + many(bytes(16 * MIB), 256), "damaged"),
    "endless unknown fields": (lambda: START + many(field(99, bytes(16 * MIB)), 256), "more than 2 GiB"),
    "endless weights": (
        lambda: START + many(field(10, field(2, field(1, field(1, field(3, bytes(16 * MIB)))))), 256),
        "more than 2 GiB",
    ),
    "endless padding": (lambda: gzip.compress(PLAIN.read_bytes()) + many(bytes(16 * MIB), 256), "2 GiB"),
    "a length of 1 TB": (lambda: SIGNATURE + b"\x52" + varint(2**40) + bytes(99), "claims"),
    "a length of 1.9 GB": (lambda: SIGNATURE + lying_tensor(1900 * MIB), "truncated"),
    "a huge licence": (lambda: START + many(field(2, bytes(16 * MIB)), 1), "1 MiB"),
    "a million blocks": (lambda: SIGNATURE + field(10, b"\x12\x00" * 10**6), "more than 1,000 layers"),
    "a million policy encoders": (
        lambda: SIGNATURE + field(10, field(45, field(3, b"\x42\x00" * 10**6))),
        "more than 1,000 layers",
    ),
    "a million fields": (lambda: SIGNATURE * 10**6, "100,000 fields"),
    "nested archives": (lambda: nested(50), "more than 4 deep"),
    "a crowded zip": (lambda: zipped(**{str(n): b"" for n in range(1001)}), "more than 1000 files"),
    "an endless line": (lambda: gzip.compress(b"2\n") + many(b"0 " * (8 * MIB), 256), "limit"),
    "endless lines": (lambda: gzip.compress(b"2\n") + many(b"\n" * (16 * MIB), 256), "limit"),
}


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the cap")
@pytest.mark.parametrize("name", HOSTILE)
@pytest.mark.sample("a length*", "a million blocks", "a crowded zip", "zeros", "nested*", "endless lines")
def test_refused_under_a_memory_cap(name, tmp_path):
    make, cause = HOSTILE[name]
    (tmp_path / "net").write_bytes(make())
    result = run(
        "coreml",
        tmp_path / "net",
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (3 * 10**9,) * 2),
    )
    assert_refused(result, tmp_path / "net", cause)
