"""Measures how differently a quantized net plays, and how far the choice of games may mislead."""

from collections.abc import Sequence

import numpy as np

from netconv.encoding.batch import Batch
from netconv.model.budget import Budget
from netconv.model.contract import Outputs
from netconv.model.net import Net
from netconv.model.tensor import Array
from netconv.runtime.differences import Differences
from netconv.runtime.intervals import GameSums
from netconv.runtime.numpy_batches import BatchOps
from netconv.runtime.runnable import Runnable, joined, rows_of, runnable_net
from netconv.support import progress
from netconv.support.cores import in_parallel

TINY = 1e-30
_BROKEN = 1e9
_TWO_PIECES = 96  # So many positions make two pieces, which still fit the processor's cache.
_STANDARD_ERRORS = 2  # the true mean is higher still in about one sample of forty


class ValidationSet:
    """Positions that the rounding has not seen, with the original's results on them.

    Errors come as pairs: the KL, and the square of the value error. In this form, both add up over layers.
    """

    def __init__(self, original: Runnable, batch: Batch, games: Sequence[int], parameters: int = 1) -> None:
        """`games` has the number of each position's game. `parameters` only serves to show progress."""
        self.batch, self.games, self.parameters = batch, games, parameters
        self.expected = self._run(original, "running the source")

    def run(self, net: Net, stage: str = "measuring") -> Outputs[Array]:
        return self._run(runnable_net(net, BatchOps()), stage)

    def _run(self, model: Runnable, stage: str) -> Outputs[Array]:
        # The pieces do not depend on the cores, since a batch's size can change the last bits of its results.
        planes = self.batch.planes
        pieces = min(2 * -(-len(planes) // _TWO_PIECES), len(planes))
        with progress.counting(stage, pieces * max(self.parameters, 1)):
            return joined(in_parallel(model.run, np.array_split(planes, pieces)))

    def mean_errors(self, actual: Outputs[Array]) -> Array:
        return _as_pair(*(errors.mean() for errors in self._errors(actual)))

    def upper_errors(self, actual: Outputs[Array]) -> Array:
        """What the mean errors are unlikely to exceed on other games of the same kind."""
        return _as_pair(*(upper_bound(errors, self.games) for errors in self._errors(actual)))

    def _errors(self, actual: Outputs[Array]) -> Array:
        """A row with each position's KL, and one with its value error."""
        count = len(actual.policy)
        batch = self.batch if count == len(self.games) else self.batch.first(count)
        differences = Differences.of(batch, rows_of(self.expected, slice(count)), actual)
        return np.minimum([differences.kl, differences.value], _BROKEN)


def limits_of(budget: Budget) -> Array:
    return np.maximum(_as_pair(budget.max_kl, budget.max_value_error), TINY)


def upper_bound(errors: Array, games: Sequence[int]) -> float:
    """An upper confidence bound of the mean.

    The positions of one game are much alike, so the standard error is clustered by game. A single game
    cannot show how games differ, and only the spread of its positions is left to go by.
    """
    sums, clusters = GameSums(1), games if len(set(games)) > 1 else range(len(errors))
    for game, error in sorted(zip(clusters, errors.tolist(), strict=True)):
        sums.add(game, [error])
    return float(sums.mean(0) + _STANDARD_ERRORS * np.sqrt(sums.variance({0: 1})))


def _as_pair(kl: float, value_error: float) -> Array:
    return np.array([kl, float(value_error) ** 2])
