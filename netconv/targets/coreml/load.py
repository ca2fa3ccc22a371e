"""Opens a package to be run: in Core ML on macOS, and in netconv's runner elsewhere."""

import sys
from dataclasses import replace
from pathlib import Path

from netconv.errors import warn
from netconv.model.contract import CONTRACT, Interface
from netconv.targets.coreml import device
from netconv.targets.coreml.package import Package
from netconv.targets.coreml.runner import Runner
from netconv.targets.coreml.stored import StoredWeights
from netconv.targets.damage import require_planes
from netconv.targets.runnable import Runnable
from netconv.targets.wdl import WdlReader


def load_package(path: Path) -> Runnable:
    package = Package(path)
    model = simulate(Runner(package))
    require_planes(package.inputs[0].name, package.inputs[0].shape)
    if package.fp16_softplus:
        faulty = simulate(Runner(package, softplus_fault=True))
        model = replace(model, with_softplus_fault=replace(faulty, wdl_reader=model.wdl_reader))
    if sys.platform == "darwin":
        try:
            compute = device.load_in_core_ml(path, model.interface.planes)
            return replace(model, runtime="Core ML", compute=compute, simulated=False)
        except device.Unavailable as error:
            warn(f"{error}; simulating it instead")
    return model


def simulate(runner: Runner) -> Runnable:
    package = runner.package
    return Runnable(
        "coreml",
        "netconv's Core ML runner",
        package.precision,
        package.metadata,
        _interface(package),
        tuple(package.outputs),
        runner,
        package.batches,
        package.compression,
        simulated=True,
        find_weights=StoredWeights(runner),
        wdl_reader=WdlReader(package.path),
    )


def _interface(package: Package) -> Interface:
    """The contract, or the engine's names as converters from ONNX respell them for Core ML."""
    inputs = [x.name for x in package.inputs]
    if not CONTRACT.matches(inputs, package.outputs):
        for prefix in ("", "_", "var_"):
            names = ("input_planes", "output_policy", "output_wdl", "output_value", "output_mlh")
            planes, policy, wdl, value, moves_left = (prefix + name for name in names)
            engine = Interface(planes, policy, wdl, value, moves_left, softmaxed=True)
            if engine.matches(inputs, package.outputs):
                return engine
    CONTRACT.require(inputs, package.outputs)
    return replace(CONTRACT, moves_left="output_mlh") if "output_mlh" in package.outputs else CONTRACT
