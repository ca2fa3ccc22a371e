"""The options of a conversion. A field has the name of its keyword in Python, and declares its own flag."""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self, get_args

import click

from netconv.errors import OptionError, require_choice
from netconv.model.budget import INTEGER_BUDGET, Budget
from netconv.model.scheme import CPU_MATH, PALETTE_BITS, IntegerMath, Scheme, Storage

if TYPE_CHECKING:
    from netconv.games.positions import Positions

Via = Literal["direct", "keras"]

MAX_BATCH = 16384


def function_names(batches: Sequence[int]) -> dict[int, str]:
    """Names the functions of a model that has one for each batch size."""
    return {size: f"batch_{size}" if index else "main" for index, size in enumerate(batches)}


def option(default: object, /, flag: str, help: str, choices: Sequence[object] = (), **settings: Any) -> Any:
    """A field with its flag. The `settings` are Click's."""
    if choices:
        settings = {"type": click.Choice(choices), "show_default": True} | settings
    if isinstance(default, bool):  # the flag gives the opposite of the default
        settings |= {"is_flag": True, "callback": lambda _, __, is_given: is_given != default}
    elif default:
        settings["default"] = default
    return field(
        default=default, metadata={"flag": flag, "choices": choices, "click": {"help": help, **settings}}
    )


def precision_option(*choices: str) -> Any:
    return option(choices[0], "--precision", "The precision that the model computes in.", choices)


def compress_option(choices: Sequence[str]) -> Any:
    return option(None, "--compress", "Shrink the weights; auto goes as far as the budget allows.", choices)


def via_option() -> Any:
    return option(
        "direct", "--via", "Build the model directly, or in Keras first (much slower).", get_args(Via)
    )


def batch_option(metavar: str, help: str) -> Any:
    def parse(context: click.Context, parameter: click.Parameter, text: str | None) -> tuple[int, ...]:
        try:
            return () if text is None else tuple(int(size) for size in text.split(","))
        except ValueError:
            raise click.BadParameter(
                f"{text!r} is not a number, or numbers with commas between them"
            ) from None

    return option((), "--batch", help, metavar=metavar, callback=parse)


@dataclass(frozen=True, kw_only=True)
class Options:
    """Some of these fields have no flag. A format that offers one declares it again, with a flag."""

    precision: str = "fp32"
    batch: tuple[int, ...] = ()
    compress: str | None = None
    positions: "Positions | None" = None
    max_kl: float | None = None
    max_value_error: float | None = None
    via: Via = "direct"
    input_format: int | None = None
    policy_head: str | None = option(
        None,
        "--policy-head",
        "Use this policy head: vanilla (default), optimistic, soft or opponent.",
        metavar="NAME",
    )
    value_head: str | None = option(
        None, "--value-head", "Use this value head: winner (default), q or st.", metavar="NAME"
    )
    verify: bool = option(True, "--no-verify", "Do not check the model against its net.")
    rescale: bool = option(True, "--no-rescale", "Do not scale the layers that would overflow fp16.")
    force: bool = option(False, "--force", "Replace an output that netconv could not make again.")

    def __post_init__(self) -> None:
        for own in fields(self):
            value = getattr(self, own.name)
            if own.metadata.get("choices") and value != own.default:
                require_choice(own.name, value, own.metadata["choices"])
        for size in self.batch:
            if not isinstance(size, int) or not 1 <= size <= MAX_BATCH:
                raise OptionError(f"a batch size must be a whole number from 1 to {MAX_BATCH}, not {size!r}")
        if len(set(self.batch)) < len(self.batch):
            raise OptionError("a batch size is named twice")
        self.budget  # noqa: B018 (making the budget checks its limits)
        if self.has_own_budget and not self.verify and not self.scheme.is_chosen_by_budget:
            raise OptionError("only verification can check a budget, so leave out --no-verify")

    @classmethod
    def flags(cls, *names: str) -> list[tuple[list[str], dict[str, Any]]]:
        """The arguments of `click.option` for every flag, or for those of some fields."""
        return [
            ([*own.metadata["flag"].split(), own.name], own.metadata["click"])
            for own in fields(cls)
            if own.metadata and (own.name in names or not names)
        ]

    @property
    def input_files(self) -> list[Path]:
        """The files that options name, such as that of the positions. No output may replace one."""
        values = (getattr(self, own.name) for own in fields(self))
        return [x for value in values for x in getattr(value, "paths", [value]) if isinstance(x, Path)]

    @property
    def budget(self) -> Budget:
        return Budget.of(self.scheme, self.max_kl, self.max_value_error)

    @property
    def has_own_budget(self) -> bool:
        return (self.max_kl, self.max_value_error) != (None, None)

    @property
    def scheme(self) -> Scheme:
        return Scheme.of(self.precision, self.compress)

    # A format's options may override these.

    @property
    def integer_math(self) -> IntegerMath:
        return CPU_MATH

    def with_output(self, output: str | None) -> tuple[Self, str | None]:
        """Lets a flag, such as the trainer's --cfg, change the options and the output."""
        return self, output

    @property
    def storages(self) -> tuple[Storage, ...]:
        """The ways to store a layer that netconv may choose among."""
        return (Storage.INTEGER,) if self.scheme.in_integers else (*PALETTE_BITS, Storage.INT8)

    @property
    def softmaxed(self) -> bool:
        """Whether the model will give win/draw/loss as probabilities."""
        return False

    @property
    def recorded_interface(self) -> str:
        """The metadata names the interface of a model that does not take planes."""
        return ""


@dataclass(frozen=True, kw_only=True)
class MeasuredOptions(Options):
    """Options shared by the formats that support quantization."""

    positions: "Positions | None" = option(
        None,
        "--positions",
        "Calibrate and verify on this PGN, EPD or FEN list. It may be repeated.",
        multiple=True,
        callback=lambda _, __, paths: paths or None,
        type=click.Path(path_type=Path, readable=False),
        metavar="FILE",
    )
    max_kl: float | None = option(
        None,
        "--max-kl",
        "The budget for the mean KL.  "
        f"[default: {Budget.max_kl}; with precision int8, {INTEGER_BUDGET.max_kl}]",
        type=float,
        metavar="X",
    )
    max_value_error: float | None = option(
        None,
        "--max-value-error",
        f"The budget for the mean value error.  [default: {Budget.max_value_error}]",
        type=float,
        metavar="X",
    )
    input_format: int | None = option(
        None,
        "--input-format",
        "The input format, for a model that does not record it.",
        type=int,
        metavar="N",
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.scheme.in_integers and self.compress:
            raise OptionError("precision int8 already stores its layers in bytes; leave out the compression")
        if self.scheme.in_integers and self.via == "keras":
            raise OptionError("a model can be quantized to int8 only on the direct way, not through Keras")
