"""A net as a Core ML program, shaped for the Neural Engine.

A board is (batch, channels, 8, 8), tokens are (batch, channels, 1, 64) and a vector is
(batch, channels, 1, 1), so that a dense layer is a 1x1 convolution. Every reshape leaves the batch as -1:
no shape is ever computed.
"""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np
from coremltools.converters.mil import Builder as mb

from netconv.formats.coreml.integer import IntegerActivations, as_stored
from netconv.formats.coreml.packed import unpacking
from netconv.model.activations import SELU_ALPHA, SELU_SCALE, spell_out
from netconv.model.contract import CONTRACT
from netconv.model.forward import forward
from netconv.model.half import fitted_epsilon
from netconv.model.layers import Activation, Attention, Conv, Dense, Gates, Norm, Relative
from netconv.model.net import Net
from netconv.model.relative import Cut, offsets_to_squares, squares_to_offsets
from netconv.model.tensor import Array, Tensor
from netconv.support import progress

Var = Any

_MOST_USES = 64


def build_program(net: Net, precision: str, batch: Any, opset: Any, splits_logits: bool) -> Any:
    ops = MilOps(np.float16 if precision == "fp16" else np.float32, opset, splits_logits)

    # The parameter's name becomes the input's.
    def main(input_planes: Var) -> tuple[Var, ...]:
        x = mb.cast(x=input_planes, dtype="fp16", name="planes") if precision == "fp16" else input_planes
        outputs = CONTRACT.name_outputs(forward(ops, net, x), net.has_wdl)
        return tuple(ops.output(x, name) for name, x in outputs.items())

    return mb.program(input_specs=[mb.TensorSpec((batch, 112, 8, 8))], opset_version=opset)(main)


class MilOps:
    def __init__(self, dtype: type[np.floating[Any]], opset: int, splits_logits: bool) -> None:
        self.dtype = dtype
        self.opset = opset
        self.splits_logits = splits_logits
        self.shared: dict[str, Var] = {}
        self.integers = IntegerActivations()
        self.serial_numbers = itertools.count()

    def conv(self, board: Var, layer: Conv) -> Var:
        if layer.weight.packed and (scales := layer.weight.packed.plane_scales) is not None:
            board = mb.mul(x=board, y=scales.astype(self.dtype), name=f"{layer.name}_planes")
        layer = as_stored(layer)
        kernel = self._weight(layer, layer.weight.shape)
        return self._convolve(board, layer, kernel, self._array(layer.bias), layer.name)

    def dense(self, x: Var, layer: Dense) -> Var:
        layer = as_stored(layer)
        kernel = self._weight(layer, (*layer.weight.shape, 1, 1))
        if layer.bias and layer.has_square_bias:
            product = self._convolve(x, layer, kernel, None, f"{layer.name}_product")
            return mb.add(x=product, y=self._per_square(layer.bias), name=layer.name)
        return self._convolve(x, layer, kernel, self._array(layer.bias) if layer.bias else None, layer.name)

    def layer_norm(self, x: Var, layer: Norm) -> Var:
        assert layer.beta
        gamma, beta, epsilon = self._array(layer.gamma), self._array(layer.beta), self._epsilon(layer)
        return mb.layer_norm(x=x, axes=[1], gamma=gamma, beta=beta, epsilon=epsilon, name=layer.name)

    def rms_norm(self, tokens: Var, layer: Norm) -> Var:
        # x and -x together have the mean 0, so their layer norm is the RMS norm of x. Spelled out in fp16
        # instead, the squares of small numbers would vanish.
        name = layer.name
        both = mb.concat(
            values=[tokens, self.scale(tokens, -1, f"{name}_negated")], axis=1, name=f"{name}_both"
        )
        standard = mb.layer_norm(x=both, axes=[1], epsilon=self._epsilon(layer), name=f"{name}_standard")
        half = self.first_channels(standard, tokens.shape[1], f"{name}_half")
        return mb.mul(x=half, y=self._array(layer.gamma)[:, None, None], name=name)

    def _epsilon(self, layer: Norm) -> Any:
        return self.dtype(fitted_epsilon(layer.epsilon, self.dtype))

    def activate(self, x: Var, activation: Activation, name: str) -> Var:
        if activation is Activation.SELU:
            return self.scale(mb.elu(x=x, alpha=self.dtype(SELU_ALPHA), name=f"{name}_elu"), SELU_SCALE, name)
        if activation is Activation.SWISH:
            return mb.silu(x=x, name=name)
        return spell_out(self._step, x, activation, name)

    def _step(self, kind: str, name: str, *operands: Var) -> Var:
        inputs = [self._shared(f"constant_{x}", self.dtype(x)) if isinstance(x, int) else x for x in operands]
        add = (
            self.integers.relu if kind == "Relu" else getattr(mb, {"Div": "real_div"}.get(kind, kind.lower()))
        )
        return add(**dict(zip("xy", inputs, strict=False)), name=name)

    def add(self, x: Var, y: Var, name: str) -> Var:
        return mb.add(x=x, y=y, name=name)

    def multiply(self, x: Var, y: Var, name: str) -> Var:
        return mb.mul(x=x, y=y, name=name)

    def scale(self, x: Var, factor: float, name: str) -> Var:
        return mb.mul(x=x, y=self.dtype(factor), name=name)

    def board_mean(self, board: Var, name: str) -> Var:
        return mb.reduce_mean(x=board, axes=[2, 3], keep_dims=True, name=name)

    token_mean = board_mean

    def excite(self, board: Var, gate: Var, shift: Var, name: str) -> Var:
        return mb.add(x=mb.mul(x=board, y=gate, name=f"{name}_gated"), y=shift, name=name)

    def flatten_board(self, board: Var, name: str) -> Var:
        return self._reshape(board, (int(np.prod(board.shape[1:])), 1, 1), name)

    def to_tokens(self, board: Var, name: str) -> Var:
        return self._reshape(board, (board.shape[1], 1, 64), name)

    def flatten_tokens(self, tokens: Var, name: str) -> Var:
        return self.flatten_board(mb.transpose(x=tokens, perm=[0, 3, 2, 1], name=f"{name}_by_square"), name)

    def first_channels(self, tokens: Var, count: int, name: str) -> Var:
        return self._slice(tokens, [0, 0, 0], [count, 1, 64], name)

    def append_runs(self, tokens: Var, vector: Var, name: str) -> Var:
        runs = self._reshape(vector, (64, 1, vector.shape[1] // 64), f"{name}_by_square")
        channels = mb.transpose(x=runs, perm=[0, 3, 2, 1], name=f"{name}_runs")
        return mb.concat(values=[tokens, channels], axis=1, name=name)

    def gate(self, tokens: Var, layer: Gates) -> Var:
        gated = mb.mul(x=tokens, y=self._per_square(layer.multiply), name=f"{layer.name}_product")
        return mb.add(x=gated, y=self._per_square(layer.add), name=layer.name)

    def attention_bias(self, vector: Var, heads: int, layer: Dense, name: str) -> Var:
        # This dense layer alone works on the last axis, since a convolution would need two transposes.
        runs = self._reshape(vector, (heads, vector.shape[1] // heads), f"{name}_runs")
        if layer.name not in self.shared:
            self.shared[layer.name] = self._weight(layer, layer.weight.shape, layer.name)
        no_bias = self._shared(f"{layer.name}_bias", np.zeros(layer.outputs, self.dtype))
        runs = self.integers.into(layer, runs, name)
        flat = mb.linear(x=runs, weight=self.shared[layer.name], bias=no_bias, name=f"{name}_pairs")
        return self._reshape(self.integers.out_of(layer, flat), (heads, 64, 64), name)

    def relative_bias(self, tokens: Var, layer: Relative, is_key: bool) -> Var:
        name = layer.name
        runs = self._reshape(tokens, (layer.heads, tokens.shape[1] // layer.heads, 64), f"{name}_runs")
        products = mb.matmul(x=runs, y=self._table(layer), transpose_x=True, name=f"{name}_offsets")
        bias = offsets_to_squares(products, self._cut, name)
        return mb.transpose(x=bias, perm=[0, 1, 3, 2], name=f"{name}_by_query") if is_key else bias

    def attention(self, query: Var, key: Var, value: Var, bias: Var | None, layer: Attention) -> Var:
        heads, name, width = layer.heads, layer.name, value.shape[1]
        # (batch, heads, depth, 64) is only a reshape away, and matmul's flags do the transposing.
        query, key, value = (
            self._reshape(x, (heads, x.shape[1] // heads, 64), f"{x.name}_heads") for x in (query, key, value)
        )
        logits = mb.matmul(x=query, y=key, transpose_x=True, name=f"{name}_logits")
        if bias is not None:
            logits = mb.add(x=logits, y=bias, name=f"{name}_biased")
            if self.splits_logits:
                # Core ML's GPU fuses product, bias, softmax and product into a kernel that is wrong for large
                # batches. Splitting and joining the logits hides that chain (coremltools issue 2650).
                halves = mb.split(x=logits, num_splits=2, axis=-1, name=f"{name}_halves")
                logits = mb.concat(values=halves, axis=-1, name=f"{name}_joined")
        weights = mb.softmax(x=logits, axis=-1, name=f"{name}_weights")
        mixed = mb.matmul(x=value, y=weights, transpose_y=True, name=f"{name}_mixed")
        if relative := layer.relative_value:
            by_offset = squares_to_offsets(weights, self._cut, relative.name)
            table = self._table(relative)
            term = mb.matmul(
                x=table, y=by_offset, transpose_x=True, transpose_y=True, name=f"{relative.name}_mixed"
            )
            mixed = mb.add(x=mixed, y=term, name=f"{relative.name}_added")
        return self._reshape(mixed, (width, 1, 64), name)

    def move_scores(self, query: Var, key: Var, promotion: Var, name: str) -> Var:
        query, key = (self._reshape(x, (1, x.shape[1], 64), f"{x.name}_rows") for x in (query, key))
        pairs = mb.matmul(x=query, y=key, transpose_x=True, name=f"{name}_pairs")  # (batch, 1, from, to)
        pawn_moves = self._slice(pairs, [0, 48, 56], [1, 56, 64], f"{name}_pawn_moves")
        offsets = self._slice(promotion, [0, 0, 56], [promotion.shape[1], 1, 64], f"{name}_offsets")
        promotions = mb.add(x=pawn_moves, y=offsets, name=f"{name}_promotions")
        parts = [self.flatten_board(x, f"{x.name}_flat") for x in (pairs, promotions)]
        return mb.concat(values=parts, axis=1, name=name)

    def take_runs(self, vector: Var, runs: Sequence[range], name: str) -> Var:
        parts = [
            self._slice(
                vector, [run.start, 0, 0], [run.stop, 1, 1], f"{name}_{index}", stride=[1, run.step, 1, 1]
            )
            for index, run in enumerate(runs)
        ]
        return mb.concat(values=parts, axis=1, name=name)

    def join(self, first: Var, second: Var, name: str) -> Var:
        return mb.concat(values=[first, second], axis=1, name=name)

    def pick(self, vector: Var, indices: Array, name: str) -> Var:
        row = self._reshape(vector, (vector.shape[1],), f"{name}_all")
        return mb.gather(x=row, indices=indices, axis=1, name=name)

    def output(self, x: Var, name: str) -> Var:
        if x.rank != 2:
            x = self._reshape(x, (x.shape[1],), f"{x.name}_row")
        if self.dtype is np.float16:
            return mb.cast(x=x, dtype="fp32", name=name)
        return mb.identity(x=x, name=name)

    def _convolve(self, x: Var, layer: Conv | Dense, kernel: Var, bias: Array | None, name: str) -> Var:
        # The settings are shared, because each constant costs as much to build as a layer.
        settings = {"strides": [1, 1], "pad": [0] * 4, "dilations": [1, 1], "groups": 1, "pad_type": "same"}
        constants = {key: self._shared(f"conv_{key}", value) for key, value in settings.items()}
        x = self.integers.into(layer, x, name)
        y = mb.conv(x=x, weight=kernel, name=name, **constants, **({} if bias is None else {"bias": bias}))
        return self.integers.out_of(layer, y)

    def _reshape(self, x: Var, shape: tuple[int, ...], name: str) -> Var:
        constant = self._shared("shape_" + "x".join(map(str, shape)), [-1, *shape])
        return mb.reshape(x=x, shape=constant, name=name)

    def _slice(self, x: Var, begin: list[int], end: list[int], name: str, **settings: Any) -> Var:
        whole_batch = [True, False, False, False]
        return mb.slice_by_index(
            x=x, begin=[0, *begin], end=[0, *end], end_mask=whole_batch, name=name, **settings
        )

    def _table(self, layer: Relative) -> Var:
        return mb.const(val=self._array(layer.weight)[None], name=layer.name)

    def _cut(self, x: Var, cut: Cut, name: str) -> Var:
        heads = x.shape[1]
        x = self._reshape(x, (heads, cut.rows, cut.width), f"{name}_rows")
        if cut.before < 0 or cut.after < 0:
            return self._slice(x, [0, 0, -cut.before], [heads, cut.rows, cut.width + cut.after], name)
        if cut.before or cut.after:
            return mb.pad(x=x, pad=[cut.before, cut.after], constant_val=self.dtype(0), name=name)
        return x

    def _per_square(self, table: Tensor) -> Array:
        return np.ascontiguousarray(self._array(table).T)[None, :, None, :]

    def _weight(self, layer: Conv | Dense, shape: tuple[int, ...], name: str = "") -> Var:
        name = name or f"{layer.name}_weight"
        if packed := layer.weight.packed:
            progress.count(layer.weight.size)
            return unpacking(packed, shape, self.dtype, self.opset, name)
        return mb.const(val=self._array(layer.weight).reshape(shape), name=name)

    def _array(self, tensor: Tensor) -> Array:
        progress.count(tensor.size)
        return tensor.array(self.dtype)

    def _shared(self, name: str, value: object) -> Var:
        # coremltools validates a constant in a time that grows with the square of its uses.
        if name not in self.shared or len(self.shared[name].child_ops) >= _MOST_USES:
            self.shared[name] = mb.const(val=value, name=f"{name}_{next(self.serial_numbers)}")
        return self.shared[name]
