"""The 1858 moves, and the other tables that follow from how pieces move.

A square is `8 * rank + file`, seen by the side to move.
"""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from netconv.model.tensor import Array

# Steps are (files, ranks), in the order of the convolution head's channels.
QUEEN_DIRECTIONS = [(0, 1), (1, 1), (1, 0), (1, -1), (0, -1), (-1, -1), (-1, 0), (-1, 1)]
KNIGHT_STEPS = [(1, 2), (2, 1), (2, -1), (1, -2), (-1, -2), (-2, -1), (-2, 1), (-1, 2)]
STEPS = [(files * n, ranks * n) for files, ranks in QUEEN_DIRECTIONS for n in range(1, 8)] + KNIGHT_STEPS

RANK_7, RANK_8 = range(48, 56), range(56, 64)
CONVOLUTION_CHANNELS = 80


class Move(NamedTuple):
    origin: int
    destination: int
    promotion: str = ""  # "q", "r" or "b"; promotion to a knight is the plain move

    @property
    def step(self) -> tuple[int, int]:
        return self.destination % 8 - self.origin % 8, self.destination // 8 - self.origin // 8


@cache
def all_moves() -> tuple[Move, ...]:
    """The moves in the order of the policy's logits."""
    steps = set(STEPS)
    pairs = [Move(origin, destination) for origin in range(64) for destination in range(64)]
    promotions = [
        Move(origin, destination, piece) for origin in RANK_7 for destination in RANK_8 for piece in "qrb"
    ]
    return tuple(
        [move for move in pairs if move.step in steps]
        + [move for move in promotions if abs(move.step[0]) <= 1]
    )


@cache
def convolution_table() -> Array:
    """Where each move's logit lies in the convolution head's (channel, square) output."""

    def channel(move: Move) -> int:
        if move.promotion:
            return len(STEPS) + 3 * (move.step[0] + 1) + "rbq".index(move.promotion)
        return STEPS.index(move.step)

    return np.array([64 * channel(move) + move.origin for move in all_moves()], np.int32)


@cache
def attention_table() -> Array:
    """Where each move's logit lies in the result of `Ops.move_scores`."""

    def place(move: Move) -> int:
        if move.promotion:
            return 64 * 64 + 64 * "qrb".index(move.promotion) + 8 * (move.origin % 8) + move.destination % 8
        return 64 * move.origin + move.destination

    return np.array([place(move) for move in all_moves()], np.int32)


class BoardMoves(NamedTuple):
    """The indices that mean another move when a certain piece stands on their first square.

    With our pawn there, a step onto rank 8 is a promotion to a knight. With our king there, e1a1 and e1h1 are
    castling, which Maia-3 scores as e1c1 and e1g1. Each field has a place for each such index, in runs.
    """

    usual: list[range]  # in the result of `Ops.move_scores`
    special: list[range]  # likewise
    pieces: list[range]  # in the flattened planes


PAIR_SCORES = 64 * 64 + 4 * 64  # the size of `Ops.move_scores` with four promotions


def board_moves() -> BoardMoves:
    def run(start: int, count: int = 1, step: int = 1) -> range:
        return range(start, start + step * (count - 1) + 1, step)

    e1, king_plane, knights = 4, 5, 64 * 64 + 3 * 64
    found = BoardMoves([], [], [])
    for file, to_file, count in ((1, 0, 7), (0, 0, 8), (0, 1, 7)):  # to the left, straight on, to the right
        found.usual.append(run(64 * RANK_7[file] + RANK_8[to_file], count, 64 + 1))
        found.special.append(run(knights + 8 * file + to_file, count, 8 + 1))
        found.pieces.append(run(RANK_7[file], count))
    for rook, destination in ((0, 2), (7, 6)):
        found.usual.append(run(64 * e1 + rook))
        found.special.append(run(64 * e1 + destination))
        found.pieces.append(run(64 * king_plane + e1))
    return found


def places(runs: Sequence[range]) -> Array:
    return np.array([place for run in runs for place in run], np.int32)


@cache
def pair_table() -> Array:
    """Is like `attention_table`, but takes the scores of `board_moves` from after the others."""
    table = np.arange(PAIR_SCORES, dtype=np.int32)
    usual = places(board_moves().usual)
    table[usual] = PAIR_SCORES + np.arange(len(usual))
    return np.take(table, attention_table())


@cache
def reach_map() -> Array:
    """The fixed embedding: for each square, -1 at itself and 1 wherever a queen or a knight reaches."""
    reach = -np.eye(64, dtype=np.float32)
    for move in all_moves():
        reach[move.origin, move.destination] = 1
    return reach
