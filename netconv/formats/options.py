"""The options that every conversion has, and parts from which a format builds its own."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, Literal, get_args

import click

from netconv.errors import OptionError, require_choice

Via = Literal["direct", "keras"]

MAX_BATCH = 16384


@dataclass(frozen=True, kw_only=True)
class Options:
    PRECISIONS: ClassVar[tuple[str, ...]]  # the first is the default

    precision: str
    policy_head: str | None = None
    value_head: str | None = None
    input_format: int | None = None
    verify: bool = True
    rescale: bool = True

    def __post_init__(self) -> None:
        require_choice("precision", self.precision, self.PRECISIONS)

    @property
    def needs_rescaling(self) -> bool:
        return self.precision == "fp16" and self.rescale

    # What the shared steps need to know. A format's options override these.

    @property
    def compression(self) -> str | None:
        return None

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
