"""The operations that the forward pass needs. NumPy and each format implement them.

A value is a *board* (channels on 8x8), *tokens* (channels on 64 squares) or a *vector*, once for each
position of the batch. How these are laid out is up to each implementation.
"""

from collections.abc import Sequence
from typing import Protocol, TypeVar

from netconv.model.layers import Activation, Attention, Conv, Dense, Gates, Norm, Relative
from netconv.model.tensor import Array

T = TypeVar("T")


class Ops(Protocol[T]):
    def conv(self, board: T, layer: Conv) -> T: ...

    def dense(self, x: T, layer: Dense) -> T:
        """Acts on a vector, or on each token."""

    def layer_norm(self, x: T, layer: Norm) -> T:
        """Normalizes the channels of a vector or of each token."""

    def rms_norm(self, tokens: T, layer: Norm) -> T: ...

    def activate(self, x: T, activation: Activation, name: str) -> T:
        """The activation is never `Activation.NONE`."""

    def add(self, x: T, y: T, name: str) -> T: ...

    def multiply(self, x: T, y: T, name: str) -> T: ...

    def scale(self, x: T, factor: float, name: str) -> T: ...

    def board_mean(self, board: T, name: str) -> T:
        """Gives a vector of each channel's mean."""

    def token_mean(self, tokens: T, name: str) -> T: ...

    def excite(self, board: T, gate: T, shift: T, name: str) -> T:
        """Computes `board * gate + shift`, in which the last two are vectors."""

    def flatten_board(self, board: T, name: str) -> T:
        """Gives a vector, channel after channel."""

    def to_tokens(self, board: T, name: str) -> T: ...

    def flatten_tokens(self, tokens: T, name: str) -> T:
        """Gives a vector, square after square."""

    def first_channels(self, tokens: T, count: int, name: str) -> T: ...

    def append_runs(self, tokens: T, vector: T, name: str) -> T:
        """Cuts the vector into 64 runs, and gives each token one as further channels."""

    def gate(self, tokens: T, layer: Gates) -> T: ...

    def attention_bias(self, vector: T, heads: int, layer: Dense, name: str) -> T:
        """Cuts the vector into a run for each head, from which `layer` makes 64x64 (query, key) numbers."""

    def relative_bias(self, tokens: T, layer: Relative, is_key: bool) -> T:
        """Multiplies each query or key with the table, into 64x64 (query, key) numbers for each head."""

    def attention(self, query: T, key: T, value: T, bias: T | None, layer: Attention) -> T:
        """Computes `softmax(query · key + bias) · (value + relative)` for each head, from a scaled query."""

    def move_scores(self, query: T, key: T, promotion: T, name: str) -> T:
        """Gives 64x64 products (from, to), and then 8x8 promotions for each piece (from file, to file).

        A promotion is the product of a square on rank 7 and one on rank 8, plus the latter's `promotion`.
        """

    def take_runs(self, vector: T, runs: Sequence[range], name: str) -> T:
        """Takes evenly spaced numbers. Unlike `pick`, slices can do this on the Neural Engine."""

    def join(self, first: T, second: T, name: str) -> T:
        """Puts one vector after the other."""

    def pick(self, vector: T, indices: Array, name: str) -> T: ...
