"""Reads moves in UCI in the graph, and checks that each piece could make its move on an empty board."""

import chess
import numpy as np

from netconv.formats.onnx.arrays import Expression
from netconv.formats.onnx.fen.position import Position
from netconv.formats.onnx.fen.text import (
    CODES,
    EMPTY,
    KINDS,
    MOVE_BYTES,
    PADDING,
    Reader,
    byte_table,
    numbered,
)
from netconv.model.contract import POLICY_SIZE
from netconv.model.moves import all_moves
from netconv.model.tensor import Array

_PROMOTIONS = "qrbn"  # The policy has the first three in this order, and the last is the plain move.
_CASTLING_ROOK = CODES - 1
# What a move may do is a set of these bits. A promotion's bits are the first two, moved up.
_STEP, _CAPTURE, _CASTLE, _PROMOTING, _NEVER = 1, 2, 4, 8, 256


def read_moves(reader: Reader, moves: Expression, position: Position) -> Expression:
    """Returns each move's index among the 1858 logits."""
    keys = moves.cast() + 256 * np.arange(MOVE_BYTES)
    parts = position.is_black.look_up(_meanings())[keys]
    reader.require(parts >= 0)
    parts = parts.at_least(0)
    origin, destination = parts.column(0) + parts.column(1), parts.column(2) + parts.column(3)
    promotion = parts.column(4)

    is_castling_rook = reader.join(position.castling_rooks, np.zeros(56, int)) > 0
    piece, targets = position.squares[origin], is_castling_rook.where(_CASTLING_ROOK, position.squares)
    # The policy has castling as the king's move onto its rook.
    is_kings_step = piece.equals(chess.KING) & origin.equals(chess.E1) & targets[destination].equals(EMPTY)
    to_rook = [{chess.C1: chess.A1, chess.G1: chess.H1}.get(square, square) for square in chess.SQUARES]
    destination = is_kings_step.where(destination.look_up(to_rook), destination)
    pair = origin * 64 + destination

    our_piece = (piece > KINDS).where(EMPTY, piece)
    action = targets[destination].look_up(_actions()) * (promotion > 0).where(_PROMOTING, 1)
    reader.require((our_piece * 64**2 + pair).look_up(_abilities().ravel()) // action % 2 > 0)

    plain, to_queen = _indices()
    has_own_index = (promotion > 0) & (promotion < len(_PROMOTIONS))
    indices = has_own_index.where(pair.look_up(to_queen) + promotion - 1, pair.look_up(plain))
    # A move that is there twice, perhaps as e1g1 and e1h1, would get two shares of the probability.
    is_named = reader.node("ScatterElements", np.zeros(POLICY_SIZE, int), indices, indices * 0 + 1)
    reader.require(is_named.sum().equals(indices.size()))
    return indices


def _meanings() -> Array:
    """For White and for Black, what each byte means in each of a move's places, or else -1."""
    files = byte_table(numbered("abcdefgh"), -1)
    letters = byte_table(numbered(_PROMOTIONS, 1) | {PADDING: 0}, -1)
    ranks = [byte_table(numbered(digits, step=8), -1) for digits in ("12345678", "87654321")]
    return np.array([np.concatenate([files, own, files, own, letters]) for own in ranks])


def _actions() -> Array:
    """What it is to move onto a square that holds each code."""
    actions = np.full(CODES, _NEVER)
    actions[KINDS + chess.PAWN : KINDS + chess.KING] = _CAPTURE
    actions[[EMPTY, _CASTLING_ROOK]] = _STEP, _CASTLE
    return actions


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


def _indices() -> tuple[Array, Array]:
    """For each pair of squares, the index of the plain move and that of the promotion to a queen."""
    tables = {letter: np.zeros(64**2, int) for letter in ("", "q")}
    for index, move in enumerate(all_moves()):
        if move.promotion in tables:
            tables[move.promotion][64 * move.origin + move.destination] = index
    return tables[""], tables["q"]
