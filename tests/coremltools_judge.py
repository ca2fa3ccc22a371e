"""Runs a saved Core ML package with coremltools, and with nothing of netconv.

coremltools' loader parses the package and checks its types. Each operation then goes through the builder
again with constant inputs, so that coremltools' value inference computes it. An operation is computed in
fp32 and its result rounded to the type that the package declares.

This checks Apple's parser, types and meaning of each operation, not Core ML's compiler or any device.
"""

import coremltools as ct
import numpy as np
from coremltools.converters.mil import Builder as mb
from coremltools.converters.mil.frontend.milproto.load import load
from coremltools.converters.mil.mil import Function, types
from coremltools.converters.mil.mil.ops.defs.iOS15.reduction import ReductionAxes
from coremltools.converters.mil.mil.types.symbolic import is_symbolic


class Judge:
    def __init__(self, path):
        spec = ct.utils.load_spec(str(path))
        weights = path / "Data/com.apple.CoreML/weights"
        self.function = load(spec, spec.specificationVersion, str(weights)).functions["main"]
        self.kinds = {op.op_type for op in self.function.operations}

    def run(self, x):
        """The outputs by name, for one call of a package that has one input."""
        [source] = self.function.inputs.values()
        values = {source: _as_declared(x, source)}
        # Infinity is a legal step on the way, as in Mish.
        with np.errstate(over="ignore", divide="ignore"):
            for op in self.function.operations:
                if op.op_type == "const":
                    values[op.outputs[0]] = op.outputs[0].val
                    continue
                for output, result in zip(op.outputs, self._fold(op, values), strict=True):
                    values[output] = _as_declared(result, output)
        return {output.name: values[output] for output in self.function.outputs}

    def _fold(self, op, values):
        if op.op_type.startswith("constexpr_"):
            return _listed(op.materialized_val_inference())
        inputs = {
            name: [_widened(values[x]) for x in var]
            if isinstance(var, list | tuple)
            else _widened(values[var])
            for name, var in op.inputs.items()
        }
        if isinstance(op, ReductionAxes):
            return [_reduce(op.get_operator(), **inputs)]
        if op.op_type in _WITHOUT_VALUE_INFERENCE:
            return [_WITHOUT_VALUE_INFERENCE[op.op_type](**inputs)]
        with Function({}, opset_version=self.function.opset_version):
            results = [var.val for var in _listed(getattr(mb, op.op_type)(**inputs))]
        if any(result is None for result in results):
            raise NotImplementedError(f"coremltools cannot fold {op.name}: the judge needs a {op.op_type}")
        return results


def _listed(x):
    return x if isinstance(x, list | tuple) else [x]


def _widened(x):
    """Floats become a copy in fp32: some value inferences write into their input."""
    return x.astype(np.float32) if isinstance(x, np.ndarray | np.generic) and x.dtype.kind == "f" else x


def _as_declared(x, var):
    x = np.asarray(x).astype(types.nptype_from_builtin(var.dtype))
    fits = x.ndim == var.rank and all(
        is_symbolic(n) or n == m for n, m in zip(var.shape, x.shape, strict=True)
    )
    if not fits:
        raise ValueError(f"{var.name} is declared as {var.shape}, but is {x.shape}")
    return x[()]


def _reduce(operator, x, keep_dims, axes=None):
    # coremltools would pass its own operator a NumPy bool, which NumPy 2.4 refuses.
    return operator(x, axis=None if axes is None else tuple(axes), keepdims=bool(keep_dims))


def _conv(x, weight, strides, pad_type, dilations, groups, pad=None, bias=None):
    if x.ndim != 4 or {*strides, *dilations} != {1}:
        raise NotImplementedError("the judge needs a conv that is not 2D, or has strides or dilations")
    kernel = weight.shape[2:]
    if pad_type == "custom":
        margins = np.reshape(pad, (2, 2))
    else:
        margins = {"valid": [(0, 0)] * 2, "same": [((n - 1) // 2, n // 2) for n in kernel]}[pad_type]
    padded = np.pad(x, [(0, 0), (0, 0), *margins])
    windows = np.lib.stride_tricks.sliding_window_view(padded, kernel, axis=(2, 3))
    parts = zip(np.split(windows, groups, axis=1), np.split(weight, groups), strict=True)
    y = np.concatenate([np.tensordot(a, b, axes=([1, 4, 5], [1, 2, 3])) for a, b in parts], axis=-1)
    return np.moveaxis(y if bias is None else y + bias, -1, 1)


def _silu(x):
    return x / (1 + np.exp(-x))


_WITHOUT_VALUE_INFERENCE = {"conv": _conv, "silu": _silu}
