"""Positions in the form that a model takes them."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain

import chess
import numpy as np

from netconv.encoding.encoding import Encoding
from netconv.encoding.planes import SLOTS
from netconv.errors import NetconvError
from netconv.games.game import Position
from netconv.games.history import AnyBoard, snapshot
from netconv.games.ratings import NO_RATINGS, Ratings
from netconv.model.tensor import Array

BATCH_SIZE = 64


@dataclass(frozen=True)
class Batch:
    boards: Sequence[chess.Board]
    planes: Array
    legal_moves: list[dict[chess.Move, int]]  # Each move has its index among the 1858 logits.
    ratings: Sequence[Ratings]
    has_history: bool = True

    @staticmethod
    def of(
        boards: Sequence[chess.Board], encoding: Encoding, ratings: Ratings | Sequence[Ratings] = NO_RATINGS
    ) -> "Batch":
        """A position has its game's ratings, unless others are given for all positions or for each."""
        each = [ratings] * len(boards) if isinstance(ratings, Ratings) else ratings
        if encoding.takes_ratings:
            each = list(map(ratings_of, boards, each))
        planes = np.stack(list(map(encoding.planes, boards, each)))
        return Batch(boards, planes, list(map(encoding.policy_indices, boards)), each, encoding.has_history)

    def first(self, count: int) -> "Batch":
        boards, planes, moves = self.boards[:count], self.planes[:count], self.legal_moves[:count]
        return Batch(boards, planes, moves, self.ratings[:count], self.has_history)

    def __add__(self, other: "Batch") -> "Batch":
        return Batch(
            [*self.boards, *other.boards],
            np.concatenate([self.planes, other.planes]),
            self.legal_moves + other.legal_moves,
            [*self.ratings, *other.ratings],
            self.has_history,
        )

    @cached_property
    def is_move(self) -> Array:
        """A row has a column for each legal move, and then padding. This tells the two apart."""
        counts = np.array([len(moves) for moves in self.legal_moves])
        return np.arange(counts.max(initial=1)) < counts[:, None]

    @cached_property
    def indices(self) -> Array:
        """The legal moves' indices among the 1858 logits, in the layout of `is_move`."""
        indices = np.zeros(self.is_move.shape, int)
        indices[self.is_move] = list(chain.from_iterable(moves.values() for moves in self.legal_moves))
        return indices

    @cached_property
    def recent_fens(self) -> list[list[str]]:
        """Each position's FEN, after as many earlier ones of its game as its planes depend on."""
        return [_recent_fens(x if self.has_history else x.copy(stack=False)) for x in self.boards]

    def legal_logits(self, policy: Array) -> Array:
        """The legal moves' logits, in the layout of `is_move`. The padding is minus infinity."""
        logits = np.take_along_axis(policy, self.indices, axis=1).astype(float)
        return np.where(self.is_move, logits, -np.inf)


def _recent_fens(board: chess.Board) -> list[str]:
    """Goes back to the move that no position in the planes can have occurred before."""
    board, fens = snapshot(board), [board.fen(en_passant="fen")]
    is_enough = False
    while board.move_stack and not is_enough:
        is_enough = len(fens) >= SLOTS and not board.halfmove_clock
        board.pop()
        fens.append(board.fen(en_passant="fen"))
    return fens[::-1]


def ratings_of(board: chess.Board, given: Ratings = NO_RATINGS) -> Ratings:
    return given.over(board.ratings) if isinstance(board, Position) else given


def batch_size_for(sizes: Sequence[int]) -> int:
    """A size that needs no padding in a model that takes only these `sizes`, if it is so limited."""
    step = max(sizes, default=1)
    return -(-BATCH_SIZE // step) * step


def in_chunks(boards: Iterable[AnyBoard], size: int) -> Iterator[list[AnyBoard]]:
    chunk = []
    try:
        for board in boards:
            chunk.append(snapshot(board))  # The caller may go on playing on the board.
            if len(chunk) == size:
                yield chunk
                chunk = []
    except NetconvError:
        if chunk:  # The positions before a bad line still get their results.
            yield chunk
        raise
    if chunk:
        yield chunk
