"""Runs a saved package in NumPy, because Core ML itself runs only on Apple systems.

Each operation is computed in float32, and each fp16 result is then rounded to fp16. Real hardware may
round inside an operation too, so this shows what the package says, not what a device does with it.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from netconv.errors import NetconvError, explained
from netconv.formats.coreml.kernels import EXACT, KERNELS, faulty_softplus, unknown
from netconv.formats.coreml.package import Operation, Package, Variable
from netconv.model.half import round_to_fp16, widen
from netconv.model.tensor import Array
from netconv.runtime.numpy_math import peak
from netconv.support import progress

_ELEMENTWISE = {"add", "cast", "elu", "exp", "identity", "mul", "real_div", "relu", "rsqrt", "sigmoid"}
_ELEMENTWISE |= {"erf", "gelu", "silu", "softplus", "sqrt", "square", "sub", "tanh"}
_AXES_PARAMETER = {"layer_norm": "axes", "reduce_mean": "axes", "reduce_sum": "axes", "softmax": "axis"}


@dataclass
class Simulator:
    package: Package
    softplus_fault: bool = False
    # Given this, nothing is rounded, and the largest magnitude of every result is noted here.
    peaks: dict[str, float] | None = None

    def __call__(self, batches: list[Array]) -> list[Mapping[str, Array]]:
        """All batches advance together, so that each weight is decoded once and dropped at once.

        They must have one size: each computed value is an array with an extra first axis, for the batches.
        """
        package = self.package.at(len(batches[0]))
        if package is not self.package:
            return replace(self, package=package)(batches)
        if kinds := {op.kind for op in (*package.operations, *package.constants.values())} - set(KERNELS):
            raise unknown(f"the operations {', '.join(sorted(kinds))}")
        last_use = {name: op for op in package.operations for name in op.inputs()}
        planes = package.inputs[0]
        values = {planes.name: self._typed(np.stack(batches), planes, is_exact=False)}
        with np.errstate(all="ignore"):
            for done, operation in enumerate(package.operations):
                progress.report("running the package", done / len(package.operations))
                with explained(f"cannot run {operation.kind} {operation.name}"):
                    results = self._run(operation, values, len(batches))
                    for output, result in zip(operation.outputs, results, strict=True):
                        values[output.name] = self._typed(result, output, operation.kind in EXACT)
                for name in operation.inputs():
                    if last_use[name] is operation and name not in package.outputs:
                        values.pop(name, None)
        return [{name: values[name][index] for name in package.outputs} for index in range(len(batches))]

    def stored(self, name: str) -> Array:
        """Returns a constant's numbers. Plain ones stay in the file until they are used."""
        with explained(f"cannot read {name}"):
            plain = self.package.plain_value(name)
            return np.asarray(self._constant(name) if plain is None else plain)

    def _run(self, operation: Operation, values: dict[str, Array], count: int) -> list[Array]:
        kernel = KERNELS[operation.kind]
        if self.softplus_fault and operation.kind == "softplus" and operation.outputs[0].dtype == "FLOAT16":
            kernel = faulty_softplus

        def for_each_batch(argument: Any) -> Any:
            is_computed = isinstance(argument, str) and argument in values
            return values[argument] if is_computed else [self._constant(argument)] * count

        lists = {key: list(map(for_each_batch, items)) for key, items in operation.arguments.items()}
        computed = {key: x for key, [x, *_] in lists.items() if isinstance(x, np.ndarray)}
        constants = {key: x[0] for key, [x, *_] in lists.items() if key not in computed}
        if operation.kind == "reshape" and set(computed) == {"x"}:
            shape = kernel(np.empty(computed["x"].shape[1:], bool), **constants).shape
            return [computed["x"].reshape(count, *shape)]
        if computed and _treats_rows_alike(operation.kind, {k: x[0] for k, x in computed.items()}, constants):
            result = kernel(**constants, **{key: x.reshape(-1, *x.shape[2:]) for key, x in computed.items()})
            return [result.reshape(count, -1, *result.shape[1:])]

        results = []
        for index in range(count):
            own = {key: [item[index] for item in items] for key, items in lists.items()}
            result = kernel(**{key: x if key == "values" else x[0] for key, x in own.items()})
            results.append(result if isinstance(result, list) else [result])
        return [np.stack(each) for each in zip(*results, strict=True)]

    def _constant(self, argument: Any) -> Any:
        if not isinstance(argument, str):
            value = self.package.decode(argument)
            return widen(value) if getattr(value, "dtype", None) == np.float16 else value
        constant = self.package.constants[argument]
        value = KERNELS[constant.kind](**{key: self._constant(x) for key, [x] in constant.arguments.items()})
        [output] = constant.outputs
        if output.dtype == "STRING":
            return value
        return self._typed(np.asarray(value)[None], output, constant.kind in EXACT)[0]

    def _typed(self, x: Array, variable: Variable, is_exact: bool) -> Array:
        sizes = zip(x.shape[1:], variable.shape, strict=False)
        if x.ndim - 1 != len(variable.shape) or any(declared not in (None, size) for size, declared in sizes):
            raise NetconvError(f"{variable.name} is declared as {variable.shape}, but is {x.shape[1:]}")
        if not variable.dtype.startswith("FLOAT"):
            return x if is_exact else x.astype(bool if variable.dtype == "BOOL" else np.int32)
        x = x.astype(np.float32, copy=False)
        if self.peaks is not None:
            if variable.name not in self.package.constants:
                self.peaks[variable.name] = max(self.peaks.get(variable.name, 0.0), peak(x))
        elif variable.dtype == "FLOAT16" and not is_exact:
            return round_to_fp16(x)
        return x


def _treats_rows_alike(kind: str, computed: Mapping[str, Array], constants: Mapping[str, Array]) -> bool:
    """If so, many batches can run as one, which is several times faster. The arguments are one batch's."""
    rank, *other_ranks = {x.ndim for x in computed.values()}
    if rank < 2 or other_ranks or len({len(x) for x in computed.values()}) > 1:
        return False
    if kind in _ELEMENTWISE or (kind == "matmul" and rank > 2):
        return all(np.ndim(x) < rank or (np.ndim(x) == rank and len(x) == 1) for x in constants.values())
    if kind in ("quantize", "dequantize"):
        return "axis" not in constants
    if set(computed) != {"x"}:
        return False
    if kind in _AXES_PARAMETER:
        return bool(np.all(constants.get(_AXES_PARAMETER[kind], 0) % rank != 0))
    return kind in ("conv", "linear") or (kind == "transpose" and constants["perm"][0] == 0)
