"""The current position in the graph, as its mover sees it: the castling rights, and whether it is check."""

from typing import NamedTuple

import chess
import numpy as np

from netconv.formats.onnx.arrays import Expression
from netconv.formats.onnx.fen.text import (
    CASTLING_LETTERS,
    CODES,
    EMPTY,
    KINDS,
    TURN_SLOT,
    WHITE_TO_MOVE,
    Reader,
    slot_of,
)
from netconv.model.moves import KNIGHT_STEPS, QUEEN_DIRECTIONS
from netconv.model.tensor import Array

_BACK_RANKS = np.array([range(8), range(56, 64)])
_OFF_THE_BOARD = 64


class Position(NamedTuple):
    is_black: Expression
    squares: Expression  # These are as `seen_by` gives them.
    rights: Expression  # They are in the order of their planes: ours and then theirs, each queenside first.
    castling_rooks: Expression  # Each square of our back rank has 1 if its rook may castle.


def is_black_in(boards: Expression) -> Expression:
    return boards.column(TURN_SLOT) - WHITE_TO_MOVE


def seen_by(is_black: Expression, boards: Expression) -> Expression:
    """The 64 squares of each board, turned so that its viewer has White's pieces and plays up the board."""
    slots = [[slot_of(square ^ mirror) for square in chess.SQUARES] for mirror in (0, 56)]
    ours, theirs, others = range(1, KINDS + 1), range(KINDS + 1, 2 * KINDS + 1), [EMPTY] * 3
    codes = [[EMPTY, *ours, *theirs, *others], [EMPTY, *theirs, *ours, *others]]
    squares = boards.in_each_row(is_black.look_up(slots))
    return is_black.look_up(codes).in_each_row(squares)


def read_position(reader: Reader, board: Expression, castling_letters: Expression) -> Position:
    """`board` is an array of one row."""
    is_black = is_black_in(board)
    squares, is_black = seen_by(is_black, board)[0], is_black[0]

    # With these points, only a board with one king of each side and no pawn on a back rank has 101.
    points = np.zeros((64, CODES), int)
    points[:, [chess.KING, chess.KING + KINDS]] = 1, 100
    points[_BACK_RANKS, chess.PAWN] = points[_BACK_RANKS, chess.PAWN + KINDS] = 102
    reader.require((squares + CODES * np.arange(64)).look_up(points.ravel()).sum().equals(101))

    # The axes are the player, the wing and the file.
    back_ranks = squares[_BACK_RANKS[:, None]] - np.array([0, KINDS]).reshape(2, 1, 1)
    is_king = back_ranks.equals(chess.KING).cast()
    wings = reader.join(is_king.running_sum(reverse=1), is_king.running_sum(), axis=1)
    named = (
        castling_letters.look_up(_named_rooks()).max(0).reshape(2, 2, 8)[is_black.look_up([[0, 1], [1, 0]])]
    )
    rooks = back_ranks.equals(chess.ROOK).where(named * wings, 0)
    outermost = rooks.max(keepdims=True)
    rights = outermost.at_most(1).reshape(4)
    # This finds a right without its king or its rook, and one that is named twice.
    reader.require(rights.sum().equals(castling_letters.at_most(1).sum()))
    return Position(is_black, squares, rights, rooks.equals(outermost.at_least(1)).cast()[0].max(0))


def _named_rooks() -> Array:
    """For each letter, the files on which its rook may stand. The outer ones have the higher numbers."""
    table = np.zeros((1 + len(CASTLING_LETTERS), 2, 2, 8), int)
    outwards = np.array([range(8, 0, -1), range(1, 9)])
    for row, letter in enumerate(CASTLING_LETTERS, 1):
        is_named = [[letter.upper() in (wing, file) for file in "ABCDEFGH"] for wing in "QK"]
        table[row, int(letter.islower())] = outwards * is_named
    return table.reshape(len(table), -1)


def is_check(reader: Reader, position: Position) -> Expression:
    """Gives 1 or 0. It looks along every line from the king, and at the first piece on each."""
    lines = [*QUEEN_DIRECTIONS, *KNIGHT_STEPS]
    squares, attacks = np.full((64, len(lines), 7), _OFF_THE_BOARD), np.zeros((len(lines), 7, CODES), int)
    for line, (files, ranks) in enumerate(lines):
        if (files, ranks) in KNIGHT_STEPS:
            attacks[line, 0, KINDS + chess.KNIGHT] = 1
        else:
            slider = chess.BISHOP if files and ranks else chess.ROOK
            attacks[line, :, [KINDS + chess.QUEEN, KINDS + slider]] = 1
            attacks[line, 0, KINDS + chess.PAWN] = bool(files) and ranks == 1
        for king, distance in np.ndindex(64, 7):
            file, rank = king % 8 + files * (distance + 1), king // 8 + ranks * (distance + 1)
            if 0 <= file < 8 and 0 <= rank < 8:
                squares[king, line, distance] = 8 * rank + file

    king_square = position.squares.equals(chess.KING).cast().apply("ArgMax", keepdims=0)
    pieces = reader.join(position.squares, [EMPTY])[king_square.look_up(squares)]
    attackers = (pieces + CODES * np.arange(7 * len(lines)).reshape(-1, 7)).look_up(attacks.ravel())
    return pieces.running_sum(exclusive=1).equals(EMPTY).where(attackers, 0).reshape(-1).max()
