"""The reference: a net computed in float32.

A board is (batch, channels, 8, 8), tokens are (batch, 64, channels), a vector is (batch, channels).
"""

from collections.abc import Callable, Sequence

import numpy as np

from netconv.model.activations import SELU_ALPHA, SELU_SCALE
from netconv.model.contract import Outputs
from netconv.model.forward import forward
from netconv.model.layers import Activation, Attention, Conv, Dense, Gates, Norm, Relative
from netconv.model.moves import places
from netconv.model.net import Net
from netconv.model.relative import OFFSETS, SIDE
from netconv.model.tensor import Array
from netconv.model.walk import Layer, tensors_of
from netconv.runtime.numpy_math import convolve, elu, gelu, mish, relu, sigmoid, softmax, standardize
from netconv.support import progress

_ACTIVATIONS: dict[Activation, Callable[[Array], Array]] = {
    Activation.RELU: relu,
    Activation.RELU_SQUARED: lambda x: np.square(relu(x)),
    Activation.MISH: mish,
    Activation.SWISH: lambda x: x * sigmoid(x),
    Activation.SELU: lambda x: SELU_SCALE * elu(x, SELU_ALPHA),
    Activation.TANH: np.tanh,
    Activation.SIGMOID: sigmoid,
    Activation.GELU: gelu,
}

# The offset from each square to each other. The reference looks them up, unlike the formats, which it checks.
_RANKS, _FILES = np.divmod(np.arange(64), 8)
_OFFSETS = SIDE * (_RANKS - _RANKS[:, None] + 7) + _FILES - _FILES[:, None] + 7
_SQUARES = np.arange(64)[:, None]


def run_net(net: Net, planes: Array, ops: "NumpyOps | None" = None) -> Outputs[Array]:
    with np.errstate(all="ignore"):  # exp may overflow on its way to a right result
        return forward(ops or NumpyOps(), net, np.asarray(planes, np.float32))


class NumpyOps:
    """A subclass can watch the work through `weights` and `result`."""

    def weights(self, layer: Layer, role: str) -> Array:
        tensor = tensors_of(layer)[role]
        progress.count(tensor.size)
        return tensor.array()

    def result(self, x: Array, name: str) -> Array:
        return x

    def conv(self, board: Array, layer: Conv) -> Array:
        packed = layer.weight.packed
        if packed and packed.input_steps:
            board = packed.input_steps.round(board)
        y = self.convolve(board, layer)
        y += self.weights(layer, "bias")[:, None, None]
        return self.result(packed.round_result(y) if packed else y, layer.name)

    def convolve(self, board: Array, layer: Conv) -> Array:
        return convolve(board, self.weights(layer, "weight"), [(layer.kernel_size // 2,) * 2] * 2)

    def dense(self, x: Array, layer: Dense) -> Array:
        packed = layer.weight.packed
        if packed and packed.input_steps:
            x = packed.input_steps.round(x)
        y = (x.reshape(-1, x.shape[-1]) @ self.weights(layer, "weight").T).reshape(*x.shape[:-1], -1)
        if layer.bias:
            y += self.weights(layer, "bias")
        return self.result(packed.round_result(y) if packed else y, layer.name)

    def layer_norm(self, x: Array, layer: Norm) -> Array:
        y = standardize(x, (-1,), layer.epsilon)
        y *= self.weights(layer, "gamma")
        y += self.weights(layer, "beta")
        return self.result(y, layer.name)

    def rms_norm(self, tokens: Array, layer: Norm) -> Array:
        y = tokens / np.sqrt(np.square(tokens).mean(-1, keepdims=True) + np.float32(layer.epsilon))
        return self.result(y * self.weights(layer, "gamma"), layer.name)

    def activate(self, x: Array, activation: Activation, name: str) -> Array:
        return self.result(_ACTIVATIONS[activation](x), name)

    def add(self, x: Array, y: Array, name: str) -> Array:
        return self.result(x + y, name)

    def multiply(self, x: Array, y: Array, name: str) -> Array:
        return self.result(x * y, name)

    def scale(self, x: Array, factor: float, name: str) -> Array:
        return x * np.float32(factor)

    def board_mean(self, board: Array, name: str) -> Array:
        return np.asarray(board.mean((2, 3)))

    def token_mean(self, tokens: Array, name: str) -> Array:
        return self.result(tokens.mean(1), name)

    def excite(self, board: Array, gate: Array, shift: Array, name: str) -> Array:
        return self.result(board * gate[:, :, None, None] + shift[:, :, None, None], name)

    def flatten_board(self, board: Array, name: str) -> Array:
        return board.reshape(len(board), -1)

    def to_tokens(self, board: Array, name: str) -> Array:
        return board.reshape(len(board), -1, 64).swapaxes(1, 2)

    def flatten_tokens(self, tokens: Array, name: str) -> Array:
        return tokens.reshape(len(tokens), -1)

    def first_channels(self, tokens: Array, count: int, name: str) -> Array:
        return tokens[:, :, :count]

    def append_runs(self, tokens: Array, vector: Array, name: str) -> Array:
        return np.concatenate([tokens, vector.reshape(len(vector), 64, -1)], axis=2)

    def gate(self, tokens: Array, layer: Gates) -> Array:
        return self.result(tokens * self.weights(layer, "multiply") + self.weights(layer, "add"), layer.name)

    def attention_bias(self, vector: Array, heads: int, layer: Dense, name: str) -> Array:
        return self.dense(vector.reshape(len(vector), heads, -1), layer).reshape(-1, heads, 64, 64)

    def relative_bias(self, tokens: Array, layer: Relative, is_key: bool) -> Array:
        products = _by_head(tokens, layer.heads) @ self.weights(layer, "weight")
        bias = self.result(products, layer.name)[:, :, _SQUARES, _OFFSETS]
        return bias.swapaxes(2, 3) if is_key else bias

    def attention(
        self, query: Array, key: Array, value: Array, bias: Array | None, layer: Attention
    ) -> Array:
        heads, name = layer.heads, layer.name
        logits = self.result(_by_head(query, heads) @ _by_head(key, heads).swapaxes(2, 3), f"{name}_logits")
        if bias is not None:
            logits = self.result(logits + bias, f"{name}_logits")
        attention = softmax(logits)
        mixed: Array = attention @ _by_head(value, heads)
        if relative := layer.relative_value:
            by_offset = np.zeros((*attention.shape[:3], OFFSETS), np.float32)
            by_offset[:, :, _SQUARES, _OFFSETS] = attention
            mixed += self.result(by_offset @ self.weights(relative, "weight"), relative.name)
        return mixed.swapaxes(1, 2).reshape(len(mixed), 64, -1)

    def move_scores(self, query: Array, key: Array, promotion: Array, name: str) -> Array:
        scores = query @ key.swapaxes(1, 2)
        promotions = scores[:, None, 48:56, 56:] + promotion[:, 56:].swapaxes(1, 2)[:, :, None]
        flat = [part.reshape(len(part), -1) for part in (scores, promotions)]
        return self.result(np.concatenate(flat, axis=1), name)

    def take_runs(self, vector: Array, runs: Sequence[range], name: str) -> Array:
        return self.pick(vector, places(runs), name)

    def join(self, first: Array, second: Array, name: str) -> Array:
        return np.concatenate([first, second], axis=1)

    def pick(self, vector: Array, indices: Array, name: str) -> Array:
        return np.take(vector, indices, axis=1)


def _by_head(tokens: Array, heads: int) -> Array:
    return tokens.reshape(len(tokens), 64, heads, -1).swapaxes(1, 2)
