"""The Neural Engine report on a package: the rules, applied with measurements on real positions."""

import sys
from collections import Counter
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import numpy as np

from netconv.encoding.batch import Batch
from netconv.encoding.encoding import CLASSICAL, recorded_encoding
from netconv.errors import NetconvError, about, warn
from netconv.formats.coreml.format import COREML
from netconv.formats.coreml.load import simulate
from netconv.formats.coreml.package import Package
from netconv.formats.coreml.rules import RULES, Headroom, Subject, measure_headroom
from netconv.formats.coreml.simulator import Simulator
from netconv.formats.coreml.trial import DeviceReport, finite, try_on_device
from netconv.formats.opening import refuse_fragment
from netconv.games.positions import builtin_positions
from netconv.model.tensor import Array
from netconv.runtime.numpy_math import peak
from netconv.runtime.runnable import Runnable

_POSITIONS = 16
_TIGHTEST_LAYERS = 5


@dataclass(frozen=True)
class Finding:
    rule: str
    blocker: bool
    operations: list[str]
    why: str
    advice: str


@dataclass(frozen=True)
class CheckReport:
    """The fields are the JSON keys of `netconv check`."""

    precision: str
    compression: str | None
    findings: list[Finding]
    operations: dict[str, int]
    positions: int
    headroom: list[Headroom]
    softplus_policy_error: float | None
    device: DeviceReport | None

    @property
    def passed(self) -> bool:
        return not any(finding.blocker for finding in self.findings)

    @property
    def verdict(self) -> str:
        return "no known blocker" if self.passed else "blocked"

    def to_json(self) -> dict[str, object]:
        headroom = [asdict(x) | {"peak": finite(x.peak), "factor": x.factor} for x in self.headroom]
        return {"passed": self.passed, "verdict": self.verdict, **asdict(self), "headroom": headroom}


def check_package(path: Path) -> CheckReport:
    with about(path):
        path.stat()
        refuse_fragment(path)
        if not COREML.recognises(path):
            raise NetconvError("not a Core ML package; make one with `netconv coreml`")
        package = Package(path)
        encoding = recorded_encoding(package.metadata.input_format) or CLASSICAL
        planes = Batch.of(builtin_positions(_POSITIONS), encoding).planes
        measurements: dict[str, float] = {}
        headroom, shift, exact = [], None, None
        try:
            exact = simulate(Simulator(package, peaks=measurements)).run(planes)
            headroom = measure_headroom(package, measurements)
            shift = _softplus_shift(simulate(Simulator(package)), planes)
        except NetconvError as error:
            measurements.clear()
            warn(f"{path}: the overflow rules were not checked: {error}")

        device = try_on_device(package, planes, exact) if sys.platform == "darwin" else None
        wrong_units = device.wrong_units if device else []
        functions = [package.at(size) for size in package.functions] or [package]
        subjects = [Subject(function, headroom, measurements, wrong_units) for function in functions]
        findings = [
            Finding(rule.name, rule.is_blocker, names, rule.why, rule.advice)
            for rule in RULES
            if (names := list(dict.fromkeys(name for subject in subjects for name in rule.find(subject))))
        ]
        return CheckReport(
            precision=package.precision,
            compression=package.compression,
            findings=findings,
            operations=dict(Counter(op.kind for op in package.operations).most_common()),
            positions=_POSITIONS if measurements else 0,
            headroom=headroom[:_TIGHTEST_LAYERS],
            softplus_policy_error=shift,
            device=device,
        )


def _softplus_shift(model: Runnable, planes: Array) -> float | None:
    """Measures how far the policy's logits move once the Neural Engine's softplus fault is modelled."""
    if not (faulty := model.quirks.with_softplus_fault):
        return None
    right, wrong = (replace(x, wdl_reader=None).run(planes).policy for x in (model, faulty))
    with np.errstate(invalid="ignore"):
        return finite(peak(wrong - right))
