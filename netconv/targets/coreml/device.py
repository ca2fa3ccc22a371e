"""What needs Core ML itself, and so macOS. Written against coremltools' source, and never yet run."""

import time
from pathlib import Path
from typing import Any

from netconv import frameworks
from netconv.errors import NetconvError, explained
from netconv.model.tensor import Array
from netconv.targets.runnable import Compute

COMPUTE_UNITS = ("ALL", "CPU_AND_NE", "CPU_AND_GPU", "CPU_ONLY")


def load_in_core_ml(path: Path, input_name: str, units: str = "ALL") -> Compute:
    model = _load(path, units)

    def compute(batches: list[Array]) -> list[Any]:
        with frameworks.quiet(), explained("Core ML cannot run the package"):
            return [model.predict({input_name: planes}) for planes in batches]

    return compute


def placements(path: Path) -> dict[str, str]:
    """The device that Core ML prefers for each operation: NeuralEngine, GPU or CPU."""
    model = _load(path, "ALL")  # the compiled model lives only as long as this object
    with frameworks.quiet(), explained("no compute plan (it needs macOS 14.4 and coremltools 8.1)"):
        from coremltools.models.compute_plan import MLComputePlan

        plan = MLComputePlan.load_from_path(model.get_compiled_model_path())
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
    if model.__proxy__ is None:  # coremltools only warns of this
        raise NetconvError(f"Core ML on this Mac cannot load {path.name}")
    return model
