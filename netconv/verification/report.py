"""What a verification found. The fields are public."""

import math
from dataclasses import asdict, dataclass
from typing import Literal

from netconv.model.budget import Budget

# pass: the model plays like its net.
# lossy: it is right for its kind of compression, but beyond the budget.
# drift: an error is beyond its threshold, or a model that should not be lossy is beyond the budget.
# broken: it is wrong in a way that no rounding explains.
Verdict = Literal["pass", "lossy", "drift", "broken"]


@dataclass(frozen=True)
class Error:
    mean: float
    worst: float


@dataclass(frozen=True)
class Report:
    verdict: Verdict
    reasons: tuple[str, ...]
    positions: int
    same_top_move: float  # as a share of the positions that have a legal move
    other_top_moves: int
    kl: Error  # over the legal moves, in nats
    logit_error: Error  # the largest among a position's legal moves
    value_error: Error  # the largest among win, draw and loss, or that of the one value
    moves_left_error: Error | None  # in plies
    budget: Budget
    worst_fen: str
    precision: str
    compression: str | None
    runtime: str
    simulated: bool
    probes: int = 0  # Made-up inputs were run beside the positions.
    weights_compared: int = 0  # Tensors were found in the model by name, and compared with the net's.

    @property
    def passed(self) -> bool:
        """Whether the model is a right conversion. Only the verdict "pass" says that it plays the same."""
        return self.verdict in ("pass", "lossy")

    def to_json(self) -> dict[str, object]:
        """JSON has no infinity, so an error that is not finite is null."""

        def finite(pairs: list[tuple[str, object]]) -> dict[str, object]:
            return {key: None if value == math.inf else value for key, value in pairs}

        return {"passed": self.passed, **asdict(self, dict_factory=finite)}


def describe_loss(same_top_move: float, positions: int, excess: str) -> str:
    return f"the top move changes in {1 - same_top_move:.1%} of {positions:,} positions, and {excess}"
