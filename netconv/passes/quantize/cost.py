"""Measures how differently a quantized net plays, and how far the choice of games may mislead."""

from collections.abc import Sequence

import numpy as np

from netconv.encoding.batch import BATCH_SIZE, Batch
from netconv.model.budget import Budget
from netconv.model.contract import POLICY_SIZE, Outputs
from netconv.model.net import Net
from netconv.model.tensor import Array
from netconv.runtime.intervals import GameSums
from netconv.runtime.runnable import Runnable, joined, runnable_net
from netconv.support import progress
from netconv.support.cores import in_parallel

_ILLEGAL = -1e9  # a logit that leaves no probability
_BROKEN = 1e9
_STANDARD_ERRORS = 2  # the true mean is higher still in about one sample of forty


class ValidationSet:
    """Positions that the rounding has not seen, with the original's results on them.

    Errors come as pairs: the KL, and the square of the value error. In this form, both add up over layers.
    """

    def __init__(self, original: Runnable, batch: Batch, games: Sequence[int], parameters: int = 1) -> None:
        """`games` has the number of each position's game. `parameters` only serves to show progress."""
        self.batch, self.games, self.parameters = batch, games, parameters
        self.is_legal = np.zeros((len(batch.boards), POLICY_SIZE), bool)
        for row, moves in zip(self.is_legal, batch.legal_moves, strict=True):
            row[list(moves.values())] = True
        self.expected = self._run(original, batch.planes, "running the source")

    def run(self, net: Net, positions: int | None = None, stage: str = "measuring") -> Outputs[Array]:
        return self._run(runnable_net(net), self.batch.planes[:positions], stage)

    def _run(self, model: Runnable, planes: Array, stage: str) -> Outputs[Array]:
        # The pieces do not depend on the cores, since a batch's size can change the last bits of its results.
        pieces = min(max(-(-len(planes) // BATCH_SIZE), 2), len(planes))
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
        with np.errstate(all="ignore"):
            log_p, log_q = (
                _log_softmax(x.policy[:count], self.is_legal[:count]) for x in (self.expected, actual)
            )
            kl = np.abs((np.exp(log_p) * (log_p - log_q)).sum(axis=1))
            value_error = np.abs(actual.value - self.expected.value[:count]).max(axis=1)
        errors: Array = np.nan_to_num([kl, value_error], nan=_BROKEN, posinf=_BROKEN)
        return errors


def limits_of(budget: Budget) -> Array:
    return _as_pair(budget.max_kl, budget.max_value_error)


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


def _log_softmax(policy: Array, is_legal: Array) -> Array:
    logits: Array = np.where(is_legal, policy.astype(float), _ILLEGAL)
    logits -= logits.max(axis=1, keepdims=True)
    logits -= np.log(np.exp(logits).sum(axis=1, keepdims=True))
    return logits
