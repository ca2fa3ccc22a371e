"""Reads the body of a net: its tower, its transformer, or both."""

from dataclasses import dataclass, replace

import numpy as np

from netconv.errors import NetconvError
from netconv.lc0.enums import Settings
from netconv.lc0.fields import Fields
from netconv.model import moves
from netconv.model.contract import PLANES_SHAPE
from netconv.model.forward import PIECE_PLANES
from netconv.model.layers import (
    Activation,
    Attention,
    Block,
    Dense,
    Encoder,
    FeedForward,
    Gates,
    Smolgen,
    SqueezeExcite,
    Sublayer,
    Tower,
    Transformer,
)
from netconv.model.tensor import Tensor

_PLANES = PLANES_SHAPE[0]
_SMOLGEN_EPSILON = 1e-3


def read_tower(weights: Fields) -> Tower:
    first = weights.conv("input_conv", "input", _PLANES, kernel=3)
    blocks = enumerate(weights.children("residual"))
    return Tower(first, tuple(_block(f"block{index}", block, first.outputs) for index, block in blocks))


def _block(name: str, block: Fields, width: int) -> Block:
    conv1 = block.conv(f"{name}_conv1", "conv1", width, kernel=3)
    conv2 = block.conv(f"{name}_conv2", "conv2", conv1.outputs, kernel=3, outputs=width)
    se = _squeeze_excite(f"{name}_se", block.child("se"), width) if block.has("se") else None
    return Block(name, conv1, conv2, se)


def _squeeze_excite(name: str, se: Fields, width: int) -> SqueezeExcite:
    squeeze = se.dense_of(f"{name}_squeeze", "w1", "b1", width, outputs=None)
    weight, bias = se.tensor("w2", 2 * width, squeeze.outputs), se.tensor("b2", 2 * width)
    gate = Dense(f"{name}_gate", weight.rows(0, width), bias.rows(0, width))
    shift = Dense(f"{name}_shift", weight.rows(width, 2 * width), bias.rows(width, 2 * width))
    return SqueezeExcite(name, squeeze, gate, shift)


def read_shared_smolgen(weights: Fields) -> Dense | None:
    if not weights.has("smolgen_w"):
        return None
    return weights.dense_of("smolgen_shared", "smolgen_w", None, weights.rows("smolgen_w", 4096), 4096)


@dataclass(frozen=True)
class EncoderReader:
    """Reads encoders that have the same settings: those of the body, or those of a policy head."""

    settings: Settings
    shared_smolgen: Dense | None
    width: int
    alpha: float
    default_activation: Activation

    def encoders(self, name: str, owner: Fields, field: str, heads_field: str) -> tuple[Encoder, ...]:
        return tuple(
            Encoder(
                self._attention(f"{name}{index}_attention", encoder, owner, heads_field),
                self.feed_forward(f"{name}{index}_ffn", encoder, "ffn", "ln2"),
            )
            for index, encoder in enumerate(owner.children(field))
        )

    def feed_forward(self, name: str, owner: Fields, field: str, norm_stem: str) -> Sublayer:
        ffn = owner.child(field)
        hidden = ffn.dense(f"{name}_hidden", "dense1", self.width)
        output = ffn.dense(f"{name}_output", "dense2", hidden.outputs, self.width)
        branch = FeedForward(hidden, self.settings.ffn_activation or self.default_activation, output)
        return self._sublayer(name, branch, owner, norm_stem)

    def _attention(self, name: str, encoder: Fields, owner: Fields, heads_field: str) -> Sublayer:
        mha = encoder.child("mha")
        for field in ("rpe_q", "rpe_k", "rpe_v"):
            if mha.has(field):
                raise NetconvError(
                    f"uses relative position encodings ({mha.path}.{field}), "
                    "which neither netconv nor Lc0 supports"
                )
        query = mha.dense(f"{name}_query", "q", self.width)
        key = mha.dense(f"{name}_key", "k", self.width, query.outputs)
        value = mha.dense(f"{name}_value", "v", self.width)
        output = mha.dense(f"{name}_output", "dense", value.outputs, self.width)
        heads = getattr(owner.message, heads_field)
        for layer in (query, value):
            if heads == 0 or layer.outputs % heads:
                raise NetconvError(
                    f"{heads} attention heads ({owner.path}.{heads_field}) do not divide "
                    f"the {layer.outputs} outputs of {layer.weight.name}"
                )
        smolgen = None
        if mha.has("smolgen"):
            smolgen = self._smolgen(name.replace("attention", "smolgen"), mha.child("smolgen"), heads)
        branch = Attention(name, query, key, value, output, heads, smolgen)
        return self._sublayer(name, branch, encoder, "ln1")

    def _smolgen(self, name: str, smolgen: Fields, heads: int) -> Smolgen:
        shared = self.shared_smolgen
        if shared is None:
            raise NetconvError(f"weights.smolgen_w is missing, and {smolgen.path} needs it")
        compress = smolgen.dense_of(f"{name}_compress", "compress", None, self.width, outputs=None)
        dense1 = smolgen.dense(f"{name}_dense1", "dense1", 64 * compress.outputs)
        norm1 = smolgen.norm(f"{name}_norm1", "ln1", dense1.outputs, _SMOLGEN_EPSILON)
        dense2 = smolgen.dense(f"{name}_dense2", "dense2", dense1.outputs, heads * shared.weight.shape[1])
        norm2 = smolgen.norm(f"{name}_norm2", "ln2", dense2.outputs, _SMOLGEN_EPSILON)
        activation = self.settings.smolgen_activation or self.settings.activation
        return Smolgen(name, compress, dense1, norm1, dense2, norm2, activation, shared)

    def _sublayer(self, name: str, branch: Attention | FeedForward, owner: Fields, stem: str) -> Sublayer:
        norm = owner.norm(f"{name}_norm", stem, self.width, self.settings.epsilon)
        return Sublayer(name, branch, norm, self.alpha)


def read_transformer(
    weights: Fields, settings: Settings, tower: Tower | None, shared_smolgen: Dense | None
) -> Transformer:
    preprocess = None
    if tower:
        embedding = weights.dense("embedding", "ip_emb", tower.input.outputs)
    elif settings.has_dense_embedding:
        run = weights.rows("ip_emb_preproc_b", 64)
        preprocess = weights.dense("embedding_preprocess", "ip_emb_preproc", 64 * PIECE_PLANES)
        embedding = weights.dense("embedding", "ip_emb", _PLANES + run)
    else:
        embedding = _fold_reach_map(weights.dense("embedding", "ip_emb", _PLANES + 64))

    width = embedding.outputs
    alpha = (2 * len(weights.message.encoder)) ** -0.25
    reader = EncoderReader(settings, shared_smolgen, width, alpha, settings.activation)
    norm = feed_forward = None
    if settings.has_dense_embedding:
        norm = weights.norm("embedding_norm", "ip_emb_ln", width, settings.epsilon)
        feed_forward = reader.feed_forward("embedding_ffn", weights, "ip_emb_ffn", "ip_emb_ffn_ln")
    encoders = reader.encoders("encoder", weights, "encoder", "headcount")
    return Transformer(preprocess, embedding, norm, _gates(weights, width), feed_forward, encoders)


def _fold_reach_map(layer: Dense) -> Dense:
    """The fixed map is the same in every position, so its share of the layer is a bias for each square.

    No format then has to repeat a constant along a batch of unknown size.
    """
    assert layer.bias
    bias = layer.bias.array()
    return replace(
        layer,
        weight=layer.weight.map(lambda weight: weight[:, :_PLANES], (layer.outputs, _PLANES)),
        # einsum sums in one order on every machine; BLAS does not, and the bytes must be reproducible.
        bias=layer.weight.map(
            lambda weight: np.einsum("sm,om->so", moves.reach_map(), weight[:, _PLANES:], dtype=float) + bias,
            (64, layer.outputs),
        ),
    )


def _gates(weights: Fields, width: int) -> Gates | None:
    def gate(field: str, neutral: float) -> Tensor:
        if weights.has(field):
            return weights.tensor(field, width, 64).map(np.transpose, (64, width))
        return Tensor.of(field, np.full((64, width), neutral, np.float32))

    if not weights.has("ip_mult_gate") and not weights.has("ip_add_gate"):
        return None
    return Gates("embedding_gates", gate("ip_mult_gate", 1), gate("ip_add_gate", 0))
