"""Runs packages in Core ML, on macOS. It follows coremltools' source and is untested on a Mac."""

import platform
import time
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from netconv.errors import NetconvError, explained, summarize
from netconv.model.tensor import Array
from netconv.runtime.runnable import Compute
from netconv.support import frameworks

COMPUTE_UNITS = ("ALL", "CPU_AND_NE", "CPU_AND_GPU", "CPU_ONLY")
_COMPUTE_PLAN = "coremltools.models.compute_plan"

# Core ML lets go of an input later, on a thread of its own, and is reported to crash Python if it is then the
# array's last owner. So inputs pass through buffers that are never freed.
_input_buffers: dict[tuple[int, ...], Array] = {}


class Unavailable(NetconvError):
    """This Mac cannot try the package, as when its target is newer. That says nothing about the package."""


def load_in_core_ml(path: Path, input_name: str, units: str = "ALL") -> Compute:
    model = _load(path, units)

    def predict(planes: Array) -> Any:
        buffer = _input_buffers.setdefault(planes.shape, np.empty(planes.shape, np.float32))
        buffer[...] = planes
        return model.predict({input_name: buffer})

    def compute(batches: list[Array]) -> list[Any]:
        with frameworks.quiet(), explained("Core ML cannot run the package"):
            return [predict(planes) for planes in batches]

    return compute


def placements(path: Path) -> dict[str, str]:
    """The device that Core ML prefers for each operation: NeuralEngine, GPU or CPU."""
    model = _load(path, "ALL")  # the compiled model lives only as long as this object
    if tuple(map(int, platform.mac_ver()[0].split(".")[:2])) < (14, 4) or not find_spec(_COMPUTE_PLAN):
        raise Unavailable("where operations are placed shows only from macOS 14.4 and coremltools 8.1 on")
    with frameworks.quiet(), explained("Core ML gives no compute plan"):
        plan = frameworks.load(_COMPUTE_PLAN).MLComputePlan.load_from_path(model.get_compiled_model_path())
        devices = {}
        for operation in plan.model_structure.program.functions["main"].block.operations:
            if usage := plan.get_compute_device_usage_for_mlprogram_operation(operation):
                kind = type(usage.preferred_compute_device).__name__
                devices[operation.outputs[0].name] = kind.removeprefix("ML").removesuffix("ComputeDevice")
        return devices


def positions_per_second(path: Path, input_name: str, planes: Array, units: str) -> float:
    compute = load_in_core_ml(path, input_name, units)
    compute([planes])  # the first call prepares the device
    calls, start = 0, time.perf_counter()
    while (elapsed := time.perf_counter() - start) < 1:
        compute([planes])
        calls += 1
    return calls * len(planes) / elapsed


def _load(path: Path, units: str) -> Any:
    ct = frameworks.load("coremltools")
    with frameworks.quiet(), explained("Core ML cannot load the package"):
        model = ct.models.MLModel(str(path), compute_units=ct.ComputeUnit[units])
    if model._framework_error:  # coremltools only warns of this
        raise NetconvError(f"Core ML refuses the package: {summarize(model._framework_error)}")
    if model.__proxy__ is None:
        raise Unavailable("Core ML on this Mac is too old for the package, or coremltools cannot reach it")
    return model
