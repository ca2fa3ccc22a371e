"""Turns a net's records into a message: the reader's work, backwards."""

from collections.abc import Sequence

import numpy as np

from netconv.formats.lc0.linear16 import Slots
from netconv.lc0 import enums
from netconv.lc0.binary import Parsed
from netconv.lc0.schema import Message, new_net
from netconv.model import moves
from netconv.model.describe import encoder_parts, encoders_of
from netconv.model.layers import (
    Activation,
    Attention,
    AttentionPolicy,
    Conv,
    ConvPolicy,
    Dense,
    Encoder,
    FeedForward,
    Norm,
    Policy,
    Readout,
    Tower,
    Transformer,
)
from netconv.model.net import Net
from netconv.model.tensor import Array

_ACTIVATION_NUMBERS = {activation: number for number, activation in enums.ACTIVATIONS.items()}


def message_of(net: Net) -> Parsed:
    """The net must not be rescaled. Its two heads become the default ones, which the engine asks for."""
    parsed = Parsed(new_net())
    _name_formats(parsed.net.format.network_format, net)
    weights = policy = value = Slots(parsed.net.weights, "weights", parsed.payloads)
    if net.tower:
        _tower(weights, net.tower)
    if net.transformer:
        _transformer(weights, net.transformer)
        if net.transformer.embedding_norm:  # the trainer of such nets always names its heads
            policy, value = (
                weights.child("policy_heads").child("vanilla"),
                weights.child("value_heads").child("winner"),
            )
    _policy(policy, net.policy, weights)
    assert isinstance(net.value, Readout)
    _readout(value, net.value, "val")
    if net.moves_left:
        _readout(weights, net.moves_left, "mov")
    return parsed


def _name_formats(formats: Message, net: Net) -> None:
    body, policy = net.transformer, net.policy
    formats.input = net.input_format
    formats.policy = {Readout: enums.DENSE_POLICY, ConvPolicy: enums.CONVOLUTION_POLICY}.get(
        type(policy), enums.ATTENTION_POLICY
    )
    formats.value = enums.WDL if net.has_wdl else enums.ONE_NUMBER
    formats.moves_left = int(net.moves_left is not None)
    formats.default_activation = int(net.activation is Activation.MISH)
    if body and body.embedding_norm:
        formats.input_embedding = enums.DENSE_EMBEDDING

    for attention, feed_forward in map(encoder_parts, encoders_of(net)):
        usual = net.activation if body else Activation.SELU
        if feed_forward.activation is not usual:
            formats.ffn_activation = _ACTIVATION_NUMBERS[feed_forward.activation]
        if attention.smolgen and attention.smolgen.activation is not net.activation:
            formats.smolgen_activation = _ACTIVATION_NUMBERS[attention.smolgen.activation]


def _tower(weights: Slots, tower: Tower) -> None:
    weights.child("input").store_conv(tower.input)
    for block in tower.blocks:
        slots = weights.append("residual")
        slots.child("conv1").store_conv(block.conv1)
        slots.child("conv2").store_conv(block.conv2)
        if se := block.se:
            slots = slots.child("se")
            slots.store("w1", se.squeeze.weight.array())
            slots.store("b1", _bias(se.squeeze))
            slots.store("w2", np.concatenate([se.gate.weight.array(), se.shift.weight.array()]))
            slots.store("b2", np.concatenate([_bias(se.gate), _bias(se.shift)]))


def _transformer(weights: Slots, body: Transformer) -> None:
    if body.preprocess:
        _dense(weights, "ip_emb_preproc", body.preprocess)
    if body.embedding.has_square_bias:
        _fixed_map_embedding(weights, body.embedding)
    else:
        _dense(weights, "ip_emb", body.embedding)
    if body.embedding_norm:
        _norm(weights, "ip_emb_ln", body.embedding_norm)
    if body.gates:
        weights.store("ip_mult_gate", body.gates.multiply.array().T)
        weights.store("ip_add_gate", body.gates.add.array().T)
    if sublayer := body.embedding_feed_forward:
        assert isinstance(sublayer.branch, FeedForward)
        _feed_forward(weights.child("ip_emb_ffn"), sublayer.branch)
        _norm(weights, "ip_emb_ffn_ln", sublayer.norm)
    _encoders(weights, "encoder", "headcount", body.encoders, weights)


def _fixed_map_embedding(weights: Slots, layer: Dense) -> None:
    """Finds weights for the fixed map, and a common bias, that add up to the layer's bias for each square.

    The map alone is nearly singular (condition 25,000), and would need huge weights. The common bias makes up
    for its weakest direction (750), and of all exact solutions the smallest is taken.
    """
    reach, wanted = moves.reach_map().astype(float), _bias(layer).astype(float)
    solution = np.linalg.lstsq(np.column_stack([reach, np.ones(64)]), wanted, rcond=None)[0]
    whole = np.concatenate([layer.weight.array(), solution[:64].T], axis=1)
    weights.store("ip_emb_w", whole)
    # The bias also takes up what rounding those weights adds on every square.
    rounded = weights.tensor("ip_emb_w", *whole.shape).array()[:, -64:]
    weights.store("ip_emb_b", (wanted - reach @ rounded.T).mean(axis=0))


def _encoders(
    owner: Slots, field: str, heads_field: str, encoders: Sequence[Encoder], weights: Slots
) -> None:
    for encoder in encoders:
        attention, feed_forward = encoder_parts(encoder)
        if not owner.message.HasField(heads_field):
            setattr(owner.message, heads_field, attention.heads)
        slots = owner.append(field)
        _attention(slots.child("mha"), attention)
        _norm(slots, "ln1", encoder.attention.norm)
        _feed_forward(slots.child("ffn"), feed_forward)
        _norm(slots, "ln2", encoder.feed_forward.norm)
        if attention.smolgen and not weights.has("smolgen_w"):
            weights.store("smolgen_w", attention.smolgen.shared.weight.array())


def _attention(mha: Slots, layer: Attention) -> None:
    for stem, dense in {"q": layer.query, "k": layer.key, "v": layer.value, "dense": layer.output}.items():
        _dense(mha, stem, dense)
    # The file has (offset, depth, head), and its offsets all lead from the key's square to the query's.
    if table := layer.relative_query:
        mha.store("rpe_q", table.weight.array().transpose(2, 1, 0)[::-1])
    if table := layer.relative_key:
        mha.store("rpe_k", table.weight.array().transpose(2, 1, 0) * table.weight.shape[1] ** 0.5)
    if table := layer.relative_value:
        mha.store("rpe_v", table.weight.array().transpose(1, 2, 0)[::-1])
    if (smolgen := layer.smolgen) and smolgen.compress:
        slots = mha.child("smolgen")
        slots.store("compress", smolgen.compress.weight.array())
        _dense(slots, "dense1", smolgen.dense1)
        _norm(slots, "ln1", smolgen.norm1)
        _dense(slots, "dense2", smolgen.dense2)
        _norm(slots, "ln2", smolgen.norm2)


def _feed_forward(ffn: Slots, layer: FeedForward) -> None:
    _dense(ffn, "dense1", layer.hidden)
    _dense(ffn, "dense2", layer.output)


def _policy(head: Slots, policy: Policy, weights: Slots) -> None:
    if isinstance(policy, Readout):
        assert isinstance(policy.embedding, Conv)
        head.child("policy").store_conv(policy.embedding)
        _dense(head, "ip_pol", policy.output)
    elif isinstance(policy, ConvPolicy):
        head.child("policy1").store_conv(policy.hidden)
        head.child("policy").store("weights", policy.output.weight.array())  # no net has a batch norm here
        head.child("policy").store("biases", policy.output.bias.array())
    elif isinstance(policy, AttentionPolicy):
        _dense(weights if head is weights else weights.child("policy_heads"), "ip_pol", policy.embedding)
        _encoders(head, "pol_encoder", "pol_headcount", policy.encoders, weights)
        _dense(head, "ip2_pol", policy.query)
        _dense(head, "ip3_pol", policy.key)
        offsets = policy.promotion.weight.array()
        head.store("ip4_pol_w", np.pad(offsets, [(0, 1), (0, 0)]))  # a fourth row is added to each piece's


def _readout(head: Slots, readout: Readout, stem: str) -> None:
    if isinstance(readout.embedding, Conv):
        head.child(readout.name).store_conv(readout.embedding)
    else:
        _dense(head, f"ip_{stem}", readout.embedding)
    assert readout.hidden
    _dense(head, f"ip1_{stem}", readout.hidden)
    _dense(head, f"ip2_{stem}", readout.output)


def _dense(owner: Slots, stem: str, layer: Dense) -> None:
    owner.store(f"{stem}_w", layer.weight.array())
    if layer.bias:
        owner.store(f"{stem}_b", layer.bias.array())


def _norm(owner: Slots, stem: str, layer: Norm) -> None:
    owner.store(f"{stem}_gammas", layer.gamma.array())
    if layer.beta:
        owner.store(f"{stem}_betas", layer.beta.array())


def _bias(layer: Dense) -> Array:
    assert layer.bias
    return layer.bias.array()
