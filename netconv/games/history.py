"""The positions that a game has passed through, as far as a net reads them.

python-chess keeps each of them in a board's `_stack`. Reading that is ten times as fast as copying the board
and taking its moves back, which is the only public way.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple, TypeVar

import chess

Bitboard = int
AnyBoard = TypeVar("AnyBoard", bound=chess.Board)


class BoardState(NamedTuple):
    """Two positions repeat each other if all but the last field are the same."""

    sides: tuple[Bitboard, Bitboard]  # Black's pieces, and White's
    kinds: tuple[Bitboard, ...]  # from pawns to kings
    turn: chess.Color
    castling_rooks: Bitboard
    en_passant: chess.Square | None  # the square that a pawn has just skipped
    fifty_move_count: int

    def pieces(self, color: chess.Color) -> list[Bitboard]:
        return [kind & self.sides[color] for kind in self.kinds]

    def repeats(self, other: "BoardState") -> bool:
        return self[:-1] == other[:-1]

    def before_double_step(self) -> "BoardState":
        """With the en passant flag, one thing is known about the past: where that pawn stood."""
        if self.en_passant is None:
            return self
        step, (black, white) = 1 << (self.en_passant - 8) | 1 << (self.en_passant + 8), self.sides
        sides = (black ^ step, white) if self.turn == chess.WHITE else (black, white ^ step)
        return self._replace(sides=sides, kinds=(self.kinds[0] ^ step, *self.kinds[1:]))


def backwards(board: chess.Board) -> Iterator[tuple[BoardState, bool]]:
    """Gives the current position and then each earlier one, with whether it had occurred before."""
    states: list[Any] = [*board._stack, board]
    for ply in reversed(range(len(states))):
        position, occupied = _position(board, states, ply), states[ply].occupied
        since_capture = range(ply - 2, max(ply - position.fifty_move_count, 0) - 1, -2)
        alike = [older for older in since_capture if states[older].occupied == occupied]
        yield position, any(position.repeats(_position(board, states, older)) for older in alike)


def _position(board: chess.Board, states: list[Any], ply: int) -> BoardState:
    state = states[ply]
    sides = tuple(board.occupied_co) if state is board else (state.occupied_b, state.occupied_w)
    kinds = (state.pawns, state.knights, state.bishops, state.rooks, state.queens, state.kings)
    rooks, skipped = state.castling_rights, state.ep_square
    if ply == 0:  # The FEN counts as written, except for castling rights without a rook.
        rooks = board.root().clean_castling_rights()
    elif skipped is not None:  # After a move, the flag needs a pawn that attacks the square, pinned or not.
        attackers = chess.BB_PAWN_ATTACKS[not state.turn][skipped] & state.pawns & sides[state.turn]
        skipped = skipped if attackers else None
    return BoardState((sides[0], sides[1]), kinds, state.turn, rooks, skipped, state.halfmove_clock)


def snapshot(board: AnyBoard) -> AnyBoard:
    """Copies a board faster than `board.copy()`, which also copies the moves that never change."""
    copy = board.copy(stack=False)
    copy.move_stack, copy._stack = list(board.move_stack), list(board._stack)
    return copy
