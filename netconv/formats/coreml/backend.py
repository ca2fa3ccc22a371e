"""Loads and writes Core ML packages."""

from pathlib import Path

from netconv.errors import NetconvError
from netconv.formats.coreml.compress import require_compressible
from netconv.formats.coreml.format import COREML
from netconv.formats.coreml.load import load_package
from netconv.formats.coreml.options import CoreMLOptions, TrainerOptions
from netconv.formats.coreml.systems import choose_target, features_of, require_writer
from netconv.formats.coreml.write import write_package as write
from netconv.formats.format import Route
from netconv.formats.source import Source

__all__ = ["check", "load", "write"]


def load(path: Path) -> Source:
    return Source(COREML.name, COREML.title, path, lambda: load_package(path))


def check(source: Source, route: Route, options: CoreMLOptions) -> None:
    require_writer()
    if options.target or options.is_multifunction:
        choose_target(
            options, features_of(options.precision, bool(options.compress), options.is_multifunction)
        )
    if route == "tensorflow" and options.precision == "int8":
        raise NetconvError(f"can compute in int8 only if it is read back into a net: {source.why_no_net()}")
    if route == "tensorflow" and options.compress:
        require_compressible(options.compress, options.precision)
    if isinstance(options, TrainerOptions) and options.trainer_model and source.net:
        from netconv.formats.coreml.trainer import warn_of_disagreements  # few calls need its YAML

        warn_of_disagreements(options.trainer_model, source.net)
