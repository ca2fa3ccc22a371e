"""A net as a Core AI graph, by Apple's rules for the Neural Engine.

A board is (batch, channels, 8, 8), tokens are (batch, channels, 1, 64) and a vector is
(batch, channels, 1, 1). A bias of attention is (batch, heads, query, key). Every shape is static.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import coreai.authoring as ai
import numpy as np
from coreai.authoring.constant import constant

from netconv.formats.coreai.norms import NormFunctions
from netconv.formats.coreai.weights import Weights
from netconv.model.activations import spell_out
from netconv.model.layers import Activation, Attention, Conv, Dense, Gates, Norm, Relative
from netconv.model.relative import Cut, offsets_to_squares, squares_to_offsets
from netconv.model.tensor import Array, Tensor
from netconv.model.walk import Layer, tensors_of

Value = Any


@dataclass
class CoreAIOps:
    batch: int
    weights: Weights
    norms: NormFunctions
    constants: dict[object, Value] = field(default_factory=dict)  # each is made once

    def conv(self, board: Value, layer: Conv) -> Value:
        if layer.weight.packed and (scales := layer.weight.packed.plane_scales) is not None:
            factors = self.weights.tensor(Tensor.of("", scales), (1, *scales.shape), f"{layer.name}.planes")
            board = ai.broadcasting_mul(board, factors)
        if border := layer.kernel_size // 2:
            board = ai.pad(board, self._sizes(0, 0, 0, 0, *[border] * 4), self._number(0))
        return self._convolve(board, layer, layer.weight.shape)

    def dense(self, x: Value, layer: Dense) -> Value:
        return self._convolve(x, layer, (*layer.weight.shape, 1, 1))

    def _convolve(self, x: Value, layer: Conv | Dense, shape: tuple[int, ...]) -> Value:
        ones, groups = self._sizes(1, 1), np.array(1, np.uint32)
        y = ai.conv2d(x, self._weights(layer, "weight", shape), ones, ones, self._small(groups))
        if not layer.bias:
            return y
        if isinstance(layer, Dense) and layer.has_square_bias:
            return ai.broadcasting_add(y, self._per_square(layer, "bias"))
        return ai.broadcasting_add(y, self._weights(layer, "bias", (1, layer.outputs, 1, 1)))

    def layer_norm(self, x: Value, layer: Norm) -> Value:
        parameters = [self._weights(layer, role, tensor.shape) for role, tensor in tensors_of(layer).items()]
        return self.norms.get(layer, _shape(x))(x, *parameters)[0]

    rms_norm = layer_norm

    def activate(self, x: Value, activation: Activation, name: str) -> Value:
        return spell_out(self._step, x, activation, name)

    def _step(self, kind: str, name: str, *operands: Value) -> Value:
        # Core AI's own tanh and silu would compute in float32, and so leave the Neural Engine.
        if kind == "Tanh":
            doubled = self.scale(ai.sigmoid(self.scale(operands[0], 2, name)), 2, name)
            return self._step("Add", name, doubled, -1)
        operation = {"Div": "divide"}.get(kind, kind.lower())
        if any(isinstance(x, int | float) for x in operands):
            operation = f"broadcasting_{operation}"
        return getattr(ai, operation)(
            *(self._number(x) if isinstance(x, int | float) else x for x in operands)
        )

    def add(self, x: Value, y: Value, name: str) -> Value:
        return ai.add(x, y)

    def multiply(self, x: Value, y: Value, name: str) -> Value:
        return ai.mul(x, y)

    def scale(self, x: Value, factor: float, name: str) -> Value:
        return ai.broadcasting_mul(x, self._number(factor))

    def board_mean(self, board: Value, name: str) -> Value:
        return ai.reduce_mean(board, self._integers(2, 3))

    token_mean = board_mean

    def excite(self, board: Value, gate: Value, shift: Value, name: str) -> Value:
        return ai.broadcasting_add(ai.broadcasting_mul(board, gate), shift)

    def flatten_board(self, board: Value, name: str) -> Value:
        return self.reshape(board, -1, 1, 1)

    def to_tokens(self, board: Value, name: str) -> Value:
        return self.reshape(board, -1, 1, 64)

    def flatten_tokens(self, tokens: Value, name: str) -> Value:
        return self.reshape(self._transpose(tokens, 3, 2, 1), -1, 1, 1)

    def first_channels(self, tokens: Value, count: int, name: str) -> Value:
        return self._slice(tokens, (0, 0, 0), (count, 1, 64))

    def append_runs(self, tokens: Value, vector: Value, name: str) -> Value:
        return self._concat(1, [tokens, self._transpose(self.reshape(vector, 64, 1, -1), 3, 2, 1)])

    def gate(self, tokens: Value, layer: Gates) -> Value:
        return self.excite(
            tokens, self._per_square(layer, "multiply"), self._per_square(layer, "add"), layer.name
        )

    def attention_bias(self, vector: Value, heads: int, layer: Dense, name: str) -> Value:
        runs = self._transpose(self.reshape(vector, heads, 1, -1), 3, 2, 1)  # (batch, run, 1, heads)
        return self.reshape(self._transpose(self.dense(runs, layer), 3, 2, 1), heads, 64, 64)

    def relative_bias(self, tokens: Value, layer: Relative, is_key: bool) -> Value:
        runs = self._transpose(self.reshape(tokens, layer.heads, -1, 64), 1, 3, 2)
        bias = offsets_to_squares(
            ai.broadcasting_batch_matmul(runs, self._table(layer)), self._cut, layer.name
        )
        return self._transpose(bias, 1, 3, 2) if is_key else bias

    def attention(
        self, query: Value, key: Value, value: Value, bias: Value | None, layer: Attention
    ) -> Value:
        """Works head by head, and with the keys as channels, over which softmax is fastest."""
        heads, relative = layer.heads, layer.relative_value
        queries, values = (self._split(self.reshape(x, 1, -1, 64), heads, 2) for x in (query, value))
        keys = self._split(self._transpose(key, 2, 3, 1), heads, 3)  # each (batch, 1, key, depth)
        logits = [self.reshape(ai.batch_matmul(k, q), 64, 1, 64) for k, q in zip(keys, queries, strict=True)]
        if bias is not None:
            biases = self._split(self.reshape(self._transpose(bias, 1, 3, 2), -1, 1, 64), heads, 1)
            logits = [ai.add(x, y) for x, y in zip(logits, biases, strict=True)]
        weights = [self.reshape(ai.softmax(x, self._integer(1)), 1, 64, 64) for x in logits]  # (key, query)
        parts = [ai.batch_matmul(v, w) for v, w in zip(values, weights, strict=True)]
        mixed = self._concat(1, parts)  # (batch, heads, depth, query)
        if relative:
            by_query = self._transpose(self._concat(1, weights), 1, 3, 2)
            by_offset = squares_to_offsets(by_query, self._cut, relative.name)
            term = ai.broadcasting_batch_matmul(by_offset, self._table(relative))
            mixed = ai.add(mixed, self._transpose(term, 1, 3, 2))
        return self.reshape(mixed, -1, 1, 64)

    def move_scores(self, query: Value, key: Value, promotion: Value, name: str) -> Value:
        pairs = ai.batch_matmul(self._transpose(query, 2, 3, 1), self.reshape(key, 1, -1, 64))
        pawn_moves = self._slice(pairs, (0, 48, 56), (1, 56, 64))
        offsets = self._slice(promotion, (0, 0, 56), _shape(promotion)[1:])
        promotions = ai.broadcasting_add(pawn_moves, offsets)
        return self._concat(3, [self.reshape(x, 1, 1, -1) for x in (pairs, promotions)])

    def take_runs(self, vector: Value, runs: Sequence[range], name: str) -> Value:
        row = self.reshape(vector, 1, 1, -1)
        return self._concat(3, [self._slice(row, (0, 0, x.start), (1, 1, x.stop), x.step) for x in runs])

    def join(self, first: Value, second: Value, name: str) -> Value:
        return self._concat(3, [self.reshape(x, 1, 1, -1) for x in (first, second)])

    def pick(self, vector: Value, indices: Array, name: str) -> Value:
        table = self.weights.numbers(
            f"{name}_{self.batch}", lambda: np.tile(indices.astype(np.int32), (self.batch, 1))
        )
        return ai.gather_along_axis(self.reshape(vector, -1), table, self._integer(1))

    def reshape(self, x: Value, *shape: int) -> Value:
        """The shape is that of one position, and may have one -1."""
        rest = math.prod(_shape(x)[1:]) // abs(math.prod(shape))
        return ai.reshape(x, self._integers(self.batch, *(rest if size == -1 else size for size in shape)))

    def _cut(self, x: Value, cut: Cut, name: str) -> Value:
        heads = _shape(x)[1]
        x = self.reshape(x, heads, cut.rows, cut.width)
        if cut.before < 0 or cut.after < 0:
            return self._slice(x, (0, 0, -cut.before), (heads, cut.rows, cut.width + cut.after))
        if cut.before or cut.after:
            return ai.pad(x, self._sizes(*[0] * 6, cut.before, cut.after), self._number(0))
        return x

    def _concat(self, axis: int, parts: list[Value]) -> Value:
        return ai.concat(self._integer(axis), parts)

    def _split(self, x: Value, count: int, axis: int) -> list[Value]:
        sizes = self._sizes(*[_shape(x)[axis] // count] * count)
        return list(ai.split(x, sizes, self._integer(axis))) if count > 1 else [x]

    def _transpose(self, x: Value, *axes: int) -> Value:
        return ai.transpose(x, self._sizes(0, *axes))

    def _slice(self, x: Value, begin: tuple[int, ...], end: tuple[int, ...], last_step: int = 1) -> Value:
        return ai.slice_(
            x, self._integers(0, *begin), self._integers(self.batch, *end), self._integers(1, 1, 1, last_step)
        )

    def _table(self, layer: Relative) -> Value:
        return self._weights(layer, "weight", (1, *layer.weight.shape))

    def _per_square(self, layer: Layer, role: str) -> Value:
        table = tensors_of(layer)[role]
        turned = table.transposed(1, 0)
        return self.weights.tensor(turned, (1, table.shape[1], 1, 64), f"{layer.name}.{role}.by_square")

    def _weights(self, layer: Layer, role: str, shape: tuple[int, ...]) -> Value:
        if (name := f"{layer.name}.{role}") not in self.constants:
            self.constants[name] = self.weights.tensor(tensors_of(layer)[role], shape, name)
        return self.constants[name]

    def _number(self, value: float) -> Value:
        """Has the model's own type, since a float32 constant would leave the Neural Engine."""
        return self._small(np.array(value, self.weights.dtype))

    def _integer(self, value: int) -> Value:
        return self._small(np.array(value, np.int32))

    def _integers(self, *values: int) -> Value:
        return self._small(np.array(values, np.int32))

    def _sizes(self, *values: int) -> Value:
        return self._small(np.array(values, np.uint32))

    def _small(self, values: Array) -> Value:
        if (key := (values.dtype, values.shape, values.tobytes())) not in self.constants:
            self.constants[key] = constant(values)
        return self.constants[key]


def _shape(x: Value) -> tuple[int, ...]:
    return tuple(x.type.shape)
