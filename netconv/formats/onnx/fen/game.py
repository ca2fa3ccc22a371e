"""Finds in the graph what a net needs to know of a game's past."""

from typing import NamedTuple

import chess
import numpy as np

from netconv.encoding.planes import SLOTS
from netconv.formats.onnx.arrays import Expression
from netconv.formats.onnx.fen.steps import read_steps
from netconv.formats.onnx.fen.text import (
    BLACK_TO_MOVE,
    BOARD_SLOTS,
    COUNT,
    DIGITS,
    EMPTY,
    FEN_BYTES,
    MISSPELT,
    RANK_SLOTS,
    SEPARATOR,
    TURN_SLOT,
    WHITE_TO_MOVE,
    Fens,
    Reader,
    code_of,
    field_table,
    numbered,
    slot_of,
)
from netconv.model.tensor import Array

_MOST_DIGITS = 4  # of the fifty-move count


class Game(NamedTuple):
    """The first three arrays have a row for each of the eight history slots, the current position first."""

    repeating_the_first: Expression  # These are boards. The first position stands in for those before it.
    filled_as_by_lc0: Expression
    is_repetition: Expression
    fifty_move_count: Expression


def read_game(reader: Reader, fens: Fens) -> Game:
    boards, length = fens.boards, fens.rights.size()
    plies = reader.node("Range", 0, length, 1)
    steps = read_steps(reader, boards[(plies - 1).at_least(0)], boards)
    slots, pieces, undone = _en_passant_tables()
    found = boards.in_each_row(fens.en_passant.look_up(slots))
    reader.require(found.equals(fens.en_passant.look_up(pieces)).reshape(-1))

    # Libraries differ on when they name the square, so only the first FEN's word is taken for it.
    first_square = fens.en_passant[[0]]
    flags = reader.join(first_square, steps.allows_en_passant[1:])
    # Castling rights are only ever lost, so their number tells them apart.
    positions = reader.join(boards, (flags * 5 + fens.rights).reshape(-1, 1), axis=1)
    shown = (length - np.arange(1, SLOTS + 1)).at_least(0)

    is_not_the_start = (positions[[0]] - _standard_start()).reduce("SumSquare").at_most(1)
    filler = (boards[[0]] + first_square.look_up(undone)) * is_not_the_start
    recent = boards[shown]
    rows = [[*range(known), *[SLOTS] * (SLOTS - known)] for known in range(SLOTS + 1)]
    return Game(
        repeating_the_first=recent,
        filled_as_by_lc0=reader.join(recent, filler)[length.at_most(SLOTS).look_up(rows)],
        is_repetition=(_first_occurrence(positions, shown) < shown).cast(),
        fifty_move_count=_fifty_move_count(reader, fens.characters, steps.resets_count, plies),
    )


def _en_passant_tables() -> tuple[Array, Array, Array]:
    """For each en passant field: four slots, what they must hold, and the change that takes the step back."""
    # Without a square, only the unused slot is looked at. No board fits a FEN that is misspelt.
    slots, pieces = np.zeros((MISSPELT + 1, 4), int), np.full((MISSPELT + 1, 4), EMPTY)
    pieces[MISSPELT] = -1
    undone = np.zeros((MISSPELT + 1, BOARD_SLOTS), int)
    for row, skipped in enumerate(chess.SquareSet(chess.BB_RANK_3 | chess.BB_RANK_6), 1):
        is_white = skipped < chess.A4
        pawn, forward = code_of(chess.PAWN, is_white), 8 if is_white else -8
        home, landing = slot_of(skipped - forward), slot_of(skipped + forward)
        slots[row] = home, slot_of(skipped), landing, TURN_SLOT
        pieces[row] = EMPTY, EMPTY, pawn, BLACK_TO_MOVE if is_white else WHITE_TO_MOVE
        undone[row, [home, landing]] = pawn, -pawn
    return slots, pieces, undone


def _first_occurrence(positions: Expression, rows: Expression) -> Expression:
    """Finds the first of the nearest positions, by the squared distance. Float32 holds these sums exactly."""
    every = positions.cast(np.float32)
    nearness = every[rows].apply("Gemm", every, every.reduce("SumSquare"), alpha=2.0, beta=-1.0, transB=1)
    return nearness.apply("ArgMax", axis=1, keepdims=0).cast()


def _standard_start() -> Array:
    position = np.zeros(BOARD_SLOTS + 1, int)
    for square, piece in chess.Board().piece_map().items():
        position[slot_of(square)] = code_of(piece.piece_type, piece.color)
    position[RANK_SLOTS:TURN_SLOT:RANK_SLOTS] = SEPARATOR
    position[[TURN_SLOT, -1]] = WHITE_TO_MOVE, 4
    return position


def _fifty_move_count(reader: Reader, text: Expression, resets: Expression, plies: Expression) -> Expression:
    """It is counted from the boards, so that it is also right for a game whose FENs have no counters."""
    first_and_last = text[[0, -1]]
    places = first_and_last.look_up(field_table({COUNT: {DIGITS: 1}})).running_sum(reverse=1)
    powers = np.pad(10 ** np.arange(_MOST_DIGITS), (1, FEN_BYTES))
    digits = first_and_last.look_up(field_table({COUNT: numbered(DIGITS)}))
    written, lengths = (digits * places.look_up(powers)).reduce("Sum"), places.column(0)
    reader.require(lengths <= _MOST_DIGITS)

    without_resets = plies + written[0]
    count = without_resets[[-1]] - (without_resets * resets).reduce("Max")
    reader.require((count * lengths.at_most(1)).equals(written)[1:])
    return count
