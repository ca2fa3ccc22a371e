"""How a model computes and how it stores its weights. Users know the two as precision and compression."""

from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple


class Arithmetic(StrEnum):
    FP32 = "fp32"
    FP16 = "fp16"
    BF16 = "bf16"
    INT8 = "int8"  # Weights and activations are both bytes.


class Storage(StrEnum):
    LINEAR16 = "linear16"  # An Lc0 net's own encoding, which does not count as compression.
    FP16 = "fp16"
    INT8 = "int8"  # Bytes that are turned into floats before the arithmetic.
    INTEGER = "integer"  # Bytes that int8 arithmetic takes as they are.
    PALETTE8 = "palette8"
    PALETTE6 = "palette6"
    PALETTE4 = "palette4"
    PALETTE2 = "palette2"
    AUTO = "auto"  # Each layer has the storage that netconv chose for it.


PALETTE_BITS = {Storage.PALETTE2: 2, Storage.PALETTE4: 4, Storage.PALETTE6: 6, Storage.PALETTE8: 8}


@dataclass(frozen=True)
class Scheme:
    arithmetic: Arithmetic = Arithmetic.FP32
    storage: Storage | None = None  # None means that the weights are stored as the arithmetic uses them.

    @staticmethod
    def of(precision: str, compression: str | None = None) -> "Scheme":
        """Takes the words of the options and of the metadata."""
        if precision == Storage.LINEAR16:
            return Scheme(storage=Storage.LINEAR16)
        return Scheme(Arithmetic(precision), Storage(compression) if compression else None)

    @property
    def precision(self) -> str:
        return self.storage.value if self.storage is Storage.LINEAR16 else self.arithmetic.value

    @property
    def compression(self) -> str | None:
        return self.storage.value if self.storage and self.storage is not Storage.LINEAR16 else None

    @property
    def in_integers(self) -> bool:
        return self.arithmetic is Arithmetic.INT8

    @property
    def is_quantized(self) -> bool:
        return self.in_integers or self.compression is not None

    @property
    def is_chosen_by_budget(self) -> bool:
        """Whether netconv decides for each layer how far to quantize it."""
        return self.in_integers or self.storage is Storage.AUTO


class IntegerMath(NamedTuple):
    """How a runtime computes in int8."""

    other_layers: Arithmetic  # The layers that stay floats compute in this.
    largest_weight: int
    rounds_dense_results: bool  # A convolution's result is always rounded to bytes.
    evens_results: bool  # The channels of a result may be scaled, so that each uses all 256 levels.
    fewest_products: int  # A layer with fewer products a position would lose accuracy and save no time.


# Without VNNI, x86 adds two products of a byte and a weight in 16 bits, so weights must stay small.
CPU_MATH = IntegerMath(
    Arithmetic.FP32, 2**15 // (2 * 255), rounds_dense_results=False, evens_results=False, fewest_products=0
)
NEURAL_ENGINE_MATH = IntegerMath(
    Arithmetic.FP16, 127, rounds_dense_results=True, evens_results=True, fewest_products=2**16
)
