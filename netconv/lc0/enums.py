"""Settles what a file's enums mean, with the repairs that older files need."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TypeVar

from netconv.errors import NetconvError
from netconv.lc0.binary import Parsed
from netconv.lc0.decoding import LINEAR16
from netconv.lc0.schema import Message
from netconv.model.contract import LC0_INPUT_FORMATS, PLANES_SHAPE
from netconv.model.layers import Activation

T = TypeVar("T")

CLASSICAL, SE, CLASSICAL_WITH_HEADS, SE_WITH_HEADS, WRAPPED_ONNX, TRANSFORMER, MULTIHEAD = range(1, 8)
DENSE_POLICY, CONVOLUTION_POLICY, ATTENTION_POLICY = 1, 2, 3
ONE_NUMBER, WDL = 1, 2
FIXED_MAP, DENSE_EMBEDDING = 1, 2

_NETWORKS = (0, 1, 2, 3, 4, 5, 6, 7, 134)
_SWISH, _RELU_SQUARED = 7, 8
ACTIVATIONS = {
    0: None,
    1: Activation.MISH,
    2: Activation.RELU,
    3: Activation.NONE,
    4: Activation.TANH,
    5: Activation.SIGMOID,
    6: Activation.SELU,
    _SWISH: Activation.SWISH,
    _RELU_SQUARED: Activation.RELU_SQUARED,
}


@dataclass(frozen=True)
class Settings:
    input: int
    policy: int
    has_wdl: bool
    has_moves_left: bool
    has_dense_embedding: bool
    has_planes_alone: bool  # A transformer's token is then only the planes, with no position map.
    activation: Activation
    smolgen_activation: Activation | None  # These two are None if the file names none.
    ffn_activation: Activation | None

    @property
    def epsilon(self) -> float:
        # Nets with the planes alone come from the same trainer as the dense embedding, and share its epsilon.
        return 1e-3 if self.has_dense_embedding or self.has_planes_alone else 1e-6


def read_settings(parsed: Parsed) -> Settings:
    net, weights = parsed.net, parsed.weights
    _repair(net)
    enums = net.format.network_format

    def meaning(field: str, what: str, known: Mapping[int, T]) -> T:
        value = getattr(enums, field)
        if value in known:
            return known[value]
        if value == 0:
            raise NetconvError(f"the net does not name its {what} (network_format.{field} is unset)")
        raise NetconvError(f"unknown {what} {value} (network_format.{field}); a newer netconv may read it")

    meaning("network", "network format", dict.fromkeys(_NETWORKS))
    if net.format.weights_encoding not in (0, LINEAR16):
        raise NetconvError(f"unknown weights encoding {net.format.weights_encoding} (weights_encoding)")
    token_size = weights.size("ip_emb_w") / max(weights.size("ip_emb_b"), 1)
    return Settings(
        input=meaning("input", "input format", {number: number for number in LC0_INPUT_FORMATS}),
        policy=meaning("policy", "policy format", {number: number for number in (1, 2, 3)}),
        has_wdl=meaning("value", "value format", {ONE_NUMBER: False, WDL: True}),
        has_moves_left=meaning("moves_left", "moves left format", {0: False, 1: True}),
        has_dense_embedding=meaning("input_embedding", "input embedding", {0: False, 1: False, 2: True}),
        has_planes_alone=token_size == PLANES_SHAPE[0] and not net.weights.residual,
        activation=meaning("default_activation", "activation", {0: Activation.RELU, 1: Activation.MISH}),
        smolgen_activation=meaning("smolgen_activation", "activation", ACTIVATIONS),
        ffn_activation=meaning("ffn_activation", "activation", ACTIVATIONS),
    )


def _repair(net: Message) -> None:
    """The order matters, since one repair may bring a file into the form that the next one looks for."""
    enums, weights = net.format.network_format, net.weights
    if not net.format.HasField("network_format"):
        enums.input, enums.network = 1, CLASSICAL
    if enums.network in (CLASSICAL, SE):
        enums.policy, enums.value = DENSE_POLICY, ONE_NUMBER
    if enums.network == SE_WITH_HEADS and weights.encoder:
        enums.network = TRANSFORMER
        if weights.HasField("smolgen_w"):
            enums.ffn_activation, enums.smolgen_activation = _RELU_SQUARED, _SWISH
    if enums.network == TRANSFORMER and weights.HasField("policy_heads") and weights.HasField("value_heads"):
        enums.input_embedding = DENSE_EMBEDDING
