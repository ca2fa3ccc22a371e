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
once: see `orientation`. Maia-3 reads fewer planes: see `maia3_planes`.
"""

import struct
from collections.abc import Callable, Iterator
from functools import cache, lru_cache
from itertools import islice

import chess
import numpy as np

from netconv.games.history import RECENT_POSITIONS, Bitboard, BoardState, backwards
from netconv.games.ratings import HIGHEST_RATING, Ratings
from netconv.model import moves
from netconv.model.contract import PLANES_SHAPE, RATING_PLANES
from netconv.model.tensor import Array

Turn = Callable[[Bitboard], Bitboard]
History = Iterator[tuple[BoardState, bool]]  # Each position comes with whether it had occurred before.

EMPTY, FULL = chess.BB_EMPTY, chess.BB_ALL
SLOTS, PLANES_PER_SLOT = 8, 13
# Promotion to a knight counts as the plain move.
PROMOTIONS = {None: "", chess.KNIGHT: "", chess.QUEEN: "q", chess.ROOK: "r", chess.BISHOP: "b"}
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
FOR_ALL_PLANES: dict[Turn, Callable[[Array], Array]] = {
    mirror_ranks: lambda planes: planes[:, ::-1],
    mirror_files: lambda planes: planes[:, :, ::-1],
    reflect: lambda planes: planes[:, ::-1, ::-1].transpose(0, 2, 1),
}
# For each byte, this has its eight bits as numbers.
SQUARES_OF_A_RANK = (np.arange(256)[:, None] >> np.arange(8) & 1).astype(np.float32)


def lc0_planes(board: chess.Board, input_format: int, history_fill: str) -> Array:
    """The history is the board's move stack. `encode` in encoding.py explains `history_fill`."""
    us, history = board.turn, filled_history(board, history_fill)
    if input_format in CANONICAL:
        history = canonical_history(history, board.clean_castling_rights(), input_format)
    shown = list(islice(history, SLOTS))  # Any other slots stay empty.
    slots = [slot_bytes(position, us, is_repetition) for position, is_repetition in shown]

    bitboards = castling_planes(board, input_format)
    if input_format in CANONICAL:
        their_back_rank = chess.BB_RANK_8 if us == chess.WHITE else chess.BB_RANK_1
        skipped = shown[0][0].en_passant
        bitboards.append(EMPTY if skipped is None else chess.BB_FILES[skipped % 8] & their_back_rank)
    else:
        bitboards.append(all_if(us == chess.BLACK))
    bitboards += [EMPTY, all_if(input_format in ARMAGEDDON and us == chess.BLACK), FULL]

    planes = as_planes(b"".join(slots).ljust(8 * SLOTS * PLANES_PER_SLOT, b"\0") + as_bytes(bitboards))
    for step in orientation(board, input_format):
        planes = FOR_ALL_PLANES[step](planes)
    # Never divide by 99, as the trainer does: a net's stored weights already allow for that.
    planes[109] = board.halfmove_clock / (100 if input_format in COUNT_IN_HUNDREDS else 1)
    return np.ascontiguousarray(planes)


def maia3_planes(board: chess.Board, ratings: Ratings) -> Array:
    """Only pieces and ratings. Unlike for Lc0, each slot is seen by the side that was to move in it."""
    history = [maia3_slot_bytes(position) for position, _ in islice(backwards(board), SLOTS)]
    history += history[-1:] * (SLOTS - len(history))
    planes = as_planes(b"".join(history).ljust(8 * PLANES_SHAPE[0], b"\0"))
    for plane, rating in zip(RATING_PLANES, ratings.settled(), strict=True):
        planes[plane] = min(max(rating / HIGHEST_RATING, 0), 1)
    return planes


@lru_cache(RECENT_POSITIONS)
def slot_bytes(position: BoardState, us: chess.Color, is_repetition: bool) -> bytes:
    return as_bytes([*position.pieces(us), *position.pieces(not us), all_if(is_repetition)])


@lru_cache(RECENT_POSITIONS)
def maia3_slot_bytes(position: BoardState) -> bytes:
    bitboards = [*position.pieces(position.turn), *position.pieces(not position.turn), EMPTY]
    return as_bytes(bitboards if position.turn == chess.WHITE else list(map(mirror_ranks, bitboards)))


def as_bytes(bitboards: list[Bitboard]) -> bytes:
    """Each bitboard becomes a byte for each rank."""
    return struct.pack(f"<{len(bitboards)}Q", *bitboards)


def as_planes(bitboards: bytes) -> Array:
    planes: Array = SQUARES_OF_A_RANK.take(np.frombuffer(bitboards, np.uint8), axis=0)
    return planes.reshape(PLANES_SHAPE)


def all_if(condition: bool) -> Bitboard:
    return FULL if condition else EMPTY


def castling_planes(board: chess.Board, input_format: int) -> list[Bitboard]:
    all_rooks = board.clean_castling_rights()
    if not all_rooks:
        return [EMPTY] * 4

    def rooks(color: chess.Color) -> tuple[Bitboard, Bitboard]:
        """The rook that may castle queenside, and the one that may castle kingside."""
        both = all_rooks & board.occupied_co[color]
        left_of_king = board.pieces_mask(chess.KING, color) - 1
        return both & left_of_king, both & ~left_of_king

    our_queenside, our_kingside = rooks(board.turn)
    their_queenside, their_kingside = rooks(not board.turn)
    if input_format in CASTLING_AS_SQUARES:
        return [our_queenside | their_queenside, our_kingside | their_kingside, EMPTY, EMPTY]
    return [all_if(rook != EMPTY) for rook in (our_queenside, our_kingside, their_queenside, their_kingside)]


# History


STANDARD_START, _ = next(backwards(chess.Board()))


def canonical_history(history: History, castling_rooks: Bitboard, input_format: int) -> History:
    """Canonical inputs show only the positions that the game could still return to."""
    for age, (position, is_repetition) in enumerate(history):
        if age > 0 and (position.castling_rooks != castling_rooks or position.en_passant is not None):
            return
        if age == 0 or is_repetition or input_format not in REPETITIONS_ONLY:
            yield position, is_repetition
        if position.fifty_move_count == 0:
            return


def filled_history(board: chess.Board, history_fill: str) -> History:
    """The known positions, the newest first, and then what stands in for those before the first."""
    for first, is_repetition in backwards(board):
        yield first, is_repetition
    if history_fill == "no":
        count = 0 if first.en_passant is None else 1
    else:
        count = 0 if history_fill == "fen_only" and first.repeats(STANDARD_START) else SLOTS
    yield from [(first.before_double_step(), False)] * count


# Orientation


def orientation(board: chess.Board, input_format: int) -> list[Turn]:
    """The turns that lead from White's view of the board to the net's, for planes and moves alike."""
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
    table = index_table(*orientation(board, input_format))
    castling_king = board.king(board.turn) if board.has_castling_rights(board.turn) else None
    indices = {}
    for move in board.generate_legal_moves():
        to_square = destination(board, move) if move.from_square == castling_king else move.to_square
        indices[move] = table[move.promotion][move.from_square][to_square]
    return indices


def policy_index(board: chess.Board, move: chess.Move, input_format: int) -> int:
    table = index_table(*orientation(board, input_format))
    return table[move.promotion][move.from_square][destination(board, move)]


@cache
def index_table(*turns: Turn) -> dict[chess.PieceType | None, list[dict[chess.Square, int]]]:
    """The index for each promotion, origin and destination, where the squares are as White sees them."""
    shown = {chess.msb(turn(chess.BB_SQUARES[square], list(turns))): square for square in chess.SQUARES}
    tables: dict[str, list[dict[chess.Square, int]]] = {x: [{} for _ in shown] for x in PROMOTIONS.values()}
    for index, move in enumerate(moves.all_moves()):
        tables[move.promotion][shown[move.origin]][shown[move.destination]] = index
    return {piece: tables[letter] for piece, letter in PROMOTIONS.items()}


def destination(board: chess.Board, move: chess.Move) -> chess.Square:
    """Castling counts as the king moving onto its rook."""
    if not board.is_castling(move):
        return move.to_square
    rooks = chess.SquareSet(board.clean_castling_rights() & board.occupied_co[board.turn])
    return max(rooks) if board.is_kingside_castling(move) else min(rooks)
