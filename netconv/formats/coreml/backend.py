"""Loads and writes Core ML packages."""

from pathlib import Path

from netconv.errors import NetconvError
from netconv.formats.coreml.compress import require_compressible
from netconv.formats.coreml.format import COREML
from netconv.formats.coreml.load import load_package
from netconv.formats.coreml.options import CoreMLOptions, TrainerOptions
from netconv.formats.coreml.systems import CoreMLSettings, choose_target, require_writer
from netconv.formats.coreml.write import write_package as write
from netconv.formats.plan import Plan
from netconv.formats.source import Source

__all__ = ["load", "settings", "write"]


def load(path: Path) -> Source:
    return Source(COREML.name, COREML.title, path, lambda: load_package(path))


def settings(plan: Plan[None], source: Source, options: CoreMLOptions) -> CoreMLSettings:
    require_writer()
    # A single batch size has a fixed shape anyway.
    own = CoreMLSettings(options.target, options.fixed_batches and len(plan.batches) > 1)
    if own.target or own.is_multifunction:
        choose_target(own, plan.scheme)
    if plan.route == "tensorflow" and plan.scheme.in_integers:
        raise NetconvError(f"can compute in int8 only if it is read back into a net: {source.why_no_net()}")
    if plan.route == "tensorflow":
        require_compressible(plan.scheme)
    if isinstance(options, TrainerOptions) and options.trainer_model and source.net:
        from netconv.formats.coreml.trainer import warn_of_disagreements  # few calls need its YAML

        warn_of_disagreements(options.trainer_model, source.net)
    return own
