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

from collections.abc import Callable, Iterator
from functools import cache
from itertools import islice

import chess
import numpy as np

from netconv.games.history import Bitboard, BoardState, backwards
from netconv.games.ratings import HIGHEST_RATING, Ratings
from netconv.model import moves
from netconv.model.contract import PLANES_SHAPE, RATING_PLANES
from netconv.model.tensor import Array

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


def lc0_planes(board: chess.Board, input_format: int, history_fill: str) -> Array:
    """The history is the board's move stack. `encode` in encoding.py explains `history_fill`."""
    turns = orientation(board, input_format)
    us, them = board.turn, not board.turn
    shown = list(islice(slots(board, input_format, history_fill), SLOTS))

    bitboards = []
    for position, is_repetition in shown:
        bitboards += [*position.pieces(us), *position.pieces(them), all_if(is_repetition)]
    bitboards += [EMPTY] * (SLOTS * PLANES_PER_SLOT - len(bitboards))

    bitboards += castling_planes(board, input_format)
    if input_format in CANONICAL:
        their_back_rank = chess.BB_RANK_8 if us == chess.WHITE else chess.BB_RANK_1
        skipped = shown[0][0].en_passant
        bitboards.append(EMPTY if skipped is None else chess.BB_FILES[skipped % 8] & their_back_rank)
    else:
        bitboards.append(all_if(us == chess.BLACK))
    bitboards += [EMPTY, all_if(input_format in ARMAGEDDON and us == chess.BLACK), FULL]

    bits = np.unpackbits(np.array(bitboards, "<u8").view(np.uint8), bitorder="little").reshape(-1, 64)
    planes: Array = bits.take(shown_squares(*turns), axis=1).reshape(PLANES_SHAPE).astype(np.float32)
    # Never divide by 99, as the trainer does: a net's stored weights already allow for that.
    planes[109] = board.halfmove_clock / (100 if input_format in COUNT_IN_HUNDREDS else 1)
    return planes


def maia3_planes(board: chess.Board, ratings: Ratings) -> Array:
    """Only pieces and ratings. Unlike for Lc0, each slot is seen by the side that was to move in it."""
    history = [position for position, _ in islice(backwards(board), SLOTS)]
    history += history[-1:] * (SLOTS - len(history))
    bitboards = [[*x.pieces(x.turn), *x.pieces(not x.turn), EMPTY] for x in history]
    bits = np.unpackbits(np.array(bitboards, "<u8").view(np.uint8), bitorder="little").reshape(
        SLOTS, -1, 8, 8
    )
    planes = np.zeros(PLANES_SHAPE, np.float32)
    planes[: SLOTS * PLANES_PER_SLOT] = np.concatenate(
        [slot if x.turn == chess.WHITE else slot[:, ::-1] for slot, x in zip(bits, history, strict=True)]
    )
    for plane, rating in zip(RATING_PLANES, ratings.settled(), strict=True):
        planes[plane] = min(max(rating / HIGHEST_RATING, 0), 1)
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


STANDARD_START, _ = next(backwards(chess.Board()))


def slots(board: chess.Board, input_format: int, history_fill: str) -> Iterator[tuple[BoardState, bool]]:
    """The position for each slot in turn, and whether it had occurred before. The rest stay empty."""
    is_canonical, castling_rooks = input_format in CANONICAL, board.clean_castling_rights()
    for age, (position, is_repetition) in enumerate(filled_history(board, history_fill)):
        # Canonical inputs show only the positions that the game could still return to.
        is_past_return = position.castling_rooks != castling_rooks or position.en_passant is not None
        if is_canonical and age > 0 and is_past_return:
            return
        if age == 0 or is_repetition or input_format not in REPETITIONS_ONLY:
            yield position, is_repetition
        if is_canonical and position.fifty_move_count == 0:
            return


def filled_history(board: chess.Board, history_fill: str) -> Iterator[tuple[BoardState, bool]]:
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
    squares = turned_squares(*orientation(board, input_format))
    return {move: policy_index(board, move, squares) for move in board.legal_moves}


@cache
def turned_squares(*turns: Turn) -> list[chess.Square]:
    """Where the net sees each square."""
    return [chess.msb(turn(bitboard, list(turns))) for bitboard in chess.BB_SQUARES]


@cache
def shown_squares(*turns: Turn) -> Array:
    """The reverse: which square the net sees in each place."""
    return np.argsort(turned_squares(*turns))


def policy_index(board: chess.Board, move: chess.Move, squares: list[chess.Square]) -> int:
    destination = move.to_square
    if board.is_castling(move):  # counts as the king moving onto its rook
        rooks = chess.SquareSet(board.clean_castling_rights() & board.occupied_co[board.turn])
        destination = max(rooks) if board.is_kingside_castling(move) else min(rooks)
    promotion = PROMOTIONS.get(move.promotion, "")
    return moves.move_indices()[squares[move.from_square], squares[destination], promotion]
