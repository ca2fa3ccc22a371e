"""Reads moves in UCI in the graph, and checks that each piece could make its move on an empty board."""

import chess
import numpy as np

from netconv.formats.onnx.arrays import Expression
from netconv.formats.onnx.fen.position import CASTLING_ROOK, Position
from netconv.formats.onnx.fen.text import (
    CODES,
    EMPTY,
    KINDS,
    MOVE_BYTES,
    PADDING,
    Reader,
    by_turn,
    byte_table,
    numbered,
)
from netconv.model.contract import POLICY_SIZE
from netconv.model.moves import all_moves
from netconv.model.tensor import Array

_PAIRS = 64 * 64  # A pair of squares is `64 * origin + destination`.
# A promotion's letter moves its pair from the seventh rank to a rank of its own, beyond the board.
_LETTERS = numbered("qrbn", first=2 * 8 * 64, step=8 * 64)
# What a move may do is a set of these bits. A promotion's bits are the first two, moved up.
_STEP, _CAPTURE, _CASTLE, _PROMOTING, _NEVER = 1, 2, 4, 8, 256


def read_moves(reader: Reader, moves: Expression, position: Position) -> Expression:
    """Returns each move's index among the 1858 logits."""
    places = 256 * np.arange(2 * MOVE_BYTES).reshape(2, -1)
    parts = (moves.cast() + position.turn.look_up(by_turn(*places))).look_up(_meanings())
    reader.require(parts.reshape(-1) >= 0)
    parts = parts.at_least(0)
    # Older runtimes cannot multiply an empty matrix by a vector, so the factors are a matrix too.
    pair, letter = (parts @ [[64], [64], [1], [1], [0]]).reshape(-1), parts.column(4)
    piece = position.squares[pair // 64]

    # The policy has castling as the king's move onto its rook.
    onto_rook = np.zeros((64, 64), int)
    onto_rook[chess.E1, [chess.C1, chess.G1]] = chess.A1 - chess.C1, chess.H1 - chess.G1
    is_kings_step = piece.equals(chess.KING) & position.squares[pair % 64].equals(EMPTY)
    pair += pair.look_up(onto_rook.ravel()) * is_kings_step.cast()

    first_pairs = [code * _PAIRS if code <= KINDS else 0 for code in range(CODES)]
    abilities = (piece.look_up(first_pairs) + pair).look_up(_abilities().ravel())
    action = (letter.at_most(CODES) + position.targets[pair % 64]).look_up(_actions())
    is_able, indices = abilities // action % 2, (pair + letter).look_up(_indices())
    # A move that is there twice, perhaps as e1g1 and e1h1, would get two shares of the probability.
    is_named = reader.node("ScatterElements", np.zeros(POLICY_SIZE, int), indices, is_able)
    reader.require(is_named.reduce("Sum", keepdims=True).equals(indices.size()))
    return indices


def _meanings() -> Array:
    """For White and for Black, what each byte means in each of a move's places, or else -1."""
    files, letters = byte_table(numbered("abcdefgh"), -1), byte_table(_LETTERS | {PADDING: 0}, -1)
    ranks = [byte_table(numbered(digits, step=8), -1) for digits in ("12345678", "87654321")]
    return np.concatenate([table for own in ranks for table in (files, own, files, own, letters)])


def _actions() -> Array:
    """What it is to move onto a square that holds each code, without a promotion and then with one."""
    actions = np.full(CODES, _NEVER)
    actions[KINDS + chess.PAWN : KINDS + chess.KING] = _CAPTURE
    actions[[EMPTY, CASTLING_ROOK]] = _STEP, _CASTLE
    return np.concatenate([actions, actions * _PROMOTING])


def _abilities() -> Array:
    """What each of our pieces may do from one square to another."""
    table = np.zeros((KINDS + 1, 64, 64), int)
    board = chess.BaseBoard.empty()
    for origin in chess.SQUARES:
        for kind in chess.PIECE_TYPES:
            board.set_piece_at(origin, chess.Piece(kind, chess.WHITE))
            table[kind, origin, list(board.attacks(origin))] = _STEP | _CAPTURE
        board.remove_piece_at(origin)
    pawns = table[chess.PAWN]
    pawns[: chess.A5] &= _CAPTURE  # Only from the fifth rank can it take en passant.
    pawns[chess.A6 :] &= _CAPTURE
    pawns[range(chess.A2, chess.A8), range(chess.A3, 64)] = _STEP
    pawns[range(chess.A2, chess.A3), range(chess.A4, chess.A5)] = _STEP
    pawns[chess.A7 :] *= _PROMOTING
    table[chess.KING, : chess.A2, : chess.A2] |= _CASTLE
    return table


def _indices() -> Array:
    table = np.zeros(_PAIRS + max(_LETTERS.values()), int)
    for index, (origin, destination, letter) in enumerate(all_moves()):
        pair = 64 * origin + destination
        table[pair + _LETTERS.get(letter, 0)] = index
        if not letter and origin in range(chess.A7, chess.A8):  # The plain move promotes to a knight.
            table[pair + _LETTERS["n"]] = index
    return table
