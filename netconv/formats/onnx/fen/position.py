"""The current position in the graph, as its mover sees it: the castling rights, and whether it is check."""

from typing import NamedTuple

import chess
import numpy as np

from netconv.formats.onnx.arrays import Expression
from netconv.formats.onnx.fen.grammar import (
    CASTLING_LETTERS,
    CODES,
    FIRST_CASTLING_LETTER,
    KINDS,
    RIGHTS,
    SYMBOLS,
    numbered,
)
from netconv.formats.onnx.fen.text import CASTLING_SLOTS, TURN_SLOT, Fens, Reader, is_black
from netconv.model.moves import KNIGHT_STEPS, QUEEN_DIRECTIONS

# These are added to the code of a rook that may castle, and to that of the square where the king lands.
MAY_CASTLE, KINGS_LANDING, TARGET_CODES = CODES, 2 * CODES, 5 * CODES
_WHITES, _BLACKS = np.arange(1, KINDS + 1), np.arange(KINDS + 1, 2 * KINDS + 1)
# For each side to move: the squares as it sees them, and the codes of its pieces and of the others.
SEEN_SQUARES = np.arange(64) ^ [[0], [56]]
SEEN_PIECES = np.array([[*_WHITES, *_BLACKS], [*_BLACKS, *_WHITES]])


class Position(NamedTuple):
    is_black: Expression
    squares: Expression  # They are turned so that the mover has White's pieces and plays up the board.
    targets: Expression  # These are the squares, with the marks of our castling rights.
    king: Expression
    rights: Expression  # They are in the order of their planes: ours and then theirs, each queenside first.


def read_position(reader: Reader, fens: Fens) -> Position:
    slots = fens.slots[-1]
    side = is_black(slots[TURN_SLOT])
    swapped_codes = side.look_up(np.pad(SEEN_PIECES, [(0, 0), (1, CODES - 1 - 2 * KINDS)]))
    squares = side.look_up(SEEN_SQUARES).look_up_many(slots).look_up_many(swapped_codes)

    # Earlier boards differ from this one by moves, so it is enough to count this one's kings.
    points = np.zeros(CODES, int)
    points[[chess.KING, chess.KING + KINDS]] = 100, 1
    kings = squares.look_up_many(points)
    reader.require(kings.reduce("Sum", keepdims=True).equals(101))

    rooks = _castling_rooks(slots[list(CASTLING_SLOTS)], side, squares)
    rights = (rooks @ np.eye(4, dtype=int).repeat(8, axis=0)).at_most(1)
    # This finds a right without its king or its rook, and one that is named twice.
    reader.require(rights.reduce("Sum").equals(fens.flags[[-1]] % RIGHTS))
    marks = np.zeros((2, 2, 8, 64), int)
    marks[0] = np.eye(8, 64) * MAY_CASTLE
    marks[0, 0, chess.A1, chess.C1] = marks[0, 1, chess.H1, chess.G1] = KINGS_LANDING
    targets = squares + rooks @ marks.reshape(-1, 64)
    return Position(side, squares, targets, kings.apply("ArgMax", keepdims=0), rights)


def _castling_rooks(letters: Expression, side: Expression, squares: Expression) -> Expression:
    """Has 1 for each player, wing and file where a letter names a rook on that side of its king."""
    named = np.zeros((SYMBOLS, 2, 2, 8), int)
    for letter, row in numbered(CASTLING_LETTERS, FIRST_CASTLING_LETTER).items():
        named[row, int(letter.islower())] = [
            [letter.upper() in (x, file) for file in "ABCDEFGH"] for x in "QK"
        ]
    ours_first = side.look_up([np.arange(32), np.roll(np.arange(32), 16)])
    is_named = ours_first.look_up_many(letters.look_up(named.reshape(-1, 32)).reduce("Max", axis=0))

    # Each player's back rank is searched for rooks and for the king. A right needs both, and its letter.
    back_ranks = np.repeat([range(8), range(56, 64)], 2, axis=0).ravel()
    wanted = np.repeat([chess.ROOK, chess.KING, chess.ROOK + KINDS, chess.KING + KINDS], 8)
    same_file, to_the_left = np.eye(8, dtype=int), np.tri(8, k=-1, dtype=int)
    supports = np.kron(np.eye(2, dtype=int), np.block([[same_file, same_file], [to_the_left, to_the_left.T]]))
    points = squares[back_ranks].equals(wanted).cast() @ supports + is_named
    return points.look_up_many(np.arange(10) == 3)


def is_check(position: Position) -> Expression:
    """It looks along every line from the king. The first piece on a line outweighs all behind it."""
    lines = [*QUEEN_DIRECTIONS, *KNIGHT_STEPS]
    squares = np.tile(np.arange(64)[:, None, None], (len(lines), 7))  # Beyond the edge is the king itself.
    threats = np.zeros((len(lines), 7, CODES), int)
    threats[:, :, 1:] = -1
    for line, (files, ranks) in enumerate(lines):
        if (files, ranks) in KNIGHT_STEPS:
            threats[line, 0, KINDS + chess.KNIGHT] = 1
        else:
            slider = chess.BISHOP if files and ranks else chess.ROOK
            threats[line, :, [KINDS + chess.QUEEN, KINDS + slider]] = 1
            threats[line, 0, KINDS + chess.PAWN] = 1 if files and ranks == 1 else -1
        for king, distance in np.ndindex(64, 7):
            file, rank = king % 8 + files * (distance + 1), king // 8 + ranks * (distance + 1)
            if 0 <= file < 8 and 0 <= rank < 8:
                squares[king, line, distance] = 8 * rank + file

    pieces = position.king.look_up(squares.reshape(64, -1)).look_up_many(position.squares)
    found = (pieces + CODES * np.arange(7 * len(lines))).look_up_many(threats.ravel())
    weights = np.kron(np.eye(len(lines), dtype=int), 2 ** np.arange(7)[::-1, None])
    return (found @ weights).reduce("Max") > 0
