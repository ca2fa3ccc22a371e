"""Checks in the graph that a move leads from each FEN to the next, and tells what kind of move it is."""

import random
from collections.abc import Iterator
from itertools import count, product
from typing import NamedTuple

import chess
import numpy as np

from netconv.formats.onnx.arrays import Expression
from netconv.formats.onnx.fen.grammar import BLACK_TO_MOVE, CODES, EMPTY, RIGHTS, WHITE_TO_MOVE
from netconv.formats.onnx.fen.text import BOARD_SLOTS, Reader, code_of


class Steps(NamedTuple):
    """Each array tells of the move that led to each FEN. No move led to the first."""

    resets_count: Expression
    en_passant_flag: Expression  # This is `RIGHTS` if a pawn attacks the skipped square, and otherwise 0.


def read_steps(reader: Reader, before: Expression, boards: Expression, row_starts: Expression) -> Steps:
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
    reader.require(places.look_up_many(known_sums).equals(sums)[1:])
    landing = (boards - before).apply("ArgMax", axis=1, keepdims=0)
    return Steps(
        places.look_up_many(reader.of(resets_count).cast(bool)),
        _en_passant_flag(changes, landing, row_starts),
    )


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


def _en_passant_flag(changes: Expression, landing: Expression, row_starts: Expression) -> Expression:
    """A pawn must have left its home and landed two ranks on, next to a pawn of the other side."""
    slots, expected = np.zeros((BOARD_SLOTS, 4), int), np.full((BOARD_SLOTS, 4), -1)
    for color, rank, forward in ((chess.WHITE, chess.BB_RANK_4, 8), (chess.BLACK, chess.BB_RANK_5, -8)):
        pawn, standing = code_of(chess.PAWN, color), code_of(chess.PAWN, not color) * (CODES + 1)
        for square in chess.SquareSet(rank):
            file = chess.square_file(square)  # At the edge, the pawn stands in for its missing neighbour.
            slots[square] = square - 2 * forward, square, square - (file > 0), square + (file < 7)
            expected[square] = pawn * CODES, pawn, standing, standing
    matches = changes.in_each_row(landing.look_up(slots), row_starts).equals(landing.look_up(expected))
    points = matches.cast() @ [2, 2, 1, 1]  # Five points need the first two, and one of the others.
    return points.look_up_many(RIGHTS * (np.arange(7) >= 5))
