"""A position as the 112 planes that a net reads, and a move as its index in the policy.

This file is meant to be ported. All planes but one are *bitboards*: 64 bits, where bit `8 * rank + file`
is a square (a1 is bit 0, h1 is bit 7).

    0-103    eight slots of 13 planes, the current position first and then the ones before it:
             our pawns, knights, bishops, rooks, queens, king; theirs; all ones if it is a repetition
    104-107  castling rights
    108      Black to move, or for canonical inputs the en passant file
    109      the fifty-move count
    110      Black to move, for Armageddon inputs
    111      all ones

"We" are the side to move now, in every slot. Everything is gathered as White sees it, and then turned
once: see `orientation`.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from itertools import islice

import chess
import numpy as np

from netconv.errors import NetconvError, require_choice
from netconv.model import moves
from netconv.model.contract import INPUT_FORMATS, PLANES_SHAPE
from netconv.model.tensor import Array

Bitboard = int
Turn = Callable[[Bitboard], Bitboard]

EMPTY, FULL = chess.BB_EMPTY, chess.BB_ALL
SLOTS, PLANES_PER_SLOT = 8, 13
# Promotion to a knight counts as the plain move.
PROMOTIONS: dict[chess.PieceType | None, str] = {chess.QUEEN: "q", chess.ROOK: "r", chess.BISHOP: "b"}
HISTORY_FILLS = ("fen_only", "always", "no")

# What each input format does.
CASTLING_AS_SQUARES = {2, 3, 4, 5, 132, 133}
CANONICAL = {3, 4, 5, 132, 133}
COUNT_IN_HUNDREDS = {4, 5, 132, 133}
REPETITIONS_ONLY = {5, 133}
ARMAGEDDON = {132, 133}

mirror_ranks: Turn = chess.flip_vertical  # a1 and a8 change places
mirror_files: Turn = chess.flip_horizontal  # a1 and h1
reflect: Turn = chess.flip_anti_diagonal  # a1 and h8


def encode(board: chess.Board, input_format: int = 1, *, history_fill: str = "fen_only") -> Array:
    """The planes of a position, as float32 of shape (112, 8, 8). Its history is the board's move stack.

    `history_fill` says what stands in for positions before the first known one: `fen_only` repeats that
    one unless it is the standard start, `always` repeats it in any case, and `no` leaves the slots empty.
    """
    require_choice("history_fill", history_fill, HISTORY_FILLS)
    turns = orientation(board, input_format)
    us, them = board.turn, not board.turn
    history = recent_history(board)

    bitboards = []
    for position, is_repetition in islice(slots(history, input_format, history_fill), SLOTS):
        bitboards += [*position.pieces[us], *position.pieces[them], all_if(is_repetition)]
    bitboards += [EMPTY] * (SLOTS * PLANES_PER_SLOT - len(bitboards))

    bitboards += castling_planes(board, input_format)
    if input_format in CANONICAL:
        their_back_rank = chess.BB_RANK_8 if us == chess.WHITE else chess.BB_RANK_1
        skipped = history[0].en_passant
        bitboards.append(EMPTY if skipped is None else chess.BB_FILES[skipped % 8] & their_back_rank)
    else:
        bitboards.append(all_if(us == chess.BLACK))
    bitboards += [EMPTY, all_if(input_format in ARMAGEDDON and us == chess.BLACK), FULL]

    turned = np.array([turn(bitboard, turns) for bitboard in bitboards], "<u8")
    planes = np.unpackbits(turned.view(np.uint8), bitorder="little").reshape(PLANES_SHAPE).astype(np.float32)
    # Never divide by 99, as the trainer does: a net's stored weights already allow for that.
    planes[109] = board.halfmove_clock / (100 if input_format in COUNT_IN_HUNDREDS else 1)
    return planes


def all_if(condition: bool) -> Bitboard:
    return FULL if condition else EMPTY


def castling_planes(board: chess.Board, input_format: int) -> list[Bitboard]:
    def rooks(color: chess.Color) -> tuple[Bitboard, Bitboard]:
        """The rook that may castle queenside, and the one that may castle kingside."""
        both = board.clean_castling_rights() & board.occupied_co[color]
        left_of_king = board.pieces_mask(chess.KING, color) - 1
        return both & left_of_king, both & ~left_of_king

    our_queenside, our_kingside = rooks(board.turn)
    their_queenside, their_kingside = rooks(not board.turn)
    if input_format in CASTLING_AS_SQUARES:
        return [our_queenside | their_queenside, our_kingside | their_kingside, EMPTY, EMPTY]
    return [all_if(rook != EMPTY) for rook in (our_queenside, our_kingside, their_queenside, their_kingside)]


# History


@dataclass(frozen=True)
class Position:
    pieces: tuple[tuple[Bitboard, ...], ...]  # by colour (Black, White), then from pawns to king
    turn: chess.Color
    castling_rooks: Bitboard
    en_passant: chess.Square | None  # the square that a pawn has just skipped
    fifty_move_count: int

    @staticmethod
    def of(board: chess.Board) -> "Position":
        # After a move, the flag needs an enemy pawn that attacks the square, pinned or not.
        # In the first position it is taken from the FEN as it stands.
        has_flag = not board.move_stack or board.has_pseudo_legal_en_passant()
        pieces = tuple(
            tuple(board.pieces_mask(piece, color) for piece in chess.PIECE_TYPES)
            for color in (chess.BLACK, chess.WHITE)
        )
        en_passant = board.ep_square if has_flag else None
        return Position(pieces, board.turn, board.clean_castling_rights(), en_passant, board.halfmove_clock)

    def repeats(self, other: "Position") -> bool:
        mine = (self.pieces, self.turn, self.castling_rooks, self.en_passant)
        return mine == (other.pieces, other.turn, other.castling_rooks, other.en_passant)

    def before_double_step(self) -> "Position":
        """With the en passant flag, one thing is known about the past: where that pawn stood."""
        if self.en_passant is None:
            return self
        pieces = [list(side) for side in self.pieces]
        pieces[not self.turn][0] ^= 1 << (self.en_passant - 8) | 1 << (self.en_passant + 8)
        sides = tuple(tuple(side) for side in pieces)
        return Position(sides, self.turn, self.castling_rooks, self.en_passant, self.fifty_move_count)


STANDARD_START = Position.of(chess.Board())


def recent_history(board: chess.Board) -> list[Position]:
    """The current position, and then the earlier ones as far as they can fill or be repeated in a slot."""
    board = board.copy()
    history = [Position.of(board)]
    while board.move_stack and (len(history) < SLOTS or board.halfmove_clock > 0):
        board.pop()
        history.append(Position.of(board))
    return history


def slots(history: list[Position], input_format: int, history_fill: str) -> Iterator[tuple[Position, bool]]:
    """The position for each slot in turn, and whether it had occurred before. The rest stay empty."""
    current = history[0]
    is_canonical = input_format in CANONICAL
    for age, position in enumerate(history + filler(history[-1], history_fill)):
        # Canonical inputs show only the positions that the game could still return to.
        is_past_return = position.castling_rooks != current.castling_rooks or position.en_passant is not None
        if is_canonical and age > 0 and is_past_return:
            return
        is_repetition = any(position.repeats(older) for older in history[age + 1 :])
        if age == 0 or is_repetition or input_format not in REPETITIONS_ONLY:
            yield position, is_repetition
        if is_canonical and position.fifty_move_count == 0:
            return


def filler(first: Position, history_fill: str) -> list[Position]:
    """What stands in for the positions before the first known one."""
    if history_fill == "no":
        count = 0 if first.en_passant is None else 1
    else:
        count = 0 if history_fill == "fen_only" and first.repeats(STANDARD_START) else SLOTS
    return [first.before_double_step()] * count


# Orientation


def orientation(board: chess.Board, input_format: int) -> list[Turn]:
    """The turns that lead from White's view of the board to the net's, for planes and moves alike."""
    require_choice("input_format", input_format, INPUT_FORMATS)
    turns = [mirror_ranks] if board.turn == chess.BLACK else []
    if input_format not in CANONICAL or board.clean_castling_rights():
        return turns

    # Without castling the board has symmetries. Use them to bring our king into the triangle e1-h1-e4.
    def king() -> tuple[int, int]:
        rank, file = divmod(chess.msb(turn(board.pieces_mask(chess.KING, board.turn), turns)), 8)
        return file, rank

    if king()[0] < 4:
        turns.append(mirror_files)
    if board.pawns:
        return turns
    if king()[1] >= 4:
        turns.append(mirror_ranks)
    if sum(king()) == 7:  # on the diagonal: the first of these that is not symmetric decides
        ours = board.occupied_co[board.turn]
        deciders = (
            board.occupied,
            ours,
            board.kings,
            board.queens,
            board.rooks,
            board.knights,
            board.bishops,
        )
        as_is = [turn(bitboard, turns) for bitboard in deciders]
        if [reflect(bitboard) for bitboard in as_is] < as_is:
            turns.append(reflect)
    elif sum(king()) > 7:
        turns.append(reflect)
    return turns


def turn(bitboard: Bitboard, turns: list[Turn]) -> Bitboard:
    for step in turns:
        bitboard = step(bitboard)
    return bitboard


# Moves


def policy_indices(board: chess.Board, input_format: int = 1) -> dict[chess.Move, int]:
    """Each legal move, with its index among the 1858 logits."""
    squares = turned_squares(*orientation(board, input_format))
    return {move: _index(board, move, squares) for move in board.legal_moves}


@cache
def turned_squares(*turns: Turn) -> list[chess.Square]:
    """Where the net sees each square."""
    return [chess.msb(turn(bitboard, list(turns))) for bitboard in chess.BB_SQUARES]


def _index(board: chess.Board, move: chess.Move, squares: list[chess.Square]) -> int:
    destination = move.to_square
    if board.is_castling(move):  # counts as the king moving onto its rook
        rooks = chess.SquareSet(board.clean_castling_rights() & board.occupied_co[board.turn])
        destination = max(rooks) if board.is_kingside_castling(move) else min(rooks)
    promotion = PROMOTIONS.get(move.promotion, "")
    return moves.move_indices()[moves.Move(squares[move.from_square], squares[destination], promotion)]


def move_to_index(board: chess.Board, move: chess.Move, input_format: int = 1) -> int:
    """The index of a legal move among the 1858 logits."""
    if move not in board.legal_moves:
        raise NetconvError(f"{move.uci()} is not legal in {board.fen()}")
    return _index(board, move, turned_squares(*orientation(board, input_format)))


def index_to_move(board: chess.Board, index: int, input_format: int = 1) -> chess.Move:
    """The legal move that has this index."""
    for move, its_index in policy_indices(board, input_format).items():
        if its_index == index:
            return move
    raise NetconvError(f"no legal move has the index {index} in {board.fen()}")
