"""How far one model's results are from another's, position by position."""

from typing import NamedTuple

import numpy as np

from netconv.encoding.batch import Batch
from netconv.model.contract import Outputs
from netconv.model.tensor import Array
from netconv.runtime.numpy_math import log_softmax

_LEAST_LOG_PROBABILITY = -60  # Float32 cannot hold a probability that is much smaller.


class Differences(NamedTuple):
    """Each array has a number for each position. One that could not be computed is infinite."""

    kl: Array  # over the legal moves
    legal_logit: Array
    value: Array
    has_other_top_move: Array

    @staticmethod
    def of(batch: Batch, expected: Outputs[Array], actual: Outputs[Array]) -> "Differences":
        own, other = batch.legal_logits(expected.policy), batch.legal_logits(actual.policy)
        with np.errstate(all="ignore"):
            log_p, log_q = log_softmax(own), log_softmax(other)
            kl = np.sum(np.exp(log_p) * (log_p - log_q), axis=1, where=batch.is_move, keepdims=True)
            return Differences(
                kl=largest_in_rows(kl),
                legal_logit=largest_in_rows(np.where(batch.is_move, other - own, 0)),
                value=largest_in_rows(actual.value - expected.value),
                has_other_top_move=own.argmax(axis=1) != other.argmax(axis=1),
            )


def where_played(batch: Batch, expected: Outputs[Array], actual: Outputs[Array]) -> Outputs[Array]:
    """Gives `actual` only the errors that `Runnable.play` can show, and is `expected` everywhere else."""
    is_move, has_moves = batch.is_move, batch.is_move[:, :1]
    with np.errstate(all="ignore"):
        own, other = (
            np.maximum(log_softmax(batch.legal_logits(x.policy)), _LEAST_LOG_PROBABILITY)
            for x in (expected, actual)
        )
        errors = other - own
        errors -= errors.sum(axis=1, where=is_move, keepdims=True) / is_move.sum(axis=1, keepdims=True)
    policy = expected.policy.copy()
    policy[is_move.nonzero()[0], batch.indices[is_move]] += errors[is_move]
    moves_left = actual.moves_left
    if moves_left is not None and expected.moves_left is not None:
        moves_left = np.where(has_moves, moves_left, expected.moves_left)
    return Outputs(policy, np.where(has_moves, actual.value, expected.value), moves_left)


def largest_in_rows(errors: Array) -> Array:
    largest: Array = np.nan_to_num(np.abs(errors).max(axis=1).astype(float), nan=np.inf, posinf=np.inf)
    return largest
