"""Opens a package to be run: in Core ML on macOS, and in netconv's simulator elsewhere."""

import sys
from dataclasses import replace
from functools import partial
from pathlib import Path

from netconv.errors import warn
from netconv.formats.coreml import device
from netconv.formats.coreml.package import Package
from netconv.formats.coreml.simulator import Simulator
from netconv.formats.coreml.stored import StoredWeights
from netconv.formats.coreml.systems import oldest_systems
from netconv.formats.damage import require_planes
from netconv.model.contract import CONTRACT, Interface
from netconv.model.scheme import Scheme
from netconv.runtime.runnable import Needs, Quirks, Runnable
from netconv.runtime.wdl import WdlReader


def load_package(path: Path) -> Runnable:
    package = Package(path)
    model = simulate(Simulator(package))
    require_planes(package.inputs[0].name, package.inputs[0].shape)
    if sys.platform == "darwin":
        try:
            compute = device.load_in_core_ml(package)
            return replace(model, runtime="Core ML", compute=compute, simulated=False)
        except device.Unavailable as error:
            warn(f"{error}; simulating it instead")
    return model


def simulate(simulator: Simulator) -> Runnable:
    package, interface = simulator.package, _interface(simulator.package)
    model = Runnable(
        "netconv's Core ML runner",
        Scheme.of(package.precision, package.compression),
        package.metadata,
        interface,
        tuple(package.outputs),
        simulator,
        package.batches,
        simulated=True,
        find_weights=StoredWeights(simulator),
        wdl_reader=WdlReader.of(package.path, package.metadata, interface.softmaxed),
        find_needs=partial(Needs, oldest_systems(package.spec.specificationVersion)),
    )
    faulty = replace(model, compute=Simulator(package, softplus_fault=True))
    return replace(model, quirks=Quirks(with_softplus_fault=faulty if package.fp16_softplus else None))


def _interface(package: Package) -> Interface:
    """Finds the contract's names, or the engine's as converters from ONNX respell them for Core ML."""
    inputs = [x.name for x in package.inputs]
    if not CONTRACT.matches(inputs, package.outputs):
        for prefix in ("", "_", "var_"):
            names = ("input_planes", "output_policy", "output_wdl", "output_value", "output_mlh")
            planes, policy, wdl, value, moves_left = (prefix + name for name in names)
            engine = Interface(planes, policy, wdl, value, moves_left, softmaxed=True, alias_of="lc0")
            if engine.matches(inputs, package.outputs):
                return engine
    CONTRACT.require(inputs, package.outputs)
    return replace(CONTRACT, moves_left="output_mlh") if "output_mlh" in package.outputs else CONTRACT
