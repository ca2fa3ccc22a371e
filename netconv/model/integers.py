"""How the runtimes differ where they compute in 8 bits, which users know as the precision int8."""

from typing import NamedTuple


class IntegerMath(NamedTuple):
    other_layers: str  # the precision of all that does not compute in integers
    largest_weight: int
    # Whether a dense layer's result is rounded to bytes, as a convolution's always is.
    rounds_dense_results: bool
    evens_results: bool  # whether the channels of a result may be scaled, so that each fills the 256 levels
    fewest_products: int  # for one position; rounding a smaller layer would cost accuracy and save no time


# Without VNNI, x86 adds two products of a byte and a weight in 16 bits, so weights must stay small.
CPU_MATH = IntegerMath(
    "fp32", 2**15 // (2 * 255), rounds_dense_results=False, evens_results=False, fewest_products=0
)
NEURAL_ENGINE_MATH = IntegerMath(
    "fp16", 127, rounds_dense_results=True, evens_results=True, fewest_products=2**16
)
