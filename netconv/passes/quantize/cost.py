"""Measures how differently a quantized net plays."""

from dataclasses import dataclass

import numpy as np

from netconv.chess.batch import BATCH_SIZE, Batch
from netconv.model.budget import Budget
from netconv.model.contract import POLICY_SIZE
from netconv.model.net import Net
from netconv.model.tensor import Array
from netconv.runtime.runnable import runnable_net

_ILLEGAL = -1e9  # a logit that leaves no probability


@dataclass(frozen=True)
class Cost:
    kl: float
    value_error: float

    def is_within(self, budget: Budget, share: float) -> bool:
        """KL grows with the square of an error, so the value's share is the root."""
        return self.kl <= share * budget.max_kl and self.value_error <= share**0.5 * budget.max_value_error


class Yardstick:
    """The original net's results on some positions."""

    def __init__(self, net: Net, batch: Batch) -> None:
        self.planes = batch.planes
        self.is_legal = np.zeros((len(batch.boards), POLICY_SIZE), bool)
        for row, moves in zip(self.is_legal, batch.legal_moves, strict=True):
            row[list(moves.values())] = True
        self.log_policy, self.value = self._run(net, len(self.planes))

    def cost(self, net: Net, positions: int | None = None) -> Cost:
        """On all the positions, or on the first few."""
        count = min(positions or len(self.planes), len(self.planes))
        log_policy, value = self._run(net, count)
        expected, has_moves = self.log_policy[:count], self.is_legal[:count].any(axis=1)
        kl = (np.exp(expected) * (expected - log_policy)).sum(axis=1)
        playable = max(int(has_moves.sum()), 1)
        return Cost(
            kl=_finite(np.abs(kl[has_moves]).sum() / playable),
            value_error=_finite(np.abs(value - self.value[:count]).max(axis=1).mean()),
        )

    def _run(self, net: Net, count: int) -> tuple[Array, Array]:
        model, planes = runnable_net(net), self.planes[:count]
        outputs = [model.run(planes[start : start + BATCH_SIZE]) for start in range(0, count, BATCH_SIZE)]
        logits = np.concatenate([x.policy for x in outputs]).astype(float)
        logits[~self.is_legal[:count]] = _ILLEGAL
        with np.errstate(all="ignore"):
            logits -= logits.max(axis=1, keepdims=True)
            logits -= np.log(np.exp(logits).sum(axis=1, keepdims=True))
        return logits, np.concatenate([x.value for x in outputs])


def _finite(error: float) -> float:
    """NaN would pass no comparison, but would also spoil every sum."""
    return float(np.nan_to_num(error, nan=1e9, posinf=1e9))
