"""Positions in the form that a model takes them."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import chess
import numpy as np

from netconv.encoding.planes import encode, maia3_planes, policy_indices
from netconv.errors import NetconvError
from netconv.games.game import Position
from netconv.games.history import snapshot
from netconv.games.ratings import Ratings
from netconv.model.contract import MAIA3
from netconv.model.tensor import Array

BATCH_SIZE = 64
_NONE_GIVEN = Ratings()


@dataclass(frozen=True)
class Batch:
    boards: list[chess.Board]
    planes: Array
    legal_moves: list[dict[chess.Move, int]]

    @staticmethod
    def of(boards: list[chess.Board], input_format: int, ratings: Ratings = _NONE_GIVEN) -> "Batch":
        """For Maia-3, a position has its game's ratings unless others are given."""

        def planes_of(board: chess.Board) -> Array:
            if input_format != MAIA3:
                return encode(board, input_format)
            return maia3_planes(board, ratings_of(board, ratings))

        planes = np.stack(list(map(planes_of, boards)))
        return Batch(boards, planes, [policy_indices(board, input_format) for board in boards])


def ratings_of(board: chess.Board, given: Ratings = _NONE_GIVEN) -> Ratings:
    return given.over(board.ratings) if isinstance(board, Position) else given


def batch_size_for(sizes: Sequence[int]) -> int:
    """One that a model takes without padding. `sizes` are its batch sizes, if not all will do."""
    step = max(sizes, default=1)
    return -(-BATCH_SIZE // step) * step


def in_batches(
    boards: Iterable[chess.Board],
    input_format: int,
    sizes: Sequence[int] = (),
    ratings: Ratings = _NONE_GIVEN,
) -> Iterator[Batch]:
    size = batch_size_for(sizes)
    pending = []
    try:
        for board in boards:
            pending.append(snapshot(board))  # the caller may go on to play on it
            if len(pending) == size:
                yield Batch.of(pending, input_format, ratings)
                pending = []
    except NetconvError:
        if pending:  # the positions before a bad line still get their results
            yield Batch.of(pending, input_format, ratings)
        raise
    if pending:
        yield Batch.of(pending, input_format, ratings)
