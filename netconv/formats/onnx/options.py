"""The options of `netconv onnx` and `netconv wrap`."""

from dataclasses import dataclass
from typing import Literal, get_args

import click

from netconv.errors import OptionError
from netconv.formats.options import (
    MeasuredOptions,
    Via,
    batch_option,
    compress_option,
    option,
    precision_option,
    via_option,
)
from netconv.model.scheme import Arithmetic, Storage

PlanesInterfaceName = Literal["netconv", "lc0"]
InterfaceName = Literal[PlanesInterfaceName, "fen", "maia3"]
OnnxPrecision = Literal["fp32", "fp16", "int8"]
OnnxCompression = Literal["fp16", "int8", "auto"]

OPSETS, DEFAULT_OPSET = range(13, 22), 17
_WHY_NO_WINOGRAD = {
    "fp16": "its transforms magnify the rounding errors of fp16",
    "int8": "its transformed numbers do not fit in bytes",
}


@dataclass(frozen=True, kw_only=True)
class GraphOptions(MeasuredOptions):
    """The options that an ONNX model has both by itself and inside a net."""

    precision: str = precision_option(*get_args(OnnxPrecision))
    # None lets netconv decide for each net.
    winograd: bool | None = option(
        False, "--winograd", "Make a residual tower faster on a CPU, in batches or in WebAssembly."
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.winograd and self.precision in _WHY_NO_WINOGRAD:
            raise OptionError(f"--winograd needs precision fp32, since {_WHY_NO_WINOGRAD[self.precision]}")


@dataclass(frozen=True, kw_only=True)
class OnnxOptions(GraphOptions):
    batch: tuple[int, ...] = batch_option("N", "A fixed batch size.  [default: any]")
    compress: str | None = compress_option(get_args(OnnxCompression))
    via: Via = via_option()
    opset: int = option(
        DEFAULT_OPSET,
        "--opset",
        "The ONNX operator set.",
        OPSETS,
        type=click.IntRange(OPSETS[0], OPSETS[-1]),
        metavar="N",
    )
    interface: InterfaceName = option(
        "netconv",
        "--interface",
        "fen: FENs and moves as text, for apps in any language. maia3: the tensors of Maia's website. "
        "lc0: those of `lc0 leela2onnx`.",
        get_args(InterfaceName),
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if len(self.batch) > 1:
            raise OptionError("an ONNX model has one batch size; leave the batch out to keep it free")
        if self.batch and self.interface == "fen":
            raise OptionError("the fen interface takes one position at a time, so leave out the batch")
        if self.via == "keras" and self.scheme.is_quantized:
            raise OptionError("an ONNX model can be quantized only on the direct way, not through Keras")
        if self.compress == self.precision:
            raise OptionError(
                f"precision {self.precision} already stores its layers so; leave out the compression"
            )

    @property
    def storages(self) -> tuple[Storage, ...]:
        return (*super().storages, *([Storage.FP16] if self.scheme.arithmetic is Arithmetic.FP32 else []))

    @property
    def softmaxed(self) -> bool:
        return self.interface in ("lc0", "fen")

    @property
    def recorded_interface(self) -> str:
        return "" if self.interface in get_args(PlanesInterfaceName) else self.interface


@dataclass(frozen=True, kw_only=True)
class WrapOptions(GraphOptions):
    @property
    def softmaxed(self) -> bool:
        return True
