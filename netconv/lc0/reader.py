"""Reads any Lc0 file into a `Net`, or says why not."""

import io
import math
import zipfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from netconv.errors import NetconvError, about, warn
from netconv.lc0.binary import Parsed, parse_binary, read_header
from netconv.lc0.container import NotANet, open_net
from netconv.lc0.disagreements import disagreement
from netconv.lc0.enums import WDL, read_settings
from netconv.lc0.heads import find_heads, has_wdl
from netconv.lc0.layers import LayerReader
from netconv.lc0.provenance import entries_of
from netconv.lc0.schema import SIGNATURE, Message
from netconv.lc0.text import parse_text
from netconv.lc0.wrapped import WrappedNet, read_wrapped
from netconv.model.net import Net, NetFile
from netconv.support.digest import file_sha256
from netconv.support.text import some

_NEWEST_VERSION = (0, 33, 0)
_JUNK_VERSION = (97, 98, 99)  # "abc" as numbers: some published files have it, and Lc0 accepts it


def read_net(path: Path, policy_head: str | None = None, value_head: str | None = None) -> Net:
    with _reading(path) as (parsed, file):
        if parsed.net.HasField("onnx_model"):
            raise read_wrapped(parsed, file).lack_of_weights()
        net = build_net(parsed, file, policy_head, value_head)
    # If netconv wrote the net, the user got this warning when its source was read.
    if not file.provenance and (caution := disagreement(net)):
        warn(f"{path}: {caution}")
    return net


def with_heads(net: Net, policy_head: str, value_head: str) -> Net:
    """Builds the net again from the same file, with other heads."""
    assert isinstance(net.file.contents, Parsed)
    with about(net.file.path):
        return build_net(net.file.contents, net.file, policy_head, value_head)


def read_wrapped_net(path: Path) -> WrappedNet:
    with _reading(path) as (parsed, file):
        return read_wrapped(parsed, file)


@contextmanager
def _reading(path: Path) -> Iterator[tuple[Parsed, NetFile]]:
    with about(path):
        with open_net(path) as stream, ThreadPoolExecutor(1) as background:
            digest = background.submit(file_sha256, path)
            parsed = parse_binary(stream) if _is_binary(stream) else parse_text(stream)
        if not parsed.net.HasField("weights") and not parsed.net.HasField("onnx_model"):
            raise NetconvError("the file has no weights; it is probably truncated")
        caution = _check_version(parsed)
        yield parsed, _describe_file(parsed.net, path, digest.result())
    if caution:  # The warning comes last, so that a refused file gets only its error.
        warn(f"{path}: {caution}")


def net_kind(path: Path) -> str | None:
    """Tells from a file's start whether it is a "net" with weights, a "wrapped" ONNX model, or neither."""
    try:
        with open_net(path) as stream:
            return "net" if not _is_binary(stream) or read_header(stream)[1] else "wrapped"
    except (NotANet, OSError):
        return None
    except NetconvError:
        return "net" if zipfile.is_zipfile(path) else None  # it may hold several, or be encrypted


def announces_wdl(path: Path) -> bool:
    """Reads only the start of the file."""
    with open_net(path) as stream:
        return _is_binary(stream) and read_header(stream)[0].format.network_format.value == WDL


def _is_binary(stream: io.BufferedReader) -> bool:
    return stream.peek(len(SIGNATURE)).startswith(SIGNATURE)


def build_net(parsed: Parsed, file: NetFile, policy_head: str | None, value_head: str | None) -> Net:
    weights, settings = parsed.weights, read_settings(parsed)
    policies, policy_head = find_heads(weights, "policy", policy_head)
    values, value_head = find_heads(weights, "value", value_head)
    one_number = tuple(name for name, head in values.items() if not has_wdl(name, head, settings.has_wdl))
    reader = LayerReader(weights, policies[policy_head], values[value_head], settings)
    file = replace(
        file,
        parameters=weights.parameters(),
        contents=parsed,
        policy_heads=tuple(policies),
        value_heads=tuple(values),
        one_number_heads=one_number,
    )
    parts = reader.parts(value_head not in one_number, settings.has_moves_left)
    return Net(file, settings.input, policy_head, value_head, settings.activation, *parts)


def _min_version(net: Message) -> tuple[int, ...]:
    """The result is empty if the file names no version."""
    version = (net.min_version.major, net.min_version.minor, net.min_version.patch)
    return () if version in (_JUNK_VERSION, (0, 0, 0)) else version


def _check_version(parsed: Parsed) -> str | None:
    """A newer version or an unknown weights field deserves a warning; together they mean a new format."""
    version = _min_version(parsed.net)
    needs = f"asks for Lc0 {'.'.join(map(str, version))}, a newer version than netconv knows"
    if unknown := [path for path in parsed.unknown_fields if path.startswith("weights.")]:
        fields = f"the unknown field {some(unknown, shown=1)}"
        if version > _NEWEST_VERSION:
            raise NetconvError(f"{needs}, and has {fields}; a newer netconv may read it")
        return f"ignoring {fields}, as Lc0 does"
    return f"{needs}; all of its weights are of known kinds" if version > _NEWEST_VERSION else None


def _describe_file(net: Message, path: Path, sha256: str) -> NetFile:
    training: dict[str, float | str] = {}
    for field, value in net.training_params.ListFields():
        if isinstance(value, bytes):
            training[field.name] = value.decode(errors="replace")
        elif math.isfinite(value):
            training[field.name] = value if isinstance(value, int) else float(f"{value:.7g}")
    version = ".".join(map(str, _min_version(net))) or None
    license = net.license.decode(errors="replace")
    return NetFile(path, sha256, license, version, training, 0, (), (), provenance=entries_of(net))
