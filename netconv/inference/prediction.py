"""A model's results as probabilities over the legal moves."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import chess
import numpy as np

from netconv.encoding.batch import Batch
from netconv.errors import NetconvError, OptionError
from netconv.model.contract import POLICY_SIZE, Outputs
from netconv.model.tensor import Array
from netconv.runtime.numpy_math import log_softmax


@dataclass(frozen=True)
class BatchResult:
    batch: Batch
    outputs: Outputs[Array]  # These are the model's own, also where the game is over.

    @staticmethod
    def checked(batch: Batch, outputs: Outputs[Array]) -> "BatchResult":
        is_finite = np.isfinite(np.concatenate([x for x in outputs if x is not None], axis=1))
        if not is_finite.all():
            board = batch.boards[int(is_finite.all(axis=1).argmin())]
            raise NetconvError(f"gives numbers that are not finite in {board.fen()}")
        return BatchResult(batch, outputs)

    @cached_property
    def log_policy(self) -> Array:
        """The legal moves' log-probabilities, in the layout of `Batch.is_move`."""
        return log_softmax(self.batch.legal_logits(self.outputs.policy))

    @cached_property
    def policy(self) -> Array:
        """The probabilities of all 1858 moves. An illegal move has 0."""
        is_move = self.batch.is_move
        policy = np.zeros((len(is_move), POLICY_SIZE), np.float32)
        policy[is_move.nonzero()[0], self.batch.indices[is_move]] = np.exp(self.log_policy[is_move])
        return policy

    @cached_property
    def best_moves(self) -> list[chess.Move | None]:
        columns = zip(self.batch.legal_moves, self.log_policy.argmax(axis=1).tolist(), strict=True)
        return [list(moves)[column] if moves else None for moves, column in columns]

    @cached_property
    def wdl_or_value(self) -> Array:
        """No net has been trained on mate or stalemate, so there the rules give the value."""
        value = self.outputs.value.copy()
        for row in np.flatnonzero(~self.batch.is_move[:, 0]).tolist():
            is_mate = self.batch.boards[row].is_check()
            value[row] = [0, not is_mate, is_mate] if value.shape[1] == 3 else -int(is_mate)
        return value

    @property
    def wdl(self) -> Array | None:
        return self.wdl_or_value if self.wdl_or_value.shape[1] == 3 else None

    @cached_property
    def value(self) -> Array:
        """The chance of a win less that of a loss."""
        value: Array = self.wdl_or_value[:, 0] - (0 if self.wdl is None else self.wdl[:, 2])
        return value

    @cached_property
    def moves_left(self) -> Array | None:
        plies = self.outputs.moves_left
        return None if plies is None else plies[:, 0] * self.batch.is_move[:, 0]


@dataclass(frozen=True, eq=False)
class Prediction:
    """The results of many positions, each for its side to move. The fields are public."""

    policy: Array  # (n, 1858) probabilities, which are 0 for an illegal move
    wdl: Array | None  # (n, 3) probabilities, if the net has win/draw/loss
    value: Array  # (n,) win less loss, from -1 to 1
    moves_left: Array | None  # (n,) plies, if the net has that head
    best_moves: list[str | None]  # UCI, or None if there is no legal move

    @staticmethod
    def of(results: Iterable[BatchResult]) -> "Prediction":
        # Only these are kept of each batch, since its planes are four times as large.
        parts = [(x.policy, x.wdl, x.value, x.moves_left, x.best_moves) for x in results]
        if not parts:
            raise OptionError("positions is empty")
        policy, wdl, value, moves_left, best_moves = zip(*parts, strict=True)
        return Prediction(
            policy=np.concatenate(policy),
            wdl=None if wdl[0] is None else np.concatenate(wdl),
            value=np.concatenate(value),
            moves_left=None if moves_left[0] is None else np.concatenate(moves_left),
            best_moves=[move.uci() if move else None for moves in best_moves for move in moves],
        )
