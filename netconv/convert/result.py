"""What a conversion tells its caller. The fields are public."""

import os
from dataclasses import dataclass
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
