"""Core ML's operations in NumPy, under the names that ML Programs give them and their parameters.

Floats arrive as float32, whatever their type in the program; the simulator does the rounding.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from netconv.errors import NetconvError
from netconv.model.packed import unpack_bits
from netconv.model.tensor import Array
from netconv.runtime.numpy_math import convolve, elu, erf, gelu, relu, sigmoid, softmax, softplus, standardize

Kernel = Callable[..., Any]

SOFTPLUS_FAULT_THRESHOLD = 10.4


def unknown(what: str) -> NetconvError:
    return NetconvError(f"netconv's simulator does not know {what}")


def faulty_softplus(x: Array) -> Array:
    """This is what the Neural Engine is reported to compute in fp16."""
    return np.where(x > SOFTPLUS_FAULT_THRESHOLD, 0, softplus(x))


def _conv(
    x: Array,
    weight: Array,
    bias: Array | None = None,
    strides: Any = 1,
    pad_type: str = "valid",
    pad: Any = (0, 0, 0, 0),
    dilations: Any = 1,
    groups: int = 1,
) -> Array:
    if x.ndim != 4 or np.any(strides != 1) or np.any(dilations != 1) or groups != 1:
        raise unknown("convolutions with strides, dilation, groups or other than two axes")
    same = [((size - 1) // 2, size // 2) for size in weight.shape[2:]]
    border = {"custom": np.reshape(pad, (2, 2)).tolist(), "valid": [(0, 0)] * 2}.get(pad_type, same)
    y = convolve(x, weight, border)
    if bias is not None:
        y += bias[:, None, None]
    return y


def _linear(x: Array, weight: Array, bias: Any = 0) -> Any:
    """Makes one product, where NumPy would make a small one for each row of the leading axes."""
    return (x.reshape(-1, x.shape[-1]) @ weight.T + bias).reshape(*x.shape[:-1], -1)


def _matmul(x: Array, y: Array, transpose_x: bool = False, transpose_y: bool = False) -> Any:
    return (x.swapaxes(-1, -2) if transpose_x else x) @ (y.swapaxes(-1, -2) if transpose_y else y)


def _gelu(x: Array, mode: str = "EXACT") -> Array:
    if mode != "EXACT":
        raise unknown(f"the {mode} of gelu")
    return gelu(x)


def _layer_norm(x: Array, axes: Array, gamma: Any = None, beta: Any = None, epsilon: float = 1e-5) -> Array:
    normalized = tuple(int(axis) % x.ndim for axis in axes)
    shape = [size if axis in normalized else 1 for axis, size in enumerate(x.shape)]
    y = standardize(x, normalized, epsilon)
    y = y if gamma is None else y * gamma.reshape(shape)
    return y if beta is None else y + beta.reshape(shape)


def _batch_norm(
    x: Array, mean: Array, variance: Array, gamma: Any = 1, beta: Any = 0, epsilon: float = 1e-5
) -> Any:
    channels_last = np.moveaxis(x, 1, -1)
    return np.moveaxis((channels_last - mean) / np.sqrt(variance + epsilon) * gamma + beta, -1, 1)


def _reduction(function: Callable[..., Any]) -> Kernel:
    def reduce(x: Array, axes: Array | None = None, keep_dims: bool = False) -> Any:
        return function(x, axis=None if axes is None else tuple(axes), keepdims=bool(keep_dims))

    return reduce


def _reshape(x: Array, shape: Array) -> Array:
    # A 0 keeps a size, counted from the last axis.
    return x.reshape([size or x.shape[axis - len(shape)] for axis, size in enumerate(shape)])


def _slice_by_index(x: Array, begin: Array, end: Array, stride: Any = None, **masks: Array) -> Array:
    def masked(name: str, axis: int) -> bool:
        return name in masks and bool(masks[name][axis])

    index: list[int | slice] = []
    for axis in range(x.ndim):
        start = None if masked("begin_mask", axis) else int(begin[axis])
        stop = None if masked("end_mask", axis) else int(end[axis])
        step = 1 if stride is None else int(stride[axis])
        index.append((start or 0) if masked("squeeze_mask", axis) else slice(start, stop, step))
    return x[tuple(index)]


def _slice_by_size(x: Array, begin: Array, size: Array) -> Array:
    return x[tuple(slice(at, None if n == -1 else at + n) for at, n in zip(begin, size, strict=True))]


def _split(x: Array, axis: int, num_splits: Any = None, split_sizes: Any = None) -> list[Array]:
    return np.split(x, int(num_splits) if split_sizes is None else np.cumsum(split_sizes)[:-1], int(axis))


def _concat(values: list[Array], axis: int, interleave: bool = False) -> Array:
    if interleave:
        raise unknown("an interleaving concat")
    return np.concatenate([np.atleast_1d(x) for x in values], int(axis))


def _pad(x: Array, pad: Array, mode: str = "constant", constant_val: float = 0) -> Array:
    if mode != "constant":
        raise unknown(f"{mode} padding")
    borders = np.zeros((x.ndim, 2), int)
    borders[x.ndim - len(pad) // 2 :] = pad.reshape(-1, 2)  # they are given for the last axes
    return np.pad(x, borders, constant_values=constant_val)


def _gather(x: Array, indices: Array, axis: int = 0, batch_dims: int = 0, **_: Any) -> Array:
    if batch_dims:
        raise unknown("a gather with batch dimensions")
    return np.take(x, indices, int(axis))


def _quantize(input: Array, scale: Array, output_dtype: str, zero_point: Any = 0, axis: Any = None) -> Any:
    limits = np.iinfo(output_dtype)
    steps = np.rint(input / _along(scale, axis, input)) + _along(zero_point, axis, input)
    return steps.clip(limits.min, limits.max)


def _dequantize(input: Array, scale: Array, zero_point: Any = 0, axis: Any = None) -> Any:
    return (input.astype(np.float32) - _along(zero_point, axis, input)) * _along(scale, axis, input)


def _along(numbers: Any, axis: Any, x: Array) -> Any:
    """Shapes one number, or one for each index of an axis of `x`, so that it broadcasts."""
    numbers = np.asarray(numbers, np.float32)
    return numbers.reshape(-1, *[1] * (x.ndim - 1 - axis % x.ndim)) if numbers.ndim else numbers


def _blockwise_shift_scale(data: Array, scale: Array, offset: Array | None = None) -> Any:
    # Each axis becomes (blocks, numbers in a block), over which a scale then broadcasts.
    pairs = list(zip(scale.shape, data.shape, strict=True))
    blocks = data.astype(np.float32).reshape([n for count, size in pairs for n in (count, size // count)])
    shape = [n for count, _ in pairs for n in (count, 1)]
    if offset is not None:
        blocks -= offset.reshape(shape)
    return (blocks * scale.reshape(shape)).reshape(data.shape)


def _lut_to_dense(indices: Array, lut: Array, shape: Array | None = None, **_: Any) -> Any:
    if shape is not None:  # before iOS 18, the indices are packed bytes
        return lut[unpack_bits(indices, int(math.log2(len(lut))), tuple(map(int, shape)))]
    if lut.shape[-1] != 1:
        raise unknown("palettes of vectors")
    grid: tuple[Array, ...] = np.indices(indices.shape, sparse=True)
    groups = [at * count // size for at, count, size in zip(grid, lut.shape, indices.shape, strict=False)]
    return lut[(*groups, indices, 0)]


# These only move or drop numbers, so their results need no rounding.
EXACT: dict[str, Kernel] = {
    "const": lambda val: val,
    "concat": _concat,
    "expand_dims": lambda x, axes: np.expand_dims(x, tuple(axes)),
    "gather": _gather,
    "gather_along_axis": lambda x, indices, axis=0, **_: np.take_along_axis(x, indices, int(axis)),
    "identity": lambda x: x,
    "maximum": lambda x, y: np.maximum(x, y),
    "minimum": lambda x, y: np.minimum(x, y),
    "pad": _pad,
    "relu": relu,
    "reshape": _reshape,
    "select": lambda cond, a, b: np.where(cond, a, b),
    "shape": lambda x: np.array(x.shape, np.int32),
    "slice_by_index": _slice_by_index,
    "slice_by_size": _slice_by_size,
    "split": _split,
    "squeeze": lambda x, axes=None: np.squeeze(x, None if axes is None else tuple(axes)),
    "stack": lambda values, axis: np.stack(values, int(axis)),
    "tile": lambda x, reps: np.tile(x, reps),
    "transpose": lambda x, perm: x.transpose(perm),
}

KERNELS: dict[str, Kernel] = EXACT | {
    "abs": lambda x: np.abs(x),
    "add": lambda x, y: x + y,
    "batch_norm": _batch_norm,
    "cast": lambda x, dtype: x,  # the simulator gives every result its declared type
    "clip": lambda x, alpha, beta: np.clip(x, alpha, beta),
    "constexpr_affine_dequantize": lambda quantized_data, **rest: _dequantize(quantized_data, **rest),
    "constexpr_blockwise_shift_scale": _blockwise_shift_scale,
    "constexpr_cast": lambda source_val, output_dtype: source_val,
    "constexpr_lut_to_dense": _lut_to_dense,
    "conv": _conv,
    "dequantize": _dequantize,
    "einsum": lambda values, equation: np.einsum(equation, *values),
    "elu": lambda x, alpha=1.0: elu(x, alpha),
    "erf": erf,
    "exp": lambda x: np.exp(x),
    "fill": lambda shape, value=0.0: np.full(shape, value),
    "floor_div": lambda x, y: x // y,
    "gelu": _gelu,
    "greater": lambda x, y: x > y,
    "greater_equal": lambda x, y: x >= y,
    "inverse": lambda x, epsilon=1e-4: 1 / (x + epsilon),
    "layer_norm": _layer_norm,
    "leaky_relu": lambda x, alpha=0.01: np.where(x > 0, x, alpha * x),
    "less": lambda x, y: x < y,
    "linear": _linear,
    "log": lambda x, epsilon=1e-45: np.log(x + epsilon),
    "matmul": _matmul,
    "mul": lambda x, y: x * y,
    "pow": lambda x, y: x**y,
    "quantize": _quantize,
    "real_div": lambda x, y: x / y,
    "reduce_max": _reduction(np.max),
    "reduce_mean": _reduction(np.mean),
    "reduce_prod": _reduction(np.prod),
    "reduce_sum": _reduction(np.sum),
    "rsqrt": lambda x, epsilon=1e-12: 1 / np.sqrt(x + epsilon),
    "sigmoid": sigmoid,
    "silu": lambda x: x * sigmoid(x),
    "softmax": lambda x, axis=-1: softmax(x, int(axis)),
    "softplus": softplus,
    "sqrt": lambda x: np.sqrt(x),
    "square": lambda x: x * x,
    "sub": lambda x, y: x - y,
    "tanh": lambda x: np.tanh(x),
}
