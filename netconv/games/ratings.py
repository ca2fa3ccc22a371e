"""The ratings that Maia-3 takes as an input."""

import math
import numbers
import re
from dataclasses import dataclass

from netconv.errors import OptionError

DEFAULT_RATING, HIGHEST_RATING = 1500, 5000
NEEDS_MAIA3 = (
    "--rating needs a Maia-3 net. For another level of this Maia, use another file, such as maia-1900."
)
_LOWEST_POSSIBLE = 100  # Files write 0, 1 or -1 for an unknown rating.
_LOWEST_SAMPLED, _SAMPLED_RANGE = 600, 2201
# One number, perhaps with a thousands separator. Words, a count of provisional games or a note may follow.
_RATING = re.compile(r"[^\d-]*(\d[,.'\u2019\s]?\d{3}|\d{3})([.,]\d+)?(?:[Pp/]\d{1,2})?(?:\s*\(.*|\D*)")


def parse_rating(text: str) -> float | None:
    """Reads `2500`, `2,500`, `2500P` or `2500 (FIDE)`. Gives None for an unknown or impossible rating."""
    if re.fullmatch(r"\d\.\d+[eE]\+?0?\d", text):  # NumPy and spreadsheets may write 2.5e+03.
        text = f"{float(text):.1f}"
    if not (match := _RATING.fullmatch(text[:100])):
        return None
    rating = float(re.sub(r"\D", "", match[1]) + (match[2] or "").replace(",", "."))
    return rating if _LOWEST_POSSIBLE <= rating <= HIGHEST_RATING else None


def _is_number(given: object) -> bool:
    return isinstance(given, numbers.Real) and not isinstance(given, bool) and math.isfinite(given)


@dataclass(frozen=True)
class Ratings:
    """None stands for a rating that is not known."""

    mover: float | None = None
    opponent: float | None = None

    def __post_init__(self) -> None:
        for rating in (self.mover, self.opponent):
            if rating is not None and not _is_number(rating):
                raise OptionError(f"a rating must be a number, such as {DEFAULT_RATING}, not {rating!r}")

    def over(self, tagged: "Ratings") -> "Ratings":
        """Puts these in place of a game's own ratings. If the mover's is given, it replaces both."""
        if self.mover is not None:
            return self
        return Ratings(tagged.mover, tagged.opponent if self.opponent is None else self.opponent)

    def settled(self) -> tuple[float, float]:
        mover = DEFAULT_RATING if self.mover is None else self.mover
        return mover, mover if self.opponent is None else self.opponent


NO_RATINGS = Ratings()


def sample_tags(number: int) -> dict[str, str]:
    """The rating tags of a built-in game or position. Any few of them are spread from 600 to 2800."""
    white = _LOWEST_SAMPLED + (900 + 1361 * number) % _SAMPLED_RANGE
    return {"whiteelo": str(white), "blackelo": str(white + (137 * number + 60) % 401 - 200)}
