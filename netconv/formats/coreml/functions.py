"""Turns a package with enumerated batch sizes into one with a function of fixed shape for each size.

The result has the form that coremltools' `save_multifunction` gives. Only the specification changes, so all
functions point to the same bytes in the weight file, whether those are compressed or not.
"""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from netconv.formats.coreml.package import FIXED_BATCHES_KEY, Package, Variable
from netconv.formats.coreml.simulator import Simulator
from netconv.formats.options import function_names
from netconv.model.contract import PLANES_SHAPE
from netconv.model.tensor import Array


@dataclass
class _ShapeRecorder(Simulator):
    shapes: dict[str, tuple[int, ...]] = field(default_factory=dict)

    def _typed(self, x: Array, variable: Variable, is_exact: bool) -> Array:
        self.shapes[variable.name] = x.shape[1:]
        return super()._typed(x, variable, is_exact)


def fix_batches(spec: Any, package: Package) -> None:
    """Changes `spec`, which is the specification of `package`."""
    description, functions = spec.description, spec.mlProgram.functions
    flexible = type(functions["main"])()
    flexible.CopyFrom(functions["main"])
    for size, name in function_names(package.batches).items():
        recorder = _ShapeRecorder(package)
        recorder([np.zeros((size, *PLANES_SHAPE), np.float32)])
        functions[name].CopyFrom(flexible)
        _fix_variables(functions[name], recorder.shapes)
        described = description.functions.add(name=name, input=description.input, output=description.output)
        for feature in (*described.input, *described.output):
            feature.type.multiArrayType.ClearField("ShapeFlexibility")
            feature.type.multiArrayType.shape[:] = recorder.shapes[feature.name]
    description.ClearField("input")
    description.ClearField("output")
    description.defaultFunctionName = "main"
    description.metadata.userDefined[FIXED_BATCHES_KEY] = ",".join(map(str, package.batches))


def _fix_variables(function: Any, shapes: dict[str, tuple[int, ...]]) -> None:
    operations = function.block_specializations[function.opset].operations
    for variable in (*function.inputs, *(output for operation in operations for output in operation.outputs)):
        for axis, dimension in enumerate(variable.type.tensorType.dimensions):
            if not dimension.HasField("constant"):
                dimension.constant.size = shapes[variable.name][axis]
