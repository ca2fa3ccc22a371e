"""The 1858 moves, and the other tables that follow from how pieces move.

A square is `8 * rank + file`, seen by the side to move.
"""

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
def move_indices() -> dict[tuple[int, int, str], int]:
    return {move: index for index, move in enumerate(all_moves())}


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


@cache
def reach_map() -> Array:
    """The fixed embedding: for each square, -1 at itself and 1 wherever a queen or a knight reaches."""
    reach = -np.eye(64, dtype=np.float32)
    for move in all_moves():
        reach[move.origin, move.destination] = 1
    return reach
