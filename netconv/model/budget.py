"""What it means that a model plays like its net."""

import math
from dataclasses import dataclass, replace

from netconv.errors import OptionError
from netconv.model.scheme import Scheme


@dataclass(frozen=True)
class Budget:
    """A model plays like its net if its mean errors on positions from games stay within these."""

    max_kl: float = 0.002
    max_value_error: float = 0.01

    def __post_init__(self) -> None:
        for name, limit in vars(self).items():
            if not isinstance(limit, int | float) or not 0 <= limit < math.inf:
                raise OptionError(f"{name} must be a number from 0 on, not {limit!r}")

    def excesses(self, kl: float, value_error: float) -> list[str]:
        means = [("KL", kl, self.max_kl), ("value error", value_error, self.max_value_error)]
        return [
            f"the mean {what} is {mean:.3g}, where the budget is {limit:.3g}"
            for what, mean, limit in means
            if mean > limit
        ]

    @property
    def is_near_rounding(self) -> bool:
        """Whether the rounding of a model's own arithmetic, such as fp16, may use up much of it."""
        return self.max_kl < 1e-4 or self.max_value_error < 2e-3

    def times(self, kl_share: float, value_share: float) -> "Budget":
        return Budget(kl_share * self.max_kl, value_share * self.max_value_error)

    @staticmethod
    def of(scheme: Scheme, max_kl: float | None = None, max_value_error: float | None = None) -> "Budget":
        """The usual budget for such a model, with those limits that the user has given."""
        limits = {"max_kl": max_kl, "max_value_error": max_value_error}
        given = {name: limit for name, limit in limits.items() if limit is not None}
        return replace(INTEGER_BUDGET if scheme.in_integers else Budget(), **given)


# Rounding the activations too costs more than the usual budget allows, even on a small net.
INTEGER_BUDGET = Budget(max_kl=0.005)
