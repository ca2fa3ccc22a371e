"""The options of `netconv onnx` and `netconv wrap`."""

from dataclasses import dataclass
from typing import Literal, get_args

import click

from netconv.errors import OptionError, require_choice
from netconv.formats.options import (
    Options,
    Via,
    batch_flag,
    budget_flags,
    choice_flag,
    compress_flag,
    input_format_flag,
    require_batch_sizes,
    via_flag,
)

InterfaceName = Literal["netconv", "lc0"]
OnnxCompression = Literal["int8", "auto"]

OPSETS, DEFAULT_OPSET = range(13, 22), 17


@dataclass(frozen=True, kw_only=True)
class OnnxOptions(Options):
    PRECISIONS = ("fp32", "fp16", "int8")

    batches: tuple[int, ...] = ()  # none: any batch will do
    opset: int = DEFAULT_OPSET
    interface: InterfaceName = "netconv"
    via: Via = "direct"
    compress: OnnxCompression | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        require_choice("opset", self.opset, OPSETS)
        require_choice("interface", self.interface, get_args(InterfaceName))
        require_choice("via", self.via, get_args(Via))
        require_batch_sizes(self.batches)
        if len(self.batches) > 1:
            raise OptionError("an ONNX model has one batch size; leave the batch out to keep it free")
        if self.compress is not None:
            require_choice("compress", self.compress, get_args(OnnxCompression))
            if self.precision == "int8":
                raise OptionError(
                    "precision int8 already stores its layers in bytes; leave out the compression"
                )
        if self.via_keras and (self.compress or self.precision == "int8"):
            raise OptionError("an ONNX model can be quantized only on the direct way, not through Keras")

    @property
    def compression(self) -> str | None:
        return self.compress

    @property
    def packings(self) -> tuple[str, ...]:
        return (*super().packings, *(["fp16"] if self.precision == "fp32" else []))

    @property
    def softmaxed(self) -> bool:
        return self.interface == "lc0"

    @property
    def via_keras(self) -> bool:
        return self.via == "keras"


@dataclass(frozen=True, kw_only=True)
class WrapOptions(Options):
    PRECISIONS = OnnxOptions.PRECISIONS

    @property
    def softmaxed(self) -> bool:
        return True

    @property
    def of_model(self) -> OnnxOptions:
        """The options of the model inside, which always has the engine's interface."""
        return OnnxOptions(precision=self.precision, interface="lc0")


def onnx_flags() -> list[click.Option]:
    return [
        batch_flag("N", "A fixed batch size.  [default: any]"),
        click.Option(
            ["--opset"],
            type=click.IntRange(OPSETS[0], OPSETS[-1]),
            default=DEFAULT_OPSET,
            show_default=True,
            metavar="N",
            help="The ONNX operator set.",
        ),
        choice_flag(
            "--interface",
            get_args(InterfaceName),
            "lc0: the names and the softmaxed WDL of `lc0 leela2onnx`.",
        ),
        compress_flag(get_args(OnnxCompression)),
        *budget_flags(),
        via_flag(),
        input_format_flag(),
    ]
