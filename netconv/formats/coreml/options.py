"""The options of `netconv coreml`."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, get_args

import click

from netconv.errors import OptionError, require_choice
from netconv.formats.options import (
    Options,
    Via,
    batch_flag,
    budget_flags,
    compress_flag,
    input_format_flag,
    require_batch_sizes,
    via_flag,
)

Compression = Literal["int8", "palette8", "palette6", "palette4", "auto"]

MAX_ENUMERATED_BATCHES = 128  # Core ML's own limit


@dataclass(frozen=True, kw_only=True)
class CoreMLOptions(Options):
    PRECISIONS = ("fp16", "fp32")

    batches: tuple[int, ...] = ()  # empty means a batch of 1
    compress: Compression | None = None
    target: str | None = None
    via: Via = "direct"
    trainer_model: Mapping[str, object] | None = None  # the `model` section of the trainer's config

    def __post_init__(self) -> None:
        super().__post_init__()
        require_choice("via", self.via, get_args(Via))
        require_batch_sizes(self.batches)
        if len(self.batches) > MAX_ENUMERATED_BATCHES:
            raise OptionError(f"Core ML takes a list of at most {MAX_ENUMERATED_BATCHES} batch sizes")
        if self.target is not None and not re.fullmatch(r"(ios|macos)\d+", str(self.target)):
            raise OptionError(f"target must name a system, such as ios17 or macos14, not {self.target!r}")
        if self.compress is not None:
            require_choice("compress", self.compress, get_args(Compression))

    @property
    def compression(self) -> str | None:
        return self.compress

    @property
    def via_keras(self) -> bool:
        return self.via == "keras"


def package_flags() -> list[click.Option]:
    return [
        batch_flag("N[,N...]", "Batch sizes; the first is the default.  [default: 1]"),
        compress_flag(get_args(Compression)),
        *budget_flags(),
        click.Option(
            ["--target"],
            metavar="OS",
            type=str.lower,
            help="The oldest system: ios15 (default), macos12, ios18, ...",
        ),
        via_flag(),
        input_format_flag(),
    ]


def trainer_flags() -> list[click.Option]:
    """Those of the trainer's `net_to_coreml.py`, so that its command lines keep working."""
    return [
        click.Option(
            ["--cfg"],
            type=click.Path(path_type=Path, readable=False),
            metavar="YAML",
            help="The trainer's config: write to its training.path/name/.",
        ),
        click.Option(["-e", "--ignore-errors"], is_flag=True, hidden=True),
        click.Option(["--start"], type=int, hidden=True),
    ]
