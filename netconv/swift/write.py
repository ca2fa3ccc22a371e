"""Builds a Swift package aside, and puts it in place whole."""

import hashlib
import json
import os
import re
import shutil
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import count, islice
from pathlib import Path

from netconv.chess.positions import as_boards, builtin_positions
from netconv.convert.result import Conversion
from netconv.convert.staging import Staging, staged
from netconv.errors import OptionError, about, warn
from netconv.formats.opening import SourceLike, open_source, path_of
from netconv.formats.options import Options
from netconv.support import progress
from netconv.swift.manifest import commit_kit, digests, require_replaceable_kit
from netconv.swift.systems import declare_systems
from netconv.verification.vectors import vector_lines

_SOURCES = Path(__file__).with_name("package")
_MODELS, _VECTORS, _LIST = "Sources/Lc0Kit/Models", "Sources/Lc0Proof/Vectors", "Sources/Lc0Kit/Nets.swift"
_MOST_VECTORS = 2000


@dataclass(frozen=True)
class SwiftPackage:
    """What `to_swift` wrote. It can be used wherever the folder's path can."""

    path: Path
    size: int  # in bytes
    seconds: float
    nets: Mapping[str, Conversion]  # by the name that Swift code calls each one

    def __fspath__(self) -> str:
        return os.fspath(self.path)


@dataclass(frozen=True)
class Draft:
    """The caller converts each of `nets` to its `model_path`, and then calls `finish`."""

    folder: Path
    nets: dict[str, SourceLike]
    staging: Staging
    start: float

    def model_path(self, name: str) -> Path:
        return self.staging.path / _MODELS / f"{name}.mlpackage"

    def finish(self, conversions: Sequence[Conversion], options: Options) -> SwiftPackage:
        root, converted = self.staging.path, dict(zip(self.nets, conversions, strict=True))
        shutil.copytree(_SOURCES, root, copy_function=shutil.copyfile, dirs_exist_ok=True)
        declare_systems(root, (_specification_version(x.path) for x in conversions))
        (root / _VECTORS).mkdir()
        for name, conversion in converted.items():
            self._write_vectors(name, conversion, options)
        (root / _LIST).write_text(self._list_of_nets())
        size = commit_kit(self.staging, self.folder, _inputs(self.nets.values(), options), options.force)
        nets = {
            name: replace(x, path=self.folder / x.path.relative_to(root)) for name, x in converted.items()
        }
        return SwiftPackage(self.folder, size, time.perf_counter() - self.start, nets)

    def _write_vectors(self, name: str, conversion: Conversion, options: Options) -> None:
        progress.report("writing vectors")
        model = open_source(conversion.path)
        # A compressed model is meant to differ from its net, and would pass only at a useless tolerance.
        is_compressed = model.runnable.compression is not None
        source = (
            model if is_compressed else open_source(self.nets[name], options.policy_head, options.value_head)
        )
        boards = iter(builtin_positions()) if options.positions is None else as_boards(options.positions)
        input_format = int(model.runnable.metadata.input_format)
        with (self.staging.path / _VECTORS / f"{name}.json").open("w") as file:
            file.writelines(vector_lines(source, islice(boards, _MOST_VECTORS), input_format))
        if next(boards, None) is not None:
            warn(f"{name}: its vectors hold only the first {_MOST_VECTORS:,} positions")

    def _list_of_nets(self) -> str:
        entries = []
        for name in self.nets:
            fingerprint = hashlib.sha256(json.dumps(digests(self.model_path(name))).encode()).hexdigest()[:16]
            entries.append(f'        BundledNet(name: "{name}", fingerprint: "{fingerprint}"),\n')
        return (
            "// Written by netconv.\nextension BundledNet {\n"
            f"    public static let all = [\n{''.join(entries)}    ]\n}}\n"
        )


@contextmanager
def drafted(nets: Sequence[SourceLike], folder: Path, options: Options) -> Iterator[Draft]:
    start = time.perf_counter()
    if not nets:
        raise OptionError("a Swift package needs at least one net")
    if str(folder) == "-":
        raise OptionError("a package cannot go to standard output; -o must name a folder")
    for path in [Path(net) for net in nets if isinstance(net, str | os.PathLike)]:
        with about(path):
            path.stat()  # a missing input must not leave an empty folder behind
    require_replaceable_kit(folder, _inputs(nets, options), options.force)
    with staged(folder, "") as staging:
        yield Draft(folder, _named(nets), staging, start)


def _specification_version(model: Path) -> int:
    from netconv.formats.coreml.package import Package

    return int(Package(model).spec.specificationVersion)


def _inputs(nets: Iterable[SourceLike], options: Options) -> list[Path | None]:
    return [*map(path_of, nets), *options.input_files]


def _named(nets: Sequence[SourceLike]) -> dict[str, SourceLike]:
    """Names from the files' names, in letters that are safe in Swift code and on every file system."""
    named: dict[str, SourceLike] = {}
    for net in nets:
        path = path_of(net)
        stem = re.sub(r"(\.(pb|txt|gz|keras|savedmodel))+$", "", path.name if path else "")
        stem = "-".join(re.findall(r"[A-Za-z0-9_]+", stem))[:100] or "net"
        choices = (stem if number == 1 else f"{stem}-{number}" for number in count(1))
        named[next(name for name in choices if name.lower() not in map(str.lower, named))] = net
    return named
