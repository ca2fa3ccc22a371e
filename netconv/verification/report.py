"""What a verification found. The fields are public."""

import math
from dataclasses import asdict, dataclass


@dataclass(frozen=True)
class Error:
    mean: float
    worst: float


@dataclass(frozen=True)
class Report:
    # "pass": it plays like its net. "lossy": right for its kind of compression, but beyond the budget.
    # "drift": beyond a threshold, or the user's own budget. "broken": far beyond any rounding error.
    verdict: str
    reasons: tuple[str, ...]
    positions: int
    top_move_agreement: float  # a share of the positions that have moves; near ties agree
    top_move_changes: int
    kl: Error  # over the legal moves, in nats
    logit_error: Error  # the largest among a position's legal moves
    value_error: Error  # the largest among win, draw and loss, or that of the one value
    moves_left_error: Error | None  # in plies
    worst_fen: str
    precision: str
    compression: str | None
    runtime: str
    simulated: bool
    probes: int = 0  # made-up inputs that were run beside the positions
    weights_compared: int = 0  # tensors that were found in the model by name, and compared with the net's
    same_top_move: float = 1.0  # a share of the positions that have moves; a near tie that flips is a change
    other_top_moves: int = 0  # how many changes that makes

    @property
    def passed(self) -> bool:
        """Whether the model is a right conversion. Only the verdict "pass" says that it plays the same."""
        return self.verdict in ("pass", "lossy")

    def to_json(self) -> dict[str, object]:
        """JSON has no infinity, so an error that is not finite is null."""

        def finite(pairs: list[tuple[str, object]]) -> dict[str, object]:
            return {key: None if value == math.inf else value for key, value in pairs}

        return {"passed": self.passed, **asdict(self, dict_factory=finite)}
