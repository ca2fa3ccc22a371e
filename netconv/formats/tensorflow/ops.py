"""A net as a functional Keras model of stock layers, so that its file loads without netconv.

A board is (batch, 8, 8, channels), tokens are (batch, 64, channels), a vector is (batch, channels).
A step that takes several weightless layers is a nested model, and so one line of `summary()`.
"""

from collections.abc import Callable, Sequence
from typing import Any

import keras
import numpy as np
from keras import layers

from netconv.formats.tensorflow import compat
from netconv.model.contract import CONTRACT, PLANES_SHAPE
from netconv.model.forward import forward
from netconv.model.layers import Activation, Attention, Conv, Dense, Gates, Norm, Relative
from netconv.model.net import Net
from netconv.model.relative import Cut, offsets_to_squares, squares_to_offsets
from netconv.model.tensor import Array, Tensor

Value = Any  # a Keras tensor

POLICIES = {"fp32": "float32", "fp16": "mixed_float16", "bf16": "mixed_bfloat16"}


def build_model(net: Net, precision: str, name: str, first_layer_name: str, empty: bool = False) -> Any:
    """An `empty` model has the net's graph, but not its weights."""
    ops = KerasOps(POLICIES[precision], empty)
    planes = keras.Input(PLANES_SHAPE, dtype="float32", name=CONTRACT.planes)
    board = ops.apply(layers.Permute, planes, first_layer_name, dims=(2, 3, 1))
    named = CONTRACT.name_outputs(forward(ops, net, board), net.has_wdl)
    outputs = {key: layers.Activation("linear", dtype="float32", name=key)(x) for key, x in named.items()}
    return keras.Model(planes, outputs, name=name)


class KerasOps:
    def __init__(self, policy: str, empty: bool) -> None:
        self.empty = empty
        self.policy = policy  # given to each layer, so that the global policy is neither read nor set
        self.shared: dict[str, Any] = {}

    def apply(self, kind: Any, x: Any, name: str, *weights: Tensor, **settings: Any) -> Value:
        if self.empty and weights and kind is not layers.LayerNormalization:
            settings["kernel_initializer"] = "zeros"  # Keras's default takes longer.
        layer = kind(name=name, dtype=self.policy, **settings)
        y = layer(x)
        self._fill(layer, *weights)
        return y

    def _fill(self, layer: Any, *weights: Tensor) -> None:
        if weights and not self.empty:
            layer.set_weights([tensor.array() for tensor in weights])

    def conv(self, board: Value, layer: Conv) -> Value:
        weights = layer.weight.transposed(2, 3, 1, 0), layer.bias
        settings = {"filters": layer.outputs, "kernel_size": layer.kernel_size, "padding": "same"}
        return self.apply(layers.Conv2D, board, layer.name, *weights, **settings, data_format="channels_last")

    def dense(self, x: Value, layer: Dense) -> Value:
        weights = [layer.weight.transposed(1, 0), *([layer.bias] if layer.bias else [])]
        if layer.has_square_bias:
            return self._per_square("bsc,cd->bsd", x, layer.name, *weights)
        return self.apply(
            layers.Dense, x, layer.name, *weights, units=layer.outputs, use_bias=bool(layer.bias)
        )

    def layer_norm(self, x: Value, layer: Norm) -> Value:
        assert layer.beta
        weights = layer.gamma, layer.beta
        return self.apply(layers.LayerNormalization, x, layer.name, *weights, epsilon=layer.epsilon)

    def rms_norm(self, tokens: Value, layer: Norm) -> Value:
        # Older Keras has no RMS norm. x and -x together have the mean 0, so a layer norm does.
        def compute(tokens: Value) -> Value:
            both = self.apply(layers.Concatenate, [tokens, self.scale(tokens, -1.0, "negated")], "both")
            settings: dict[str, Any] = {"epsilon": layer.epsilon, "center": False, "scale": False}
            standard = self.apply(layers.LayerNormalization, both, "standard", **settings)
            return standard[:, :, : tokens.shape[-1]]

        standard = self._nested(f"{layer.name}_rms", compute, tokens=tokens)
        settings = {"equation": "bsc,c->bsc", "output_shape": tuple(tokens.shape[1:])}
        return self.apply(layers.EinsumDense, standard, layer.name, layer.gamma, **settings)

    def activate(self, x: Value, activation: Activation, name: str) -> Value:
        if activation is Activation.RELU_SQUARED:
            return self.apply(layers.Multiply, [self.activate(x, Activation.RELU, f"{name}_relu")] * 2, name)
        # This is Keras's own Mish, since the exp form has no gradient where it overflows. Exports swap it.
        return self.apply(layers.Activation, x, name, activation=activation.value.lower())

    def add(self, x: Value, y: Value, name: str) -> Value:
        return self.apply(layers.Add, [x, y], name)

    def multiply(self, x: Value, y: Value, name: str) -> Value:
        return self.apply(layers.Multiply, [x, y], name)

    def scale(self, x: Value, factor: float, name: str) -> Value:
        return self.apply(layers.Rescaling, x, name, scale=factor)

    def board_mean(self, board: Value, name: str) -> Value:
        return self.apply(layers.GlobalAveragePooling2D, board, name, data_format="channels_last")

    def token_mean(self, tokens: Value, name: str) -> Value:
        return self.apply(layers.GlobalAveragePooling1D, tokens, name, data_format="channels_last")

    def excite(self, board: Value, gate: Value, shift: Value, name: str) -> Value:
        def compute(board: Value, gate: Value, shift: Value) -> Value:
            shape = (1, 1, board.shape[-1])
            gated = self.apply(layers.Multiply, [board, self._reshape(gate, shape, "gate_board")], "gated")
            return self.add(gated, self._reshape(shift, shape, "shift_board"), "shifted")

        return self._nested(name, compute, board=board, gate=gate, shift=shift)

    def flatten_board(self, board: Value, name: str) -> Value:
        return self._flatten(self._permute(board, (3, 1, 2), f"{name}_by_channel"), name)

    def to_tokens(self, board: Value, name: str) -> Value:
        return self._reshape(board, (64, board.shape[-1]), name)

    def first_channels(self, tokens: Value, count: int, name: str) -> Value:
        return self._nested(name, lambda tokens: tokens[:, :, :count], tokens=tokens)

    def append_runs(self, tokens: Value, vector: Value, name: str) -> Value:
        runs = self._reshape(vector, (64, vector.shape[-1] // 64), f"{name}_runs")
        return self.apply(layers.Concatenate, [tokens, runs], name)

    def gate(self, tokens: Value, layer: Gates) -> Value:
        return self._per_square("bsc,sc->bsc", tokens, layer.name, layer.multiply, layer.add)

    def attention_bias(self, vector: Value, heads: int, layer: Dense, name: str) -> Value:
        runs = self._reshape(vector, (heads, vector.shape[-1] // heads), f"{name}_runs")
        if layer.name not in self.shared:
            shared = layers.Dense(layer.outputs, use_bias=False, name=layer.name, dtype=self.policy)
            shared.build(runs.shape)
            self._fill(shared, layer.weight.transposed(1, 0))
            self.shared[layer.name] = shared
        return self._reshape(self.shared[layer.name](runs), (heads, 64, 64), name)

    def relative_bias(self, tokens: Value, layer: Relative, is_key: bool) -> Value:
        def compute(tokens: Value) -> Value:
            runs = self._reshape(tokens, (64, layer.heads, tokens.shape[-1] // layer.heads), "runs")
            products = self._times_table(self._permute(runs, (2, 1, 3), "heads"), layer)
            bias = offsets_to_squares(products, self._cut, "offsets")
            return self._permute(bias, (1, 3, 2), "by_query") if is_key else bias

        return self._nested(f"{layer.name}_bias", compute, tokens=tokens)

    def attention(
        self, query: Value, key: Value, value: Value, bias: Value | None, layer: Attention
    ) -> Value:
        heads, relative = layer.heads, layer.relative_value

        # Keras's MultiHeadAttention has no way to add smolgen's bias to its logits.
        def by_head(x: Value, order: tuple[int, ...], role: str) -> Value:
            runs = self._reshape(x, (64, heads, x.shape[-1] // heads), f"{role}_runs")
            return self._permute(runs, order, f"{role}_heads")

        def compute(query: Any, key: Any, value: Any, bias: Any = None) -> Value:
            logits = compat.matmul(by_head(query, (2, 1, 3), "query"), by_head(key, (2, 3, 1), "key"))
            if bias is not None:
                logits = self.add(logits, bias, "biased")
            weights = self.apply(layers.Softmax, logits, "softmax")
            mixed = compat.matmul(weights, by_head(value, (2, 1, 3), "value"))
            if relative:
                term = self._times_table(squares_to_offsets(weights, self._cut, "offsets"), relative)
                mixed = self.add(mixed, term, "with_relative")
            return self._reshape(self._permute(mixed, (2, 1, 3), "by_square"), value.shape[1:], "joined")

        extra = {} if bias is None else {"bias": bias}
        return self._nested(layer.name, compute, query=query, key=key, value=value, **extra)

    def move_scores(self, query: Value, key: Value, promotion: Any, name: str) -> Value:
        def compute(query: Value, key: Value, promotion: Value) -> Value:
            pairs = compat.matmul(query, self._permute(key, (2, 1), "key_columns"))
            pawn_moves = self._reshape(pairs[:, 48:56, 56:], (1, 8, 8), "pawn_moves")
            offsets = self._reshape(
                self._permute(promotion[:, 56:], (2, 1), "by_piece"), (promotion.shape[-1], 1, 8), "offsets"
            )
            promotions = self._flatten(self.add(pawn_moves, offsets, "promotions"), "promotions_flat")
            return self.apply(layers.Concatenate, [self._flatten(pairs, "pairs_flat"), promotions], "scores")

        return self._nested(name, compute, query=query, key=key, promotion=promotion)

    def take_runs(self, vector: Value, runs: Sequence[range], name: str) -> Value:
        def compute(vector: Value) -> Value:
            return self.apply(
                layers.Concatenate, [vector[:, x.start : x.stop : x.step] for x in runs], "runs"
            )

        return self._nested(name, compute, vector=vector)

    def join(self, first: Value, second: Value, name: str) -> Value:
        return self.apply(layers.Concatenate, [first, second], name)

    def pick(self, vector: Value, indices: Array, name: str) -> Value:
        return self._nested(name, lambda scores: compat.take_columns(scores, indices), scores=vector)

    def _times_table(self, x: Value, layer: Relative) -> Value:
        settings = {"equation": "bhsi,hio->bhso", "output_shape": (layer.heads, 64, layer.weight.shape[2])}
        return self.apply(layers.EinsumDense, x, layer.name, layer.weight, **settings)

    def _cut(self, x: Value, cut: Cut, name: str) -> Value:
        x = self._reshape(x, (x.shape[1], cut.rows, cut.width), f"{name}_rows")
        if cut.before < 0 or cut.after < 0:
            return x[:, :, :, -cut.before : cut.width + cut.after]
        if cut.before or cut.after:
            padding = ((0, 0), (cut.before, cut.after))
            return self.apply(layers.ZeroPadding2D, x, name, padding=padding, data_format="channels_first")
        return x

    def _per_square(self, equation: str, tokens: Value, name: str, *weights: Tensor) -> Value:
        settings = {"output_shape": weights[1].shape, "bias_axes": equation[-2:]}
        return self.apply(layers.EinsumDense, tokens, name, *weights, equation=equation, **settings)

    def _nested(self, name: str, compute: Callable[..., Value], **inputs: Value) -> Value:
        dtype = self.policy.removeprefix("mixed_")
        inner = [keras.Input(x.shape[1:], dtype=dtype, name=role) for role, x in inputs.items()]
        model = keras.Model(inner if len(inner) > 1 else inner[0], compute(*inner), name=name)
        outer = list(inputs.values())
        return model(outer if len(outer) > 1 else outer[0])

    def _reshape(self, x: Value, shape: tuple[int, ...], name: str) -> Value:
        return self.apply(layers.Reshape, x, name, target_shape=tuple(shape))

    def _flatten(self, x: Value, name: str) -> Value:
        return self._reshape(x, (int(np.prod(x.shape[1:])),), name)

    flatten_tokens = _flatten

    def _permute(self, x: Value, order: tuple[int, ...], name: str) -> Value:
        return self.apply(layers.Permute, x, name, dims=order)
