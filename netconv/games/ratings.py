"""The ratings that Maia-3 takes as an input."""

import math
import numbers
from dataclasses import dataclass
from typing import Any

from netconv.errors import OptionError
from netconv.model.contract import MAIA3

DEFAULT_RATING, HIGHEST_RATING = 1500, 5000
_LOWEST_SAMPLED, _SAMPLED_RANGE = 600, 2201


@dataclass(frozen=True)
class Ratings:
    """None stands for one that is not known."""

    mover: float | None = None
    opponent: float | None = None

    def __post_init__(self) -> None:
        for rating in (self.mover, self.opponent):
            given: Any = 0 if rating is None else rating
            if isinstance(given, bool) or not isinstance(given, numbers.Real) or not math.isfinite(given):
                raise OptionError(f"a rating must be a number, such as {DEFAULT_RATING}, not {rating!r}")

    def require_use_in(self, input_format: int) -> None:
        if input_format != MAIA3 and self != Ratings():
            raise OptionError("only Maia-3 takes ratings; an Lc0 net, and so the first Maia, has one level")

    def over(self, tagged: "Ratings") -> "Ratings":
        """These in place of a game's own. If the mover's is given, neither of the game's counts."""
        if self.mover is not None:
            return self
        return Ratings(tagged.mover, tagged.opponent if self.opponent is None else self.opponent)

    def settled(self) -> tuple[float, float]:
        mover = DEFAULT_RATING if self.mover is None else self.mover
        return mover, mover if self.opponent is None else self.opponent


def sample_tags(number: int) -> dict[str, str]:
    """The rating tags of a built-in game or position. Any few of them are spread from 600 to 2800."""
    white = _LOWEST_SAMPLED + (900 + 1361 * number) % _SAMPLED_RANGE
    return {"whiteelo": str(white), "blackelo": str(white + (137 * number + 60) % 401 - 200)}
