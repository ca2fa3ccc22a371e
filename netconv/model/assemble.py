"""Puts a net together from its layers, which an Lc0 file and a Keras model both give by netconv's names."""

from abc import ABC, abstractmethod
from functools import cached_property

from netconv.model.contract import PLANES_SHAPE, POLICY_SIZE
from netconv.model.forward import PIECE_PLANES
from netconv.model.layers import (
    Activation,
    Attention,
    AttentionPolicy,
    Block,
    Conv,
    ConvPolicy,
    Dense,
    Encoder,
    FeedForward,
    Gates,
    Norm,
    Policy,
    PooledValue,
    Readout,
    Relative,
    Smolgen,
    SqueezeExcite,
    Sublayer,
    Tower,
    Transformer,
)
from netconv.model.moves import CONVOLUTION_CHANNELS

# These are the fields of a `Net`, from its tower on.
Parts = tuple[Tower | None, Transformer | None, Policy, Readout | PooledValue, Readout | None]


class Assembler(ABC):
    """A reader supplies single layers. It raises an error if one lacks the sizes that it is asked for."""

    @abstractmethod
    def has(self, name: str) -> bool: ...

    @abstractmethod
    def numbered(self, stem: str) -> list[str]:
        """Lists the blocks or the encoders, such as block0 and block1."""

    @abstractmethod
    def conv(self, name: str, inputs: int, kernel: int, outputs: int | None = None) -> Conv: ...

    @abstractmethod
    def dense(self, name: str, inputs: int, outputs: int | None = None) -> Dense: ...

    @abstractmethod
    def norm(self, name: str, width: int) -> Norm: ...

    @abstractmethod
    def gates(self, name: str, width: int) -> Gates | None: ...

    @abstractmethod
    def relative(self, name: str, heads: int, depth: int) -> Relative | None: ...

    @abstractmethod
    def heads(self, attention: str, *projections: Dense) -> int: ...

    @abstractmethod
    def activation_after(self, name: str) -> Activation: ...

    def scale(self, name: str, usual: float) -> float:
        """Only a model that was rescaled for fp16 has another factor than the usual one."""
        return usual

    def parts(self, has_wdl: bool, has_moves_left: bool) -> Parts:
        tower = transformer = None
        width = PLANES_SHAPE[0]
        if self.has("input_conv"):
            first = self.conv("input_conv", width, kernel=3)
            width = first.outputs
            tower = Tower(first, tuple(self.block(name, width) for name in self.numbered("block")))
        if self.has("embedding") or not tower:
            transformer = self.transformer(width)
            width = transformer.embedding.outputs

        def readout(name: str, outputs: int, final: Activation) -> Readout:
            first = f"{name}_embedding"
            embedding = self.dense(first, width) if transformer else self.conv(first, width, kernel=1)
            hidden = self.dense(f"{name}_hidden", 64 * embedding.outputs)
            output = self.dense(f"{name}_output", hidden.outputs, outputs)
            return Readout(name, embedding, hidden, output, final)

        policy = self.attention_policy(width) if transformer or self.has("policy_key") else self.policy(width)
        value = readout("value", 3, Activation.NONE) if has_wdl else readout("value", 1, Activation.TANH)
        moves_left = readout("moves_left", 1, Activation.RELU) if has_moves_left else None
        return tower, transformer, policy, value, moves_left

    def block(self, name: str, width: int) -> Block:
        conv1 = self.conv(f"{name}_conv1", width, kernel=3)
        conv2 = self.conv(f"{name}_conv2", conv1.outputs, kernel=3, outputs=width)
        if not self.has(f"{name}_se"):
            return Block(name, conv1, conv2, None)
        squeeze = self.dense(f"{name}_se_squeeze", width)
        gate, shift = (self.dense(f"{name}_se_{role}", squeeze.outputs, width) for role in ("gate", "shift"))
        return Block(name, conv1, conv2, SqueezeExcite(f"{name}_se", squeeze, gate, shift))

    def transformer(self, inputs: int) -> Transformer:
        preprocess = norm = feed_forward = None
        if self.has("embedding_preprocess"):
            preprocess = self.dense("embedding_preprocess", 64 * PIECE_PLANES)
            inputs += preprocess.outputs // 64
        embedding = self.dense("embedding", inputs)
        width, alpha = embedding.outputs, (2 * len(self.numbered("encoder"))) ** -0.25
        if preprocess or self.has("embedding_norm"):
            norm = self.norm("embedding_norm", width)
            feed_forward = self.feed_forward("embedding_ffn", width, alpha)
        encoders, gates = self.encoders("encoder", width, alpha), self.gates("embedding_gates", width)
        return Transformer(preprocess, embedding, norm, gates, feed_forward, encoders)

    def encoders(self, stem: str, width: int, alpha: float = 1.0) -> tuple[Encoder, ...]:
        return tuple(
            Encoder(self.attention(name, width, alpha), self.feed_forward(f"{name}_ffn", width, alpha))
            for name in self.numbered(stem)
        )

    def feed_forward(self, name: str, width: int, alpha: float) -> Sublayer:
        hidden = self.dense(f"{name}_hidden", width)
        output = self.dense(f"{name}_output", hidden.outputs, width)
        return self.sublayer(name, FeedForward(hidden, self.activation_after(hidden.name), output), alpha)

    def attention(self, encoder: str, width: int, alpha: float) -> Sublayer:
        name = f"{encoder}_attention"
        query = self.dense(f"{name}_query", width)
        key, value = self.dense(f"{name}_key", width, query.outputs), self.dense(f"{name}_value", width)
        output = self.dense(f"{name}_output", value.outputs, width)
        heads = self.heads(name, query, value)
        smolgen = self.smolgen(f"{encoder}_smolgen", width, heads) if self.has(f"{encoder}_smolgen") else None
        tables = (self.relative(f"{x.name}_relative", heads, x.outputs // heads) for x in (query, key, value))
        return self.sublayer(name, Attention(name, query, key, value, output, heads, smolgen, *tables), alpha)

    def sublayer(self, name: str, branch: Attention | FeedForward, alpha: float) -> Sublayer:
        scales = self.scale(f"{name}_branch", alpha), self.scale(f"{name}_skip", 1.0)
        return Sublayer(name, branch, self.norm(f"{name}_norm", branch.output.outputs), *scales)

    def smolgen(self, name: str, width: int, heads: int) -> Smolgen:
        shared = self.shared_smolgen
        compress = None if self.has(f"{name}_mean") else self.dense(f"{name}_compress", width)
        dense1 = self.dense(f"{name}_dense1", 64 * compress.outputs if compress else width)
        dense2 = self.dense(f"{name}_dense2", dense1.outputs, heads * shared.weight.shape[1])
        norm1, norm2 = self.norm(f"{name}_norm1", dense1.outputs), self.norm(f"{name}_norm2", dense2.outputs)
        activation = self.activation_after(dense1.name)
        return Smolgen(name, compress, dense1, norm1, dense2, norm2, activation, shared)

    @cached_property
    def shared_smolgen(self) -> Dense:
        return self.dense("smolgen_shared", inputs=0, outputs=64 * 64)  # The reader finds its inputs.

    def policy(self, width: int) -> Policy:
        if self.has("policy_hidden"):
            hidden = self.conv("policy_hidden", width, kernel=3)
            return ConvPolicy(hidden, self.conv("policy_output", hidden.outputs, 3, CONVOLUTION_CHANNELS))
        embedding = self.conv("policy_embedding", width, kernel=1)
        output = self.dense("policy_output", 64 * embedding.outputs, POLICY_SIZE)
        return Readout("policy", embedding, None, output, Activation.NONE)

    def attention_policy(self, inputs: int) -> AttentionPolicy:
        embedding = self.dense("policy_embedding", inputs)
        encoders = self.encoders("policy_encoder", embedding.outputs)
        query = self.dense("policy_query", embedding.outputs)
        key = self.dense("policy_key", embedding.outputs, query.outputs)
        activation = self.activation_after(embedding.name)
        promotion = self.dense("policy_promotion", key.outputs, 3)
        return AttentionPolicy(embedding, activation, encoders, query, key, promotion)
