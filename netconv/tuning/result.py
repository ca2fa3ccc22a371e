"""What tuning tells its caller. The fields are public."""

import os
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Literal

OPENING_PLIES = 10  # Maia's papers leave these out, since they are played from memory.


@dataclass(frozen=True)
class Change:
    before: float
    after: float
    gain_interval: tuple[float, float] | None  # This is the 95% interval of the gain; one game has none.

    @property
    def is_clear_gain(self) -> bool:
        return self.gain_interval is not None and self.gain_interval[0] > 0


@dataclass(frozen=True)
class Figures:
    moves: int
    top_1: Change
    mean_log_probability: Change


@dataclass(frozen=True)
class Tuning:
    """What tuning did. It can be used wherever the output's path can."""

    path: Path
    seconds: float
    verdict: Literal["better", "within noise", "unchanged"]
    epochs: int
    training_games: int
    training_moves: int
    held_out_games: int
    held_out: dict[str, Figures]  # The keys are "all", "opening" and "later", where there are such moves.
    mean_value_change: float  # The value is win less loss, from -1 to 1.
    notes: tuple[str, ...]

    def __fspath__(self) -> str:
        return os.fspath(self.path)

    def to_json(self) -> dict[str, object]:
        return asdict(self) | {"path": str(self.path), "seconds": round(self.seconds, 3)}
