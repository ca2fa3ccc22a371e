"""The kinds of output and their options. The command line reads its choices from here."""

import re
from dataclasses import dataclass

from netconv.errors import OptionError, require_choice

# The first of each is the default.
PRECISIONS = {
    "coreml": ("fp16", "fp32"),
    "onnx": ("fp32", "fp16"),
    "wrapped": ("fp32", "fp16"),
    "savedmodel": ("fp32", "fp16", "bf16"),
    "keras": ("fp32", "fp16", "bf16"),
}
WAYS = ("direct", "keras")
INTERFACE_NAMES = ("netconv", "lc0")
COMPRESSIONS = ("int8", "palette8", "palette6", "palette4")
OPSETS, DEFAULT_OPSET = range(13, 22), 17
MAX_BATCH = 16384
MAX_ENUMERATED_BATCHES = 128  # Core ML's own limit

SUFFIXES = {
    "coreml": ".mlpackage",
    "onnx": ".onnx",
    "wrapped": ".onnx.pb.gz",
    "savedmodel": ".savedmodel",
    "keras": ".keras",
}
TITLES = {
    "coreml": "Core ML package",
    "onnx": "ONNX model",
    "wrapped": "net that wraps ONNX",
    "savedmodel": "SavedModel",
    "keras": "Keras model",
}


@dataclass(frozen=True)
class Options:
    kind: str
    precision: str
    batches: tuple[int, ...] = ()  # none: 1 for Core ML, and free for the others
    compress: str | None = None
    target: str | None = None
    opset: int = DEFAULT_OPSET
    interface: str = INTERFACE_NAMES[0]
    via: str = WAYS[0]
    policy_head: str | None = None
    value_head: str | None = None
    input_format: int | None = None
    verify: bool = True
    rescale: bool = True

    def __post_init__(self) -> None:
        require_choice("precision", self.precision, PRECISIONS[self.kind])
        require_choice("opset", self.opset, OPSETS)
        require_choice("interface", self.interface, INTERFACE_NAMES)
        require_choice("via", self.via, WAYS)
        self._check_batches()
        if self.target is not None and not re.fullmatch(r"(ios|macos)\d+", str(self.target)):
            raise OptionError(f"target must name a system, such as ios17 or macos14, not {self.target!r}")
        if self.compress is not None:
            require_choice("compress", self.compress, COMPRESSIONS)
            if self.compress != "int8" and self.precision != "fp16":
                raise OptionError(f"{self.compress} needs fp16; with fp32 only int8 compression works")

    @property
    def needs_rescaling(self) -> bool:
        return self.precision == "fp16" and self.rescale

    @property
    def tensor_names(self) -> str:
        """The interface that the output has: a wrapped model always has the engine's."""
        return "lc0" if self.kind == "wrapped" else self.interface

    def _check_batches(self) -> None:
        for batch in self.batches:
            if not isinstance(batch, int) or not 1 <= batch <= MAX_BATCH:
                raise OptionError(f"a batch size must be a whole number from 1 to {MAX_BATCH}, not {batch!r}")
        if len(set(self.batches)) < len(self.batches):
            raise OptionError("a batch size is named twice")
        if self.kind != "coreml" and len(self.batches) > 1:
            raise OptionError("an ONNX model has one batch size; leave the batch out to keep it free")
        if len(self.batches) > MAX_ENUMERATED_BATCHES:
            raise OptionError(f"Core ML takes a list of at most {MAX_ENUMERATED_BATCHES} batch sizes")
