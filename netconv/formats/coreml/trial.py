"""Tries a package on each choice of this Mac's compute units: is it right there, and how fast?"""

import math
import time
from dataclasses import dataclass, field, replace

import numpy as np

from netconv.errors import NetconvError, warn
from netconv.formats.coreml import device
from netconv.formats.coreml.load import simulate
from netconv.formats.coreml.package import Package
from netconv.formats.coreml.simulator import Simulator
from netconv.model.contract import Outputs
from netconv.model.scheme import Scheme
from netconv.model.tensor import Array
from netconv.model.thresholds import thresholds_for
from netconv.runtime.numpy_math import peak
from netconv.runtime.runnable import Runnable
from netconv.support import progress

SECONDS_OF_TIMING = 1.0


@dataclass(frozen=True)
class Errors:
    """Holds the largest errors at any batch size. None stands for one that is not finite."""

    logit: float | None
    value: float | None
    moves_left: float | None
    passed: bool


@dataclass
class DeviceReport:
    placements: dict[str, str] = field(default_factory=dict)  # by operation
    # These two are by choice of compute units.
    positions_per_second: dict[str, float] = field(default_factory=dict)
    errors: dict[str, Errors] = field(default_factory=dict)
    failures: dict[str, str] = field(default_factory=dict)  # why a choice could not load or run the package

    @property
    def wrong_units(self) -> list[str]:
        return [*(units for units, errors in self.errors.items() if not errors.passed), *self.failures]


def try_on_device(package: Package, planes: Array, expected: Outputs[Array] | None) -> DeviceReport:
    """Raises if Core ML refuses the package on all units, and only warns if the Mac is too old.

    Without `expected`, as for a package that netconv cannot simulate, the processor's results stand in.
    """
    report, model = DeviceReport(), simulate(Simulator(package))
    try:
        expected = expected or replace(model, compute=device.load_in_core_ml(package, "CPU_ONLY")).run(planes)
        for units in device.compute_units():
            progress.report(f"trying {units}")
            try:
                model = replace(model, compute=device.load_in_core_ml(package, units))
                errors, speed = _errors(model, planes, expected), _positions_per_second(model, planes)
                report.errors[units], report.positions_per_second[units] = errors, speed
            except device.Unavailable:
                raise
            except NetconvError as error:
                report.failures[units] = str(error)
    except device.Unavailable as error:
        warn(f"{package.path}: {error}")
        return report
    if not report.errors:
        raise NetconvError(report.failures["ALL"])
    try:
        report.placements = device.placements(package)
    except NetconvError as error:
        warn(f"{package.path}: {error}")
    return report


def _errors(model: Runnable, planes: Array, expected: Outputs[Array]) -> Errors:
    runs = [replace(model, batches=(size,)).run(_filled(planes, size)) for size in model.batches]
    with np.errstate(invalid="ignore"):
        errors = [
            0.0 if right is None else max(peak(x - _filled(right, len(x))) for x in results)
            for right, *results in zip(expected, *runs, strict=True)
        ]
    allowed = thresholds_for(Scheme(model.scheme.arithmetic))
    limits = (allowed.logit_limit(peak(expected.policy)), allowed.value, allowed.moves_left)
    passed = all(error <= limit < math.inf for error, limit in zip(errors, limits, strict=True))
    return Errors(finite(errors[0]), finite(errors[1]), finite(errors[2]), passed)


def finite(number: float) -> float | None:
    return number if math.isfinite(number) else None


def _filled(rows: Array, count: int) -> Array:
    """Repeats the rows until there are at least so many, so that every row of a large batch is judged."""
    return np.resize(rows, (max(count, len(rows)), *rows.shape[1:]))


def _positions_per_second(model: Runnable, planes: Array) -> float:
    """Times the largest batch size. The model has already run, which prepares the device."""
    size = max(model.batches)
    batch = _filled(planes, size)[:size]
    calls, start = 0, time.perf_counter()
    while (elapsed := time.perf_counter() - start) < SECONDS_OF_TIMING or not calls:
        model.compute([batch])
        calls += 1
    return calls * size / elapsed
