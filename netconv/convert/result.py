"""What a conversion tells its caller. The fields are public."""

import os
from dataclasses import dataclass, replace
from pathlib import Path

from netconv.verification.report import Report


@dataclass(frozen=True)
class Storage:
    kind: str  # such as "palette4" or "fp16"
    weights: int
    layers: tuple[str, ...]


@dataclass(frozen=True)
class Quantization:
    """What rounding costs against the original, on unseen positions, and where the bits went."""

    kind: str
    positions: int
    top_move_agreement: float
    mean_kl: float
    mean_value_error: float
    storage: tuple[Storage, ...]
    same_top_move: float = 1.0  # unlike in `top_move_agreement`, a near tie that flips counts as a change

    def as_in(self, report: Report) -> "Quantization":
        """With the figures of a verification, which may be those of the saved model itself."""
        return replace(
            self,
            top_move_agreement=report.top_move_agreement,
            same_top_move=report.same_top_move,
            mean_kl=report.kl.mean,
            mean_value_error=report.value_error.mean,
        )


@dataclass(frozen=True)
class Conversion:
    """What a conversion did. It can be used wherever the output's path can."""

    path: Path
    size: int  # in bytes
    seconds: float
    verification: Report | None
    rescaled: tuple[str, ...]  # the layers that were scaled to fit fp16
    notes: tuple[str, ...]
    quantization: Quantization | None = None

    def __fspath__(self) -> str:
        return os.fspath(self.path)
