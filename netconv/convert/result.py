"""What a conversion tells its caller. The fields are public."""

import os
from dataclasses import dataclass, replace
from pathlib import Path

from netconv.model.budget import Budget
from netconv.verification.report import Report


@dataclass(frozen=True)
class StoredLayers:
    kind: str  # such as "palette4" or "fp16"
    weights: int
    layers: tuple[str, ...]


@dataclass(frozen=True)
class Quantization:
    """What quantization saves, and what it costs on positions that it has not seen."""

    kind: str
    bytes_before: int  # These two count the weights alone.
    bytes_after: int
    positions: int
    same_top_move: float
    mean_kl: float
    mean_value_error: float
    budget: Budget
    storage: tuple[StoredLayers, ...]

    def as_in(self, report: Report) -> "Quantization":
        """Takes over the figures of a verification, which may have run the saved model itself."""
        return replace(
            self,
            positions=report.positions,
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
