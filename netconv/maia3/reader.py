"""Reads a checkpoint of Maia-3 into a `Net`, or says why not. Every size comes from the tensors' shapes."""

import re
import zipfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np

from netconv.errors import NetconvError, about, warn
from netconv.maia3.archive import is_from_pytorch
from netconv.maia3.checkpoint import Checkpoint
from netconv.maia3.safetensors_file import SafetensorsFile, is_safetensors
from netconv.maia3.settings import recorded_activation, require_followed
from netconv.maia3.unsupported import BOARDS, PIECES, listed, require_published_input, require_published_kind
from netconv.maia3.weights import Weights, lazy
from netconv.model.contract import MAIA3, PLANES_SHAPE, RATING_PLANES
from netconv.model.describe import encoder_parts
from netconv.model.layers import (
    Activation,
    Attention,
    Dense,
    Encoder,
    FeedForward,
    PairPolicy,
    PooledValue,
    Smolgen,
    Sublayer,
    Transformer,
)
from netconv.model.net import Net, NetFile
from netconv.model.tensor import Array, Tensor
from netconv.support.digest import file_sha256

POLICY_HEAD, VALUE_HEAD = "vanilla", "winner"  # Lc0's names for a net's only heads
_PLANES, _PLANES_PER_SLOT = PLANES_SHAPE[0], 13
_SHARED = "gab_shared_weight"


def is_checkpoint(path: Path) -> bool:
    """Whether PyTorch or safetensors wrote this file, whatever model it holds."""
    try:
        return path.is_file() and (is_safetensors(path) or is_from_pytorch(path))
    except (OSError, zipfile.BadZipFile, ValueError, NotImplementedError):
        return False  # Whoever opens the file will say why that fails.


def read_maia3(path: Path, policy_head: str | None = None, value_head: str | None = None) -> Net:
    with about(path), ThreadPoolExecutor(1) as background:
        checkpoint = SafetensorsFile(path) if is_safetensors(path) else Checkpoint(path)
        weights = Weights(checkpoint)
        require_published_kind(weights.names)
        for kind, name, only in (("policy", policy_head, POLICY_HEAD), ("value", value_head, VALUE_HEAD)):
            if name not in (None, only):
                raise NetconvError(f"has no {kind} head {name!r}; its {kind} heads are: {only}")
        digest = background.submit(file_sha256, path)
        activation = recorded_activation(checkpoint.sections)
        body = _transformer(weights, activation)
        width = body.embedding.outputs
        policy, value = _policy(weights, width), _value(weights, width)
        if "fc_ponder.weight" in weights.names:  # the head of thinking time is counted, and not converted
            hidden = weights.dense("", "fc_ponder_hid", width)
            weights.dense("", "fc_ponder", hidden.outputs)
        copies = _copies_of_shared(weights)
        if unknown := [name for name in weights.unused() if name.startswith("transformer.")]:
            raise NetconvError(f"its encoders have tensors that netconv does not know: {listed(unknown)}")
        require_followed(checkpoint.sections, _sizes(weights, body, policy))
        weights.require_finite()
        _require_one_shared(weights, copies)
        parameters = weights.parameters(copies)
        file = NetFile(path, digest.result(), "", None, {}, parameters, (POLICY_HEAD,), (VALUE_HEAD,))
    if unused := weights.unused():
        warn(f"{path}: ignoring {listed(unused)}, as Maia-3's own engine does")
    return Net(file, MAIA3, POLICY_HEAD, VALUE_HEAD, activation, None, body, policy, value, None)


def _sizes(weights: Weights, body: Transformer, policy: PairPolicy) -> dict[str, int]:
    """The net's sizes, under the names of the settings that decide them."""
    attention, feed_forward = encoder_parts(body.encoders[0])
    smolgen = attention.smolgen
    assert smolgen
    return {
        "dim_emb": weights.view("elo_embedding_low.weight", 1, None).size,
        "dim_vit": body.embedding.outputs,
        "num_blocks": len(body.encoders),
        "num_heads": attention.heads,
        "mlp_ratio": feed_forward.hidden.outputs,
        "head_hid_dim": policy.query.outputs,
        "gab_gen_size": smolgen.dense2.outputs // attention.heads,
        "gab_per_square_dim": smolgen.compress.outputs if smolgen.compress else 0,
        "gab_intermediate_dim": smolgen.dense1.outputs,
    }


def _transformer(weights: Weights, activation: Activation) -> Transformer:
    embedding = _embedding(weights)
    width = embedding.outputs
    shared = Dense("smolgen_shared", weights.tensor(_SHARED, 64 * 64, None), None)
    numbers = {found[1] for name in weights.names if (found := re.match(r"transformer\.layers\.(\d+)", name))}
    encoders = tuple(
        _encoder(weights, index, width, shared, activation) for index in range(max(len(numbers), 1))
    )
    final_norm = weights.layer_norm("final_norm", "transformer.norm", width)
    return Transformer(None, embedding, None, None, None, encoders, Activation.NONE, final_norm)


def _embedding(weights: Weights) -> Dense:
    """The first layer, made to read the 112 planes.

    A rating's embedding is `high + r * (low - high)`, so it folds into a bias and a plane of r.
    """
    low = weights.tensor("elo_embedding_low.weight", 1, None)
    high = weights.tensor("elo_embedding_high.weight", *low.shape)
    projection = weights.tensor("token_projection.weight", None, None)
    width, inputs = projection.shape
    bias = weights.tensor("token_projection.bias", width)
    require_published_input(inputs - 2 * low.size)

    def of_ratings(matrix: Array) -> Array:
        return matrix[:, BOARDS * PIECES :].reshape(width, 2, low.size).astype(np.float64)

    def of_planes(matrix: Array) -> Array:
        folded = np.zeros((width, _PLANES))
        oldest_first = matrix[:, : BOARDS * PIECES].reshape(width, BOARDS, PIECES)
        for slot in range(BOARDS):
            folded[:, slot * _PLANES_PER_SLOT :][:, :PIECES] = oldest_first[:, -1 - slot]
        folded[:, RATING_PLANES] = of_ratings(matrix) @ (low.array(np.float64) - high.array())[0]
        return folded

    return Dense(
        "embedding",
        projection.map(of_planes, (width, _PLANES)),
        bias.map(lambda values: values + of_ratings(projection.array()).sum(axis=1) @ high.array()[0]),
    )


def _encoder(weights: Weights, index: int, width: int, shared: Dense, activation: Activation) -> Encoder:
    name, stem = f"encoder{index}", f"transformer.layers.{index}"
    smolgen = _smolgen(weights, f"{name}_smolgen", f"{stem}.self_attn", width, shared)
    heads, rest = divmod(smolgen.dense2.outputs, shared.weight.shape[1])
    if rest or width % heads:
        raise NetconvError(f"the outputs of {stem}.self_attn.sm3 give no number of heads that fits the width")
    attention = _attention(weights, f"{name}_attention", f"{stem}.self_attn.mha", width, heads, smolgen)
    hidden = weights.dense(f"{name}_ffn_hidden", f"{stem}.linear1", width)
    output = weights.dense(f"{name}_ffn_output", f"{stem}.linear2", hidden.outputs, width)

    def sublayer(name: str, branch: Attention | FeedForward, norm: str) -> Sublayer:
        return Sublayer(name, branch, weights.rms_norm(f"{name}_norm", f"{stem}.{norm}", width), 1.0)

    return Encoder(
        sublayer(attention.name, attention, "norm1"),
        sublayer(f"{name}_ffn", FeedForward(hidden, activation, output), "norm2"),
    )


def _attention(weights: Weights, name: str, stem: str, width: int, heads: int, smolgen: Smolgen) -> Attention:
    stacked = weights.view(f"{stem}.in_proj_weight", 3 * width, width)

    def third(index: int, role: str) -> Dense:
        rows = stacked.rows(index * width, (index + 1) * width)
        return Dense(f"{name}_{role}", lazy(f"{stem}.in_proj_weight.{role}", rows), None)

    output = weights.dense(f"{name}_output", f"{stem}.out_proj", width, width, bias=False)
    return Attention(name, third(0, "query"), third(1, "key"), third(2, "value"), output, heads, smolgen)


def _smolgen(weights: Weights, name: str, stem: str, width: int, shared: Dense) -> Smolgen:
    compress = None
    if f"{stem}.sm1.weight" in weights.names:
        compress = weights.dense(f"{name}_compress", f"{stem}.sm1", width)
    dense1 = weights.dense(f"{name}_dense1", f"{stem}.sm2", 64 * compress.outputs if compress else width)
    norm1 = weights.layer_norm(f"{name}_norm1", f"{stem}.ln1", dense1.outputs)
    dense2 = weights.dense(f"{name}_dense2", f"{stem}.sm3", dense1.outputs)
    norm2 = weights.layer_norm(f"{name}_norm2", f"{stem}.ln2", dense2.outputs)
    # The recorded activation is only that of the feed-forward layers.
    return Smolgen(name, compress, dense1, norm1, dense2, norm2, Activation.GELU, shared)


def _copies_of_shared(weights: Weights) -> dict[str, Tensor]:
    """PyTorch lists the shared matrix again under each encoder."""
    shape = weights.view(_SHARED, None, None).shape
    pattern = re.compile(r"transformer\.layers\.\d+\.self_attn\.gab_weight")
    return {name: weights.tensor(name, *shape) for name in filter(pattern.fullmatch, weights.names)}


def _require_one_shared(weights: Weights, copies: dict[str, Tensor]) -> None:
    shared = weights.tensor(_SHARED, None, None).array()
    for name, copy in copies.items():
        if not np.array_equal(copy.array(), shared):
            raise NetconvError(f"{name} differs from {_SHARED}, though Maia-3 has one matrix for both")


def _policy(weights: Weights, width: int) -> PairPolicy:
    query = weights.dense("policy_query", "proj_sq_from", width, bias=False)
    key = weights.dense("policy_key", "proj_sq_to", width, query.outputs, bias=False)
    promotion = weights.dense("policy_promotion", "promo_bias_proj", key.outputs, 4, bias=False)
    return PairPolicy(query, key, replace(promotion, weight=promotion.weight.scaled(key.outputs**0.5)))


def _value(weights: Weights, width: int) -> PooledValue:
    hidden = weights.dense("value_hidden", "fc_value_hid", width)
    loss_first = weights.tensor("fc_value.weight", 3, hidden.outputs), weights.tensor("fc_value.bias", 3)
    weight, bias = (tensor.map(lambda rows: rows[::-1]) for tensor in loss_first)
    norm = weights.layer_norm("value_norm", "last_ln", width)
    return PooledValue("value", norm, hidden, Dense("value_output", weight, bias))
