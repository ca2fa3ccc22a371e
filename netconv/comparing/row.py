"""What `compare` says of one model. The fields are public."""

import math
from dataclasses import dataclass

from netconv.verification.report import Verdict


@dataclass(frozen=True)
class ComparedModel:
    """A model that cannot be made, opened or run is "broken", and has a reason but no figures."""

    model: str  # The path that was given, or the options of a variant.
    verdict: Verdict
    reasons: tuple[str, ...] = ()
    bytes: int | None = None
    positions: int | None = None
    mean_kl: float | None = None
    mean_value_error: float | None = None
    same_top_move: float | None = None
    needs: str | None = None  # This is the oldest system or runtime that runs it.
    milliseconds: float | None = None  # One batch takes this long. A simulated model has no time.
    command: str | None = None  # This makes the variant.

    @property
    def passed(self) -> bool:
        """Whether it is a right conversion, as in the report of `verify`."""
        return self.verdict in ("pass", "lossy")

    def to_json(self) -> dict[str, object]:
        """JSON has no infinity, so an error that is not finite is null."""
        return {key: None if value == math.inf else value for key, value in vars(self).items()}
