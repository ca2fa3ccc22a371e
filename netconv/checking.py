"""The Neural Engine report on a package: the rules, applied with measurements on real positions."""

import math
import sys
from collections import Counter
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np

from netconv import progress
from netconv.backends.numpy_math import peak
from netconv.errors import NetconvError, about, warn
from netconv.model.tensor import Array
from netconv.sources import settle_input_format
from netconv.targets.coreml import device
from netconv.targets.coreml.load import simulate
from netconv.targets.coreml.package import Package
from netconv.targets.coreml.rules import RULES, Subject, measure_headroom
from netconv.targets.coreml.runner import Runner
from netconv.targets.detect import model_kind, refuse_part_of_a_model
from netconv.verification.evaluation import Batch
from netconv.verification.positions import builtin_positions

_POSITIONS = 16
_TIGHTEST_LAYERS = 5


def check_package(path: Path) -> dict[str, Any]:
    """The report, in the form that `netconv check --json` prints."""
    with about(path):
        path.stat()
        refuse_part_of_a_model(path)
        if model_kind(path) != "coreml":
            raise NetconvError("not a Core ML package; make one with `netconv coreml`")
        package = Package(path)
        input_format = (
            settle_input_format(package.metadata, None, path) if package.metadata.input_format else 1
        )
        planes = Batch.of(builtin_positions(_POSITIONS), input_format).planes
        measurements: dict[str, float] = {}
        headroom, shift = [], None
        try:
            simulate(Runner(package, peaks=measurements)).run(planes)
            headroom = measure_headroom(package, measurements)
            shift = _softplus_shift(package, planes) if package.fp16_softplus else None
        except NetconvError as error:
            measurements.clear()
            warn(f"{path}: the overflow rules were not checked: {error}")

        subject = Subject(package, headroom)
        findings = [
            {
                "rule": rule.name,
                "blocker": rule.is_blocker,
                "operations": names,
                "why": rule.why,
                "advice": rule.advice,
            }
            for rule in RULES
            if (names := list(rule.find(subject)))
        ]
        passed = not any(finding["blocker"] for finding in findings)
        return {
            "passed": passed,
            "verdict": "no known blocker" if passed else "blocked",
            "precision": package.precision,
            "compression": package.compression,
            "findings": findings,
            "operations": dict(Counter(op.kind for op in package.operations).most_common()),
            "positions": _POSITIONS if measurements else 0,
            "headroom": [
                asdict(entry) | {"peak": _finite(entry.peak), "factor": entry.factor}
                for entry in headroom[:_TIGHTEST_LAYERS]
            ],
            "softplus_policy_error": shift,
            "device": _on_device(package, planes) if sys.platform == "darwin" else None,
        }


def _finite(number: float) -> float | None:
    return number if math.isfinite(number) else None


def _softplus_shift(package: Package, planes: Array) -> float | None:
    """How far the policy's logits move once the Neural Engine's softplus fault is modelled."""
    model = simulate(Runner(package))
    model.wdl_reader.has_warned = True  # the run that measured the peaks has said all there is to say
    right = model.run(planes)
    faulty = replace(model, compute=Runner(package, softplus_fault=True)).run(planes)
    with np.errstate(invalid="ignore"):
        return _finite(peak(faulty.policy - right.policy))


def _on_device(package: Package, planes: Array) -> dict[str, Any]:
    """If Core ML refuses the package, that is an error, and not left to a warning."""
    report: dict[str, Any] = {"placements": {}, "positions_per_second": {}}
    batch = np.resize(planes, (max(package.batches), *planes.shape[1:]))
    try:
        for units in device.COMPUTE_UNITS:
            progress.report(f"timing {units}")
            speed = device.positions_per_second(package.path, package.inputs[0].name, batch, units)
            report["positions_per_second"][units] = speed
        report["placements"] = device.placements(package.path)
    except device.Unavailable as error:
        warn(f"{package.path}: {error}")
    return report
