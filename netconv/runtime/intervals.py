"""Means over moves, with 95% intervals over games, since the moves of one game are much alike."""

import math
from collections.abc import Sequence

import numpy as np

from netconv.model.tensor import Array

Interval = tuple[float, float]

_Z = 1.9599639845400536  # 95% of a normal distribution lies within so many standard deviations.
_ROUNDING = 1e-13  # A sum of squares below this share of its terms is only their rounding error.
_FEW_GAMES_T = (12.706, 4.303, 3.182)  # Student's t at 1 to 3 degrees of freedom, where the series is poor


class GameSums:
    """Takes some numbers for each move, such as 1 for a hit and 0 for a miss, in columns.

    It keeps only the products of the games' sums, so its memory does not grow.
    """

    def __init__(self, columns: int) -> None:
        self.games = 0
        self._game: object = None
        self._open = np.zeros(columns + 1)  # the sums of the game that is under way, and last its moves
        self._totals = np.zeros(columns + 1)
        self._products = np.zeros((columns + 1, columns + 1))

    def add(self, game: object, numbers: Sequence[float] | Array) -> None:
        """One move. The moves of a game must come together."""
        if not self.games or game != self._game:
            self._products += np.outer(self._open, self._open)
            self._totals += self._open
            self._game, self._open, self.games = game, np.zeros_like(self._open), self.games + 1
        self._open[:-1] += numbers
        self._open[-1] += 1

    @property
    def moves(self) -> int:
        return int(self._totals[-1] + self._open[-1])

    def mean(self, column: int) -> float:
        return float(self._totals[column] + self._open[column]) / max(self.moves, 1)

    def share_interval(self, column: int) -> Interval:
        """The Wilson interval of a column of 0 and 1, at the effective sample size of the games."""
        if self.games < 2:
            return 0.0, 1.0
        share, variance = self.mean(column), self.variance({column: 1})
        worth = min(share * (1 - share) / variance, self.moves) if variance else self.moves
        room = self._t() ** 2 / worth
        half = math.sqrt(room * share * (1 - share) + room**2 / 4)
        return max((share + room / 2 - half) / (1 + room), 0), min((share + room / 2 + half) / (1 + room), 1)

    def difference_interval(self, column: int, other: int) -> Interval:
        """The paired interval of one column's mean less another's, which is far narrower than theirs."""
        return self.interval({column: 1, other: -1})

    def interval(self, weights: dict[int, float]) -> Interval:
        """The interval of a weighted sum of the columns' means."""
        if self.games < 2:
            return -math.inf, math.inf
        middle = sum(weight * self.mean(column) for column, weight in weights.items())
        # No sample can tell a difference of less than one move from noise.
        half = self._t() * max(math.sqrt(self.variance(weights)), 1 / self.moves)
        return middle - half, middle + half

    def variance(self, weights: dict[int, float]) -> float:
        """The squared standard error, clustered by game, of a weighted sum of the columns' means."""
        factors = np.zeros_like(self._totals)
        factors[list(weights)] = list(weights.values())
        factors[-1] = -sum(weight * self.mean(column) for column, weight in weights.items())
        products = self._products + np.outer(self._open, self._open)
        squares = float(factors @ products @ factors)
        if self.games < 2 or squares <= _ROUNDING * (abs(factors) @ abs(products) @ abs(factors)):
            return 0
        return squares * self.games / (self.games - 1) / self.moves**2

    def _t(self) -> float:
        """Student's t, by its series around the normal distribution."""
        if (freedom := self.games - 1) <= len(_FEW_GAMES_T):
            return _FEW_GAMES_T[freedom - 1]
        return _Z + (_Z**3 + _Z) / (4 * freedom) + (5 * _Z**5 + 16 * _Z**3 + 3 * _Z) / (96 * freedom**2)
