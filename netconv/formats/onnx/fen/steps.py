"""Checks in the graph that a move leads from each FEN to the next, and tells what kind of move it is."""

import random
from collections.abc import Iterator
from itertools import count, product
from typing import NamedTuple

import chess
import numpy as np

from netconv.formats.onnx.arrays import Expression
from netconv.formats.onnx.fen.text import (
    BLACK_TO_MOVE,
    BOARD_SLOTS,
    CODES,
    EMPTY,
    WHITE_TO_MOVE,
    Reader,
    code_of,
    slot_of,
)


class Steps(NamedTuple):
    """Each array has 1 or 0 for the move that led to each FEN. The first has 0."""

    resets_count: Expression
    allows_en_passant: Expression


def read_steps(reader: Reader, before: Expression, boards: Expression) -> Steps:
    """Each change of a slot has a random number. The sum of those must be the sum of some kind of move."""
    draw = random.Random(0).random  # Python promises the same numbers in every version.
    numbers = np.array([[int(draw() * 2**24) * (old != new) for new in range(CODES)] for old in range(CODES)])
    known = {sum(int(numbers[change]) for change in changes): resets for changes, resets in _all_moves()}
    # The table is so long that each sum has its own place, and none has that of no change.
    size = next(n for n in count(len(known)) if len({x % n for x in (0, *known)}) > len(known))
    known_sums, resets_count = np.full(size, -1), np.zeros(size, int)
    for total, resets in known.items():
        known_sums[total % size], resets_count[total % size] = total, resets

    changes = before * CODES + boards
    sums = changes.reshape(-1).look_up_many(numbers.ravel()).reshape(-1, BOARD_SLOTS).reduce("Sum")
    places = sums % size
    reader.require(places.look_up(known_sums).equals(sums)[1:])
    landing = (boards - before).apply("ArgMax", axis=1, keepdims=0)
    return Steps(places.look_up(resets_count), _allows_en_passant(changes, landing))


def _all_moves() -> Iterator[tuple[list[tuple[int, int]], bool]]:
    """For every kind of move: what its slots hold before and after it, and whether it resets the count."""
    for color in chess.COLORS:
        turn = (WHITE_TO_MOVE, BLACK_TO_MOVE) if color == chess.WHITE else (BLACK_TO_MOVE, WHITE_TO_MOVE)
        pawn, knight, bishop, rook, queen, king = ours = [code_of(x, color) for x in chess.PIECE_TYPES]
        targets = [EMPTY, *(code_of(kind, not color) for kind in chess.PIECE_TYPES[:-1])]
        for piece, target in product(ours, targets):
            yield [turn, (piece, EMPTY), (target, piece)], piece == pawn or target != EMPTY
        for piece, target in product((knight, bishop, rook, queen), targets):
            yield [turn, (pawn, EMPTY), (target, piece)], True
        yield [turn, (pawn, EMPTY), (EMPTY, pawn), (code_of(chess.PAWN, not color), EMPTY)], True
        for castling in (
            [(king, EMPTY), (rook, EMPTY), (EMPTY, king), (EMPTY, rook)],
            # In Chess960, either piece may land where the other stood.
            [(king, rook), (rook, EMPTY), (EMPTY, king)],
            [(king, EMPTY), (rook, king), (EMPTY, rook)],
            [(king, rook), (rook, king)],
        ):
            yield [turn, *castling], False


def _allows_en_passant(changes: Expression, landing: Expression) -> Expression:
    """A pawn must have left its home and landed two ranks on, next to a pawn of the other side."""
    slots, expected = np.zeros((BOARD_SLOTS, 4), int), np.full((BOARD_SLOTS, 4), -1)
    for color, rank, forward in ((chess.WHITE, chess.BB_RANK_4, 8), (chess.BLACK, chess.BB_RANK_5, -8)):
        pawn, standing = code_of(chess.PAWN, color), code_of(chess.PAWN, not color) * (CODES + 1)
        for square in chess.SquareSet(rank):
            slot = slot_of(square)
            slots[slot] = slot_of(square - 2 * forward), slot, slot - 1, slot + 1
            expected[slot] = pawn * CODES, pawn, standing, standing
    matches = changes.in_each_row(landing.look_up(slots)).equals(landing.look_up(expected))
    return matches.cast() @ [2, 2, 1, 1] // 5  # Five points need the first two, and one of the others.
