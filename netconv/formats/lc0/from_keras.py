"""Makes an Lc0 file's message from the layers of a Keras model, or says which one the format cannot hold.

The format has no place for a factor, an epsilon or a layer's own activation: they follow from the net's kind.
So the message is read back, and what the reader takes it for is compared with the model.
"""

import math
from dataclasses import fields, is_dataclass, replace
from typing import Any

import numpy as np

from netconv.errors import NetconvError
from netconv.formats.lc0.linear16 import Slots
from netconv.lc0 import enums
from netconv.lc0.binary import Parsed
from netconv.lc0.places import CONVS, LISTS, RELATIVE_AXES, ROLES, Places
from netconv.lc0.reader import build_net
from netconv.lc0.schema import Message, new_net
from netconv.model import moves
from netconv.model.describe import encoder_parts, encoders_of
from netconv.model.layers import Activation, Conv, ConvPolicy, Dense, Gates, Readout, Relative
from netconv.model.net import Net
from netconv.model.tensor import Array, Tensor
from netconv.model.walk import Layer, layers_of, tensors_of
from netconv.passes.unscale import undo_rescaling

_ACTIVATION_NUMBERS = {activation: number for number, activation in enums.ACTIVATIONS.items()}
_POLICY_NUMBERS = {Readout: enums.DENSE_POLICY, ConvPolicy: enums.CONVOLUTION_POLICY}


def message_of_model(net: Net) -> Parsed:
    if net.activation not in (Activation.RELU, Activation.MISH):
        raise _beyond_the_format(net.first_layer.name, f"activation, {net.activation.value}")
    net = undo_rescaling(net)
    parsed = _message_of(net)
    as_read = _read_back(parsed, net)
    same_heads = replace(as_read, file=net.file, policy_head=net.policy_head, value_head=net.value_head)
    _require_same(net, same_heads, net.first_layer.name, "kind")
    return parsed


def rounded(net: Net) -> Net:
    """Rounds the net's weights to 16 bits, as its file will hold them."""
    return _read_back(message_of_model(net), net)


def _message_of(net: Net) -> Parsed:
    """The net's two heads become the default ones, which the engine asks for."""
    parsed = Parsed(new_net())
    _name_formats(parsed.net.format.network_format, net)
    weights = Slots(parsed.net.weights, "weights", parsed.payloads)
    places = Places(weights, weights, weights, weights)
    if net.transformer and net.transformer.embedding_norm:  # The trainer of such nets names its heads.
        policies, values = weights.child("policy_heads"), weights.child("value_heads")
        places = Places(weights, policies.child("vanilla"), policies, values.child("winner"))
    for _ in net.tower.blocks if net.tower else ():
        weights.message.residual.add()
    for attention, _ in map(encoder_parts, encoders_of(net)):
        owner, field = places.head_count(attention.name)
        setattr(owner.message, field, getattr(owner.message, field) or attention.heads)
        owner, field = places.follow(LISTS["policy_encoder" if "policy" in attention.name else "encoder"])
        getattr(owner.message, field).add()

    layers = {layer.name: layer for layer in layers_of(net)}
    for name, layer in layers.items():
        owner, field = places.find(name, CONVS) if isinstance(layer, Conv) else places.find(name)
        if isinstance(layer, Conv) and name == "policy_output":  # No net has a batch norm here.
            owner.child(field).store("weights", layer.weight.array())
            owner.child(field).store("biases", layer.bias.array())
        elif isinstance(layer, Conv):
            owner.child(field).store_conv(layer)
        elif isinstance(layer, Dense) and layer.bias and layer.has_square_bias:
            _store_with_fixed_map(weights, layer.weight.array(), layer.bias.array().astype(float))
        elif not name.endswith("_se_shift"):  # It is stored with its gate.
            for role in tensors_of(layer) if "{}" in field else ["weight"]:
                owner.store(field.format(ROLES[role]), _as_in_the_file(layer, role, field, layers))
    return parsed


def _name_formats(formats: Message, net: Net) -> None:
    body = net.transformer
    formats.input = net.input_format
    formats.policy = _POLICY_NUMBERS.get(type(net.policy), enums.ATTENTION_POLICY)
    formats.value = enums.WDL if net.has_wdl else enums.ONE_NUMBER
    formats.moves_left = int(net.moves_left is not None)
    formats.default_activation = int(net.activation is Activation.MISH)
    if body and body.embedding_norm:
        formats.input_embedding = enums.DENSE_EMBEDDING
    for attention, feed_forward in map(encoder_parts, encoders_of(net)):
        if feed_forward.activation is not (net.activation if body else Activation.SELU):
            formats.ffn_activation = _ACTIVATION_NUMBERS.get(feed_forward.activation, 0)
        if attention.smolgen and attention.smolgen.activation is not net.activation:
            formats.smolgen_activation = _ACTIVATION_NUMBERS.get(attention.smolgen.activation, 0)


def _as_in_the_file(layer: Layer, role: str, field: str, layers: dict[str, Layer]) -> Array:
    """Undoes what the reader does to a tensor."""
    values = tensors_of(layer)[role].array()
    if isinstance(layer, Relative):
        stored = values.transpose(np.argsort(RELATIVE_AXES[field]))
        return stored * values.shape[1] ** 0.5 if field == "rpe_k" else stored[::-1]
    if layer.name == "policy_promotion":  # A fourth row is added to each piece's.
        return np.pad(values, [(0, 1), (0, 0)])
    if layer.name.endswith("_se_gate"):
        shift = tensors_of(layers[layer.name.replace("gate", "shift")]).get(role)
        return np.concatenate([values, shift.array()]) if shift else values
    return values.T if isinstance(layer, Gates) else values


def _store_with_fixed_map(weights: Slots, weight: Array, by_square: Array) -> None:
    """Finds weights for the fixed map, and a common bias, that add up to the layer's bias for each square.

    The map alone is nearly singular (condition 25,000), and would need huge weights. The common bias makes up
    for its weakest direction (750), and of all exact solutions the smallest is taken.
    """
    reach = moves.reach_map().astype(float)
    solution = np.linalg.lstsq(np.column_stack([reach, np.ones(64)]), by_square, rcond=None)[0]
    whole = np.concatenate([weight, solution[:64].T], axis=1)
    weights.store("ip_emb_w", whole)
    # The bias also takes up what rounding those weights adds on every square.
    of_map = weights.tensor("ip_emb_w", *whole.shape).array()[:, -64:]
    weights.store("ip_emb_b", (by_square - reach @ of_map.T).mean(axis=0))


def _read_back(parsed: Parsed, net: Net) -> Net:
    try:
        return build_net(parsed, net.file, None, None)
    except NetconvError as error:
        raise NetconvError(f"an Lc0 net cannot hold this model: {error.cause}") from error


def _require_same(ours: Any, theirs: Any, layer: str, setting: str) -> None:
    """Compares all but the weights themselves."""
    if isinstance(ours, Tensor) and isinstance(theirs, Tensor):
        is_same = ours.shape == theirs.shape
    elif isinstance(ours, float):
        is_same = math.isclose(ours, theirs, rel_tol=1e-6)
    elif is_same := type(ours) is type(theirs):
        if isinstance(ours, tuple):
            for own, other in zip(ours, theirs, strict=True):
                _require_same(own, other, layer, setting)
        elif is_dataclass(ours) and ours is not theirs:
            for field in fields(ours):
                name = getattr(ours, "name", layer)
                _require_same(getattr(ours, field.name), getattr(theirs, field.name), name, field.name)
        else:
            is_same = ours == theirs
    if not is_same:
        raise _beyond_the_format(layer, setting.replace("_", " "))


def _beyond_the_format(layer: str, setting: str) -> NetconvError:
    return NetconvError(f"an Lc0 net cannot hold the layer {layer} with its {setting}; `netconv wrap` can")
