"""Makes a message from the records of a Keras model, or says which layer the format cannot hold.

The format has no place for a factor, an epsilon or a layer's own activation: they follow from the net's kind.
So the message is read back, and what the reader takes it for is compared with the model.
"""

import math
from dataclasses import fields, is_dataclass, replace
from typing import Any

from netconv.errors import NetconvError
from netconv.formats.lc0.records import message_of
from netconv.lc0.binary import Parsed
from netconv.lc0.enums import read_settings
from netconv.lc0.reader import build_net
from netconv.model.layers import Activation
from netconv.model.net import Net
from netconv.model.tensor import Tensor
from netconv.passes.unscale import undo_rescaling


def message_of_model(net: Net) -> Parsed:
    if net.activation not in (Activation.RELU, Activation.MISH):
        raise _beyond_the_format(net.first_layer.name, f"activation, {net.activation.value}")
    net = undo_rescaling(net)
    parsed = message_of(net)
    as_read = _read_back(parsed, net)
    same_heads = replace(as_read, file=net.file, policy_head=net.policy_head, value_head=net.value_head)
    _require_same(net, same_heads, net.first_layer.name, "kind")
    return parsed


def rounded(net: Net) -> Net:
    """The net with its weights rounded to 16 bits, as its file will hold them."""
    return _read_back(message_of_model(net), net)


def _read_back(parsed: Parsed, net: Net) -> Net:
    try:
        return build_net(parsed, read_settings(parsed.net, parsed.payloads), net.file, None, None)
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
