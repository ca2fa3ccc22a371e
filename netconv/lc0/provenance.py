"""The metadata in a net that netconv wrote. It lies in a field of its own, which Lc0 passes over.

That field comes right after the magic number, and holds a hash of all that follows it. Other tools keep
unknown fields when they save a net again, so only the hash shows that a net is still netconv's own.
"""

import hashlib
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from netconv.errors import NetconvError
from netconv.lc0.binary import read_first_fields
from netconv.lc0.container import open_net
from netconv.lc0.schema import SIGNATURE, Message, new_net


def header(entries: Mapping[str, str], rest: bytes) -> bytes:
    """Makes the start of a file. It is followed by `rest`, the net's message without its magic number."""
    net = new_net()
    net.provenance.entries.extend(f"{key}={value}".encode() for key, value in entries.items())
    net.provenance.sha256 = hashlib.sha256(rest).digest()
    return SIGNATURE + bytes(net.SerializeToString())


def entries_of(net: Message) -> dict[str, str]:
    pairs = (entry.decode(errors="replace").partition("=") for entry in net.provenance.entries)
    return {key: value for key, _, value in pairs}


def read_entries(path: Path) -> dict[str, str]:
    """Reads only the start of the file."""
    with suppress(NetconvError), open_net(path) as stream:  # The rest of the file may be damaged.
        return entries_of(read_first_fields(stream, 2))
    return {}


def is_as_netconv_wrote_it(path: Path) -> bool:
    expected = b""
    try:
        with open_net(path) as stream:
            expected = read_first_fields(stream, 2).provenance.sha256
            return bool(expected) and expected == hashlib.file_digest(stream, "sha256").digest()
    except NetconvError:  # A damaged net is netconv's own if it begins with a hash.
        return bool(expected)
