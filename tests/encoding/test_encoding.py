"""Planes and move indices equal the engine's."""

import random

import chess
import chess.variant
import numpy as np
import pytest

import netconv
from helpers import DATA, SE, board_of, reference_positions
from netconv.encoding.planes import policy_indices

FORMATS = [1, 2, 3, 4, 5, 132, 133]


@pytest.mark.parametrize(
    ("input_format", "fill"), [*((number, "fen_only") for number in FORMATS), (1, "no"), (1, "always")]
)
def test_planes(input_format, fill):
    key = f"format_{input_format}" + ("" if fill == "fen_only" else f"_fill_{fill}")
    for position, expected in zip(reference_positions(), np.load(DATA / "planes.npz")[key], strict=True):
        board = board_of(position)
        planes = netconv.encode(board, input_format, history_fill=fill)
        np.testing.assert_array_equal(planes, expected, err_msg=position["name"])
        assert planes.dtype == np.float32 and len(board.move_stack) == len(position["moves"])


@pytest.mark.parametrize("input_format", FORMATS)
def test_indices(input_format):
    for position in reference_positions():
        board = board_of(position)
        indices = {move.uci(): netconv.move_to_index(board, move, input_format) for move in board.legal_moves}
        assert indices == position["index" if input_format < 3 else "canonical_index"], position["name"]


@pytest.mark.parametrize("seed", range(12))
def test_every_legal_move_has_its_own_index_and_comes_back(seed):
    choose = random.Random(seed)
    board = chess.Board.from_chess960_pos(choose.randrange(960)) if seed % 2 else chess.Board()
    while moves := list(board.legal_moves)[: None if board.ply() < 300 else 0]:
        for input_format in (1, 5):
            indices = policy_indices(board, input_format)
            assert len(set(indices.values())) == len(moves) and set(indices.values()) <= set(range(1858))
            for move in {
                choose.choice(moves),
                *filter(board.is_castling, moves),
                *(x for x in moves if x.promotion),
            }:
                assert netconv.index_to_move(board, indices[move], input_format) == move
        board.push(choose.choice(moves))


def test_castling_is_the_king_onto_its_rook_however_it_is_written():
    board = chess.Board("4k3/8/8/8/8/8/8/4K2R w K - 0 1")
    assert [netconv.move_to_index(board, chess.Move.from_uci(x)) for x in ("e1g1", "e1h1")] == [103, 103]


def test_wrong_arguments():
    board = chess.Board()
    for wrong in (
        lambda: netconv.encode(board, 6),
        lambda: netconv.encode(board, history_fill="yes"),
        lambda: netconv.move_to_index(board, chess.Move.from_uci("e2e5")),
        lambda: netconv.index_to_move(board, 0),
    ):
        with pytest.raises(netconv.NetconvError):
            wrong()


def test_a_repetition_from_long_ago_still_shows_after_a_pawn_move():
    board = chess.Board()
    tour = "Nf3 Nf6 Nd4 Nd5 Nf5 Nf4 Ng3 Ng6 Ne4 Ne5 Ng5 Ng4 Nh3 Nh6 Ng1 Ng8 e4"
    for move in tour.split():
        board.push_san(move)
    assert [netconv.encode(board)[13 * slot + 12].all() for slot in range(3)] == [False, True, False]


def test_text_stands_for_boards_and_moves():
    board = chess.Board()
    assert np.array_equal(netconv.encode(board.fen()), netconv.encode(board))
    assert netconv.move_to_index(board, "e2e4") == netconv.move_to_index(board.fen(), "e4") == 322
    assert netconv.index_to_move("startpos", 322).uci() == "e2e4"
    assert netconv.verify(SE, SE, board.fen()).positions == 1


@pytest.mark.parametrize("board", [chess.variant.AtomicBoard(), None, "nonsense"])
def test_what_is_no_chess_position_is_refused(board):
    for function, *arguments in (
        (netconv.encode, board),
        (netconv.move_to_index, board, "e2e4"),
        (netconv.index_to_move, board, 322),
        (netconv.verify, SE, SE, [board]),
    ):
        with pytest.raises(netconv.NetconvError):
            function(*arguments)
