"""The names that a kit's code calls its nets by."""

import re
from collections.abc import Sequence

from netconv.errors import OptionError
from netconv.formats.opening import SourceLike, path_of
from netconv.model.contract import storable

_SUFFIXES = re.compile(r"(\.(pb|txt|gz|keras|savedmodel|safetensors|pt|pth|ckpt))+$")


def file_name(net: SourceLike) -> str:
    path = path_of(net)
    return storable(path.name) if path else ""


def named(nets: Sequence[SourceLike]) -> dict[str, SourceLike]:
    """Names each net after its file, in characters that are safe in code and on every file system."""
    found: dict[str, tuple[str, SourceLike]] = {}
    for net in nets:
        name = "-".join(re.findall(r"[A-Za-z0-9_]+", _SUFFIXES.sub("", file_name(net))))[:100] or "net"
        if name.lower() in found:
            first, second = (path_of(x) or "a Keras model" for x in (found[name.lower()][1], net))
            raise OptionError(f"{first} and {second} would both be called {name}; rename one of the files")
        found[name.lower()] = name, net
    return dict(found.values())
