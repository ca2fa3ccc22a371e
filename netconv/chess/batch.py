"""Positions in the form that a model takes them."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import chess
import numpy as np

from netconv.chess.encoding import encode, policy_indices
from netconv.chess.history import snapshot
from netconv.errors import NetconvError
from netconv.model.tensor import Array

BATCH_SIZE = 64


@dataclass(frozen=True)
class Batch:
    boards: list[chess.Board]
    planes: Array
    legal_moves: list[dict[chess.Move, int]]

    @staticmethod
    def of(boards: list[chess.Board], input_format: int) -> "Batch":
        planes = np.stack([encode(board, input_format) for board in boards])
        return Batch(boards, planes, [policy_indices(board, input_format) for board in boards])


def batch_size_for(sizes: Sequence[int]) -> int:
    """One that a model takes without padding. `sizes` are its batch sizes, if not all will do."""
    step = max(sizes, default=1)
    return -(-BATCH_SIZE // step) * step


def in_batches(
    boards: Iterable[chess.Board], input_format: int, sizes: Sequence[int] = ()
) -> Iterator[Batch]:
    size = batch_size_for(sizes)
    pending = []
    try:
        for board in boards:
            pending.append(snapshot(board))  # the caller may go on to play on it
            if len(pending) == size:
                yield Batch.of(pending, input_format)
                pending = []
    except NetconvError:
        if pending:  # the positions before a bad line still get their results
            yield Batch.of(pending, input_format)
        raise
    if pending:
        yield Batch.of(pending, input_format)
