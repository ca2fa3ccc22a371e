"""Reads the body of a net: its tower, its transformer, or both."""

from dataclasses import replace

import numpy as np

from netconv.lc0.encoders import EncoderReader, Omissions
from netconv.lc0.enums import Settings
from netconv.lc0.fields import Fields
from netconv.model import moves
from netconv.model.contract import PLANES_SHAPE
from netconv.model.forward import PIECE_PLANES
from netconv.model.layers import (
    Block,
    Dense,
    Gates,
    SqueezeExcite,
    Tower,
    Transformer,
)
from netconv.model.tensor import Tensor

_PLANES = PLANES_SHAPE[0]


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
    elif settings.has_planes_alone:
        embedding = weights.dense("embedding", "ip_emb", _PLANES)
    else:
        embedding = _fold_reach_map(weights.dense("embedding", "ip_emb", _PLANES + 64))

    width = embedding.outputs
    alpha = (2 * len(weights.message.encoder)) ** -0.25
    reader = EncoderReader(
        settings, shared_smolgen, width, alpha, settings.activation, Omissions.of_body(weights)
    )
    norm = feed_forward = None
    if settings.has_dense_embedding:
        norm = reader.norm("embedding_norm", weights, "ip_emb_ln")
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
