"""The parts of a net. Every quirk of the file format is settled before one of these exists."""

from dataclasses import dataclass
from enum import Enum

from netconv.model.tensor import Tensor


class Activation(Enum):
    NONE = "linear"
    RELU = "ReLU"
    RELU_SQUARED = "ReLU squared"
    MISH = "Mish"
    SWISH = "swish"
    SELU = "SELU"
    TANH = "tanh"
    SIGMOID = "sigmoid"
    GELU = "GELU"  # the exact one, with erf


@dataclass(frozen=True)
class Dense:
    name: str
    weight: Tensor  # (outputs, inputs)
    bias: Tensor | None  # (outputs,), or (64, outputs) if each square has its own

    @property
    def outputs(self) -> int:
        return self.weight.shape[0]

    @property
    def has_square_bias(self) -> bool:
        return self.bias is not None and len(self.bias.shape) == 2


@dataclass(frozen=True)
class Conv:
    """A convolution that keeps the board 8x8, with its batch norm folded in."""

    name: str
    weight: Tensor  # (outputs, inputs, rows, columns)
    bias: Tensor

    @property
    def outputs(self) -> int:
        return self.weight.shape[0]

    @property
    def kernel_size(self) -> int:
        return self.weight.shape[-1]


@dataclass(frozen=True)
class Norm:
    """A layer norm; or, without `beta`, an RMS norm, which does not subtract the mean."""

    name: str
    gamma: Tensor
    beta: Tensor | None
    epsilon: float
    input_scale: float = 1.0  # other than 1 only after rescaling for fp16


@dataclass(frozen=True)
class SqueezeExcite:
    name: str
    squeeze: Dense
    gate: Dense
    shift: Dense


@dataclass(frozen=True)
class Block:
    name: str
    conv1: Conv
    conv2: Conv
    se: SqueezeExcite | None


@dataclass(frozen=True)
class Tower:
    input: Conv
    blocks: tuple[Block, ...]


@dataclass(frozen=True)
class FeedForward:
    hidden: Dense
    activation: Activation
    output: Dense


@dataclass(frozen=True)
class Smolgen:
    """Makes a 64x64 attention bias for each head from the whole position."""

    name: str
    compress: Dense | None  # without it, the mean of the squares is taken
    dense1: Dense
    norm1: Norm
    dense2: Dense
    norm2: Norm
    activation: Activation
    shared: Dense  # the same object in every encoder


@dataclass(frozen=True)
class Relative:
    """A relative position encoding: for each head, a vector for each offset from a square to another.

    The offset's number is `15 * (other rank - rank + 7) + other file - file + 7`, seen from the query's
    square, or for the keys' table from the key's. That table includes `1 / sqrt(depth)`.
    """

    name: str
    weight: Tensor  # (heads, depth, 225) for queries and keys, and (heads, 225, depth) for values

    @property
    def heads(self) -> int:
        return self.weight.shape[0]


@dataclass(frozen=True)
class Attention:
    name: str
    query: Dense
    key: Dense
    value: Dense
    output: Dense
    heads: int
    smolgen: Smolgen | None
    relative_query: Relative | None = None
    relative_key: Relative | None = None
    relative_value: Relative | None = None


@dataclass(frozen=True)
class Sublayer:
    """`norm(skip_scale * x + branch_scale * branch(x))`"""

    name: str
    branch: Attention | FeedForward
    norm: Norm
    branch_scale: float
    skip_scale: float = 1.0  # other than 1 only after rescaling for fp16


@dataclass(frozen=True)
class Encoder:
    attention: Sublayer
    feed_forward: Sublayer


@dataclass(frozen=True)
class Gates:
    name: str
    multiply: Tensor  # (64, channels)
    add: Tensor  # (64, channels)


@dataclass(frozen=True)
class Transformer:
    preprocess: Dense | None
    embedding: Dense
    embedding_norm: Norm | None
    gates: Gates | None
    embedding_feed_forward: Sublayer | None
    encoders: tuple[Encoder, ...]
    embedding_activation: Activation | None = None  # if it is not the net's own
    final_norm: Norm | None = None


@dataclass(frozen=True)
class PooledValue:
    """Maia-3's value head, which reads the mean of the squares."""

    name: str
    norm: Norm
    hidden: Dense  # followed by ReLU
    output: Dense


@dataclass(frozen=True)
class Readout:
    """A head that embeds each square, flattens the board, and ends in dense layers."""

    name: str
    embedding: Conv | Dense
    hidden: Dense | None
    output: Dense
    final_activation: Activation


@dataclass(frozen=True)
class ConvPolicy:
    hidden: Conv
    output: Conv


@dataclass(frozen=True)
class AttentionPolicy:
    embedding: Dense
    activation: Activation
    encoders: tuple[Encoder, ...]
    query: Dense
    key: Dense
    promotion: Dense  # from a key to what a queen, a rook and a bishop add to a pawn's move


@dataclass(frozen=True)
class PairPolicy:
    """Maia-3's policy head, in which castling is the king's step of two, and knights have a promotion."""

    query: Dense
    key: Dense
    promotion: Dense  # from a key to what a queen, a rook, a bishop and a knight add to a pawn's move


Policy = Readout | ConvPolicy | AttentionPolicy | PairPolicy
