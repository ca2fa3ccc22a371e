"""Reads a Keras model that netconv wrote back into a `Net`, with the weights that it has now.

The layers' names say what the net's parts are. To check the reading, the net is built into a second
Keras model, which must have the same graph as the first.
"""

import re
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

import keras
import numpy as np

from netconv.encoding.encoding import ENCODINGS
from netconv.formats.source import UNSAVED_MODEL
from netconv.formats.tensorflow.model import FORMAT_NAME, GraphChanged, TensorFlowModel
from netconv.formats.tensorflow.ops import build_model
from netconv.formats.tensorflow.same_graph import changed, missing, require_same_graph
from netconv.lc0.heads import HEAD_NAMES
from netconv.model.contract import MAIA3, POLICY_SIZE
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
    PairPolicy,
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
from netconv.model.net import Net, NetFile
from netconv.model.tensor import Tensor
from netconv.passes.unscale import EPSILONS, is_rescaled
from netconv.support import frameworks, progress
from netconv.support.digest import file_sha256

# The fields of a `Net`, from its activation on.
_Parts = tuple[Activation, Tower | None, Transformer | None, Policy, Readout | PooledValue, Readout | None]

_ONE_LAYER_ACTIVATIONS = set(Activation) - {Activation.NONE, Activation.RELU_SQUARED}


def read_back(model: TensorFlowModel, path: Path | None) -> Net:
    """Raises `GraphChanged` if the graph is no longer one that netconv writes."""
    progress.report("reading the Keras model")
    with frameworks.quiet():
        try:
            net = _Reader(model.owner).net(model, path)
            expected = build_model(net, "fp32", "expected", FORMAT_NAME.format(net.input_format), empty=True)
        except ValueError as error:
            raise GraphChanged("its layers do not have the sizes that netconv wrote") from error
        require_same_graph(model.owner, expected)
    return net


class _Reader:
    def __init__(self, model: Any) -> None:
        self.layers = {layer.name: layer for layer in model.layers}

    def net(self, model: TensorFlowModel, path: Path | None) -> Net:
        formats = [number for number in ENCODINGS if FORMAT_NAME.format(number) in self.layers]
        if not formats:
            raise missing(FORMAT_NAME.format("N"))
        parts = self.maia3_parts() if formats[0] == MAIA3 else self.lc0_parts(model)
        # A renamed model no longer says which heads it has.
        policy_head = model.metadata.policy_head or HEAD_NAMES["policy"][0]
        value_head = model.metadata.value_head or HEAD_NAMES["value"][0]
        file = NetFile(
            path or Path(UNSAVED_MODEL),
            file_sha256(path) if path else "",
            license="",
            min_version=None,
            training={},
            parameters=model.parameters,
            policy_heads=(policy_head,),
            value_heads=(value_head,),
            one_number_heads=() if model.has_wdl else (value_head,),
            provenance=model.metadata.entries(),
        )
        return Net(file, formats[0], policy_head, value_head, *parts)

    def maia3_parts(self) -> _Parts:
        is_relu = self.usual_activation(r"encoder\d+_ffn_hidden") is Activation.RELU
        activation = Activation.RELU if is_relu else Activation.GELU
        encoders = self.encoders("encoder", activation, 1.0)
        embedding, norm = self.dense("embedding"), self.norm("final_norm")
        body = Transformer(None, embedding, None, None, None, encoders, Activation.NONE, norm)
        query, key, promotion = (
            self.dense(f"policy_{x}", has_bias=False) for x in ("query", "key", "promotion")
        )
        value = PooledValue(
            "value",
            self.norm("value_norm"),
            self.dense("value_hidden"),
            self.dense("value_output", outputs=3),
        )
        return activation, None, body, PairPolicy(query, key, promotion), value, None

    def lc0_parts(self, model: TensorFlowModel) -> _Parts:
        activation = self.usual_activation("input_conv|block\\d+|embedding|value_(embedding|hidden)")
        if activation is Activation.NONE:
            raise missing("value_hidden_activation")
        tower = self.tower() if "input_conv" in self.layers else None
        transformer = self.transformer() if "embedding" in self.layers or not tower else None
        embed: Callable[[str], Conv | Dense] = self.dense if transformer else lambda name: self.conv(name, 1)

        def readout(name: str, outputs: int, final: Activation) -> Readout:
            embedding, hidden = embed(f"{name}_embedding"), self.dense(f"{name}_hidden")
            return Readout(name, embedding, hidden, self.dense(f"{name}_output", outputs=outputs), final)

        has_wdl = model.has_wdl
        value = readout("value", 3, Activation.NONE) if has_wdl else readout("value", 1, Activation.TANH)
        moves_left = readout("moves_left", 1, Activation.RELU) if model.has_moves_left else None
        policy = self.attention_policy(activation) if transformer else self.tower_policy()
        return activation, tower, transformer, policy, value, moves_left

    # The parts of a net

    def tower(self) -> Tower:
        return Tower(self.conv("input_conv", 3), tuple(map(self.block, self.numbered("block"))))

    def block(self, name: str) -> Block:
        se = None
        if f"{name}_se" in self.layers:
            parts = (self.dense(f"{name}_se_{role}") for role in ("squeeze", "gate", "shift"))
            se = SqueezeExcite(f"{name}_se", *parts)
        return Block(name, self.conv(f"{name}_conv1", 3), self.conv(f"{name}_conv2", 3), se)

    def transformer(self) -> Transformer:
        if not (depth := len(self.numbered("encoder"))):
            raise missing("encoder0_attention")
        alpha = (2 * depth) ** -0.25
        activation = self.usual_activation(r"(embedding|encoder\d+)_ffn_hidden")
        preprocess = norm = feed_forward = gates = None
        if "embedding_preprocess" in self.layers:
            preprocess = self.dense("embedding_preprocess")
        if preprocess or "embedding_norm" in self.layers:
            norm = self.norm("embedding_norm")
            feed_forward = self.feed_forward("embedding_ffn", activation, alpha)
        if "embedding_gates" in self.layers:
            layer = self.layer("embedding_gates", keras.layers.EinsumDense)
            gates = Gates(layer.name, _tensor(layer, "kernel"), _tensor(layer, "bias"))
        embedding = self.dense("embedding", may_be_per_square=True)
        encoders = self.encoders("encoder", activation, alpha)
        return Transformer(preprocess, embedding, norm, gates, feed_forward, encoders)

    def encoders(self, stem: str, activation: Activation, alpha: float) -> tuple[Encoder, ...]:
        return tuple(
            Encoder(self.attention(name, alpha), self.feed_forward(f"{name}_ffn", activation, alpha))
            for name in self.numbered(stem)
        )

    def feed_forward(self, name: str, activation: Activation, alpha: float) -> Sublayer:
        branch = FeedForward(self.dense(f"{name}_hidden"), activation, self.dense(f"{name}_output"))
        return self.sublayer(name, branch, alpha)

    def attention(self, encoder: str, alpha: float) -> Sublayer:
        name = f"{encoder}_attention"
        query, key, value = (
            self.dense(f"{name}_{role}", has_bias=None) for role in ("query", "key", "value")
        )
        inner = self.inside(name)
        heads = inner.layer("query_runs", keras.layers.Reshape).target_shape[-2]
        smolgen = self.smolgen(f"{encoder}_smolgen") if f"{encoder}_smolgen" in self.layers else None
        tables = [
            self.inside(f"{table}_bias").relative(table) if f"{table}_bias" in self.layers else None
            for table in (f"{query.name}_relative", f"{key.name}_relative")
        ]
        tables.append(inner.relative(f"{value.name}_relative"))
        branch = Attention(
            name, query, key, value, self.dense(f"{name}_output", has_bias=None), heads, smolgen, *tables
        )
        return self.sublayer(name, branch, alpha)

    def smolgen(self, name: str) -> Smolgen:
        return Smolgen(
            name,
            None if f"{name}_mean" in self.layers else self.dense(f"{name}_compress", has_bias=None),
            self.dense(f"{name}_dense1"),
            self.norm(f"{name}_norm1"),
            self.dense(f"{name}_dense2"),
            self.norm(f"{name}_norm2"),
            self.usual_activation(r".*_smolgen_dense\d"),
            self.dense("smolgen_shared", has_bias=False),
        )

    def sublayer(self, name: str, branch: Attention | FeedForward, alpha: float) -> Sublayer:
        scales = self.scale(f"{name}_branch", alpha), self.scale(f"{name}_skip")
        return Sublayer(name, branch, self.norm(f"{name}_norm"), *scales)

    def tower_policy(self) -> Policy:
        if "policy_query" in self.layers:
            return self.attention_policy(Activation.SELU)
        if "policy_hidden" in self.layers:
            output = self.conv("policy_output", 3)
            if output.outputs != CONVOLUTION_CHANNELS:
                raise changed(output.name, "filters")
            return ConvPolicy(self.conv("policy_hidden", 3), output)
        dense = self.dense("policy_output", outputs=POLICY_SIZE)
        return Readout("policy", self.conv("policy_embedding", 1), None, dense, Activation.NONE)

    def attention_policy(self, activation: Activation) -> AttentionPolicy:
        encoders = self.encoders("policy_encoder", self.usual_activation("policy_.*_ffn_hidden"), 1.0)
        embedding, query, key = (self.dense(f"policy_{role}") for role in ("embedding", "query", "key"))
        promotion = self.dense("policy_promotion", has_bias=False)
        return AttentionPolicy(embedding, activation, encoders, query, key, promotion)

    # Single layers

    def conv(self, name: str, size: int) -> Conv:
        layer = self.layer(name, keras.layers.Conv2D)
        if tuple(layer.kernel_size) != (size, size):
            raise changed(name, "kernel_size")
        return Conv(name, _tensor(layer, "kernel", (3, 2, 0, 1)), _tensor(layer, "bias"))

    def dense(
        self, name: str, has_bias: bool | None = True, outputs: int = 0, may_be_per_square: bool = False
    ) -> Dense:
        """With `has_bias=None`, the layer itself decides."""
        kinds = (keras.layers.Dense, keras.layers.EinsumDense) if may_be_per_square else keras.layers.Dense
        layer = self.layer(name, kinds)
        has_bias = layer.bias is not None if has_bias is None else has_bias
        dense = Dense(name, _tensor(layer, "kernel", (1, 0)), _tensor(layer, "bias") if has_bias else None)
        if outputs and dense.outputs != outputs:
            raise changed(name, "units")
        return dense

    def norm(self, name: str) -> Norm:
        if f"{name}_rms" in self.layers:
            standard = self.inside(f"{name}_rms").layer("standard", keras.layers.LayerNormalization)
            gamma, beta = _tensor(self.layer(name, keras.layers.EinsumDense), "kernel"), None
        else:
            standard = self.layer(name, keras.layers.LayerNormalization)
            gamma, beta = _tensor(standard, "gamma"), _tensor(standard, "beta")
        if not any(is_rescaled(standard.epsilon, epsilon) for epsilon in EPSILONS):
            raise changed(name, "epsilon")
        return Norm(name, gamma, beta, standard.epsilon, self.scale(f"{name}_scaled"))

    def relative(self, name: str) -> Relative | None:
        if name not in self.layers:
            return None
        return Relative(name, _tensor(self.layer(name, keras.layers.EinsumDense), "kernel", (0, 1, 2)))

    def scale(self, name: str, original: float = 1.0) -> float:
        """A factor of 1 has no layer."""
        if name not in self.layers and is_rescaled(1.0, original):
            return 1.0
        factor = self.layer(name, keras.layers.Rescaling).scale
        if not is_rescaled(factor, original):
            raise changed(name, "scale")
        return float(factor)

    def usual_activation(self, pattern: str) -> Activation:
        """Of layers that share one in any net. The majority decides, so that a changed one is named."""
        names = [name for name in self.layers if re.fullmatch(f"({pattern})_activation", name)]
        return Counter(map(self.activation, names)).most_common(1)[0][0] if names else Activation.NONE

    def activation(self, name: str) -> Activation:
        if f"{name}_relu" in self.layers:
            return Activation.RELU_SQUARED
        function = self.layer(name, keras.layers.Activation).activation
        for activation in _ONE_LAYER_ACTIVATIONS:
            if function is keras.activations.get(activation.value.lower()):
                return activation
        raise changed(name, "activation")

    # Finding layers

    def layer(self, name: str, kind: Any) -> Any:
        if name not in self.layers:
            raise missing(name)
        layer = self.layers[name]
        if not isinstance(layer, kind):
            raise changed(name, "class")
        if getattr(layer, "quantization_mode", None):
            raise GraphChanged(f"the layer {name} is quantized")
        return layer

    def inside(self, name: str) -> "_Reader":
        return _Reader(self.layer(name, keras.Model))

    def numbered(self, stem: str) -> list[str]:
        """Such as block0, block1 and so on, up to the highest number that a layer's name has."""
        found = (re.match(rf"{stem}(\d+)_(conv1|attention)$", name) for name in self.layers)
        highest = max((int(match[1]) for match in found if match), default=-1)
        return [f"{stem}{index}" for index in range(min(highest + 1, len(self.layers)))]


def _tensor(layer: Any, role: str, order: tuple[int, ...] | None = None) -> Tensor:
    """A view of the layer's weights, with their axes in this order. A `kernel` includes what LoRA adds."""
    weights = getattr(layer, role, None)
    if weights is None:
        raise GraphChanged(f"the layer {layer.name} has no {role}")
    shape = tuple(weights.shape)
    axes = order or tuple(range(len(shape)))
    if len(axes) != len(shape):
        raise changed(layer.name, "shape")
    return Tensor(
        f"{layer.name}.{role}",
        tuple(shape[axis] for axis in axes),
        lambda _: np.asarray(weights.numpy(), np.float32).transpose(axes),
    )
