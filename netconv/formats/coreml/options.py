"""The options of `netconv coreml`."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal, Self, get_args

import click

from netconv.errors import OptionError, warn
from netconv.formats.options import (
    MeasuredOptions,
    Via,
    batch_option,
    compress_option,
    option,
    precision_option,
    via_option,
)
from netconv.model.scheme import NEURAL_ENGINE_MATH, IntegerMath

CoreMLPrecision = Literal["fp16", "fp32", "int8"]
Compression = Literal["int8", "palette8", "palette6", "palette4", "auto"]

MAX_ENUMERATED_BATCHES = 128  # Core ML's own limit


@dataclass(frozen=True, kw_only=True)
class CoreMLOptions(MeasuredOptions):
    precision: str = precision_option(*get_args(CoreMLPrecision))
    batch: tuple[int, ...] = batch_option("N[,N...]", "Batch sizes; the first is the default.  [default: 1]")
    compress: str | None = compress_option(get_args(Compression))
    via: Via = via_option()
    target: str | None = option(
        None,
        "--target",
        "The oldest system to run on, such as ios18 or macos14.  [default: ios15]",
        type=str.lower,
        metavar="OS",
    )
    fixed_batches: bool = option(
        False, "--fixed-batches", "Give each batch size a function of fixed shape (iOS 18)."
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if len(self.batch) > MAX_ENUMERATED_BATCHES:
            raise OptionError(f"Core ML takes a list of at most {MAX_ENUMERATED_BATCHES} batch sizes")
        if self.target is not None and not re.fullmatch(r"(ios|macos)\d+", str(self.target)):
            raise OptionError(f"target must name a system, such as ios17 or macos14, not {self.target!r}")

    @property
    def integer_math(self) -> IntegerMath:
        return NEURAL_ENGINE_MATH


@dataclass(frozen=True, kw_only=True)
class TrainerOptions(CoreMLOptions):
    """Adds the flags of the trainer's `net_to_coreml.py`, so that netconv can take that script's place."""

    cfg: Path | None = option(
        None,
        "--cfg",
        "Write to the folder that this config of the trainer names.",
        type=click.Path(path_type=Path, readable=False),
        metavar="YAML",
    )
    ignore_errors: bool = option(False, "-e --ignore-errors", "", hidden=True)
    start: int | None = option(None, "--start", "", type=int, hidden=True)
    trainer_model: Mapping[str, object] = field(default_factory=dict)  # the config's `model` section

    def with_output(self, output: str | None) -> tuple[Self, str | None]:
        if self.ignore_errors:
            warn("-e is not needed: every size is read from the net itself, so none can mismatch")
        if self.start is not None:
            warn("--start is not needed: netconv writes no training checkpoint")
        if not self.cfg:
            return self, output
        from netconv.formats.coreml.trainer import read_config

        folder, model = read_config(self.cfg, needs_folder=output is None)
        return replace(self, trainer_model=model), output or folder
