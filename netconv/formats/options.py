"""The options that every conversion has, and parts from which a format builds its own."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar, Literal, get_args

import click

from netconv.errors import OptionError, require_choice
from netconv.model.budget import Budget

if TYPE_CHECKING:
    from netconv.chess.positions import Position

Via = Literal["direct", "keras"]

MAX_BATCH = 16384
PALETTES = ("palette2", "palette4", "palette6", "palette8")


@dataclass(frozen=True, kw_only=True)
class Options:
    PRECISIONS: ClassVar[tuple[str, ...]]  # the first is the default

    precision: str
    policy_head: str | None = None
    value_head: str | None = None
    input_format: int | None = None
    verify: bool = True
    rescale: bool = True
    # These replace the built-in games and the usual budget.
    positions: "Path | tuple[Position, ...] | None" = None
    max_kl: float | None = None
    max_value_error: float | None = None

    def __post_init__(self) -> None:
        require_choice("precision", self.precision, self.PRECISIONS)
        if self.own_budget and not self.verify and not self.spends_budget:
            raise OptionError("a budget is checked by verification, so it cannot be kept without that")

    @property
    def own_budget(self) -> Budget | None:
        return Budget.of(self.max_kl, self.max_value_error)

    def budget(self, usual: Budget) -> Budget:
        return Budget.of(self.max_kl, self.max_value_error, usual) or usual

    @property
    def spends_budget(self) -> bool:
        """Whether netconv chooses how far to quantize."""
        return self.compression == "auto" or self.precision == "int8"

    @property
    def needs_rescaling(self) -> bool:
        return self.precision == "fp16" and self.rescale

    # What the shared steps need to know. A format's options override these.

    @property
    def compression(self) -> str | None:
        return None

    @property
    def packings(self) -> tuple[str, ...]:
        """The kinds of `Packed` that `auto` may choose among."""
        return (*PALETTES, "int8")

    @property
    def softmaxed(self) -> bool:
        """Whether the model will give win/draw/loss as probabilities."""
        return False

    @property
    def via_keras(self) -> bool:
        return False


def require_batch_sizes(batches: Sequence[int]) -> None:
    for batch in batches:
        if not isinstance(batch, int) or not 1 <= batch <= MAX_BATCH:
            raise OptionError(f"a batch size must be a whole number from 1 to {MAX_BATCH}, not {batch!r}")
    if len(set(batches)) < len(batches):
        raise OptionError("a batch size is named twice")


def choice_flag(name: str, choices: Sequence[str], help: str) -> click.Option:
    """The first choice is the default."""
    return click.Option([name], type=click.Choice(choices), default=choices[0], show_default=True, help=help)


def batch_flag(metavar: str, help: str) -> click.Option:
    def parse(context: click.Context, parameter: click.Parameter, text: str | None) -> tuple[int, ...]:
        try:
            return () if text is None else tuple(int(size) for size in text.split(","))
        except ValueError:
            raise click.BadParameter(
                f"{text!r} is not a number, or numbers with commas between them"
            ) from None

    return click.Option(["--batch", "batches"], metavar=metavar, callback=parse, help=help)


def via_flag() -> click.Option:
    return choice_flag("--via", get_args(Via), "Build the model directly, or in Keras first (much slower).")


def input_format_flag() -> click.Option:
    help = "Lc0's input format, for a model that does not record it."
    return click.Option(["--input-format"], type=int, metavar="N", help=help)


def compress_flag(choices: Sequence[str]) -> click.Option:
    help = "Shrink the weights. auto: as far as the model still plays like its net."
    return click.Option(["--compress"], type=click.Choice(choices), help=help)


def budget_flags() -> list[click.Option]:
    return [
        click.Option(
            ["--positions"],
            type=click.Path(path_type=Path, readable=False),
            metavar="FILE",
            help="Calibrate and verify on this PGN, EPD or FEN list.",
        ),
        click.Option(
            ["--max-kl"], type=float, metavar="X", help="The budget for the mean KL (usually 0.002)."
        ),
        click.Option(
            ["--max-value-error"], type=float, metavar="X", help="The same for the value (usually 0.01)."
        ),
    ]
