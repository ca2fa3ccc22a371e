"""Runs a saved package in NumPy, because Core ML itself runs only on Apple systems.

Each operation is computed in float32, and each fp16 result is then rounded to fp16. Real hardware may
round inside an operation too, so this shows what the package says, not what a device does with it.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from netconv import progress
from netconv.backends.numpy_math import peak
from netconv.errors import NetconvError, explained
from netconv.model.tensor import Array
from netconv.targets.coreml.kernels import EXACT, KERNELS, faulty_softplus
from netconv.targets.coreml.package import Operation, Package, Variable


@dataclass
class Runner:
    package: Package
    softplus_fault: bool = False
    # Given this, nothing is rounded, and the largest magnitude of every result is noted here.
    peaks: dict[str, float] | None = None

    def __call__(self, batches: list[Array]) -> list[Mapping[str, Array]]:
        """All batches advance together, so that each weight is decoded once and dropped at once."""
        package = self.package
        if unknown := {op.kind for op in (*package.operations, *package.constants.values())} - set(KERNELS):
            raise NetconvError(f"netconv's runner does not know the operations {', '.join(sorted(unknown))}")
        last_use = {name: op for op in package.operations for name in op.inputs()}
        planes = package.inputs[0]
        values = {planes.name: [self._typed(batch, planes, is_exact=False) for batch in batches]}
        with np.errstate(all="ignore"):
            for done, operation in enumerate(package.operations):
                progress.report("running the package", done / len(package.operations))
                with explained(f"cannot run {operation.kind} {operation.name}"):
                    results = self._run(operation, values, len(batches))
                for index, output in enumerate(operation.outputs):
                    values[output.name] = [result[index] for result in results]
                for name in operation.inputs():
                    if last_use[name] is operation and name not in package.outputs:
                        values.pop(name, None)
        return [{name: values[name][index] for name in package.outputs} for index in range(len(batches))]

    def stored(self, name: str) -> Array:
        """A constant's numbers. Plain ones stay in the file until they are used."""
        constant = self.package.constants[name]
        with explained(f"cannot read {name}"):
            is_plain = constant.kind == "const"
            return np.asarray(
                self.package.decode(constant.arguments["val"][0]) if is_plain else self._constant(name)
            )

    def _run(self, operation: Operation, values: dict[str, list[Array]], count: int) -> list[list[Any]]:
        def for_each_batch(argument: Any) -> list[Any]:
            if isinstance(argument, str) and argument in values:
                return values[argument]
            return [self._constant(argument)] * count

        kernel = KERNELS[operation.kind]
        if self.softplus_fault and operation.kind == "softplus" and operation.outputs[0].dtype == "FLOAT16":
            kernel = faulty_softplus
        arguments = {key: list(map(for_each_batch, items)) for key, items in operation.arguments.items()}
        if (
            operation.kind == "conv"
            and count > 1
            and values.keys() & operation.inputs() == {*operation.inputs("x")}
        ):
            # One big matrix product is much faster than many small ones, and gives each row the same result.
            settings = {key: items[0][0] for key, items in arguments.items()}
            whole = kernel(**settings | {"x": np.concatenate(arguments["x"][0])})
            return [[self._typed(x, operation.outputs[0], is_exact=False)] for x in np.split(whole, count)]
        results = []
        for index in range(count):
            lists = {key: [item[index] for item in items] for key, items in arguments.items()}
            result = kernel(**{key: x if key == "values" else x[0] for key, x in lists.items()})
            pairs = zip(result if isinstance(result, list) else [result], operation.outputs, strict=True)
            results.append([self._typed(x, output, operation.kind in EXACT) for x, output in pairs])
        return results

    def _constant(self, argument: Any) -> Any:
        if isinstance(argument, str):
            return self._run(self.package.constants[argument], {}, 1)[0][0]
        value = self.package.decode(argument)
        return value.astype(np.float32) if getattr(value, "dtype", None) == np.float16 else value

    def _typed(self, x: Any, variable: Variable, is_exact: bool) -> Any:
        if variable.dtype == "STRING":
            return x
        x = np.asarray(x)
        sizes = zip(x.shape, variable.shape, strict=False)
        if x.ndim != len(variable.shape) or any(declared not in (None, size) for size, declared in sizes):
            raise NetconvError(f"{variable.name} is declared as {variable.shape}, but is {x.shape}")
        if not variable.dtype.startswith("FLOAT"):
            return x if is_exact else x.astype(bool if variable.dtype == "BOOL" else np.int32)
        x = x.astype(np.float32, copy=False)
        if self.peaks is not None:
            if variable.name not in self.package.constants:
                self.peaks[variable.name] = max(self.peaks.get(variable.name, 0.0), peak(x))
        elif variable.dtype == "FLOAT16" and not is_exact:
            return round_to_fp16(x)
        return x


def round_to_fp16(x: Array) -> Array:
    """Float32 numbers, rounded as fp16 would. NumPy's own casts take four times as long."""
    exponents = x.view(np.uint32) & np.uint32(0x7F800000)
    if x.size < 1024 or exponents.max() >= _bits(2.0**15):  # near overflow, or not finite
        return x.astype(np.float16).astype(np.float32)
    # Adding a number 1.5 * 2**13 times as large pushes out exactly the bits that fp16 lacks.
    np.maximum(exponents, _bits(2.0**-14), out=exponents)
    exponents += _bits(1.5 * 2**13) - _bits(1.0)
    large = exponents.view(np.float32)
    rounded: Array = x + large
    rounded -= large
    return rounded


def _bits(number: float) -> np.uint32:
    return np.float32(number).view(np.uint32)
