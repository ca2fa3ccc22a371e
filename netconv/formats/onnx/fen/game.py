"""Checks in the graph that the FENs are one game, and finds what a net needs to know of its past."""

import random
from collections.abc import Iterator
from enum import IntEnum
from itertools import product
from typing import NamedTuple

import chess
import numpy as np

from netconv.encoding.planes import SLOTS
from netconv.formats.onnx.arrays import Expression
from netconv.formats.onnx.fen.text import (
    BOARD_SLOTS,
    CODES,
    EMPTY,
    KINDS,
    RANK_SLOTS,
    SLASH,
    TURN_SLOT,
    WHITE_TO_MOVE,
    Fens,
    Reader,
    code_of,
    slot_of,
)
from netconv.model.tensor import Array

_MOST_DIGITS = 4  # of the fifty-move count


class _Step(IntEnum):
    """What leads from one FEN to the next."""

    NO_MOVE = 0
    REVERSIBLE = 1
    CAPTURE_OR_PROMOTION = 2
    PAWN_PUSH = 3


class Game(NamedTuple):
    """The first three arrays have a row for each of the eight history slots, the current position first."""

    boards: Expression  # The first position stands in for those before it.
    is_known: Expression
    is_repetition: Expression
    before_first: Expression  # This is the first board, with its en passant pawn one move earlier.
    is_from_the_start: Expression
    fifty_move_count: Expression


def read_game(reader: Reader, fens: Fens) -> Game:
    boards, length = fens.boards, fens.en_passant.size()
    plies = reader.node("Range", 0, length, 1)
    before = boards[(plies - 1).at_least(0)]
    steps = _steps(before, boards)
    reader.require(steps.at_most(1).equals(plies.at_most(1)))  # A move leads to each FEN but the first.

    slots, pieces, undone = _en_passant_tables()
    reader.require(boards.in_each_row(fens.en_passant.look_up(slots)).equals(fens.en_passant.look_up(pieces)))
    # Libraries differ on when they name the square, so only the first FEN's word is taken for it.
    has_flag = (plies > 0).where(_allows_en_passant(before, boards, steps), fens.en_passant.at_most(1))
    # Castling rights are only ever lost, so their number tells them apart.
    rights = fens.castling.at_most(1).sum(keepdims=True)
    positions = reader.join(boards, rights, has_flag.reshape(-1, 1), axis=1)

    wanted = length - np.arange(1, SLOTS + 1)
    shown = wanted.at_least(0)
    is_earlier = shown.reshape(-1, 1) > plies
    start_slots = [slot_of(square) for square in chess.SQUARES] + [TURN_SLOT, BOARD_SLOTS]
    return Game(
        boards=boards[shown],
        is_known=wanted >= 0,
        is_repetition=(_are_equal(positions, shown) & is_earlier).cast().max(),
        before_first=(boards[0] + fens.en_passant[0].look_up(undone)).at_least(0).at_most(CODES - 1),
        is_from_the_start=positions[0][start_slots].equals(_standard_start()).cast().sum().equals(66),
        fifty_move_count=_fifty_move_count(reader, fens.count, steps, plies),
    )


def _steps(before: Expression, boards: Expression) -> Expression:
    """Each change of a slot has a random number, and the sum of those is looked up among all moves' sums."""
    draw = random.Random(0).random  # Python promises the same numbers in every version.
    numbers = np.array([[int(draw() * 2**24) * (old != new) for new in range(CODES)] for old in range(CODES)])
    known = {sum(int(numbers[change]) for change in changes): step for changes, step in _all_changes()}
    sums = (before * CODES + boards).look_up_many(numbers, BOARD_SLOTS).sum(keepdims=True)
    return (sums.equals(list(known)).cast() * list(known.values())).max()


def _all_changes() -> Iterator[tuple[list[tuple[int, int]], _Step]]:
    """Every kind of move, as what the slots that it changes hold before and after it."""
    for color in chess.COLORS:
        turn = (WHITE_TO_MOVE + (color == chess.BLACK), WHITE_TO_MOVE + (color == chess.WHITE))
        pawn, knight, bishop, rook, queen, king = ours = [code_of(x, color) for x in chess.PIECE_TYPES]
        targets = [EMPTY, *(code_of(kind, not color) for kind in chess.PIECE_TYPES[:-1])]
        for piece, target in product(ours, targets):
            quiet = _Step.PAWN_PUSH if piece == pawn else _Step.REVERSIBLE
            yield [turn, (piece, EMPTY), (target, piece)], _Step.CAPTURE_OR_PROMOTION if target else quiet
        for piece, target in product((knight, bishop, rook, queen), targets):
            yield [turn, (pawn, EMPTY), (target, piece)], _Step.CAPTURE_OR_PROMOTION
        yield [turn, (pawn, EMPTY), (EMPTY, pawn), (targets[1], EMPTY)], _Step.CAPTURE_OR_PROMOTION
        for castling in (
            [(king, EMPTY), (rook, EMPTY), (EMPTY, king), (EMPTY, rook)],
            # In Chess960, either piece may land where the other stood.
            [(king, rook), (rook, EMPTY), (EMPTY, king)],
            [(king, EMPTY), (rook, king), (EMPTY, rook)],
            [(king, rook), (rook, king)],
        ):
            yield [turn, *castling], _Step.REVERSIBLE


def _allows_en_passant(before: Expression, boards: Expression, steps: Expression) -> Expression:
    """Gives 1 where a pawn has just made a double step and has a pawn of the other side next to it."""
    change = (boards - before)[:, :TURN_SLOT]
    origin, landing = change.apply("ArgMin", axis=1).cast(), change.apply("ArgMax", axis=1).cast()
    is_double = (landing - origin).apply("Abs").equals(2 * RANK_SLOTS).reshape(-1)
    movers_pawn = (boards[:, TURN_SLOT:] - WHITE_TO_MOVE) * KINDS + chess.PAWN
    attackers = boards.in_each_row(landing + np.array([-1, 1])).equals(movers_pawn).cast()
    return (is_double & steps.equals(_Step.PAWN_PUSH)).where(attackers.max(), 0)


def _en_passant_tables() -> tuple[Array, Array, Array]:
    """For each en passant field: four slots, what they must hold, and the change that takes the step back."""
    # Without a square there is nothing to check, so the first slash is compared with itself.
    slots, pieces = np.full((17, 4), RANK_SLOTS - 1), np.full((17, 4), SLASH)
    undone = np.zeros((17, BOARD_SLOTS), int)
    for row, skipped in enumerate(chess.SquareSet(chess.BB_RANK_3 | chess.BB_RANK_6), 1):
        is_white = skipped < chess.A4
        pawn, forward = code_of(chess.PAWN, is_white), 8 if is_white else -8
        home, landing = slot_of(skipped - forward), slot_of(skipped + forward)
        slots[row] = home, slot_of(skipped), landing, TURN_SLOT
        pieces[row] = EMPTY, EMPTY, pawn, WHITE_TO_MOVE + is_white
        undone[row, [home, landing]] = pawn, -pawn
    return slots, pieces, undone


def _are_equal(positions: Expression, rows: Expression) -> Expression:
    """Compares some rows with all, by their squared distance. Float32 holds these sums exactly."""
    every = positions.cast(np.float32)
    squares = (every * every).sum()
    products = every[rows].apply("Gemm", every, alpha=2.0, transB=1)
    return products.equals(squares[rows].reshape(-1, 1) + squares)


def _standard_start() -> list[int]:
    """Its squares, its side to move and its number of castling rights."""
    pieces = map(chess.Board().piece_at, chess.SQUARES)
    return [*(code_of(x.piece_type, x.color) if x else EMPTY for x in pieces), WHITE_TO_MOVE, 4]


def _fifty_move_count(reader: Reader, digits: Expression, steps: Expression, plies: Expression) -> Expression:
    """It is counted from the boards, so that it is also right for a game whose FENs have no counters."""
    digits = digits[[0, -1]]
    is_digit = (digits >= 0).cast()
    places = is_digit.running_sum(reverse=1)
    reader.require(places <= _MOST_DIGITS)
    powers = places.at_most(_MOST_DIGITS).look_up([0, *10 ** np.arange(_MOST_DIGITS)])
    written = (digits.at_least(0) * powers).sum()

    last_reset = (steps > _Step.REVERSIBLE).where(plies, 0).max()
    count = plies[-1] - last_reset + (last_reset > 0).where(0, written[0])
    reader.require(count.equals(written[1]) | is_digit[1].max().equals(0))
    return count
