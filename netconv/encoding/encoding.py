"""The ways in which nets read a position. Code that depends on a net's family asks its `Encoding`."""

from dataclasses import dataclass, replace
from typing import ClassVar

import chess

from netconv.encoding import planes
from netconv.errors import NetconvError, OptionError, require_choice, warn
from netconv.games.notation import as_board, parse_move, plain
from netconv.games.ratings import NEEDS_MAIA3, NO_RATINGS, Ratings
from netconv.model.contract import INPUT_FORMAT_NAMES, MAIA3, PLANES_SHAPE, RATING_PLANES, Metadata
from netconv.model.forward import PIECE_PLANES
from netconv.model.tensor import Array


@dataclass(frozen=True)
class Encoding:
    """One of Lc0's input formats. Another family of nets is a subclass."""

    number: int  # Nets and models store this as their input format.
    name: str
    has_history: bool = True  # Without it, a model sees each position as if it came from a FEN.
    takes_ratings: ClassVar[bool] = False
    is_playable_by_lc0: ClassVar[bool] = True

    def planes(self, board: chess.Board, ratings: Ratings, history_fill: str = "fen_only") -> Array:
        return planes.lc0_planes(self._as_seen(board), self.number, history_fill)

    def _as_seen(self, board: chess.Board) -> chess.Board:
        return board if self.has_history else board.copy(stack=False)

    def policy_indices(self, board: chess.Board) -> dict[chess.Move, int]:
        """Each legal move, with its index among the 1858 logits."""
        return planes.policy_indices(board, self.number)

    @property
    def used_planes(self) -> list[int]:
        """The planes that are not empty in every position."""
        unused = [106, 107] if self.number in planes.CASTLING_AS_SQUARES else []
        unused += [] if self.number in planes.ARMAGEDDON else [110]
        return [plane for plane in range(PLANES_SHAPE[0]) if plane not in unused]

    def require_use_for(self, ratings: Ratings) -> None:
        if ratings != NO_RATINGS and not self.takes_ratings:
            raise OptionError(NEEDS_MAIA3)

    def require_playable_by_lc0(self) -> None:
        if not self.is_playable_by_lc0:
            raise NetconvError(f"Lc0 cannot play a {self.name}, since it has no way to give it the ratings")


class _Maia3(Encoding):
    takes_ratings = True
    is_playable_by_lc0 = False

    def planes(self, board: chess.Board, ratings: Ratings, history_fill: str = "fen_only") -> Array:
        return planes.maia3_planes(self._as_seen(board), ratings)

    @property
    def used_planes(self) -> list[int]:
        history = range(planes.SLOTS * planes.PLANES_PER_SLOT)
        return [*(x for x in history if x % planes.PLANES_PER_SLOT < PIECE_PLANES), *RATING_PLANES]


ENCODINGS = {n: (_Maia3 if n == MAIA3 else Encoding)(n, name) for n, name in INPUT_FORMAT_NAMES.items()}
CLASSICAL = ENCODINGS[1]


def encoding_of(input_format: int) -> Encoding:
    require_choice("input_format", input_format, ENCODINGS)
    return ENCODINGS[input_format]


def recorded_encoding(stored: str) -> Encoding | None:
    """The encoding that a model's metadata names, or None if it names none."""
    known = {str(number): encoding for number, encoding in ENCODINGS.items()}
    if stored and stored not in known:
        raise NetconvError(f"records the unknown input format {stored}")
    return known.get(stored)


def settle_encoding(metadata: Metadata, input_format: int | None, name: object) -> Encoding:
    """The encoding that a model records, or the one that the user named if it records none."""
    named = None if input_format is None else encoding_of(input_format)
    recorded = recorded_encoding(metadata.input_format)
    if recorded and named and recorded != named:
        raise NetconvError(f"has the input format {recorded.number}, not {named.number}")
    if not recorded and not named:
        warn(f"{name}: does not record its input format; assuming 1, the usual one (see --input-format)")
    return replace(recorded or named or CLASSICAL, has_history=metadata.takes_history)


def encode(
    board: chess.Board | str,
    input_format: int = 1,
    *,
    history_fill: str = "fen_only",
    rating: float | None = None,
    opponent_rating: float | None = None,
) -> Array:
    """The planes of a position, as float32 of shape (112, 8, 8). Its history is the board's move stack.

    `history_fill` says what stands in for positions before the first known one: `fen_only` repeats that
    one unless it is the standard start, `always` repeats it in any case, and `no` leaves the slots empty.
    Maia-3 always repeats it, and alone takes ratings: by default 1500, and for the opponent the mover's.
    """
    require_choice("history_fill", history_fill, planes.HISTORY_FILLS)
    board, encoding, ratings = as_board(board), encoding_of(input_format), Ratings(rating, opponent_rating)
    encoding.require_use_for(ratings)
    return encoding.planes(board, ratings, history_fill)


def move_to_index(board: chess.Board | str, move: chess.Move | str, input_format: int = 1) -> int:
    """The index of a legal move among the 1858 logits. As text, the move may be UCI or SAN."""
    board = as_board(board)
    move = parse_move(board, plain(move).strip()) if isinstance(move, str) else move
    if not isinstance(move, chess.Move):
        raise OptionError(f"a move must be a chess.Move or text, not {type(move).__name__}")
    if move not in board.legal_moves:
        raise NetconvError(f"{move.uci()} is not legal in {board.fen()}")
    return planes.policy_index(board, move, encoding_of(input_format).number)


def index_to_move(board: chess.Board | str, index: int, input_format: int = 1) -> chess.Move:
    """The legal move that has this index."""
    board = as_board(board)
    for move, its_index in encoding_of(input_format).policy_indices(board).items():
        if its_index == index:
            return move
    raise NetconvError(f"no legal move has the index {index} in {board.fen()}")
