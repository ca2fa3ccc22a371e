"""A net as ONNX nodes. The weights stay undecoded, for the writer to stream.

A board is (batch, channels, 8, 8), a vector is (batch, channels), and tokens are (64 * batch, channels),
so that a dense layer is one Gemm on the weights as the net stores them.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from netconv.formats.onnx.graph import Graph, Weight
from netconv.formats.onnx.integer import IntegerLayers, is_integer
from netconv.formats.onnx.packed import add_unpacking
from netconv.formats.onnx.proto import proto
from netconv.model.activations import spell_out
from netconv.model.half import fitted_epsilon
from netconv.model.layers import Activation, Attention, Conv, Dense, Gates, Norm, Relative
from netconv.model.moves import places
from netconv.model.relative import Cut, offsets_to_squares, squares_to_offsets
from netconv.model.tensor import Array, Tensor

_FIRST_OPSET_WITH_LAYER_NORM = 17


class Value(NamedTuple):
    name: str
    channels: int


class OnnxOps(Graph):
    def __init__(self, precision: str, opset: int) -> None:
        super().__init__(precision, opset)
        self.in_integers = IntegerLayers(self)

    def conv(self, board: Value, layer: Conv) -> Value:
        if is_integer(layer):
            return Value(self.in_integers.conv(board.name, layer), layer.outputs)
        x, size = board.name, layer.kernel_size
        if layer.weight.packed and (scales := layer.weight.packed.plane_scales) is not None:
            factors = self.constant(f"{layer.name}_weight_plane_scales", scales.astype(self.dtype))
            x = self.node("Mul", [x, factors], f"{layer.name}_planes")
        inputs = [x, *self._parameters(layer.name, weight=layer.weight, bias=layer.bias)]
        y = self.node("Conv", inputs, layer.name, kernel_shape=[size] * 2, pads=[size // 2] * 4)
        return Value(y, layer.outputs)

    def dense(self, x: Value, layer: Dense) -> Value:
        name = layer.name
        if not layer.has_square_bias:
            return Value(self._product(x.name, layer, name), layer.outputs)
        product = self._product(x.name, layer, f"{name}_product")
        squares = self._reshape(product, [64, layer.outputs], f"{name}_squares")
        bias = self._parameters(name, bias=layer.bias)
        return self._rows(self.node("Add", [squares, *bias], f"{name}_biased"), layer.outputs, name)

    def _product(self, x: str, layer: Dense, name: str) -> str:
        bias = None if layer.has_square_bias else layer.bias
        if is_integer(layer):
            return self.in_integers.product(x, layer, self._parameters(layer.name, bias=bias), name)
        return self.node(
            "Gemm", [x, *self._parameters(layer.name, weight=layer.weight, bias=bias)], name, transB=1
        )

    def layer_norm(self, x: Value, layer: Norm) -> Value:
        name = layer.name
        gamma, beta = self._parameters(name, gamma=layer.gamma, beta=layer.beta)
        if self.opset >= _FIRST_OPSET_WITH_LAYER_NORM:
            # The attribute is float32, but ONNX Runtime's Core ML provider narrows it to the model's type.
            epsilon = fitted_epsilon(layer.epsilon, self.dtype)
            self.node("LayerNormalization", [x.name, gamma, beta], name, axis=1, epsilon=epsilon)
            return Value(name, x.channels)

        scaled = self.node("Mul", [self._standardize(x, layer), gamma], f"{name}_gain")
        return Value(self.node("Add", [scaled, beta], name), x.channels)

    def rms_norm(self, tokens: Value, layer: Norm) -> Value:
        gamma = self._parameters(layer.name, gamma=layer.gamma)
        return Value(
            self.node("Mul", [self._standardize(tokens, layer), *gamma], layer.name), tokens.channels
        )

    def _standardize(self, x: Value, layer: Norm) -> str:
        # The statistics are float32, as inside the operator: in fp16 the squares overflow or vanish.
        name, is_half = layer.name, self.dtype == np.float16
        y = self.node("Cast", [x.name], f"{name}_wide", to=proto.TensorProto.FLOAT) if is_half else x.name
        if layer.beta:
            y = self.node("Sub", [y, self.reduce("Mean", y, [1], f"{name}_mean")], f"{name}_centered")
        variance = self.reduce("Mean", self.node("Mul", [y, y], f"{name}_squares"), [1], f"{name}_variance")
        epsilon = self.constant(f"{name}_epsilon", np.array([layer.epsilon], "<f4"))
        deviation = self.node(
            "Sqrt", [self.node("Add", [variance, epsilon], f"{name}_floor")], f"{name}_root"
        )
        y = self.node("Div", [y, deviation], f"{name}_standard")
        return self.node("Cast", [y], f"{name}_narrow", to=proto.TensorProto.FLOAT16) if is_half else y

    def activate(self, x: Value, activation: Activation, name: str) -> Value:
        if activation is Activation.RELU and x.name in self.in_integers.never_negative:
            return x
        # ONNX Runtime's Core ML provider has neither Mish nor Selu, and Softplus is slow everywhere.
        return Value(spell_out(self._step, x.name, activation, name), x.channels)

    def _step(self, kind: str, name: str, *operands: str | float) -> str:
        if kind != "Gelu":
            return self.node(kind, [x if isinstance(x, str) else self.number(x) for x in operands], name)
        # ONNX has its own GELU only from opset 20. ONNX Runtime fuses these steps into one operator.
        erf = self._step("Erf", f"{name}_erf", self._step("Div", f"{name}_narrowed", *operands, 2**0.5))
        twice = self._step("Mul", f"{name}_twice", *operands, self._step("Add", f"{name}_gate", erf, 1))
        return self._step("Mul", name, twice, 0.5)

    def add(self, x: Value, y: Value, name: str) -> Value:
        return Value(self.node("Add", [x.name, y.name], name), x.channels)

    def multiply(self, x: Value, y: Value, name: str) -> Value:
        return Value(self.node("Mul", [x.name, y.name], name), x.channels)

    def scale(self, x: Value, factor: float, name: str) -> Value:
        return Value(self.node("Mul", [x.name, self.number(factor)], name), x.channels)

    def board_mean(self, board: Value, name: str) -> Value:
        if self.in_integers.is_used:
            # ONNX Runtime puts the channels last for integer convolutions, and a pool would undo that.
            return Value(self.reduce("Mean", board.name, [2, 3], name, keepdims=0), board.channels)
        return self._rows(self.node("GlobalAveragePool", [board.name], f"{name}_pool"), board.channels, name)

    def token_mean(self, tokens: Value, name: str) -> Value:
        squares = self._reshape(tokens.name, [64, tokens.channels], f"{name}_squares")
        return Value(self.reduce("Mean", squares, [1], name, keepdims=0), tokens.channels)

    def excite(self, board: Value, gate: Value, shift: Value, name: str) -> Value:
        factor, offset = (self._reshape(x.name, [x.channels, 1, 1], f"{x.name}_board") for x in (gate, shift))
        gated = self.node("Mul", [board.name, factor], f"{name}_gated")
        return Value(self.node("Add", [gated, offset], name), board.channels)

    def flatten_board(self, board: Value, name: str) -> Value:
        return self._rows(board.name, 64 * board.channels, name)

    def to_tokens(self, board: Value, name: str) -> Value:
        channels_last = self.node("Transpose", [board.name], f"{name}_channels_last", perm=[0, 2, 3, 1])
        return self._rows(channels_last, board.channels, name)

    flatten_tokens = flatten_board

    def first_channels(self, tokens: Value, count: int, name: str) -> Value:
        return Value(self._slice(tokens.name, [0], [count], [1], name), count)

    def append_runs(self, tokens: Value, vector: Value, name: str) -> Value:
        return self.join(tokens, self._rows(vector.name, vector.channels // 64, f"{name}_runs"), name)

    def gate(self, tokens: Value, layer: Gates) -> Value:
        name = layer.name
        multiply, add = self._parameters(name, multiply=layer.multiply, add=layer.add)
        squares = self._reshape(tokens.name, [64, tokens.channels], f"{name}_squares")
        gated = self.node(
            "Add", [self.node("Mul", [squares, multiply], f"{name}_product"), add], f"{name}_sum"
        )
        return self._rows(gated, tokens.channels, name)

    def attention_bias(self, vector: Value, heads: int, layer: Dense, name: str) -> Value:
        runs = self._rows(vector.name, vector.channels // heads, f"{name}_runs")
        pairs = self._product(runs.name, layer, f"{name}_pairs")
        return Value(self._reshape(pairs, [heads, 64, 64], name), heads)

    def relative_bias(self, tokens: Value, layer: Relative, is_key: bool) -> Value:
        name, heads = layer.name, layer.heads
        by_head = self._by_head(tokens, heads, name)
        products = self.node("MatMul", [by_head, *self._parameters(name, weight=layer.weight)], name)
        bias = offsets_to_squares(Value(products, heads), self._cut, name)
        if is_key:
            return Value(self.node("Transpose", [bias.name], f"{name}_by_query", perm=[0, 1, 3, 2]), heads)
        return bias

    def attention(
        self, query: Value, key: Value, value: Value, bias: Value | None, layer: Attention
    ) -> Value:
        heads, name, relative = layer.heads, layer.name, layer.relative_value
        queries = self._by_head(query, heads, query.name)
        keys = self._by_head(key, heads, key.name, order=(0, 2, 3, 1))
        logits = self.node("MatMul", [queries, keys], f"{name}_logits")
        if bias:
            logits = self.node("Add", [logits, bias.name], f"{name}_biased")
        weights = self.node("Softmax", [logits], f"{name}_weights", axis=3)
        mixed = self.node("MatMul", [weights, self._by_head(value, heads, value.name)], f"{name}_mixed")
        if relative:
            by_offset = squares_to_offsets(Value(weights, heads), self._cut, relative.name)
            factors = [by_offset.name, *self._parameters(relative.name, weight=relative.weight)]
            mixed = self.node(
                "Add", [mixed, self.node("MatMul", factors, relative.name)], f"{relative.name}_added"
            )
        by_square = self.node("Transpose", [mixed], f"{name}_by_square", perm=[0, 2, 1, 3])
        return self._rows(by_square, value.channels, name)

    def move_scores(self, query: Value, key: Value, promotion: Value, name: str) -> Value:
        def squares(x: Value) -> str:
            return self._reshape(x.name, [1, 64, x.channels], f"{x.name}_squares")

        keys = self.node("Transpose", [squares(key)], f"{name}_keys", perm=[0, 1, 3, 2])
        pairs = self.node("MatMul", [squares(query), keys], f"{name}_pairs")  # (batch, 1, from, to)
        pawn_moves = self._slice(pairs, [48, 56], [56, 64], [2, 3], f"{name}_pawn_moves")
        rank_8 = self._slice(squares(promotion), [56], [64], [2], f"{name}_rank_8")
        offsets = self.node("Transpose", [rank_8], f"{name}_offsets", perm=[0, 3, 1, 2])
        promotions = self.node("Add", [pawn_moves, offsets], f"{name}_promotions")
        parts = [
            self._reshape(x, [size], f"{x}_flat")
            for x, size in ((pairs, 4096), (promotions, 64 * promotion.channels))
        ]
        return Value(self.node("Concat", parts, name, axis=1), 4096 + 64 * promotion.channels)

    def take_runs(self, vector: Value, runs: Sequence[range], name: str) -> Value:
        return self.pick(vector, places(runs), name)

    def join(self, first: Value, second: Value, name: str) -> Value:
        return Value(
            self.node("Concat", [first.name, second.name], name, axis=1), first.channels + second.channels
        )

    def pick(self, vector: Value, indices: Array, name: str) -> Value:
        table = self.constant(f"{name}_table", indices.astype("<i8"))
        return Value(self.node("Gather", [vector.name, table], name, axis=1), len(indices))

    def _by_head(self, tokens: Value, heads: int, name: str, order: Sequence[int] = (0, 2, 1, 3)) -> str:
        runs = self._reshape(tokens.name, [64, heads, tokens.channels // heads], f"{name}_runs")
        return self.node("Transpose", [runs], f"{name}_heads", perm=list(order))

    def _cut(self, x: Value, cut: Cut, name: str) -> Value:
        y = self._reshape(x.name, [x.channels, cut.rows, cut.width], f"{name}_rows")
        if cut.before < 0 or cut.after < 0:
            y = self._slice(y, [-cut.before], [cut.width + cut.after], [3], name)
        elif cut.before or cut.after:
            y = self.node("Pad", [y, self.integers([0, 0, 0, cut.before, 0, 0, 0, cut.after])], name)
        return Value(y, x.channels)

    def _rows(self, x: str, channels: int, name: str) -> Value:
        return Value(self._reshape(x, [channels], name), channels)

    def _reshape(self, x: str, shape: list[int], name: str) -> str:
        return self.node("Reshape", [x, self.integers([-1, *shape])], name)

    def _slice(self, x: str, starts: list[int], ends: list[int], axes: list[int], name: str) -> str:
        return self.node("Slice", [x, *map(self.integers, (starts, ends, axes))], name)

    def _parameters(self, layer_name: str, **tensors: Tensor | None) -> list[str]:
        named = {f"{layer_name}_{role}": tensor for role, tensor in tensors.items() if tensor}
        for name, tensor in named.items():
            if tensor.packed:
                add_unpacking(self, tensor.packed, name)
            else:
                self.weights[name] = Weight(tensor, self.dtype)
        return list(named)
