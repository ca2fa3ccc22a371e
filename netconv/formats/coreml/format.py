"""Core ML packages, as the registry sees them."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from netconv.errors import NetconvError, warn
from netconv.formats.coreml.options import CoreMLOptions, package_flags, trainer_flags
from netconv.formats.format import Format, Output, Written
from netconv.support import frameworks

if TYPE_CHECKING:
    from netconv.formats.source import Source

# specificationVersion and the description, which begins with an input's name or with a list of functions
_MLMODEL_START = re.compile(
    rb"\x08[\x01-\x10]\x12[\x80-\xff]*[\x01-\x7f](\x0a[\x80-\xff]*[\x01-\x7f]\x0a|\xa2\x01)"
)
_MANIFEST, _CONTENTS = "Manifest.json", "Data/com.apple.CoreML"


class CoreML(Format[CoreMLOptions]):
    name = command = "coreml"
    title, suffix = "Core ML package", ".mlpackage"
    options = CoreMLOptions
    help = """Convert to a Core ML package for Macs and iPhones.

    NET is an Lc0 net, a .keras file or a SavedModel."""
    examples = """netconv coreml maia-1100.pb.gz
        netconv coreml net.pb.gz --batch 1,16,64 --compress auto
        netconv coreml nets/*.pb.gz -o build/ --jobs 2"""
    libraries = ("coremltools",)
    folder_entries = frozenset({_MANIFEST, "Data"})
    needs_suffix = "Core ML"

    def flags(self) -> list[click.Option]:
        return [*package_flags(), *trainer_flags()]

    def options_from_flags(
        self, flags: dict[str, Any], output: str | None
    ) -> tuple[CoreMLOptions, str | None]:
        if flags.pop("ignore_errors"):
            warn("-e is not needed: every size is read from the net itself, so none can mismatch")
        if flags.pop("start") is not None:
            warn("--start is not needed: netconv writes no training checkpoint")
        if config := flags.pop("cfg"):
            from netconv.formats.coreml.trainer import read_config

            folder, flags["trainer_model"] = read_config(config, needs_folder=output is None)
            output = output or folder
        return CoreMLOptions(**flags), output

    def recognises(self, path: Path) -> bool:
        return (path / _MANIFEST).is_file() and (path / _CONTENTS).is_dir()

    def refuse_fragment(self, path: Path) -> None:
        from netconv.formats.damage import damaged

        if path.is_file():
            with path.open("rb") as file:
                if _MLMODEL_START.match(file.read(16)):
                    raise NetconvError(
                        "a bare .mlmodel, which netconv does not read; name a whole .mlpackage"
                    )
        elif (path / "coremldata.bin").exists():
            raise NetconvError("a compiled Core ML model; name the .mlpackage that it was compiled from")
        elif (path / _CONTENTS).is_dir() and not (path / _MANIFEST).is_file():
            raise damaged(f"{_MANIFEST} is missing")
        elif (path / _MANIFEST).is_file() and not (path / _CONTENTS).is_dir():
            raise damaged(f"{_CONTENTS}, with its specification and weights, is missing")

    def open(self, path: Path) -> "Source":
        from netconv.formats.coreml.load import load_package
        from netconv.formats.source import Source

        return Source(self.name, self.title, path, lambda: load_package(path))

    def require_libraries(self, options: CoreMLOptions) -> None:
        from netconv.formats.coreml.systems import choose_target, require_writer

        require_writer()
        if (
            options.compress and options.target
        ):  # a wrong target must not show only after minutes of calibration
            choose_target(options, is_compressed=True)

    def preload(self, options: CoreMLOptions) -> None:
        frameworks.load("coremltools")

    def write(self, source: "Source", output: Output, options: CoreMLOptions) -> Written:
        from netconv.formats.coreml.write import write_package

        if options.trainer_model and source.net:
            from netconv.formats.coreml.trainer import warn_of_disagreements

            warn_of_disagreements(options.trainer_model, source.net)
        return write_package(source, output, options)


COREML = CoreML()
FORMATS = (COREML,)
