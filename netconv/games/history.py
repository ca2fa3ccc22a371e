"""The positions that a game has passed through, as far as a net reads them.

python-chess keeps each of them in a board's `_stack`. Reading that is ten times as fast as copying the board
and taking its moves back, which is the only public way.
"""

from collections.abc import Iterator
from functools import lru_cache
from operator import attrgetter
from typing import Any, NamedTuple, TypeVar

import chess

Bitboard = int
AnyBoard = TypeVar("AnyBoard", bound=chess.Board)

# A position is part of the history of the next seven, so what is made of it is kept for a while.
RECENT_POSITIONS = 64
_kinds = attrgetter("pawns", "knights", "bishops", "rooks", "queens", "kings")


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
        position, occupied, is_repetition = _position(board, states, ply), states[ply].occupied, False
        for older in range(ply - 2, max(ply - position.fifty_move_count, 0) - 1, -2):
            if states[older].occupied == occupied and position.repeats(_position(board, states, older)):
                is_repetition = True
                break
        yield position, is_repetition


def _position(board: chess.Board, states: list[Any], ply: int) -> BoardState:
    state = states[ply]
    if ply > 0:
        return _after_move(state, *board.occupied_co) if state is board else _earlier_position(state)
    # The FEN counts as written, except for castling rights without a rook.
    root = board if state is board else board.root()
    black, white = root.occupied_co
    castling_rooks = root.clean_castling_rights()
    return BoardState(
        (black, white), _kinds(root), root.turn, castling_rooks, root.ep_square, root.halfmove_clock
    )


@lru_cache(RECENT_POSITIONS)
def _earlier_position(state: Any) -> BoardState:
    """A state on the stack never changes, and all later boards of its game share it."""
    return _after_move(state, state.occupied_b, state.occupied_w)


def _after_move(state: Any, black: Bitboard, white: Bitboard) -> BoardState:
    sides, skipped = (black, white), state.ep_square
    if skipped is not None:  # The flag needs a pawn that attacks the square, pinned or not.
        attackers = chess.BB_PAWN_ATTACKS[not state.turn][skipped] & state.pawns & sides[state.turn]
        skipped = skipped if attackers else None
    return BoardState(sides, _kinds(state), state.turn, state.castling_rights, skipped, state.halfmove_clock)


def snapshot(board: AnyBoard) -> AnyBoard:
    """Copies a board faster than `board.copy()`, which also copies the moves that never change."""
    copy = board.copy(stack=False)
    copy.move_stack, copy._stack = list(board.move_stack), list(board._stack)
    return copy
