"""Runs packages in Core ML, on macOS. It follows coremltools' source and is untested on a Mac."""

from importlib.util import find_spec
from typing import Any

import numpy as np

from netconv.errors import NetconvError, explained, summarize
from netconv.formats.coreml.package import Package
from netconv.formats.coreml.systems import SYSTEMS_FOR_SPECIFICATION
from netconv.model.tensor import Array
from netconv.runtime.runnable import Compute
from netconv.support import frameworks

_COMPUTE_PLAN = "coremltools.models.compute_plan"

# Core ML lets go of an input later, on a thread of its own, and is reported to crash Python if it is then the
# array's last owner. So inputs pass through buffers that are never freed.
_input_buffers: dict[tuple[int, ...], Array] = {}


class Unavailable(NetconvError):
    """This Mac cannot try the package, as when its target is newer. That says nothing about the package."""


def compute_units() -> list[str]:
    """Lists the choices that this Mac has."""
    return ["ALL", *(["CPU_AND_NE"] if _macos_version() >= (13,) else []), "CPU_AND_GPU", "CPU_ONLY"]


def load_in_core_ml(package: Package, units: str = "ALL") -> Compute:
    input_name = package.inputs[0].name
    default = _load(package, units)
    others = {size: _load(package, units, name) for size, name in package.functions.items() if name != "main"}

    def predict(planes: Array) -> Any:
        buffer = _input_buffers.setdefault(planes.shape, np.empty(planes.shape, np.float32))
        buffer[...] = planes
        return others.get(len(planes), default).predict({input_name: buffer})

    def compute(batches: list[Array]) -> list[Any]:
        with frameworks.quiet(), explained("Core ML cannot run the package"):
            return [predict(planes) for planes in batches]

    return compute


def placements(package: Package) -> dict[str, str]:
    """Finds the device that Core ML prefers for each operation: NeuralEngine, GPU or CPU."""
    if _macos_version() < (14, 4) or not find_spec(_COMPUTE_PLAN):
        raise Unavailable("where operations are placed shows only from macOS 14.4 and coremltools 8.1 on")
    model = _load(package, "ALL")  # the compiled model lives only as long as this object
    with frameworks.quiet(), explained("Core ML gives no compute plan"):
        plan = frameworks.load(_COMPUTE_PLAN).MLComputePlan.load_from_path(model.get_compiled_model_path())
        devices = {}
        for operation in plan.model_structure.program.functions["main"].block.operations:
            if usage := plan.get_compute_device_usage_for_mlprogram_operation(operation):
                kind = type(usage.preferred_compute_device).__name__
                devices[operation.outputs[0].name] = kind.removeprefix("ML").removesuffix("ComputeDevice")
        return devices


def _macos_version() -> tuple[int, ...]:
    # Python's own `mac_ver` says 10.16 on every newer system if it was built for an old one.
    return tuple(frameworks.load("coremltools").models.utils._macos_version())


def _load(package: Package, units: str, function: str | None = None) -> Any:
    ct = frameworks.load("coremltools")
    # The class is None if coremltools could not import its native library.
    if not ct.models.model._MLModelProxy:
        raise Unavailable("this coremltools lacks the native library that calls Core ML")
    # This comes first, because Core ML refuses a package that is too new in the same way as a bad one.
    _, needed = SYSTEMS_FOR_SPECIFICATION.get(package.spec.specificationVersion, (0, 0))
    if (own := _macos_version()[0]) < needed:
        raise Unavailable(f"the package needs macOS {needed}, and this Mac has {own}")
    chosen = {"function_name": function} if function else {}  # coremltools 7 lacks the argument
    with frameworks.quiet(), explained("Core ML cannot load the package"):
        model = ct.models.MLModel(str(package.path), compute_units=ct.ComputeUnit[units], **chosen)
    if model._framework_error:  # coremltools only warns of this
        raise NetconvError(f"Core ML refuses the package: {summarize(model._framework_error)}")
    if model.__proxy__ is None:
        raise Unavailable("Core ML on this Mac is too old for the package, or coremltools cannot reach it")
    return model
