"""The current position in the graph, as its mover sees it: the castling rights, and whether it is check."""

from typing import NamedTuple

import chess
import numpy as np

from netconv.formats.onnx.arrays import Expression
from netconv.formats.onnx.fen.text import (
    BLACK_TO_MOVE,
    BOARD_SLOTS,
    CASTLING,
    CASTLING_LETTERS,
    CODES,
    EMPTY,
    KINDS,
    RANK_SLOTS,
    SEPARATOR,
    TURN_SLOT,
    WHITE_TO_MOVE,
    Fens,
    Reader,
    by_turn,
    field_table,
    numbered,
    slot_of,
)
from netconv.model.moves import KNIGHT_STEPS, QUEEN_DIRECTIONS
from netconv.model.tensor import Array

CASTLING_ROOK = 2 * KINDS + 1
_WHITES, _BLACKS = np.arange(1, KINDS + 1), np.arange(KINDS + 1, 2 * KINDS + 1)
# For each side to move: the slots of the squares as it sees them, and the codes of its pieces and the others.
SEEN_SLOTS = by_turn(*([slot_of(square ^ mirror) for square in chess.SQUARES] for mirror in (0, 56)))
SEEN_PIECES = by_turn([*_WHITES, *_BLACKS], [*_BLACKS, *_WHITES])
_POINTS_OF_A_BOARD = 101


class Position(NamedTuple):
    turn: Expression
    squares: Expression  # They are turned so that the mover has White's pieces and plays up the board.
    targets: Expression  # These are the squares, but a rook that may castle now is a CASTLING_ROOK.
    rights: Expression  # They are in the order of their planes: ours and then theirs, each queenside first.


def read_position(reader: Reader, fens: Fens) -> Position:
    """Earlier boards differ from this one by moves, so it is enough to check this one's ranks and kings."""
    board = fens.boards[-1]
    points = (board + CODES * np.arange(BOARD_SLOTS)).look_up(_points().ravel())
    reader.require(points.reduce("Sum", keepdims=True).equals(_POINTS_OF_A_BOARD))
    turn = board[TURN_SLOT]
    swapped_codes = np.pad(SEEN_PIECES, [(0, 0), (1, CODES - 1 - 2 * KINDS)])
    squares = turn.look_up(swapped_codes)[board[turn.look_up(SEEN_SLOTS)]]

    rooks = _castling_rooks(fens.characters[-1], turn, squares)
    rights = (rooks @ np.eye(4, dtype=int).repeat(8, axis=0)).at_most(1)
    # This finds a right without its king or its rook, and one that is named twice.
    reader.require(rights.reduce("Sum").equals(fens.rights[[-1]]))
    our_squares = np.zeros((2, 2, 8, 64), int)
    our_squares[0] = np.eye(8, 64)
    targets = squares + rooks @ our_squares.reshape(-1, 64) * (CASTLING_ROOK - chess.ROOK)
    return Position(turn, squares, targets, rights)


def _points() -> Array:
    """For each slot and code. Only a right board has the right sum, since anything misplaced has more."""
    points = np.full((BOARD_SLOTS, CODES), _POINTS_OF_A_BOARD + 1)
    points[[0, -1], EMPTY] = points[TURN_SLOT, [WHITE_TO_MOVE, BLACK_TO_MOVE]] = 0
    points[RANK_SLOTS:TURN_SLOT:RANK_SLOTS, SEPARATOR] = 0
    for square in chess.SQUARES:
        kinds = slice(1 if chess.BB_SQUARES[square] & chess.BB_BACKRANKS else 0, None)  # Pawns come first.
        points[slot_of(square), [EMPTY, *_WHITES[kinds], *_BLACKS[kinds]]] = 0
        points[slot_of(square), [chess.KING, chess.KING + KINDS]] = 1, _POINTS_OF_A_BOARD - 1
    return points


def _castling_rooks(characters: Expression, turn: Expression, squares: Expression) -> Expression:
    """Has 1 for each player, wing and file where a letter names a rook on that side of its king."""
    named = np.zeros((1 + len(CASTLING_LETTERS), 2, 2, 8), int)
    for letter, row in numbered(CASTLING_LETTERS, 1).items():
        named[row, int(letter.islower())] = [
            [letter.upper() in (x, file) for file in "ABCDEFGH"] for x in "QK"
        ]
    letters = characters.look_up(field_table({CASTLING: numbered(CASTLING_LETTERS, 1)}))
    ours_first = turn.look_up(by_turn(np.arange(32), np.roll(np.arange(32), 16)))
    is_named = letters.look_up(named.reshape(-1, 32)).reduce("Max", axis=0)[ours_first]

    # Each player's back rank is searched for rooks and for the king. A right needs both, and its letter.
    back_ranks = np.repeat([range(8), range(56, 64)], 2, axis=0).ravel()
    wanted = np.repeat([chess.ROOK, chess.KING, chess.ROOK + KINDS, chess.KING + KINDS], 8)
    same_file, to_the_left = np.eye(8, dtype=int), np.tri(8, k=-1, dtype=int)
    supports = np.kron(np.eye(2, dtype=int), np.block([[same_file, same_file], [to_the_left, to_the_left.T]]))
    return (squares[back_ranks].equals(wanted).cast() @ supports + is_named) // 3


def is_check(position: Position) -> Expression:
    """Gives 1 or 0. It looks along every line from the king, and at the first piece on each."""
    lines = [*QUEEN_DIRECTIONS, *KNIGHT_STEPS]
    squares = np.tile(np.arange(64)[:, None, None], (len(lines), 7))  # Beyond the edge is the king itself.
    attacks = np.zeros((len(lines), 7, CODES), int)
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

    king_square = position.squares.look_up(np.arange(CODES) == chess.KING).apply("ArgMax", keepdims=0)
    pieces = position.squares[king_square.look_up(squares)]
    attackers = (pieces + CODES * np.arange(7 * len(lines)).reshape(-1, 7)).look_up(attacks.ravel())
    return (attackers - pieces.running_sum(exclusive=1)).reshape(-1).reduce("Max")
