"""Finds in the graph what a net needs to know of a game's past."""

from typing import NamedTuple

import chess
import numpy as np

from netconv.encoding.planes import SLOTS
from netconv.formats.onnx.arrays import Expression
from netconv.formats.onnx.fen.grammar import BLACK_TO_MOVE, EMPTY, FLAGS, NO_COUNT, RIGHTS, WHITE_TO_MOVE
from netconv.formats.onnx.fen.steps import read_steps
from netconv.formats.onnx.fen.text import BOARD_SLOTS, SPARE_SLOT, TURN_SLOT, Fens, Reader, code_of
from netconv.model.tensor import Array

_SHOWN = -1 - np.arange(SLOTS)


class Game(NamedTuple):
    """The first three arrays have a row for each of the eight history slots, the current position first."""

    repeating_the_first: Expression  # These are boards. The first position stands in for those before it.
    filled_as_by_lc0: Expression
    is_repetition: Expression
    fifty_move_count: Expression


def read_game(reader: Reader, fens: Fens) -> Game:
    boards, row_starts = fens.slots[:, :BOARD_SLOTS], fens.rows.reshape(-1, 1) * BOARD_SLOTS
    steps = read_steps(reader, boards[(fens.rows - 1).at_least(fens.start)], boards, row_starts)
    # If earlier FENs were left out by the word of a count, then the boards must bear that count out.
    reader.require(fens.is_whole_game | steps.resets_count[1:2])
    slots, pieces, undone = _en_passant_tables()
    found = boards.in_each_row(fens.flags.look_up(slots), row_starts)
    reader.require(found.equals(fens.flags.look_up(pieces)).reshape(-1))

    # Libraries differ on when they name the square, so only the first FEN's word is taken for it.
    # Castling rights are only ever lost, so their number tells them apart.
    flags = fens.rows.equals(fens.start).where(fens.flags, fens.flags % RIGHTS + steps.en_passant_flag)
    positions = boards + flags.look_up(np.outer(range(FLAGS), np.arange(BOARD_SLOTS) == SPARE_SLOT))
    shown = fens.start.at_least(_SHOWN)

    first, recent = positions[0], positions[shown]
    is_not_the_start = (first - _standard_start()).reduce("SumSquare").at_most(1)
    filler = (first + flags[0].look_up(undone)) * is_not_the_start
    return Game(
        repeating_the_first=recent,
        filled_as_by_lc0=(fens.start > _SHOWN[:, None]).where(filler, recent),
        is_repetition=(fens.rows[_first_occurrence(positions, shown)] < shown).cast(),
        fifty_move_count=_fifty_move_count(reader, fens, steps.resets_count),
    )


def _en_passant_tables() -> list[Array]:
    """For a FEN's flags: four slots, what they must hold, and the change that takes the double step back."""
    slots, pieces = np.full((17, 4), SPARE_SLOT), np.full((17, 4), EMPTY)
    undone = np.zeros((17, BOARD_SLOTS), int)
    for row, skipped in enumerate(chess.SquareSet(chess.BB_RANK_3 | chess.BB_RANK_6), 1):
        is_white = skipped < chess.A4
        pawn, forward = code_of(chess.PAWN, is_white), 8 if is_white else -8
        home, landing = skipped - forward, skipped + forward
        slots[row] = home, skipped, landing, TURN_SLOT
        pieces[row] = EMPTY, EMPTY, pawn, BLACK_TO_MOVE if is_white else WHITE_TO_MOVE
        undone[row, [home, landing]] = pawn, -pawn
    return [table.repeat(RIGHTS, axis=0) for table in (slots, pieces, undone)]


def _first_occurrence(positions: Expression, rows: Expression) -> Expression:
    """Finds the first of the nearest positions, by the squared distance. Float32 holds these sums exactly."""
    every = positions.cast(np.float32)
    nearness = every[rows].apply("Gemm", every, every.reduce("SumSquare"), alpha=2.0, beta=-1.0, transB=1)
    return nearness.apply("ArgMax", axis=1, keepdims=0)


def _standard_start() -> Array:
    position = np.zeros(BOARD_SLOTS, int)
    for square, piece in chess.Board().piece_map().items():
        position[square] = code_of(piece.piece_type, piece.color)
    position[[TURN_SLOT, SPARE_SLOT]] = WHITE_TO_MOVE, 4
    return position


def _fifty_move_count(reader: Reader, fens: Fens, resets: Expression) -> Expression:
    """It is counted from the boards, so that it is also right for a game whose FENs have no counters."""
    before_the_game = fens.start - fens.counts[0] % NO_COUNT
    count = reader.of(-1) - resets.where(fens.rows, before_the_game).reduce("Max", keepdims=True)
    written = fens.counts[-1]
    reader.require(written.equals(count) | written.equals(NO_COUNT))
    return count
