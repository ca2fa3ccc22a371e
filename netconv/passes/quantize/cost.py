"""Measures how differently a quantized net plays."""

import numpy as np

from netconv.chess.batch import BATCH_SIZE, Batch
from netconv.model.contract import POLICY_SIZE, Outputs
from netconv.model.net import Net
from netconv.model.tensor import Array
from netconv.runtime.runnable import joined, runnable_net
from netconv.support.cores import in_parallel

_ILLEGAL = -1e9  # a logit that leaves no probability
_BROKEN = 1e9


class Yardstick:
    """The original net's results on some positions."""

    def __init__(self, net: Net, batch: Batch) -> None:
        self.planes = batch.planes
        self.is_legal = np.zeros((len(batch.boards), POLICY_SIZE), bool)
        for row, moves in zip(self.is_legal, batch.legal_moves, strict=True):
            row[list(moves.values())] = True
        self.log_policy, self.value = self._run(net, len(self.planes))

    def errors(self, net: Net, positions: int | None = None) -> Array:
        """The mean KL and the square of the mean value error. In this form, both add up over layers."""
        count = min(positions or len(self.planes), len(self.planes))
        log_policy, value = self._run(net, count)
        expected = self.log_policy[:count]
        kl = np.abs((np.exp(expected) * (expected - log_policy)).sum(axis=1)).mean()
        value_error = np.abs(value - self.value[:count]).max(axis=1).mean()
        return np.array(np.nan_to_num([kl, value_error**2], nan=_BROKEN, posinf=_BROKEN))

    def _run(self, net: Net, count: int) -> tuple[Array, Array]:
        model = runnable_net(net)

        def run(planes: Array) -> Outputs[Array]:
            return joined(
                [model.run(planes[start : start + BATCH_SIZE]) for start in range(0, len(planes), BATCH_SIZE)]
            )

        outputs = joined(in_parallel(run, np.array_split(self.planes[:count], 2)))
        logits = outputs.policy.astype(float)
        logits[~self.is_legal[:count]] = _ILLEGAL
        with np.errstate(all="ignore"):
            logits -= logits.max(axis=1, keepdims=True)
            logits -= np.log(np.exp(logits).sum(axis=1, keepdims=True))
        return logits, outputs.value
